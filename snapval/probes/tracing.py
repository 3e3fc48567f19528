"""Where the tables say that a ping and its reply go."""

from collections import defaultdict
from functools import cache, cached_property
from itertools import pairwise

from snapval.fabric import Fabric, Fact, Subject, subjects
from snapval.fabric.events import Event
from snapval.forwarding import Forwarding, Router
from snapval.forwarding.trace import to_address
from snapval.probes.addresses import Addresses, in_subnet
from snapval.state import EVPN_ROUTES, PINGS, ROUTES, ROUTES6, Ping, Route, Table
from snapval.state.blocks import Block
from snapval.state.evpn import HOST_ROUTE
from snapval.traced import Branch

_LOST = Event("is lost")

Place = tuple[str, ...]
"""A device, or the two devices of a link in alphabetical order."""


def ping_lost(device: str, ping: Ping) -> Fact:
    return Subject("ping", "", f"{device} to {ping.label}").fact(_LOST)


def link(one: str, other: str) -> Place:
    return min(one, other), max(one, other)


class NextHops:
    """The addresses that routes lead to. They are not listed ahead, since each leaf has one for every other VTEP."""

    def __init__(self, fabric: Fabric) -> None:
        self._snapshot = fabric.snapshot
        self._in_block = cache(self._by_port)

    def on(self, port: Subject) -> set[str]:
        blocks = ((table, block) for table in (ROUTES, ROUTES6) for block in self._snapshot.blocks(port.device, table))
        return {address for each in blocks for address in self._in_block(*each).get(port.name, ())}

    def _by_port(self, table: Table[Route], block: Block) -> dict[str, set[str]]:
        found = defaultdict(set)
        for local in block.locals:
            for hop in self._snapshot.pool[table].row(block.runs[0].start, local).next_hops:
                if hop.address:
                    found[hop.interface].add(hop.address)
        return found


class Tracing:
    def __init__(self, fabric: Fabric) -> None:
        self.fabric, self._addresses = fabric, Addresses(fabric)
        self.there, self.back = cache(self._there), cache(self._back)

    def source_of(self, device: str, ping: Ping) -> str:
        """The address that the ping most likely comes from. Empty if there is no telling."""
        own = [each for each in self._addresses.of(device, ping.vrf) if (":" in each.ip) == (":" in ping.target)]
        near = (each for each in own if in_subnet(ping.target, each))
        return ping.source or next((each.ip for each in (*near, *own)), "")

    def server_ports(self, device: str, ip: str) -> list[Subject]:
        """The port of a server that has the address, with those that it stands on."""
        own = self._addresses.of(device) if self.fabric.is_server(device) else ()
        ports = [subjects.port(device, each.port) for each in own if each.ip == ip]
        return list(dict.fromkeys([*ports, *(each for port in ports for each in self.fabric.beneath(port))]))

    def leaves_of(self, device: str, ip: str) -> list[str]:
        """The switches that a host with this address is on."""
        cables = self.fabric.cables
        cabled = (cables[port].device for port in self.server_ports(device, ip) if port in cables)
        return sorted(set(cabled) or self._hosts.get(ip, set()))

    def hosts(self, device: str, ping: Ping) -> list[tuple[str, str]]:
        """The ends that are not switches: each one's name, if it is in the inventory, and its address."""
        ends = ((device, self.source_of(device, ping)), (ping.peer, ping.target))
        return [(name, ip) for name, ip in ends if not name or self.fabric.is_server(name)]

    def ends(self, device: str, ping: Ping) -> set[Place]:
        """The devices at its ends, with the leaf of each host that has only one."""
        leaves = (self.leaves_of(*host) for host in self.hosts(device, ping) if ping.kind != "link")
        return {(name,) for name in (device, ping.peer, *(each[0] for each in leaves if len(each) == 1)) if name}

    def certain(self, device: str, ping: Ping) -> set[Place]:
        """The places that the ping and its reply must cross, whatever ECMP chooses."""
        places, ends = self.ends(device, ping), {device, ping.peer} - {""}
        for hop in filter(None, self._first_hops(device, ping)):
            places |= {(hop,), *(link(end, hop) for end in ends if hop in self.fabric.neighbors(end))}
        return places

    def possible(self, device: str, ping: Ping) -> set[Place]:
        """The places that they may cross."""
        places = self.certain(device, ping)
        both_ways = (self.there(device, ping), self.back(device, ping))
        for branches, first in zip(both_ways, self._first_hops(device, ping), strict=True):
            ways = [list(dict.fromkeys(hop.device for hop in branch.hops)) for branch in branches]
            for way in [each for each in ways if first in each[1:2]] or ways:
                places |= {*((name,) for name in way), *(link(*pair) for pair in pairwise(way))}
        return places

    def _first_hops(self, device: str, ping: Ping) -> tuple[str | None, str | None]:
        """A reply has the same addresses as the peer's own ping in the other direction, so ECMP treats it alike."""
        flows = ((device, ping.vrf, ping.source, ping.target), (ping.peer, ping.vrf, ping.target, ping.source))
        there, back = (self.fabric.directory.owner(self._seen_hops.get(flow, "")) for flow in flows)
        return there, back

    def _there(self, device: str, ping: Ping) -> list[Branch]:
        if ping.kind == "link":
            return []
        routers = self._first_routers(device, ping.vrf, self.source_of(device, ping))
        return [branch for router in routers for branch in to_address(self.fabric, router, ping.target).branches]

    def _back(self, device: str, ping: Ping) -> list[Branch]:
        if not (source := self.source_of(device, ping)) or self.fabric.is_server(device) != self._is_host(ping):
            return []
        if self._is_host(ping):
            routers = self._first_routers(ping.peer, ping.vrf, ping.target)
        else:
            ends = (branch.hops[-1] for branch in self.there(device, ping) if branch.ending == "delivered")
            routers = list(dict.fromkeys(Router(hop.device, hop.vrf) for hop in ends if hop.vrf))
        return [branch for router in routers for branch in to_address(self.fabric, router, source).branches]

    def _is_host(self, ping: Ping) -> bool:
        return self.fabric.is_server(ping.peer) or ping.target in self._hosts

    def _first_routers(self, device: str, vrf: str, ip: str) -> list[Router]:
        """A host's packets are followed from its gateways, in the VRF that has its subnet."""
        if device and not self.fabric.is_server(device):
            return [Router(device, vrf)]
        model = Forwarding.of(self.fabric)
        leaves = (leaf for leaf in self.leaves_of(device, ip) if self.fabric.has(leaf, ROUTES))
        routers = (router for leaf in leaves for router in model.tables.routers(leaf))
        entries = ((router, model.tables.match(router, model.destinations.of_address(ip))) for router in routers)
        return [router for router, entry in entries if entry.route and entry.route.protocol == "connected"]

    @cached_property
    def _seen_hops(self) -> dict[tuple[str, str, str, str], str]:
        rows = self.fabric.snapshot.all_rows(PINGS)
        return {(name, each.vrf, each.source, each.target): each.first_hop for name, each in rows if each.first_hop}

    @cached_property
    def _hosts(self) -> dict[str, set[str]]:
        """By address, the devices behind which EVPN has a host, at either end of the window."""
        found: dict[str, set[str]] = {}
        for side in dict.fromkeys((self.fabric.baseline, self.fabric)):
            here: dict[str, set[str]] = defaultdict(set)
            for route in side.snapshot.distinct_rows(EVPN_ROUTES):
                if route.type == HOST_ROUTE and route.ip:
                    here[route.ip] |= side.vtep_owners.get(route.vtep, set())
            found |= here
        return found
