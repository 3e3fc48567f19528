"""The MAC table: hosts on the device's own ports."""

from collections.abc import Iterator

from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, mac_address, whole_document
from snapval.platforms.eos.interfaces import INTERFACES, ports
from snapval.platforms.eos.vnis import bridged_vnis
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs
from snapval.state import LocalMac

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
        vnis = {vlan: vni for port in outputs.once(ports).values() for vlan, vni in bridged_vnis(port).items()}
    for entry in entries:
        if entry.vlan_id in vnis and entry.interface.startswith(("Ethernet", "Port-Channel")):
            # Which member of an MLAG pair learns a host, `dynamic` or `peerDynamic`, is chance.
            flags = "static" if "static" in entry.entry_type.lower() else ""
            yield LocalMac(
                vnis[entry.vlan_id], mac_address(entry.mac_address), entry.interface, entry.vlan_id, flags=flags
            )
