"""What sessions and routes depend on in the IGP and in BFD."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any

from snapval.explain.reasons import Reason, all_of, any_of, at_least, happened
from snapval.explain.route_changes import RouteChange
from snapval.fabric import Fabric, Subject, events, subjects
from snapval.fabric.events import Event
from snapval.fabric.igp import Igp, end_on, protocols_for
from snapval.fabric.igp_links import problem_on
from snapval.fabric.spread import Spread
from snapval.fabric.wiring import network_of
from snapval.state import BFD_SESSIONS, IGP_PROCESSES
from snapval.state.igp import BFD_PROTOCOL, IGPS


class IgpPaths:
    """Why IGP paths that `fabric` has are not in the other snapshot: they were lost if it is the baseline."""

    def __init__(self, fabric: Fabric, *, lost: bool) -> None:
        self._fabric, self._lost = fabric, lost
        self._igp, self._other = Igp.of(fabric), Igp.of(fabric.other)
        self._steered = cache(self._find_steered)

    def between(self, device: str, neighbor: str, family: str, paths: int) -> Reason | None:
        """That as many adjacencies between the two went, or cost more, as paths did."""
        ends = self._igp.carrying(device, neighbor, family)
        return at_least(min(paths, len(ends)), (self._unusable(end, family) for end in ends)) if ends else None

    def at(self, node: str, family: str) -> Reason | None:
        """That the node's IGP stopped."""
        what = events.PROTOCOL_STOPPED if self._lost else events.PROTOCOL_STARTED
        running = {row.protocol for row in self._igp.processes(node)}.intersection(protocols_for(family))
        return happened(subjects.device(node), *map(what.of, sorted(running))) if running else None

    def no_longer_announced(self, change: RouteChange[Any], origin: str) -> Reason | None:
        """That the IGP was taken off the interface to which the prefixes belong."""
        protocols = protocols_for(change.family)
        disabled = (key for key in self._disabled if key[1].device == origin and key[0] in protocols)
        facts = [
            port.fact(events.IGP_DISABLED.of(each)) for each, port in disabled if self._is_its_subnet(port, change)
        ]
        return any_of(*facts) if facts else None

    def steered(self, change: RouteChange[Any], device: str) -> Reason | None:
        """That a path became longer or shorter than another, by a cost or an overload on the way to the origin."""
        return self._steered(change, device) if self._costs or self._overloads else None

    def _find_steered(self, change: RouteChange[Any], device: str) -> Reason:
        protocols = protocols_for(change.family)
        having, lacking = (change.before, change.after) if self._lost else (change.after, change.before)
        facts = []
        # The paths that were given up cost more where they are lacking, or those that were taken instead cost less.
        for spread, dearer in ((having, True), (lacking, False)):
            hops = set(hops_from(spread, device))
            for (protocol, port), (far, is_dearer) in self._costs.items():
                on_the_way = any((port.device, each) in hops for each in far) or self._is_its_subnet(port, change)
                if protocol in protocols and is_dearer == dearer and on_the_way:
                    facts.append(port.fact(events.COST))
            transit = {node for node, _ in hops} | set(spread.origins)
            for (protocol, node), is_dearer in self._overloads.items():
                if protocol in protocols and is_dearer == dearer and node in transit:
                    what = events.OVERLOADED if is_dearer == self._lost else events.NOT_OVERLOADED
                    facts.append(subjects.device(node).fact(what.of(protocol)))
        return any_of(*facts)

    def _unusable(self, end: Subject, family: str) -> Reason:
        if end in self._other.neighbors and self._other.carries(end, family) and self._agree(end):
            return any_of()
        mismatched = events.MISMATCHED if self._lost else events.MISMATCHED.ended
        whats = (events.DOWN, events.LOST.of(family)) if self._lost else (events.UP, events.GAINED.of(family))
        return happened(self._igp.adjacency(end), *whats, mismatched)

    def _agree(self, end: Subject) -> bool:
        port = self._other.port_of(end)
        return not (port and problem_on(self._fabric.other, end.kind, port))

    def _is_its_subnet(self, port: Subject, change: RouteChange[Any]) -> bool:
        row = self._fabric.interfaces.get(port)
        return bool(row and any(str(network_of(address)) in change.prefixes for address in row.addresses))

    @cached_property
    def _disabled(self) -> list[tuple[str, Subject]]:
        return sorted(self._igp.interfaces.keys() - self._other.interfaces.keys()) if self._lost else []

    @cached_property
    def _costs(self) -> dict[tuple[str, Subject], tuple[set[str], bool]]:
        """For each cost that changed: the neighbours, and whether it is higher in the other snapshot."""
        found = {}
        for key, row in self._igp.interfaces.items():
            other = self._other.interfaces.get(key)
            if other and row.cost is not None and other.cost is not None and row.cost != other.cost:
                found[key] = set(map(self._igp.node_at, self._igp.ends_on(key[1]))), other.cost > row.cost
        return found

    @cached_property
    def _overloads(self) -> dict[tuple[str, str], bool]:
        """For each overload that came or went, whether it is in the other snapshot."""
        here, there = (
            {(row.protocol, device) for device, row in side.snapshot.all_rows(IGP_PROCESSES) if row.overloaded}
            for side in (self._fabric, self._fabric.other)
        )
        return {key: key in there for key in sorted(here ^ there)}


