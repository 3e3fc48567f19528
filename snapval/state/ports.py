"""Interfaces, and who is at the other end of them."""

from ipaddress import ip_interface
from typing import Annotated, Literal

from msgspec import Meta, Struct

from snapval.state.table import Table

PHYSICAL = "physical"

Vlan = Annotated[int, Meta(ge=0, le=0xFFFF)]
"""Some systems number VLANs of their own above 4094."""


class Interface(Struct, frozen=True):
    name: str
    oper: Literal["up", "down"]
    admin: Literal["up", "down"] = "up"
    mtu: int | None = None
    kind: str = PHYSICAL
    """`physical` for a port that takes a cable; otherwise `bond`, `bridge`, `vlan`, `vxlan`, `loopback`..."""
    speed: int | None = None
    """Mbit/s."""
    mac: str | None = None
    """Only of physical ports: other interfaces may pick a new one at each boot."""
    master: str | None = None
    parent: str | None = None
    description: str | None = None
    addresses: tuple[str, ...] = ()
    carrier_changes: int | None = None
    errors: int | None = None
    drops: int | None = None
    link_local: str | None = None
    autoneg: bool | None = None
    learning: bool | None = None
    """Whether a VXLAN device learns MACs from the traffic that it receives."""
    vlan: Vlan | None = None
    """Of a VLAN interface."""
    header: int = 0
    """The bytes of `mtu` that are the Ethernet header, on a platform that counts it in."""
    alias: str | None = None
    """What the device calls the port over LLDP, where that is not its name."""
    packets: int | None = None
    """Received and sent."""
    details: str | None = None


class LldpNeighbor(Struct, frozen=True):
    port: str
    neighbor: str
    neighbor_port: str
    chassis_id: str = ""
    addresses: tuple[str, ...] = ()
    details: str | None = None


INTERFACES = Table(
    "interfaces",
    Interface,
    key=("name",),
    uncompared=("carrier_changes", "errors", "drops", "link_local", "header", "alias", "packets"),
    unshared=("autoneg", "learning", "vlan"),
    noun="interface",
    about=("port", "name"),
    vet=lambda row: list(map(ip_interface, row.addresses)),
)
LLDP = Table(
    "lldp",
    LldpNeighbor,
    key=("port", "neighbor", "neighbor_port"),
    uncompared=("chassis_id", "addresses"),
    noun="LLDP neighbour on port",
    about=("port", "port"),
)
