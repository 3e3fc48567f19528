"""What each device is to a rolling change: its tier, its plane, and the servers that hang on it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from snapval.fabric import Fabric
from snapval.fabric.infiniband.survey import islands
from snapval.fabric.tiers import BELOW_LEAVES, tiers
from snapval.words import natural

DUAL_HOMED = 2
"""A server on two leaves has the second as a backup. One on more has rails, and needs them all."""


class Tier(NamedTuple):
    """Devices that may share a wave."""

    height: int
    of: str
    """A network or, for servers, their Kubernetes cluster if they have one."""


class Layout:
    def __init__(self, fabric: Fabric) -> None:
        self._fabric, self._heights = fabric, tiers(fabric)
        self.leaves_of: dict[tuple[str, str], set[str]] = defaultdict(set)
        """By server and network."""
        for node in (each for each, height in self._heights.items() if height == BELOW_LEAVES):
            for port in fabric.ports_facing(node):
                self.leaves_of[node, fabric.network_of(port).name].add(port.device)
        self.on_rails: dict[str, set[str]] = defaultdict(set)
        """For each leaf, its servers that have rails."""
        for (server, _), leaves in self.leaves_of.items():
            for leaf in leaves if len(leaves) > DUAL_HOMED else ():
                self.on_rails[leaf].add(server)
        self.sizes = Counter(map(self.tier, filter(self._counts, {*fabric.nodes, *fabric.clusters.nodes})))

    def tier(self, device: str) -> Tier:
        if member := self._fabric.clusters.nodes.get(device):
            return Tier(BELOW_LEAVES, member.cluster)
        height = self._heights.get(device, 0)
        return Tier(height, "" if height == BELOW_LEAVES else self._fabric.network_of_node(device).name)

    def platform(self, device: str) -> str:
        """Empty for a device that is only discovered."""
        state = self._fabric.snapshot.devices.get(device)
        return state.platform if state else ""

    def is_linked(self, device: str) -> bool:
        return bool(self._fabric.neighbors(device) or self._fabric.ports_facing(device))

    def rack(self, device: str) -> list[str | int]:
        """A sort key that puts together the leaves of the same servers, and the servers of the same leaves."""
        leaves = (leaf for network in self._fabric.networks for leaf in self.leaves_of.get((device, network.name), ()))
        return min(map(natural, (*self.on_rails.get(device, ()), *leaves)), default=[])

    def planes(self, above: Mapping[str, set[str]]) -> list[list[str]]:
        """The switches above the leaves, in sets that have the same place in each pod: the same plane, and the same
        position in it. Two pods that each lose half their spines keep half their paths only if it is the same half.
        """
        height, links = self._heights, [(lower, upper) for lower in above for upper in above[lower]]
        nodes = sorted((node for node in height if height[node] >= 0), key=natural)
        plane = islands((node for node in nodes if height[node] > 0), links)
        found: dict[tuple[int, int, str], list[str]] = defaultdict(list)
        for level in range(1, max(height.values(), default=0) + 1):
            pod, positions = islands((node for node in nodes if height[node] <= level), links), Counter[object]()
            for node in (each for each in nodes if height[each] == level):
                positions[place := (pod[node], plane[node])] += 1
                found[level, positions[place], plane[node]].append(node)
        return [found[key] for key in sorted(found, key=lambda key: (*key[:2], natural(key[2])))]

    def _counts(self, node: str) -> bool:
        """A neighbour that is only heard of, such as a router outside, is neither a leaf nor a server."""
        fabric = self._fabric
        if self.tier(node).height == BELOW_LEAVES:
            return self._is_known(node) or node in fabric.clusters.nodes
        return self.is_linked(node) and (self._is_known(node) or len(fabric.neighbors(node)) > 1)

    def _is_known(self, node: str) -> bool:
        return self._fabric.in_inventory(node) or node in self._fabric.infiniband.nodes
