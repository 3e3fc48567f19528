"""Which switches could still reach each other if some devices, links or sessions were taken out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from snapval.fabric.fabric import Fabric, Peering
from snapval.fabric.hops import Hops
from snapval.fabric.igp import Igp
from snapval.fabric.igp_links import problem_on
from snapval.fabric.links import far_nodes
from snapval.fabric.removal import FORWARDING, Removal, reliable_nodes
from snapval.fabric.service import service
from snapval.fabric.subjects import Subject
from snapval.fabric.tiers import tiers
from snapval.state import ROUTES, ROUTES6
from snapval.state.bitsets import union
from snapval.state.routing import EVPN, IPV4, IPV6

LINKS, IGP, IGP6 = "links", "the IGP", "the IGP for IPv6"
_ROUTES = {IPV4: ROUTES, IPV6: ROUTES6}

Joins = Mapping[str, set[str]]
"""For each node, the neighbours with which it can exchange traffic."""
Reached = dict[str, int]
"""For each node, the nodes that it reaches. Each is a bit, since sets are too slow for thousands."""


class _Adjacency(NamedTuple):
    """A working link or session."""

    nodes: tuple[str, str]
    needs: frozenset[Subject]
    """Its ports and session ends."""
    is_sound: bool = True
    """It can take over traffic."""
    is_multihop: bool = False


class Reach(NamedTuple):
    now: Reached
    then: Reached
    alone: set[str]
    """The switches that lose all their neighbours."""


class Connectivity:
    """The fabric as graphs: of links, of the IGP and of each BGP family. `returning` is assumed to work again, and
    `unfit` are devices that look healthy and cannot be relied on.
    """

    def __init__(self, fabric: Fabric, unfit: set[str], returning: Removal | None = None) -> None:
        self._fabric, self._returning = fabric, returning or Removal(fabric, ())
        self.tier, self.reliable = tiers(fabric), reliable_nodes(fabric, self._returning) - unfit
        self._upwards = sorted((node for node in fabric.nodes if self.tier[node] >= 0), key=self.tier.__getitem__)
        self.bit = {node: 1 << position for position, node in enumerate(self._upwards)}
        # An outsider with one neighbour is single-homed by design, and would block every rolling change.
        self.switches = [
            node
            for node in self._upwards
            if (node in self.reliable or service(fabric, node) in FORWARDING)
            and (fabric.in_inventory(node) or len(fabric.neighbors(node)) > 1)
        ]
        self._layers = {LINKS: list(self._links()), IGP: list(self._igp(IPV4)), IGP6: list(self._igp(IPV6))}
        self._layers |= {family: list(self._sessions(family)) for family in (IPV4, IPV6, EVPN)}
        self._needed = {part for layer in self._layers.values() for each in layer for part in each.needs}
        self._reach = lru_cache(maxsize=16)(self._find_reach)
        self._whole = cache(self._find_whole)

    def cut_off(self, removal: Removal, *, leaves_only: bool = False) -> dict[str, list[str]]:
        """The switches that lose their way to the others, each with the layers in which it does."""
        staying = [switch for switch in self.switches if switch not in removal.devices]
        leaves = [switch for switch in staying if self.tier[switch] == 0]
        cut: dict[str, list[str]] = defaultdict(list)
        for layer in self._layers if not leaves_only or self.is_affected_by(removal) else ():
            lost, others = set[str](), self.bits(leaves)
            for now, then, alone in self.reach(removal, layer):
                left = {leaf: (then[leaf] & others).bit_count() for leaf in leaves if now[leaf] & ~then[leaf] & others}
                # The others only lose the way to those that are left with the fewest.
                fewest = min(left.values(), default=0)
                lost |= alone.intersection(leaves if leaves_only else staying)
                lost.update(leaf for leaf, reached in left.items() if reached == fewest)
            for node in lost:
                cut[node].append(layer)
        return cut

    def is_affected_by(self, removal: Removal) -> bool:
        """Whether others' paths may change. A leaf carries none, unless it has a neighbour in its own tier."""
        neighbors = self._fabric.neighbors
        in_transit = (
            self.tier[node] > 0 or any(self.tier[each] == 0 for each in neighbors(node))
            for node in removal.devices & self.bit.keys()
        )
        return any(in_transit) or not self._needed.isdisjoint(removal.ports | removal.sessions)

    def reach(self, removal: Removal, *layers: str) -> list[Reach]:
        """By any of the layers: first over all paths, then over those that can be relied on. Neither may run out."""
        parts = frozenset((removal.ports | removal.sessions) & self._needed)
        return self._reach(frozenset(removal.devices), parts, tuple(layer for layer in layers if self._layers[layer]))

    def bits(self, nodes: Iterable[str]) -> int:
        return sum(self.bit.get(node, 0) for node in nodes)

    def _find_reach(self, out: frozenset[str], parts: frozenset[Subject], layers: tuple[str, ...]) -> list[Reach]:
        every, joins_now, reached_now = self._whole(layers)
        # What is to be taken out may carry traffic now, however unfit it is.
        sound = [each for each in every if each.is_sound or not out.isdisjoint(each.nodes) or each.needs & parts]
        views = [(every, set(self.bit))]
        if len(sound) < len(every) or not self.bit.keys() <= self.reliable | out:
            views.append((sound, (self.reliable | out) & self.bit.keys()))
        unlinked = self._unlinked(parts)
        found = []
        for adjacencies, transit in views:
            now = then = joins_now if adjacencies is every else _joins(adjacencies)
            if parts:
                left = (each for each in adjacencies if parts.isdisjoint(each.needs))
                then = _joins(each for each in left if not (each.is_multihop and frozenset(each.nodes) in unlinked))
            staying = transit - out
            alone = {node for node in now if not now[node].isdisjoint(transit) and then[node].isdisjoint(staying)}
            if adjacencies is not every:
                # A spine whose sessions to the leaves are all unfit is of no use already.
                alone = {node for node in alone if self.tier[node] == 0 or any(self.tier[each] for each in now[node])}
            reached = reached_now if adjacencies is every else self._reached(now, transit)
            found.append(Reach(reached, self._reached(then, staying), alone))
        return found

    def _find_whole(self, layers: tuple[str, ...]) -> tuple[list[_Adjacency], Joins, Reached]:
        """With nothing taken out, which every step of a plan is compared with."""
        every = [each for layer in layers for each in self._layers[layer]]
        return every, (joins := _joins(every)), self._reached(joins, set(self.bit))

    def _unlinked(self, parts: frozenset[Subject]) -> set[frozenset[str]]:
        """The neighbours that lose their last link, and with it the sessions between their loopbacks."""
        links = self._layers[LINKS] if parts else []
        kept = {frozenset(link.nodes) for link in links if parts.isdisjoint(link.needs)}
        return {frozenset(link.nodes) for link in links} - kept

    def _reached(self, joins: Joins, transit: set[str]) -> Reached:
        """Traffic in a Clos goes up and then down, never up again, so two nodes need one that both can climb to.
        At each tier it may take one step sideways, as over an MLAG peer link.
        """
        tier, by_tier = self.tier, defaultdict[int, list[str]](list)
        for node in self._upwards:
            by_tier[tier[node]].append(node)
        sideways = ((node, [each for each in joins[node] if tier[each] == tier[node]]) for node in self._upwards)
        beside = {node: others for node, others in sideways if others}
        below = dict(self.bit)  # The nodes that can climb to each.
        for height, nodes in by_tier.items():
            passing = [node for node in nodes if node in transit]
            for node in passing:
                below[node] |= union(below[each] for each in joins[node] if 0 <= tier[each] < height)
            below |= {
                node: below[node] | union(below[each] for each in beside[node]) for node in beside.keys() & passing
            }
        reached = below
        for height, nodes in reversed(by_tier.items()):
            for node in nodes:
                reached[node] |= union(reached[each] for each in joins[node] & transit if tier[each] > height)
            reached |= {
                node: reached[node] | union(reached[each] for each in beside[node] if each in transit)
                for node in beside.keys() & nodes
            }
        return reached

    def _returns(self, adjacency: _Adjacency) -> bool:
        returning = self._returning
        return not (returning.devices.isdisjoint(adjacency.nodes) and returning.ports.isdisjoint(adjacency.needs))

    def _links(self) -> Iterator[_Adjacency]:
        """The Ethernet links. InfiniBand links have their own checks."""
        fabric = self._fabric
        for node in fabric.nodes:
            for port in fabric.ports_facing(node):
                link = _Adjacency((node, port.device), frozenset(end for end in fabric.link(port) if end.name))
                if port.device in fabric.neighbors(node) and fabric.is_up(port):
                    yield link
        yield from self._returning_links()

    def _returning_links(self) -> Iterator[_Adjacency]:
        fabric = self._fabric
        for port, node in far_nodes(fabric) if self._returning.parts else ():
            link = _Adjacency((node, port.device), frozenset(end for end in fabric.link(port) if end.name))
            if node in fabric.neighbors(port.device) and self._returns(link):
                yield link

    def _igp(self, family: str) -> Iterator[_Adjacency]:
        """From a device's table of neighbours or, if it has none, from the routes that use them."""
        fabric, igp, hops = self._fabric, Igp.of(self._fabric), Hops(self._fabric)
        speakers, pool = set(), fabric.snapshot.pool[_ROUTES[family]]
        learned = fabric.snapshot.runs_where(_ROUTES[family], lambda row: row.igp and row.installed)
        for node in fabric.nodes:
            for end in (end for end in igp.ends_of(node) if end in igp.neighbors and igp.carries(end, family)):
                port, neighbor = Subject("port", node, igp.neighbors[end].port), igp.node_at(end)
                if neighbor in fabric.neighbors(node):
                    speakers.add(node)
                    ports = frozenset(filter(None, map(igp.port_of, igp.adjacency(end))))
                    yield _Adjacency((node, neighbor), ports, is_sound=not problem_on(fabric, end.kind, port))
            parts = () if igp.processes(node) else {run.local for run in learned.get(node, ())}
            rows = (pool.row(0, local) for local in parts)
            for hop in {hop for row in rows for hop in row.next_hops if hop.address}:
                if (neighbor := hops.neighbor(node, hop)) in fabric.neighbors(node):
                    speakers.add(node)
                    yield _Adjacency((node, neighbor), frozenset([Subject("port", node, hop.interface)]))
        yield from (link for link in self._returning_links() if speakers.intersection(link.nodes))

    def _sessions(self, family: str) -> Iterator[_Adjacency]:
        fabric = self._fabric
        for peering in dict.fromkeys(each for node in fabric.nodes for each in fabric.peerings_of(node)):
            rows, ports = fabric.rows(peering), set(filter(None, map(fabric.session_port, peering.ends)))
            session = _Adjacency(peering.nodes, frozenset([*peering.ends, *ports]), is_multihop=not ports)
            if peering.nodes[0] == peering.nodes[1]:
                continue
            if fabric.established(peering):
                if any(family in row.families for row in rows):
                    yield session._replace(is_sound=delivers(fabric, peering, family) or self._returns(session))
            elif self._returns(session) and any(family in row.configured_families for row in rows):
                yield session


def delivers(fabric: Fabric, peering: Peering, family: str) -> bool:
    """A session is established before its routes have arrived, and under a policy that denies them all."""
    waiting = any(family in row.awaiting or row.prefixes_received == 0 for row in fabric.rows(peering))
    return not waiting and not any(_accepts_none(fabric, end, family) for end in peering.ends)


def _accepts_none(fabric: Fabric, end: Subject, family: str) -> bool:
    """A family may be negotiated and unused. It is missed only if another uplink session brings it."""
    row = fabric.sessions.get(end)
    if row is None or row.receiving is None or family in row.receiving:
        return False
    bringing = [each for each in fabric.sessions_of(end.device) if family in (fabric.sessions[each].receiving or ())]
    if not bringing:
        return False
    tier = tiers(fabric)
    upwards = {each for each in (end, *bringing) if tier[fabric.neighbor(each)] > tier[end.device]}
    return end in upwards and len(upwards) > 1


def _joins(adjacencies: Iterable[_Adjacency]) -> Joins:
    joins: dict[str, set[str]] = defaultdict(set)
    for adjacency in adjacencies:
        one, other = adjacency.nodes
        joins[one].add(other)
        joins[other].add(one)
    return joins
