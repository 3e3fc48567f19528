"""Where hosts are attached, and which of them would have no attachment left."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.pairs import originated, segment_of, twins
from snapval.fabric.removal import Removal
from snapval.state import MACS
from snapval.state.evpn import HOST_ROUTE, SEGMENT_ROUTE


class Hosts:
    """A host goes by its MAC or, on InfiniBand, by its port."""

    def __init__(self, fabric: Fabric) -> None:
        self._attachments: dict[str, list[list[Subject]]] = defaultdict(list)
        self._by_part: dict[Subject, set[str]] = defaultdict(set)
        for host, parts in _attachments(fabric):
            self._attachments[host].append(parts)
            for part in parts:
                self._by_part[part].add(host)

    def switches(self) -> Iterator[set[str]]:
        """Of each host."""
        return ({parts[0].device for parts in places} for places in self._attachments.values())

    def lost(self, removal: Removal, cut_off: set[str], reliable: set[str]) -> set[str]:
        down = {*removal.ports, *removal.of_kind("vni"), *map(subjects.device, removal.devices | cut_off)}
        return {
            host
            for part in down
            for host in self._by_part.get(part, ())
            if not any(down.isdisjoint(parts) and parts[0].device in reliable for parts in self._attachments[host])
        }


def _attachments(fabric: Fabric) -> Iterator[tuple[str, list[Subject]]]:
    """Each host, with the switch, port and VNI of one place where it is attached."""
    on_segment: dict[str, list[tuple[str, str, list[int]]]] = defaultdict(list)
    members: dict[str, set[str]] = defaultdict(set)
    for device in fabric.snapshot.devices:
        switch, ports = subjects.device(device), {}
        for row in fabric.snapshot.rows(device, MACS):
            ports[row.mac] = port = subjects.port(device, row.port)
            if not _faces_twin(fabric, port):
                yield row.mac, [switch, port, subjects.vni(device, row.vni)]
        for route in originated(fabric, device):
            if route.type == SEGMENT_ROUTE:
                members[segment_of(route)].add(device)
            elif route.type == HOST_ROUTE and (route.esi or route.mac not in ports):
                numbers = [vni.vni for vni in fabric.tenant_of(route) if vni.type == "l2"]
                if route.mac not in ports and not fabric.has(device, MACS):
                    yield route.mac, [switch, *(subjects.vni(device, number) for number in numbers)]
                on_segment[route.esi].append((route.mac, device, numbers))
    # Only one member of an Ethernet segment may have learned a host that all of them reach.
    for segment, hosts in on_segment.items():
        announcing = {(mac, device) for mac, device, _ in hosts}
        for (mac, _, numbers), device in product(hosts, members.get(segment, ())):
            if (mac, device) not in announcing:
                yield mac, [subjects.device(device), *(subjects.vni(device, number) for number in numbers)]
    network = fabric.infiniband
    for port, far in network.cables.items():
        if far.device in network.switches and port.device not in network.switches and network.is_up(port):
            yield str(port), [subjects.device(far.device), far]


def _faces_twin(fabric: Fabric, port: Subject) -> bool:
    """An MLAG member learns its peer's single-homed hosts on the peer link."""
    pair = twins(fabric).get(port.device)
    return bool(pair) and any(fabric.link(each)[-1].device in (pair or ()) for each in fabric.beneath(port))
