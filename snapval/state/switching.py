"""Layer 2: bonds, and which VLANs each bridge port carries."""

from msgspec import Struct

from snapval.state.ports import Vlan
from snapval.state.table import Table


class Bond(Struct, frozen=True):
    name: str
    mode: str
    members: tuple[str, ...] = ()
    active: tuple[str, ...] = ()
    """The members that carry traffic. One whose link is up may still be left out by LACP."""
    partner: str | None = None
    """The LACP system MAC of the far end."""
    details: str | None = None


class BridgePort(Struct, frozen=True):
    """A port of a bridge, or the bridge itself."""

    port: str
    bridge: str
    untagged: Vlan | None = None
    vlans: tuple[tuple[Vlan, Vlan], ...] = ()
    """All that it carries, the untagged one too, as sorted ranges from first to last that do not touch."""
    tunnels: tuple[tuple[Vlan, int], ...] = ()
    """VLAN and VNI, on a VXLAN device that serves several."""
    blocking: bool | None = None
    """Spanning tree keeps a port that is up from forwarding."""


BONDS = Table("bonds", Bond, key=("name",), unshared=("partner",), noun="bond", about=("port", "name"))
VLANS = Table("vlans", BridgePort, key=("port",), noun="port", about=("port", "port"))
