"""Who is cabled to whom, what each leaf originates, and the paths that eBGP then leaves on each switch.

The numbering is that of RFC 7938: an AS for each leaf, one for the spines of a pod and one for all cores. Loop
detection then lets a path go up and come down, but never go up again.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from math import ceil
from typing import NamedTuple

LEAF, SPINE, CORE = range(3)
DOWNLINKS = 32
"""Of a leaf to its hosts, and of a spine to its leaves."""
CORE_PORTS = 64
TENANT, TENANT_VNI, TENANT_BRIDGE = "red", 50001, "brl3"
BRIDGED_VNIS = (10010, 10020)

_FIRST_AS = 4_200_000_000
_BASELINE_TIME = 1_798_000_000
_HALF_AN_HOUR = 1800
_FEWEST_ROUTES_TO_BRIDGE = 6


class Window(StrEnum):
    """A state of the fabric. Each but the first is what a `post` might find."""

    PRE = "pre"
    QUIET = "quiet"
    RESTART = "restart"
    """The first spine's routing has restarted, and the last leaf has lost a prefix."""
    LOST = "lost"
    """The first spine is powered off."""
    FIRST_STEP, SECOND_STEP = "first-step", "second-step"
    """The first leaf's routing has restarted, and half an hour later the second's."""


class Shape(NamedTuple):
    devices: int
    routes: int
    """EVPN routes in the fabric, all of which every switch holds. Each leaf originates at least one."""
    uplinks: int = 2


class Host(NamedTuple):
    mac: str
    ip: str
    port: str


@dataclass(eq=False)
class Switch:
    name: str
    number: int
    tier: int
    asn: int
    pod: int | None = None
    plane: int | None = None
    """Which uplink of the leaves leads to it."""
    ports: list["Port"] = field(default_factory=list)
    hosts: dict[int, list[Host]] = field(default_factory=dict)
    """By VNI."""
    prefixes: list[str] = field(default_factory=list)
    """The tenant's, without their length of 24."""

    @cached_property
    def loopback(self) -> str:
        return f"10.0.{self.number >> 8}.{self.number & 255}"

    @cached_property
    def management(self) -> str:
        return f"198.18.{self.number >> 8}.{self.number & 255}"

    @cached_property
    def router_mac(self) -> str:
        return self.mac(255)

    @cached_property
    def cabled(self) -> list["Cable"]:
        return [Cable(port, port.far) for port in self.ports if port.far]

    def mac(self, port: int) -> str:
        return f"02:00:00:{self.number >> 8:02x}:{self.number & 255:02x}:{port:02x}"

    def add_port(self) -> "Port":
        self.ports.append(Port(self, len(self.ports) + 1))
        return self.ports[-1]

    def distinguisher(self, vni: int) -> str:
        return f"{self.loopback}:{2 + [*self.hosts, TENANT_VNI].index(vni)}"


@dataclass(eq=False)
class Port:
    switch: Switch
    number: int
    far: "Port | None" = None
    """None for a port that leads to a host."""

    @cached_property
    def name(self) -> str:
        return f"swp{self.number}"

    @cached_property
    def link_local(self) -> str:
        return f"fe80::ff:fe{self.switch.number >> 8:02x}:{(self.switch.number & 255) << 8 | self.number:x}"


class Cable(NamedTuple):
    near: Port
    far: Port


class Path(NamedTuple):
    cable: Cable
    transit: str
    """The AS path up to the origin's own number, with a space after each."""


