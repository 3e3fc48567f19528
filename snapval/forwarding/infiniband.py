"""What the switches' linear forwarding tables do with traffic between adapters.

As on Ethernet, a set of destinations is the bits of an integer, here by LID, and all are solved for at once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from snapval.fabric import Subject
from snapval.fabric.infiniband import InfiniBand
from snapval.forwarding.paths import Hop, Path
from snapval.forwarding.steps import Drop, Fate, Step, dropped
from snapval.state.bitsets import members, of_numbers, union
from snapval.state.infiniband import ACTIVE, NO_LINK, NO_PORT, is_unicast

Traffic = Mapping[str, int]
"""Destinations, by switch."""
Exit = tuple[str, int]
"""A switch and the number of one of its ports."""

_UNKNOWN = Step(Fate.UNKNOWN)
_WITH_BIT = [bytes(b"01"[port >> bit & 1] for port in range(256)) for bit in range(8)]
"""For each bit of a port's number, what turns a table into the binary digits of the LIDs whose port has that bit."""


class Destination(NamedTuple):
    port: Subject
    offset: int
    """Which of the port's LIDs. With an LMC above 0 it has several, each with paths of its own."""
    switch: str


def lids_of(network: InfiniBand, port: Subject) -> range:
    row = network.ports[port]
    node = network.survey.nodes.get(row.end.node)
    return range(row.lid, row.lid + (1 << ((node and node.lmc) or 0))) if is_unicast(row.lid) else range(0)


def _by_port(table: bytes, lids: int) -> dict[int, int]:
    """Those of the LIDs that leave by each port. They are split in two by one bit of the port after the other."""
    found, backwards = {0: lids & (1 << len(table)) - 1}, table[::-1]
    for bit, digits in enumerate(_WITH_BIT):
        ones = int(b"0" + backwards.translate(digits), 2)
        halves = (((port, each & ~ones), (port | 1 << bit, each & ones)) for port, each in found.items())
        found = {port: each for pair in halves for port, each in pair if each}
    return found


@lru_cache(maxsize=2)
def routings(network: InfiniBand) -> list["Routing"]:
    """One for each set of switches that cables join, since LIDs mean nothing outside it."""
    parts = defaultdict(list)
    for switch, first in network.joined_switches.items() if network.routes else ():
        parts[first].append(switch)
    return [Routing(network, sorted(each)) for each in parts.values() if not network.routes.keys().isdisjoint(each)]


