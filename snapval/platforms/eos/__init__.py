"""Arista EOS."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from snapval import state
from snapval.platforms.commands import Command
from snapval.platforms.eos import (
    bfd,
    bgp,
    bonds,
    border,
    capacity,
    config,
    device,
    evpn_routes,
    igp,
    interfaces,
    ip_routes,
    lldp,
    macs,
    mlag,
    ntp,
    optics,
    roce,
    segments,
    sensors,
    startup,
    storage,
    vlans,
    vnis,
    vrfs,
)
from snapval.platforms.eos.cli import TERMINAL
from snapval.platforms.eos.ip_routes import IPV4_ROUTES, IPV6_ROUTES
from snapval.platforms.eos.ping import PINGER
from snapval.platforms.platform import Outputs, Platform, Reader
from snapval.platforms.secondary import OF_A_COMMAND_LINE
from snapval.platforms.secrets import mask_stored


def _of_hardware(table: state.Table[Any], parse: Callable[[Outputs], Iterable[Any]], *commands: Command) -> Reader[Any]:
    def parse_if_real(outputs: Outputs) -> Iterable[Any]:
        device.require_hardware(outputs)
        return parse(outputs)

    return Reader(table, commands, parse_if_real, heavy=True, prefetch=False)


# A reader that is not prefetched chooses among its commands, and runs only those that the release needs.
PLATFORM = Platform(
    aliases=("arista_eos", "arista.eos.eos", "arista"),
    pinger=PINGER,
    terminal=TERMINAL,
    mask_stored=mask_stored,
    secondary=OF_A_COMMAND_LINE,
    inspect={
        "device": "show bgp summary vrf all",
        "port": "show interfaces {name}",
        "session": "show bgp neighbors {name} vrf {vrf}",
        "vni": "show bgp evpn vni {name}",
        "prefix": "show ip route vrf {vrf} {name}",
        "prefix6": "show ipv6 route vrf {vrf} {name}",
        "host": "show vxlan address-table",
        "mlag": "show mlag detail",
        "config": "show running-config",
    },
    readers=(
        Reader(state.SYSTEM, (device.VERSION, device.HOSTNAME), device.parse_system, required=True),
        Reader(state.INTERFACES, (interfaces.INTERFACES, vrfs.VRFS), interfaces.parse_interfaces, required=True),
        Reader(state.LLDP, (lldp.LLDP, lldp.BRIEF_LLDP), lldp.parse_lldp, prefetch=False),
        Reader(
            state.CONFIG,
            (config.CONFIG, config.PLAIN_CONFIG),
            lambda outputs: outputs.once(config.parse_config),
            prefetch=False,
        ),
        Reader(
            state.UNSAVED_CONFIG,
            (startup.DIFFERENCES, startup.STARTUP),
            startup.parse_unsaved,
            heavy=True,
            prefetch=False,
        ),
        Reader(state.MAINTENANCE, (device.MAINTENANCE,), device.parse_maintenance),
        Reader(
            state.BGP,
            (bgp.NEIGHBORS, bgp.NEIGHBORS_TEXT, bgp.PEERS6, bgp.PEERS6_TEXT),
            bgp.parse_sessions,
            required=True,
            prefetch=False,
        ),
        *igp.READERS,
        Reader(state.BFD_SESSIONS, (bfd.PEERS,), bfd.parse_sessions, prefetch=False),
        Reader(state.VNIS, (interfaces.INTERFACES, vrfs.VRFS), vnis.parse_vnis),
        Reader(state.VRFS, (vrfs.VRFS,), vrfs.parse_vrfs),
        Reader(state.MLAG, (mlag.PAIR,), mlag.parse_pair),
        Reader(state.MLAG_BONDS, (mlag.BONDS,), mlag.parse_bonds),
        Reader(state.BONDS, (bonds.PARTNERS, interfaces.INTERFACES), bonds.parse_bonds, prefetch=False),
        Reader(state.VLANS, (vlans.SWITCHPORTS, vlans.BLOCKED), vlans.parse_vlans, prefetch=False),
        Reader(state.SEGMENTS, (segments.INSTANCES,), segments.parse_segments, prefetch=False),
        Reader(state.HARDWARE, (device.VERSION,), device.parse_hardware),
        Reader(state.NTP, (ntp.PEERS,), ntp.parse_ntp, prefetch=False),
        _of_hardware(state.SENSORS, sensors.parse_sensors, sensors.POWER, sensors.COOLING, sensors.TEMPERATURE),
        _of_hardware(state.TRANSCEIVERS, optics.parse_transceivers, optics.INVENTORY, optics.LIGHT),
        _of_hardware(state.LINK_QUALITY, optics.parse_link_quality, optics.PHYS),
        _of_hardware(state.ASIC_TABLES, capacity.parse_tables, capacity.CAPACITY),
        Reader(state.ROCE_PORTS, (config.CONFIG,), roce.parse_ports, prefetch=False),
        _of_hardware(state.ROCE_COUNTERS, roce.parse_counters, roce.PAUSES, roce.MARKS, roce.QUEUES),
        _of_hardware(state.PAUSE_STORMS, roce.parse_storms, roce.WATCHDOG),
        Reader(state.CORE_FILES, (storage.CORES,), storage.parse_cores, heavy=True),
        Reader(state.DISKS, (storage.FILE_SYSTEMS,), storage.parse_disks, heavy=True),
        # These three are read one after the other, so that few hosts come or go in between.
        Reader(state.REMOTE_MACS, (macs.REMOTE_MACS,), macs.parse_remote_macs, heavy=True, prefetch=False),
        Reader(state.MACS, (macs.MACS, interfaces.INTERFACES), macs.parse_macs, heavy=True, prefetch=False),
        Reader(
            state.EVPN_ROUTES,
            (evpn_routes.ROUTES, evpn_routes.DETAIL),
            lambda outputs: outputs.once(evpn_routes.parse_routes),
            heavy=True,
            prefetch=False,
        ),
        Reader(state.ROUTES, (IPV4_ROUTES,), partial(ip_routes.parse_routes, IPV4_ROUTES), heavy=True),
        Reader(state.ROUTES6, (IPV6_ROUTES,), partial(ip_routes.parse_routes, IPV6_ROUTES), heavy=True),
        *border.READERS,
    ),
)
