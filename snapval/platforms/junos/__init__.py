"""Juniper Junos."""

from functools import partial

from snapval import state
from snapval.platforms.junos import (
    bfd,
    bgp,
    bonds,
    border,
    chassis,
    commits,
    config,
    evpn_routes,
    igp,
    interfaces,
    ip_routes,
    lldp,
    macs,
    mc_lag,
    optics,
    resources,
    roce,
    segments,
    system,
    vlans,
    vnis,
)
from snapval.platforms.junos.ping import PINGER
from snapval.platforms.junos.replies import TERMINAL
from snapval.platforms.junos.route_entries import ALL_ROUTES
from snapval.platforms.platform import Platform, Reader
from snapval.platforms.secondary import OF_A_COMMAND_LINE
from snapval.platforms.secrets import mask_stored

# Most commands are alternatives, which a parser sends only if the one before is rejected.
_reader = partial(Reader, prefetch=False)

PLATFORM = Platform(
    aliases=("juniper", "juniper_junos", "junipernetworks.junos.junos", "juniper.device.junos"),
    pinger=PINGER,
    terminal=TERMINAL,
    mask_stored=mask_stored,
    secondary=OF_A_COMMAND_LINE,
    inspect={
        "device": "show bgp summary",
        "port": "show interfaces {name} extensive",
        "session": "show bgp neighbor {name}",
        "ospf": "show ospf neighbor instance all detail",
        "ospf6": "show ospf3 neighbor instance all detail",
        "isis": "show isis adjacency extensive",
        "bfd": "show bfd session extensive",
        "vni": "show evpn instance extensive",
        "prefix": "show route {name} exact detail",
        "prefix6": "show route {name} exact detail",
        "host": "show evpn database",
        "config": "show configuration | compare rollback 1",
    },
    readers=(
        _reader(state.SYSTEM, (*system.VERSION, *system.UPTIME), system.parse_system, required=True),
        _reader(state.INTERFACES, interfaces.INTERFACES, interfaces.parse_interfaces, required=True),
        _reader(state.LLDP, lldp.NEIGHBORS, lldp.parse_lldp),
        _reader(state.CONFIG, config.CONFIG, lambda outputs: outputs.once(config.parse_config)),
        _reader(state.MAINTENANCE, config.CONFIG, config.parse_maintenance),
        _reader(state.BGP, bgp.NEIGHBORS, bgp.parse_sessions, required=True),
        *igp.READERS,
        _reader(state.BFD_SESSIONS, bfd.SESSIONS, bfd.parse_sessions),
        *border.READERS,
        _reader(state.MLAG_BONDS, (mc_lag.BONDS,), mc_lag.parse_bonds),
        _reader(state.VNIS, (*vnis.INSTANCES, *vnis.CONTEXTS, *vnis.TUNNELS), vnis.parse_vnis),
        _reader(state.SEGMENTS, vnis.INSTANCES, segments.parse_segments),
        _reader(state.BONDS, bonds.LACP, bonds.parse_bonds),
        _reader(state.VLANS, vlans.VLANS, vlans.parse_vlans),
        _reader(state.MACS, macs.TABLE, macs.parse_local, heavy=True),
        _reader(state.REMOTE_MACS, macs.TABLE, macs.parse_remote, heavy=True),
        _reader(state.HARDWARE, chassis.INVENTORY, chassis.parse_hardware, heavy=True),
        _reader(state.SENSORS, chassis.SENSORS, chassis.parse_sensors, heavy=True),
        _reader(state.NTP, (chassis.NTP_PEERS,), chassis.parse_ntp),
        _reader(state.TRANSCEIVERS, (*chassis.INVENTORY, *optics.LIGHT), optics.parse_transceivers, heavy=True),
        _reader(state.LINK_QUALITY, interfaces.INTERFACES, optics.parse_link_quality),
        _reader(state.ROCE_PORTS, config.CONFIG, roce.parse_ports),
        _reader(state.ASIC_TABLES, (resources.ROUTE_ROOM,), resources.parse_asic_tables, heavy=True),
        _reader(state.CORE_FILES, resources.CORE_FILES, resources.parse_core_files, heavy=True),
        _reader(state.DISKS, resources.DISKS, resources.parse_disks, heavy=True),
        _reader(state.REVISIONS, commits.LAST_COMMIT, commits.parse_revisions, heavy=True),
        _reader(state.UNSAVED_CONFIG, (*commits.LAST_COMMIT, commits.PREVIOUS), commits.parse_unsaved, heavy=True),
        _reader(
            state.EVPN_ROUTES,
            (*evpn_routes.BRIEF, *evpn_routes.DETAIL),
            evpn_routes.parse_routes,
            heavy=True,
        ),
        _reader(state.ROUTES, ALL_ROUTES, partial(ip_routes.parse_routes, "inet"), heavy=True),
        _reader(state.ROUTES6, ALL_ROUTES, partial(ip_routes.parse_routes, "inet6"), heavy=True),
    ),
)
