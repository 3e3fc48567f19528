"""InfiniBand's counters, under the rule that Ethernet's are. Errors of both ends of a link are added up."""

from collections.abc import Iterator, Mapping
from heapq import nlargest

from snapval.checks.errors import SATURATED, CounterRule, Ports, counter_evidence
from snapval.checks.infiniband.wording import ends, link_facts, link_name, own_table
from snapval.explain import Batch, Check, Observation, Reason, Window, current, evidence, happened
from snapval.explain.observation import observed
from snapval.fabric import Fabric, Subject
from snapval.fabric.counters import Rise
from snapval.fabric.events import ADDED, BOUNCED, DOWN, ERRORS, REMOVED, RESTARTED, UNSTABLE, UP, Event
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.managers import MEMBERSHIP, PROMOTED
from snapval.fabric.infiniband.topology import Link
from snapval.result import FindingClass, Severity
from snapval.state import IB_ERRORS
from snapval.state.infiniband import (
    CONGESTION,
    DISCARD_LIMITS,
    LINK_DOWNED,
    MANAGEMENT_DROPS,
    PARTITION_VIOLATIONS,
    PHYSICAL_LIMITS,
)

CONGESTED, OF_UNKNOWN_AGE = Event("congestion"), Event("errors of unknown age")
REFUSED = Event("partition violations", past=True)
STALLED = Event("starved of credits", past=True)

_MOST_CONGESTED = 100
"""Ports. The finding counts every link that waited, but has evidence for only these."""
_LEAST_STALL, _STALL_PER_PACKET, _STALL_FACTOR = 10**9, 10**5, 100
"""In ticks, which last some nanoseconds: seconds in all, and far longer for a packet than an incast makes it wait."""


class _InfiniBandCounters(CounterRule):
    noun, error_counters, other_counters = "link", PHYSICAL_LIMITS, (LINK_DOWNED, CONGESTION, *PARTITION_VIOLATIONS)

    def errors_title(self, ports: Ports, risen: Mapping[tuple[Subject, str], int], saturated: bool) -> str:
        port, worst = max(risen, key=risen.__getitem__)
        amount = f"{'at least ' if saturated else ''}{sum(risen.values()):,} more"
        return f"{link_name(ports)} has rising physical errors: {amount}, most of them {worst} on {port.device}"

    def other_causes(self, port: Subject, counters: list[str]) -> Reason | None:
        """A manager that starts or takes over sweeps the subnet, and management packets have no flow control."""
        managers = self.window.after.infiniband.managers.subnet_of(port).alive
        return happened(managers, RESTARTED, PROMOTED, UP) if counters == [MANAGEMENT_DROPS] else None

    def refused(self, link: Link) -> Iterator[Observation]:
        """These counters stop at 255, below the floor for drops, so they are held to the threshold for errors."""
        before = self.window.before.infiniband
        edits = (
            MEMBERSHIP.of(key, now) for end in link for key in before.partitions(end) or () for now in (None, "limited")
        )
        because = happened(link, *edits)
        for port, rise in ((end, rise) for end in link if (rise := self.rise(end))):
            risen = {name: rise.counts[name] for name in PARTITION_VIOLATIONS if name in rise.counts}
            if (total := sum(risen.values())) > self.window.thresholds.errors:
                title = Batch("{what} refused packets of a partition that is not allowed there", "port")
                shown = [counter_evidence(port, name, rise) for name in risen]
                yield observed(port, REFUSED, title, Severity.DEGRADED, because, amount=total, evidence=shown)


class Errors(Check):
    """A link counted more physical errors than the threshold, a port discarded far more packets than usual with no
    cause or refused packets for their partition, a port was starved of credits, or a counter saturated."""

    tables = (IB_ERRORS,)
    covers = {IB_ERRORS: (ADDED, REMOVED)}

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        rule = _InfiniBandCounters(window, after)
        # In a busy subnet nearly every port has waited, and few have counted anything else.
        eventful = {port for port, rise in after.rises.items() if rise.cleared or rise.counts.keys() - {CONGESTION}}
        joined = {port for port in after.counting - after.rises.keys() if after.unit_of[port] in before.detached}
        for port in sorted(eventful & after.management_ports.keys()):
            yield from rule.observe((port,))
        for link in dict.fromkeys(map(after.link, sorted((eventful | joined) - after.management_ports.keys()))):
            yield from rule.observe(link)
            yield from rule.refused(link)
            yield from _without_baseline(window, link)
        waited = {port: rise for port, rise in after.rises.items() if CONGESTION in rise.counts and port in after.ports}
        if waited:
            yield _congestion(after, waited)
        for port in sorted(port for port, rise in waited.items() if rise.new.counts[CONGESTION] >= _LEAST_STALL):
            yield from _stalled(window, port, rule.rise(port) or waited[port])

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        network = fabric.infiniband
        for port in sorted(network.saturated):
            # With no counters in the baseline, a new fault cannot be told from an old one.
            if (counters := network.counters(port)) and network.baseline.counters(port):
                if names := [name for name in counters.saturated if name not in DISCARD_LIMITS]:
                    yield _saturation(fabric, port, ERRORS, names)
                for name in sorted(DISCARD_LIMITS.keys() & counters.saturated):
                    yield _saturation(fabric, port, SATURATED.of(name), [name])


