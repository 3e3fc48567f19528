"""The paths to one EVPN route: which tie for best, and what they say of the route."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from snapval.platforms.eos.evpn_context import RouteContext
from snapval.platforms.values import Advertised, as_number
from snapval.state.attributes import joined
from snapval.state.evpn import NOT_MULTIPATH, originator_of

_LOCAL_PREFERENCE = 100
# Those with a column, the usual ones, and those that move with a host or an election.
_ORDINARY = re.compile(r"Route-Target|EvpnRouterMac|TunnelEncap:tunnelTypeVxlan|EvpnMacMobility:\d|DF Election")


class _Flags(Struct, rename="camel", frozen=True, gc=False):
    valid: bool = False
    stale: bool = False
    active: bool | None = None
    ecmp_contributor: bool | None = None
    suppressed: bool = False
    wait_for_convergence: bool = False
    origin: str = "Igp"


class _AsPath(Struct, rename="camel", frozen=True, gc=False):
    as_path: str | None = None
    as_path_type: str | None = None


class _Peer(Struct, rename="camel", frozen=True, gc=False):
    peer_addr: str | None = None


class _Detail(Struct, rename="camel", frozen=True, gc=False):
    ext_communities: tuple[str, ...] = ()


class Path(Struct, rename="camel", frozen=True, gc=False):
    route_type: _Flags
    next_hop: str | None = None
    weight: int | None = None
    local_preference: int | None = None
    med: int | None = None
    as_path_entry: _AsPath = _AsPath()
    peer_entry: _Peer = _Peer()
    route_detail: _Detail | None = None

    @property
    def own(self) -> bool:
        return self.next_hop in ("", "-") or (self.next_hop is None and self.as_path_entry.as_path_type == "Local")

    @property
    def hops(self) -> list[str]:
        """The text ends in the origin's letter."""
        return [word for word in (self.as_path_entry.as_path or "").split() if word[0].isdigit()]


def weigh(paths: tuple[Path, ...], rd: str, context: RouteContext) -> dict[str, Any]:
    """The fields of an EvpnRoute that its paths give."""
    originator, top = originator_of(rd), max(map(_rank, paths))
    best = sorted((path for path in paths if _rank(path) == top), key=lambda path: _tunnel(path, rd))
    valid, own = top[:2]
    vtep, targets, router_mac, *_ = _tunnel(best[0], rd)
    # What an MLAG peer passes on from the fabric is exported again, but nobody can take it.
    echo = own and context.is_refused_by_all(map(as_number, best[0].hops))
    return {
        "originator": originator,
        "targets": targets,
        "vtep": context.vtep if own else vtep,
        "router_mac": router_mac,
        "originated": valid and own and not echo,
        "via": context.senders(map(_source, best), originator) if valid and not own else (),
        "stale": context.senders((_source(path) for path in paths if path.route_type.stale), originator),
        "attributes": joined({each for path in best for each in _attributes(path)}),
        "as_path_length": len(best[0].hops),
        "preference": joined({each for path in best for each in _preferences(path, alone=not best[1:])}),
        "path_problems": joined(set(_problems(best, rd))) if valid else "",
    }


def _source(path: Path) -> str | int | None:
    if path.peer_entry.peer_addr:
        return path.peer_entry.peer_addr
    return as_number(path.hops[0]) if path.hops and path.as_path_entry.as_path_type != "Internal" else None


def _rank(path: Path) -> tuple[bool, bool, int, int, int, bool]:
    """BGP's order of choice, down to where only tie-breaks remain."""
    preference = _LOCAL_PREFERENCE if path.local_preference is None else path.local_preference
    external = path.as_path_entry.as_path_type != "Internal"
    return path.route_type.valid, path.own, path.weight or 0, preference, -len(path.hops), external


def _tunnel(path: Path, rd: str) -> Advertised:
    """The VTEP, route targets and router MAC."""
    vtep = path.next_hop or ""
    if path.route_detail is None:
        # Something must tell one tenant's routes from another's. An RD's number is configured, and so lasts.
        return Advertised(vtep, (f"rd:{rd.rpartition(':')[2]}",), "")
    communities = [each.partition(":") for each in path.route_detail.ext_communities]
    targets = sorted(value for name, _, value in communities if name.startswith("Route-Target"))
    router_mac = next((value for name, _, value in communities if name == "EvpnRouterMac"), "")
    return Advertised(vtep, tuple(targets), router_mac)


def _attributes(path: Path) -> Iterator[str]:
    if path.route_type.origin.lower() != "igp":
        yield f"origin {path.route_type.origin.lower()}"
    for community in path.route_detail.ext_communities if path.route_detail else ():
        if not _ORDINARY.match(community):
            yield "sticky" if community == "EvpnMacMobility:sticky" else community


def _preferences(path: Path, *, alone: bool) -> Iterator[str]:
    if path.local_preference not in (None, _LOCAL_PREFERENCE) and not path.own:
        yield f"local preference {path.local_preference}"
    if path.med:
        yield f"MED {path.med}"
    if path.weight:
        yield f"weight {path.weight}"
    if path.route_type.ecmp_contributor is False and not alone:
        yield NOT_MULTIPATH


def _problems(best: list[Path], rd: str) -> Iterator[str]:
    flags = [path.route_type for path in best]
    if all(each.active is False for each in flags):
        yield "no best path"
    if any(each.suppressed for each in flags):
        yield "suppressed"
    if any(each.wait_for_convergence for each in flags):
        yield "waiting for convergence"
    for path in best[1:]:
        yield from _tunnel(best[0], rd).differences(_tunnel(path, rd))
