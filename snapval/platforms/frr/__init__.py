"""Linux with FRRouting."""

from dataclasses import replace
from functools import partial

from snapval import state
from snapval.platforms import kernel, linux
from snapval.platforms.frr import (
    bgp,
    bgp_border,
    counters,
    device,
    evpn_routes,
    igp,
    ip_routes,
    macs,
    saved,
    segments,
    vnis,
    zebra_interfaces,
)
from snapval.platforms.frr.ip_routes import IPV4_ROUTES, IPV6_ROUTES
from snapval.platforms.linux import switching
from snapval.platforms.platform import Platform, Reader
from snapval.platforms.secrets import mask_stored

SEGMENTS_READER = Reader(state.SEGMENTS, (replace(segments.SEGMENTS, added=True),), segments.parse_segments)
SWITCHING = (
    Reader(state.BONDS, (linux.LINKS,), switching.parse_bonds),
    Reader(
        state.VLANS,
        (switching.ADDED_VLANS, linux.LINKS),
        partial(switching.parse_vlans, command=switching.ADDED_VLANS),
    ),
    SEGMENTS_READER,
)
"""A system that is built on FRR may keep these elsewhere than in the kernel, and so declares its own."""

PLATFORM = Platform(
    aliases=("linux", "frrouting", "frr.frr.frr"),
    stopped=("is not running", "failed to connect to any daemons", "unable to connect to socket"),
    unsupported=("Unknown command", "Command incomplete", *kernel.UNSUPPORTED),
    mask_stored=mask_stored,
    counters=counters.COUNTERS,
    inspect={
        "device": "vtysh -c 'show bgp vrf all summary'",
        "port": "ip -d -s -s link show dev {name}",
        "session": "vtysh -c 'show bgp vrf {vrf} neighbors {name}'",
        "vni": "vtysh -c 'show evpn vni {name}'",
        "router mac": "vtysh -c 'show evpn rmac vni {vrf}'",
        "prefix": "vtysh -c 'show ip route vrf {vrf} {name}'",
        "prefix6": "vtysh -c 'show ipv6 route vrf {vrf} {name}'",
        "host": "vtysh -c 'show evpn mac vni all'",
        "config": "vtysh -c 'show running-config'",
    },
    readers=(
        Reader(
            state.SYSTEM,
            (device.VERSION, linux.UPTIME, linux.CLOCK, device.BGPD_AGE, linux.HOSTNAME),
            device.parse_system,
            required=True,
        ),
        Reader(
            state.INTERFACES,
            (linux.LINKS, linux.ADDRESSES, zebra_interfaces.INTERFACES),
            device.parse_interfaces,
            required=True,
        ),
        linux.LLDP_READER,
        Reader(state.CONFIG, (device.CONFIG,), device.parse_config),
        saved.READER,
        Reader(state.MAINTENANCE, (device.CONFIG,), device.parse_maintenance),
        Reader(state.BGP, (bgp.NEIGHBORS,), bgp.parse_sessions, required=True),
        Reader(state.VNIS, (vnis.VNIS, vnis.BGP_VNIS), vnis.parse_vnis),
        Reader(state.ROUTER_MACS, (macs.ROUTER_MACS,), macs.parse_router_macs),
        Reader(state.EVPN_NEXT_HOPS, (macs.NEXT_HOPS,), macs.parse_next_hops),
        Reader(state.MACS, (macs.MACS,), macs.parse_macs, heavy=True),
        Reader(state.REMOTE_MACS, (macs.MACS,), macs.parse_remote_macs, heavy=True),
        Reader(state.EVPN_ROUTES, (evpn_routes.ROUTES,), evpn_routes.parse_routes, heavy=True),
        Reader(state.ROUTES, (IPV4_ROUTES,), partial(ip_routes.parse_routes, IPV4_ROUTES), heavy=True),
        Reader(state.ROUTES6, (IPV6_ROUTES,), partial(ip_routes.parse_routes, IPV6_ROUTES), heavy=True),
        *bgp_border.READERS,
        *SWITCHING,
        *igp.READERS,
        *kernel.READERS,
    ),
)
