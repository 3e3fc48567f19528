"""The EVPN table. Only the detail gives a path's peer and route targets; without it, both are worked out."""

from collections.abc import Iterator

from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.eos.bgp import as_number
from snapval.platforms.eos.cli import document, mac_address
from snapval.platforms.eos.evpn_context import RouteContext
from snapval.platforms.platform import Outputs
from snapval.state import EvpnRoute
from snapval.state.evpn import FLOOD_ROUTE, HOST_ROUTE, PREFIX_ROUTE, SEGMENT_ROUTE, originator_of

ROUTES = Command("show bgp evpn | json")
DETAIL = Command("show bgp evpn detail | json")

_AUTO_DISCOVERY_ROUTE = 1
_TYPES = {
    "auto-discovery": _AUTO_DISCOVERY_ROUTE,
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


class _Flags(Struct, gc=False):
    valid: bool = False
    stale: bool = False


class _AsPath(Struct, rename="camel", gc=False):
    as_path: str | None = None
    as_path_type: str | None = None


class _Peer(Struct, rename="camel", gc=False):
    peer_addr: str | None = None


class _Detail(Struct, rename="camel", gc=False):
    ext_communities: list[str] = []


class _Path(Struct, rename="camel", gc=False):
    route_type: _Flags
    next_hop: str | None = None
    weight: int | None = None
    local_preference: int | None = None
    as_path_entry: _AsPath = field(default_factory=_AsPath)
    peer_entry: _Peer = field(default_factory=_Peer)
    route_detail: _Detail | None = None

    @property
    def own(self) -> bool:
        return self.next_hop in ("", "-") or (self.next_hop is None and self.as_path_entry.as_path_type == "Local")

    @property
    def hops(self) -> list[str]:
        """The text ends in the origin's letter."""
        return [word for word in (self.as_path_entry.as_path or "").split() if word[0].isdigit()]


class _Route(Struct, rename="camel", gc=False):
    evpn_route_paths: list[_Path]


class _Table(Struct, rename="camel"):
    evpn_routes: dict[str, _Route]


def parse_routes(outputs: Outputs) -> Iterator[EvpnRoute]:
    command = DETAIL if outputs.optional(DETAIL) is not None else ROUTES
    table = document(outputs, command, _Table).evpn_routes
    context = RouteContext(outputs)
    for key, route in table.items():
        if route.evpn_route_paths:
            yield _route(key, route.evpn_route_paths, context)


def _source(path: _Path) -> str | int | None:
    if path.peer_entry.peer_addr:
        return path.peer_entry.peer_addr
    return as_number(path.hops[0]) if path.hops and path.as_path_entry.as_path_type != "Internal" else None


def _preference(path: _Path) -> tuple[bool, bool, int, int, int, bool]:
    """BGP's order of choice, down to where only tie-breaks remain."""
    preference = 100 if path.local_preference is None else path.local_preference
    external = path.as_path_entry.as_path_type != "Internal"
    return path.route_type.valid, path.own, path.weight or 0, preference, -len(path.hops), external


def _route(key: str, paths: list[_Path], context: RouteContext) -> EvpnRoute:
    _, rd, kind, *words = key.split()
    originator, top = originator_of(rd), max(map(_preference, paths))
    best = [path for path in paths if _preference(path) == top]
    valid, own = top[:2]
    vtep, targets, router_mac = min(_attributes(path, rd) for path in best)
    tag, mac, ip, segment = _identity(kind, words)
    # What an MLAG peer passes on from the fabric is exported again, but nobody can take it.
    echo = own and context.is_refused_by_all(map(as_number, best[0].hops))
    return EvpnRoute(
        rd=rd,
        originator=originator,
        type=_TYPES.get(kind, 0),
        tag=tag,
        mac=mac,
        ip=ip,
        segment=segment,
        targets=targets,
        vtep=context.vtep if own else vtep,
        router_mac=router_mac,
        originated=valid and own and not echo,
        via=context.senders(map(_source, best), originator) if valid and not own else (),
        stale=context.senders((_source(path) for path in paths if path.route_type.stale), originator),
    )


def _attributes(path: _Path, rd: str) -> tuple[str, tuple[str, ...], str]:
    """The VTEP, route targets and router MAC."""
    vtep = path.next_hop or ""
    if path.route_detail is None:
        # Something must tell one tenant's routes from another's. An RD's number is configured, and so lasts.
        return vtep, (f"rd:{rd.rpartition(':')[2]}",), ""
    communities = [each.partition(":") for each in path.route_detail.ext_communities]
    targets = sorted(value for name, _, value in communities if name.startswith("Route-Target"))
    return vtep, tuple(targets), next((value for name, _, value in communities if name == "EvpnRouterMac"), "")


def _identity(kind: str, words: list[str]) -> tuple[int, str, str, str]:
    """Tag, MAC, IP and segment from the end of a key such as `RD: RD mac-ip [TAG] MAC [IP]`."""
    tag, rest = (int(words[0]), words[1:]) if words[0].isdigit() else (0, words)
    # A gateway between domains holds a route once for each. What follows the route's own words tells them apart.
    match _TYPES.get(kind), rest:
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
