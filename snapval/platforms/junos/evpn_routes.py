"""The EVPN routes of bgp.evpn.0. The tables of the instances hold only copies of them."""

import re
from ipaddress import ip_address

from snapval.platforms.junos.replies import Element, reply, show
from snapval.platforms.junos.route_entries import ALL_ROUTES, by_name, destinations, protocol_of
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import EvpnRoute
from snapval.state.evpn import FLOOD_ROUTE, HOST_ROUTE, PREFIX_ROUTE, SEGMENT_ROUTE, originator_of

TABLE = "bgp.evpn.0"
BRIEF = (*show(f"route table {TABLE}"), *ALL_ROUTES)
DETAIL = show(f"route table {TABLE} detail")
"""Asked for first, since only this has route targets, the VTEP and the router MAC."""

_AUTO_DISCOVERY_ROUTE = 1
_EVERY_TAG = 0xFFFFFFFF
_DESTINATION = re.compile(r"(\d+):([^:]+:\d+)::(.*?)(?:/\d+.*)?")


def parse_routes(outputs: Outputs) -> list[EvpnRoute]:
    table = by_name(reply(outputs, (*DETAIL, *BRIEF), "route-information")).get(TABLE, Element())
    return [evpn_route(destination, entries) for destination, entries in destinations(table)]


def evpn_route(destination: str, entries: list[Element]) -> EvpnRoute:
    if not (parts := _DESTINATION.fullmatch(destination)):
        raise Unreadable(f"'{destination}' is not an EVPN route")
    kind, rd = int(parts[1]), parts[2]
    tag, mac, ip, segment = _identity(kind, parts[3])
    top = max(map(_preference, entries))
    best = [entry for entry in entries if _preference(entry) == top]
    originated, originator = top[0], originator_of(rd)
    vtep, targets, router_mac = min(map(_attributes, best))
    return EvpnRoute(
        rd=rd,
        originator=originator,
        type=kind,
        tag=tag,
        mac=mac,
        ip=ip,
        segment=segment,
        targets=targets,
        # On Junos the router ID is as a rule the VTEP too, and it is all that the brief form tells.
        vtep=vtep or (originator if originator != rd else ""),
        router_mac=router_mac,
        originated=originated,
        via=() if originated else tuple(sorted(map(_peer, best))),
        stale=tuple(sorted(_peer(entry) for entry in entries if _is_stale(entry))),
    )


def _preference(entry: Element) -> tuple[bool, int, int, int]:
    """The order of choice, down to where only tie-breaks remain."""
    path = entry.text("as-path").removeprefix("AS path:").strip().partition("\n")[0].partition("(Originator")[0]
    hops = len(re.findall(r"\{[^}]*\}|\d[\d.]*", path))
    own = protocol_of(entry) != "bgp"
    return own, -(entry.number("preference") or 0), entry.number("local-preference") or 0, -hops


def _peer(entry: Element) -> str:
    """The brief form leaves the peer out where it is the next hop in use."""
    selected = max(entry.every("nh"), key=lambda hop: "selected-next-hop" in hop, default=Element())
    return (entry.text("gateway") or entry.text("learned-from") or selected.text("to")).partition("%")[0]


def _is_stale(entry: Element) -> bool:
    return any("Stale" in flag.text() for flag in entry.every("bgp-rt-flag"))


def _attributes(entry: Element) -> tuple[str, tuple[str, ...], str]:
    listed = (*entry.every("communities", "extended-community"), *entry.every("communities", "community"))
    communities = [each.text().partition(":") for each in listed]
    # A four-byte AS number ends in L.
    targets = sorted(value.replace("L", "") for kind, _, value in communities if kind == "target")
    router_mac = next((value for kind, _, value in communities if kind == "router-mac"), "")
    return entry.text("protocol-nh", "to"), tuple(targets), router_mac


def _identity(kind: int, text: str) -> tuple[int, str, str, str]:
    """Tag, MAC, IP and segment. They are joined by `::`, which an IPv6 address may hold too."""
    first, _, rest = text.partition("::")
    if kind == HOST_ROUTE:
        mac, _, ip = rest.partition("::")
        return int(first), mac, ip, ""
    if kind == FLOOD_ROUTE:
        return int(first), "", rest, ""
    if kind == PREFIX_ROUTE:
        network, _, length = rest.rpartition("::")
        return int(first), "", f"{ip_address(network)}/{int(length)}", ""
    if kind == _AUTO_DISCOVERY_ROUTE:
        return _EVERY_TAG if rest == "FFFF:FFFF" else int(rest), "", "", _esi(first)
    if kind == SEGMENT_ROUTE:
        return 0, "", "", _esi(text.partition(":")[0])
    return 0, "", "", text


def _esi(digits: str) -> str:
    return bytes.fromhex(digits.zfill(20)).hex(":")
