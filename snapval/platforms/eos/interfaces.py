"""Interfaces, and what LLDP hears on them."""

import re
from collections.abc import Iterator

from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, known, mac_address
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Interface, LldpNeighbor
from snapval.state.ports import PHYSICAL
from snapval.state.routing import DEFAULT_VRF

INTERFACES = Command("show interfaces | json")
VRFS = Command("show vrf | json")
LLDP = Command("show lldp neighbors detail | json")
BRIEF_LLDP = Command("show lldp neighbors | json")

_DOTTED_MAC = re.compile(r"[0-9a-f]{4}\.[0-9a-f]{4}\.[0-9a-f]{4}")
_KINDS = {"ethernet": PHYSICAL, "portChannel": "bond", "subinterface": "vlan"}


class _Ipv4(Struct, rename="camel"):
    address: str = "0.0.0.0"
    mask_len: int = 0


class _Ipv4s(Struct, rename="camel"):
    primary_ip: _Ipv4 = field(default_factory=_Ipv4)
    virtual_ip: _Ipv4 = field(default_factory=_Ipv4)
    secondary_ips_ordered_list: list[_Ipv4] = []
    virtual_secondary_ips_ordered_list: list[_Ipv4] = []
    unnumbered_intf: str = ""


class _Ipv6(Struct):
    address: str
    subnet: str = ""


class _Ipv6s(Struct, rename="camel"):
    link_local_ip6: _Ipv6 | None = None
    global_unicast_ip6s: list[_Ipv6] = []


class _Counters(Struct, rename="camel"):
    link_status_changes: int | None = None
    total_in_errors: int = 0
    total_out_errors: int = 0
    in_discards: int = 0
    out_discards: int = 0


class _Binding(Struct):
    vni: int
    source: str = ""


class _FloodList(Struct, rename="camel"):
    remote_vtep_addr: list[str] = []
    remote_vtep_addr6: list[str] = []


class Port(Struct, rename="camel"):
    line_protocol_status: str
    hardware: str
    interface_status: str = ""
    mtu: int = 0
    bandwidth: float = 0
    description: str = ""
    burned_in_address: str = ""
    physical_address: str = ""
    auto_negotiate: str = "unknown"
    interface_membership: str = ""
    interface_address: list[_Ipv4s] = []
    interface_address_ip6: _Ipv6s = field(default_factory=_Ipv6s)
    interface_counters: _Counters | None = None
    # The rest is of Vxlan1.
    src_ip_addr: str = "0.0.0.0"
    vlan_to_vni_map: dict[int, _Binding] = {}
    vrf_to_vni_map: dict[str, int] = {}
    vlan_to_vtep_list: dict[int, _FloodList] = {}
    data_path_learning_mode: bool | None = None

    @property
    def up(self) -> bool:
        return self.line_protocol_status == "up"


class _Ports(Struct):
    interfaces: dict[str, Port]


class _Vrf(Struct):
    interfaces: list[str] = []


class _Vrfs(Struct):
    vrfs: dict[str, _Vrf]


def ports(outputs: Outputs) -> dict[str, Port]:
    if not (found := document(outputs, INTERFACES, _Ports).interfaces):
        raise Unreadable(f"'{INTERFACES.text}' lists no interface")
    return found


def vrf_of(outputs: Outputs) -> dict[str, str]:
    """For each interface outside the default VRF."""
    vrfs = {} if outputs.optional(VRFS) is None else document(outputs, VRFS, _Vrfs).vrfs
    return {name: vrf for vrf, members in vrfs.items() if vrf != DEFAULT_VRF for name in members.interfaces}


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    found, vrfs = outputs.once(ports), outputs.once(vrf_of)
    # EOS borrows a VLAN for each layer-3 VNI, and may borrow another after a restart.
    # A file that is parsed alone is compared with nothing, and keeps them.
    bindings = (each for port in found.values() for each in port.vlan_to_vni_map.items() if outputs.device)
    borrowed = {f"Vlan{vlan}" for vlan, binding in bindings if binding.source == "evpn"}
    return (_interface(name, port, vrfs.get(name)) for name, port in found.items() if name not in borrowed)


