"""The MAC tables: hosts on the device's own ports, and hosts behind other VTEPs."""

from collections.abc import Iterator

from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import added, document, mac_address, whole_document
from snapval.platforms.eos.evpn_routes import parse_routes
from snapval.platforms.eos.interfaces import INTERFACES, ports
from snapval.platforms.eos.vnis import bridged_vnis
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Unsupported
from snapval.state import LocalMac, RemoteMac

_FIELDS = Fields(
    document=whole_document,
    entries="unicastTable.tableEntries",
    columns="macAddress vlanId interface entryType",
    counters="moves lastMove",
    noise={
        "comes and goes with the receivers": "multicastTable",
        "is in the configuration": "disabledMacLearningVlans",
    },
)
MACS = Command("show mac address-table | json", fields=_FIELDS)
REMOTE_MACS = added(
    "show vxlan address-table",
    entries="addresses",
    columns="macAddress vlanId vtep vteps",
    counters="moves lastMove",
    noise={"is always the tunnel": "interface", "shows as an EVPN route, or as none": "addrType"},
)


class _Entry(Struct, rename="camel", gc=False):
    mac_address: str
    vlan_id: int
    interface: str = ""
    entry_type: str = ""


class _Entries(Struct, rename="camel"):
    table_entries: list[_Entry]


class _Macs(Struct, rename="camel"):
    unicast_table: _Entries


def parse_macs(outputs: Outputs) -> Iterator[LocalMac]:
    entries = document(outputs, MACS, _Macs).unicast_table.table_entries
    if outputs.device is None and outputs.optional(INTERFACES) is None:  # A saved table does not name the VNIs.
        vnis = {entry.vlan_id: 0 for entry in entries}
    else:
        vnis = _vnis_by_vlan(outputs)
    for entry in entries:
        if entry.vlan_id in vnis and entry.interface.startswith(("Ethernet", "Port-Channel")):
            # Which member of an MLAG pair learns a host, `dynamic` or `peerDynamic`, is chance.
            flags = "static" if "static" in entry.entry_type.lower() else ""
            yield LocalMac(
                vnis[entry.vlan_id], mac_address(entry.mac_address), entry.interface, entry.vlan_id, flags=flags
            )


class _Remote(Struct, rename="camel", gc=False):
    mac_address: str
    vlan_id: int
    vtep: str = ""
    vteps: tuple[str, ...] = ()


class _Remotes(Struct):
    addresses: list[_Remote]


def parse_remote_macs(outputs: Outputs) -> list[RemoteMac]:
    """The router MACs in the VLANs of layer-3 VNIs are left out."""
    if not (vnis := _vnis_by_vlan(outputs)):
        return []
    entries = [each for each in document(outputs, REMOTE_MACS, _Remotes).addresses if each.vlan_id in vnis]
    # EOS lists every VTEP of a multihomed host, and not its segment. One that advertises the host stands for all.
    routes = outputs.once(parse_routes) if any(each.vteps[1:] for each in entries) else ()
    advertised = {(route.mac, route.vtep) for route in routes if route.mac and route.via}
    rows = []
    for entry in entries:
        if not (vteps := entry.vteps or entry.vtep.split()):
            raise Unsupported(f"'{REMOTE_MACS.text}' names no VTEP for {entry.mac_address}")
        mac = mac_address(entry.mac_address)
        rows.append(RemoteMac(vnis[entry.vlan_id], mac, min(vteps, key=lambda at: ((mac, at) not in advertised, at))))
    return sorted(rows, key=lambda row: (row.vtep, row.vni, row.mac))


def _vnis_by_vlan(outputs: Outputs) -> dict[int, int]:
    return {vlan: vni for port in outputs.once(ports).values() for vlan, vni in bridged_vnis(port).items()}
