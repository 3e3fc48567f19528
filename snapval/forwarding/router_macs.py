"""The tenant routes that cannot be used, since the router MAC of their VTEP is missing or leads elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cache, lru_cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from snapval.fabric import Fabric, Fact, Subject
from snapval.fabric.events import Event
from snapval.forwarding.destinations import ROUTE_TABLES
from snapval.state import EVPN_NEXT_HOPS, EVPN_ROUTES, ROUTER_MACS, VNIS, Route, Snapshot, Table

_MISSING, _MISDIRECTED = Event("missing"), Event("misdirected")

Need = tuple[int, str]
"""A VNI and a VTEP in it."""


class MissingRouterMac(NamedTuple):
    device: str
    vni: int
    vtep: str
    family: str
    prefixes: set[str]

    @property
    def fact(self) -> Fact:
        return Subject("router mac", self.device, self.vtep, str(self.vni)).fact(_MISSING)


class MisdirectedRouterMac(NamedTuple):
    device: str
    vni: int
    mac: str
    vtep: str
    """Where the device sends it."""
    owners: set[str]
    """The VTEPs that advertise it."""

    @property
    def fact(self) -> Fact:
        return Subject("router mac", self.device, self.mac, str(self.vni)).fact(_MISDIRECTED)


def misdirected_router_macs(fabric: Fabric) -> Iterator[MisdirectedRouterMac]:
    snapshot, known = fabric.snapshot, known_router_macs(fabric)
    for device in snapshot.holders(ROUTER_MACS):
        for vni, mac, vtep in known.misdirected:
            if snapshot.holds(device, ROUTER_MACS, (vni, mac, vtep)):
                yield MisdirectedRouterMac(device, vni, mac, vtep, known.vteps[mac])


@lru_cache(maxsize=2)
def missing_router_macs(fabric: Fabric) -> list[MissingRouterMac]:
    """A route needs two entries: its next hop must give the MAC, and the MAC must lead to the VTEP."""
    snapshot, known = fabric.snapshot, known_router_macs(fabric)
    # Every VTEP has a route and a MAC for every other. Those are millions in a large fabric, so they are
    # compared as sets, and only the routes that lack one are looked at.
    needing, found = cache(partial(_locals_by_need, snapshot)), []
    for device in snapshot.holders(ROUTER_MACS):
        svis = tuple((vni.svi, vni.vni) for vni in fabric.vnis.get(device, {}).values() if vni.type == "l3")
        for family, table in ROUTE_TABLES.items():
            locals_by_need, runs = needing(table, svis), snapshot.reading(device, table).runs
            unmet = known.unmet(device, family, locals_by_need.keys()) if runs and locals_by_need else ()
            in_use = set(map(attrgetter("local"), runs)) if unmet else set()
            for need in sorted(unmet):
                if (parts := locals_by_need[need] & in_use) and not _is_no_vtep(fabric, need[1]):
                    rows = snapshot.pool[table].unpack(run for run in runs if run.local in parts)
                    found.append(MissingRouterMac(device, *need, family, {row.prefix for row in rows}))
    return found


def _is_no_vtep(fabric: Fabric, address: str) -> bool:
    """Then the next hop is the fault, and no router MAC would help."""
    owner = fabric.directory.owner(address)
    return owner is not None and fabric.has(owner, VNIS) and not fabric.known_vnis(owner)


class KnownRouterMacs:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.advertised: dict[str, set[str]] = defaultdict(set)
        """By VTEP."""
        self.vteps: dict[str, set[str]] = defaultdict(set)
        """By router MAC."""
        advertised, vteps = self.advertised, self.vteps
        for route in snapshot.distinct_rows(EVPN_ROUTES):
            if route.router_mac:
                advertised[route.vtep].add(route.router_mac)
                vteps[route.router_mac].add(route.vtep)
        rows, next_hops = snapshot.pool[ROUTER_MACS].shared.values, snapshot.pool[EVPN_NEXT_HOPS].shared.values
        self.misdirected = [(vni, mac, vtep) for vni, mac, vtep in rows if vteps[mac] and vtep not in vteps[mac]]
        # VTEPs may share a MAC, and a device's table then names only one of them.
        self._met_by_mac = [
            [(vni, each) for each in (*vteps[mac], *([] if advertised[vtep] else [vtep]))] for vni, mac, vtep in rows
        ]
        self._met_by_next_hop: dict[str, list[list[Need]]] = {family: [] for family in ROUTE_TABLES}
        for vni, vtep, family, mac in next_hops:
            is_right = mac in advertised[vtep] or not advertised[vtep]
            for wanted, by_row in self._met_by_next_hop.items():
                # An IPv4 VTEP has an entry for each family, and an IPv6 VTEP one for both.
                by_row.append([(vni, vtep)] if is_right and (family == wanted or ":" in vtep) else [])

    def unmet(self, device: str, family: str, needs: Set[Need]) -> Set[Need]:
        met = self._met(device, ROUTER_MACS, self._met_by_mac)
        if self._snapshot.has(device, EVPN_NEXT_HOPS):
            met &= self._met(device, EVPN_NEXT_HOPS, self._met_by_next_hop[family])
        return needs - met

    def _met(self, device: str, table: Table[Any], by_row: Sequence[list[Need]]) -> set[Need]:
        held = (by_row[run.start : run.stop] for run in self._snapshot.reading(device, table).runs)
        return set(chain.from_iterable(chain.from_iterable(held)))


@lru_cache(maxsize=2)
def known_router_macs(fabric: Fabric) -> KnownRouterMacs:
    return KnownRouterMacs(fabric.snapshot)


def _locals_by_need(
    snapshot: Snapshot, table: Table[Route], svis: tuple[tuple[str | None, int], ...]
) -> dict[Need, set[int]]:
    """For each router MAC, the local parts of the routes that would need it on a device with these SVIs."""
    pool, by_svi, found = snapshot.pool[table], dict(svis), defaultdict(set)
    for local in range(len(pool.local.values) if svis else 0):
        route = pool.row(0, local)
        for hop in route.next_hops if route.installed and route.protocol == "bgp" else ():
            if hop.address and hop.interface in by_svi:
                found[by_svi[hop.interface], hop.address].add(local)
    return dict(found)
