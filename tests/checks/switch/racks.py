"""Two spines and four leaves with every table of a switch filled. leaf1 and leaf2 are an MLAG pair, with server1 on
bond1; leaf3 and leaf4 multihome server2 on bond2."""

from functools import cache

from snapval import state
from snapval.inventory import Device, Inventory
from snapval.state import BONDS, INTERFACES, LLDP, MLAG, MLAG_BONDS, SEGMENTS, SYSTEM, VLANS, VNIS, Interface, Pool
from tests.judging import Staged, titles
from tests.rolling.model import Model

ESI = "03:44:38:39:be:ef:aa:00:00:01"
PEERS = {"leaf1": "leaf2", "leaf2": "leaf1", "leaf3": "leaf4", "leaf4": "leaf3"}
PAIR = "leaf1 leaf2"
LOSSLESS = state.Roce(
    "lossless", ("dscp",), ("3: dscp 24-31",), (3,), True, True, "ecn", (3,), 150_000, 1_500_000, 100,
    ("3: dwrr 50",), False,
)  # fmt: skip
SENSORS = (
    state.Sensor("PSU1", "power", "ok"),
    state.Sensor("PSU1Fan1", "fan", "ok"),
    state.Sensor("PSU2", "power", "absent"),
    state.Sensor("Temp1", "temperature", "ok", 41.0, 85.0),
)


def bridged(port, *vlans, untagged=1, **fields):
    return state.BridgePort(
        port, "bridge", untagged, tuple((each, each) for each in sorted({untagged, *vlans})), **fields
    )


def with_bond(window, device, name, far_ends, side="both"):
    """`far_ends` maps each member to the device and port that it is cabled to."""
    members = tuple(far_ends)
    ports = [Interface(member, "up", mtu=9216, master=name) for member in members]
    return (
        window.add(device, INTERFACES, Interface(name, "up", mtu=9216, kind="bond", master="bridge"), *ports, side=side)
        .add(device, LLDP, *(state.LldpNeighbor(port, *far) for port, far in far_ends.items()), side=side)
        .add(device, BONDS, state.Bond(name, "lacp", members, members, "02:00:00:00:00:01"), side=side)
        .add(device, VLANS, bridged(name, 10, blocking=False), side=side)
    )


def racks(work=None):
    """`work` is done to the model of the routed fabric between the snapshots."""
    model, pool = Model(), Pool()
    before = model.snapshot(model.names, pool, light=True)
    if work:
        work(model)
    after = model.snapshot(model.names, pool, light=True)
    devices = tuple(Device(name=name, host=f"{name}.invalid", platform="frr") for name in model.names)
    window = Staged(before, after, Inventory(devices=devices))
    for table, rows in (
        (state.ROCE, [LOSSLESS]),
        (state.ROCE_COUNTERS, [state.RoceCounters("swp1", 500, 500, 500, 500)]),
        (state.SENSORS, SENSORS),
        (state.NTP, [state.Ntp(True, True)]),
        (state.SERVICES, [state.Daemon(name, "running") for name in ("frr", "ntp@mgmt", "switchd")]),
        (state.HARDWARE, [state.Hardware("SN5600", "A1")]),
        (state.BOOT, [state.Boot("cold")]),
        *((table, []) for table in (BONDS, VLANS, MLAG_BONDS, SEGMENTS)),
    ):
        window = window.add("*", table, *rows, side="both")
    for name, peer in PEERS.items():
        svi = Interface("vlan10", "up", mtu=9216, kind="vlan", parent="bridge", vlan=10)
        window = window.add(name, INTERFACES, Interface("bridge", "up", kind="bridge"), svi, side="both")
        window = window.add(name, VLANS, bridged("vxlan48", 10, tunnels=((10, 10010),)), side="both")
        if name in PAIR:
            role = "primary" if name == "leaf1" else "secondary"
            pair = state.MlagPair(
                "44:38:39:ff:00:01", role, True, False, 32768, "peerlink", model.router_id(peer), True, "10.0.1.12"
            )
            loopback = Interface("lo", "up", kind="loopback", addresses=(f"{model.router_id(name)}/32",))
            window = with_bond(window, name, "peerlink", {port: (peer, port) for port in ("swp49", "swp50")})
            window = with_bond(window, name, "bond1", {"swp1": ("server1", f"eth{name[-1]}")})
            window = window.add(name, MLAG, pair, side="both").add(name, INTERFACES, loopback, side="both")
            window = window.add(name, MLAG_BONDS, state.MlagBond(1, "bond1", "dual"), side="both")
        else:
            segment = state.Segment(ESI, "bond2", True, (model.router_id(peer),), 50000, name == "leaf3")
            window = with_bond(window, name, "bond2", {"swp1": ("server2", f"eth{name[-1]}")})
            window = window.add(name, SEGMENTS, segment, side="both")
    return window


@cache
def quiet():
    return racks()


@cache
def restarted(name, version=None):
    return racks(lambda model: model.restart(name, version))


def leg_down(window, device, side="after", admin="up"):
    """The device's link to its server is down, with all that the two switches then say of it."""
    peer, bond = PEERS[device], "bond1" if device in PAIR else "bond2"
    window = window.set(device, INTERFACES, {"name": "swp1"}, side, oper="down", admin=admin)
    window = window.set(device, INTERFACES, {"name": bond}, side, oper="down").set(
        device, BONDS, {"name": bond}, side, active=()
    )
    if device not in PAIR:
        window = window.set(device, SEGMENTS, {}, side, up=False, forwarder=False)
        return window.set(peer, SEGMENTS, {}, side, peers=(), forwarder=True)
    return window.set(device, MLAG_BONDS, {}, side, state="down").set(
        peer, MLAG_BONDS, {"state": "dual"}, side, state="single"
    )


def peer_link_down(window, devices, side="after"):
    window = window.set(devices, INTERFACES, {"name": ("peerlink", "swp49", "swp50").__contains__}, side, oper="down")
    window = window.set(devices, BONDS, {"name": "peerlink"}, side, active=())
    return window.set(devices, MLAG, {}, side, peer_alive=False).set(devices, MLAG_BONDS, {}, side, state="single")


def with_vni(window, devices, side="after"):
    """VNI 10030, in VLAN 30, which every trunk inherits from the bridge."""
    window = window.add(devices, VNIS, state.Vni(10030, "l2", svi="vlan30"), side=side)
    window = window.add(
        devices, INTERFACES, Interface("vlan30", "up", mtu=9216, kind="vlan", parent="bridge", vlan=30), side=side
    )
    window = window.set(devices, VLANS, {}, side, vlans=((1, 1), (10, 10), (30, 30)))
    return window.set(devices, VLANS, {"port": "vxlan48"}, side, tunnels=((10, 10010), (30, 10030)))


def rebooted(window, device):
    return window.set(device, SYSTEM, {}, uptime=60)


def wrong(result):
    """Everything that keeps a result from passing."""
    return [title for class_ in ("unintended", "missing", "unverified") for title in titles(result, class_)]


def effects(result):
    return [effect.title for finding in result.findings for effect in finding.effects]
