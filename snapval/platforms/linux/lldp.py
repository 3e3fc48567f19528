"""LLDP neighbours, from lldpd."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Reader
from snapval.state import LLDP, LldpNeighbor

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


LLDP_READER = Reader(LLDP, (NEIGHBORS,), parse_lldp)
