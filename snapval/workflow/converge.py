"""Taking the snapshot to judge: at once, or when the fabric has settled."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec.structs import replace as changed

from snapval.collect.collector import Collector, Watcher
from snapval.inventory import Device
from snapval.judge.gaps import CHECK as COLLECTION
from snapval.judge.waivers import Judgement
from snapval.platforms import platforms
from snapval.result import Finding, FindingClass, Result, Severity, fails
from snapval.state import BGP, Snapshot
from snapval.words import count, duration

SETTLE = 10.0
"""Seconds for which the fabric must stay as planned: longer than the usual data-centre hold time."""
POLL = 2.0
DUMP_BACKOFF = 5.0
"""Seconds before a full snapshot that failed is taken again. It doubles each time, to spare the switches."""
PREFIX_DRIFT = 0.01
"""The share by which the count of received prefixes may move in a fabric that has settled."""


@dataclass(frozen=True)
class Examiner:
    collector: Collector
    devices: Sequence[Device]
    baseline: Snapshot
    judge: Callable[..., Judgement]
    waive: Callable[[Judgement], Result]


def examine(examiner: Examiner) -> tuple[Snapshot, Judgement]:
    snapshot = examiner.collector.snapshot(examiner.devices)
    judgement = examiner.judge(examiner.baseline, snapshot)
    # A snapshot is not atomic: a route may be withdrawn between the readings of two devices.
    if examiner.collector.live and (again := [each for each in examiner.devices if each.name in judgement.reread]):
        snapshot = snapshot.updated(examiner.collector.read(again, activity="Reading again"))
        judgement = examiner.judge(examiner.baseline, snapshot)
    return snapshot, judgement


def wait_for(examiner: Examiner, seconds: float, settle: float, watcher: Watcher) -> tuple[Snapshot, Judgement]:
    """Poll the small tables until nothing is outstanding and that has lasted, then take the full snapshot."""
    started = time.monotonic()
    deadline, backoff = started + seconds, DUMP_BACKOFF
    trend = _Trend(settle)
    while time.monotonic() < deadline:
        outstanding, prefixes = _poll(examiner, deadline)
        trend.add(outstanding, prefixes)
        watcher.waiting(time.monotonic() - started, seconds, [finding.title for finding in outstanding])
        pause = POLL
        if trend.settled:
            snapshot, judgement = examine(examiner)
            if not (outstanding := _outstanding(examiner, judgement, light=False)):
                return snapshot, _noted(judgement, f"The fabric settled in {duration(time.monotonic() - started)}.")
            trend.add_full(outstanding)
            watcher.waiting(time.monotonic() - started, seconds, [finding.title for finding in outstanding])
            pause, backoff = backoff, backoff * 2
        time.sleep(max(0, min(pause, deadline - time.monotonic())))
    snapshot, judgement = examine(examiner)
    return snapshot, _noted(judgement, trend.at_deadline(seconds, _outstanding(examiner, judgement, light=False)))


def _poll(examiner: Examiner, deadline: float) -> tuple[list[Finding], int]:
    # A device that hangs must not hold a poll far beyond the deadline.
    patience = max(30, deadline - time.monotonic())
    devices = [changed(device, timeout=min(device.timeout, patience)) for device in examiner.devices]
    snapshot = examiner.collector.snapshot(devices, light=True, activity="")
    judgement = examiner.judge(_without_heavy_tables(examiner.baseline), snapshot, last_step=None)
    prefixes = sum(row.prefixes_received or 0 for _, row in snapshot.all_rows(BGP))
    return _outstanding(examiner, judgement, light=True), prefixes


def _outstanding(examiner: Examiner, judgement: Judgement, *, light: bool) -> list[Finding]:
    """What keeps the verdict from a pass and could yet come right."""
    result = examiner.waive(judgement)
    hopeless = {*judgement.over}

    def is_outstanding(finding: Finding) -> bool:
        if finding.class_ is FindingClass.UNVERIFIED:
            refused = examiner.collector.refused.issuperset(finding.devices)
            return finding.check == COLLECTION and not refused
        # Without the route tables, a harmless change may lack the cause that would explain it.
        unsure = light and finding.class_ is FindingClass.UNINTENDED and finding.severity is Severity.NOTICE
        return fails(finding, result.fail_on) and not unsure

    return [finding for finding in result.findings if finding.id not in hopeless and is_outstanding(finding)]


def _without_heavy_tables(snapshot: Snapshot) -> Snapshot:
    heavy = {
        name: {each.table.name for each in platform.readers if each.heavy} for name, platform in platforms().items()
    }
    return snapshot.updated(
        {
            name: replace(
                state,
                readings={
                    table: each for table, each in state.readings.items() if table not in heavy.get(state.platform, ())
                },
            )
            for name, state in snapshot.devices.items()
        }
    )


def _noted(judgement: Judgement, note: str) -> Judgement:
    return replace(judgement, result=changed(judgement.result, notes=(*judgement.result.notes, note)))


class _Trend:
    """Whether the fabric has been as planned for long enough, and if not, whether it is getting there."""

    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._clean_since: float | None = None
        self._prefixes_then = 0
        self._last: dict[str, tuple[int, int]] = {}
        self._improved_at: float | None = None

    @property
    def settled(self) -> bool:
        return self._clean_since is not None and time.monotonic() - self._clean_since >= self._settle

    def add(self, outstanding: Sequence[Finding], prefixes: int) -> None:
        drifted = abs(prefixes - self._prefixes_then) > PREFIX_DRIFT * self._prefixes_then
        if drifted and self._prefixes_then < prefixes and self._last:
            self._improved_at = time.monotonic()
        self._compare("poll", outstanding)
        if outstanding:
            self._clean_since = None
        elif drifted or self._clean_since is None:
            self._clean_since = time.monotonic()
        if drifted:
            self._prefixes_then = prefixes

    def add_full(self, outstanding: Sequence[Finding]) -> None:
        self._compare("full", outstanding)

    def at_deadline(self, seconds: float, outstanding: Sequence[Finding]) -> str:
        waited = f"Waited {duration(seconds)}."
        if not outstanding:
            return f"{waited} Nothing was outstanding by then, but it had not stayed so for {duration(self._settle)}."
        what = f"{count(len(outstanding), 'finding')} outstanding, the first: {outstanding[0].title}."
        idle = seconds if self._improved_at is None else time.monotonic() - self._improved_at
        # Recent means within the last third of the wait, and at most a minute.
        if idle <= min(60, seconds / 3):
            return f"{waited} {what} It was still improving, so a longer wait may pass."
        return f"{waited} {what} It is stuck: nothing improved in the last {duration(min(idle, seconds))}."

    def _compare(self, kind: str, outstanding: Sequence[Finding]) -> None:
        size = (
            len(outstanding),
            sum(each.effects_total + each.impact.prefixes + each.impact.hosts for each in outstanding),
        )
        if size < self._last.get(kind, size):
            self._improved_at = time.monotonic()
        self._last[kind] = size
