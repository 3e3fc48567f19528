"""Every remote VTEP that a tenant route points at has a router MAC."""

from collections import defaultdict
from collections.abc import Iterator, Set
from functools import cache, partial
from itertools import chain
from operator import attrgetter

from snapval.explain import Batch, Check, Observation, evidence, happened
from snapval.explain.batch import by_device
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import ADDED, REMOVED, VTEP, Event
from snapval.result import Severity
from snapval.state import EVPN_ROUTES, ROUTER_MACS, ROUTES, ROUTES6, VNIS, Route, Snapshot, Table

_MAC_MISDIRECTED = Event("misdirected")
_MISDIRECTED = Batch("On {devices}, {what} {is} behind another VTEP than EVPN says", "router MAC", by_device)
_MAC_MISSING = Event("missing")
_MISSING = Batch("Router MACs are missing in {what}{vrfs} on {devices}, so routed traffic is dropped", "VNI")

Need = tuple[int, str]
"""A VNI and a VTEP in it."""


class RouterMacs(Check):
    """An installed tenant route lacks the router MAC of its VTEP, or a router MAC points at another VTEP than EVPN
    says. BGP looks healthy, and the traffic is lost.
    """

    tables = (ROUTER_MACS, ROUTES, VNIS)
    covers = {ROUTER_MACS: (ADDED, REMOVED, "vtep")}

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        snapshot, known = fabric.snapshot, _KnownMacs(fabric.snapshot)
        # Every VTEP has a route and a MAC for every other. Those are millions in a large fabric, so they are
        # compared as sets, and only the routes that lack one are looked at.
        needing = cache(partial(_locals_by_need, snapshot))
        for device in snapshot.holders(ROUTER_MACS):
            yield from _misdirected(fabric, device, known)
            tenants = {vni.vni: vni for vni in fabric.vnis.get(device, {}).values() if vni.type == "l3"}
            svis = tuple((vni.svi, vni.vni) for vni in tenants.values())
            lacking: dict[Need, set[str]] = defaultdict(set)
            for table in (ROUTES, ROUTES6):
                locals_by_need, runs = needing(table, svis), snapshot.reading(device, table).runs
                unmet = known.unmet(device, locals_by_need.keys()) if runs else ()
                in_use = set(map(attrgetter("local"), runs)) if unmet else set()
                for need in unmet:
                    if parts := locals_by_need[need] & in_use:
                        rows = snapshot.pool[table].unpack(run for run in runs if run.local in parts)
                        lacking[need] |= {row.prefix for row in rows}
            for (number, vtep), prefixes in sorted(lacking.items()):
                advertised = min(known.advertised[vtep], default="needed")
                yield Observation(
                    [Subject("router mac", device, vtep, str(number)).fact(_MAC_MISSING)],
                    _MISSING,
                    Severity.OUTAGE,
                    items=[str(number)],
                    others=sorted(fabric.vtep_owners.get(vtep, [vtep])),
                    vnis=[number],
                    vrfs=[vrf] if (vrf := tenants[number].vrf) else [],
                    prefixes=prefixes,
                    reread=[device],
                    evidence=[evidence(f"{device}: VTEP {vtep}", "router MAC", advertised, None)],
                )


def _misdirected(fabric: Fabric, device: str, known: "_KnownMacs") -> Iterator[Observation]:
    for vni, mac, vtep in known.misdirected:
        if fabric.snapshot.holds(device, ROUTER_MACS, (vni, mac, vtep)):
            owners = [owner for each in known.vteps[mac] for owner in fabric.vtep_owners.get(each, ())]
            yield Observation(
                [Subject("router mac", device, mac, str(vni)).fact(_MAC_MISDIRECTED)],
                _MISDIRECTED,
                Severity.OUTAGE,
                because=happened((subjects.vni(owner, vni) for owner in owners), VTEP),
                harm_unless=NOTHING,
                items=[mac],
                others=sorted(owners),
                vnis=[vni],
                reread=[device],
                evidence=[evidence(f"{device}: {mac}", "VTEP in EVPN, in the table", sorted(known.vteps[mac]), vtep)],
            )


class _KnownMacs:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.advertised: dict[str, set[str]] = defaultdict(set)
        self.vteps: dict[str, set[str]] = defaultdict(set)
        vteps = self.vteps
        for route in snapshot.distinct_rows(EVPN_ROUTES):
            if route.router_mac:
                self.advertised[route.vtep].add(route.router_mac)
                vteps[route.router_mac].add(route.vtep)
        rows = snapshot.pool[ROUTER_MACS].shared.values
        self.misdirected = [(vni, mac, vtep) for vni, mac, vtep in rows if vteps[mac] and vtep not in vteps[mac]]
        # VTEPs may share a MAC, and a device's table then names only one of them.
        self._met_by_row = [
            [(vni, each) for each in (*vteps[mac], *([] if self.advertised[vtep] else [vtep]))]
            for vni, mac, vtep in rows
        ]

    def unmet(self, device: str, needs: Set[Need]) -> Set[Need]:
        held = (self._met_by_row[run.start : run.stop] for run in self._snapshot.reading(device, ROUTER_MACS).runs)
        return needs - set(chain.from_iterable(chain.from_iterable(held)))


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
