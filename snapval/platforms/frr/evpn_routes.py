"""The EVPN table, as advertised. The plain output is half the size of the detail and has all that is compared."""

from collections.abc import Iterator
from functools import lru_cache

import msgspec
from msgspec import Struct

from snapval.platforms.frr import bgp
from snapval.platforms.frr.vtysh import MEMBERS, objects, vtysh
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import EvpnRoute
from snapval.state.evpn import FLOOD_ROUTE, HOST_ROUTE, PREFIX_ROUTE, SEGMENT_ROUTE, originator_of
from snapval.state.routing import EVPN

ROUTES = vtysh("show bgp l2vpn evpn route json")

_SELF = "(unspec)"
_AUTO_DISCOVERY_ROUTE = 1


class _Communities(Struct, gc=False):
    string: str = ""


class _NextHop(Struct, gc=False):
    ip: str = ""


class _Path(Struct, rename="camel", gc=False):
    valid: bool = False
    stale: bool = False
    peer_id: str = _SELF
    path_from: str = ""
    weight: int = 0
    loc_prf: int = 100
    path: str = ""
    mac: str = ""
    extended_community: _Communities | None = None
    nexthops: list[_NextHop] = []


class _Route(Struct, gc=False):
    # `... evpn route json` wraps each path in a list of its own; `... evpn json` does not.
    paths: list[list[_Path] | _Path]


# Among the routes stand the RD itself and, from FRR 10.7, their number.
_DISTINGUISHER = msgspec.json.Decoder(dict[str, _Route | str | int])


def parse_routes(outputs: Outputs) -> list[EvpnRoute]:
    output = outputs.stdout(ROUTES)
    members = MEMBERS.decode(output) if output and not output.isspace() else {}
    if not members:
        _refuse_if_evpn_runs(outputs)
    listed = 0
    routes: list[EvpnRoute] = []
    for rd, entries in objects(members, _DISTINGUISHER):
        originator = originator_of(rd)
        for key, entry in entries.items():
            if isinstance(entry, _Route):
                listed += 1
                if paths := list(_flatten(entry)):
                    routes.append(_route(rd, originator, key, paths))
    # Only the form with `numPaths` counts routes in `numPrefix`; in the other it counts paths.
    if "numPaths" in members and listed < (counted := msgspec.json.decode(members["numPrefix"], type=int)):
        raise Unreadable(f"the device counts {counted} EVPN routes and listed {listed}")
    return routes


def _refuse_if_evpn_runs(outputs: Outputs) -> None:
    """FRR prints nothing where BGP is not set up. With an EVPN session it prints its totals, even if they are 0."""
    if outputs.optional(bgp.NEIGHBORS) and any(EVPN in session.families for session in bgp.parse_sessions(outputs)):
        raise Unreadable(f"'{ROUTES.text}' listed nothing, not even a total, though EVPN is negotiated")


def _flatten(route: _Route) -> Iterator[_Path]:
    for item in route.paths:
        if isinstance(item, list):
            yield from item
        else:
            yield item


def _preference(path: _Path) -> tuple[bool, bool, int, int, int, bool]:
    """BGP's order of choice, down to where only tie-breaks remain."""
    hops = len(path.path.split())
    return path.valid, path.peer_id == _SELF, path.weight, path.loc_prf, -hops, path.path_from != "internal"


def _attributes(path: _Path) -> tuple[str, str]:
    communities = path.extended_community.string if path.extended_community else ""
    return path.nexthops[0].ip if path.nexthops else "", communities


def _route(rd: str, originator: str, key: str, paths: list[_Path]) -> EvpnRoute:
    ranks = [_preference(path) for path in paths]
    top = max(ranks)
    best = [path for path, rank in zip(paths, ranks, strict=True) if rank == top]
    valid, originated = top[:2]
    vtep, communities = min(map(_attributes, best))
    targets, router_mac = _tenant(communities)
    kind, tag, mac, ip, segment = _identity(key)
    return EvpnRoute(
        rd=rd,
        originator=originator,
        type=kind,
        tag=tag,
        # Some releases print an all-zero MAC in the key.
        mac=best[0].mac or mac,
        ip=ip,
        segment=segment,
        targets=targets,
        vtep=vtep,
        router_mac=router_mac,
        originated=valid and originated,
        via=tuple(sorted(path.peer_id for path in best)) if valid and not originated else (),
        stale=tuple(sorted(path.peer_id for path in paths if path.stale)),
    )


@lru_cache(maxsize=4096)
def _tenant(communities: str) -> tuple[tuple[str, ...], str]:
    """Route targets and the router MAC, which share one string in no fixed order."""
    words = communities.split()
    targets = tuple(sorted(word[3:] for word in words if word.startswith("RT:")))
    return targets, next((word[5:] for word in words if word.startswith("Rmac:")), "")


def _identity(key: str) -> tuple[int, int, str, str, str]:
    """Type, tag, MAC, IP and segment from a key such as `[2]:[0]:[48]:[MAC]:[32]:[IP]`."""
    kind, *parts = key[1:-1].split("]:[")
    if int(kind) == HOST_ROUTE:
        mac_at = parts.index("48", 1) + 1
        return HOST_ROUTE, int(parts[mac_at - 2]), parts[mac_at], "".join(parts[mac_at + 2 :]), ""
    if int(kind) == FLOOD_ROUTE:
        return FLOOD_ROUTE, int(parts[0]), "", parts[-1], ""
    if int(kind) == PREFIX_ROUTE:
        return PREFIX_ROUTE, int(parts[-3]), "", f"{parts[-1]}/{parts[-2]}", ""
    if int(kind) == _AUTO_DISCOVERY_ROUTE:
        # What follows the segment is all zeros in this table, and is spelt differently from release to release.
        return _AUTO_DISCOVERY_ROUTE, int(parts[0]), "", "", parts[1]
    if int(kind) == SEGMENT_ROUTE:
        return SEGMENT_ROUTE, 0, "", "", parts[0]
    return int(kind), 0, "", "", " ".join(parts)
