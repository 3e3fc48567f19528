"""Which routes each router ends up with, worked out as eBGP does it."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

from tests.generated.model import DEFAULT, EVPN, IPV4, TENANT, TENANT_VNI, Fabric, Neighbor, Router


class Path(NamedTuple):
    via: Neighbor | None
    """None on the router that originates it."""
    as_path: tuple[int, ...] = ()
    draining: bool = False
    """It carries the graceful-shutdown community, which every router turns into local preference 0."""
    valid: bool = True

    @property
    def cost(self) -> tuple[bool, bool, bool, int]:
        return not self.valid, self.via is not None, self.draining, len(self.as_path)


class EvpnRoute(NamedTuple):
    origin: Router
    vni: int
    type: int
    mac: str = ""
    ip: str = ""
    """A host's address, a VTEP's, or a prefix."""


Paths = dict[Router, list[Path]]
"""Each router's paths to one destination, the best first."""


def multipath(paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.valid and path.cost == paths[0].cost]


def spread(fabric: Fabric, family: str, origins: list[Router], prefix: str, usable: Callable[[Router], bool]) -> Paths:
    """Let every router advertise its best path until nothing changes."""
    hears = {
        router: [
            each
            for each in router.neighbors
            if each.far and each.vrf == DEFAULT and family in each.families & each.far.families
        ]
        for router in fabric.routers
        if prefix not in router.refused_prefixes
    }
    held: Paths = {origin: [Path(None)] for origin in origins}
    for _ in range(4 * len(fabric.routers)):
        previous = dict(held)
        for router, neighbors in hears.items():
            # A router drops an EVPN route whose next hop is its own address, as its anycast twin's are.
            if family == EVPN and router.vtep == origins[0].vtep:
                continue
            heard = (_heard(each, held.get(each.far.router), prefix, usable(router)) for each in neighbors)
            own = [Path(None)] if router in origins else []
            held[router] = sorted([*own, *filter(None, heard)], key=lambda path: (path.cost, _tie_break(path)))
        if held == previous:
            return {router: paths for router, paths in held.items() if paths}
    raise AssertionError(f"the model's BGP does not converge on {prefix}")


def _heard(neighbor: Neighbor, senders_paths: list[Path] | None, prefix: str, valid: bool) -> Path | None:
    receiver, sender = neighbor.router, neighbor.far.router
    if not senders_paths or not senders_paths[0].valid or prefix in sender.withheld_prefixes:
        return None
    best = senders_paths[0]
    as_path = (sender.asn, *best.as_path)
    if receiver.asn in as_path:
        return None
    return Path(neighbor, as_path, best.draining or sender.graceful_shutdown or receiver.graceful_shutdown, valid)


def _tie_break(path: Path) -> tuple[int, int]:
    """The oldest path wins. Among sessions that came up together it is luck, drawn anew at each restart."""
    via = path.via
    return (
        (via.established_at, crc32(f"{via.router.name} {via.peer} {via.router.restarts}".encode())) if via else (0, 0)
    )


def underlay_of(fabric: Fabric) -> dict[str, Paths]:
    origins = defaultdict(list)
    for router in fabric.routers:
        if router.speaks:
            for prefix in router.prefixes[DEFAULT]:
                origins[prefix].append(router)
    return {prefix: spread(fabric, IPV4, routers, prefix, lambda _: True) for prefix, routers in origins.items()}


def hosts_of(router: Router) -> list[tuple[int, str, str, str]]:
    """VNI, port, MAC and address of each host that the router has learned."""
    return [
        (port.vni, port.name, f"02:aa:00:00:{port.vni % 100}:{router.site:02x}", f"10.1.{port.vni % 100}.{router.site}")
        for port in router.ports.values()
        if port.vni in router.vnis and port.carrier
    ]


def learned_in_tenant(router: Router) -> dict[str, Neighbor]:
    outside = [each for each in router.neighbors if each.far and each.vrf == TENANT]
    return {prefix: each for each in outside for prefix in each.far.router.prefixes[TENANT]}


def _originated(leaf: Router) -> list[EvpnRoute]:
    routes = [EvpnRoute(leaf, vni, 3, ip=leaf.vtep) for vni in leaf.vnis]
    for vni, _, mac, address in hosts_of(leaf):
        routes += [EvpnRoute(leaf, vni, 2, mac), EvpnRoute(leaf, vni, 2, mac, address)]
    prefixes = [*leaf.prefixes[TENANT], *learned_in_tenant(leaf)]
    return routes + [EvpnRoute(leaf, TENANT_VNI, 5, ip=prefix) for prefix in prefixes]


class Routing:
    """Every router's tables at one moment."""

    def __init__(self, fabric: Fabric) -> None:
        self.underlay = underlay_of(fabric)
        self.overlay: dict[EvpnRoute, Paths] = {}
        filtered = {prefix for each in fabric.routers for prefix in each.refused_prefixes | each.withheld_prefixes}
        for leaf in fabric.having_role("leaf"):
            if leaf.speaks:
                reaches_vtep = self.underlay.get(f"{leaf.vtep}/32", {}).__contains__
                # Unless one is filtered, all the routes of a leaf travel alike.
                usual = spread(fabric, EVPN, [leaf], "", reaches_vtep)
                for route in _originated(leaf):
                    alone = route.ip in filtered
                    self.overlay[route] = spread(fabric, EVPN, [leaf], route.ip, reaches_vtep) if alone else usual

    @cached_property
    def imported(self) -> dict[Router, list[tuple[EvpnRoute, Path]]]:
        """The routes of other VTEPs that each router can use, with their best paths."""
        imported = defaultdict(list)
        for route, held in self.overlay.items():
            for router, paths in held.items():
                if router.vtep and paths[0].via and paths[0].valid:
                    imported[router].append((route, paths[0]))
        return imported

    def tenant_routes(self, leaf: Router) -> dict[str, list[Router]]:
        """For each remote prefix, the leaves that this one sends its traffic to."""
        offers = defaultdict(list)
        local = {*leaf.prefixes[TENANT], *learned_in_tenant(leaf)}
        for route, path in self.imported[leaf]:
            if route.type == 5 and route.ip not in local:
                offers[route.ip].append((path.cost, route.origin))
        return {
            prefix: [origin for cost, origin in choices if cost == min(cost for cost, _ in choices)]
            for prefix, choices in offers.items()
        }

    def router_macs(self, leaf: Router) -> dict[str, str]:
        """The router MAC of each VTEP that an installed route points at."""
        return {origin.vtep: origin.router_mac for origins in self.tenant_routes(leaf).values() for origin in origins}

    def next_hops(self, router: Router, prefix: str) -> list[Neighbor]:
        return [path.via for path in multipath(self.underlay.get(prefix, {}).get(router, [])) if path.via]
