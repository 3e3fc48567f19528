"""Recognising the private subnet through which an HGX B200 or B300 server manages its own NVLink switches.

The server reaches it through a bridge card, which `ibstat` shows as four InfiniBand adapters at 100 Gbit/s. One of them
runs the subnet manager. Nothing in `ibstat` names the card, so any sign of another server on the subnet rules it out.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from snapval.state.infiniband import IB_PORTS, IB_SM, INFINIBAND, IbNode, IbPort, is_unicast
from snapval.state.snapshot import Snapshot

_BRIDGE_PORTS, _BRIDGE_GBPS = 4, 100
_SERVER_ADAPTER = re.compile(r"mlx\d|HCA|ConnectX| ib\w+$")


def bridge_ports(ports: Iterable[IbPort]) -> list[IbPort]:
    """Those of one host's ports that look like a bridge card's."""
    cards: dict[str, list[IbPort]] = defaultdict(list)
    for port in ports:
        if port.link_layer == INFINIBAND:
            cards[port.system_guid].append(port)
    found = []
    for card in cards.values():
        linked = [port for port in card if port.linked]
        lids = {port.lid for port in linked if is_unicast(port.lid)}
        one_subnet = len(lids) == len(linked) > 1 and len({port.sm_lid for port in linked}) == 1
        if one_subnet and linked[0].sm_lid in lids and all(port.rate == _BRIDGE_GBPS for port in linked):
            # An ordinary manager's host may have a card with two ports. It is seldom a client of another subnet too.
            others = (port for other in cards.values() if other is not card for port in other)
            if len(card) == _BRIDGE_PORTS or any(port.linked and not port.runs_sm for port in others):
                found += card
    return found


def private_subnets(snapshot: Snapshot) -> Iterator[list[IbPort]]:
    """The ports of each bridge card, unless the managers' answers show that it shares its subnet."""
    answers = [row for _, row in snapshot.all_rows(IB_SM) if row.guid]
    partners: dict[str, set[str]] = defaultdict(set)
    for row in answers:
        partners[row.guid].add(row.asked_from)
        partners[row.asked_from].add(row.guid)
    for host in snapshot.holders(IB_PORTS):
        ports = bridge_ports(snapshot.rows(host, IB_PORTS))
        guids = {port.guid for port in ports}
        if ports and all(partners[guid] <= guids for guid in guids):
            yield ports


def has_other_servers(nodes: Iterable[IbNode], bridge: Iterable[IbPort]) -> bool:
    """Whether a discovered subnet holds a network adapter besides the bridge. A private one holds only GPUs."""
    own = {port.node_guid for port in bridge}
    return any(
        node.guid not in own and node.kind == "adapter" and _SERVER_ADAPTER.search(node.description) for node in nodes
    )
