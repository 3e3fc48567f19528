"""Finds the device that has a name, router ID or address which a neighbour reports."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from snapval.fabric import subjects
from snapval.fabric.subjects import Subject
from snapval.fabric.tables import Tables
from snapval.port_names import full_name, port_among
from snapval.state import BGP, INTERFACES, SYSTEM, BgpSession, LldpNeighbor, Table

_NO_NAMES = {"", "localhost", "unknown", "n/a", "(none)"}


def short_name(name: str) -> str:
    """`leaf1` for `Leaf1.example.net`. An address stays whole."""
    name = name.strip().lower()
    return name if name.replace(".", "").isdigit() else name.partition(".")[0]


def usable_name(name: str | None) -> str | None:
    """The short form of a name that can tell one device from another."""
    return None if name is None or short_name(name) in _NO_NAMES else short_name(name)


class Directory:
    """Each device is described by the first of `sources` in which it could be read."""

    def __init__(self, sources: Sequence[Tables]) -> None:
        self._sources = sources
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._by_router_id: dict[str, set[str]] = defaultdict(set)
        self._router_ids: dict[str, set[str]] = defaultdict(set)
        self._by_address: dict[str, list[Subject]] = defaultdict(list)
        self._by_source: dict[str, set[str]] = defaultdict(set)
        """The addresses from which devices speak BGP, which not every platform lists among its interfaces'."""
        for device in {device for source in sources for device in source.snapshot.devices}:
            self._enter(device)

    def peer(self, device: str, session: BgpSession) -> str | None:
        """The inventory device at the other end of a session, if it is one."""
        owners = {port.device for port in self._by_address.get(session.address or session.peer, ())}
        owners = owners or self._by_source.get(session.address or session.peer, set())
        for candidates in (self._by_router_id.get(session.router_id or "", ()), self._named(session.hostname), owners):
            # A device of the same name in another site, or a tenant's overlapping address, has another router ID.
            if found := _only(
                name for name in candidates if name != device and self._may_have(name, session.router_id)
            ):
                return found
        return None

    def lldp_neighbor(self, row: LldpNeighbor) -> str | None:
        owners = {port.device for key in (row.chassis_id, *row.addresses) for port in self._by_address.get(key, ())}
        return _only(self._named(row.neighbor)) or _only(owners)

    def owner(self, address: str) -> str | None:
        return _only({port.device for port in self._by_address.get(address, ())})

    def port_with(self, device: str, address: str | None) -> Subject | None:
        """None if the device has that address on no port, or on several, as some do their link-local one."""
        ports = [port for port in self._by_address.get(address or "", ()) if port.device == device]
        return ports[0] if len(ports) == 1 else None

    def port_named(self, device: str, text: str) -> Subject:
        """In the device's own spelling, where its ports are known."""
        tables = self._source(device, INTERFACES)
        if (exact := subjects.port(device, text)) in tables.interfaces:
            return exact
        own = port_among(text, (port.name for port in tables.ports_of(device)))
        return subjects.port(device, own or full_name(text))

    def port_announced(self, device: str, text: str) -> Subject:
        """An alias comes first, since one port's alias may be another's name."""
        tables = self._source(device, INTERFACES)
        aliased = (port for port in tables.ports_of(device) if tables.interfaces[port].alias == text)
        return next(aliased, None) or self.port_named(device, text)

    def _enter(self, device: str) -> None:
        system = self._source(device, SYSTEM).systems.get(device)
        for name in (device, system.hostname if system else None):
            if name and usable_name(name):
                self._by_name[name.lower()].add(device)
                self._by_name[short_name(name)].add(device)
        tables = self._source(device, BGP)
        for end in tables.sessions_of(device):
            if source := tables.sessions[end].local_address:
                self._by_source[source].add(device)
            if router_id := tables.sessions[end].local_router_id:
                self._by_router_id[router_id].add(device)
                self._router_ids[device].add(router_id)
        tables = self._source(device, INTERFACES)
        for port in tables.ports_of(device):
            row = tables.interfaces[port]
            for address in {each.partition("/")[0] for each in (row.mac, row.link_local, *row.addresses) if each}:
                self._by_address[address].append(port)

    def _source(self, device: str, table: Table[Any]) -> Tables:
        return next((source for source in self._sources if source.has(device, table)), self._sources[0])

    def _named(self, name: str | None) -> Iterable[str]:
        return (self._by_name.get(name.lower()) or self._by_name.get(short_name(name), ())) if name else ()

    def _may_have(self, device: str, router_id: str | None) -> bool:
        if not router_id or not self._router_ids.get(device) or router_id in self._router_ids[device]:
            return True
        # A VRF may use a loopback's address as its router ID, which no session shows once all are gone.
        return self.owner(router_id) == device


def _only(names: Iterable[str]) -> str | None:
    found = list(names)
    return found[0] if len(found) == 1 else None
