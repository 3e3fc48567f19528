"""Parts of the fabric that are imagined to be out of service, to predict what work will do."""

from collections.abc import Iterable

from snapval.fabric import subjects
from snapval.fabric.fabric import Fabric
from snapval.fabric.service import WORKING, Service, service
from snapval.fabric.subjects import Subject

RELIABLE = (*WORKING, Service.UNKNOWN)
"""A drained device is not. One that was not read is assumed to work, and is reported as a gap."""
FORWARDING = (*WORKING, Service.DRAINED)
"""A drained device still carries what has no other path."""


class Removal:
    """Devices, ports, sessions, VNIs and prefixes, each with what goes with it."""

    def __init__(self, fabric: Fabric, parts: Iterable[Subject]) -> None:
        self.parts = frozenset(parts)
        self.devices = {part.device for part in self.of_kind("device")}
        self.ports = _with_dependent_ports(fabric, self.of_kind("port"))
        self.sessions = {end for part in self.of_kind("session") for end in fabric.peering(part).ends}

    def of_kind(self, kind: str) -> list[Subject]:
        return [part for part in self.parts if part.kind == kind]


def reliable_nodes(fabric: Fabric, returning: Removal) -> set[str]:
    return {node for node in fabric.nodes if service(fabric, node) in RELIABLE} | returning.devices


def _with_dependent_ports(fabric: Fabric, ports: list[Subject]) -> set[Subject]:
    """With a bond's members, the far ends of the cables, and the interfaces that have no other port left."""
    rows = fabric.interfaces
    bonds = (port for port in ports if port in rows and rows[port].kind == "bond")
    named = [*ports, *(member for bond in bonds for member in fabric.members(bond))]
    found = {end for port in named for end in fabric.link(port) if end.name}
    nearby = [port for device in {each.device for each in found} for port in fabric.ports_of(device)]
    for bond in (port for port in nearby if rows[port].kind == "bond"):
        members = fabric.members(bond)
        if found.intersection(members) and not any(fabric.is_up(each) for each in members if each not in found):
            found.add(bond)
    return found | {port for port in nearby if subjects.port(port.device, rows[port].parent or "") in found}
