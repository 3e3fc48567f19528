"""Interfaces as zebra has them. It alone knows their speeds, and sees into VRFs that are namespaces."""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from snapval.platforms.fields import Fields
from snapval.platforms.frr.vtysh import vtysh
from snapval.platforms.platform import Outputs
from snapval.state import Interface
from snapval.state.routing import DEFAULT_VRF

_FIELDS = Fields(
    entries="*",
    columns="administrativeStatus operationalStatus pseudoInterface vrfName mtu speed interfaceType masterInterface "
    "ipAddresses.address flags vxlanId vtepIp vlanId protodown hardwareAddress",
    details="linkDetection metric mpls* *Config mcForwardingV? linkDown linkDownV6 lacpBypass evpnMh.es*",
    counters="linkUps linkDowns lastLink* speedChecked input* output* collisions carrierChanges",
    noise={
        "numbered at boot, or learned": "index parentIfindex neighborIpAddresses",
        "router advertisements, which BGP turns on for its unnumbered peers": "nd* hostsUse* bgpRAConfigured",
        "repeats the kernel's list": "type mtu6 txqlen description OsDescription interfaceSlaveType "
        "parentInterface linkInterface bridgeVlanAware accessVlanId mcastGroup protodownReason* evpnMh.uplink "
        "ipAddresses.secondary ipAddresses.unnumbered ipAddresses.noPrefixRoute ipAddresses.peer ipAddresses.label",
    },
)
INTERFACES = vtysh("show interface vrf all json", fields=_FIELDS)


class _Address(Struct):
    address: str


class ZebraInterface(Struct, rename="camel"):
    administrative_status: str = "down"
    operational_status: str = "up"
    """Left out when the interface is shut, and when link detection is off."""
    pseudo_interface: bool = False
    """It is named in the configuration and does not exist."""
    vrf_name: str = DEFAULT_VRF
    mtu: int | None = None
    speed: int = 0
    interface_type: str = "other"
    master_interface: str | None = None
    ip_addresses: list[_Address] = []
    hardware_address: str | None = None
    flags: str = ""
    protodown: str = "off"
    vxlan_id: int | None = None
    vtep_ip: str | None = None
    vlan_id: int | None = None

    @property
    def up(self) -> bool:
        return self.administrative_status == self.operational_status == "up"

    @property
    def addresses(self) -> list[str]:
        return sorted(each.address for each in self.ip_addresses if not each.address.startswith("fe80:"))

    def differs_from(self, row: Interface, vrfs: Collection[str]) -> tuple[str, ...]:
        """The fields of the kernel's row for which zebra has another value."""
        if self.pseudo_interface:
            return ("oper",) if row.oper == "up" else ()
        vrf = row.name if row.name in vrfs else row.master if row.master in vrfs else DEFAULT_VRF
        usable = {*row.addresses} - {*(row.unusable_addresses or ())}
        has_link_local = len(self.addresses) < len(self.ip_addresses)
        differing = {
            "arp": row.arp and "NOARP" in self.flags,
            "addresses": row.oper == "up" and not usable <= {*self.addresses},
            "has_link_local": row.has_link_local and not row.unusable_addresses and not has_link_local,
            "gateway_mac": row.gateway_mac and self.hardware_address not in (None, row.gateway_mac),
            "mac": row.mac and self.hardware_address not in (None, row.mac),
            "held_down": self.protodown != "off" and not row.held_down,
            "master": self.vrf_name != vrf or self.master_interface not in (None, row.master),
            "mtu": row.mtu != self.mtu,
            "oper": row.oper == "up" and not (self.up and "RUNNING" in self.flags),
            "tunnel_source": row.tunnel_source and self.vtep_ip not in (None, row.tunnel_source),
            "vlan": row.vlan and self.vlan_id != row.vlan,
            "vni": row.vni and self.vxlan_id != row.vni,
        }
        return tuple(field for field, differs in differing.items() if differs)


def zebra_interfaces(outputs: Outputs) -> dict[str, ZebraInterface]:
    """By name. There are none before FRR 8.1, which lacks the command, or while zebra is stopped."""
    output = outputs.optional(INTERFACES)
    return {} if output is None else msgspec.json.decode(output, type=dict[str, ZebraInterface])


def zebra_details(outputs: Outputs) -> dict[str, str]:
    """By name. They are read apart from the rest, which the route tables need too."""
    # Some releases print bytes that are not text as the name of a parent in another namespace.
    entries = msgspec.json.decode(outputs.text(INTERFACES), type=dict[str, dict[str, Any]])
    return {name: _FIELDS.details(entry) for name, entry in entries.items()}
