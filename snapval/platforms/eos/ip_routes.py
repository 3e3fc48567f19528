"""The IPv4 and IPv6 routing tables of every VRF."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Raw, Struct
from msgspec.json import Decoder

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, whole_document
from snapval.platforms.eos.vnis import TUNNEL
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs
from snapval.state import NextHop, Route
from snapval.state.alike import Alike
from snapval.state.attributes import joined
from snapval.state.routing import ROUTER_MAC

_FIELDS = Fields(
    document=whole_document,
    entries="vrfs.*.routes.*",
    columns="""routeType routeAction routeLeaked hardwareProgrammed kernelProgrammed preference metric vias
        vrfs.*.routingDisabled""",
    noise={"repeats other fields": "directlyConnected vrfs.*.allRoutesProgrammed* vrfs.*.defaultRouteState"},
)
IPV4_ROUTES = Command("show ip route vrf all | json", fields=_FIELDS)
IPV6_ROUTES = Command("show ipv6 route vrf all | json", fields=_FIELDS)

_LEARNED = ("bgp", "ospf", "isis", "rip")
_NO_GATEWAY = ("", "0.0.0.0", "::")


class _Via(Struct, rename="camel", gc=False, frozen=True):
    interface: str = ""
    nexthop_addr: str = ""
    vtep_addr: str = ""
    vni: int | None = None
    router_mac: str = ""
    egress_vrf: str = ""


class _Entry(Struct, rename="camel", gc=False, frozen=True):
    route_type: str
    route_action: str = "forward"
    route_leaked: bool = False
    hardware_programmed: bool = True
    kernel_programmed: bool = True
    preference: int | None = None
    metric: int | None = None
    vias: tuple[_Via, ...] = ()


class _Table(Struct, rename="camel"):
    routes: dict[str, Raw]
    routing_disabled: bool = False


class _Tables(Struct):
    vrfs: dict[str, _Table]


_ENTRY = Decoder(_Entry, strict=False)


def parse_routes(command: Command, outputs: Outputs) -> Alike[Route]:
    routes = Alike[Route]("prefix")
    for vrf, table in document(outputs, command, _Tables).vrfs.items():
        # Most routes are printed exactly as many others are.
        alike = defaultdict(list)
        for prefix, text in zip(table.routes, map(bytes, table.routes.values()), strict=True):
            if not prefix.startswith("fe80:"):
                alike[text].append(prefix)
        for text, prefixes in alike.items():
            for model, some in _models(vrf, _ENTRY.decode(text), prefixes, table.routing_disabled):
                routes.add(model, some)
    # EOS lists them in no order. Sorted, they are alike on every device, and take less room.
    for prefixes in routes.groups.values():
        prefixes.sort()
    return routes


def _models(vrf: str, entry: _Entry, prefixes: list[str], routing_disabled: bool) -> Iterator[tuple[Route, list[str]]]:
    """Over an unnumbered link, the route to the neighbour's loopback has no gateway but that address itself."""
    by_gateway = {"": prefixes}
    if any(not via.vtep_addr and via.nexthop_addr in _NO_GATEWAY for via in entry.vias):
        by_gateway = defaultdict(list)
        for prefix in prefixes:
            is_host = prefix.endswith("/128" if ":" in prefix else "/32")
            by_gateway[prefix.partition("/")[0] if is_host else ""].append(prefix)
    return ((_route(vrf, entry, on_link, routing_disabled), some) for on_link, some in by_gateway.items())


def _route(vrf: str, entry: _Entry, on_link: str, routing_disabled: bool) -> Route:
    """Without its prefix."""
    kind = entry.route_type.lower()
    protocol = next((name for name in _LEARNED if name in kind), "static" if kind == "droproute" else kind)
    vias = defaultdict(list)
    for via in entry.vias:
        vias[_next_hop(via, on_link if protocol in _LEARNED else "")].append(via)
    hops = tuple(sorted(vias))
    vrfs = tuple(vias[hop][0].egress_vrf for hop in hops)
    tunnels = tuple(_encapsulation(vias[hop]) for hop in hops)
    # The management port is not on the switching chip, and works in a VRF that does not route.
    by_kernel = bool(hops) and all(hop.interface.startswith("Management") for hop in hops)
    flags = {"leaked": entry.route_leaked, "not in the kernel": not entry.kernel_programmed and not by_kernel}
    return Route(
        vrf=vrf,
        prefix="",
        protocol=protocol,
        installed=entry.kernel_programmed if by_kernel else entry.hardware_programmed,
        next_hops=hops,
        discard=entry.route_action == "drop" or kind == "droproute" or any(hop.interface == "Null0" for hop in hops),
        next_hop_vrfs=vrfs if any(vrfs) else (),
        next_hop_attributes=tunnels if any(tunnels) else (),
        unusable=hops if routing_disabled and not by_kernel else (),
        # Only newer releases give these for a connected route.
        distance=None if protocol == "connected" else entry.preference,
        metric=None if protocol == "connected" else entry.metric,
        attributes=joined(name for name, is_set in flags.items() if is_set),
        hardware="offloaded" if entry.hardware_programmed and not by_kernel else "",
    )


def _encapsulation(vias: list[_Via]) -> str:
    """The members of an MLAG pair share a VTEP, and each may have its own router MAC."""
    tunnels = [via for via in vias if via.vtep_addr]
    macs = {f"{ROUTER_MAC} {via.router_mac}" for via in tunnels if via.router_mac}
    return joined(macs | {f"VNI {via.vni}" for via in tunnels})


def _next_hop(via: _Via, on_link: str) -> NextHop:
    if via.vtep_addr:
        return NextHop(TUNNEL, via.vtep_addr)
    gateway = "" if via.nexthop_addr in _NO_GATEWAY else via.nexthop_addr
    cabled = via.interface.startswith(("Ethernet", "Port-Channel"))
    return NextHop(via.interface, gateway or (on_link if cabled else ""))
