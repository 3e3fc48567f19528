"""Whether the fabric has settled. It shares no code with snapval, so that it can be the judge of snapval's tests."""

import json
import re
from dataclasses import dataclass

SEPARATOR = "--next--"
QUESTIONS = [
    "ip -j link show",
    "lldpctl -f keyvalue",
    "vtysh -c 'show bgp neighbors json'",
    "vtysh -c 'show bgp l2vpn evpn route json'",
    "vtysh -c 'show evpn rmac vni all json'",
    "ip -j route show",
    "ip -j -n red route show",
]


@dataclass
class Node:
    """What one node says. Two readings of a settled node are equal."""

    ports_up: set
    """Fabric ports with a carrier."""
    neighbours: dict
    """port -> (node, port), from LLDP."""
    willing: set
    """Ports whose BGP neighbour is configured and not shut down."""
    established: set
    evpn_peers: set
    own_routes: set
    learned_routes: set
    """(route, the peer that sent it)."""
    vteps_with_router_mac: set
    vteps_routed_to: set
    kernel_routes: str


def is_fabric_port(node, port):
    return port.startswith("swp") if node.startswith("spine") else port in ("swp51", "swp52")


def observe(lab, name):
    # A daemon that is stopped answers nothing, which reads as an empty table.
    answers = lab.on(name, "sh", "-c", f"; echo {SEPARATOR}; ".join(QUESTIONS), check=False).split(SEPARATOR)
    links, lldp, neighbours, routes, router_macs, underlay, tenant = answers
    sessions = _objects(_json(neighbours))
    established = {port: session for port, session in sessions.items() if session["bgpState"] == "Established"}
    paths = [
        ((rd, prefix), path)
        for rd, prefixes in _objects(_json(routes)).items()
        for prefix, route in _objects(prefixes).items()
        for group in route["paths"]
        for path in group
    ]
    far_nodes = dict(re.findall(r"lldp\.(\w+)\.chassis\.name=(.*)", lldp))
    far_ports = dict(re.findall(r"lldp\.(\w+)\.port\.ifname=(.*)", lldp))
    carriers = [link["ifname"] for link in json.loads(links) if "LOWER_UP" in link["flags"]]
    return Node(
        ports_up={port for port in carriers if is_fabric_port(name, port)},
        neighbours={port: (far_nodes[port], far_port) for port, far_port in far_ports.items()},
        willing={port for port, session in sessions.items() if not session.get("adminShutDown")},
        established=set(established),
        evpn_peers={session["hostname"] for session in established.values() if _negotiated_evpn(session)},
        own_routes={route for route, path in paths if not path["path"]},
        learned_routes={(route, path["nexthops"][0]["hostname"]) for route, path in paths if path["path"]},
        vteps_with_router_mac=set(re.findall(r'"vtepIp":\s*"([\d.]+)"', router_macs)),
        vteps_routed_to=set(re.findall(r'"gateway":"([\d.]+)","dev":"brl3"', tenant)),
        kernel_routes=underlay + tenant,
    )


def awaited(nodes):
    """A line for each thing that has yet to happen."""
    for name, node in nodes.items():
        if unsettled := node.ports_up ^ set(node.neighbours):
            yield f"LLDP on {name} {sorted(unsettled)}"
        if unsettled := node.established ^ _due_sessions(node, nodes):
            yield f"BGP on {name} {sorted(unsettled)}"
        if unsettled := node.learned_routes ^ _due_routes(name, nodes):
            yield f"{len(unsettled)} EVPN paths on {name}"


def lacking_router_macs(nodes):
    return [name for name, node in nodes.items() if node.vteps_routed_to - node.vteps_with_router_mac]


def _due_sessions(node, nodes):
    return {
        port
        for port, (far_node, far_port) in node.neighbours.items()
        if port in node.ports_up & node.willing and far_node in nodes and far_port in nodes[far_node].willing
    }


def _due_routes(name, nodes):
    """A spine hears each leaf's own routes, and passes them on to every other leaf."""
    peers = nodes[name].evpn_peers & set(nodes)
    if name.startswith("spine"):
        return {(route, leaf) for leaf in peers for route in nodes[leaf].own_routes}
    return {(route, spine) for spine in peers for route, leaf in nodes[spine].learned_routes if leaf != name}


def _negotiated_evpn(session):
    families = session.get("neighborCapabilities", {}).get("multiprotocolExtensions", {})
    return families.get("l2VpnEvpn", {}).get("advertisedAndReceived", False)


def _json(text):
    text = text.replace("{\n,", "{", 1)  # As FRR 10.3 prints an empty EVPN table.
    return json.loads(text) if text.lstrip().startswith("{") else {}


def _objects(mapping):
    """FRR puts totals and names among the entries of a table."""
    return {key: value for key, value in mapping.items() if isinstance(value, dict)}
