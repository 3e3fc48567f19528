"""Interfaces as zebra has them. It alone knows their speeds, and sees into VRFs that are namespaces."""

import msgspec
from msgspec import Struct

from snapval.platforms.frr.vtysh import vtysh
from snapval.platforms.platform import Outputs
from snapval.state.routing import DEFAULT_VRF

INTERFACES = vtysh("show interface vrf all json")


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

    @property
    def up(self) -> bool:
        return self.administrative_status == self.operational_status == "up"

    @property
    def addresses(self) -> list[str]:
        return sorted(each.address for each in self.ip_addresses if not each.address.startswith("fe80:"))


def zebra_interfaces(outputs: Outputs) -> dict[str, ZebraInterface]:
    """By name. There are none before FRR 8.1, which lacks the command, or while zebra is stopped."""
    output = outputs.optional(INTERFACES)
    return {} if output is None else msgspec.json.decode(output, type=dict[str, ZebraInterface])
