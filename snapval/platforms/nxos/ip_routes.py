"""The IPv4 and IPv6 routing tables of every VRF."""

import re
from collections.abc import Iterator, Sequence
from ipaddress import IPv6Address, IPv6Network
from typing import NamedTuple

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import Answer, as_json, ask, flag, port_name, rows, sections
from snapval.platforms.nxos.config import is_unconfigured
from snapval.platforms.nxos.vnis import parse_vnis
from snapval.platforms.platform import Outputs, Unsupported
from snapval.state import NextHop, Route
from snapval.state.routing import DEFAULT_VRF

IPV4_ROUTES = (*as_json("show ip route vrf all"), Command("show ip route vrf all"))
IPV6_ROUTES = (*as_json("show ipv6 route vrf all"), Command("show ipv6 route vrf all"))

# The device's own addresses, and neighbours that come and go with ARP or with a gateway's role.
_NOT_ROUTES = {"local", "broadcast", "am", "hmm", "icmpv6", "hsrp", "vrrp", "vrrp_engine", "vrrpv3", "glbp"}
_PROTOCOLS = {"direct": "connected", "ospfv3": "ospf6"}
# ntc-templates' template has no IPv6, and does not say which paths are in use.
_TABLE = r'IP(?:v6)? Rout\w+ Table for VRF "(.+)"'
_PREFIX = r"(\S+/\d+), ubest/mbest: (\d+)/"
_PATH = re.compile(r"^\s*(\**)via ([^,\s]+)(?:, ([^,\[\s]+))?, \[\d+/\d+\], [^,]+, ([\w-]+)", re.MULTILINE)


class _Path(NamedTuple):
    best: bool
    address: str
    vrf: str
    """In which the address is looked up, if that is not the route's own."""
    interface: str
    client: str

    @property
    def protocol(self) -> str:
        name = self.client.partition("-")[0]
        return _PROTOCOLS.get(name, name)


def parse_routes(forms: Sequence[Command], outputs: Outputs) -> Iterator[Route]:
    answer = ask(outputs, forms)
    if not answer.text and forms is IPV6_ROUTES and is_unconfigured(outputs, "ipv6 address "):
        return
    svis = outputs.once(_tenant_svis)
    for vrf, prefix, paths in _json_prefixes(answer) if answer.is_json else _text_prefixes(answer):
        best = [path for path in paths if path.best]
        candidates = [path for path in best or paths if path.protocol not in _NOT_ROUTES]
        if candidates and not prefix.startswith("fe80:"):
            protocol = min(path.protocol for path in candidates)
            hops = {_next_hop(path, svis.get(vrf, "")) for path in candidates if path.best}
            # NX-OS writes the default as 0::/0.
            spelt = str(IPv6Network(prefix, strict=False)) if ":" in prefix else prefix
            yield Route(vrf, spelt, protocol, bool(best), tuple(sorted(hops)))


def _tenant_svis(outputs: Outputs) -> dict[str, str]:
    try:
        return {vni.vrf: vni.svi for vni in outputs.once(parse_vnis) if vni.type == "l3" and vni.vrf and vni.svi}
    except Unsupported:
        return {}


def _next_hop(path: _Path, tenant_svi: str) -> NextHop:
    if path.protocol == "connected":
        return NextHop(port_name(path.interface))
    address = path.address
    if address.startswith("::ffff:"):
        address = str(IPv6Address(address).ipv4_mapped or address)
    # NX-OS names no interface for a route through a tunnel. Other platforms name the layer-3 VNI's.
    tunnelled = path.protocol == "bgp" and path.vrf == DEFAULT_VRF
    return NextHop(port_name(path.interface) or (tenant_svi if tunnelled else ""), address)


def _json_prefixes(answer: Answer) -> Iterator[tuple[str, str, list[_Path]]]:
    for vrf in answer.table("vrf"):
        for route in rows(vrf, "addrf", "prefix"):
            paths = [
                _Path(
                    flag(row.get("ubest")),
                    row.get("ipnexthop") or row.get("ipv6nexthop", ""),
                    str(row.get("nexthop-vrf-name", "")),
                    row.get("ifname", ""),
                    row["clientname"],
                )
                for row in rows(route, "path")
                # Some releases give each tunnel's details a row of their own.
                if "clientname" in row
            ]
            yield str(vrf["vrf-name-out"]), route.get("ipprefix") or route["ipv6prefix"], paths


def _text_prefixes(answer: Answer) -> Iterator[tuple[str, str, list[_Path]]]:
    _, *tables = re.split(_TABLE, answer.text)
    if not tables:
        raise answer.unreadable("is no routing table")
    for vrf, table in zip(tables[::2], tables[1::2], strict=True):
        for block in sections(r"[0-9a-f]*[.:][0-9a-f.:]*/", table):
            heading, paths = re.match(_PREFIX, block), [_text_path(*found) for found in _PATH.findall(block)]
            if not heading or not paths or sum(path.best for path in paths) < int(heading[2]):
                raise answer.unreadable(f"lacks paths to {block.partition(',')[0]} in VRF {vrf}")
            yield vrf, heading[1], paths


def _text_path(stars: str, target: str, interface: str, client: str) -> _Path:
    address, _, vrf = target.partition("%")
    if not re.fullmatch(r"[0-9a-f]*[.:][0-9a-f.:]*", address):
        address, interface = "", target
    # Two stars mark the choice for multicast.
    return _Path(len(stars) % 2 == 1, address, vrf.removesuffix(":IPv4"), interface, client)
