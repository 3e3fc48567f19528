"""Every command of the `frr` platform, for every switch of a fabric."""

from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

from benchmark.clos import counters, ip_table, kernel, ports, sessions
from benchmark.clos.evpn_table import EvpnTable
from benchmark.clos.fabric import Fabric, Shape, Window
from benchmark.clos.overlay import Overlay, bgp_vnis
from benchmark.recording import write_device, write_inventory
from snapval.collect.recording.recorder import record_unreachable

_GROUPS = ("leaves", "spines", "cores")


def write_windows(folder: Path, shape: Shape, windows: Iterable[Window], processes: int = 1) -> None:
    """An inventory, and a recording named after each window."""
    switches = Fabric(shape, Window.PRE).switches
    devices = {each.name: {"host": each.management, "groups": [_GROUPS[each.tier]]} for each in switches}
    write_inventory(folder, devices, platform="frr")
    for window in windows:
        write_share = partial(_write_share, folder / window, shape, window, processes)
        if processes == 1:
            write_share(0)
        else:
            with ProcessPoolExecutor(processes) as executor:
                list(executor.map(write_share, range(processes)))


def _write_share(folder: Path, shape: Shape, window: Window, shares: int, share: int) -> None:
    fabric = Fabric(shape, window)
    evpn, overlay = EvpnTable(fabric), Overlay(fabric)
    for switch in fabric.switches[share::shares]:
        if not fabric.is_on(switch):
            record_unreachable(folder, switch.name, "the connection timed out")
            continue
        paths, uptime = fabric.paths_from(switch), fabric.now - fabric.booted_at(switch)
        chance = Random(f"{switch.name} {window}")
        # Paths keep their order for as long as no session is reset.
        arrival = Random(f"{switch.name} {window is Window.RESTART}")
        outputs = {
            "show version": f"FRRouting {sessions.VERSION} ({switch.name}) on Linux(6.1.0).\n",
            "cat /proc/uptime": f"{uptime}.{chance.randrange(100):02} {uptime * 3}.00\n",
            "date +%s": f"{fabric.now}\n",
            "ps -C bgpd -o etimes=": f"{fabric.now - fabric.routing_since(switch):7}\n",
            "hostname": f"{switch.name}\n",
            "ip -j -d -s -s link show": ports.kernel_links(fabric, switch),
            "ip -j addr show": ports.kernel_addresses(fabric, switch),
            "show interface vrf all json": ports.zebra_interfaces(fabric, switch),
            "lldpctl -f json0": ports.lldp_neighbors(fabric, switch),
            "show running-config": (config := sessions.running_config(switch)),
            "grep -R /etc/frr": "".join(f"/etc/frr/frr.conf:{line}\n" for line in config.splitlines()[4:]),
            "show daemons": " zebra bgpd staticd\n",
            "show bgp vrf all neighbors json": sessions.neighbors(fabric, switch, paths, chance),
            "show evpn vni detail json": overlay.zebra_vnis(switch),
            "show bgp l2vpn evpn vni json": bgp_vnis(switch),
            "show evpn rmac vni all json": overlay.router_macs(switch),
            "show evpn next-hops vni all json": overlay.next_hops(switch),
            "show evpn mac vni all json": overlay.macs(switch),
            "show bgp l2vpn evpn route json": evpn.of(switch, paths, arrival),
            "show ip route vrf all json": ip_table.ipv4_routes(fabric, switch, paths),
            "show ipv6 route vrf all json": ip_table.ipv6_routes(fabric, switch),
            "show evpn es detail json": "[\n]\n",
            **counters.outputs(fabric, switch),
            **kernel.outputs(fabric, switch, paths),
        }
        write_device(folder / switch.name, outputs, fabric.now)
