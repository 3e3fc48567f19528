"""Where each interface leads, also if its link is down and LLDP no longer says."""

from collections.abc import Iterator
from ipaddress import ip_interface

from snapval.fabric.fabric import Fabric
from snapval.fabric.subjects import Subject
from snapval.fabric.tiers import is_point_to_point
from snapval.state.routing import DEFAULT_VRF


def far_nodes(fabric: Fabric) -> Iterator[tuple[Subject, str]]:
    """By the cable, the BGP session or the link's other address. The node is empty if no device has that address."""
    peers = {
        port: fabric.neighbor(end)
        for end in fabric.sessions
        if end.scope == DEFAULT_VRF and (port := fabric.session_port(end))
    }
    peers |= {port: far.device for port, far in fabric.cables.items() if port.name}
    for port, row in fabric.interfaces.items():
        links = [ip_interface(each) for each in row.addresses if port not in peers and is_point_to_point(each)]
        others = [str(each) for link in links for each in link.network.hosts() if each != link.ip]
        if others and row.kind != "loopback":
            peers[port] = max(fabric.directory.owner(other) or "" for other in others)
    return ((port, node) for port, node in peers.items() if not fabric.is_management(port))
