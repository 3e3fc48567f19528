"""Which nodes are leaves, spines and so on up, worked out from the graph alone."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, Protocol

from snapval.fabric.network import Network
from snapval.fabric.subjects import Subject
from snapval.state import EVPN_ROUTES, BgpSession, Interface, Snapshot, Vni
from snapval.state.routing import EVPN

BELOW_LEAVES = -1


class Graph(Protocol):
    """The part of `Fabric` that tiers are worked out from."""

    snapshot: Snapshot

    @property
    def other(self) -> "Graph": ...
    @property
    def networks(self) -> Sequence[Network]: ...
    @property
    def ethernet_nodes(self) -> list[str]: ...
    @property
    def interfaces(self) -> Mapping[Subject, Interface]: ...
    def network_of_node(self, node: str) -> Network: ...
    def in_inventory(self, node: str) -> bool: ...
    def is_server(self, node: str) -> bool: ...
    def neighbors(self, node: str) -> set[str]: ...
    def ports_of(self, device: str) -> list[Subject]: ...
    def is_management(self, port: Subject) -> bool: ...
    def known_vnis(self, device: str) -> dict[int, Vni]: ...
    def peerings_of(self, node: str) -> list[Any]: ...
    def rows(self, peering: Any) -> list[BgpSession]: ...


def tiers(fabric: Graph) -> dict[str, int]:
    """Of every node. One that is on two networks has its tier on Ethernet."""
    return {node: tier for network in reversed(fabric.networks) for node, tier in network.tiers().items()}


def ethernet_tiers(fabric: Graph) -> dict[str, int]:
    """Each node's distance from the nearest leaf. Servers and other outsiders on one or two leaves are below them."""
    leaves = _leaves(fabric)
    tier = dict.fromkeys(leaves, 0)
    for node in fabric.ethernet_nodes:
        if _is_switch(fabric, node):
            continue
        if fabric.is_server(node) or _hangs_below(fabric, node, leaves):
            tier[node] = BELOW_LEAVES
        elif _is_a_vtep(fabric, node):
            tier[node] = 0
    top = _superspines_with_leaves(fabric, leaves, tier)
    climb(tier, leaves, 0, lambda node: fabric.neighbors(node) - top if node in leaves else fabric.neighbors(node))
    return {node: tier.get(node, 0) for node in fabric.ethernet_nodes}


def climb(tier: dict[str, int], nodes: set[str], height: int, neighbors: Callable[[str], Iterable[str]]) -> None:
    """Give each node without a tier that of its distance from these nodes, which are at that height."""
    while nodes := {node for below in nodes for node in neighbors(below) if node not in tier}:
        height += 1
        tier |= dict.fromkeys(nodes, height)


def _superspines_with_leaves(fabric: Graph, leaves: set[str], placed: Container[str]) -> set[str]:
    """Border leaves may be cabled to the superspines, which then look like spines. Such a switch joins the spines of
    several pods, and so leads to more leaves than any of those spines leads to through it and its like.
    """
    below: dict[str, set[str]] = defaultdict(set)
    for leaf in leaves:
        for node in fabric.neighbors(leaf):
            if node not in placed:
                below[node].add(leaf)
    # The neighbours that have other leaves, and those leaves.
    beside = {
        node: {each for each in fabric.neighbors(node) if each in below and below[each].isdisjoint(own)}
        for node, own in below.items()
    }
    beyond = {node: len(set[str]().union(*(below[each] for each in others))) for node, others in beside.items()}
    return {
        node
        for node, others in beside.items()
        if any(below[each].isdisjoint(below[min(others)]) for each in others)
        # Spines in a full mesh are all of one tier.
        and all(beyond[node] > beyond[each] and others.isdisjoint(beside[each]) for each in others)
    }


def _is_switch(fabric: Graph, node: str) -> bool:
    return fabric.in_inventory(node) and not fabric.is_server(node) and fabric.network_of_node(node).routed


def _leaves(fabric: Graph) -> set[str]:
    devices = [node for node in fabric.ethernet_nodes if _is_switch(fabric, node)]
    return (
        {device for device in devices if fabric.known_vnis(device)}
        or {device for device in devices if _serves_a_subnet(fabric, device)}
        or _beside_servers(fabric, devices)
        or {device for device in devices if _degree(fabric, [device]) <= _degree(fabric, fabric.neighbors(device))}
    )


def _beside_servers(fabric: Graph, devices: list[str]) -> set[str]:
    """The switches that servers are plugged into, and those that are cabled to the same switches as one of them."""
    uplinks = {device: frozenset(fabric.neighbors(device).intersection(devices)) for device in devices}
    serving = {uplinks[device] for device in devices if any(map(fabric.is_server, fabric.neighbors(device)))}
    return {device for device in devices if uplinks[device] in serving}


def _serves_a_subnet(fabric: Graph, device: str) -> bool:
    """In a routed fabric, a leaf is a device with an address on a subnet that has room for hosts."""
    return any(
        row.kind != "loopback" and not fabric.is_management(port) and not is_point_to_point(address)
        for side in (fabric, fabric.other)
        for port in side.ports_of(device)
        for row in [side.interfaces[port]]
        for address in row.addresses
    )


def is_point_to_point(prefix: str) -> bool:
    return int(prefix.partition("/")[2]) >= (126 if ":" in prefix else 30)


def _degree(fabric: Graph, nodes: Iterable[str]) -> int:
    return max((len(fabric.neighbors(node)) for node in nodes), default=0)


def _hangs_below(fabric: Graph, outsider: str, leaves: set[str]) -> bool:
    neighbors = fabric.neighbors(outsider)
    return neighbors <= leaves and (len(neighbors) <= 2 < len(leaves) or not fabric.peerings_of(outsider))


def _is_a_vtep(fabric: Graph, outsider: str) -> bool:
    """A leaf that was left out of the inventory shows itself by the EVPN routes under its router ID."""
    rows = (row for peering in fabric.peerings_of(outsider) for row in fabric.rows(peering))
    router_ids = {row.router_id for row in rows if EVPN in row.families}
    return any(any(fabric.snapshot.rows_where(EVPN_ROUTES, "originator", each)) for each in router_ids)
