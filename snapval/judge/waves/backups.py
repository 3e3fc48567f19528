"""Devices that stand in for each other, and so do not share a wave. `ready` refuses some of these sets too. Others it
lets a user take out, if only hosts and ordinary prefixes depend on them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from math import ceil

from snapval.fabric import Fabric
from snapval.fabric.removal import RELIABLE
from snapval.fabric.service import service
from snapval.forwarding.forecast import Forecast
from snapval.judge.waves.layout import DUAL_HOMED, Layout
from snapval.judge.waves.sequence import pairs
from snapval.state import IB_NODES

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


class Backups:
    def __init__(self, fabric: Fabric, layout: Layout, forecast: Forecast, min_capacity: float) -> None:
        self._one_at_a_time = pairs(fabric)
        for quorum in _control_planes(fabric):
            for node in quorum:
                self._one_at_a_time[node] |= quorum - {node}
        dual_homed = (leaves for leaves in layout.leaves_of.values() if len(leaves) == DUAL_HOMED)
        readers = {frozenset(each) for each in _readers(fabric, layout)}
        reliable = {node for node in fabric.nodes if service(fabric, node) in RELIABLE}
        never_all = (*forecast.homes(), *dual_homed, *_under_the_top(forecast), *readers)
        staying = dict.fromkeys(map(frozenset, never_all), 1)
        # No leaf's uplinks say how much these carry, so their number stands for their capacity.
        for group in map(frozenset, (*_exits(fabric), *_aside(fabric, layout))):
            staying[group] = max(1, ceil(len(group) * min_capacity / 100))
        self._groups: dict[str, list[tuple[frozenset[str], int]]] = defaultdict(list)
        """For each device, the groups that it is in, each with the most of them that may be out."""
        for group, least in staying.items():
            working = group & reliable
            for device in working if len(working) > 1 else ():
                self._groups[device].append((working, max(1, len(working) - least)))
        self.only_way_in = {device for group in readers if len(group) == 1 for device in group}
        """While one of these is out, snapval loses its view of an InfiniBand subnet."""

    def allow(self, out: set[str], device: str) -> bool:
        """Whether the device may be out together with these."""
        has_room = (len(group & out) < most for group, most in self._groups[device])
        return self._one_at_a_time[device].isdisjoint(out) and all(has_room)


def _control_planes(fabric: Fabric) -> Collection[set[str]]:
    """Kubernetes needs most of them at all times."""
    found = defaultdict(set)
    for server, member in fabric.clusters.nodes.items():
        if any(taint.startswith(_CONTROL_PLANE) for taint in member.row.taints):
            found[member.cluster].add(server)
    return found.values()


def _under_the_top(forecast: Forecast) -> Collection[set[str]]:
    """A switch of the highest tier is cut off without all those below it."""
    above, below = forecast.headroom.above(), defaultdict(set)
    for lower, uppers in above.items():
        for upper in uppers - above.keys():
            below[upper].add(lower)
    return below.values()


def _exits(fabric: Fabric) -> Collection[set[str]]:
    """The borders of each VRF, and the devices of each peer outside. Each may have routes that the others lack."""
    found: dict[tuple[str, str], set[str]] = defaultdict(set)
    for end, row in fabric.sessions.items():
        if row.up and not fabric.in_inventory(peer := fabric.neighbor(end)):
            found["peer", peer].add(end.device)
            # One with more neighbours is a spine that the inventory leaves out.
            if len(fabric.neighbors(peer)) <= DUAL_HOMED:
                found["vrf", row.vrf].add(end.device)
    return found.values()


def _aside(fabric: Fabric, layout: Layout) -> list[set[str]]:
    """The switches that may be ways out: all of them, and those of each spine."""
    spines = {spine for node in layout.aside for spine in fabric.neighbors(node)}
    return [layout.aside, *(fabric.neighbors(spine) & layout.aside for spine in spines)]


def _readers(fabric: Fabric, layout: Layout) -> Iterator[set[str]]:
    """For each InfiniBand subnet, the hosts through which snapval reads it, and then their leaves."""
    network, by_subnet = fabric.infiniband, defaultdict(set)
    for host in fabric.snapshot.holders(IB_NODES):
        if host not in fabric.snapshot.attached and (seen := network.survey.seen_by(host)):
            by_subnet[min(seen)].add(host)
    for hosts in by_subnet.values():
        switches = {network.names[guid].device for host in hosts for guid in network.survey.seen_by(host)}
        yield hosts
        yield switches & {leaf for host in hosts for leaf in layout.leaves_of.get((host, network.name), ())}
