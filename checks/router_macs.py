"""Every remote VTEP that a tenant route points at has a router MAC."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial

from snapval.explain import Batch, Check, Observation, evidence
from snapval.fabric import Fabric, Subject
from snapval.result import Severity
from snapval.state import EVPN_ROUTES, ROUTER_MACS, ROUTES, ROUTES6, VNIS, Route, Snapshot, Table

_MISSING = Batch("Router MACs are missing in {what}{vrfs} on {devices}, so routed traffic is dropped", "VNI")

Need = tuple[int, str]
"""A VNI and a VTEP in it."""


class RouterMacs(Check):
    """An installed tenant route lacks the router MAC of its VTEP. BGP looks healthy, and the traffic is lost."""

    tables = (ROUTER_MACS, ROUTES, VNIS)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        snapshot, known = fabric.snapshot, _KnownMacs(fabric.snapshot)
        # Every VTEP has a route and a MAC for every other, so each is worked out once and not once for each holder.
        needs = cache(partial(_needs, snapshot))
        for device in snapshot.holders(ROUTER_MACS):
            held = set().union(*(range(run.start, run.stop) for run in snapshot.reading(device, ROUTER_MACS).runs))
            tenants = {vni.vni: vni for vni in fabric.vnis.get(device, {}).values() if vni.type == "l3"}
            svis = tuple((vni.svi, vni.vni) for vni in tenants.values())
            lacking: dict[Need, set[str]] = defaultdict(set)
            for table in (ROUTES, ROUTES6):
                for run in snapshot.reading(device, table).runs:
                    for need in needs(table, svis, run.local):
                        if held.isdisjoint(known.rows_for(need)):
                            lacking[need] |= {row.prefix for row in snapshot.pool[table].unpack([run])}
            for (number, vtep), prefixes in lacking.items():
                advertised = min(known.advertised[vtep], default="needed")
                yield Observation(
                    [Subject("router mac", device, vtep, str(number)).fact("missing")],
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


class _KnownMacs:
    def __init__(self, snapshot: Snapshot) -> None:
        self.advertised: dict[str, set[str]] = defaultdict(set)
        for route in snapshot.distinct_rows(EVPN_ROUTES):
            if route.router_mac:
                self.advertised[route.vtep].add(route.router_mac)
        self._numbers: dict[tuple[int, str], list[int]] = defaultdict(list)
        for number, (vni, mac, vtep) in enumerate(snapshot.pool[ROUTER_MACS].shared.values):
            self._numbers[vni, mac].append(number)
            self._numbers[vni, vtep].append(number)
        self.rows_for = cache(self._rows_for)

    def _rows_for(self, need: Need) -> list[int]:
        """The numbers of the rows that would each do. VTEPs may share a MAC, and a table then names only one."""
        vni, vtep = need
        return [number for key in self.advertised[vtep] or [vtep] for number in self._numbers[vni, key]]


def _needs(snapshot: Snapshot, table: Table[Route], svis: tuple[tuple[str | None, int], ...], local: int) -> list[Need]:
    route, by_svi = snapshot.pool[table].row(0, local), dict(svis)
    if not route.installed or route.protocol != "bgp":
        return []
    return [(by_svi[hop.interface], hop.address) for hop in route.next_hops if hop.address and hop.interface in by_svi]
