"""What an InfiniBand subnet's cables can carry: each leaf's oversubscription, and the bisection bandwidth."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import lru_cache

from snapval.fabric import Subject
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.survey import islands
from snapval.fabric.tiers import climb
from snapval.result import Bandwidth, Oversubscription
from snapval.words import natural

Cables = dict[Subject, Subject]


@lru_cache(maxsize=2)
def levels(network: InfiniBand) -> dict[str, int]:
    """0 for leaves, and so on up. A spine with a few management hosts is no leaf."""
    cables = (network.other.cables | network.cables).items()
    adapters: Counter[str] = Counter()
    neighbors: dict[str, set[str]] = {switch: set() for switch in network.switches}
    for port, far in cables:
        if network.kind(port) == "switch":
            if network.kind(far) == "switch":
                neighbors[port.device].add(far.device)
            else:
                adapters[port.device] += 1
    level = {
        switch: 0
        for switch, number in adapters.items()
        if sum(adapters[each] > number for each in neighbors[switch]) <= max(1, len(neighbors[switch]) / 2)
    }
    climb(level, set(level), 0, neighbors.__getitem__)
    return level


@lru_cache(maxsize=2)
def working_cables(network: InfiniBand) -> Cables:
    """From each switch's port."""
    return {
        port: far for port, far in network.cables.items() if network.kind(port) == "switch" and port in network.working
    }


def uplinks(network: InfiniBand, cables: Cables | None = None) -> dict[str, list[Subject]]:
    """Of each leaf. Where leaves are cabled to each other and to nothing above, those links."""
    level, found = levels(network), defaultdict(list)
    cables = working_cables(network) if cables is None else cables
    for port, far in cables.items():
        if level.get(port.device) == 0 and network.kind(far) == "switch":
            found[port.device].append(port)
    return {
        leaf: sorted([port for port in ports if level[cables[port].device]] or ports, key=natural)
        for leaf, ports in found.items()
    }


def without(network: InfiniBand, parts: Collection[Subject]) -> Cables:
    """The cables that are left without these devices and ports."""
    ports = {*parts}
    devices = {part.device for part in parts if part.kind == "device"}
    devices |= {chip for chip, chassis in network.names.chassis.items() if chassis in devices}
    ports.update(port for device in devices for port in network.nodes.get(device, ()))
    return {port: far for port, far in working_cables(network).items() if port not in ports and far not in ports}


def bandwidth(before: InfiniBand, after: InfiniBand, out: Collection[Subject] = ()) -> tuple[Bandwidth, ...]:
    """Of each subnet with a switch: before, and after without the parts that are `out`."""
    sides = _Trunks(before, working_cables(before)), _Trunks(after, without(after, out))
    subnets = defaultdict(set)
    for switch in after.switches & levels(after).keys():
        subnets[after.managers.subnet_key(Subject("device", switch))].add(switch)
    old, new = (side.ratios() for side in sides)
    found = []
    for switches in subnets.values():
        leaves = sorted(switches & (old.keys() | new.keys()), key=natural)
        ratios = tuple(Oversubscription(leaf, old.get(leaf), new.get(leaf)) for leaf in leaves)
        was, now = (side.bisection(switches) for side in sides)
        if was or now:
            found.append(Bandwidth(min(leaves or switches, key=natural), was, now, ratios))
    return tuple(sorted(found, key=lambda each: natural(each.subnet)))


class _Trunks:
    """What each switch's cables carry, in Mbit/s, to its adapters and to each other switch."""

    def __init__(self, network: InfiniBand, cables: Cables) -> None:
        self._level = levels(network)
        self._down: dict[str, int] = defaultdict(int)
        self._across: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        self._unknown: dict[str, set[str]] = defaultdict(set)
        """The nodes to which it has a cable of unknown speed."""
        for port, far in cables.items():
            if not (speed := network.capacity(port) or 0):
                self._unknown[port.device].add(far.device)
            if network.kind(far) == "switch":
                self._across[port.device][far.device] += speed
            else:
                self._down[port.device] += speed

    def ratios(self) -> dict[str, float]:
        """Of each leaf: what its adapters can send, over what its `uplinks` carry."""
        found = {}
        for leaf, speeds in self._across.items():
            if self._level.get(leaf) == 0 and self._down.get(leaf):
                above = [far for far in speeds if self._level[far]] or list(speeds)
                if self._unknown.get(leaf, set()).isdisjoint(above):
                    found[leaf] = round(self._down[leaf] / sum(speeds[far] for far in above), 2)
        return found

    def bisection(self, switches: set[str]) -> int | None:
        """In Mbit/s each way, for halves that follow the tree: each leaf, then each pod, passes on no more than its
        uplinks carry. None if the subnet or a speed was not seen.
        """
        level = self._level
        if switches.isdisjoint([*self._down, *self._across]) or not switches.isdisjoint(self._unknown):
            return None
        trunks = [(switch, *trunk) for switch in switches for trunk in self._across.get(switch, {}).items()]
        sending = {switch: self._down[switch] for switch in switches & self._down.keys() if level.get(switch) == 0}
        group = {switch: switch for switch in switches if level.get(switch) == 0}
        for height in range(1, max(level.values()) + 2):
            limit: Counter[str] = Counter()
            for switch, far, speed in trunks:
                if switch in group and far in switches and group.get(far) != group[switch]:
                    limit[group[switch]] += speed
            if len(sending) > 1:
                sending = {name: min(speed, limit[name]) for name, speed in sending.items()}
            lower = sorted(switch for switch in switches if level.get(switch, 0) <= height)
            group = islands(lower, ((switch, far) for switch, far, _ in trunks))
            joined: Counter[str] = Counter()
            for name, speed in sending.items():
                joined[group[name]] += speed
            if len(+joined) <= 1:
                break
            sending = dict(+joined)
        total = sum(sending.values())
        return min(total // 2, total - max(sending.values())) if len(sending) > 1 else total // 2


def is_regular_tree(network: InfiniBand, cables: Cables, switches: Collection[str]) -> bool:
    """Whether the switches of each level have the same links up and down, which OpenSM's ftree asks for."""
    level = levels(network)
    links: dict[str, Counter[str]] = defaultdict(Counter)
    for port, far in cables.items():
        if port.device in switches and network.kind(far) == "switch":
            links[port.device][far.device] += 1
    shapes = {
        (level.get(switch), *sorted((level.get(far, 0), number) for far, number in each.items()))
        for switch, each in links.items()
    }
    return len(shapes) == len({shape[0] for shape in shapes})