class Routing:
    def __init__(self, network: InfiniBand, switches: list[str]) -> None:
        self.network, self.switches = network, switches
        self.destinations: dict[int, Destination] = {}
        self.sources: Counter[str] = Counter()
        """How many working adapters each switch has."""
        self.next_switch: dict[Exit, str] = {}
        self._ports: dict[Exit, Subject] = {}
        self._attached: dict[Exit, range] = {}
        own = (port for switch in switches for port in network.nodes[switch] if port in network.ports)
        # A SHARP node goes by its switch's name, and has port numbers of its own.
        for port in (port for port in own if network.kind(port) == "switch"):
            self._ports[way := (port.device, network.ports[port].end.number)] = port
            if (far := network.cables.get(port)) and port in network.working:
                if network.kind(far) == "switch":
                    self.next_switch[way] = far.device
                elif lids := lids_of(network, far):
                    self._attached[way] = lids
                    self.sources[port.device] += 1
                    self.destinations |= {lid: Destination(far, lid - lids[0], port.device) for lid in lids}
        self.everything = of_numbers(self.destinations)

    def port(self, way: Exit) -> Subject:
        return self._ports.get(way) or Subject("port", way[0], str(way[1]))

    @cached_property
    def neighbors(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for (switch, _), far in self.next_switch.items():
            found[switch].add(far)
        return found

    # One packet

    def path(self, switch: str, lid: int) -> Path:
        hops: list[Hop] = []
        while all(hop.device != switch for hop in hops):
            row = self.network.routes.get(switch)
            if row is None or len(row.ports) // 2 <= lid <= row.top:
                return Path((*hops, Hop(switch, "")), _UNKNOWN)
            way = switch, int(row.ports[2 * lid : 2 * lid + 2] or f"{NO_PORT:x}", 16)
            hops.append(Hop(switch, "", "" if way[1] == NO_PORT else self.port(way).name))
            if lid in self._attached.get(way, ()):
                return Path((*hops, Hop(self.network.cables[self.port(way)].device, "")), Step(Fate.DELIVERED))
            if way not in self.next_switch:
                return Path(tuple(hops), self._dead_end(way))
            switch = self.next_switch[way]
        return Path((*hops, Hop(switch, "")), Step(Fate.LOOPED))

    def _dead_end(self, way: Exit) -> Step:
        """What becomes of a packet that leaves by a port which leads neither to a switch nor to its destination."""
        if way[1] == NO_PORT:
            return dropped(Drop.NO_ROUTE)
        port = self.port(way)
        row = self.network.ports.get(port)
        if row and row.state == ACTIVE and port not in self.network.wiring:
            return _UNKNOWN
        if not way[1] or (row and row.state != NO_LINK and port in self.network.working):
            return dropped(Drop.WRONG_PORT, str(port))
        return dropped(Drop.PORT_DOWN, str(port))

    # All destinations

    @cached_property
    def _leaving(self) -> dict[Exit, int]:
        """The destinations that each port is the way to."""
        found = {}
        for switch in self.network.routes.keys() & self.switches:
            row = self.network.routes[switch]
            for port, lids in _by_port(bytes.fromhex(row.ports), self.everything).items():
                found[switch, port] = lids
            found[switch, NO_PORT] = found.get((switch, NO_PORT), 0) | self.everything >> row.top + 1 << row.top + 1
        return {way: found[way] for way in sorted(found) if found[way]}

    @cached_property
    def onward(self) -> dict[str, list[tuple[int, str, int]]]:
        """For each switch: a port, the switch that it leads to, and the destinations that go there."""
        found: dict[str, list[tuple[int, str, int]]] = {switch: [] for switch in self.switches}
        for way, lids in self._leaving.items():
            if way in self.next_switch:
                found[way[0]].append((way[1], self.next_switch[way], lids))
        return found

    @cached_property
    def _ending(self) -> tuple[Traffic, dict[Exit, int]]:
        """What each switch hands to its own adapters, and what else leaves by a port that leads to no switch."""
        arriving: dict[str, int] = defaultdict(int)
        astray = {}
        for way, lids in self._leaving.items():
            if way not in self.next_switch:
                own = union(1 << lid for lid in self._attached.get(way, ()))
                arriving[way[0]] |= lids & own
                if lids & ~own:
                    astray[way] = lids & ~own
        return arriving, astray

    @cached_property
    def by_hops(self) -> list[Traffic]:
        """At each index, what is delivered after crossing that many links between switches."""
        return list(self._upstream(self._ending[0]))

    @cached_property
    def delivered(self) -> Traffic:
        return {switch: union(each.get(switch, 0) for each in self.by_hops) for switch in self.sources}

    @cached_property
    def unknown(self) -> Traffic:
        """What meets a table or a link that was not read."""
        unread = dict.fromkeys(self.switches, self.everything)
        for way, lids in self._leaving.items():
            if way not in self._ending[1] or self._dead_end(way) != _UNKNOWN:
                unread[way[0]] &= ~lids
        return self.from_sources(unread)

    @cached_property
    def lost(self) -> Traffic:
        """What is dropped or looped, by the switch at which it enters."""
        lost = {each: self.everything & ~self.delivered[each] & ~self.unknown[each] for each in self.sources}
        return {switch: lids for switch, lids in lost.items() if lids}

    def drops(self) -> Iterator[tuple[Exit, Step, int]]:
        """Where traffic from an adapter is dropped, why, and to which destinations."""
        passing = defaultdict(int, self.lost)
        waiting = dict(self.lost)
        while waiting:
            switch, traffic = waiting.popitem()
            for _, far, lids in self.onward[switch]:
                if new := traffic & lids & ~passing[far]:
                    passing[far] |= new
                    waiting[far] = waiting.get(far, 0) | new
        for way, lids in self._ending[1].items():
            if (here := lids & passing[way[0]]) and (step := self._dead_end(way)) != _UNKNOWN:
                yield way, step, here

    def loops(self) -> dict[tuple[str, ...], int]:
        """The destinations whose traffic goes round, by the switches that it goes through."""
        astray: dict[str, int] = defaultdict(int)
        for way, lids in self._ending[1].items():
            astray[way[0]] |= lids
        ending, told = self.from_sources(astray), 0
        found: dict[tuple[str, ...], int] = defaultdict(int)
        for source, lost in sorted(self.lost.items()):
            for lid in members(lost & ~ending[source] & ~told):
                visited = [hop.device for hop in self.path(source, lid).hops]
                found[tuple(sorted({*visited[visited.index(visited[-1]) :]}))] |= 1 << lid
                told |= 1 << lid
        return found

    def from_sources(self, ends: Traffic) -> Traffic:
        """Which of each leaf's traffic comes to these switches. None of it may loop from there."""
        rounds = list(self._upstream(ends))
        return {switch: union(each.get(switch, 0) for each in rounds) for switch in self.sources}

    def _upstream(self, ends: Traffic) -> Iterator[Traffic]:
        """Traffic that ends at these switches, then that which is one link from there, and so on.

        A switch has one port for each destination, so no destination comes up twice, and the rounds end.
        """
        while ends := {switch: lids for switch, lids in ends.items() if lids}:
            yield ends
            ends = {
                switch: union([lids & ends[far] for _, far, lids in ways if far in ends])
                for switch, ways in self.onward.items()
            }
