"""The tenant routes that cannot be used, since the router MAC of their VTEP is missing or leads elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cache, lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

from snapval.fabric import Fabric, Fact, Subject
from snapval.fabric.events import Event
from snapval.forwarding.destinations import ROUTE_TABLES
from snapval.state import EVPN_NEXT_HOPS, EVPN_ROUTES, ROUTER_MACS, VNIS, Route, Snapshot, Table
from snapval.state.bitsets import members, of_numbers, union

_MISSING, _MISDIRECTED = Event("missing"), Event("misdirected")

Need = tuple[int, str]
"""A VNI and a VTEP in it."""
Svis = tuple[tuple[str | None, int], ...]
"""A device's layer-3 VNIs, each as its SVI and its number."""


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
    needing, found = cache(partial(_Needs, snapshot, known)), []
    for device in snapshot.holders(ROUTER_MACS):
        svis = tuple((vni.svi, vni.vni) for vni in fabric.vnis.get(device, {}).values() if vni.type == "l3")
        for family, table in ROUTE_TABLES.items():
            needs, blocks = needing(family, svis), snapshot.blocks(device, table)
            for need in sorted(needs.unmet(device) if blocks else ()):
                parts = needs.locals[need]
                using = (block for block in blocks if not block.locals.isdisjoint(parts))
                runs = [run for block in using for run in block.runs if run.local in parts]
                if runs and not _is_no_vtep(fabric, need[1]):
                    prefixes = {row.prefix for row in snapshot.pool[table].unpack(runs)}
                    found.append(MissingRouterMac(device, *need, family, prefixes))
    return found


def _is_no_vtep(fabric: Fabric, address: str) -> bool:
    """Then the next hop is the fault, and no router MAC would help."""
    owner = fabric.directory.owner(address)
    return owner is not None and fabric.has(owner, VNIS) and not fabric.known_vnis(owner)


class KnownRouterMacs:
    def __init__(self, snapshot: Snapshot) -> None:
        self.advertised: dict[str, set[str]] = defaultdict(set)
        """By VTEP."""
        self.vteps: dict[str, set[str]] = defaultdict(set)
        """By router MAC."""
        advertised, vteps = self.advertised, self.vteps
        for vtep, mac in snapshot.distinct_values(EVPN_ROUTES, "vtep", "router_mac"):
            if mac:
                advertised[vtep].add(mac)
                vteps[mac].add(vtep)
        rows, next_hops = snapshot.pool[ROUTER_MACS].shared.values, snapshot.pool[EVPN_NEXT_HOPS].shared.values
        self.misdirected = [(vni, mac, vtep) for vni, mac, vtep in rows if vteps[mac] and vtep not in vteps[mac]]
        # VTEPs may share a MAC, and a device's table then names only one of them.
        self.met_by_mac = [
            [(vni, each) for each in (*vteps[mac], *([] if advertised[vtep] else [vtep]))] for vni, mac, vtep in rows
        ]
        self.met_by_next_hop: dict[str, list[list[Need]]] = {family: [] for family in ROUTE_TABLES}
        for vni, vtep, family, mac in next_hops:
            is_right = mac in advertised[vtep] or not advertised[vtep]
            for wanted, by_row in self.met_by_next_hop.items():
                # An IPv4 VTEP has an entry for each family, and an IPv6 VTEP one for both.
                by_row.append([(vni, vtep)] if is_right and (family == wanted or ":" in vtep) else [])


class _Needs:
    """The router MACs that routes of one address family would need on a device with these SVIs."""

    def __init__(self, snapshot: Snapshot, known: KnownRouterMacs, family: str, svis: Svis) -> None:
        self._snapshot = snapshot
        self.locals = _locals_by_need(snapshot, ROUTE_TABLES[family], svis)
        self._macs = _Meeting(self.locals.keys(), known.met_by_mac)
        self._next_hops = _Meeting(self.locals.keys(), known.met_by_next_hop[family])

    def unmet(self, device: str) -> set[Need]:
        unmet = self._macs.unmet(self._held(device, ROUTER_MACS))
        if self._snapshot.has(device, EVPN_NEXT_HOPS):
            unmet |= self._next_hops.unmet(self._held(device, EVPN_NEXT_HOPS))
        return unmet

    def _held(self, device: str, table: Table[Any]) -> int:
        return union(block.numbers for block in self._snapshot.blocks(device, table))


class _Meeting:
    """Which rows of a table meet which needs. Every VTEP has a row for every other, which makes millions in a large
    fabric, so only the rows that a device lacks are looked at.
    """

    def __init__(self, needs: Set[Need], by_row: Sequence[list[Need]]) -> None:
        self._by_row = by_row
        self._rows: dict[Need, list[int]] = {need: [] for need in needs}
        for number, met in enumerate(by_row if needs else ()):
            for need in filter(needs.__contains__, met):
                self._rows[need].append(number)
        self._never = {need for need, rows in self._rows.items() if not rows}
        self._wanted = of_numbers(list(chain.from_iterable(self._rows.values())))

    def unmet(self, held: int) -> set[Need]:
        lacking = set(members(self._wanted & ~held))
        doubtful = (need for number in lacking for need in self._by_row[number] if need in self._rows)
        return self._never | {need for need in doubtful if lacking.issuperset(self._rows[need])}


@lru_cache(maxsize=2)
def known_router_macs(fabric: Fabric) -> KnownRouterMacs:
    return KnownRouterMacs(fabric.snapshot)


def _locals_by_need(snapshot: Snapshot, table: Table[Route], svis: Svis) -> dict[Need, set[int]]:
    """For each router MAC, the local parts of the routes that would need it on a device with these SVIs."""
    pool, by_svi, found = snapshot.pool[table], dict(svis), defaultdict(set)
    for local in range(len(pool.local.values) if svis else 0):
        route = pool.row(0, local)
        for hop in route.next_hops if route.installed and route.protocol == "bgp" else ():
            if hop.address and hop.interface in by_svi:
                found[by_svi[hop.interface], hop.address].add(local)
    return dict(found)
