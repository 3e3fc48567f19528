"""VNIs, which EOS shows as part of its VXLAN interface, and the hosts in them."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, mac_address
from snapval.platforms.eos.config import route_targets
from snapval.platforms.eos.interfaces import INTERFACES, Port, ports, vrf_of
from snapval.platforms.platform import Outputs
from snapval.state import LocalMac, Vni

MACS = Command("show mac address-table | json")

TUNNEL = "Vxlan1"


def parse_vnis(outputs: Outputs) -> Iterator[Vni]:
    for name, port in outputs.once(ports).items():
        if port.hardware == "vxlan":
            targets = route_targets(outputs)
            for owner, vni in _vnis(outputs, name, port):
                imported, exported = (tuple(sorted(targets.get((owner, way), ()))) for way in ("import", "export"))
                yield replace(vni, import_targets=imported, export_targets=exported)


def _vnis(outputs: Outputs, name: str, port: Port) -> Iterator[tuple[int | str, Vni]]:
    """Each with its VLAN or its VRF."""
    vtep = None if port.src_ip_addr == "0.0.0.0" else port.src_ip_addr
    tunnel = Vni(0, "l2", state="up" if port.up else "down", vtep=vtep, interface=name)
    for vlan, number in _bridged(port).items():
        gateway, floods = f"Vlan{vlan}", port.vlan_to_vtep_list.get(vlan)
        remote = (*floods.remote_vtep_addr, *floods.remote_vtep_addr6) if floods else ()
        svi, vrf = gateway if gateway in outputs.once(ports) else None, outputs.once(vrf_of).get(gateway)
        yield vlan, replace(tunnel, vni=number, vrf=vrf, svi=svi, remote_vteps=tuple(sorted(remote)), vlan=vlan)
    for tenant, number in port.vrf_to_vni_map.items():
        # Its VLAN is only borrowed, so the tunnel stands in as the interface by which the tenant's routes leave.
        yield tenant, replace(tunnel, vni=number, type="l3", vrf=tenant, svi=name)


def _bridged(port: Port) -> dict[int, int]:
    routed = set(port.vrf_to_vni_map.values())
    bindings = port.vlan_to_vni_map.items()
    return {vlan: each.vni for vlan, each in bindings if each.source != "evpn" and each.vni not in routed}


class _Entry(Struct, rename="camel", gc=False):
    mac_address: str
    vlan_id: int
    interface: str = ""


class _Entries(Struct, rename="camel"):
    table_entries: list[_Entry]


class _Macs(Struct, rename="camel"):
    unicast_table: _Entries


def parse_macs(outputs: Outputs) -> Iterator[LocalMac]:
    entries = document(outputs, MACS, _Macs).unicast_table.table_entries
    if outputs.device is None and outputs.optional(INTERFACES) is None:  # A saved table does not name the VNIs.
        vnis = {entry.vlan_id: 0 for entry in entries}
    else:
        vnis = {vlan: vni for port in outputs.once(ports).values() for vlan, vni in _bridged(port).items()}
    for entry in entries:
        if entry.vlan_id in vnis and entry.interface.startswith(("Ethernet", "Port-Channel")):
            yield LocalMac(vnis[entry.vlan_id], mac_address(entry.mac_address), entry.interface)
