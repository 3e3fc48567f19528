"""Faults that the plan has nothing to do with.

Each strikes after the planned work, and returns what a finding's title must hold to have named it.
"""

from collections.abc import Callable
from random import Random

from tests.generated import events
from tests.generated.bgp import multipath
from tests.generated.events import change
from tests.generated.model import EVPN, TENANT, TENANT_VNI, Fabric, Neighbor, Port, Router
from tests.generated.planned_work import one_of
from tests.generated.unrelated import Unrelated

Names = list[list[str]]
"""A title names the fault if it has every word of one of these lists."""

FAULTS: dict[str, Callable[[Fabric, Unrelated, Random], Names]] = {}


def fault(function):
    FAULTS[function.__name__] = function
    return function


def _link(port: Port) -> Names:
    return [[end.router.name, end.name] for end in (port, port.far) if end]


def _session(neighbor: Neighbor) -> Names:
    ends = neighbor, neighbor.far
    by_port = _link(neighbor.port) if neighbor.port else []
    return [*by_port, *([end.router.name, end.peer] for end in ends), [end.router.name for end in ends]]


def _device(router: Router) -> Names:
    return [[router.name]]


@fault
def link_down(fabric, unrelated, chance):
    port = one_of(unrelated.links(), chance)
    change(fabric, port, broken=True)
    return _link(port)


@fault
def link_flap(fabric, unrelated, chance):
    port = one_of(unrelated.steady_links(), chance)
    events.flap(fabric, port)
    return _link(port)


@fault
def host_port_down(fabric, unrelated, chance):
    port = one_of(unrelated.host_ports(), chance)
    change(fabric, port, broken=True)
    return _link(port)


@fault
def mtu_changed(fabric, unrelated, chance):
    port = one_of(unrelated.links(), chance)
    port.mtu = 1500
    return _link(port)


@fault
def speed_dropped(fabric, unrelated, chance):
    port = one_of(unrelated.links(), chance)
    with events.unplugged(fabric, port):
        port.speed = port.far.speed = 25_000
    return _link(port)


@fault
def errors_rising(fabric, unrelated, chance):
    port = one_of(unrelated.links(), chance)
    port.errors += 5000
    return _link(port)


@fault
def cables_swapped(fabric, unrelated, chance):
    links = unrelated.links()
    pairs = [(one, other) for one in links for other in links if one.router is other.router]
    # Without LLDP, two cables to the same neighbour cannot be told apart.
    one, other = one_of([(one, other) for one, other in pairs if _of_a_kind_but_not_parallel(one, other)], chance)
    names = _link(one) + _link(other)
    if fabric.shape.numbered and not fabric.shape.lldp:
        # All that shows is that their sessions are down. If the device has no others, it counts as the cause.
        direct = [each for each in one.router.neighbors if each.far and each.port]
        riding = [each for each in direct if each.port in (one, other)]
        names += [words for each in riding for words in _session(each)]
        names += _device(one.router) if riding == direct else []
    events.exchange_cables(fabric, one, other)
    return names


def _of_a_kind_but_not_parallel(one: Port, other: Port) -> bool:
    return one.far.router is not other.far.router and one.far.router.role == other.far.router.role


@fault
def session_reset(fabric, unrelated, chance):
    neighbor = one_of(unrelated.steady_sessions(), chance)
    change(fabric, neighbor, blocked=True)
    change(fabric, neighbor, blocked=False)
    return _session(neighbor)


@fault
def session_down(fabric, unrelated, chance):
    neighbor = one_of(unrelated.sessions(), chance)
    names = _session(neighbor)
    change(fabric, neighbor, blocked=True)
    return names


@fault
def family_lost(fabric, unrelated, chance):
    neighbor = one_of([each for each in unrelated.sessions() if EVPN in each.families], chance)
    names = _session(neighbor)
    chance.choice([neighbor, neighbor.far]).families.remove(EVPN)
    change(fabric, neighbor, blocked=True)
    # A session with no family left does not come up again.
    change(fabric, neighbor, blocked=neighbor.multihop)
    return names


@fault
def stale_routes(fabric, unrelated, chance):
    carrying = {path.via for held in unrelated.after.overlay.values() for paths in held.values() for path in paths}
    neighbor = one_of([each for each in unrelated.sessions() if each in carrying], chance)
    neighbor.stale = True
    return _device(neighbor.router) + _device(neighbor.far.router)


