"""InfiniBand: a host's own adapters, and the subnets that it sees through them. GUIDs are `0x` and 16 digits."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from snapval.state.table import Table

INFINIBAND = "infiniband"
ACTIVE, NO_LINK = "active", "down"
LINK_UP, DISABLED, NOT_TOLD = "linkup", "disabled", "unknown"
"""Physical states."""
MASTER, STANDBY, SILENT = "master", "standby", "silent"
QUERY_FAILURES, ACTIVE_PORT_FAILURES, NODES_MISSED = "QueryFailures", "ActivePortFailures", "NodesMissed"
"""Totals for a whole sweep of the counters: the queries that failed, those of them that went to an active port, and the
discovered nodes that were not queried."""
DEFAULT_PKEY = "0x7fff"
FULL_MEMBER = 0x8000
"""The bit of a partition table's entry that is no part of the key."""

LINK_DOWNED, CONGESTION = "LinkDownedCounter", "PortXmitWait"
MOST_WAITS = 0xFFFFFFFF
"""Where PortXmitWait sticks, unless it has 64 bits."""
PHYSICAL_LIMITS = {
    "SymbolErrorCounter": 0xFFFF,
    "LinkErrorRecoveryCounter": 0xFF,
    "PortRcvErrors": 0xFFFF,
    "PortRcvRemotePhysicalErrors": 0xFFFF,
    "LocalLinkIntegrityErrors": 0xF,
    "ExcessiveBufferOverrunErrors": 0xF,
}
"""The counters of damaged signals, each with the value at which it sticks."""
MANAGEMENT_DROPS, PARTITION_VIOLATIONS = "VL15Dropped", ("PortXmitConstraintErrors", "PortRcvConstraintErrors")
DISCARD_LIMITS = {
    "PortXmitDiscards": 0xFFFF,
    "PortRcvSwitchRelayErrors": 0xFFFF,
    MANAGEMENT_DROPS: 0xFFFF,
    **dict.fromkeys(PARTITION_VIOLATIONS, 0xFF),
}
# PortXmitWait is left out: it counts no error, and ordinary load fills its 32 bits within minutes.
COUNTER_LIMITS = {**PHYSICAL_LIMITS, **DISCARD_LIMITS, LINK_DOWNED: 0xFF}

NO_PORT = 0xFF
"""In a forwarding table, for a LID that has no route."""
NO_ENGINE = "none"
LANE_ENGINES = ("lash", "dfsssp", "nue", "torus-2qos", "ar_torus", "dfp", "dfp2")
"""The routing engines that avoid deadlock by putting paths on different virtual lanes."""

NodeKind = Literal["switch", "adapter", "router", "sharp"]


@lru_cache(maxsize=1 << 17)
def guid_of(digits: str) -> str:
    """Each tool pads GUIDs in its own way. A switch's is printed for each of its ports, and is then one string."""
    return f"0x{int(digits, 16):016x}"


def pkey_of(entry: int) -> str:
    return f"0x{entry & ~FULL_MEMBER:04x}"


def is_unicast(lid: int | None) -> bool:
    """A port that no manager has set up shows LID 0 or 65535."""
    return lid is not None and 0 < lid < 0xC000


class IbPort(Struct, frozen=True):
    adapter: str
    port: int
    guid: str
    node_guid: str
    system_guid: str
    state: str
    physical: str
    rate: float
    """Gbit/s."""
    firmware: str
    link_layer: str
    """`infiniband` or `ethernet`."""
    lid: int
    sm_lid: int
    runs_sm: bool
    lmc: int | None = None
    """The port has 2 to this power LIDs."""
    capabilities: str | None = None
    """The capability mask, without the bit that is `runs_sm`."""
    details: str | None = None

    @property
    def works(self) -> bool:
        return self.state == ACTIVE and self.physical == LINK_UP

    @property
    def linked(self) -> bool:
        return self.link_layer == INFINIBAND and self.state != NO_LINK


def firmware_of(ports: Iterable[IbPort]) -> str | None:
    """A host's version: the firmware of its InfiniBand adapters, joined with `+` if they differ."""
    return "+".join(sorted({port.firmware for port in ports if port.link_layer == INFINIBAND})) or None


class IbManager(Struct, frozen=True):
    """What a subnet manager answered when it was asked from one of the host's ports."""

    guid: str
    """Empty if nothing answered and no list says who should have."""
    lid: int
    asked_from: str
    state: str
    """`master`, `standby`, `discovering`, `notactive`, or `silent` if it did not answer."""
    priority: int | None = None
    listed: bool = False
    """It is on the master's list, which shows that all the subnet's managers were asked."""
    activity: int | None = None
    on_record: tuple[str, int | None] | None = None
    """The state and priority that the master's list gives for a manager which answered itself."""


