"""The tables, and snapshots of them. Nothing here knows where rows come from or what they mean for a verdict."""

from snapval.state.chassis import BOOT, HARDWARE, NTP, SENSORS, SERVICES, Boot, Daemon, Hardware, Ntp, Sensor
from snapval.state.device import CONFIG, MAINTENANCE, SYSTEM, ConfigEntry, Maintenance, System
from snapval.state.evpn import EVPN_ROUTES, MACS, ROUTER_MACS, VNIS, EvpnRoute, LocalMac, RouterMac, Vni
from snapval.state.infiniband import (
    IB_CHIPS,
    IB_ERRORS,
    IB_LINKS,
    IB_NODES,
    IB_PKEYS,
    IB_PORTS,
    IB_SM,
    IB_SWITCH_PORTS,
    IbChip,
    IbCounters,
    IbLink,
    IbManager,
    IbNode,
    IbPartition,
    IbPort,
    IbSwitchPort,
)
from snapval.state.mlag import MLAG, MLAG_BONDS, SEGMENTS, MlagBond, MlagPair, Segment
from snapval.state.pool import Pool
from snapval.state.ports import INTERFACES, LLDP, Interface, LldpNeighbor
from snapval.state.roce import ROCE, ROCE_COUNTERS, Roce, RoceCounters
from snapval.state.routing import BGP, ROUTES, ROUTES6, BgpSession, NextHop, Route
from snapval.state.snapshot import DeviceState, Reading, Snapshot, Status
from snapval.state.switching import BONDS, VLANS, Bond, BridgePort
from snapval.state.table import TABLES, Table

BUILT_IN = frozenset(TABLES)
"""The names of the tables that no plugin declared."""

__all__ = [
    "BGP",
    "BONDS",
    "BOOT",
    "CONFIG",
    "EVPN_ROUTES",
    "HARDWARE",
    "IB_CHIPS",
    "IB_ERRORS",
    "IB_LINKS",
    "IB_NODES",
    "IB_PKEYS",
    "IB_PORTS",
    "IB_SM",
    "IB_SWITCH_PORTS",
    "INTERFACES",
    "LLDP",
    "MACS",
    "MAINTENANCE",
    "MLAG",
    "MLAG_BONDS",
    "NTP",
    "ROCE",
    "ROCE_COUNTERS",
    "ROUTER_MACS",
    "ROUTES",
    "ROUTES6",
    "SEGMENTS",
    "SENSORS",
    "SERVICES",
    "SYSTEM",
    "TABLES",
    "VLANS",
    "VNIS",
    "BgpSession",
    "Bond",
    "Boot",
    "BridgePort",
    "ConfigEntry",
    "Daemon",
    "DeviceState",
    "EvpnRoute",
    "Hardware",
    "IbChip",
    "IbCounters",
    "IbLink",
    "IbManager",
    "IbNode",
    "IbPartition",
    "IbPort",
    "IbSwitchPort",
    "Interface",
    "LldpNeighbor",
    "LocalMac",
    "Maintenance",
    "MlagBond",
    "MlagPair",
    "NextHop",
    "Ntp",
    "Pool",
    "Reading",
    "Roce",
    "RoceCounters",
    "Route",
    "RouterMac",
    "Segment",
    "Sensor",
    "Snapshot",
    "Status",
    "System",
    "Table",
    "Vni",
]
