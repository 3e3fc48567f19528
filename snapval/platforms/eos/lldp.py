"""LLDP neighbours."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, mac_address, whole_document
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs
from snapval.state import LldpNeighbor

_FIELDS = Fields(
    document=whole_document,
    entries="lldpNeighbors.*.lldpNeighborInfo",
    columns="systemName neighborInterfaceInfo.interfaceId neighborInterfaceInfo.maxFrameSize",
    details="""systemCapabilities neighborInterfaceInfo.portVlanId neighborInterfaceInfo.linkAggregationStatus
        neighborInterfaceInfo.autoNegCapability""",
    counters="chassisId managementAddresses last*Time neighborDiscoveryTime",
    noise={
        "how a value is written": "chassisIdType neighborInterfaceInfo.interfaceId?*",
        "follows the neighbour's software": """systemDescription ttl neighborInterfaceInfo.unknown*Tlvs
            neighborInterfaceInfo.medInfo neighborInterfaceInfo.protocolIdentityInfo""",
        "renumbered by a restart": "neighborInterfaceInfo.linkAggregationInterfaceId",
        "repeats the far port's own row": """neighborInterfaceInfo.interfaceDescription neighborInterfaceInfo.vlanNames
            neighborInterfaceInfo.operMauType neighborInterfaceInfo.autoNegAdvertisedCapabilities""",
    },
)
_BRIEF_FIELDS = Fields(
    document=whole_document,
    entries="lldpNeighbors",
    columns="port neighborDevice neighborPort",
    counters="tables*",
    noise={"follows the neighbour's software": "ttl"},
)
LLDP = Command("show lldp neighbors detail | json", fields=_FIELDS)
BRIEF_LLDP = Command("show lldp neighbors | json", fields=_BRIEF_FIELDS)

_DOTTED_MAC = re.compile(r"[0-9a-f]{4}\.[0-9a-f]{4}\.[0-9a-f]{4}")


class _RemotePort(Struct, rename="camel"):
    interface_id: str
    interface_id_type: str = ""
    interface_description: str = ""
    max_frame_size: int = 0


class _ManagementAddress(Struct):
    address: str


class _Neighbor(Struct, rename="camel"):
    chassis_id: str
    neighbor_interface_info: _RemotePort
    system_name: str = ""
    management_addresses: list[_ManagementAddress] = []


class _Heard(Struct, rename="camel"):
    lldp_neighbor_info: list[dict[str, Any]]


class _BriefNeighbor(Struct, rename="camel"):
    port: str
    neighbor_device: str
    neighbor_port: str


class _Lldp(Struct, rename="camel"):
    lldp_neighbors: dict[str, _Heard] | list[_BriefNeighbor]


def parse_lldp(outputs: Outputs) -> list[LldpNeighbor]:
    heard = document(outputs, outputs.first_known([LLDP, BRIEF_LLDP]), _Lldp).lldp_neighbors
    if isinstance(heard, list):
        return [LldpNeighbor(each.port, each.neighbor_device, each.neighbor_port) for each in heard]
    return [_neighbor(port, neighbor) for port, each in heard.items() for neighbor in each.lldp_neighbor_info]


def _neighbor(port: str, entry: dict[str, Any]) -> LldpNeighbor:
    neighbor = msgspec.convert(entry, _Neighbor, strict=False)
    remote = neighbor.neighbor_interface_info
    chassis, far_port = _identifier(neighbor.chassis_id), remote.interface_id.strip('"')
    # lldpd identifies a port by its MAC, and Junos by its index. Both put the name in the description.
    if remote.interface_id_type == "macAddress" or far_port.isdigit():
        far_port = remote.interface_description or _identifier(far_port)
    addresses = tuple(each.address for each in neighbor.management_addresses)
    return LldpNeighbor(
        port,
        neighbor.system_name or chassis,
        far_port,
        chassis,
        addresses,
        _FIELDS.details(entry),
        remote.max_frame_size or None,
    )


def _identifier(text: str) -> str:
    return mac_address(text) if _DOTTED_MAC.fullmatch(text) else text.strip('"')