class Fabric:
    def __init__(self, shape: Shape, window: Window) -> None:
        self.window = window
        self.now = _BASELINE_TIME + {Window.PRE: 0, Window.SECOND_STEP: 2}.get(window, 1) * _HALF_AN_HOUR
        self.switches: list[Switch] = []
        self._cable(shape)
        self.leaves = [switch for switch in self.switches if switch.tier == LEAF]
        self.spine = next(switch for switch in self.switches if switch.tier == SPINE)
        """The one that restarts, or is lost."""
        self._restarted = {
            Window.RESTART: [self.spine],
            Window.FIRST_STEP: self.leaves[:1],
            Window.SECOND_STEP: self.leaves[:2],
        }.get(window, [])
        self._originate(shape.routes)
        self.lost_prefix = f"{self.leaves[-1].prefixes[-1]}/24"
        if window is Window.RESTART:
            self.leaves[-1].prefixes.pop()

    def is_on(self, switch: Switch) -> bool:
        return not (self.window is Window.LOST and switch is self.spine)

    def has_restarted(self, switch: Switch) -> bool:
        return switch in self._restarted

    def booted_at(self, switch: Switch) -> int:
        return _BASELINE_TIME - 400_000 - switch.number * 7919 % 90_000

    def routing_since(self, switch: Switch) -> int:
        if self.has_restarted(switch):
            return _BASELINE_TIME + (self._restarted.index(switch) + 1) * _HALF_AN_HOUR - 600
        return self.booted_at(switch) + 40

    def paths_from(self, holder: Switch) -> dict[Switch, list[Path]]:
        """The paths to every other switch that this one has a route to."""
        uplinks = [each for each in holder.cabled if each.far.switch.tier > holder.tier and self.is_on(each.far.switch)]
        paths = self._down_from(holder)
        alike: dict[object, list[Path]] = {}
        for origin in self.switches:
            if origin is not holder and origin not in paths and self.is_on(origin):
                kind = origin.tier, origin.pod, origin.plane, origin.tier == CORE and origin.number
                if kind not in alike:
                    found = ((each, self._transit(holder, each.far.switch, origin)) for each in uplinks)
                    alike[kind] = [Path(cable, transit) for cable, transit in found if transit is not None]
                if alike[kind]:
                    paths[origin] = alike[kind]
        return paths

    def _down_from(self, holder: Switch) -> dict[Switch, list[Path]]:
        paths: dict[Switch, list[Path]] = {}
        for cable in holder.cabled:
            if (below := cable.far.switch).tier < holder.tier and self.is_on(below):
                paths[below] = [Path(cable, "")]
                leaves = (each.far.switch for each in below.cabled if each.far.switch.tier < below.tier)
                paths |= dict.fromkeys(leaves, [Path(cable, f"{below.asn} ")])  # noqa: RUF024 - never changed
        return paths

    def _transit(self, holder: Switch, above: Switch, origin: Switch) -> str | None:
        """The systems between the holder and the origin by way of one uplink; None if it does not lead there."""
        if origin is above:
            return ""
        if origin.tier != LEAF and (origin.plane != above.plane or origin.asn in (holder.asn, above.asn)):
            return None
        if origin.tier == CORE or origin.pod == above.pod:
            return f"{above.asn} "
        far_spine = self._spines[origin.pod, above.plane]
        systems = [above.asn] if above.tier == SPINE else []
        systems += [_FIRST_AS, far_spine.asn] if origin.tier == LEAF else [_FIRST_AS]
        return "".join(f"{asn} " for asn in systems) if self.is_on(far_spine) else None

    def _cable(self, shape: Shape) -> None:
        planes = range(shape.uplinks)
        cores = 0 if shape.devices <= DOWNLINKS + shape.uplinks else shape.uplinks**2
        pods = ceil((shape.devices - cores) / (DOWNLINKS + shape.uplinks))
        leaves = shape.devices - cores - pods * shape.uplinks
        if shape.uplinks < 2 or leaves < 2 or pods > CORE_PORTS:
            raise ValueError(f"there is no Clos fabric of {shape.devices} switches with {shape.uplinks} uplinks a leaf")
        self._spines: dict[tuple[int | None, int | None], Switch] = {}
        for pod in range(pods):
            for plane in planes:
                name = f"spine{len(self._spines) + 1}"
                self._spines[pod, plane] = self._add(name, SPINE, _FIRST_AS + 1 + pod, pod, plane)
        for index in range(leaves):
            leaf = self._add(f"leaf{index + 1}", LEAF, _FIRST_AS + 1001 + index, index * pods // leaves, None)
            for _ in range(DOWNLINKS):
                leaf.add_port()
            for plane in planes:
                _connect(leaf, self._spines[leaf.pod, plane])
        for index in range(cores):
            core = self._add(f"core{index + 1}", CORE, _FIRST_AS, None, index // shape.uplinks)
            for pod in range(pods):
                _connect(self._spines[pod, core.plane], core)

    def _add(self, name: str, tier: int, asn: int, pod: int | None, plane: int | None) -> Switch:
        self.switches.append(Switch(name, len(self.switches) + 1, tier, asn, pod, plane))
        return self.switches[-1]

    def _originate(self, routes: int) -> None:
        """A third are prefixes, and the rest MACs with and without an address. With few routes all are prefixes."""
        each, spare = divmod(routes, len(self.leaves))
        hosts = (each * 2 // 3 - len(BRIDGED_VNIS)) // 2 if each >= _FEWEST_ROUTES_TO_BRIDGE else 0
        made_hosts = made_prefixes = 0
        for place, leaf in enumerate(self.leaves):
            leaf.hosts = {vni: [] for vni in BRIDGED_VNIS if hosts}
            for index in range(hosts):
                high, middle, low = (made_hosts := made_hosts + 1).to_bytes(3)
                vni = BRIDGED_VNIS[index % 2]
                mac, ip = f"02:aa:00:{high:02x}:{middle:02x}:{low:02x}", f"10.{vni % 100 * 8 + high}.{middle}.{low}"
                leaf.hosts[vni].append(Host(mac, ip, f"swp{index % DOWNLINKS + 1}"))
            share = each + (place >= len(self.leaves) - spare) - 2 * hosts - len(leaf.hosts)
            for _ in range(max(share, 2 if leaf is self.leaves[-1] else 1)):
                high, middle, low = (made_prefixes := made_prefixes + 1).to_bytes(3)
                leaf.prefixes.append(f"{100 + high}.{middle}.{low}.0")


def _connect(lower: Switch, upper: Switch) -> None:
    near, far = lower.add_port(), upper.add_port()
    near.far, far.far = far, near
