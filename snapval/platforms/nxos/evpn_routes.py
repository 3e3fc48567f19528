"""The EVPN table, as advertised."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import Answer, ask_if_known, with_colons
from snapval.platforms.nxos.bgp import exchanges_no_evpn_routes
from snapval.platforms.nxos.config import ask_feature
from snapval.platforms.nxos.evpn_paths import (
    FIELDS,
    Entries,
    Path,
    RouteEntry,
    detailed_entries,
    is_detail,
    listed_entries,
    with_copies_marked,
)
from snapval.platforms.platform import Outputs
from snapval.platforms.values import EVPN_IDENTITY, Advertised, Identity, usual_address
from snapval.state import EvpnRoute
from snapval.state.alike import Alike
from snapval.state.attributes import joined, separated
from snapval.state.evpn import AUTO_DISCOVERY_ROUTE, FLOOD_ROUTE, HOST_ROUTE, PREFIX_ROUTE, SEGMENT_ROUTE, originator_of

LISTING = Command("show bgp l2vpn evpn", fields=FIELDS)
# Only the detail has a path's peer, route targets and router MAC.
DETAIL = (Command("show bgp l2vpn evpn detail", fields=FIELDS), Command("show bgp vrf all all detail", fields=FIELDS))

_OWN_WEIGHT = 32768


class _Group(NamedTuple):
    """Keys that have the same paths under the same RDs. Routes with different keys have no bearing on each other."""

    keys: list[str]
    paths: list[Path]
    listed: list[Path]
    """What the listing has, if `paths` are from the detail."""


def parse_routes(outputs: Outputs) -> Alike[EvpnRoute]:
    listing, routes = ask_feature(outputs, "bgp", [LISTING]), Alike[EvpnRoute](*EVPN_IDENTITY)
    if not listing.text and exchanges_no_evpn_routes(outputs):
        return routes
    if is_detail(listing):
        groups = _grouped(detailed_entries(listing))
    elif detail := ask_if_known(outputs, DETAIL):
        groups = _in_both(listing, detail)
    else:
        groups = [each._replace(paths=with_copies_marked(each.paths)) for each in _grouped(listed_entries(listing))]
    vnis = {path.vni for group in groups for path in group.paths if path.vni}
    own_vteps = {path.vtep for group in groups for path in group.paths if path.own}
    for group in groups:
        problems, identities = _problems_by_rd(group, vnis, own_vteps), list(map(route_identity, group.keys))
        for rd, paths in _originals_by_rd(group.paths).items():
            routes.add(_route(paths, problems[rd]), identities)
    return routes


def _grouped(entries: Entries, listed: Entries | None = None) -> list[_Group]:
    """A key that only the listing has gives no route. It is kept so that a damaged one fails the table."""
    by_key, in_listing, alike = _by_key(entries), _by_key(listed or []), defaultdict(list)
    for key in by_key | in_listing:
        alike[tuple(by_key[key]), tuple(in_listing[key])].append(key)
    return [_Group(keys, _paths_of(own), _paths_of(others)) for (own, others), keys in alike.items()]


def _by_key(entries: Entries) -> dict[str, list[RouteEntry]]:
    found = defaultdict(list)
    for key, entry in entries:
        found[key].append(entry)
    return found


def _paths_of(entries: Iterable[RouteEntry]) -> list[Path]:
    return [path for entry in entries for path in entry.paths]


def _in_both(listing: Answer, detail: Answer) -> list[_Group]:
    """Neither text has a total, so each must contain the other's last route.

    A route that is in only one of them came or went between the two commands.
    """
    listed, detailed = listed_entries(listing), detailed_entries(detail)
    for answer, has, others in ((detail, detailed, listed), (listing, listed, detailed)):
        last_key, last = others[-1]
        if not any(key == last_key and entry.rd == last.rd for key, entry in reversed(has)):
            raise answer.unreadable(f"stops before the table's last route, under RD {last.rd}")
    groups = _grouped(detailed, listed)
    for group in groups:
        rds = {path.rd for path in group.listed}
        group.paths[:] = [path for path in group.paths if path.rd in rds]
    return groups


def _originals_by_rd(paths: list[Path]) -> dict[str, list[Path]]:
    """A view of one VRF or one RD may have only the copies of a route. The first of them then stands for it."""
    by_rd = defaultdict(list)
    originals = {path.vtep for path in paths if not path.imported}
    first_copy: dict[str, str] = {}
    for path in paths:
        if not path.imported or (path.vtep not in originals and first_copy.setdefault(path.vtep, path.rd) == path.rd):
            by_rd[path.rd].append(path)
    return by_rd


def _problems_by_rd(group: _Group, vnis: set[str], own_vteps: set[str]) -> dict[str, set[str]]:
    """Valid routes that did not reach their layer-2 VNI, and those on which the listing and the detail disagree."""
    problems = defaultdict(set)
    # Of two routes for one MAC only the best is installed, so the VTEP is not compared.
    installed = {path.vni for path in group.paths if path.own or (path.in_l2rib and path.valid)}
    for path in group.paths:
        vni = path.labels[0] if path.labels else ""
        if vni in vnis and path.valid and path.vtep not in own_vteps and vni not in installed:
            problems[path.rd].add(f"not installed in VNI {vni}")
    for rd, vtep, valid, *_ in set(map(_as_listed, group.listed)) - set(map(_as_listed, group.paths)):
        problems[rd].add(f"the listing has another {'valid' if valid else 'invalid'} path, to {vtep}")
    return problems


def _as_listed(path: Path) -> tuple[str, str, bool, bool, int, int]:
    return path.rd, path.vtep, path.valid, path.stale, path.weight, path.preference


def _preference(path: Path) -> tuple[bool, bool, int, int, int, bool]:
    """BGP's order of choice, down to where only tie-breaks remain."""
    return path.valid, path.own, path.weight, path.preference, -path.length, not path.internal