@fault
def routing_restarted(fabric, unrelated, chance):
    router = one_of(unrelated.steady_routers(), chance)
    events.restart_routing(fabric, router)
    return _device(router)


@fault
def device_rebooted(fabric, unrelated, chance):
    router = one_of(unrelated.steady_routers(), chance)
    events.reboot(fabric, router)
    return _device(router)


@fault
def device_dead(fabric, unrelated, chance):
    router = one_of([each for each in unrelated.routers() if unrelated.has_a_witness(each)], chance)
    change(fabric, router, powered=False)
    return _device(router)


@fault
def bgpd_dead(fabric, unrelated, chance):
    router = one_of(unrelated.routers(), chance)
    change(fabric, router, bgpd_runs=False)
    return _device(router)


@fault
def graceful_shutdown_left_on(fabric, unrelated, chance):
    router = one_of(unrelated.routers(), chance)
    change(fabric, router, graceful_shutdown=True)
    return _device(router)


@fault
def config_line_changed(fabric, unrelated, chance):
    router = one_of([each for each in unrelated.routers() if unrelated.unnamed(("config", each))], chance)
    router.extra_config.append("no ip forwarding")
    return _device(router)


@fault
def version_changed(fabric, unrelated, chance):
    router = one_of([each for each in unrelated.routers() if unrelated.unnamed(("version", each))], chance)
    router.version = "9.1.0"
    events.restart_routing(fabric, router)
    return _device(router)


@fault
def vni_lost(fabric, unrelated, chance):
    held = [(leaf, vni) for leaf in unrelated.routers() for vni in leaf.vnis if unrelated.unnamed(vni)]
    leaf, vni = one_of(held, chance)
    leaf.vnis.remove(vni)
    return [[leaf.name, str(vni)]]


@fault
def prefix_withdrawn(fabric, unrelated, chance):
    held = [(leaf, each) for leaf in unrelated.routers() for each in leaf.prefixes[TENANT] if unrelated.unnamed(each)]
    leaf, prefix = one_of(held, chance)
    leaf.prefixes[TENANT].remove(prefix)
    return [[prefix]]


@fault
def route_refused_by_one_leaf(fabric, unrelated, chance):
    learned = [
        (leaf, prefix)
        for leaf in unrelated.routers()
        for prefix, origins in unrelated.after.tenant_routes(leaf).items()
        if prefix in unrelated.tenant_routes_before[leaf] and unrelated.outlasts_the_plan(origins)
    ]
    leaf, prefix = one_of(learned, chance)
    leaf.refused_prefixes.add(prefix)
    return [[leaf.name], [prefix]]


@fault
def route_withheld_by_one_spine(fabric, unrelated, chance):
    sessions = set(unrelated.sessions())
    relied_on = [
        (path.via.far.router, route.ip)
        for route, held in unrelated.after.overlay.items()
        if route.type == 5 and route in unrelated.before.overlay and unrelated.outlasts_the_plan([route.origin])
        for router, paths in held.items()
        for path in multipath(paths)
        if path.via in sessions and path.via.far.router.role == "spine"
        if path.via in [each.via for each in multipath(unrelated.before.overlay[route].get(router, []))]
    ]
    spine, prefix = one_of(relied_on, chance)
    spine.withheld_prefixes.add(prefix)
    return [[spine.name], [prefix]]


@fault
def ecmp_path_lost(fabric, unrelated, chance):
    paths = [
        (neighbor, prefix)
        for neighbor in unrelated.sessions()
        for prefix, held in unrelated.after.underlay.items()
        if unrelated.outlasts_the_plan(router for router, paths in held.items() if paths[0].via is None)
        if neighbor in (hops := unrelated.after.next_hops(neighbor.router, prefix)) and len(hops) > 1
        if neighbor in unrelated.before.next_hops(neighbor.router, prefix)
    ]
    neighbor, prefix = one_of(paths, chance)
    neighbor.router.inactive_hops.add((prefix, neighbor.port.name))
    return [[neighbor.router.name], [prefix]]


@fault
def router_mac_lost(fabric, unrelated, chance):
    needed = [(leaf, vtep) for leaf in unrelated.routers() for vtep in unrelated.after.router_macs(leaf)]
    leaf, vtep = one_of(needed, chance)
    leaf.lost_router_macs.add(vtep)
    return [[leaf.name, word] for word in ("router MAC", "router MACs", str(TENANT_VNI))]
