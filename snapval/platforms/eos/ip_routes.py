"""The IPv4 and IPv6 routing tables of every VRF."""

from collections.abc import Iterator

from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document
from snapval.platforms.eos.vnis import TUNNEL
from snapval.platforms.platform import Outputs
from snapval.state import NextHop, Route

IPV4_ROUTES = Command("show ip route vrf all | json")
IPV6_ROUTES = Command("show ipv6 route vrf all | json")

_LEARNED = ("bgp", "ospf", "isis", "rip")


class _Via(Struct, rename="camel", gc=False):
    interface: str = ""
    nexthop_addr: str = ""
    vtep_addr: str = ""


class _Entry(Struct, rename="camel", gc=False):
    route_type: str
    hardware_programmed: bool = True
    kernel_programmed: bool = True
    vias: list[_Via] = []


class _Table(Struct):
    routes: dict[str, _Entry]


class _Tables(Struct):
    vrfs: dict[str, _Table]


def parse_routes(command: Command, outputs: Outputs) -> Iterator[Route]:
    for vrf, table in document(outputs, command, _Tables).vrfs.items():
        yield from (
            _route(vrf, prefix, entry) for prefix, entry in table.routes.items() if not prefix.startswith("fe80:")
        )


def _route(vrf: str, prefix: str, entry: _Entry) -> Route:
    kind = entry.route_type.lower()
    protocol = next((name for name in _LEARNED if name in kind), "static" if kind == "droproute" else kind)
    # Over an unnumbered link, the route to the neighbour's loopback has no gateway but that address itself.
    address, _, length = prefix.partition("/")
    on_link = address if protocol in _LEARNED and length == ("128" if ":" in address else "32") else ""
    hops = {_next_hop(via, on_link) for via in entry.vias}
    # The management port is not on the switching chip.
    by_kernel = bool(hops) and all(hop.interface.startswith("Management") for hop in hops)
    installed = entry.kernel_programmed if by_kernel else entry.hardware_programmed
    return Route(vrf, prefix, protocol, installed, tuple(sorted(hops)))


def _next_hop(via: _Via, on_link: str) -> NextHop:
    if via.vtep_addr:
        return NextHop(TUNNEL, via.vtep_addr)
    gateway = "" if via.nexthop_addr in ("0.0.0.0", "::") else via.nexthop_addr
    cabled = via.interface.startswith(("Ethernet", "Port-Channel"))
    return NextHop(via.interface, gateway or (on_link if cabled else ""))
