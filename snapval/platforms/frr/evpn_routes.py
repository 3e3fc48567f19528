"""The EVPN table, as advertised. The plain output is half the size of the detail and has all that is compared."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, Generic, TypeVar, cast

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from snapval.platforms.fields import Fields
from snapval.platforms.frr import bgp
from snapval.platforms.frr.vtysh import MEMBERS, objects, vtysh
from snapval.platforms.platform import Outputs, Unreadable
from snapval.platforms.values import EVPN_IDENTITY, Advertised, Identity
from snapval.state import EvpnRoute, evpn
from snapval.state.alike import Alike, keys_by
from snapval.state.attributes import joined
from snapval.state.evpn import originator_of
from snapval.state.routing import EVPN

_STRAY_COMMA = re.compile(rb"\s*\{\s*,")
"""FRR 10.3 and 10.4 put a comma before the totals even if no route precedes them."""
_SELF = "(unspec)"
_NO_MAC = "00:00:00:00:00:00"
"""Some releases print it in the key, and the real one only in the paths."""
_NO_MAC_IN_KEY = f"[48]:[{_NO_MAC}]"
_NOT_A_ROUTE, _NO_PATHS = "not a route", "no paths"
_AS_PATH = attrgetter("path")
_PEER = attrgetter("peer_id")
_OWN_WEIGHT = 32768
_MARKS = ("removed", "suppressed", "damped", "history", "rpki_invalid")
_SEQUENCE = re.compile(r"MM:(\d+)")
# FRR puts a space between communities, and also inside some of them.
_COMMUNITY = re.compile(r"Default Gateway|ND:Router Flag|sticky MAC|\S+(?: \([^)]*\))?")
_SPELLINGS = {"Default Gateway": "default gateway", "ND:Router Flag": "router", "sticky MAC": "sticky"}
_NOT_STATE = ("MM:", "ND:Proxy")
"""The MAC mobility sequence number, and the mark of a host that the other leaf of its segment learned."""
_VXLAN = "ET:8"
"""The usual encapsulation. FRR 10 does not pass the community on to a second eBGP hop."""


def _repaired(output: bytes) -> bytes:
    return output.replace(b",", b"", 1) if _STRAY_COMMA.match(output) else output


def _document(output: bytes) -> Any:
    return msgspec.json.decode(_repaired(output))


ROUTES = vtysh(
    "show bgp l2vpn evpn route json",
    fields=Fields(
        document=_document,
        entries="*:*.*]",
        columns="""paths.valid paths.stale paths.peerId paths.pathFrom paths.weight paths.locPrf paths.metric
            paths.path paths.origin paths.bestpath paths.multipath paths.removed paths.suppressed paths.damped
            paths.history paths.esi paths.gatewayIP paths.vni paths.extendedCommunity.string paths.nexthops.ip
            paths.rpkiInvalid paths.nexthops.accessible""",
        counters="numPrefix numPaths totalPrefix *:*.numRoutes pathCount multiPathCount",
        noise={
            "repeats the key": """*:*.rd prefix prefixLen paths.routeType paths.ethTag paths.mac paths.macLen paths.ip
                paths.ipLen paths.esiLen paths.fragId""",
            "repeats the next hop or the peer": "paths.nexthops.afi paths.nexthops.used paths.nexthops.hostname",
            "repeats the paths": "flags.bestPathExists",
            "depends on the order of arrival": "paths.selectionReason paths.unsorted bgpTableVersion",
            "told by the sessions": "bgpLocalRouterId defaultLocPrf localAS",
        },
    ),
)


class _Communities(Struct, frozen=True, gc=False):
    string: str = ""


class _NextHop(Struct, frozen=True, gc=False):
    ip: str = ""
    accessible: bool = True


class _Path(Struct, rename="camel", frozen=True, gc=False, omit_defaults=True):
    """Without the route's own MAC, so that many routes have equal paths, which are weighed once.

    The usual fields come first and in FRR's order, which is quicker to decode.
    """

    valid: bool = False
    bestpath: bool = False
    path_from: str = ""
    weight: int = 0
    peer_id: str = _SELF
    path: str = ""
    origin: str = "IGP"
    # These two are quicker to compare as text, and are decoded only when the paths are weighed.
    extended_community: Raw = Raw(b"null")
    nexthops: Raw = Raw(b"[]")
    multipath: bool = False
    stale: bool = False
    loc_prf: int = 100
    metric: int = 0
    esi: str = ""
    gateway_ip: str = field(name="gatewayIP", default="")
    vni: str = ""
    removed: bool = False
    suppressed: bool = False
    damped: bool = False
    history: bool = False
    rpki_invalid: bool = False


class _PathWithMac(_Path, frozen=True):
    mac: str = ""


P = TypeVar("P", bound=_Path)


class _Route(Struct, Generic[P], gc=False):
    # `... evpn route json` wraps each path in a list of its own; `... evpn json` does not.
    paths: list[list[P] | P]


_PATHS = msgspec.json.Decoder(list[_Path])
_COMMUNITIES = msgspec.json.Decoder(_Communities | None)
_NEXT_HOPS = msgspec.json.Decoder(list[_NextHop])
# Among the routes stand the RD itself and, from FRR 10.7, their number.
_DISTINGUISHER = msgspec.json.Decoder(dict[str, _Route[_Path] | str | int])
_DISTINGUISHER_WITH_MACS = msgspec.json.Decoder(dict[str, _Route[_PathWithMac] | str | int])


def parse_routes(outputs: Outputs) -> Alike[EvpnRoute]:
    output = _repaired(outputs.stdout(ROUTES))
    members = MEMBERS.decode(output) if output and not output.isspace() else {}
    if not members:
        _refuse_if_evpn_runs(outputs)
    listed = 0
    routes = Alike[EvpnRoute](*EVPN_IDENTITY)
    for rd, entries in objects(members, _DISTINGUISHER):
        entries.pop("rd", None)  # It would be a second group in each of thousands of small RDs.
        identity = _with_real_macs(members[rd]) if _NO_MAC_IN_KEY in "".join(entries) else _identity
        groups = keys_by(partial(_model, rd), entries)
        listed += len(entries) - len(groups.pop(_NOT_A_ROUTE, ()))
        for model, keys in groups.items():
            if isinstance(model, EvpnRoute):
                routes.add(model, map(identity, keys))
    # Only the form with `numPaths` counts routes in `numPrefix`; in the other it counts paths.
    if "numPaths" in members and listed < (counted := msgspec.json.decode(members["numPrefix"], type=int)):
        raise Unreadable(f"the device counts {counted} EVPN routes and listed {listed}")
    return routes


def _refuse_if_evpn_runs(outputs: Outputs) -> None:
    """FRR prints nothing where BGP is not set up. With an EVPN session it prints its totals, even if they are 0."""
    if outputs.optional(bgp.NEIGHBORS) and any(EVPN in session.families for session in bgp.parse_sessions(outputs)):
        raise Unreadable(f"'{ROUTES.text}' listed nothing, not even a total, though EVPN is negotiated")


def _flatten(listed: list[list[P] | P]) -> list[P]:
    paths: list[P] = []
    for item in listed:
        paths += item if isinstance(item, list) else (item,)
    return paths


def _rank(path: _Path) -> tuple[bool, bool, int, int, int, bool]:
    """BGP's order of choice, down to where only tie-breaks remain."""
    hops = len(path.path.split())
    return path.valid, path.peer_id == _SELF, path.weight, path.loc_prf, -hops, path.path_from != "internal"


