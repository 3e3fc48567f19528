"""What any Linux-based switch answers: iproute2, lldpd and the clock."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields, one_value
from snapval.platforms.linux_links import ADDRESSES as ADDRESSES
from snapval.platforms.linux_links import LINKS as LINKS
from snapval.platforms.linux_links import parse_interfaces as parse_interfaces
from snapval.platforms.platform import Outputs, Reader, Unreadable
from snapval.state import LLDP, LldpNeighbor, System

_LLDP_FIELDS = Fields(
    entries="lldp.interface",
    columns="name chassis.name chassis.capability port.id port.descr",
    details="router",
    counters="age chassis.id chassis.mgmt-ip",
    noise={
        "numbered at start": "rid chassis.mgmt-iface port.aggregation",
        "LLDP's own working": "via port.ttl chassis.ttl ttl",
        "repeats the neighbour's version and its port's settings": "chassis.descr port.auto-negotiation port.mfs "
        "port.power vlan ppvid pi lldp-med unknown-tlvs",
    },
)
NEIGHBORS = Command("lldpctl -f json0", privileged=True, fields=_LLDP_FIELDS)
UPTIME = Command("cat /proc/uptime", fields=Fields(counters="uptime", document=one_value("uptime")))
CLOCK = Command("date +%s", fields=Fields(counters="clock", document=one_value("clock")))
HOSTNAME = Command("hostname", fields=Fields(columns="hostname", document=one_value("hostname")))


class _Value(Struct):
    value: str = ""
    type: str = ""


class _Capability(Struct):
    type: str = ""
    enabled: bool = False


class _Chassis(Struct):
    capability: list[_Capability] = []
    id: list[_Value] = []
    name: list[_Value] = []
    addresses: list[_Value] = field(name="mgmt-ip", default_factory=list)


class _RemotePort(Struct):
    id: list[_Value] = []
    descr: list[_Value] = []


class _Neighbor(Struct):
    name: str
    chassis: list[_Chassis]
    port: list[_RemotePort]


class _Neighbors(Struct):
    interface: list[dict[str, Any]] = []


class _Lldp(Struct):
    lldp: list[_Neighbors]


def parse_lldp(outputs: Outputs) -> Iterator[LldpNeighbor]:
    for group in msgspec.json.decode(outputs.text(NEIGHBORS), type=_Lldp).lldp:
        for entry in group.interface:
            neighbor = msgspec.convert(entry, _Neighbor)
            chassis, port = neighbor.chassis[0], neighbor.port[0]
            # By default lldpd identifies a port by its MAC and puts the name in the description.
            named_by_mac = bool(port.id) and port.id[0].type == "mac"
            # lldpd clears this capability when its host stops forwarding IP.
            router = {"router": _Capability("Router", enabled=True) in chassis.capability}
            yield LldpNeighbor(
                port=neighbor.name,
                neighbor=_first(chassis.name, chassis.id),
                neighbor_port=_first(port.descr, port.id) if named_by_mac else _first(port.id, port.descr),
                chassis_id=_first(chassis.id),
                addresses=tuple(sorted(address.value for address in chassis.addresses)),
                details=_LLDP_FIELDS.details(entry, router),
            )


def _first(*choices: list[_Value]) -> str:
    return next((values[0].value for values in choices if values and values[0].value), "")


def parse_system(outputs: Outputs, version: str | None) -> System:
    uptime = _number(outputs, UPTIME, rb"(\d+)\.\d+ \d+\.\d+")
    clock = _number(outputs, CLOCK, rb"(\d+)\r?\n")
    hostname = _match(outputs, HOSTNAME, rb"(.*?)\r?\n")
    boot_time = clock - uptime if clock is not None and uptime is not None else None
    return System(
        version,
        hostname.decode(errors="replace") if hostname else None,
        clock=clock,
        uptime=uptime,
        boot_time=boot_time,
    )


def _number(outputs: Outputs, command: Command, pattern: bytes) -> int | None:
    digits = _match(outputs, command, pattern)
    return None if digits is None else int(digits)


def _match(outputs: Outputs, command: Command, pattern: bytes) -> bytes | None:
    """The pattern's group. Each pattern goes on past it, so that a value cut short is not taken for another."""
    if (output := outputs.optional(command)) is None:
        return None
    if not (match := re.match(pattern, output)):
        raise Unreadable(f"'{command.text}' printed something unexpected")
    return match[1]


LLDP_READER = Reader(LLDP, (NEIGHBORS,), parse_lldp)
