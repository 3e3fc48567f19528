"""The EVPN table, as advertised."""

from collections import defaultdict
from ipaddress import ip_address

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import Answer, ask_if_known, with_colons
from snapval.platforms.nxos.bgp import exchanges_no_evpn_routes
from snapval.platforms.nxos.config import ask_feature
from snapval.platforms.nxos.evpn_paths import Path, detailed_paths, is_detail, listed_paths
from snapval.platforms.platform import Outputs
from snapval.state import EvpnRoute
from snapval.state.evpn import FLOOD_ROUTE, HOST_ROUTE, PREFIX_ROUTE, SEGMENT_ROUTE, originator_of

LISTING = Command("show bgp l2vpn evpn")
# Only the detail has a path's peer, route targets and router MAC.
DETAIL = (Command("show bgp l2vpn evpn detail"), Command("show bgp vrf all all detail"))

_AUTO_DISCOVERY_ROUTE = 1


def parse_routes(outputs: Outputs) -> list[EvpnRoute]:
    listing = ask_feature(outputs, "bgp", [LISTING])
    if not listing.text and exchanges_no_evpn_routes(outputs):
        return []
    if is_detail(listing):
        paths = list(detailed_paths(listing))
    elif detail := ask_if_known(outputs, DETAIL):
        paths = _in_both(listing, detail)
    else:
        paths = listed_paths(listing)
    by_route = defaultdict(list)
    # A view of one VRF or one RD may have only the copies of a route. The first of them then stands for it.
    originals = {(path.key, path.vtep) for path in paths if not path.imported}
    first_copy: dict[tuple[str, str], str] = {}
    for path in paths:
        source = path.key, path.vtep
        if not path.imported or (source not in originals and first_copy.setdefault(source, path.rd) == path.rd):
            by_route[path.rd, path.key].append(path)
    return list(map(_route, by_route.values()))


def _in_both(listing: Answer, detail: Answer) -> list[Path]:
    """Neither text has a total, so each vouches for the other's end. A route in only one came or went between them."""
    listed, detailed = listed_paths(listing), list(detailed_paths(detail))
    in_listing, in_detail = ({(path.rd, path.key) for path in paths} for paths in (listed, detailed))
    for answer, has, others in ((detail, in_detail, listed), (listing, in_listing, detailed)):
        if (others[-1].rd, others[-1].key) not in has:
            raise answer.unreadable(f"stops before the table's last route, under RD {others[-1].rd}")
    return [path for path in detailed if (path.rd, path.key) in in_listing]


def _preference(path: Path) -> tuple[bool, bool, int, int, int, bool]:
    """BGP's order of choice, down to where only tie-breaks remain."""
    return path.valid, path.own, path.weight, path.preference, -path.length, not path.internal


def _route(paths: list[Path]) -> EvpnRoute:
    top = max(map(_preference, paths))
    best = [path for path in paths if _preference(path) == top]
    chosen = min(best, key=lambda path: (path.vtep, path.targets, path.router_mac))
    kind, tag, mac, ip, segment = _identity(chosen.key)
    return EvpnRoute(
        rd=chosen.rd,
        originator=originator_of(chosen.rd),
        type=kind,
        tag=tag,
        mac=with_colons(mac),
        ip=ip,
        segment=with_colons(segment),
        targets=chosen.targets,
        vtep=chosen.vtep,
        router_mac=chosen.router_mac,
        originated=chosen.valid and chosen.own,
        via=tuple(sorted(path.peer for path in best)) if chosen.valid and not chosen.own else (),
        stale=tuple(sorted(path.peer for path in paths if path.stale)),
    )


def _identity(key: str) -> tuple[int, int, str, str, str]:
    """Type, tag, MAC, IP and segment from a key such as `[2]:[0]:[0]:[48]:[MAC]:[32]:[IP]`."""
    first, *parts = key[1:-1].split("]:[")
    kind = int(first)
    if kind == HOST_ROUTE:
        return kind, int(parts[1]), parts[3], "" if parts[4] == "0" else parts[5], ""
    if kind == FLOOD_ROUTE:
        return kind, int(parts[0]), "", parts[2], ""
    if kind == PREFIX_ROUTE:
        # NX-OS writes the IPv6 default as 0::, and some releases add the gateway.
        return kind, int(parts[1]), "", f"{ip_address(parts[3])}/{parts[2]}", ""
    if kind == _AUTO_DISCOVERY_ROUTE:
        return kind, int(parts[1], 0), "", "", parts[0]
    return kind, 0, "", "", parts[0] if kind == SEGMENT_ROUTE else " ".join(parts)
