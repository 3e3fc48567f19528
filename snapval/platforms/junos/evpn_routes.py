"""The EVPN routes of bgp.evpn.0. The tables of the instances hold only copies of them."""

import re
from collections.abc import Iterator
from functools import cache

from snapval.platforms.junos.replies import Element, show
from snapval.platforms.junos.route_entries import (
    ALL_ROUTES,
    FIELDS,
    Entries,
    destinations,
    is_active,
    next_hop_type,
    protocol_of,
    route_tables,
)
from snapval.platforms.platform import Outputs, Unreadable
from snapval.platforms.values import EVPN_IDENTITY, Advertised, Identity, usual_address
from snapval.state import EvpnRoute, evpn
from snapval.state.alike import Alike
from snapval.state.attributes import joined
from snapval.state.evpn import originator_of

TABLE = "bgp.evpn.0"
BRIEF = (*show(f"route table {TABLE}", fields=FIELDS), *ALL_ROUTES)
DETAIL = show(f"route table {TABLE} detail", fields=FIELDS)
"""Asked for first, since only this has route targets, the VTEP and the router MAC."""

_EVERY_TAG = 0xFFFFFFFF
_DESTINATION = re.compile(r"(\d+):([^:]+:\d+)::((?:[^/\n]++|/(?!\d))*+).*")
_PMSI = re.compile(r"Flags \w+: Label (\d+): Type INGRESS-REPLICATION (\S+)")
_VXLAN = "encapsulation:vxlan"
_BGP_DISTANCE, _LOCAL_PREFERENCE = 170, 100
_BAD_STATES = {"Hidden", "Delete", "Unusable", "Looped", "Martian"}


def parse_routes(outputs: Outputs) -> Alike[EvpnRoute]:
    routes = Alike[EvpnRoute](*EVPN_IDENTITY)
    for model, identity in outputs.once(listed_routes):
        routes.groups[model].append(identity)
    return routes


def listed_routes(outputs: Outputs) -> list[tuple[EvpnRoute, Identity]]:
    table = route_tables(outputs, (*DETAIL, *BRIEF)).get(TABLE, Element())
    return [(model, identity) for model, identity, _ in routes_in(table)]


def routes_in(table: Element) -> Iterator[tuple[EvpnRoute, Identity, Entries]]:
    """Each as a model, which lacks its identity. Most routes of one RD have the same entries."""
    weighed = cache(_weighed)
    for destination, entries in destinations(table):
        kind, rd, tag, mac, ip, segment = evpn_identity(destination)
        yield weighed(rd, tag, entries), (kind, tag, mac, ip, segment), entries


def evpn_identity(destination: str) -> tuple[int, str, int, str, str, str]:
    """Type, route distinguisher, tag, MAC, IP and segment."""
    if not (parts := _DESTINATION.fullmatch(destination)):
        raise Unreadable(f"'{destination}' is not an EVPN route")
    kind, rd, rest = parts.groups()
    return int(kind), rd, *_identity(int(kind), rest)


def _weighed(rd: str, tag: int, entries: Entries) -> EvpnRoute:
    ranks = list(map(rank, entries))
    top = max(ranks)
    best = [entry for entry, each in zip(entries, ranks, strict=True) if each == top]
    originated, originator = top[0], originator_of(rd)
    versions = {_advertised(entry, tag) for entry in best}
    usual = min(versions)
    vtep, targets, router_mac, esi, attributes = usual
    differences = (problem for each in versions for problem in usual.differences(each))
    return EvpnRoute(
        rd=rd,
        originator=originator,
        type=0,
        targets=targets,
        # On Junos the router ID is as a rule the VTEP too, and it is all that the brief form tells.
        vtep=vtep or (originator if originator != rd else ""),
        router_mac=router_mac,
        originated=originated,
        via=() if originated else tuple(sorted(map(_peer, best))),
        stale=tuple(sorted(_peer(entry) for entry in entries if _is_stale(entry))),
        esi=esi,
        attributes=attributes,
        as_path_length=-top[3],
        preference="" if originated else joined({each for entry in best for each in _preferences(entry)}),
        path_problems=joined({*_problems(entries, best), *differences}),
    )


def rank(entry: Element) -> tuple[bool, int, int, int]:
    """The order of choice, down to where only tie-breaks remain."""
    hops = len(re.findall(r"\{[^}]*\}|\d[\d.]*", as_path_of(entry)))
    own = protocol_of(entry) != "bgp"
    return own, -(entry.number("preference") or 0), entry.number("local-preference") or 0, -hops


def as_path_of(entry: Element) -> str:
    """It ends with the origin: I, E or ?."""
    return entry.text("as-path").removeprefix("AS path:").strip().partition("\n")[0].partition("(Originator")[0]


