"""Whether a node carries traffic, by its own word or, failing that, by its neighbours'."""

from enum import StrEnum

from snapval.fabric.fabric import Fabric
from snapval.fabric.network import Network
from snapval.state import BGP, MAINTENANCE, Status


class Service(StrEnum):
    """Each value completes "the device is ..."."""

    SERVING = "in service"
    DRAINED = "drained"
    STOPPED = "not running BGP"
    ISOLATED = "without any BGP session"
    UNLINKED = "without any link"
    WITNESSED = "unread, but working as far as its neighbours see"
    GONE = "gone"
    UNSEEN = "unknown to every device that was read"
    UNKNOWN = "out of sight"


WORKING = (Service.SERVING, Service.WITNESSED)
OUT_OF_SERVICE = (Service.DRAINED, Service.STOPPED, Service.ISOLATED, Service.UNLINKED, Service.GONE)


def service(fabric: Fabric, node: str) -> Service:
    if network := fabric.network_of_node(node):
        return _on_network(fabric, node, network)
    status = fabric.snapshot.reading(node, BGP).status
    if status is Status.STOPPED:
        return Service.STOPPED
    if not fabric.snapshot.reached(node):
        return _by_neighbors(fabric, node)
    if drained_by(fabric, node):
        return Service.DRAINED
    if status is not Status.COLLECTED:
        return Service.WITNESSED if _by_neighbors(fabric, node) is Service.WITNESSED else Service.UNKNOWN
    has_peers = fabric.sessions_of(node) or fabric.other.sessions_of(node)
    if has_peers and not any(fabric.sessions[end].up for end in fabric.sessions_of(node)):
        return Service.ISOLATED
    return Service.SERVING


def drained_by(fabric: Fabric, device: str) -> str | None:
    """How the device says that it was drained, if it does."""
    for row in fabric.snapshot.rows(device, MAINTENANCE):
        return f"{row.mode} is on"
    sessions = [fabric.sessions[end] for end in fabric.sessions_of(device)]
    return "all its BGP sessions are shut" if sessions and all(row.shut for row in sessions) else None


def _on_network(fabric: Fabric, node: str, network: Network) -> Service:
    """A node that runs no BGP of its own is in service for as long as it is attached."""
    attached = network.is_attached(node)
    if fabric.snapshot.reached(node):
        return {True: Service.SERVING, False: Service.UNLINKED, None: Service.UNKNOWN}[attached]
    # A server that has lost one network may still be seen on the other.
    if attached or (fabric.neighbors(node) and _by_neighbors(fabric, node) is Service.WITNESSED):
        return Service.WITNESSED
    if not network.nodes[node]:
        return _by_neighbors(fabric, node)
    return Service.UNKNOWN if attached is None else Service.GONE


def _by_neighbors(fabric: Fabric, node: str) -> Service:
    # Sessions say more than links do: a switch that has hung may keep its ports lit.
    testimony: list[bool | None] = [
        fabric.established(peering) if any(fabric.has(end.device, BGP) for end in peering.ends) else None
        for peering in fabric.peerings_of(node)
    ] or [fabric.is_up(port) for port in fabric.ports_facing(node)]
    heard = [says for says in testimony if says is not None]
    if any(heard):
        return Service.WITNESSED
    if not testimony:
        return Service.UNSEEN if any(map(fabric.snapshot.reached, fabric.snapshot.devices)) else Service.UNKNOWN
    # One dead link among neighbours that could not be asked does not condemn a device.
    return Service.GONE if len(heard) >= min(2, len(testimony)) else Service.UNKNOWN