class IbSettings(Struct, frozen=True):
    """What one subnet manager runs with. None is what the source does not tell, and is not compared."""

    guid: str
    """Of the manager's port, as in `ib_sm`."""
    engines: tuple[str, ...] | None = None
    """The routing engines that it tries, in order. Empty if it is left to its default."""
    engine_in_use: str | None = None
    """Only of a master. `none` if every engine failed."""
    adaptive_routing: bool | None = None
    sharp: bool | None = None
    qos: bool | None = None
    lmc: int | None = None
    partitions: tuple[tuple[str, tuple[str, ...]], ...] | None = None
    """Each key in its partitions file, with the sorted flags and members: `ipoib`, `0x0002c90300c00101=full`."""
    version: str | None = None
    details: str | None = None
    """Its other options, as text under OpenSM's names. Never a subnet key."""
    pid: int | None = None
    started: int | None = None
    read_at: int | None = None
    """Both in seconds since the epoch, by the clock of the manager's host."""
    edited: bool = False
    """Its options file changed after it started, so it may still run with other values."""
    unread: str | None = None
    """Why a field is None."""


class IbRoutes(Struct, frozen=True):
    """A switch's linear forwarding table."""

    guid: str
    """The node's."""
    top: int
    """The highest LID that it forwards."""
    ports: str
    """Two hexadecimal digits for each LID from 0: the port that it leaves by, or `ff` for none. A LID up to `top`
    that is beyond the end was not read."""


class IbPortSettings(Struct, frozen=True):
    """What the manager set on an active port. Both ends of a link have the same, so one row is enough for it."""

    guid: str
    port: int
    """Both as in `ib_links`."""
    mtu: int | None = None
    """Bytes."""
    lanes: int | None = None
    """How many virtual lanes are operational."""


class IbNode(Struct, frozen=True):
    guid: str
    kind: NodeKind
    description: str
    port_count: int
    port_guids: tuple[tuple[int, str], ...]
    """By port number. A switch has one for all its ports, that of port 0."""
    lmc: int | None = None
    details: str | None = None


class IbLink(Struct, frozen=True):
    """One end of a link, or a switch port without one. `guid` is the port's."""

    guid: str
    port: int
    state: str
    physical: str
    lid: int
    width: int | None = None
    speed: str | None = None
    """Of one lane: `SDR` to `XDR`."""
    peer_guid: str | None = None
    peer_port: int | None = None
    """None on a port that has a link means that the far end did not answer."""
    contradiction: str | None = None
    """What `ibnetdiscover` said of the port, where that differs: `1xSDR` or `LID 7`."""


class IbPartition(Struct, frozen=True):
    guid: str
    pkey: str
    """Without the membership bit: `0x0010`."""
    membership: Literal["full", "limited"]
    index: int | None = None
    """Its place in the port's table. Many applications use index 0 whatever key is there."""


class IbCounters(Struct, frozen=True):
    """A port with any error counter that is not zero. A row without a GUID says what the sweep failed to read."""

    guid: str
    port: int
    counters: tuple[tuple[str, int], ...]
    extended: bool = False
    """Its error counters have 64 bits, so they do not saturate."""
    packets_sent: int | None = None
    packets_received: int | None = None
    """Both are None if the output has no traffic counters."""


class IbChip(Struct, frozen=True):
    """A GUID that a managed switch says is its own, by which discovery's node is known to be that device."""

    guid: str
    module: str


class IbSwitchPort(Struct, frozen=True):
    """A port as its managed switch reports it."""

    name: str
    """As on the front panel: `IB1/9`, or `IB1/2/1` for a part of a cage."""
    state: str
    physical: str
    width: int | None = None
    speed: str | None = None
    mtu: int | None = None
    lanes: int | None = None
    """How many virtual lanes are operational."""
    details: str | None = None


LANE_GBPS = {
    "SDR": 2.5,
    "DDR": 5.0,
    "QDR": 10.0,
    "FDR10": 10.3125,
    "FDR": 14.0625,
    "EDR": 25.78125,
    "HDR": 53.125,
    "NDR": 106.25,
    "XDR": 212.5,
}
"""What a lane signals at, as `iblinkinfo` prints it."""
NOMINAL_LANE_GBPS = LANE_GBPS | {"FDR10": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100, "XDR": 200}
"""What a lane is sold as, and what `ibstat` counts."""

IB_PORTS = Table("ib_ports", IbPort, key=("adapter", "port"))
IB_SM = Table("ib_sm", IbManager, key=("guid", "asked_from"), uncompared=("activity", "on_record"))
IB_SM_SETTINGS = Table(
    "ib_sm_settings", IbSettings, key=("guid",), uncompared=("pid", "started", "read_at", "edited", "unread")
)
IB_ROUTES = Table("ib_routes", IbRoutes, key=("guid",))
IB_PORT_SETTINGS = Table("ib_port_settings", IbPortSettings, key=("guid", "port"))
IB_NODES = Table("ib_nodes", IbNode, key=("guid",))
IB_LINKS = Table("ib_links", IbLink, key=("guid", "port"), uncompared=("contradiction",))
IB_PKEYS = Table("ib_pkeys", IbPartition, key=("guid", "pkey"))
IB_ERRORS = Table(
    "ib_errors",
    IbCounters,
    key=("guid", "port"),
    uncompared=("counters", "extended", "packets_sent", "packets_received"),
)
IB_CHIPS = Table("ib_chips", IbChip, key=("guid",), noun="switch chip")
IB_SWITCH_PORTS = Table("ib_switch_ports", IbSwitchPort, key=("name",))