def _preferences(entry: Element) -> Iterator[str]:
    if med := entry.number("med") or entry.number("metric"):
        yield f"MED {med}"
    if (preference := entry.number("local-preference")) not in (None, _LOCAL_PREFERENCE):
        yield f"local preference {preference}"
    if (distance := entry.number("preference")) not in (None, _BGP_DISTANCE):
        yield f"distance {distance}"


def _problems(entries: Entries, best: list[Element]) -> Iterator[str]:
    if not any(map(is_active, entries)):
        yield "no best path"
    for entry in best:
        yield from map(str.lower, _BAD_STATES.intersection(entry.text("rt-entry-state").split()))
        if (kind := next_hop_type(entry)) in ("unusable", "discard", "reject"):
            yield f"next hop {kind}"
        if entry.text("validation-state") == "invalid":
            yield "invalid origin"
        if (flags := entry.texts("bgp-rt-flag")) and not any("Accepted" in flag or "Stale" in flag for flag in flags):
            yield "not accepted"


def _peer(entry: Element) -> str:
    """The brief form leaves the peer out where it is the next hop in use."""
    selected = max(entry.every("nh"), key=lambda hop: "selected-next-hop" in hop, default=Element())
    return (entry.text("gateway") or entry.text("learned-from") or selected.text("to")).partition("%")[0]


def _is_stale(entry: Element) -> bool:
    return any("Stale" in flag for flag in entry.texts("bgp-rt-flag"))


def _advertised(entry: Element, tag: int) -> Advertised:
    extended = entry.texts("communities", "extended-community")
    communities = [each.partition(":") for each in (*extended, *entry.texts("communities", "community"))]
    # A four-byte AS number ends in L.
    targets = sorted(value.replace("L", "") for kind, _, value in communities if kind == "target")
    router_mac = next((value for kind, _, value in communities if kind == "router-mac"), "")
    vtep, esi = entry.text("protocol-nh", "to"), entry.text("mac-route-esi") or entry.text("rt-evpn-esi")
    attributes = {*filter(None, map(_community, extended)), *_tunnel(entry, tag, vtep, extended)}
    if origin := {"?": "incomplete", "E": "EGP"}.get(as_path_of(entry).rstrip()[-1:]):
        attributes.add(f"origin {origin}")
    if (gateway := entry.text("overlay-gateway-address")).strip("0.:"):
        attributes.add(f"gateway {gateway}")
    return Advertised(vtep, tuple(targets), router_mac, esi if esi.strip("0:") else "", joined(attributes))


def _community(text: str) -> str:
    """An extended community as an attribute. Empty for the usual ones, and for those that have a column."""
    if text.startswith("mac-mobility:"):
        return "sticky" if "sticky" in text else ""
    if text.startswith("esi-label:"):
        return "" if "all-active" in text else "single-active"
    # The flags of neighbour discovery depend on which leaf of a segment learned the host.
    if text.startswith(("target:", "router-mac:", _VXLAN, "evpn-nd", "bandwidth")):
        return ""
    return "default gateway" if text == "evpn-default-gateway" else text


def _tunnel(entry: Element, tag: int, vtep: str, communities: list[str]) -> Iterator[str]:
    """How traffic is sent to the origin, where that is not VXLAN to its VTEP with the route's tag as the VNI."""
    if not any(each.startswith(_VXLAN) for each in communities):
        if communities:  # MPLS labels are left out, because a restart allocates new ones.
            yield "not VXLAN"
        return
    vni = entry.number("route-label") or tag
    if vni != tag:
        yield f"VNI {vni}"
    if pmsi := entry.text("pmsi"):
        usual = _PMSI.fullmatch(pmsi)
        # Read as an MPLS label, the field lacks the last four bits of the VNI.
        if not usual or usual[2] != vtep or (vni and int(usual[1]) not in (vni, vni >> 4)):
            yield f"flooding {pmsi.partition(': ')[2] or pmsi}"


def _identity(kind: int, text: str) -> tuple[int, str, str, str]:
    """Tag, MAC, IP and segment. They are joined by `::`, which an IPv6 address may hold too."""
    first, _, rest = text.partition("::")
    if kind == evpn.HOST_ROUTE:
        mac, _, ip = rest.partition("::")
        return int(first), mac, ip, ""
    if kind == evpn.FLOOD_ROUTE:
        return int(first), "", rest, ""
    if kind == evpn.PREFIX_ROUTE:
        network, _, length = rest.rpartition("::")
        return int(first), "", f"{usual_address(network)}/{int(length)}", ""
    if kind == evpn.AUTO_DISCOVERY_ROUTE:
        return _EVERY_TAG if rest == "FFFF:FFFF" else int(rest), "", "", _esi(first)
    if kind == evpn.SEGMENT_ROUTE:
        return 0, "", "", _esi(text.partition(":")[0])
    return 0, "", "", text


def _esi(digits: str) -> str:
    return bytes.fromhex(digits.zfill(20)).hex(":")
