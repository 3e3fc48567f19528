"""The forwarding databases (FDB) of the VXLAN devices, and whether their bridges lead to them."""

from collections import defaultdict
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.kernel.iproute2 import json_of, links, links_of_kind
from snapval.platforms.kernel.next_hops import next_hops_by_id
from snapval.platforms.linux.switching import TUNNELS, tunnel_vlans
from snapval.platforms.platform import Outputs
from snapval.state import KernelMac
from snapval.state.alike import Alike
from snapval.state.kernel import FLOOD_MAC

FDB = Command(
    "bridge -j fdb show",
    bulky=True,
    added=True,
    fields=Fields(
        columns="mac ifname dst src_vni vni port nhid master state vlan",
        noise={
            "how the entry was learned, or whether the hardware has it too": "flags",
            "the underlay's routes decide": "viaIf linkNetNsId",
        },
    ),
)


class _Entry(Struct, gc=False):
    mac: str
    ifname: str = ""
    dst: str = ""
    src_vni: int | None = None
    """The VNI, on a single VXLAN device that serves several."""
    vni: int | None = None
    port: int | None = None
    nhid: int | None = None
    master: str = ""
    """Set in a bridge's entry, and not in the VXLAN device's own."""
    state: str = ""
    vlan: int | None = None


_TUNNEL = attrgetter("ifname", "dst", "src_vni", "vni", "port", "nhid")
_ENTRIES = msgspec.json.Decoder(list[_Entry])


def parse_fdb(outputs: Outputs) -> Alike[KernelMac]:
    """Local MACs are left to zebra's table. On SONiC only the ASIC has them."""
    entries, tunnels = _ENTRIES.decode(json_of(outputs, FDB)), links_of_kind(outputs, "vxlan")
    objects = next_hops_by_id(outputs) if any(each.nhid for each in entries) else None
    bridges = {link["ifname"]: link.get("master") for link in links(outputs)}
    vlans = _vlans(outputs)
    # A device that serves one VNI is in one VLAN. Of one that serves several, only the entry in the VNI's VLAN counts.
    bridged = {(each.ifname, each.mac, each.vlan if each.ifname in vlans else None) for each in entries if each.master}
    # A permanent entry is one of the device's own MACs, such as a gateway's that other VTEPs advertise too.
    elsewhere = {
        (each.master, each.mac, vlan): "" if each.state == "permanent" else each.ifname
        for each in entries
        if each.master and each.ifname not in tunnels
        for vlan in (each.vlan, None)
    }
    macs: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    for entry in entries:
        if entry.dst or entry.nhid:
            macs[_TUNNEL(entry)].append(entry.mac)
    rows = Alike[KernelMac]("mac")
    for (device, dst, src_vni, dst_vni, udp_port, nhid), listed in macs.items():
        if not (vni := src_vni or tunnels.get(device, {}).get("id")):
            continue
        group: tuple[str, ...] | None = ()
        if nhid:
            group = None if objects is None else tuple(sorted(hop.address for hop in objects.get(nhid, ())))
        vlan = vlans[device].get(vni) if device in vlans else None
        other_vni = f" vni {dst_vni}" if dst_vni not in (None, vni) else ""
        vtep = dst + other_vni + (f" port {udp_port}" if udp_port else "")
        by_port = defaultdict(list)
        for mac in listed:
            reached = (device, mac, vlan) in bridged or mac == FLOOD_MAC
            by_port["" if reached else elsewhere.get((bridges.get(device) or "", mac, vlan))].append(mac)
        for port, sent_there in by_port.items():
            rows.add(KernelMac(vni, "", vtep, group, port), sent_there)
    return rows


def _vlans(outputs: Outputs) -> dict[str, dict[int, int]]:
    """By VXLAN device that serves several VNIs, and by VNI."""
    is_needed = any(link.get("linkinfo", {}).get("info_slave_data", {}).get("vlan_tunnel") for link in links(outputs))
    mapped = tunnel_vlans(outputs.optional(TUNNELS) or b"[]") if is_needed else {}
    return {name: {vni: vlan for vlan, vni in pairs} for name, pairs in mapped.items() if pairs}
