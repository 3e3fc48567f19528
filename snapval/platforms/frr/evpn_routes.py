"""The EVPN table, as advertised. The plain output is half the size of the detail and has all that is compared."""

import re
from functools import lru_cache
from operator import attrgetter
from typing import Generic, TypeVar, cast

import msgspec
from msgspec import Struct

from snapval.platforms.frr import bgp
from snapval.platforms.frr.vtysh import MEMBERS, objects, vtysh
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import EvpnRoute
from snapval.state.evpn import FLOOD_ROUTE, HOST_ROUTE, PREFIX_ROUTE, SEGMENT_ROUTE, originator_of
from snapval.state.routing import EVPN

ROUTES = vtysh("show bgp l2vpn evpn route json")

_STRAY_COMMA = re.compile(rb"\s*\{\s*,")
"""FRR 10.3 and 10.4 put a comma before the totals even if no route precedes them."""
_SELF = "(unspec)"
_AUTO_DISCOVERY_ROUTE = 1
_NO_MAC = "00:00:00:00:00:00"
"""Some releases print it in the key, and the real one only in the paths."""
_PEER = attrgetter("peer_id")


class _Communities(Struct, frozen=True, gc=False):
    string: str = ""


class _NextHop(Struct, frozen=True, gc=False):
    ip: str = ""


class _Path(Struct, rename="camel", frozen=True, gc=False):
    """Without the route's own MAC, so that neighbouring routes have equal paths, which are weighed once."""

    valid: bool = False
    stale: bool = False
    peer_id: str = _SELF
    path_from: str = ""
    weight: int = 0
    loc_prf: int = 100
    path: str = ""
    extended_community: _Communities | None = None
    nexthops: tuple[_NextHop, ...] = ()


class _PathWithMac(_Path, frozen=True):
    mac: str = ""


P = TypeVar("P", bound=_Path)


class _Route(Struct, Generic[P], frozen=True, gc=False):
    # `... evpn route json` wraps each path in a list of its own; `... evpn json` does not.
    paths: tuple[tuple[P, ...] | P, ...]


_Outcome = tuple[tuple[str, ...], str, str, bool, tuple[str, ...], tuple[str, ...]]
"""The fields of an EvpnRoute from `targets` on."""

# Among the routes stand the RD itself and, from FRR 10.7, their number.
_DISTINGUISHER = msgspec.json.Decoder(dict[str, _Route[_Path] | str | int])
_DISTINGUISHER_WITH_MACS = msgspec.json.Decoder(dict[str, _Route[_PathWithMac] | str | int])


def parse_routes(outputs: Outputs) -> list[EvpnRoute]:
    output = outputs.stdout(ROUTES)
    if _STRAY_COMMA.match(output):
        output = output.replace(b",", b"", 1)
    members = MEMBERS.decode(output) if output and not output.isspace() else {}
    if not members:
        _refuse_if_evpn_runs(outputs)
    listed = 0
    routes: list[EvpnRoute] = []
    for rd, entries in objects(members, _DISTINGUISHER):
        originator, with_macs, paths, outcome = originator_of(rd), None, None, None
        for key, entry in entries.items():
            if isinstance(entry, _Route):
                listed += 1
                if entry.paths != paths:
                    outcome = _weigh(paths := entry.paths)
                if outcome:
                    kind, tag, mac, ip, segment = _identity(key)
                    if mac == _NO_MAC:
                        with_macs = with_macs or _DISTINGUISHER_WITH_MACS.decode(members[rd])
                        mac = _mac_in_paths(cast(_Route[_PathWithMac], with_macs[key])) or mac
                    routes.append(EvpnRoute(rd, originator, kind, tag, mac, ip, segment, *outcome))
    # Only the form with `numPaths` counts routes in `numPrefix`; in the other it counts paths.
    if "numPaths" in members and listed < (counted := msgspec.json.decode(members["numPrefix"], type=int)):
        raise Unreadable(f"the device counts {counted} EVPN routes and listed {listed}")
    return routes


def _refuse_if_evpn_runs(outputs: Outputs) -> None:
    """FRR prints nothing where BGP is not set up. With an EVPN session it prints its totals, even if they are 0."""
    if outputs.optional(bgp.NEIGHBORS) and any(EVPN in session.families for session in bgp.parse_sessions(outputs)):
        raise Unreadable(f"'{ROUTES.text}' listed nothing, not even a total, though EVPN is negotiated")


def _flatten(listed: tuple[tuple[P, ...] | P, ...]) -> list[P]:
    paths: list[P] = []
    for item in listed:
        paths += item if isinstance(item, tuple) else (item,)
    return paths


def _preference(path: _Path) -> tuple[bool, bool, int, int, int, bool]:
    """BGP's order of choice, down to where only tie-breaks remain."""
    hops = len(path.path.split())
    return path.valid, path.peer_id == _SELF, path.weight, path.loc_prf, -hops, path.path_from != "internal"


def _attributes(path: _Path) -> tuple[str, str]:
    communities = path.extended_community.string if path.extended_community else ""
    return path.nexthops[0].ip if path.nexthops else "", communities


def _weigh(listed: tuple[tuple[_Path, ...] | _Path, ...]) -> _Outcome | None:
    """None if the route has no paths."""
    top, best, stale = None, [], []
    for path in _flatten(listed):
        rank = _preference(path)
        if top is None or rank > top:
            top, best = rank, [path]
        elif rank == top:
            best.append(path)
        if path.stale:
            stale.append(path.peer_id)
    if top is None:
        return None
    valid, originated = top[:2]
    vtep, communities = min(map(_attributes, best))
    targets, router_mac = _tenant(communities)
    via = sorted(map(_PEER, best)) if valid and not originated else ()
    return targets, vtep, router_mac, valid and originated, tuple(via), tuple(sorted(stale))


def _mac_in_paths(route: _Route[_PathWithMac]) -> str:
    return max(_flatten(route.paths), key=_preference).mac


@lru_cache(maxsize=16384)
def _tenant(communities: str) -> tuple[tuple[str, ...], str]:
    """Route targets and the router MAC, which share one string in no fixed order."""
    words = communities.split()
    targets = tuple(sorted(word[3:] for word in words if word.startswith("RT:")))
    return targets, next((word[5:] for word in words if word.startswith("Rmac:")), "")


# Every device lists much the same keys.
@lru_cache(maxsize=1 << 17)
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
