"""Where one prefix is in a snapshot, whether as an IP route or as an EVPN type-5 route."""

from collections import defaultdict
from dataclasses import dataclass, field

from snapval.fabric.fabric import Fabric
from snapval.fabric.hops import Held, Hops
from snapval.fabric.spread import Spread
from snapval.state import EVPN_ROUTES, ROUTES, ROUTES6, Route, Table
from snapval.state.evpn import PREFIX_ROUTE


@dataclass
class Whereabouts:
    originators: set[str] = field(default_factory=set)
    """Devices that have it as a local route, whether or not they advertise it."""
    advertisers: set[str] = field(default_factory=set)
    """Devices that bring it into the fabric: their own, or an outsider's."""
    learners: set[str] = field(default_factory=set)
    vrfs: set[str] = field(default_factory=set)


def route_table(prefix: str) -> Table[Route]:
    return ROUTES6 if ":" in prefix else ROUTES


def whereabouts(fabric: Fabric, prefix: str, vrf: str = "") -> Whereabouts:
    found, hops, table = Whereabouts(), Hops(fabric), route_table(prefix)
    by_vrf: dict[str, dict[str, Held]] = defaultdict(lambda: dict.fromkeys(fabric.snapshot.holders(table), Held()))
    for device, row in fabric.snapshot.rows_where(table, "prefix", prefix):
        if vrf in ("", row.vrf) and (held := hops.held(device, [row])):
            by_vrf[row.vrf][device] = held
            (found.originators if held.originated else found.learners).add(device)
    found.vrfs.update(by_vrf)
    for holders in by_vrf.values():
        spread = Spread(fabric, holders, [device for device in holders if holders[device].originated])
        for origin in spread.receivers.keys() & spread.origins:
            found.advertisers.update([origin] if fabric.in_inventory(origin) else spread.receivers[origin])
    for device, route in fabric.snapshot.rows_where(EVPN_ROUTES, "ip", prefix):
        tenants = {vni.vrf for vni in fabric.tenant_of(route)}
        if route.type == PREFIX_ROUTE and (not vrf or vrf in tenants) and (route.originated or route.via):
            (found.advertisers if route.originated else found.learners).add(device)
    return found
