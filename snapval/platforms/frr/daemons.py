"""Which of OSPF, OSPFv3, IS-IS and BFD a device runs, so that it is asked only about those."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.frr import device
from snapval.platforms.frr.vtysh import vtysh
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import ConfigEntry, RoutingDaemon
from snapval.state.igp import BFD_PROTOCOL, ISIS, OSPF, OSPF6
from snapval.state.routing import DEFAULT_VRF

_DAEMONS = {"ospfd": OSPF, "ospf6d": OSPF6, "isisd": ISIS, "bfdd": BFD_PROTOCOL}
_ROUTER = re.compile(r"router (ospf6?|isis)(?: (?!vrf )(\S+))?(?: vrf (\w[\w.:-]*))?")
_ASKS_FOR_BFD = re.compile(r"(?!description |remark )(?:\S+ )*bfd(?: |$)")


def added(text: str, fields: Fields) -> Command:
    return replace(vtysh(text, fields=fields), added=True)


DAEMONS = added(
    "show daemons",
    Fields(columns="daemons", document=lambda output: {"daemons": output.decode(errors="replace").split()}),
)


@dataclass(frozen=True)
class Process:
    """A `router` block of the running configuration. A daemon that is not running prints none."""

    protocol: str
    instance: str
    vrf: str
    header: str
    config: Sequence[ConfigEntry]

    def lines(self, port: str | None = None) -> list[str]:
        """Of its own block, or of an interface's."""
        headers = (f"interface {port}", f"interface {port} vrf {self.vrf}") if port else (self.header,)
        return [entry.line for entry in self.config if entry.block and entry.block[0] in headers]

    def command(self, template: Command) -> Command:
        """For this process, of a command that is written for the default VRF."""
        scope = f" vrf {self.vrf}" if self.vrf != DEFAULT_VRF else ""
        scope = f" {self.instance}" if self.protocol == OSPF and self.instance.isdigit() else scope
        return replace(template, text=template.text.replace(f" {self.protocol}", f" {self.protocol}{scope}", 1))


def parse_daemons(outputs: Outputs) -> Iterator[RoutingDaemon]:
    # A recording that is older than the command needs no remark, if the device has no use for these daemons.
    if outputs.raw(DAEMONS).unrecorded and not outputs.once(processes) and not uses_bfd(outputs):
        return
    names = {name.partition("-")[0] for name in outputs.text(DAEMONS).split()}  # An instance is `ospfd-2`.
    if not names:
        raise Unreadable(f"'{DAEMONS.text}' names no daemon")
    yield from (RoutingDaemon(protocol, name) for name, protocol in _DAEMONS.items() if name in names)


def processes(outputs: Outputs) -> list[Process]:
    config = outputs.once(_config)
    routers = (_ROUTER.fullmatch(entry.line) for entry in config if not entry.block)
    return [Process(each[1], each[2] or "", each[3] or DEFAULT_VRF, each[0], config) for each in routers if each]


def uses_bfd(outputs: Outputs) -> bool:
    asked = any("bfd" in entry.line and _ASKS_FOR_BFD.match(entry.line) for entry in outputs.once(_config))
    return asked and _may_run(outputs, "bfdd")


def _may_run(outputs: Outputs, *daemons: str) -> bool:
    answer = outputs.raw(DAEMONS)
    whole = answer.exit_status == 0 and answer.stdout.strip() and answer.stdout.endswith(b"\n")
    return not whole or any(name.encode() in answer.stdout for name in daemons)


def _config(outputs: Outputs) -> list[ConfigEntry]:
    return device.parse_config(outputs) if _may_run(outputs, *_DAEMONS) else []
