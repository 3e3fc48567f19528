"""Where one prefix is in a snapshot, whether as an IP route or as an EVPN type-5 route."""

from dataclasses import dataclass, field

from snapval.fabric.fabric import Fabric
from snapval.fabric.hops import Hops
from snapval.state import EVPN_ROUTES, ROUTES, ROUTES6, Route, Table
from snapval.state.evpn import PREFIX_ROUTE


@dataclass
class Whereabouts:
    originators: set[str] = field(default_factory=set)
    """Devices that have it of their own, whether or not they tell anybody."""
    advertisers: set[str] = field(default_factory=set)
    """Devices that bring it into the fabric: their own, or an outsider's."""
    learners: set[str] = field(default_factory=set)
    vrfs: set[str] = field(default_factory=set)


def route_table(prefix: str) -> Table[Route]:
    return ROUTES6 if ":" in prefix else ROUTES


def whereabouts(fabric: Fabric, prefix: str, vrf: str = "") -> Whereabouts:
    found, hops = Whereabouts(), Hops(fabric)
    offering: set[str] = set()
    for device, row in fabric.snapshot.rows_where(route_table(prefix), "prefix", prefix):
        if vrf in ("", row.vrf) and (held := hops.held(device, [row])):
            found.vrfs.add(row.vrf)
            (found.originators if held.originated else found.learners).add(device)
            offering.update(held.via)
            if not all(map(fabric.in_inventory, held.via)):
                found.advertisers.add(device)
    if found.originators & offering:
        found.advertisers = found.originators & offering
    for device, route in fabric.snapshot.rows_where(EVPN_ROUTES, "ip", prefix):
        tenants = {vni.vrf for vni in fabric.tenant(route.targets)}
        if route.type == PREFIX_ROUTE and (not vrf or vrf in tenants) and (route.originated or route.via):
            (found.advertisers if route.originated else found.learners).add(device)
    return found
