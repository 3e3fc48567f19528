"""The IPv4 and IPv6 routing tables of every VRF."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from ipaddress import IPv6Address
from typing import NamedTuple

from msgspec import convert, json, to_builtins
from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields, under
from snapval.platforms.nxos.answers import (
    Answer,
    Entry,
    ask,
    document_of,
    flag,
    json_or_text,
    number,
    port_name,
    sections,
    table_of,
)
from snapval.platforms.nxos.config import is_unconfigured
from snapval.platforms.nxos.typed_tables import holder_type, row_type, typed_rows
from snapval.platforms.nxos.vnis import parse_vnis
from snapval.platforms.platform import Outputs, Unsupported
from snapval.platforms.values import usual_prefix
from snapval.state import NextHop, Route, Vni
from snapval.state.alike import Alike
from snapval.state.attributes import joined
from snapval.state.routing import DEFAULT_VRF

# The device's own addresses, and neighbours that come and go with ARP or with a gateway's role.
_NOT_ROUTES = {"local", "broadcast", "am", "hmm", "icmpv6", "hsrp", "vrrp", "vrrp_engine", "vrrpv3", "glbp"}
_PROTOCOLS = {"direct": "connected", "ospfv3": "ospf6"}
_DISCARD = "Null0"
# ntc-templates' template has no IPv6, and does not say which paths are in use.
_TABLE = r'IP(?:v6)? Rout\w+ Table for VRF "(.+)"'
_PREFIX = re.compile(r"(\S+/\d+), ubest/mbest: (\d+)/\d+(.*)")
_PATH = re.compile(r"^\s*(\**)via ([^,\s]+)(?:, ([^,\[\s]+))?, \[(\d+)/(\d+)\], [^,]+, ([\w-]+)(.*)", re.MULTILINE)
_REMARK = re.compile(r"(tag|segid|tunnelid|encap):? (\w+)|([A-Za-z][\w-]*)")
_TYPES = ("intra", "inter", "type-1", "type-2", "internal", "external", "discard", "L1", "L2")


def _document(answer: Answer) -> Entry:
    if answer.is_json:
        return answer.document
    _, *tables = re.split(_TABLE, answer.text)
    if not tables:
        raise answer.unreadable("is no routing table")
    vrfs = []
    for vrf, table in zip(tables[::2], tables[1::2], strict=True):
        routes = [_text_route(answer, vrf, block) for block in sections(r"[0-9a-f]*[.:][0-9a-f.:]*/", table)]
        vrfs.append({"vrf-name-out": vrf, **table_of("addrf", [table_of("prefix", routes)])})
    return table_of("vrf", vrfs)


def _text_route(answer: Answer, vrf: str, block: str) -> Entry:
    heading, paths = _PREFIX.match(block), list(map(_text_path, _PATH.findall(block)))
    if not heading or not paths or sum(path["ubest"] for path in paths) < int(heading[2]):
        raise answer.unreadable(f"lacks paths to {block.partition(',')[0]} in VRF {vrf}")
    marks = dict.fromkeys(heading[3].replace(",", " ").split(), True)
    return {"ipprefix": heading[1], **marks, **table_of("path", list(map(dict, paths)))}


@lru_cache(maxsize=4096)
def _text_path(found: tuple[str, ...]) -> Entry:
    stars, target, interface, preference, metric, client, remarks = found
    address, _, vrf = target.partition("%")
    if not re.fullmatch(r"[0-9a-f]*[.:][0-9a-f.:]*", address):
        address, interface = "", target
    path = {
        "ubest": len(stars) % 2 == 1,  # Two stars mark the choice for multicast.
        "ipnexthop": address,
        "nexthop-vrf-name": vrf.removesuffix(":IPv4"),
        "ifname": interface,
        "pref": preference,
        "metric": metric,
        "clientname": client,
    }
    for name, value, word in _REMARK.findall(remarks):
        path |= {name: value} if name else {"type": word} if word in _TYPES else {word: True}
    return path


_COMPARED = (
    *("ubest", "ipnexthop", "ipv6nexthop", "nexthop-vrf-name", "ifname", "clientname"),
    *("pref", "metric", "type", "tag", "segid", "encap", "stale", "unres"),
)
_FIELDS = Fields(
    entries="TABLE_vrf.*.TABLE_addrf.*.TABLE_prefix.*",
    columns="TABLE_vrf.*.vrf-name-out ipprefix ipv6prefix pending" + under("TABLE_path.*", " ".join(_COMPARED)),
    counters=under("TABLE_path.*", "uptime"),
    noise={
        "repeats the paths": "TABLE_vrf.*.TABLE_addrf.*.addrf attached ucast-nhops",
        "repeats the next hop": under("TABLE_path.*", "tunnelid evpn"),
        "for multicast": "mcast-nhops" + under("TABLE_path.*", "mbest"),
    },
    document=document_of(_document),
)
IPV4_ROUTES = json_or_text("show ip route vrf all", _FIELDS)
IPV6_ROUTES = json_or_text("show ipv6 route vrf all", _FIELDS)


class _Hop(NamedTuple):
    hop: NextHop
    vrf: str
    attributes: str
    unresolved: bool


_PREFIX_ROW = holder_type("path", row_type(_COMPARED), ipv4="ipprefix", ipv6="ipv6prefix", pending="pending")
_TABLES = holder_type("vrf", holder_type("addrf", holder_type("prefix", _PREFIX_ROW), name="vrf-name-out"))


def parse_routes(forms: Sequence[Command], outputs: Outputs) -> Alike[Route]:
    answer, routes = ask(outputs, forms), Alike[Route]("prefix")
    if not answer.text and forms is IPV6_ROUTES and is_unconfigured(outputs, "ipv6 address "):
        return routes
    tenants = outputs.once(_tenants)
    whole = json.decode(answer.text, type=_TABLES) if answer.is_json else convert(_document(answer), _TABLES)
    if whole.table is None:
        raise answer.unreadable("has no TABLE_vrf")
    for table in typed_rows(whole.table):
        # Most prefixes have the same paths as many others.
        alike = defaultdict(list)
        for family in typed_rows(table.table):
            for entry in typed_rows(family.table):
                alike[entry.table, entry.pending].append(entry.ipv4 or entry.ipv6)
        if table.name is None or not all(map(all, alike.values())):
            raise answer.unreadable("has a VRF or a route with no name")
        vrf = str(table.name)
        for (paths, pending), prefixes in alike.items():
            if model := _route(vrf, to_builtins(typed_rows(paths)), tenants.get(vrf)):
                routes.add(replace(model, hardware="queued") if flag(pending) else model, _spelled(prefixes))
    return routes


def _spelled(prefixes: list[str]) -> list[str]:
    """NX-OS writes the IPv6 default as 0::/0."""
    return [
        usual_prefix(each, strict=False) if ":" in each else each for each in prefixes if not each.startswith("fe80:")
    ]


def _tenants(outputs: Outputs) -> dict[str, Vni]:
    try:
        return {vni.vrf: vni for vni in outputs.once(parse_vnis) if vni.type == "l3" and vni.vrf}
    except Unsupported:
        return {}


def _protocol(path: Entry) -> str:
    name: str = path["clientname"].partition("-")[0]
    return _PROTOCOLS.get(name, name)


def _route(vrf: str, listed: list[Entry], tenant: Vni | None) -> Route | None:
    """Without its prefix."""
    paths: list[Entry] = []
    for path in listed:
        if "clientname" in path:
            paths.append(path)
        elif paths:  # Some releases give a tunnel's details a row of their own, after its path.
            paths[-1] = path | paths[-1]
    best = [path for path in paths if flag(path.get("ubest"))]
    if not (chosen := [path for path in best or paths if _protocol(path) not in _NOT_ROUTES]):
        return None
    hops = sorted({each.hop: each for each in (_hop(path, vrf, tenant) for path in chosen if best)}.values())
    vrfs, attributes = tuple(each.vrf for each in hops), tuple(each.attributes for each in hops)
    return Route(
        vrf,
        "",
        min(map(_protocol, chosen)),
        bool(best),
        tuple(each.hop for each in hops),
        discard=all(path.get("ifname") == _DISCARD for path in chosen),
        next_hop_vrfs=vrfs if any(vrfs) else (),
        next_hop_attributes=attributes if any(attributes) else (),
        unusable=tuple(each.hop for each in hops if each.unresolved),
        distance=_highest(chosen, "pref"),
        metric=_highest(chosen, "metric"),
        attributes=joined({each for path in chosen for each in _attributes(path)}),
    )


def _highest(paths: list[Entry], name: str) -> int | None:
    return max((value for path in paths if (value := number(path.get(name))) is not None), default=None)


def _attributes(path: Entry) -> Iterator[str]:
    if "type" in path:
        yield path["type"]
    # BGP's tag is the AS number of the peer, which its session has.
    if number(path.get("tag")) and _protocol(path) != "bgp":
        yield f"tag {path['tag']}"
    if flag(path.get("stale")):
        yield "stale"


def _hop(path: Entry, vrf: str, tenant: Vni | None) -> _Hop:
    interface, protocol = port_name(path.get("ifname", "")), _protocol(path)
    address = "" if protocol == "connected" else path.get("ipnexthop") or path.get("ipv6nexthop", "")
    if address.startswith("::ffff:"):
        address = str(IPv6Address(address).ipv4_mapped or address)
    resolved_in = str(path.get("nexthop-vrf-name", ""))
    # NX-OS names no interface for a route through a tunnel. Other platforms name the layer-3 VNI's, and no VRF.
    if protocol == "bgp" and resolved_in == DEFAULT_VRF and not interface and tenant and tenant.svi:
        interface, resolved_in = tenant.svi, ""
    # Only some forms give the VNI and the encapsulation, so the usual ones are left out.
    attributes = []
    if (vni := number(path.get("segid"))) and not (tenant and vni == tenant.vni):
        attributes.append(f"VNI {vni}")
    if path.get("encap", "VXLAN") != "VXLAN":
        attributes.append(f"encapsulation {path['encap']}")
    other_vrf = "" if resolved_in == vrf else resolved_in
    return _Hop(NextHop(interface, address), other_vrf, joined(attributes), flag(path.get("unres")))