def _model(rd: str, entry: _Route[_Path] | str | int) -> EvpnRoute | str:
    """The route without its identity, or why there is none."""
    if not isinstance(entry, _Route):
        return _NOT_A_ROUTE
    # With numbers in place of their peers, paths are equal on many devices, such as the leaves of a pod.
    peers, paths = {_SELF: _SELF}, _flatten(entry.paths)
    for at, path in enumerate(paths):
        if path.peer_id != _SELF:
            peers[number := str(at)] = path.peer_id
            paths[at] = replace(path, peer_id=number)
    if not (route := _weigh(rd, msgspec.json.encode(paths))):
        return _NO_PATHS
    via, stale = map(peers.__getitem__, route.via), map(peers.__getitem__, route.stale)
    return replace(route, via=tuple(sorted(via)), stale=tuple(sorted(stale)))


@lru_cache(maxsize=8192)
def _weigh(rd: str, paths: bytes) -> EvpnRoute | None:
    """None if the route has no paths."""
    top, best, stale, chosen = None, [], [], False
    for path in _PATHS.decode(paths):
        rank = _rank(path)
        if top is None or rank > top:
            top, best = rank, [path]
        elif rank == top:
            best.append(path)
        if path.stale:
            stale.append(path.peer_id)
        chosen |= path.bestpath
    if top is None:
        return None
    valid, originated, weight, local_preference, minus_hops, _ = top
    versions, choices, problems, sequence = set(), set(), set[str](), 0
    for path in best:
        decoded, next_hops = _COMMUNITIES.decode(path.extended_community), _NEXT_HOPS.decode(path.nexthops)
        communities, vtep = decoded.string if decoded else "", next_hops[0].ip if next_hops else ""
        versions.add((vtep, communities, path.esi, path.origin, path.gateway_ip, path.vni))
        if path.path_from not in ("external", ""):
            choices.add(path.path_from)
        if path.metric:
            choices.add(f"MED {path.metric}")
        if "LB:" in communities:
            choices.add(f"link bandwidth {communities.partition('LB:')[2].split()[0].rpartition(':')[2]}")
        if "MM:" in communities:
            sequence = max(sequence, *map(int, _SEQUENCE.findall(communities)), 0)
        if "ET:" not in communities:
            choices.add(evpn.NO_VXLAN)
        if path.path and f"RT:{_low_half(path.path.rpartition(' ')[2])}:" not in communities:
            choices.add(evpn.FOREIGN_ORIGIN)
        if next_hops and not next_hops[0].accessible:
            problems.add("next hop unusable")
        if valid and chosen and not (path.bestpath or path.multipath):
            choices.add(evpn.NOT_MULTIPATH)
        if path.removed or path.suppressed or path.damped or path.history or path.rpki_invalid:
            problems.update(mark.replace("_", " ") for mark in _MARKS if getattr(path, mark))
    advertised = _advertised(*min(versions))
    if len(versions) > 1:
        problems.update(problem for each in versions for problem in advertised.differences(_advertised(*each)))
    if originated and not valid:
        problems.add("not valid")
    if valid and not chosen:
        problems.add("no best path")
    if weight != (_OWN_WEIGHT if originated else 0):
        choices.add(f"weight {weight}")
    if local_preference != 100:
        choices.add(f"local preference {local_preference}")
    vtep, targets, router_mac, esi, attributes = advertised
    via = tuple(map(_PEER, best)) if valid and not originated else ()
    return EvpnRoute(
        rd=rd,
        originator=originator_of(rd),
        type=0,
        targets=targets,
        vtep=vtep,
        router_mac=router_mac,
        originated=valid and originated,
        via=via,
        stale=tuple(stale),
        esi=esi,
        attributes=attributes,
        as_path_length=-minus_hops,
        preference=joined(choices),
        path_problems=joined(problems),
        sequence=sequence,
        transit_as=_transit(tuple(map(_AS_PATH, best))),
    )


