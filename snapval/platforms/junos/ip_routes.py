"""The IPv4 and IPv6 routing tables of every instance."""

from collections.abc import Iterator
from ipaddress import ip_network

from snapval.platforms.junos import evpn_routes
from snapval.platforms.junos.bgp import vrf_name
from snapval.platforms.junos.interfaces import interface_name
from snapval.platforms.junos.replies import Element
from snapval.platforms.junos.route_entries import all_tables, destinations, protocol_of
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import NextHop, Route
from snapval.state.evpn import PREFIX_ROUTE

_PROTOCOLS = {"direct": "connected", "access-internal": "kernel", "evpn": "bgp"}
_CHOSEN, _FORWARDING = ("*", "+", "@"), "#"
"""The marks of an active entry. One that is for routing alone has a twin that is for forwarding alone."""


def parse_routes(family: str, outputs: Outputs) -> Iterator[Route]:
    """`family` is `inet` or `inet6`."""
    tables = outputs.once(all_tables)
    if not tables:
        raise Unreadable("the device listed no routing table")
    for name, table in tables.items():
        instance, found, rest = f".{name}".rpartition(f".{family}.0")
        instance = instance.removeprefix(".")
        # Tables such as :vxlan.inet.0 and __juniper_private1__.inet.0 are the system's own.
        if found and not rest and not instance.startswith((":", "__")):
            vteps = _vteps(outputs, tables.get(f"{instance}.evpn.0", Element()))
            for prefix, entries in destinations(table):
                if route := _route(vrf_name(instance), prefix, entries, vteps):
                    yield route


def _route(vrf: str, prefix: str, entries: list[Element], vteps: dict[str, set[str]]) -> Route | None:
    active = [entry for entry in entries if entry.text("active-tag") in _CHOSEN]
    forwarding = [entry for entry in entries if entry.text("active-tag") == _FORWARDING]
    chosen = (active or forwarding or entries)[0]
    protocol, network = protocol_of(chosen), ip_network(prefix)
    hops = {
        NextHop(interface_name(hop.text("via")), hop.text("to").partition("%")[0])
        for entry in forwarding or [chosen]
        for hop in entry.every("nh")
    }
    # The interfaces table has the device's own addresses.
    if protocol == "local" or network.is_multicast or prefix.startswith("fe80:"):
        return None
    if protocol == "evpn" and any(hop.address for hop in hops):
        hops = {NextHop(address=vtep) for vtep in vteps.get(str(network), ())} or hops
    # What is left of EVPN's are ARP entries, which age. One counts as a route only if it is advertised as a prefix.
    elif protocol == "evpn" and str(network) not in vteps:
        return None
    installed = bool(active or forwarding)
    return Route(vrf, str(network), _PROTOCOLS.get(protocol, protocol), installed, tuple(sorted(hops)))


def _vteps(outputs: Outputs, imported: Element) -> dict[str, set[str]]:
    """By prefix, the VTEPs from which an instance has it: none for its own. Its IP table shows only underlay hops."""
    vteps: dict[str, set[str]] = {}
    for destination, entries in destinations(imported):
        route = evpn_routes.evpn_route(destination, entries)
        if route.type == PREFIX_ROUTE or (route.ip and not route.originated):
            remote = vteps.setdefault(str(ip_network(route.ip, strict=False)), set())
            if not route.originated and (vtep := outputs.once(_vtep_by_rd).get(route.rd, route.vtep)):
                remote.add(vtep)
    return vteps


def _vtep_by_rd(outputs: Outputs) -> dict[str, str]:
    return {route.rd: route.vtep for route in outputs.once(evpn_routes.parse_routes)}
