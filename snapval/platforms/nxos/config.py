"""The running configuration, and what only it can tell: drains, and which features are switched on."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from snapval.platforms.commands import Command
from snapval.platforms.config_text import config_entries, mask_secrets
from snapval.platforms.fields import EVERY_LINE, Fields, one_value
from snapval.platforms.nxos.answers import Answer, ask, ask_if_known, search
from snapval.platforms.platform import Outputs, Stopped, Unreadable, Unsupported
from snapval.platforms.unsaved import unsaved_lines
from snapval.state import ConfigEntry, Maintenance, UnsavedLine
from snapval.state.routing import DEFAULT_VRF

_OWN_SECRETS = re.compile(
    rb"""(?mx) ^( [ \t]*+ (?:
        snmp-server[ ]user[ ].*?[ ]auth
        | snmp-server[ ]host[ ]\S+(?![ ](?:use-vrf|filter-vrf|source-interface)\b)
            (?:[ ](?:traps|informs))?+ (?:[ ]version[ ]\S+)?+
        | snmp-server[ ]mib[ ]community-map
        | authentication(?![ ](?:key-chain|mode|md5[ ]key-chain)\b)
        | (?:ospfv3[ ]|area[ ]\S+[ ])?(?:authentication|encryption)[ ]ipsec | encryption[ ]ipsec
        | ip[ ]pim[ ]hello-authentication | key-octet-string | sap[ ]pmk
    ) [ \t]++ ) [^\r\n]+"""
)


def mask(config: bytes) -> bytes:
    return mask_secrets(config, _OWN_SECRETS)


CONFIG = (
    Command("show running-config", mask=mask, fields=EVERY_LINE),
    Command("show running-config exclude security", mask=mask, fields=EVERY_LINE),
)
STARTUP = Command("show startup-config", mask=mask, fields=EVERY_LINE, added=True)
SYSTEM_MODE = Command("show system mode", fields=Fields(columns="mode", document=one_value("mode")))

_ROUTER = re.compile(r"router (bgp|ospf|ospfv3|isis|eigrp|rip) ")
_STANDS_ASIDE = re.compile(r"isolate( .*)?|shutdown|graceful-shutdown activate( .*)?")
_ACCESS_VLAN = re.compile(r"^interface (\S+)\s*?\n(?: .*\n)*? +switchport access vlan (\d+)", re.MULTILINE)
_PROFILES = re.compile(r"\nconfigure maintenance profile .*?\nconfigure terminal", re.DOTALL)


def parse_config(outputs: Outputs) -> list[ConfigEntry]:
    return outputs.once(_entries)


def _entries(outputs: Outputs) -> list[ConfigEntry]:
    return list(config_entries(outputs.once(_text)))


def _text(outputs: Outputs) -> str:
    """Each line follows a newline, which is quicker to search for than the start of a line."""
    return f"\n{_whole(ask(outputs, CONFIG))}"


def _whole(answer: Answer) -> str:
    # NX-OS prints no `end`. This is the last line that every configuration has.
    if "\nline vty" not in f"\n{answer.text}":
        raise answer.unreadable("stops before 'line vty'")
    # Masked again, because `snapval parse` reads files that no session has masked.
    return mask(answer.text.encode()).decode()


def parse_unsaved(outputs: Outputs) -> Iterator[UnsavedLine]:
    answer = ask(outputs, [STARTUP])
    if outputs.first_known(CONFIG) != CONFIG[0]:
        raise Unsupported("the running configuration was read without its security settings")
    saved = "" if re.match(r"(?i)No startup.config", answer.text) else _whole(answer)
    differences = unsaved_lines(parse_config(outputs), config_entries(saved))
    # That line names the release that wrote the text, and is no setting.
    return (each for each in differences if each.block or not each.line.startswith("version "))


def _in_force(outputs: Outputs) -> list[ConfigEntry]:
    # A profile lists what maintenance mode would do, in the same words as what has been done.
    text, profiles = _PROFILES.subn("\n", outputs.once(_text))
    return list(config_entries(text)) if profiles else parse_config(outputs)


def _blocks(outputs: Outputs) -> dict[tuple[str, ...], list[str]]:
    found = defaultdict(list)
    for entry in outputs.once(_in_force):
        found[entry.block].append(entry.line)
    return found


def lines_under(outputs: Outputs, *block: str) -> Sequence[str]:
    """The lines right below these headings. There are none in a recording that has no configuration."""
    try:
        return outputs.once(_blocks).get(block, ())
    except Unsupported:
        return ()


def router_lines(outputs: Outputs, router: str, vrf: str) -> Sequence[str]:
    """A routing process's own settings in one VRF. `isolate` holds for all of its VRFs."""
    own = lines_under(outputs, f"router {router}")
    if vrf == DEFAULT_VRF:
        return own
    return [*lines_under(outputs, f"router {router}", f"vrf {vrf}"), *(line for line in own if line == "isolate")]


def parse_maintenance(outputs: Outputs) -> list[Maintenance]:
    entries = outputs.once(_in_force)
    if ConfigEntry((), "system mode maintenance") in entries or _reports_maintenance(outputs):
        return [Maintenance("maintenance mode")]
    routers = {(entry.line,) for entry in entries if not entry.block and _ROUTER.match(entry.line)}
    aside = {entry.block: entry.line for entry in entries if _STANDS_ASIDE.fullmatch(entry.line)}
    # With BGP isolated and OSPF not, a spine still forwards.
    if routers and routers <= aside.keys():
        return [Maintenance(mode) for mode in sorted({aside[router].split()[0] for router in routers})]
    return []


def _reports_maintenance(outputs: Outputs) -> bool:
    if (answer := ask_if_known(outputs, [SYSTEM_MODE])) is None:
        return False
    if not (mode := search(r"(?i)System Mode\s*:.*(Normal|Maintenance)", answer.text)):
        raise answer.unreadable("names no mode")
    return mode.lower() != "normal"


def is_configured(outputs: Outputs, line: str) -> bool | None:
    """Whether a line of the configuration starts so. None if it could not be read."""
    try:
        return bool(re.search(rf"\n *+{line}", outputs.once(_text), re.MULTILINE))
    except Unreadable:
        return None


def access_vlans(outputs: Outputs) -> dict[str, int] | None:
    """By port, where it is not the default. None if the configuration could not be read."""
    try:
        return {port: int(vlan) for port, vlan in _ACCESS_VLAN.findall(outputs.once(_text))}
    except Unreadable:
        return None


def is_unconfigured(outputs: Outputs, line: str) -> bool:
    return is_configured(outputs, line) is False


def ask_feature(outputs: Outputs, feature: str, forms: Sequence[Command]) -> Answer:
    """NX-OS rejects the commands of a disabled feature as unknown. The configuration tells the two cases apart."""
    try:
        return ask(outputs, forms)
    except Unsupported:
        if is_unconfigured(outputs, rf"feature {feature} *$"):
            raise FeatureOff(f"'feature {feature}' is switched off") from None
        raise


class FeatureOff(Stopped):
    """Unlike a process that is merely not running, this proves that nothing of the feature is configured."""