def _interface(name: str, port: Port, vrf: str | None) -> Interface:
    kind, counters = _KINDS.get(port.hardware, port.hardware), port.interface_counters
    parent, dot, _ = name.partition(".")
    link_local = port.interface_address_ip6.link_local_ip6
    return Interface(
        name=name,
        oper="up" if port.up else "down",
        admin="down" if port.interface_status == "disabled" else "up",
        mtu=port.mtu or None,
        kind=kind,
        speed=(int(port.bandwidth) // 10**6 or None) if port.up and kind in (PHYSICAL, "bond") else None,
        # A routed port uses the system's MAC in place of its own.
        mac=(port.burned_in_address or port.physical_address or None) if kind == PHYSICAL else None,
        master=port.interface_membership.rpartition(" ")[2] or vrf,
        parent=parent if dot else None,
        description=port.description or None,
        addresses=tuple(sorted(_addresses(port))),
        carrier_changes=counters.link_status_changes if counters else None,
        errors=counters.total_in_errors + counters.total_out_errors if counters else None,
        drops=counters.in_discards + counters.out_discards if counters else None,
        link_local=link_local.address if link_local else None,
        autoneg={"off": False, "unknown": None}.get(port.auto_negotiate, True),
        learning=port.data_path_learning_mode,
        vlan=int(name.removeprefix("Vlan")) if port.hardware == "vlan" else None,
    )


def _addresses(port: Port) -> Iterator[str]:
    for each in port.interface_address:
        # An unnumbered port shows the address of the loopback that it borrows from.
        if not each.unnumbered_intf:
            secondary = (*each.secondary_ips_ordered_list, *each.virtual_secondary_ips_ordered_list)
            every = (each.primary_ip, each.virtual_ip, *secondary)
            yield from (f"{ip.address}/{ip.mask_len}" for ip in every if ip.mask_len)
    for ip in port.interface_address_ip6.global_unicast_ip6s:
        yield f"{ip.address}/{ip.subnet.partition('/')[2] or 128}"


class _RemotePort(Struct, rename="camel"):
    interface_id: str
    interface_id_type: str = ""
    interface_description: str = ""


class _ManagementAddress(Struct):
    address: str


class _Neighbor(Struct, rename="camel"):
    chassis_id: str
    neighbor_interface_info: _RemotePort
    system_name: str = ""
    management_addresses: list[_ManagementAddress] = []


class _Heard(Struct, rename="camel"):
    lldp_neighbor_info: list[_Neighbor]


class _BriefNeighbor(Struct, rename="camel"):
    port: str
    neighbor_device: str
    neighbor_port: str


class _Lldp(Struct, rename="camel"):
    lldp_neighbors: dict[str, _Heard] | list[_BriefNeighbor]


def parse_lldp(outputs: Outputs) -> list[LldpNeighbor]:
    heard = document(outputs, known(outputs, LLDP, BRIEF_LLDP), _Lldp).lldp_neighbors
    if isinstance(heard, list):
        return [LldpNeighbor(each.port, each.neighbor_device, each.neighbor_port) for each in heard]
    return [_neighbor(port, neighbor) for port, each in heard.items() for neighbor in each.lldp_neighbor_info]


def _neighbor(port: str, neighbor: _Neighbor) -> LldpNeighbor:
    remote = neighbor.neighbor_interface_info
    chassis, far_port = _identifier(neighbor.chassis_id), remote.interface_id.strip('"')
    # lldpd identifies a port by its MAC, and Junos by its index. Both put the name in the description.
    if remote.interface_id_type == "macAddress" or far_port.isdigit():
        far_port = remote.interface_description or _identifier(far_port)
    addresses = tuple(each.address for each in neighbor.management_addresses)
    return LldpNeighbor(port, neighbor.system_name or chassis, far_port, chassis, addresses)


def _identifier(text: str) -> str:
    return mac_address(text) if _DOTTED_MAC.fullmatch(text) else text.strip('"')
