"""Error counters: damaged signals are a fault, while discards and congestion come with traffic."""

from collections.abc import Iterator

from snapval.checks.infiniband.wording import devices_of, ends, link_facts, link_name, own_table
from snapval.explain import Batch, Check, Observation, Window, any_of, evidence, happened
from snapval.fabric import Fabric
from snapval.fabric.events import ADDED, BOUNCED, DOWN, REMOVED, RESTARTED, UNSTABLE
from snapval.fabric.infiniband.counters import (
    CONGESTION,
    DISCARD_LIMITS,
    LINK_DOWNED,
    PHYSICAL_LIMITS,
    Rise,
    rise,
    saturated,
)
from snapval.fabric.infiniband.topology import Link
from snapval.fabric.subjects import Subject
from snapval.result import Evidence, FindingClass, Severity
from snapval.state import IB_ERRORS

_FEW_ERRORS = Batch("{what} counted a few errors, within the threshold", "link")
_DISCARDS = Batch("{what} discarded packets", "link")
_CONGESTED = Batch("Congestion rose on {what}", "link")
_CLEARED = Batch("The counters of {what} were cleared", "link")
_OF_UNKNOWN_AGE = Batch("{what} joined with physical errors, and no baseline shows whether they are rising", "link")
_SATURATED = Batch("An error counter is saturated on {what}, so a rise cannot be seen", "port")


class Errors(Check):
    """A link counted more physical errors than the threshold, or one of those counters can count no further."""

    tables = (IB_ERRORS,)
    covers = {IB_ERRORS: (ADDED, REMOVED)}

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        counting = [
            port
            for port in after.ports
            if before.counters(port) != after.counters(port) or before.hardware(port) != after.hardware(port)
        ]
        for link in dict.fromkeys(map(after.link, counting)):
            rises = {end: risen for end in link if (risen := rise(before, after, end))}
            yield from _of_link(window, link, rises)
            yield from _without_baseline(window, link)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        network = fabric.infiniband
        for port in network.ports:
            # With no counters in the baseline, a new fault cannot be told from an old one.
            if (full := saturated(network, port)) and network.baseline.counters(port) is not None:
                if signal := [name for name in full if name not in DISCARD_LIMITS]:
                    yield _saturation(fabric, port, "errors", signal)
                for name in full:
                    if name in DISCARD_LIMITS:
                        yield _saturation(fabric, port, f"{name} saturated", [name])


def _saturation(fabric: Fabric, port: Subject, what: str, names: list[str]) -> Observation:
    return Observation(
        [port.fact(what)],
        _SATURATED,
        Severity.DEGRADED,
        because=happened(port, UNSTABLE, BOUNCED) if names == [LINK_DOWNED] else None,
        # Over months, a healthy port fills its 16-bit discard counters.
        only_if_new=names[0] in DISCARD_LIMITS,
        items=[str(port)],
        amount=len(names),
        evidence=[Evidence(str(port), name, None, "saturated") for name in names],
        table=own_table(fabric, port.device),
    )


def _without_baseline(window: Window, link: Link) -> Iterator[Observation]:
    """A port that joined may have counted its errors long ago, or on this cable. One reading cannot tell."""
    before, after = window.before.infiniband, window.after.infiniband
    joined = [end for end in link if after.unit_of[end] in before.detached]
    counted = [(end, name, value) for end in joined for name, value in (after.counters(end) or {}).items()]
    physical = [each for each in counted if each[1] in PHYSICAL_LIMITS]
    total = sum(value for *_, value in physical)
    if total > window.thresholds.errors:
        yield Observation(
            link_facts(link, "errors of unknown age"),
            _OF_UNKNOWN_AGE,
            unexplained=FindingClass.UNVERIFIED,
            items=[ends(link)],
            amount=total,
            evidence=[evidence(end, name, None, value) for end, name, value in physical],
        )


def _of_link(window: Window, link: Link, rises: dict[Subject, Rise]) -> Iterator[Observation]:
    before, after = window.before.infiniband, window.after.infiniband
    risen = [(end, name, amount) for end, each in rises.items() for name, amount in each.by_counter.items()]

    def shown(names: set[str]) -> list[Evidence]:
        return [
            evidence(end, name, *((side.counters(end) or {}).get(name, 0) for side in (before, after)))
            for end, name, _ in risen
            if name in names
        ]

    def background(what: str, batch: Batch, names: set[str]) -> Observation:
        touched = any_of(happened(devices_of(link), RESTARTED), happened(link, DOWN, BOUNCED, UNSTABLE))
        return Observation(
            link_facts(link, what),
            batch,
            because=touched,
            unexplained=FindingClass.BACKGROUND,
            items=[ends(link)],
            evidence=shown(names),
        )

    names = {name for _, name, _ in risen}
    physical = [each for each in risen if each[1] in PHYSICAL_LIMITS]
    total, threshold = sum(amount for *_, amount in physical), window.thresholds.errors
    stuck = any(name in saturated(after, end) for end, name, _ in physical)
    if total > threshold or stuck:
        end, worst, _ = max(physical, key=lambda each: each[2])
        amount = f"{'at least ' if stuck else ''}{total:,} more, most of them {worst} on {end.device}"
        # Planned work does not excuse them: a reseated cable that now corrupts symbols is what this is for.
        yield Observation(
            link_facts(link, "errors"),
            f"{link_name(link)} has rising physical errors: {amount}",
            Severity.DEGRADED,
            because=happened(link, UNSTABLE),
            amount=total,
            evidence=[*shown(set(PHYSICAL_LIMITS)), Evidence(ends(link), "threshold", None, str(threshold))],
        )
    elif total:
        yield background("few errors", _FEW_ERRORS, set(PHYSICAL_LIMITS))
    if discards := names - {*PHYSICAL_LIMITS, LINK_DOWNED, CONGESTION}:
        yield background("discards", _DISCARDS, discards)
    if CONGESTION in names:
        yield background("congestion", _CONGESTED, {CONGESTION})
    if any(each.cleared for each in rises.values()):
        yield background("cleared", _CLEARED, set())
