"""The IPv4 and IPv6 routing tables of every instance."""

import re
from collections import defaultdict
from functools import cache

from snapval.platforms.junos import evpn_routes
from snapval.platforms.junos.bgp import vrf_name
from snapval.platforms.junos.interfaces import interface_name
from snapval.platforms.junos.replies import Element
from snapval.platforms.junos.route_entries import (
    Entries,
    all_tables,
    destinations,
    is_active,
    next_hop_type,
    protocol_of,
)
from snapval.platforms.junos.settings import Settings, settings
from snapval.platforms.platform import Outputs, Unreadable
from snapval.platforms.values import usual_prefix
from snapval.state import NextHop, Route
from snapval.state.alike import Alike
from snapval.state.attributes import joined
from snapval.state.evpn import PREFIX_ROUTE
from snapval.state.routing import NOT_BALANCED

_PROTOCOLS = {"direct": "connected", "access-internal": "kernel", "evpn": "bgp"}
_FORWARDING_ONLY = "#"
# Prefixes within 224.0.0.0/4 or ff00::/8, and those of fe80::.
_MULTICAST_OR_LINK_LOCAL = re.compile(r"2(?:2[4-9]|3\d)\..*/(?![0-3]$)|ff\w\w:.*/(?![0-7]$)|fe80:")

_Offers = tuple[tuple[str, tuple[int, ...]], ...]
"""The VTEPs that offer a prefix, each with the rank of its best path. A prefix of the device's own has none."""


def parse_routes(family: str, outputs: Outputs) -> Alike[Route]:
    """`family` is `inet` or `inet6`."""
    tables, routes = outputs.once(all_tables), Alike[Route]("prefix")
    if not tables:
        raise Unreadable("the device listed no routing table")
    for name, table in tables.items():
        instance, found, rest = f".{name}".rpartition(f".{family}.0")
        instance = instance.removeprefix(".")
        # Tables such as :vxlan.inet.0 and __juniper_private1__.inet.0 are the system's own.
        if found and not rest and not instance.startswith((":", "__")):
            offers = _offers(outputs, tables.get(f"{instance}.evpn.0", Element()))
            alike: dict[tuple[Entries, _Offers | None], list[str]] = defaultdict(list)
            for destination, entries in destinations(table):
                prefix = usual_prefix(destination)
                if not _MULTICAST_OR_LINK_LOCAL.match(prefix):
                    alike[entries, offers.get(prefix)].append(prefix)
            balanced = _is_balanced(settings(outputs), instance)
            for (entries, offered), prefixes in alike.items():
                if model := _route(vrf_name(instance), entries, offered, balanced=balanced):
                    routes.add(model, prefixes)
    return routes


def _is_balanced(known: Settings | None, instance: str) -> bool:
    """Junos uses one next hop of several, unless the export policy of its forwarding table says otherwise."""
    if known is None:
        return True
    scopes = (known, known.at("routing-instances", instance))
    exports = [scope.at("routing-options", "forwarding-table", "export") for scope in scopes]
    policies = known.at("policy-options", "policy-statement")
    return any(policies.at(name).mentions("load-balance") for each in exports for name in each.words)


def _route(vrf: str, entries: Entries, offered: _Offers | None, *, balanced: bool) -> Route | None:
    """Without its prefix."""
    active = list(filter(is_active, entries))
    forwarding = [entry for entry in entries if entry.text("active-tag") == _FORWARDING_ONLY]
    chosen = (active or forwarding or entries)[0]
    protocol = protocol_of(chosen)
    # The interfaces table has the device's own addresses.
    if protocol == "local":
        return None
    used = forwarding or [chosen]
    hops = {
        NextHop(interface_name(hop.text("via")), hop.text("to").partition("%")[0]): _next_vrf(hop)
        for entry in used
        for hop in entry.every("nh")
    }
    types = set(map(next_hop_type, used))
    attributes, unusable = types & {"reject", "receive"}, []
    if protocol == "evpn":
        offers, remote = dict(offered or ()), any(hop.address for hop in hops)
        # The others are ARP entries, which age. One counts as a route only if it is advertised as a prefix.
        if not remote and offered is None:
            return None
        if remote and offers:
            hops, top = {NextHop(address=vtep): "" for vtep in offers}, max(offers.values())
            unusable = [hop for hop in hops if offers[hop.address] < top]
            # Junos adds an entry for forwarding when it shares the load among VTEPs.
            if len(hops) - len(unusable) > 1 and not forwarding:
                attributes.add("no multipath among VTEPs")
    if types & {"unusable", "hold", "dead"}:
        unusable = list(hops)
    if not balanced and protocol != "direct" and len(hops) - len(unusable) > 1:
        attributes.add(NOT_BALANCED)
    next_hops = tuple(sorted(hops))
    return Route(
        vrf=vrf,
        prefix="",
        protocol=_PROTOCOLS.get(protocol, protocol),
        installed=bool(active or forwarding),
        next_hops=next_hops,
        discard=bool(types & {"discard", "reject"}),
        next_hop_vrfs=tuple(map(hops.__getitem__, next_hops)) if any(hops.values()) else (),
        unusable=tuple(sorted(unusable)),
        distance=chosen.number("preference"),
        metric=chosen.number("metric") or chosen.number("med") or 0,
        attributes=joined(attributes),
    )


def _next_vrf(hop: Element) -> str:
    """For a `next-table` route, the VRF in which the packet is looked up again."""
    table = hop.text("nh-table")
    return vrf_name(table.rpartition(".")[0].rpartition(".")[0]) if table else ""


def _offers(outputs: Outputs, imported: Element) -> dict[str, _Offers]:
    """By prefix. From an instance's EVPN table, because its IP table shows only the next hops in the underlay."""
    vteps: dict[str, dict[str, tuple[int, ...]]] = defaultdict(dict)
    best_rank = cache(lambda entries: max(map(evpn_routes.rank, entries)))
    for route, (kind, _, _, ip, _), entries in evpn_routes.routes_in(imported):
        if kind == PREFIX_ROUTE or (ip and not route.originated):
            remote = vteps[usual_prefix(ip, strict=False)]
            if not route.originated and (vtep := outputs.once(_vtep_by_rd).get(route.rd, route.vtep)):
                remote[vtep] = max(remote.get(vtep, ()), best_rank(entries))
    return {prefix: tuple(remote.items()) for prefix, remote in vteps.items()}


def _vtep_by_rd(outputs: Outputs) -> dict[str, str]:
    return {route.rd: route.vtep for route, _ in outputs.once(evpn_routes.listed_routes)}
