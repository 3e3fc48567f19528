"""InfiniBand as a network of the fabric: its topology, with managers, link flaps and blind spots."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from snapval.fabric.infiniband import blind_spots, counters
from snapval.fabric.infiniband.managers import Managers
from snapval.fabric.infiniband.names import Names
from snapval.fabric.infiniband.survey import End, Survey
from snapval.fabric.infiniband.topology import Topology
from snapval.fabric.network import BlindSpot, Network
from snapval.fabric.subjects import Subject
from snapval.state import IB_ERRORS, IB_LINKS, IB_NODES, IB_PKEYS, IB_SM, Snapshot
from snapval.state.infiniband import guid_of
from snapval.state.nvlink import private_subnets


class InfiniBand(Topology, Network):
    name = "infiniband"
    pooled_tables = tuple(table.name for table in (IB_SM, IB_NODES, IB_LINKS, IB_ERRORS, IB_PKEYS))

    @classmethod
    def pair(cls, before: Snapshot, after: Snapshot, taken: Collection[str]) -> tuple["InfiniBand", "InfiniBand"]:
        # A broken private subnet may no longer look like one, so either end of the window may identify it.
        bridges = {ports[0].system_guid: ports for side in (after, before) for ports in private_subnets(side)}.values()
        old = Survey(before, bridges)
        new = old if after is before else Survey(after, bridges)
        first = cls(old, Names(old, new, taken))
        second = first if new is old else cls(new, first.names)
        first.other, second.other, second.baseline = second, first, first
        return first, second

    @cached_property
    def managers(self) -> Managers:
        return Managers(self, None if self is self.baseline else self.baseline.managers)

    def flaps(self, port: Subject) -> int | None:
        return counters.flaps(self.baseline, self, port, cleared_everywhere=self.all_counters_cleared)

    @cached_property
    def all_counters_cleared(self) -> bool:
        return counters.all_cleared(self.baseline, self)

    def daemon_restarted(self, node: str) -> bool | None:
        running = [manager for manager in self.baseline.managers.alive if manager.device == node]
        # An activity count may have caught up with where it was, so only its fall says anything.
        if any(map(self.managers.restarted, running)):
            return True
        return False if all(self.managers.subnet_of(manager).is_private for manager in running) else None

    def tiers(self) -> dict[str, int]:
        neighbors: dict[str, set[str]] = defaultdict(set)
        for port, far in (*self.cables.items(), *self.other.cables.items()):
            neighbors[port.device].add(far.device)
        tier = dict.fromkeys(self.nodes.keys() - self.switches, -1)
        frontier, height = set(tier), 0
        while frontier := {node for below in frontier for node in neighbors[below] if node not in tier}:
            tier |= dict.fromkeys(frontier, height)
            height += 1
        return {node: tier.get(node, 0) for node in self.nodes}

    def node_known_as(self, text: str) -> str | None:
        ends = self._ends_with_guid(text)
        return self.names[ends[0].node].device if ends else self.names.namesakes.get(text.lower())

    def port_known_as(self, text: str) -> Subject | None:
        """A port's GUID, a node's with the port's number if it has several, or a port as its own device names it."""
        node, _, number = text.partition(":")
        ports = {self.names.port(end) for end in self._ends_with_guid(node) if number in ("", str(end.number))}
        ports |= {port for port, row in self.own_ports.items() if (port.device, row.adapter) == (node, number)}
        panel = (node, "IB" + number.upper().removeprefix("IB"))
        ports |= {port for port, (_, row) in self.switch_ports.items() if (port.device, row.name) == panel}
        return ports.pop() if len(ports) == 1 else None

    def blind_spots(self) -> Iterable[BlindSpot]:
        return blind_spots.find(self, self.managers)

    def _ends_with_guid(self, text: str) -> list[End]:
        if not re.fullmatch(r"0x[0-9a-f]{1,16}|[0-9a-f]{16}", text, re.IGNORECASE):
            return []
        end = self.survey.ends.get(guid := guid_of(text), End(guid, 0))
        return [end] if end.number else [port.end for port in self.ports.values() if port.end.node == end.node]
