"""What each device is to a rolling change: its tier, its plane, and the servers that hang on it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations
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
    is_aside: bool = False
    """Cabled to spines, but no way between pods. It may be a leaf without VNIs or a way out, so it counts as both."""


class Layout:
    def __init__(self, fabric: Fabric, above: Mapping[str, set[str]]) -> None:
        """`above` has, for each switch, those to which its uplinks lead."""
        self._fabric, self._above, self._heights = fabric, above, tiers(fabric)
        in_transit = set[str]().union(*above.values())
        # A spine with VNIs of its own is still a spine.
        self._heights |= {node: 1 for node in in_transit if self._heights.get(node) == 0}
        self.aside = {node for node, height in self._heights.items() if height > 1 and node not in in_transit}
        between_pods = _superspines_with_vnis(above, self._heights)
        self._heights |= dict.fromkeys(between_pods, 2)
        self.unmeasured = between_pods.union(*(above[node] for node in between_pods))
        """Switches on the paths between pods, where the capacity of those paths is not known."""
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
        network = "" if height == BELOW_LEAVES else self._fabric.network_of_node(device).name
        return Tier(height, network, device in self.aside)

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

    def planes(self) -> list[list[str]]:
        """The switches above the leaves, in sets that have the same place in each pod: the same plane, and the same
        position in it. Two pods that each lose half their spines keep half their paths only if it is the same half.
        """
        height, links = self._heights, [(lower, upper) for lower in self._above for upper in self._above[lower]]
        nodes = sorted((node for node in height if height[node] >= 0 and node not in self.aside), key=natural)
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


def _superspines_with_vnis(above: Mapping[str, set[str]], heights: Mapping[str, int]) -> set[str]:
    """They pass for leaves. But they alone join the spines of several pods, which have most of the other leaves."""
    leaves = [node for node in above if heights.get(node) == 0]
    below, alike = defaultdict(set), defaultdict(set)
    for leaf in leaves:
        alike[frozenset(above[leaf])].add(leaf)
        for spine in above[leaf] - above.keys():
            below[spine].add(leaf)
    found = set()
    for spines, group in alike.items():
        pods = {frozenset(below[spine] - group) for spine in spines} - {frozenset()}
        are_apart = any(one.isdisjoint(other) for one, other in combinations(pods, 2))
        if are_apart and len(frozenset[str]().union(*pods)) > len(leaves) / 2:
            found |= group
    return found
