"""What one switch knows, in no vendor's words. Cables and paths are as in the FRR fabric, but links are numbered."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from benchmark.clos.fabric import TENANT_VNI, Cable, Fabric, Host, Path, Port, Shape, Switch, Window

_CHURN = 0.05
"""The share of paths that were learned on their own, and not when their session came up."""


class Design(NamedTuple):
    platform: str
    devices: int
    routes: int
    """That each switch holds: IP routes without tenants, and EVPN routes with them."""
    tenants: int = 0
    """VRFs that EVPN carries. With none, the leaves' prefixes are routed by the fabric itself."""

    def fabric(self, window: Window) -> Fabric:
        # A third of a fabric's routes are prefixes.
        return Fabric(Shape(self.devices, self.routes * (1 if self.tenants else 3)), window)


class Tenant(NamedTuple):
    name: str
    vni: int
    vlan: int


class Announcement(NamedTuple):
    """The EVPN routes of one leaf and one VNI."""

    origin: Switch
    vni: int
    hosts: list[Host]
    prefixes: list[str]
    tenant: Tenant | None = None
    """For a layer-3 VNI."""

    @property
    def rd(self) -> str:
        return f"{self.origin.loopback}:{self.vni}"


def address(port: Port) -> str:
    """A link's /31 is numbered after its lower end."""
    assert port.far
    lower = min(port, port.far, key=lambda end: end.switch.tier)
    return f"172.{16 + (lower.switch.number >> 8)}.{lower.switch.number & 255}.{2 * lower.number + (port is lower)}"


def link(cable: Cable) -> str:
    return f"{min(map(address, cable), key=lambda each: int(each.rpartition('.')[2]))}/31"


def vlan_of(vni: int) -> int:
    return vni % 1000


class View:
    def __init__(self, design: Design, fabric: Fabric, switch: Switch) -> None:
        self.fabric, self.switch, self.has_evpn = fabric, switch, bool(design.tenants)
        self.paths = fabric.paths_from(switch)
        self.booted = fabric.booted_at(switch)
        self.uptime = fabric.now - self.booted
        self.chance = Random(f"{switch.name} {fabric.window}")
        self._tenants = [Tenant(f"tenant{n}", TENANT_VNI + n, 2000 + n) for n in range(design.tenants)]
        self.tenants = self._tenants if switch in fabric.leaves else []
        self.bridged = list(switch.hosts) if self.tenants else []

    def session_age(self, cable: Cable) -> int:
        return self.fabric.now - max(self.booted, self.fabric.booted_at(cable.far.switch)) - 60

    def ages(self, paths: list[Path], count: int) -> Iterator[tuple[int, ...]]:
        """For that many routes, the age of each path. A table takes some seconds to arrive."""
        random, sessions = self.chance.random, [self.session_age(path.cable) for path in paths] or [self.uptime - 50]
        for _ in range(count):
            yield tuple(age - int(random() * (age if random() < _CHURN else 30)) for age in sessions)

    def underlay(self) -> Iterator[tuple[Switch, list[Path], list[str]]]:
        """Each switch's prefixes in the default VRF, but for the own loopback. The own ones have no paths."""
        for origin in self.fabric.switches:
            prefixes = [] if self.has_evpn else [f"{prefix}/24" for prefix in origin.prefixes]
            if origin is self.switch:
                yield origin, [], prefixes
            elif origin in self.paths:
                yield origin, self.paths[origin], [f"{origin.loopback}/32", *prefixes]

    def overlay(self) -> Iterator[tuple[Announcement, list[Path]]]:
        for origin in self.fabric.leaves if self.has_evpn else ():
            paths = self.paths.get(origin, [])
            for vni, hosts in origin.hosts.items():
                yield Announcement(origin, vni, hosts, []), paths
            for place, tenant in enumerate(self._tenants):
                if prefixes := origin.prefixes[place :: len(self._tenants)]:
                    yield Announcement(origin, tenant.vni, [], prefixes, tenant), paths

    @property
    def other_vteps(self) -> list[Switch]:
        return [leaf for leaf in self.fabric.leaves if leaf is not self.switch]


def as_path(path: Path, origin: Switch) -> str:
    return f"{path.transit}{origin.asn}"


def dotted(mac: str) -> str:
    return bytes.fromhex(mac.replace(":", "")).hex(".", 2)
