"""Kubernetes nodes as the servers that they are."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from snapval.fabric.directory import short_name
from snapval.fabric.subjects import Subject
from snapval.state import KUBE_NODES, NIC_NODE_POLICIES, NIC_POLICIES, KubeNode, Snapshot
from snapval.state.kubernetes import CLUSTER_PLATFORM
from snapval.state.table import Row, Table


class Member(NamedTuple):
    cluster: str
    row: KubeNode


def node_policy(cluster: str, name: str) -> Subject:
    return Subject("node policy", cluster, name)


class Clusters:
    """Those of the first snapshot. Names are given over both, so that a server has the same one in each."""

    def __init__(self, snapshot: Snapshot, other: Snapshot) -> None:
        self._snapshot, self._sides = snapshot, (snapshot, other)
        self._by_server = cache(self._group)

    @cached_property
    def names(self) -> set[str]:
        """The inventory's entries for whole clusters."""
        devices = (each for side in self._sides for each in side.devices.items())
        return {name for name, state in devices if state.platform == CLUSTER_PLATFORM}

    @cached_property
    def nodes(self) -> dict[str, Member]:
        """By the server's name."""
        return {server: Member(cluster, row) for cluster, server, row in self.rows(KUBE_NODES)}

    def rows(self, table: Table[Row]) -> Iterator[tuple[str, str, Row]]:
        """Each row of a `reported` table, after its cluster and its server."""
        for cluster in sorted(self.names):
            for row in self._snapshot.rows(cluster, table):
                yield cluster, self.server(cluster, getattr(row, table.reported)), row

    def rows_of(self, server: str, table: Table[Row]) -> list[Row]:
        return self._by_server(table).get(server, [])

    def server(self, cluster: str, node: str) -> str:
        return self._servers.get((cluster, node), node)

    def members(self, cluster: str) -> list[str]:
        return [server for server, member in self.nodes.items() if member.cluster == cluster]

    def drivers(self, cluster: str) -> dict[str | None, str]:
        """The versions that its policies ask for, by the `node_policy` of their pods."""
        return {
            row.name if table is NIC_NODE_POLICIES else None: row.driver
            for table in (NIC_POLICIES, NIC_NODE_POLICIES)
            for row in self._snapshot.rows(cluster, table)
            if row.driver
        }

    def _group(self, table: Table[Any]) -> dict[str, list[Any]]:
        grouped = defaultdict(list)
        for _, server, row in self.rows(table):
            grouped[server].append(row)
        return grouped

    @cached_property
    def _servers(self) -> dict[tuple[str, str], str]:
        """The inventory's name, or else the short one that LLDP and InfiniBand use. No two nodes get the same."""
        nodes = {(cluster, row.node) for side in self._sides for cluster, row in side.all_rows(KUBE_NODES)}
        whole, short = Counter(node for _, node in nodes), Counter(short_name(node) for _, node in nodes)
        listed = _by_spelling([name for side in self._sides for name in side.devices if name not in self.names])

        def name(cluster: str, node: str) -> str:
            if whole[node] > 1 or short_name(node) in self.names:
                return f"{node}.{cluster}"
            if short[short_name(node)] > 1:
                return listed.get(node, node)
            return listed.get(node) or listed.get(short_name(node)) or short_name(node)

        return {(cluster, node): name(cluster, node) for cluster, node in nodes}


def _by_spelling(names: Sequence[str]) -> dict[str, str]:
    short = Counter(map(short_name, set(names)))
    return {short_name(name): name for name in names if short[short_name(name)] == 1} | {
        name.lower(): name for name in names
    }
