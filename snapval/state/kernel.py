"""What the Linux kernel forwards with. These tables are checked against FRR's, and not against the baseline's."""

from typing import Literal

from msgspec import Struct

from snapval.state.routing import NextHop
from snapval.state.table import Table

FLOOD_MAC = "00:00:00:00:00:00"
"""Its entries list the VTEPs to which a VNI floods."""
ALL_INTERFACES = "all"


class KernelRoute(Struct, frozen=True, gc=False):
    """The route that the kernel uses for a prefix."""

    vrf: str
    """`table 100` for a routing table that belongs to no VRF."""
    prefix: str
    protocol: str = ""
    """Who added it. `kernel` is for the device's own addresses and subnets."""
    type: str = "unicast"
    """Or `local`, `blackhole`, `unreachable`, `prohibit`, `throw`."""
    next_hops: tuple[NextHop, ...] | None = ()
    """None if the route names only a next-hop object, and those were not read."""
    dead: tuple[NextHop, ...] = ()
    """Those of `next_hops` that carry nothing: marked dead, without link, or missing among the next-hop objects."""
    hardware: Literal["", "offloaded", "trapped", "failed"] = ""

    @property
    def discard(self) -> bool:
        return self.type not in ("unicast", "local")


class KernelNextHop(Struct, frozen=True, gc=False):
    """A next-hop object. Ids change at each restart, so groups are stored in the routes and MACs that use them."""

    interface: str
    address: str
    dead: bool = False


class KernelMac(Struct, frozen=True, gc=False):
    """An entry of a VXLAN device's forwarding database (FDB)."""

    vni: int
    mac: str
    vtep: str = ""
    """Followed by the VNI or UDP port, if the entry has its own."""
    group: tuple[str, ...] | None = ()
    """The VTEPs of its next-hop group, for a host on an Ethernet segment. None if next hops were not read."""
    bridge_port: str | None = ""
    """Where the bridge sends the MAC: "" to the VXLAN device, or to another port. None if the bridge floods it."""


class ForwardingSwitch(Struct, frozen=True):
    """The `forwarding` sysctls of an interface, or of `all`. None for a family that it does not have."""

    interface: str
    ipv4: bool | None = None
    ipv6: bool | None = None


KERNEL_ROUTES = Table("kernel_routes", KernelRoute, key=("vrf", "prefix"), local=KernelRoute.__struct_fields__[2:])
KERNEL_ROUTES6 = Table("kernel_routes6", KernelRoute, key=KERNEL_ROUTES.key, local=KERNEL_ROUTES.local)
KERNEL_NEXT_HOPS = Table("kernel_next_hops", KernelNextHop, key=("interface", "address"), local=("dead",))
KERNEL_FDB = Table("kernel_fdb", KernelMac, key=("vni", "mac", "vtep"), local=("bridge_port",))
KERNEL_FORWARDING = Table("kernel_forwarding", ForwardingSwitch, key=("interface",), local=("ipv4", "ipv6"))
