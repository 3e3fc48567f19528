"""The spans of a change's watches, and which of them the plan accounts for."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

from snapval.explain import Window, current
from snapval.fabric import Fact, Subject, events, subjects
from snapval.judge.losses.overlaps import Overlaps
from snapval.probes.tracing import Tracing, ping_lost
from snapval.result import Evidence
from snapval.state.watches import Flow, Span, Watch
from snapval.words import seconds

CHECK = "probes"
SLACK = 1.0
"""Seconds by which the clocks of two spans may disagree."""

_MAY_BE_OUT = (events.RESTARTED, events.BOUNCED, events.ABSENT, events.REPLACED, *events.LEFT_SERVICE)
_TAKEN_AWAY = (events.ABSENT, events.REMOVED, events.GONE, events.DRAINED)
_STILL_LOST = 5.0
"""Seconds before the end of a watch, from which a loss is taken for the one that the probes then find."""


@dataclass(frozen=True)
class Measured:
    """A span of loss or of unmeasured time, with its flow."""

    watch: Watch
    flow: Flow
    span: Span
    planned: bool
    """One of its ends was out of service, as the plan says."""
    lasts: bool
    """The flow was not answered again before the watch ended."""


class Seen:
    """`planned` is what the plan promises or permits, and `intended` what was found to follow from that."""

    def __init__(
        self, window: Window, watches: Sequence[Watch], planned: Collection[Fact], intended: Collection[Fact]
    ) -> None:
        self.window, self.watches, self.tracing = window, watches, Tracing(window.before)
        self._planned, self._intended = planned, intended
        self.events = [span for watch in watches for span in watch.spans if span.kind not in ("loss", "unmeasured")]
        self.events_on: dict[str, list[Span]] = defaultdict(list)
        for span in self.events:
            self.events_on[span.device].append(span)
        self.lost, self.unmeasured = self._measured("loss"), self._measured("unmeasured")
        self.ends_of = cache(lambda flow: self.tracing.ends(flow.device, flow.ping))
        self._trouble = [*self.lost, *self.unmeasured]
        self._event_times, self._trouble_times = Overlaps(self.events), Overlaps([each.span for each in self._trouble])

    def events_during(self, start: float, end: float) -> list[Span]:
        return [self.events[position] for position in self._event_times.positions(start, end)]

    def trouble_during(self, start: float, end: float) -> list[Measured]:
        """Loss, and time that was not measured."""
        return [self._trouble[position] for position in self._trouble_times.positions(start, end)]

    @property
    def resolution(self) -> float:
        return max((flow.interval for watch in self.watches for flow in watch.flows if not flow.spare), default=0)

    def _measured(self, kind: str) -> list[Measured]:
        found = []
        for watch in self.watches:
            flows, silent_from = {flow.key: flow for flow in watch.flows}, _silent_from(watch)
            for span in (span for span in watch.spans if span.kind == kind):
                flow = flows[span.device, span.name]
                lasts = span.start >= silent_from.get(flow.key, math.inf)
                planned = (lasts and ping_lost(flow.device, flow.ping) in self._intended) or self._was_out(flow, span)
                found.append(Measured(watch, flow, span, planned, lasts))
        return found

    def _was_out(self, flow: Flow, span: Span) -> bool:
        """A permit is not enough: the end must have been seen to be out at that time.

        A host stays in service while its leaf restarts, and that is how ISSU is proved.
        """

        def was_down(subject: Subject, kinds: tuple[str, ...], whats: Sequence[str]) -> bool:
            seen = (each for each in self.events_on[subject.device] if each.kind in kinds and each.name == subject.name)
            planned = any(subject.fact(what) in self._planned for what in whats)
            return planned and any(each.overlaps(span.start - SLACK, span.end + SLACK) for each in seen)

        ends = [flow.device] if span.kind == "unmeasured" else [flow.device, flow.ping.peer]
        for end in filter(None, ends):
            # A leaf also loses all its sessions when its spines restart together, which is no work on the leaf.
            around = (each for name in self.window.before.neighbors(end) for each in self.events_on[name])
            cut_off = span.kind == "loss" and any(
                each.kind == "restart" and each.overlaps(span.start - SLACK, span.start + SLACK) for each in around
            )
            if was_down(subjects.device(end), ("restart",) if cut_off else ("restart", "out"), _MAY_BE_OUT):
                return True
        for end, address in self.tracing.hosts(flow.device, flow.ping) if span.kind == "loss" else ():
            leaves = list(map(subjects.device, self.tracing.leaves_of(end, address)))
            if leaves and all(was_down(leaf, ("restart", "out"), _TAKEN_AWAY) for leaf in leaves):
                return True
            links = (self.window.before.link(port) for port in self.tracing.server_ports(end, address)[:1])
            if any(was_down(port, ("link",), (events.BOUNCED, events.DOWN)) for ports in links for port in ports):
                return True
        return False


def _silent_from(watch: Watch) -> dict[tuple[str, str], float]:
    """For each flow that had no answer at the end, when that began. Time that was not measured is no answer."""
    found: dict[tuple[str, str], float] = {}
    for span in sorted(watch.spans, key=lambda span: -span.end):
        key = span.device, span.name
        needed = found[key] - SLACK if key in found else watch.until - _STILL_LOST
        if span.kind in ("loss", "unmeasured") and span.end >= needed:
            found[key] = min(span.start, found.get(key, span.start))  # A loss may have pauses inside it.
    return found


def going_out(device: str) -> list[Fact]:
    return [subjects.device(device).fact(each) for each in (events.RESTARTED, *events.LEFT_SERVICE)]


def clock(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%H:%M:%S} UTC"


def span_evidence(span: Span, what: str) -> Evidence:
    return current(f"{span.device}: ping {span.name}", what, f"{seconds(span.seconds)} from {clock(span.start)}")
