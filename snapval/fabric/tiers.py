"""Which nodes are leaves, spines and so on up, worked out from the graph alone."""

from collections.abc import Iterable

from snapval.fabric.fabric import Fabric
from snapval.state import EVPN_ROUTES
from snapval.state.routing import EVPN

BELOW_LEAVES = -1


def tiers(fabric: Fabric) -> dict[str, int]:
    """Of every node. One that is on two networks has its tier on Ethernet."""
    elsewhere = {node: tier for network in fabric.networks for node, tier in network.tiers().items()}
    return elsewhere | ethernet_tiers(fabric)


def ethernet_tiers(fabric: Fabric) -> dict[str, int]:
    """Each node's distance from the nearest leaf. Servers and other outsiders on one or two leaves are below them."""
    leaves = _leaves(fabric)
    tier = dict.fromkeys(leaves, 0)
    for node in fabric.ethernet_nodes:
        if _is_switch(fabric, node):
            continue
        if _hangs_below(fabric, node, leaves):
            tier[node] = BELOW_LEAVES
        elif _is_a_vtep(fabric, node):
            tier[node] = 0
    frontier, height = leaves, 0
    while frontier:
        height += 1
        frontier = {node for below in frontier for node in fabric.neighbors(below) if node not in tier}
        tier |= dict.fromkeys(frontier, height)
    return {node: tier.get(node, 0) for node in fabric.ethernet_nodes}


def _is_switch(fabric: Fabric, node: str) -> bool:
    return fabric.in_inventory(node) and not fabric.network_of_node(node)


def _leaves(fabric: Fabric) -> set[str]:
    devices = [node for node in fabric.ethernet_nodes if _is_switch(fabric, node)]
    return (
        {device for device in devices if fabric.known_vnis(device)}
        or {device for device in devices if _serves_a_subnet(fabric, device)}
        or {device for device in devices if _degree(fabric, [device]) <= _degree(fabric, fabric.neighbors(device))}
    )


def _serves_a_subnet(fabric: Fabric, device: str) -> bool:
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


def _degree(fabric: Fabric, nodes: Iterable[str]) -> int:
    return max((len(fabric.neighbors(node)) for node in nodes), default=0)


def _hangs_below(fabric: Fabric, outsider: str, leaves: set[str]) -> bool:
    neighbors = fabric.neighbors(outsider)
    return neighbors <= leaves and (len(neighbors) <= 2 < len(leaves) or not fabric.peerings_of(outsider))


def _is_a_vtep(fabric: Fabric, outsider: str) -> bool:
    """A leaf that was left out of the inventory shows itself by the EVPN routes under its router ID."""
    rows = (row for peering in fabric.peerings_of(outsider) for row in fabric.rows(peering))
    router_ids = {row.router_id for row in rows if EVPN in row.families}
    return any(any(fabric.snapshot.rows_where(EVPN_ROUTES, "originator", each)) for each in router_ids)
