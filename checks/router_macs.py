"""Every remote VTEP that a tenant route points at has a router MAC."""

from collections import defaultdict
from collections.abc import Iterator

from snapval.explain import Batch, Check, Observation, evidence
from snapval.fabric import Fabric, Subject
from snapval.result import Severity
from snapval.state import EVPN_ROUTES, ROUTER_MACS, ROUTES, ROUTES6, VNIS, Route, Vni

_MISSING = Batch("Router MACs are missing in {what}{vrfs} on {devices}, so routed traffic is dropped", "VNI")


class RouterMacs(Check):
    """An installed tenant route lacks the router MAC of its VTEP. BGP looks healthy, and the traffic is lost."""

    tables = (ROUTER_MACS, ROUTES, VNIS)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        snapshot = fabric.snapshot
        advertised = defaultdict(set)
        for route in snapshot.distinct_rows(EVPN_ROUTES):
            if route.router_mac:
                advertised[route.vtep].add(route.router_mac)
        for device in snapshot.holders(ROUTER_MACS):
            entries = list(snapshot.rows(device, ROUTER_MACS))
            macs, vteps = {(each.vni, each.mac) for each in entries}, {(each.vni, each.vtep) for each in entries}
            lacking: dict[tuple[Vni, str], set[str]] = defaultdict(set)
            for table in (ROUTES, ROUTES6):
                for sample, run in snapshot.run_samples(device, table):
                    for vni, vtep in _tunnels(fabric, device, sample):
                        # VTEPs may share a MAC, and the table then names only one of them.
                        known = [(vni.vni, mac) in macs for mac in advertised[vtep]] or [(vni.vni, vtep) in vteps]
                        if not any(known):
                            lacking[vni, vtep] |= {row.prefix for row in snapshot.pool[table].unpack([run])}
            for (vni, vtep), prefixes in lacking.items():
                yield Observation(
                    [Subject("router mac", device, vtep, str(vni.vni)).fact("missing")],
                    _MISSING,
                    Severity.OUTAGE,
                    items=[str(vni.vni)],
                    others=sorted(fabric.vtep_owners.get(vtep, [vtep])),
                    vnis=[vni.vni],
                    vrfs=[vni.vrf] if vni.vrf else [],
                    prefixes=prefixes,
                    reread=[device],
                    evidence=[
                        evidence(f"{device}: VTEP {vtep}", "router MAC", min(advertised[vtep], default="needed"), None)
                    ],
                )


def _tunnels(fabric: Fabric, device: str, route: Route) -> Iterator[tuple[Vni, str]]:
    if not route.installed or route.protocol != "bgp":
        return
    by_svi = {vni.svi: vni for vni in fabric.vnis.get(device, {}).values() if vni.type == "l3"}
    for hop in route.next_hops:
        if hop.address and hop.interface in by_svi:
            yield by_svi[hop.interface], hop.address
