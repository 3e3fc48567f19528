"""Interfaces and port channels."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, whole_document
from snapval.platforms.eos.vrfs import vrf_of
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Interface
from snapval.state.ports import PHYSICAL

_FIELDS = Fields(
    document=whole_document,
    entries="interfaces.*",
    columns="""lineProtocolStatus interfaceStatus hardware mtu bandwidth description burnedInAddress autoNegotiate
        duplex interfaceMembership interfaceAddress.primaryIp interfaceAddress.virtualIp
        interfaceAddress.*OrderedList interfaceAddressIp6.globalUnicastIp6s.address
        interfaceAddressIp6.globalUnicastIp6s.subnet interfaceAddressIp6.*.dadfailed srcIpAddr dataPathLearningMode
        vlanToVniMap vrfToVniMap vlanToVtepList vlanToLearnRestrict udpPort forwardingModel loopbackMode
        physicalAddress""",
    details="""l2Mru fallbackEnabledType interfaceAddress.dhcp
        interfaceAddress.unnumberedIntf interfaceAddress.broadcastAddress interfaceAddressIp6.addrSource
        interfaceAddressIp6.globalAddressesAreVirtual interfaceAddressIp6.*.leastpref
        srcIpIntf replicationMode floodMcastGrp mcastGrpDecap mcastRouting staticFloodlists controller*
        arpLocalAddress arpReplyRelayMode decapFilter* mlagSharedRouterMacAddr portDot1qVniMapping use32BitVni
        vtepSetForSourcePruning vtepSourcePruningAll vtepToVtepBridging fallbackEnabled""",
    counters="interfaceCounters interfaceStatistics lastStatusChangeTimestamp interfaceAddressIp6.linkLocalIp6.address",
    noise={
        "follows the link": "lanes interfaceAddressIp6.*.active",
        "repeats the members' own rows": "memberInterfaces.*.bandwidth memberInterfaces.*.duplex",
        "repeats another field": """name l3MtuConfigured vccImportVlan interfaceAddress.*econdaryIps
            interfaceAddressIp6.linkLocalIp6.subnet""",
        "how a value is written": "vniInDottedNotation",
    },
)
INTERFACES = Command("show interfaces | json", fields=_FIELDS)

_DUPLEX: dict[str, Literal["full", "half"]] = {"duplexFull": "full", "duplexHalf": "half"}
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
    dadfailed: bool = False


class _Ipv6s(Struct, rename="camel"):
    link_local_ip6: _Ipv6 | None = None
    global_unicast_ip6s: list[_Ipv6] = field(default=[], name="globalUnicastIp6s")
    addr_source: str = "manual"


class _Counters(Struct, rename="camel"):
    link_status_changes: int | None = None
    total_in_errors: int = 0
    total_out_errors: int = 0
    in_discards: int = 0
    out_discards: int = 0
    in_ucast_pkts: int | None = None
    in_multicast_pkts: int = 0
    in_broadcast_pkts: int = 0
    out_ucast_pkts: int = 0
    out_multicast_pkts: int = 0
    out_broadcast_pkts: int = 0

    @property
    def packets(self) -> int | None:
        if self.in_ucast_pkts is None:
            return None
        received = self.in_ucast_pkts + self.in_multicast_pkts + self.in_broadcast_pkts
        return received + self.out_ucast_pkts + self.out_multicast_pkts + self.out_broadcast_pkts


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
    duplex: str = ""
    forwarding_model: str = ""
    loopback_mode: str = "loopbackNone"
    interface_membership: str = ""
    member_interfaces: dict[str, Any] = {}
    """Of a port channel: only the members that carry traffic, and those of the MLAG peer."""
    details: str | None = None
    interface_address: list[_Ipv4s] = []
    interface_address_ip6: _Ipv6s = field(default_factory=_Ipv6s)
    interface_counters: _Counters | None = None
    # The rest is of Vxlan1.
    src_ip_addr: str = "0.0.0.0"
    udp_port: int | None = None
    vlan_to_vni_map: dict[int, _Binding] = {}
    vrf_to_vni_map: dict[str, int] = {}
    vlan_to_vtep_list: dict[int, _FloodList] = {}
    vlan_to_learn_restrict: dict[int, dict[str, Any]] = {}
    data_path_learning_mode: bool | None = None

    @property
    def up(self) -> bool:
        return self.line_protocol_status == "up"

    @property
    def port_channel(self) -> str:
        return self.interface_membership.rpartition(" ")[2]


class _Ports(Struct):
    interfaces: dict[str, dict[str, Any]]


def ports(outputs: Outputs) -> dict[str, Port]:
    if not (found := document(outputs, INTERFACES, _Ports).interfaces):
        raise Unreadable(f"'{INTERFACES.text}' lists no interface")
    return {name: _port(entry) for name, entry in found.items()}


def _port(entry: dict[str, Any]) -> Port:
    port = msgspec.convert(entry, Port, strict=False, str_keys=True)
    port.details = _FIELDS.details(entry)
    return port


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    found, vrfs = outputs.once(ports), outputs.once(vrf_of)
    # EOS borrows a VLAN for each layer-3 VNI, and may borrow another after a restart, so these are left out.
    # `snapval parse` compares nothing, and lists them.
    bindings = (each for port in found.values() for each in port.vlan_to_vni_map.items() if outputs.device)
    borrowed = {f"Vlan{vlan}" for vlan, binding in bindings if binding.source == "evpn"}
    return (
        _interface(name, port, vrfs.get(name), found.get(port.port_channel))
        for name, port in found.items()
        if name not in borrowed
    )


def _interface(name: str, port: Port, vrf: str | None, bond: Port | None) -> Interface:
    kind, counters = _KINDS.get(port.hardware, port.hardware), port.interface_counters
    parent, dot, _ = name.partition(".")
    link_local, addresses = port.interface_address_ip6.link_local_ip6, tuple(sorted(_addresses(port)))
    ipv6 = filter(None, (link_local, *port.interface_address_ip6.global_unicast_ip6s))
    return Interface(
        name=name,
        oper="up" if port.up else "down",
        admin="down" if port.interface_status == "disabled" else "up",
        mtu=port.mtu or None,
        kind=kind,
        speed=(int(port.bandwidth) // 10**6 or None) if port.up and kind in (PHYSICAL, "bond") else None,
        # A routed port uses the system's MAC in place of its own.
        mac=(port.burned_in_address or port.physical_address or None) if kind == PHYSICAL else None,
        master=port.port_channel or vrf,
        parent=parent if dot else None,
        description=port.description or None,
        addresses=addresses,
        carrier_changes=counters.link_status_changes if counters else None,
        errors=counters.total_in_errors + counters.total_out_errors if counters else None,
        drops=counters.in_discards + counters.out_discards if counters else None,
        link_local=link_local.address if link_local else None,
        autoneg={"off": False, "unknown": None}.get(port.auto_negotiate, True),
        learning=port.data_path_learning_mode,
        vlan=int(name.removeprefix("Vlan")) if port.hardware == "vlan" else None,
        packets=counters.packets if counters else None,
        details=port.details,
        held_down=port.interface_status not in ("", "connected", "notconnect", "disabled"),
        gateway_mac=(port.physical_address or None) if kind == "vlan" and addresses else None,
        unusable_addresses=tuple(sorted(ip.address for ip in ipv6 if ip.dadfailed)) if port.up else None,
        has_link_local=bool(link_local) if port.up else None,
        udp_port=port.udp_port,
        bundled=name in bond.member_interfaces if bond and port.up else None,
        duplex=_DUPLEX.get(port.duplex) if port.up else None,
        mode=_mode(port),
        ipv6_addresses=tuple(sorted(_ipv6_addresses(port.interface_address_ip6))),
    )


def _mode(port: Port) -> str | None:
    if port.loopback_mode != "loopbackNone":
        return "looped back"
    # A member does what its port channel does.
    return None if port.port_channel else port.forwarding_model or None


def _addresses(port: Port) -> Iterator[str]:
    for each in port.interface_address:
        # An unnumbered port shows the address of the loopback that it borrows from.
        if not each.unnumbered_intf:
            secondary = (*each.secondary_ips_ordered_list, *each.virtual_secondary_ips_ordered_list)
            every = (each.primary_ip, each.virtual_ip, *secondary)
            yield from (f"{ip.address}/{ip.mask_len}" for ip in every if ip.mask_len)


def _ipv6_addresses(ipv6: _Ipv6s) -> Iterator[str]:
    # An address that the device made for itself changes with its hardware.
    for ip in ipv6.global_unicast_ip6s if ipv6.addr_source == "manual" else ():
        yield f"{ip.address}/{ip.subnet.partition('/')[2] or 128}"
