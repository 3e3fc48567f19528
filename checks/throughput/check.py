"""The check."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Annotated, Any

from msgspec import Meta

from snapval.checks.throughput import wording
from snapval.checks.throughput.causes import Causes
from snapval.checks.throughput.wording import RunObservation
from snapval.explain import Batch, Check, Observation, Window, current, evidence
from snapval.explain.batch import MOST_NAMED, group_by
from snapval.fabric import Fabric, Subject
from snapval.fabric.events import ADDED, REMOVED, Event
from snapval.result import FindingClass, Severity
from snapval.state import ATTACHED_FILES, BANDWIDTH_PROBE, PROBE_DROPS, PROBED, THROUGHPUT
from snapval.throughput.comparison import TOLERANCE, Compared, Runs, differences
from snapval.throughput.culprits import culprits
from snapval.throughput.series import Series, size_text
from snapval.words import measure

# A run is over when it is attached, so waiting changes none of these.
_SLOWED, _OUTLIER = (
    Event("slowed", past=True),
    Event("slower than its peers", past=True),
)
_NOT_REPEATED, _NO_BASELINE = (
    Event("not repeated", past=True),
    Event("has no baseline", past=True),
)
_TOO_NOISY = Event("baseline too wide", past=True)
_NO_MEASUREMENT = Event("gave no measurement", past=True)
_BROKEN = {
    "wrong data": (Event("returned wrong data", past=True), "returned wrong data"),
    "failed": (Event("run failed", past=True), "failed"),
    "hung": (Event("run hung", past=True), "did not finish"),
}
_TITLE = Batch("{count}", "run", reword=wording.title)


class Throughput(Check):
    """An attached run of perftest or nccl-tests, or the bandwidth probe, is slower than at the baseline or than its
    peers, failed, hung or returned wrong data.
    """

    tables = (THROUGHPUT,)
    covers = {table: (*table.compared, ADDED, REMOVED) for table in (THROUGHPUT, ATTACHED_FILES, PROBE_DROPS)}

    tolerance: Annotated[float, Meta(ge=0, lt=100)] = TOLERANCE
    """Percent. The baseline's own spread counts if it is wider."""

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = Runs.of(window.before), Runs.of(window.after)
        if not before.series and not after.series:
            return
        causes, compared = Causes(window.after), after.against_baseline(self.tolerance)
        slow = [
            _slow(
                each,
                _SLOWED,
                wording.slowdown(each),
                "slowed",
                causes,
                harm_unless=causes.predicted(each),
            )
            for each in compared
            if each.is_slow and not each.doubt
        ]
        yield from _grouped(slow, (each.series for each in compared))
        doubted = (each for each in compared if each.is_slow and each.doubt)
        yield from _grouped([_gap(each.series, _TOO_NOISY, wording.doubt(each), "may have slowed") for each in doubted])
        yield from _grouped(list(_missing(before, after, causes)))
        # Further runs, as of a new server, are compared with their peers. A whole new source verifies nothing.
        probed = {PROBED in each.key.parameters for each in before.series}
        new = (each for each in after.measured if (PROBED in each.key.parameters) not in probed)
        yield from _grouped([_gap(each, _NO_BASELINE, "has no baseline", "cannot be compared") for each in new])

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        if not (runs := Runs.of(fabric)).series:
            return
        causes = Causes(fabric)
        broken = group_by(_broken(runs, causes), lambda each: each.facts[0].what)
        for alike in broken.values():
            yield from _grouped(alike, runs.measured)
        yield from _grouped(list(_unmeasured(runs)))
        compared = list(runs.against_peers(self.tolerance))
        slow = [each for each in compared if each.is_slow]
        if fabric.baseline is not fabric:
            # A run that has a baseline is judged against that. If it was an outlier then, it is an old fault.
            old = Runs.of(fabric.baseline).against_peers(self.tolerance)
            lasting = {runs.successors.get(each.series) for each in old if each.is_slow}
            judged = set(runs.successors.values()) - lasting if Runs.of(fabric.baseline).series else set(runs.series)
            slow = [each for each in slow if each.series not in judged]
        outliers = [_slow(each, _OUTLIER, wording.outlier(each), "are slow", causes, amount=1) for each in slow]
        yield from _grouped(outliers, (each.series for each in compared))


def _observed(series: Series, event: Event, said: str, plural: str, **fields: Any) -> RunObservation:
    facts = [Subject("run", device, series.identity).fact(event) for device in ("", *series.servers)]
    return RunObservation(
        facts,
        _TITLE,
        items=[series.identity],
        series=series,
        said=said,
        plural=plural,
        **fields,
    )


