"""InfiniBand as a network of the fabric: its topology, with managers, link flaps and blind spots."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain

from snapval.fabric.counters import Rise
from snapval.fabric.infiniband.blind_spots import find_blind_spots
from snapval.fabric.infiniband.equipment import Equipment
from snapval.fabric.infiniband.managers import Managers
from snapval.fabric.infiniband.names import Names
from snapval.fabric.infiniband.routing_gaps import routing_gaps, routing_not_checked
from snapval.fabric.infiniband.source_gaps import OF_SOME_SOURCES, source_gaps, source_not_checked
from snapval.fabric.infiniband.survey import End, Survey
from snapval.fabric.infiniband.topology import Topology
from snapval.fabric.infiniband.ufm_views import comparable
from snapval.fabric.network import BlindSpot, Network
from snapval.fabric.subjects import Subject
from snapval.fabric.tiers import BELOW_LEAVES, climb
from snapval.state import (
    IB_ERRORS,
    IB_LINKS,
    IB_NODES,
    IB_PKEYS,
    IB_PORT_SETTINGS,
    IB_ROUTES,
    IB_SM,
    IB_SM_SETTINGS,
    IB_SWEEPS,
    Snapshot,
)
from snapval.state.infiniband import CONGESTION, LINK_DOWNED, MOST_WAITS, guid_of
from snapval.state.nvlink import private_subnets


class InfiniBand(Topology, Network):
    name, routed, hardware_id = "infiniband", False, "GUID"
    optional_tables = tuple(table.name for table in (IB_SWEEPS, *OF_SOME_SOURCES))
    pooled_tables = optional_tables + tuple(
        table.name
        for table in (IB_SM, IB_NODES, IB_LINKS, IB_ERRORS, IB_PKEYS, IB_SM_SETTINGS, IB_ROUTES, IB_PORT_SETTINGS)
    )

    @classmethod
    def pair(cls, before: Snapshot, after: Snapshot, taken: Collection[str]) -> tuple["InfiniBand", "InfiniBand"]:
        # A broken private subnet may no longer look like one, so either end of the window may identify it.
        bridges = {ports[0].system_guid: ports for side in (after, before) for ports in private_subnets(side)}.values()
        old = Survey(comparable(before, after), bridges)
        new = old if after is before else Survey(comparable(after, before), bridges)
        first = cls(old, Names(old, new, taken))
        second = first if new is old else cls(new, first.names)
        first.other, second.other, second.baseline = second, first, first
        return first, second

    @cached_property
    def managers(self) -> Managers:
        return Managers(self, None if self is self.baseline else self.baseline.managers)

    @cached_property
    def equipment(self) -> Equipment:
        return Equipment(self)

    def rise(self, port: Subject, *, rebooted: bool = False) -> Rise | None:
        return super().rise(port, rebooted=True) if rebooted else self.rises.get(port)

    @cached_property
    def rises(self) -> dict[Subject, Rise]:
        """Of each port whose counters were read both times. Several checks ask about every port."""
        measure = super().rise
        return {port: rise for port in (*self.ports, *self.management_ports) if (rise := measure(port))}

    def flaps(self, port: Subject, *, rebooted: bool = False) -> int | None:
        """A switch's reboot shows in the counters at the far ends of its links, so `rebooted` is not needed."""
        return self.flap_counts.get(port)

    @cached_property
    def flap_counts(self) -> dict[Subject, int | None]:
        """Of each port whose counters were read both times."""
        return {port: self._flaps(port, rise) for port, rise in self.rises.items() if port in self.ports}

    def _flaps(self, port: Subject, rise: Rise) -> int | None:
        old, new = self.baseline.ports.get(port), self.ports[port]
        if old is None or old.end.node != new.end.node:
            return None
        if times := rise.counts.get(LINK_DOWNED):
            return times
        # A link agrees on its width and speed only as it comes up.
        if old.rate and new.rate and old.rate != new.rate:
            return 1
        return None if LINK_DOWNED in rise.new.saturated or port in self._maybe_cleared else 0

    @cached_property
    def _maybe_cleared(self) -> Collection[Subject]:
        """The ports whose counters fell, and those that may have been cleared with them and do not show it."""
        fell = {port for port, rise in self.rises.items() if rise.cleared or _counts_fewer_packets(rise)}
        # ibdiagnet and UFM leave out a port that has no link, and so its counters.
        fell = {port for port in fell if port not in self.ports or self.is_up(port)}
        kept = {port for port, rise in self.rises.items() if rise.old.counts} - fell
        devices = {port.device for port in fell}
        by_hand = {device for device in devices if not self._may_have_restarted(device)}
        # The usual tools clear a whole subnet. A busy port may since have passed its old count.
        if len(by_hand) > 1 or (len(devices) > 1 and not kept):
            return self.ports
        near = {port for device in by_hand for port in self.nodes[device]}
        return fell | near | ({far for port in near if (far := self.wiring.get(port))} - kept)

    def _may_have_restarted(self, device: str) -> bool:
        """That clears its own counters, and takes its links down."""
        far_ends = [far for port in self.nodes[device] if (far := self.baseline.cables.get(port))]
        rises = map(self.rise, far_ends)
        return not any(map(self.is_up, far_ends)) or any(rise and LINK_DOWNED in rise.counts for rise in rises)

    def lost_sight_of(self, subject: Subject) -> bool:
        """Whether the baseline showed this port or switch, or the port's counters, and this snapshot does not."""
        if (unit := self.unit_of.get(subject, subject)) in self.baseline.discovered and unit not in self.discovered:
            return unit not in self.detached
        return self.baseline.counters(subject) is not None and self.counters(subject) is None

    def daemon_restarted(self, node: str) -> bool | None:
        running = [manager for manager in self.baseline.managers.alive if manager.device == node]
        restarted = {manager: self.managers.restarted(manager) for manager in running}
        if any(restarted.values()):
            return True
        unknown = (manager for manager in running if restarted[manager] is None)
        return False if all(self.managers.subnet_of(manager).is_private for manager in unknown) else None

    def tiers(self) -> dict[str, int]:
        neighbors: dict[str, set[str]] = defaultdict(set)
        for port, far in chain(self.cables.items(), self.other.cables.items()):
            neighbors[port.device].add(far.device)
        tier = dict.fromkeys(self.nodes.keys() - self.switches, BELOW_LEAVES)
        climb(tier, set(tier), BELOW_LEAVES, neighbors.__getitem__)
        return {node: tier.get(node, 0) for node in self.nodes}

    def node_known_as(self, text: str) -> str | None:
        ends = self._ends_with_guid(text)
        return self.names[ends[0].node].device if ends else self.names.namesakes.get(text.lower())

    def port_known_as(self, text: str) -> Subject | None:
        """A port's GUID, a node's with the port's number if it has several, or a port as its own device names it."""
        node, _, number = text.partition(":")
        ports = {self.names.port(end) for end in self._ends_with_guid(node) if number in ("", str(end.number))}
        ports |= {port for port, row in self.own_ports.items() if (port.device, row.adapter) == (node, number)}
        panel = {(node, number), (node, "IB" + number.upper().removeprefix("IB"))}
        ports |= {port for port, (_, row) in self.switch_ports.items() if (port.device, row.name) in panel}
        return ports.pop() if len(ports) == 1 else None

    def blind_spots(self) -> Iterable[BlindSpot]:
        return (
            *find_blind_spots(self, self.managers),
            *routing_gaps(self, self.managers),
            *source_gaps(self, self.equipment),
        )

    def unread(self) -> Iterator[tuple[str, str, str]]:
        return routing_not_checked(self, self.managers)

    def not_checked(self) -> Iterator[tuple[str, str, str]]:
        yield from source_not_checked(self, self.equipment)
        doubtful = {port for port, times in self.flap_counts.items() if times is None}
        doubtful.update(port for port, rise in self.rises.items() if rise.new.saturated or _is_at_most_waits(rise))
        links = {self.link(port) for port in doubtful & self.ports.keys() if self.is_up(port)}
        for link in links if self.baseline.counting else ():
            rises = {end: rise for end in link if self.baseline.is_up(end) and (rise := self.rise(end))}
            if rises and all(self.flaps(end) is None for end in rises):
                yield "link flaps", "the counters were cleared or are saturated", link[0].device
            for end, rise in rises.items():
                if set(rise.old.saturated) & set(rise.new.saturated):
                    yield "new errors and discards", "a counter was already saturated", end.device
                if _is_at_most_waits(rise):
                    yield "stalled ports", f"{CONGESTION} is saturated", end.device

    def _ends_with_guid(self, text: str) -> list[End]:
        if not re.fullmatch(r"0x[0-9a-f]{1,16}|[0-9a-f]{16}", text, re.IGNORECASE):
            return []
        end = self.survey.ends.get(guid := guid_of(text), End(guid, 0))
        return [end] if end.number else [port.end for port in self.ports.values() if port.end.node == end.node]


def _counts_fewer_packets(rise: Rise) -> bool:
    return rise.old.packets is not None and rise.new.packets is not None and rise.new.packets < rise.old.packets


def _is_at_most_waits(rise: Rise) -> bool:
    return rise.new.counts.get(CONGESTION) == MOST_WAITS