def hops_from(spread: Spread, device: str) -> Iterator[tuple[str, str]]:
    """Each step on the ways from the device to the origin."""
    waiting, seen = [device], {device}
    while waiting:
        held = spread.held.get(node := waiting.pop())
        for neighbor in held.via if held else ():
            yield node, neighbor
            waiting += {neighbor} - seen
            seen.add(neighbor)


def adjacency_changed(ports: Iterable[Subject]) -> Reason:
    ends = (end_on(protocol, port) for port in ports for protocol in IGPS)
    return happened(ends, events.DOWN, events.UP, events.MISMATCHED, events.MISMATCHED.ended)


def without_an_adjacency(fabric: Fabric, nodes: Iterable[str]) -> Reason:
    """That an IGP is down on all the links of one of the nodes, which leaves it no route to any loopback."""
    links = (fabric.ports_facing(node) for node in nodes)
    return any_of(*(all_of(end_on(each, port).fact(events.DOWN) for port in ports) for ports in links for each in IGPS))


def has_failed(after: Fabric, ends: Iterable[Subject]) -> bool:
    """Whether a BFD session is down though both ends still want it. Otherwise it may have gone with its client."""
    rows = [Igp.of(after).bfd.get(end) for end in ends if after.has(end.device, BFD_SESSIONS)]
    return all(rows) and any(row and not row.up for row in rows)


def by_bfd(after: Fabric, clients: Iterable[Subject], what: Event) -> Reason | None:
    """That BFD took a BGP session or an IGP adjacency down, for a while or for good."""
    igp = Igp.of(after.baseline)
    sessions = dict.fromkeys(igp.adjacency(end) for client in clients for end in igp.protecting.get(client, ()))
    if what is events.BOUNCED:
        return happened((end for ends in sessions for end in ends), events.DOWN, events.BOUNCED, events.UNSTABLE)
    if what is events.DOWN:
        return happened((end for ends in sessions if has_failed(after, ends) for end in ends), events.DOWN)
    return None


def lost_in_silence(change: RouteChange[Any] | None, device: str) -> Reason | None:
    """That a path from the device to a loopback ran over an adjacency that died with its link up.

    Until the dead interval ran out, its packets were lost. A link that goes down is routed round at once.
    """
    if change is None or device not in change.before.held or not change.before.held[device].via:
        return None
    igp, after = Igp.of(change.before.fabric), change.after.fabric
    hops = set(hops_from(change.before, device))
    ends = (end for hop in sorted(hops) for end in igp.carrying(*hop, change.family))
    silent = [end for end in ends if (port := igp.port_of(end)) and after.is_up(port)]
    return happened(silent, events.DOWN)


def cut_off_meanwhile(fabric: Fabric, node: str) -> Reason:
    """That all of the node's adjacencies in one IGP were down at some time."""
    igp = Igp.of(fabric.baseline)
    working = [end for end in igp.ends_of(node) if end.kind != BFD_PROTOCOL and igp.neighbors[end].up]
    whats = (events.BOUNCED, events.UNSTABLE, events.DOWN)
    return any_of(*(all_of(happened(end, *whats) for end in working if end.kind == each) for each in IGPS))
