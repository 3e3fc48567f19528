"""Losses that came together: who was cut off, and what else happened then."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from snapval.explain import Observation
from snapval.fabric import Fact, events, subjects
from snapval.fabric.events import Event
from snapval.judge.losses.spans import CHECK, SLACK, Measured, Seen, going_out, span_evidence
from snapval.probes.culprits import Crossed, blame
from snapval.probes.tracing import ping_lost
from snapval.result import Severity
from snapval.state.routing import DEFAULT_VRF
from snapval.state.watches import Span
from snapval.words import listing, seconds

_LOST_FOR = Event("lost pings", past=True)
_HAPPENINGS = {"restart": "restarted", "out": "went down", "link": "went down", "session": "reset"}
"""The likeliest cause comes first."""
_NOUNS = {"link": "port", "session": "session"}


class Incident:
    """The losses that overlap in time, which are taken to have one cause."""

    def __init__(self, seen: Seen, losses: Sequence[Measured]) -> None:
        self._seen, self._losses = seen, losses
        self.start = min(each.span.start for each in losses)
        self.end = max(each.span.end for each in losses)
        self.seconds = round(max(each.span.seconds for each in losses), 2)

    @property
    def title(self) -> str:
        flows = list(dict.fromkeys(each.flow for each in self._losses))
        vrfs = {flow.ping.vrf for flow in flows}
        tenant = "" if DEFAULT_VRF in vrfs else f" in vrf {listing(vrfs, 2)}"
        origin = "" if self._cut_off else f" from {listing((flow.device for flow in flows), 3)}"
        how_long = seconds(self.seconds)
        if (whole := self.end - self.start) > 2 * self.seconds + SLACK:
            how_long += f" of {seconds(whole)}"
        names = [" on ".join(each) for each in self._unreachable]
        was = "were" if names[1:] else "was"
        return f"{listing(names, 3)} {was} unreachable{origin}{tenant} for {how_long}{self._meanwhile()}"

    def observation(self) -> Observation:
        event = _LOST_FOR.of(f"at {self.start:.0f}")
        return Observation(
            [subjects.device(name).fact(event) for names in self._unreachable for name in names],
            self.title,
            Severity.OUTAGE,
            amount=round(self.seconds * 10),
            vrfs=[each.flow.ping.vrf for each in self._losses],
            evidence=[span_evidence(each.span, "lost") for each in self._losses],
            check=CHECK,
        )

    def possible_causes(self) -> Iterator[Fact]:
        yield from (ping_lost(each.flow.device, each.flow.ping) for each in self._losses if each.lasts)
        for span in sorted(self._at_its_start(), key=lambda each: bool(each.name)):
            if span.kind == "link":
                yield from (subjects.port(span.device, span.name).fact(what) for what in (events.DOWN, events.BOUNCED))
            elif span.kind != "session":
                yield from going_out(span.device)

    @property
    def _unreachable(self) -> list[tuple[str, ...]]:
        return self._cut_off or sorted({(each.flow.destination,) for each in self._losses})

    @cached_property
    def _cut_off(self) -> list[tuple[str, ...]]:
        """The devices at the ends of the lost flows and of no working one, if they account for all of it.

        A server comes with its leaf where no flow tells the two apart.
        """
        seen, failing = self._seen, {each.flow for each in self._losses}
        kinds = {(flow.ping.vrf, flow.ping.probe) for flow in failing}
        trouble = seen.trouble_during(self.start, self.end)
        doubtful = failing | {each.flow for each in trouble if each.span.seconds > self.seconds / 2}
        watches = {id(each.watch): each.watch for each in self._losses}.values()
        flows = (flow for watch in watches for flow in watch.flows)
        working = (flow for flow in flows if flow not in doubtful and (flow.ping.vrf, flow.ping.probe) in kinds)
        cleared = {place for flow in working for place in seen.ends_of(flow)}
        ends = {flow: seen.ends_of(flow) for flow in failing}
        found = [places for places, _ in blame({flow: Crossed(each, each) for flow, each in ends.items()}, cleared)]
        is_server = seen.window.before.is_server
        names = [tuple(sorted((name for (name,) in places), key=is_server, reverse=True)) for places in found]
        is_clear = (len(each) == 1 or list(map(is_server, each)) == [True, False] for each in names)
        return names if all(is_clear) else []

    def _at_its_start(self) -> list[Span]:
        """What causes loss comes at its start. A session that times out because of it comes later."""
        return self._seen.events_during(self.start - SLACK, self.start + SLACK)

    def _meanwhile(self) -> str:
        spans = self._at_its_start()
        for kind, happened in _HAPPENINGS.items():
            if names := {span.subject for span in spans if span.kind == kind}:
                noun = f"{_NOUNS[kind]}{'s' * (len(names) > 1)} " if kind in _NOUNS else ""
                return f", while {noun}{listing(names, 2 if noun else 3)} {happened}"
        return ""


def incidents(seen: Seen, longer_than: float = -1) -> list[Incident]:
    """Of the loss that the plan does not account for.

    Shorter losses are left out first, so that stray packets neither join two incidents nor blur who was cut off.
    """
    losses = (each for each in seen.lost if not each.planned and round(each.span.seconds, 2) > longer_than)
    groups: list[list[Measured]] = []
    end = 0.0
    for each in sorted(losses, key=lambda each: each.span.start):
        if each.span.start > end + SLACK:
            groups.append([])
        groups[-1].append(each)
        end = max(end, each.span.end)
    return [Incident(seen, group) for group in groups]
