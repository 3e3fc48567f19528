"""Two switches that act as one: MLAG and vPC pairs, and EVPN multihoming."""

from typing import Literal

from msgspec import Struct

from snapval.state.ports import Vlan
from snapval.state.table import Table

VlanRanges = tuple[tuple[Vlan, Vlan], ...]
"""Each from first to last."""


class MlagPair(Struct, frozen=True):
    """A device's view of the MLAG or vPC pair that it is half of. None is what the platform does not say."""

    system_mac: str
    """Both members have the same."""
    role: Literal["primary", "secondary"]
    peer_alive: bool
    starting: bool = False
    """Its bonds are held down for the init-delay."""
    priority: int | None = None
    peer_link: str | None = None
    """The bond between the two members."""
    backup_address: str | None = None
    backup_active: bool | None = None
    """Whether the peer answers over the backup, or keepalive, path."""
    anycast_vtep: str | None = None
    conflicts: tuple[str, ...] = ()
    """What the device itself finds inconsistent with its peer."""
    details: str | None = None
    problems: tuple[str, ...] = ()
    """What else the device says is wrong, such as lost heartbeats from a peer that is alive."""
    peer_link_vlans: VlanRanges | None = None
    """Those that are active on it, while the peer is alive."""
    single_tunnels: tuple[str, ...] | None = None
    """VXLAN devices that are not up on both members. None while the peer is away."""


class MlagBond(Struct, frozen=True):
    """A bond that is to have a twin on the peer."""

    mlag_id: int
    name: str
    state: Literal["dual", "single", "down"]
    """`dual` if it is up on both members, `single` if it is up on this one alone."""
    conflicts: tuple[str, ...] = ()
    held_down: tuple[str, ...] = ()
    """The reasons for which the device keeps it down."""
    details: str | None = None
    active_vlans: VlanRanges | None = None
    """While it is up."""


class Segment(Struct, frozen=True):
    """An Ethernet segment of EVPN multihoming to which the device has a bond of its own."""

    esi: str
    interface: str
    up: bool
    peers: tuple[str, ...] = ()
    """The other VTEPs on it."""
    preference: int | None = None
    """In the election of the designated forwarder."""
    forwarder: bool | None = None
    details: str | None = None
    problems: tuple[str, ...] = ()
    """Why it cannot forward as it should, whatever the state of its bond."""


MLAG = Table("mlag", MlagPair, key=(), noun="MLAG pair", about=("mlag",))
MLAG_BONDS = Table("mlag_bonds", MlagBond, key=("mlag_id",), noun="MLAG bond", about=("port", "name"))
SEGMENTS = Table(
    "segments", Segment, key=("esi",), unshared=("forwarder",), noun="Ethernet segment", about=("segment", "esi")
)