def _slow(slow: Compared, event: Event, said: str, plural: str, causes: Causes, **fields: Any) -> RunObservation:
    series = slow.series
    reference, value = (f"{measure(each)} {series.key.unit}" for each in (slow.reference, slow.value))
    field = f"at {size_text(slow.sizes)}, tolerance {slow.tolerance:.3g}%"
    # In steps, so that noise does not end a waiver.
    fields.setdefault("amount", 1 + int(slow.loss // 10))
    shown = [evidence(series.label, field, reference if event is _SLOWED else None, value)]
    because = causes.slowing(series)
    return _observed(
        series,
        event,
        said,
        plural,
        severity=Severity.DEGRADED,
        because=because,
        evidence=shown,
        **fields,
    )


def _gap(series: Series, event: Event, said: str, plural: str, **fields: Any) -> RunObservation:
    shown = [evidence(series.label, "file", None, series.runs[0].file)]
    return _observed(
        series,
        event,
        said,
        plural,
        unexplained=FindingClass.UNVERIFIED,
        evidence=shown,
        **fields,
    )


def _broken(runs: Runs, causes: Causes) -> Iterator[RunObservation]:
    for series in runs.series:
        for outcome, run in {run.outcome: run for run in series.runs if run.outcome in _BROKEN}.items():
            event, verb = _BROKEN[outcome]
            yield _observed(
                series,
                event,
                f"{verb}: {run.problem}",
                verb,
                severity=Severity.OUTAGE,
                because=causes.slowing(series),
                harm_unless=causes.taken_out(series),
                evidence=[current(run.file, series.label, run.problem)],
            )


def _unmeasured(runs: Runs) -> Iterator[RunObservation]:
    """A baseline is whole if a repeat has the figure. Afterwards, a zero may be a fault that comes and goes."""
    fabric = runs.fabric
    when = "" if fabric.other is fabric else " before the window" if fabric.baseline is fabric else " after the window"
    for series in runs.series:
        zero = [run for run in series.runs if run.outcome == "no measurement"]
        if zero and (fabric.baseline is not fabric or not series.measured):
            said = f"gave no measurement{when}: {zero[0].problem}"
            yield _gap(series, _NO_MEASUREMENT.of(when), said, "are unverified")


def _missing(before: Runs, after: Runs, causes: Causes) -> Iterator[RunObservation]:
    # A run that ends early cannot say all that it was, and takes the rest of its job with it. If it already did so
    # at the baseline, it fails nothing, and so must not stand in for the missing ones.
    known = {(each.key, run.outcome) for each in before.series for run in each.runs}
    ended = [(each, run) for each in after.series for run in each.runs if (each.key, run.outcome) not in known]
    files = {run.place for _, run in ended if run.outcome in _BROKEN}
    hosts = {each.key.hosts for each, run in ended if run.outcome in _BROKEN and each.key.hosts}
    zero = {each.key for each in after.series if any(run.outcome == "no measurement" for run in each.runs)}
    unlike, matched = defaultdict(list), set(after.successors.values())
    for each in after.measured:
        if each not in matched:
            unlike[each.key.test, each.key.hosts, each.key.place].append(each)
    # One that was broken at the baseline is mended only if something ran in its place.
    ran = {
        where for each in after.series for where in (each.key.hosts, *(run.place for run in each.runs)) if where != ()
    }
    for series in (
        each for each in before.series if each.measured or ran.isdisjoint((each.key.hosts, each.runs[0].place))
    ):
        key, new = series.key, after.successors.get(series)
        if new:
            lacking = [band for band in series.bands if not new.common_sizes(band)]
            said = f"was not run again at {size_text(lacking[-1])}" if lacking else ""
        elif key in zero or key.hosts in hosts or any(run.place in files for run in series.runs):
            said = ""
        elif any(run.digest in after.copied for run in series.runs):
            said = "was not run again: the attached result is the baseline's own"
        elif other := next(
            (text for each in unlike[key.test, key.hosts, key.place] if (text := differences(key, each.key))),
            "",
        ):
            said = f"was run with {other}, and cannot be compared"
        elif PROBED in key.parameters and BANDWIDTH_PROBE not in after.fabric.snapshot.devices:
            said = "needs `post --bandwidth`"
        else:
            said = "is missing after the window"
        if said:
            yield _gap(
                series,
                _NOT_REPEATED,
                said,
                "were not repeated",
                because=causes.not_run(series),
            )


def _grouped(lot: Collection[RunObservation], good: Iterable[Series] = ()) -> Sequence[RunObservation]:
    """One finding for each culprit. The other runs are one for each set of hosts, or one in all if they are many."""
    found = culprits({each.series for each in lot}, good) if lot else {}
    places = {(each.series.key.hosts, each.series.key.place) for each in lot if each.series not in found}
    for each in lot:
        event, key = each.facts[0].what, each.series.key
        if culprit := found.get(each.series):
            each.culprit, group = culprit, str(culprit)
            each.facts = [Subject("run", device, each.series.identity).fact(event) for device in ("", *culprit.devices)]
        else:
            group = " ".join((*key.hosts, key.place or "")) if len(places) <= MOST_NAMED else ""
        each.title = _TITLE.about(event=event, group=group)
    return list(lot)
