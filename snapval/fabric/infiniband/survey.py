"""What all the hosts of one snapshot saw, put together by GUID. It does not matter which of them saw it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

from msgspec import Struct

from snapval import state
from snapval.fabric.counters import Counters
from snapval.fabric.infiniband.managed import Managed
from snapval.state import IbCounters, IbLink, IbNode, IbPartition, IbPort, Snapshot, Table
from snapval.state.infiniband import (
    ACTIVE,
    ACTIVE_PORT_FAILURES,
    COUNTER_LIMITS,
    INFINIBAND,
    NODES_MISSED,
    QUERY_FAILURES,
)
from snapval.state.nvlink import has_other_servers
from snapval.words import count

T = TypeVar("T", bound=Hashable)

_QUERIES_PER_ADAPTER = 2
"""ibqueryerrors asks what it can count, then for the counters."""
_AT_ZERO = Counters({})
_AT_THEIR_LIMITS = frozenset(COUNTER_LIMITS.items())


class End(Struct, frozen=True, order=True, gc=False):
    """A port, by its node's GUID."""

    node: str
    number: int


class Survey:
    def __init__(self, snapshot: Snapshot, bridges: Iterable[list[IbPort]] = ()) -> None:
        self.snapshot = snapshot
        self.managed = Managed(snapshot)
        self._seen_by: dict[str, set[str]] = {}
        self.nodes: dict[str, IbNode] = {row.guid: row for row in snapshot.distinct_rows(state.IB_NODES)}
        self.own: dict[End, tuple[str, IbPort]] = {
            End(row.node_guid, row.port): (host, row)
            for host, row in snapshot.all_rows(state.IB_PORTS)
            if row.link_layer == INFINIBAND
        }
        """The ports that inventory hosts report as theirs, each with its host."""
        self.ends: dict[str, End] = {row.guid: end for end, (_, row) in self.own.items()} | {
            guid: End(node.guid, number) for node in self.nodes.values() for number, guid in node.port_guids
        }
        """By port GUID."""
        self.links: dict[End, IbLink] = {
            end: row for row in snapshot.distinct_rows(state.IB_LINKS) if (end := self.end(row.guid, row.port))
        }
        self.cables: dict[End, End] = {
            end: far
            for end, row in self.links.items()
            if row.peer_guid and row.peer_port and (far := self.end(row.peer_guid, row.peer_port))
        }
        self.private: list[set[End]] = [
            {End(port.node_guid, port.port) for port in ports} for ports in bridges if self._set_aside(ports)
        ]
        """The host's ports on each private NVLink subnet."""

    def _set_aside(self, bridge: list[IbPort]) -> bool:
        """Drop what was discovered behind an NVLink bridge. False if that shows the subnet not to be private.

        A stored baseline may hold a sweep of it, and those nodes must not be missed afterwards.
        """
        inside = {port.node_guid for port in bridge} & self.nodes.keys()
        if not inside:
            return True
        island = islands(self.nodes, ((end.node, far.node) for end, far in self.cables.items()))
        reached = {island[node] for node in inside}
        inside = {node for node in self.nodes if island[node] in reached}
        if has_other_servers((self.nodes[node] for node in inside), bridge):
            return False
        self.nodes = {guid: node for guid, node in self.nodes.items() if guid not in inside}
        self.links = {end: row for end, row in self.links.items() if end.node not in inside}
        self.cables = {end: far for end, far in self.cables.items() if end.node not in inside}
        self.ends = {guid: end for guid, end in self.ends.items() if end.node not in inside or end in self.own}
        return True

    def end(self, guid: str, number: int) -> End | None:
        if own := self.ends.get(guid):
            return End(own.node, number)
        return End(guid, number) if guid in self.nodes else None

    def kind(self, node: str) -> str:
        return self.nodes[node].kind if node in self.nodes else "adapter"

    def seen_by(self, host: str) -> set[str]:
        if host not in self._seen_by:
            self._seen_by[host] = {row.guid for row in self.snapshot.rows(host, state.IB_NODES)}
        return self._seen_by[host]

    def covered_by(self, table: Table[Any]) -> set[str]:
        """The nodes in the view of a host that gave the table."""
        return {node for host in self.snapshot.holders(table) for node in self.seen_by(host)}

    @cached_property
    def peers(self) -> dict[str, dict[int, End]]:
        """For each node, where its ports lead."""
        peers: dict[str, dict[int, End]] = defaultdict(dict)
        for end, far in self.cables.items():
            peers[end.node][end.number] = far
        return dict(peers)

    def counters(self, end: End) -> Counters | None:
        """None if they were not read. A port whose error counters are all zero has no row, and so no packet count."""
        if (row := self.counter_rows.get(end)) is None:
            return _AT_ZERO if end in self._counted else None
        packets = None if row.packets_sent is None else row.packets_sent + (row.packets_received or 0)
        return Counters(dict(row.counters), packets, saturated(row))

    @cached_property
    def counter_rows(self) -> dict[End, IbCounters]:
        return {end: row for row in chain(*self._counters_by.values()) if (end := self.end(row.guid, row.port))}

    @cached_property
    def _counters_by(self) -> dict[str, list[IbCounters]]:
        return {host: list(self.snapshot.rows(host, state.IB_ERRORS)) for host in self.snapshot.devices}

    @cached_property
    def partitions(self) -> dict[End, dict[str, IbPartition]]:
        """For each port that answered, its partitions by key."""
        partitions: dict[End, dict[str, IbPartition]] = defaultdict(dict)
        for row in self.snapshot.distinct_rows(state.IB_PKEYS):
            if row.guid in self.ends:
                partitions[self.ends[row.guid]][row.pkey] = row
        return dict(partitions)

    @cached_property
    def _counted(self) -> set[End]:
        """The ports that answered. One without errors is not listed, but nor is one that did not answer."""
        counted: set[End] = set()
        for host in self.snapshot.holders(state.IB_ERRORS):
            if not self.counter_gap(host):
                silent = self._inactive_adapters(host) if self._unread(host) else set()
                nodes = self.seen_by(host)
                counted |= {end for end in self.links if end.node in nodes} - silent
                # ibdiagnet and UFM do not ask a switch's port 0.
                if not self.snapshot.has(host, state.IB_SWEEPS) and self.snapshot.devices[host].platform != state.UFM:
                    counted |= {End(node, 0) for node in nodes}
        return counted

    def counter_gap(self, host: str) -> str | None:
        """Why the host's sweep of the counters is incomplete. An adapter that is not active cannot answer."""
        if not (unread := self._unread(host)):
            return None
        if unread[NODES_MISSED]:
            return f"{count(unread[NODES_MISSED], 'discovered node')} went unasked"
        expected = _QUERIES_PER_ADAPTER * len(self._inactive_adapters(host))
        if unread[ACTIVE_PORT_FAILURES] or unread[QUERY_FAILURES] > expected:
            return f"{count(unread[QUERY_FAILURES], 'query', 'queries')} failed"
        return None

    def _unread(self, host: str) -> Counter[str]:
        return sum((Counter(dict(row.counters)) for row in self._counters_by[host] if not row.guid), Counter())

    def _inactive_adapters(self, host: str) -> set[End]:
        adapters = {node for node in self.seen_by(host) if self.kind(node) != "switch"}
        return {end for end, row in self.links.items() if row.state != ACTIVE and end.node in adapters}


def saturated(row: IbCounters) -> Collection[str]:
    if row.extended or _AT_THEIR_LIMITS.isdisjoint(row.counters):
        return ()
    return [counter[0] for counter in row.counters if counter in _AT_THEIR_LIMITS]


def islands(members: Iterable[T], edges: Iterable[tuple[T, T]]) -> dict[T, T]:
    """For each member, the first member that the edges join it to. Edges to anything else are ignored."""
    neighbors: dict[T, list[T]] = {member: [] for member in members}
    for one, other in edges:
        if one in neighbors and other in neighbors:
            neighbors[one].append(other)
            neighbors[other].append(one)
    island: dict[T, T] = {}
    for start in neighbors:
        waiting = [start]
        while waiting:
            if (member := waiting.pop()) not in island:
                island[member] = start
                waiting += neighbors[member]
    return island
