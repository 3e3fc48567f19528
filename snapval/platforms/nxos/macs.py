"""The hosts in the VLANs that have a VNI: on the device's own ports, and behind other VTEPs."""

from collections import defaultdict
from contextlib import suppress
from typing import Any, NamedTuple

from snapval.platforms.fields import Fields
from snapval.platforms.nxos.answers import as_json, ask_expecting, document_of, number, port_name, with_colons
from snapval.platforms.nxos.evpn_routes import parse_routes
from snapval.platforms.nxos.vnis import parse_vnis
from snapval.platforms.nxos.vpc import parse_pair
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import LocalMac, RemoteMac
from snapval.state.alike import Alike
from snapval.state.evpn import AUTO_DISCOVERY_ROUTE, HOST_ROUTE

TABLE = as_json(
    "show mac address-table",
    Fields(
        entries="TABLE_mac_address.ROW_mac_address",
        columns="disp_mac_addr disp_vlan disp_port disp_type disp_is_static",
        counters="disp_age",
        noise={"repeats the configuration": "disp_is_secure disp_is_ntfy"},
        document=document_of(),
    ),
    added=True,
)
_PEER_LINK = "vPC Peer-Link"
_GATEWAY = "(R)"


class _Hosts(NamedTuple):
    """Those that differ only in their MAC."""

    vni: int
    vlan: int
    port: str
    is_static: bool
    macs: list[str]


def _hosts(outputs: Outputs) -> list[_Hosts]:
    try:
        vnis = {row.vlan: row.vni for row in outputs.once(parse_vnis) if row.type == "l2" and row.vlan}
    except Unsupported:
        if outputs.device:
            raise
        vnis = dict.fromkeys(range(4095), 0)  # `snapval parse` cannot know them.
    if not vnis:
        return []
    alike: dict[tuple[Any, Any, bool], list[Any]] = defaultdict(list)
    # Early virtual switches keep their MACs elsewhere, and print nothing.
    for row in ask_expecting(outputs, TABLE).table("mac_address"):
        is_static = row.get("disp_type") == "static" or row.get("disp_is_static") == "enabled"
        alike[row["disp_vlan"], row.get("disp_port"), is_static].append(row.get("disp_mac_addr"))
    return [
        _Hosts(vnis[vlan], vlan, port, is_static, list(map(with_colons, macs)))
        for (printed, port, is_static), macs in alike.items()
        if (vlan := number(printed)) and vlan in vnis and not port.endswith(_GATEWAY)
    ]


def parse_local(outputs: Outputs) -> Alike[LocalMac]:
    found = Alike[LocalMac]("mac")
    for vni, vlan, port, is_static, macs in outputs.once(_hosts):
        if not port.startswith(("nve", "Vlan", "sup-")):
            name = outputs.once(_peer_link) if port == _PEER_LINK else port_name(port)
            found.add(LocalMac(vni, "", name, vlan, flags="static" if is_static else ""), macs)
    return found


def _peer_link(outputs: Outputs) -> str:
    return next((pair.peer_link for pair in parse_pair(outputs) if pair.peer_link), _PEER_LINK)


def parse_remote(outputs: Outputs) -> Alike[RemoteMac]:
    found = Alike[RemoteMac]("mac")
    for vni, _, port, _, macs in outputs.once(_hosts):
        # As in `nve1(192.0.2.1)`, with several addresses for a multihomed host.
        if port.startswith("nve") and (vteps := port.partition("(")[2].rstrip(")").replace(",", " ").split()):
            segments = outputs.once(_segments)
            found.add(RemoteMac(vni, "", min(vteps)), (mac for mac in macs if mac not in segments))
            for mac in filter(segments.__contains__, macs):
                # A host that has just moved is on two. Which one is named must not depend on the order of the routes.
                esi = min((esi for esi, members in segments[mac].items() if not members.isdisjoint(vteps)), default="")
                found.add(RemoteMac(vni, "", "" if esi else min(vteps), esi), [mac])
    return found


def _segments(outputs: Outputs) -> dict[str, dict[str, set[str]]]:
    """By MAC, the Ethernet segments that its routes name, each with its VTEPs. The MAC table names only VTEPs."""
    members: dict[str, set[str]] = defaultdict(set)
    found: dict[str, dict[str, set[str]]] = defaultdict(dict)
    with suppress(Unreadable):  # The table of routes reports it.
        for route, identities in outputs.once(parse_routes).groups.items():
            for kind, _, mac, _, segment in identities:
                if kind == AUTO_DISCOVERY_ROUTE:
                    members[segment].add(route.vtep)
                elif kind == HOST_ROUTE and route.esi:
                    members[route.esi].add(route.vtep)
                    found[mac][route.esi] = members[route.esi]
    return found