def _congestion(network: InfiniBand, waited: Mapping[Subject, Rise]) -> Observation:
    worst = sorted(nlargest(_MOST_CONGESTED, waited, key=lambda port: waited[port].counts[CONGESTION]))
    return Observation(
        [end.fact(CONGESTED) for link in dict.fromkeys(map(network.link, worst)) for end in link],
        Batch("Congestion rose on {what}", "link"),
        unexplained=FindingClass.BACKGROUND,
        items=list(map(ends, set(map(network.link, waited)))),
        evidence=[counter_evidence(port, CONGESTION, waited[port]) for port in worst],
    )


def _stalled(window: Window, port: Subject, rise: Rise) -> Iterator[Observation]:
    """Waiting follows the load, so more of it is no fault. Waiting long for each of very few packets is: the port had
    data to send, and its far end gave it next to no credits."""
    sides = window.before.infiniband, window.after.infiniband
    old, new = (side.survey.counter_rows.get(side.ports[port].end) if port in side.ports else None for side in sides)
    if not (old and new) or old.packets_sent is None or new.packets_sent is None or new.packets_sent < old.packets_sent:
        return
    waits, sent = rise.counts[CONGESTION], new.packets_sent - old.packets_sent
    usual = rise.old.counts.get(CONGESTION, 0) / max(old.packets_sent, 1)
    if waits >= _LEAST_STALL and waits / max(sent, 1) > max(_STALL_PER_PACKET, _STALL_FACTOR * usual):
        shown = [
            counter_evidence(port, CONGESTION, rise),
            evidence(port, "packets sent", old.packets_sent, new.packets_sent),
        ]
        title = Batch("{what} waited for credits and sent next to nothing", "port")
        because = happened(window.after.infiniband.link(port), DOWN, BOUNCED, UNSTABLE)
        yield observed(port, STALLED, title, Severity.DEGRADED, because, evidence=shown)


def _earlier(fabric: Fabric, port: Subject, name: str) -> str | int | None:
    if fabric.other is fabric or not (counters := fabric.other.infiniband.counters(port)):
        return None
    return "saturated" if name in counters.saturated else counters.counts.get(name, 0)


def _saturation(fabric: Fabric, port: Subject, what: Event, names: list[str]) -> Observation:
    return Observation(
        [port.fact(what)],
        Batch("An error counter is saturated on {what}, so a rise cannot be seen", "port"),
        Severity.DEGRADED,
        because=happened(port, UNSTABLE, BOUNCED) if names == [LINK_DOWNED] else port.fact(REFUSED),
        # Over months, a healthy port fills its 16-bit discard counters.
        only_if_new=what is not ERRORS,
        items=[str(port)],
        amount=len(names),
        evidence=[evidence(port, name, _earlier(fabric, port, name), "saturated") for name in names],
        table=own_table(fabric, port.device),
    )


def _without_baseline(window: Window, link: Link) -> Iterator[Observation]:
    """A port that joined may have counted its errors long ago, or on this cable. One reading cannot tell."""
    before, after = window.before.infiniband, window.after.infiniband
    joined = {end: now.counts for end in link if after.unit_of[end] in before.detached and (now := after.counters(end))}
    physical = {(end, name): each[name] for end, each in joined.items() for name in each if name in PHYSICAL_LIMITS}
    if (total := sum(physical.values())) > window.thresholds.errors:
        yield Observation(
            link_facts(link, OF_UNKNOWN_AGE),
            Batch("{what} joined with physical errors, and no baseline shows whether they are rising", "link"),
            unexplained=FindingClass.UNVERIFIED,
            items=[ends(link)],
            amount=total,
            evidence=[current(end, name, value) for (end, name), value in physical.items()],
        )
