"""The bonds of MC-LAG. Junos gives a pair no system MAC or role of its own, so there is no row for the pair."""

import re
from typing import Any

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.junos.config import parse_config
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import MlagBond

_BOND = re.compile(r"ae(\d+)")


def _document(output: bytes) -> dict[str, Any]:
    """Each bond's `Label : value` lines, with those of each of its units under the unit's name."""
    bonds: dict[str, Any] = {}
    bond: dict[str, Any] = {}
    block = bond
    for label, value in re.findall(r"^ *(\S[^:\n]*?) *: *(.*?)\s*?\n", output.decode(errors="replace"), re.MULTILINE):
        name = re.sub(r"\W+", "-", label.lower())
        if name in ("member-link", "member-links"):
            bond = block = bonds.setdefault(value, {})
        elif name == "logical-interface":
            block = bond.setdefault(value, {})
        else:
            block[name] = value
    return bonds


_FIELDS = Fields(
    document=_document,
    entries="ae*",
    columns="local-state peer-state configuration-error-status",
    details="""current-state-machine-s-state local-status peer-status configuration-consistency-check
        ae*.topology-type ae*.local-state ae*.peer-state ae*.peer-ip-mcp-state""",
)
# Text, since no sample shows what the JSON calls these fields.
BONDS = Command("show interfaces mc-ae", fields=_FIELDS)


def parse_bonds(outputs: Outputs) -> list[MlagBond]:
    listed = _document(outputs.optional(BONDS) or b"").items()
    bonds = [_bond(int(named[1]), block) for name, block in listed if (named := _BOND.fullmatch(name))]
    # Without MC-LAG the answer is blank or a refusal. Only the configuration can tell that from a fault.
    if not bonds and any(_is_mc_ae((*entry.block, entry.line)) for entry in outputs.once(parse_config)):
        outputs.stdout(BONDS)
        raise Unreadable(f"'{BONDS.text}' listed nothing, though MC-LAG is configured")
    outputs.make_up_for(BONDS)
    return bonds


def _is_mc_ae(path: tuple[str, ...]) -> bool:
    return path[0] == "interfaces" and path[-1] == "mc-ae" and not any(each.startswith("inactive:") for each in path)


def _bond(number: int, block: dict[str, Any]) -> MlagBond:
    local, peer, error = (block.get(name, "") for name in ("local-state", "peer-state", "configuration-error-status"))
    if not local or not peer:
        raise Unreadable(f"'{BONDS.text}' does not give the state of ae{number} on both members")
    return MlagBond(
        mlag_id=number,
        name=f"ae{number}",
        state="down" if local != "up" else "dual" if peer == "up" else "single",
        conflicts=() if error in ("", "No Error") else (error,),
        details=_FIELDS.details(block) if local == peer == "up" else None,
    )