def _route(paths: list[Path], problems: Iterable[str]) -> EvpnRoute:
    """Without its identity."""
    top = max(map(_preference, paths))
    best = [path for path in paths if _preference(path) == top]
    chosen = min(best, key=_advertised)
    return EvpnRoute(
        rd=chosen.rd,
        originator=originator_of(chosen.rd),
        type=0,
        targets=chosen.targets,
        vtep=chosen.vtep,
        router_mac=chosen.router_mac,
        originated=chosen.valid and chosen.own,
        via=tuple(sorted(path.peer for path in best)) if chosen.valid and not chosen.own else (),
        stale=tuple(sorted(path.peer for path in paths if path.stale)),
        esi=chosen.esi,
        attributes=joined(separated(chosen.attributes) | ({f"origin {chosen.origin}"} - {"origin IGP"})),
        as_path_length=chosen.length,
        preference=joined(_choices(chosen, best)),
        path_problems=joined({*problems, *_path_problems(chosen, best, paths)}),
    )


def _choices(chosen: Path, best: list[Path]) -> Iterator[str]:
    yield from {f"MED {path.med}" for path in best if path.med}
    if chosen.weight != (_OWN_WEIGHT if chosen.own else 0):
        yield f"weight {chosen.weight}"
    if chosen.preference != 100:
        yield f"local preference {chosen.preference}"
    if chosen.internal:
        yield "internal"


def _path_problems(chosen: Path, best: list[Path], paths: list[Path]) -> Iterator[str]:
    if chosen.valid and not any(path.chosen for path in paths):
        yield "no best path"
    for path in best:
        if path.damped:
            yield "damped"
        if path.origin != chosen.origin:
            yield f"a path has origin {path.origin}"
        yield from _advertised(chosen).differences(_advertised(path))


def _advertised(path: Path) -> Advertised:
    return Advertised(path.vtep, path.targets, path.router_mac, path.esi, path.attributes)


def route_identity(key: str) -> Identity:
    """From a key such as `[2]:[0]:[0]:[48]:[MAC]:[32]:[IP]`."""
    first, *parts = key[1:-1].split("]:[")
    kind = int(first)
    if kind == HOST_ROUTE:
        return kind, int(parts[1]), with_colons(parts[3]), "" if parts[4] == "0" else parts[5], ""
    if kind == FLOOD_ROUTE:
        return kind, int(parts[0]), "", parts[2], ""
    if kind == PREFIX_ROUTE:
        # NX-OS writes the IPv6 default as 0::, and some releases add the gateway.
        return kind, int(parts[1]), "", f"{usual_address(parts[3])}/{parts[2]}", ""
    if kind == AUTO_DISCOVERY_ROUTE:
        return kind, int(parts[1], 0), "", "", with_colons(parts[0])
    return kind, 0, "", "", with_colons(parts[0] if kind == SEGMENT_ROUTE else " ".join(parts))
