"""The tables, and snapshots of them. Nothing here knows where rows come from or what they mean for a verdict."""

from snapval.state.device import CONFIG, MAINTENANCE, SYSTEM, ConfigEntry, Maintenance, System
from snapval.state.evpn import EVPN_ROUTES, MACS, MLAG, ROUTER_MACS, VNIS, EvpnRoute, LocalMac, MlagPair, RouterMac, Vni
from snapval.state.infiniband import (
    IB_ERRORS,
    IB_LINKS,
    IB_NODES,
    IB_PKEYS,
    IB_PORTS,
    IB_SM,
    IbCounters,
    IbLink,
    IbManager,
    IbNode,
    IbPartition,
    IbPort,
)
from snapval.state.pool import Pool
from snapval.state.ports import INTERFACES, LLDP, Interface, LldpNeighbor
from snapval.state.routing import BGP, ROUTES, ROUTES6, BgpSession, NextHop, Route
from snapval.state.snapshot import DeviceState, Reading, Snapshot, Status
from snapval.state.table import TABLES, Table

__all__ = [
    "BGP",
    "CONFIG",
    "EVPN_ROUTES",
    "IB_ERRORS",
    "IB_LINKS",
    "IB_NODES",
    "IB_PKEYS",
    "IB_PORTS",
    "IB_SM",
    "INTERFACES",
    "LLDP",
    "MACS",
    "MAINTENANCE",
    "MLAG",
    "ROUTER_MACS",
    "ROUTES",
    "ROUTES6",
    "SYSTEM",
    "TABLES",
    "VNIS",
    "BgpSession",
    "ConfigEntry",
    "DeviceState",
    "EvpnRoute",
    "IbCounters",
    "IbLink",
    "IbManager",
    "IbNode",
    "IbPartition",
    "IbPort",
    "Interface",
    "LldpNeighbor",
    "LocalMac",
    "Maintenance",
    "MlagPair",
    "NextHop",
    "Pool",
    "Reading",
    "Route",
    "RouterMac",
    "Snapshot",
    "Status",
    "System",
    "Table",
    "Vni",
]  # fmt: skip