@lru_cache(maxsize=16384)
def _transit(paths: tuple[str, ...]) -> str:
    return " ".join(sorted({number for path in paths for number in path.split()[:-1][:2]}))


@lru_cache(maxsize=16384)
def _low_half(number: str) -> str:
    """What an automatic route target keeps of an AS number, which may be written with a dot."""
    low = number.rpartition(".")[2]
    return str(int(low) & 0xFFFF) if low.isdecimal() else low


@lru_cache(maxsize=16384)
def _advertised(vtep: str, communities: str, esi: str, origin: str, gateway: str, vni: str) -> Advertised:
    targets, router_mac, attributes = [], "", set()
    for word in _COMMUNITY.findall(communities):
        if word.startswith("RT:"):
            targets.append(word[3:])
        elif word.startswith("Rmac:"):
            router_mac = router_mac or word[5:]
        elif word != _VXLAN and not word.startswith((*_NOT_STATE, "LB:")):
            attributes.add(_SPELLINGS.get(word, word))
    if esi:
        attributes.discard("router")  # FRR prints `ND:Proxy` in its place whenever both are set.
    if origin != "IGP":
        attributes.add(f"origin {origin}")
    if gateway.strip("0.:"):
        attributes.add(f"gateway {gateway}")
    if vni:
        attributes.add(f"VNI {vni}")
    return Advertised(vtep, tuple(sorted(targets)), router_mac, esi if esi.strip("0:") else "", joined(attributes))


def _with_real_macs(distinguisher: Raw) -> Callable[[str], Identity]:
    entries = _DISTINGUISHER_WITH_MACS.decode(distinguisher)

    def identity(key: str) -> Identity:
        kind, tag, mac, ip, segment = _identity(key)
        if mac == _NO_MAC:
            mac = max(_flatten(cast(_Route[_PathWithMac], entries[key]).paths), key=_rank).mac or mac
        return kind, tag, mac, ip, segment

    return identity


# Every device lists much the same keys.
@lru_cache(maxsize=1 << 17)
def _identity(key: str) -> Identity:
    """From a key such as `[2]:[0]:[48]:[MAC]:[32]:[IP]`."""
    parts = key[1:-1].split("]:[")
    kind = int(parts.pop(0))
    if kind == evpn.HOST_ROUTE:
        mac_at = parts.index("48", 1) + 1
        return kind, int(parts[mac_at - 2]), parts[mac_at], "".join(parts[mac_at + 2 :]), ""
    if kind == evpn.PREFIX_ROUTE:
        return kind, int(parts[-3]), "", f"{parts[-1]}/{parts[-2]}", ""
    if kind == evpn.FLOOD_ROUTE:
        return kind, int(parts[0]), "", parts[-1], ""
    if kind == evpn.AUTO_DISCOVERY_ROUTE:
        # What follows the segment is all zeros in this table, and is spelt differently from release to release.
        return kind, int(parts[0]), "", "", parts[1]
    if kind == evpn.SEGMENT_ROUTE:
        return kind, 0, "", "", parts[0]
    return kind, 0, "", "", " ".join(parts)
