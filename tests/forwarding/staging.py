"""Route edits on the quiet window, whose tenant is `el-red`."""

from snapval.fabric import Fabric
from snapval.forwarding import Router
from snapval.forwarding.trace import to_address
from snapval.state import CONFIG, ROUTES, ConfigEntry, NextHop, Route
from tests.judging import changed

TENANT = "el-red"


def route(staged, device, prefix, side="after"):
    return next(row for row in getattr(staged, side).rows(device, ROUTES) if row.prefix == prefix)


def with_route(staged, device, row, side="after"):
    return staged.drop(device, ROUTES, side, vrf=row.vrf, prefix=row.prefix).add(device, ROUTES, row, side=side)


def discarding(staged, device, prefix, vrf="default", side="after"):
    return with_route(staged, device, Route(vrf, prefix, "static", next_hops=(NextHop(),), discard=True), side)


def routed_like(staged, device, prefix, model, side="after"):
    """The device sends the prefix where it sends `model`."""
    return with_route(staged, device, changed(route(staged, device, model), prefix=prefix), side)


def not_forwarding(staged, device, side="after"):
    return staged.add(device, CONFIG, ConfigEntry((), "no ip forwarding"), side=side)


def with_default_route(staged):
    """leaf4 is a border, with a default route to a router outside."""
    uplink = Route(TENANT, "0.0.0.0/0", "bgp", next_hops=(NextHop("lo", "198.51.100.1"),))
    staged = with_route(staged, "leaf4", uplink, "both")
    for leaf in ("leaf1", "leaf2", "leaf3"):
        staged = routed_like(staged, leaf, "0.0.0.0/0", "172.16.4.0/24", "both")
    return staged


def traced(staged, device, address, vrf="default"):
    return [to_address(side, Router(device, vrf), address) for side in Fabric.pair(staged.before, staged.after)]


def losses(result):
    """The titles of the forwarding check's outages, as findings or as effects."""
    found = (each for finding in result.findings for each in (finding, *finding.effects))
    return [each.title for each in found if each.check == "forwarding" and each.severity == "outage"]
