"""The EVPN table. Only the detail gives a path's peer and route targets; without it, both are worked out."""

from collections import defaultdict

from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, mac_address, whole_document
from snapval.platforms.eos.evpn_context import RouteContext
from snapval.platforms.eos.evpn_paths import Path, weigh
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs
from snapval.platforms.values import EVPN_IDENTITY, Identity
from snapval.state import EvpnRoute
from snapval.state.alike import Alike
from snapval.state.evpn import AUTO_DISCOVERY_ROUTE, FLOOD_ROUTE, HOST_ROUTE, PREFIX_ROUTE, SEGMENT_ROUTE

_FIELDS = Fields(
    document=whole_document,
    entries="evpnRoutes.*.evpnRoutePaths",
    columns="""nextHop weight localPreference med asPathEntry peerEntry.peerAddr routeDetail.extCommunities
        routeType.valid routeType.stale routeType.active routeType.suppressed routeType.waitForConvergence
        routeType.origin routeType.ecmpContributor""",
    counters="timestamp evpnRoutes.*.total*Paths",
    noise={
        "repeats the route's key": "evpnRoutes.*.routeKeyDetail",
        "repeats the sessions": "vrf asn routerId peerEntry.peerRouterId",
        "follows from the other paths": "reasonNotBestpath routeType.backup routeType.ecmp routeType.ecmpHead",
        "passes within seconds": "routeType.queued",
        "does not affect forwarding": "routeType.atomicAggregator routeType.localAgg",
    },
)
ROUTES = Command("show bgp evpn | json", fields=_FIELDS)
DETAIL = Command("show bgp evpn detail | json", fields=_FIELDS)

TYPES = {
    "auto-discovery": AUTO_DISCOVERY_ROUTE,
    "mac-ip": HOST_ROUTE,
    "imet": FLOOD_ROUTE,
    "ethernet-segment": SEGMENT_ROUTE,
    "ip-prefix": PREFIX_ROUTE,
    # For multicast, as RFC 9251 and RFC 9572 number them.
    "smet": 6,
    "join-sync": 7,
    "leave-sync": 8,
    "spmsi": 10,
}


class _Route(Struct, rename="camel", gc=False):
    evpn_route_paths: tuple[Path, ...]


class _Table(Struct, rename="camel"):
    evpn_routes: dict[str, _Route]


def parse_routes(outputs: Outputs) -> Alike[EvpnRoute]:
    command = DETAIL if outputs.optional(DETAIL) is not None else ROUTES
    # Most routes of one RD have the same paths.
    alike: dict[tuple[str, tuple[Path, ...]], list[Identity]] = defaultdict(list)
    for key, route in document(outputs, command, _Table).evpn_routes.items():
        if route.evpn_route_paths:
            _, rd, kind, *words = key.split()
            alike[rd, route.evpn_route_paths].append((TYPES.get(kind, 0), *identity(kind, words)))
    routes, context = Alike[EvpnRoute](*EVPN_IDENTITY), RouteContext(outputs)
    for (rd, paths), identities in alike.items():
        routes.add(EvpnRoute(rd=rd, type=0, **weigh(paths, rd, context)), identities)
    # EOS lists them in no order. Sorted, they are alike on every device, and take less room.
    for identities in routes.groups.values():
        identities.sort()
    return routes


def identity(kind: str, words: list[str]) -> tuple[int, str, str, str]:
    """Tag, MAC, IP and segment from the end of a key such as `RD: RD mac-ip [TAG] MAC [IP]`."""
    tag, rest = (int(words[0]), words[1:]) if words[0].isdigit() else (0, words)
    # A gateway between domains holds a route once for each. What follows the route's own words tells them apart.
    match TYPES.get(kind), rest:
        case 2, [mac, ip, *more] if ":" in ip or ip[0].isdigit():
            return tag, mac_address(mac), ip, " ".join(more)
        case 2, [mac, *more]:
            return tag, mac_address(mac), "", " ".join(more)
        case 3 | 5, [ip, *more]:
            return tag, "", ip, " ".join(more)
        case 1 | 4, [esi, *more]:
            return tag, "", "", " ".join([mac_address(esi), *more])
        case _:
            return tag, "", "", " ".join([kind, *rest])
