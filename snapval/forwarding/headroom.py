"""How much of the capacity that each leaf is cabled for would be left if some parts were taken out."""

from collections import Counter, defaultdict
from typing import NamedTuple

from snapval.fabric import Fabric, Subject
from snapval.fabric.links import far_nodes
from snapval.fabric.reach import Connectivity, delivers
from snapval.fabric.removal import Removal
from snapval.forwarding.capacity import idle_members, uplinks_in_use
from snapval.result import Capacity
from snapval.state import INTERFACES, ROUTES
from snapval.state.routing import EVPN


class _Uplink(NamedTuple):
    neighbor: str
    """Empty if the link is down and nothing says where it leads."""
    needs: frozenset[Subject]
    """Its port, and the interface that routes over it."""
    sessions: tuple[Subject, ...]
    speed: int | None
    """In Mbit/s now, and 0 if it cannot carry traffic."""
    full_speed: int | None
    in_use: bool
    is_down: bool


class Headroom:
    def __init__(self, fabric: Fabric, graph: Connectivity, returning: Removal) -> None:
        self._fabric, self._graph, self._returning = fabric, graph, returning
        self._sessions: dict[Subject, list[Subject]] = defaultdict(list)
        for end, row in fabric.sessions.items():
            if (port := fabric.session_port(end)) and {*row.configured_families, *row.families} != {EVPN}:
                self._sessions[port].append(end)
        self._in_use = uplinks_in_use(fabric) if fabric.snapshot.holders(ROUTES) else {}
        self._uplinks = self._find_uplinks()

    def above(self) -> dict[str, set[str]]:
        """For each switch, those to which its capacity leads."""
        return {node: {each.neighbor for each in cabled} - {""} for node, cabled in self._uplinks.items()}

    def left(self, removal: Removal, *, in_every_tier: bool = False) -> dict[str, Capacity]:
        """Of each leaf in service. An uplink counts for the share that its neighbour has left of its own uplinks."""
        tier, out = self._graph.tier, removal.devices
        shares: dict[str, float] = {}
        counted: set[str] = set()  # Those whose share comes from counting links, since a speed is not known.
        found = {}
        for node in sorted(self._uplinks, key=lambda each: -tier[each]):
            cabled = self._uplinks[node]
            working = [each for each in cabled if self._survives(each, removal)]
            # A link that routes do not use takes over only when no other is left.
            working = [each for each in working if each.in_use] or working
            speeds = [*(each.full_speed for each in cabled), *(each.speed for each in working)]
            whole = sum(each.full_speed or 0 for each in cabled) if all(speeds) else len(cabled)
            left = sum(((each.speed or 0) if all(speeds) else 1) * shares.get(each.neighbor, 1) for each in working)
            shares[node] = left / whole
            if not all(speeds) or any(each.neighbor in counted for each in working):
                counted.add(node)
            if (in_every_tier or tier[node] == 0) and node in self._graph.reliable and node not in out:
                now, full = (None, None) if node in counted else (round(left), whole)
                found[node] = Capacity(node, round(100 * shares[node], 1), now, full, len(working), len(cabled))
        return found

    def _survives(self, uplink: _Uplink, removal: Removal) -> bool:
        if uplink.speed == 0 or uplink.neighbor in removal.devices or not removal.ports.isdisjoint(uplink.needs):
            return False
        return not (uplink.sessions and removal.sessions.issuperset(uplink.sessions))

    def _find_uplinks(self) -> dict[str, list[_Uplink]]:
        fabric, tier = self._fabric, self._graph.tier
        # For each switch and physical port: the neighbour, and the interface that routes over the port.
        ports: dict[str, dict[Subject, tuple[str, Subject]]] = defaultdict(dict)
        unidentified = []
        for interface, neighbor in far_nodes(fabric):
            near, physical = interface.device, list(fabric.beneath(interface)) or [interface]
            if self._is_above(neighbor, near):
                ports[near] |= dict.fromkeys(physical, (neighbor, interface))
            elif self._is_above(near, neighbor) and self._is_unread(neighbor):
                ports[neighbor] |= dict.fromkeys(physical, (near, interface))
            elif not fabric.in_inventory(neighbor) and interface not in fabric.cables and tier.get(near, -1) >= 0:
                unidentified.append(interface)
        for port in self._dead_uplinks(unidentified, {port for each in ports.values() for port in each}):
            ports[port.device].setdefault(port, ("", port))
        between_pods = self._between_pods({node: {far for far, _ in each.values()} for node, each in ports.items()})
        between_pods |= {""} if between_pods else set()
        found = {}
        for node, each in ports.items():
            wanted = {port: to for port, to in each.items() if tier[node] == 0 or to[0] in between_pods}
            if wanted:
                found[node] = _with_missing_speeds([self._uplink(node, port, *to) for port, to in wanted.items()])
        return found

    def _is_unread(self, node: str) -> bool:
        return self._fabric.network_of_node(node).routed and not self._fabric.has(node, INTERFACES)

    def _is_above(self, upper: str, lower: str) -> bool:
        tier, neighbors = self._graph.tier, self._fabric.neighbors
        if tier.get(lower, -1) < 0 or tier.get(upper, -1) < tier[lower]:
            return False
        if tier[upper] > tier[lower]:
            # An outsider with one neighbour is an upstream router, or a peer whose name is not known.
            is_routed = self._fabric.network_of_node(upper).routed
            return not is_routed or self._fabric.in_inventory(upper) or len(neighbors(upper)) > 1
        # A spine with VNIs of its own is in the leaves' tier, but has more neighbours than they have.
        has_spines = any(tier[each] > 0 for each in neighbors(lower))
        return tier[lower] == 0 and not has_spines and self._degree(upper) > self._degree(lower)

    def _degree(self, node: str) -> int:
        return sum(self._graph.tier[each] >= 0 for each in self._fabric.neighbors(node))

    def _dead_uplinks(self, unidentified: list[Subject], known: set[Subject]) -> list[Subject]:
        """A routed port whose neighbour is not known is an uplink if the same port of a sibling is one, or if it is
        dead on several switches while a device does not answer.
        """
        fabric, tier = self._fabric, self._graph.tier
        dead = [port for port in unidentified if not self._carries(port)]
        names = {(tier[port.device], port.name) for port in known}
        if not all(map(fabric.snapshot.reached, fabric.snapshot.devices)):
            times = Counter((tier[port.device], port.name) for port in set(dead))
            names.update(name for name in times if times[name] > 1)
        return [port for port in dead if (tier[port.device], port.name) in names]

    def _between_pods(self, above: dict[str, set[str]]) -> set[str]:
        """The switches that join several pods. A border above the spines of one pod is no way to other leaves."""
        tier, found = self._graph.tier, set[str]()
        pods = {node: frozenset([node]) for node in above if tier[node] == 0}
        for height in range(1, max(tier.values(), default=0) + 1):
            joined: dict[str, set[frozenset[str]]] = defaultdict(set)
            for node in (each for each in pods if tier[each] == height - 1):
                for upper in above.get(node, set()) - {""}:
                    joined[upper].add(pods[node])
            found.update(upper for upper in joined if len(joined[upper]) > 1 and height > 1)
            merged: list[frozenset[str]] = []
            for parts in joined.values():
                pod = frozenset[str]().union(*parts)
                apart = [each for each in merged if each.isdisjoint(pod)]
                merged = [*apart, pod.union(*(each for each in merged if not each.isdisjoint(pod)))]
            pods = {upper: next(each for each in merged if min(parts) <= each) for upper, parts in joined.items()}
        return found

    def _carries(self, interface: Subject) -> bool:
        fabric = self._fabric
        peerings = [fabric.peering(end) for end in self._sessions.get(interface, ())]
        working = (
            delivers(fabric, peering, family)
            for peering in filter(fabric.established, peerings)
            for family in fabric.rows(peering)[0].families
        )
        return fabric.is_up(interface) is not False and (not peerings or any(working))

    def _uplink(self, node: str, port: Subject, neighbor: str, interface: Subject) -> _Uplink:
        fabric, returning, ends = self._fabric, self._returning, [end for end in self._fabric.link(port) if end.name]
        speed = min(filter(None, map(fabric.capacity, ends)), default=None)
        full_speed = max(speed or 0, fabric.other.capacity(port) or 0) or None
        returns = port in returning.ports or not returning.devices.isdisjoint((node, neighbor))
        is_up = False not in map(fabric.is_up, ends) and self._carries(interface) and neighbor in self._graph.reliable
        is_up = is_up and not any(end.name in idle_members(fabric, end.device) for end in ends)
        used = self._in_use.get(node, {})
        return _Uplink(
            neighbor,
            frozenset([port, interface]),
            tuple(self._sessions.get(interface, ())),
            speed if is_up or returns else 0,
            full_speed,
            returns or not used or interface in used or port in used,
            False in map(fabric.is_up, ends),
        )


def _with_missing_speeds(uplinks: list[_Uplink]) -> list[_Uplink]:
    """A port that is down tells no speed. It is taken to have that of the switch's other uplinks, if they agree."""
    speeds = {each.full_speed for each in uplinks} - {None}
    usual = speeds.pop() if len(speeds) == 1 else None
    return [
        each._replace(full_speed=each.full_speed or usual, speed=0 if each.speed == 0 else each.full_speed or usual)
        if each.is_down
        else each
        for each in uplinks
    ]
