"""Taking the snapshot to judge: at once, or when the fabric has settled."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec.structs import replace as changed

from snapval.collect.collector import Collector, Watcher
from snapval.inventory import Device
from snapval.judge.gaps import CHECK as COLLECTION
from snapval.judge.verdict import Question, in_report_order, judge
from snapval.judgement import Acceptance, Judgement, LastStep, apply_waivers
from snapval.plugins import readers_of
from snapval.result import Finding, FindingClass, Severity, Verdict, fails, verdict_of
from snapval.state import BFD_SESSIONS, BGP, IGP_NEIGHBORS, PROBE_TABLES, DeviceState, Snapshot
from snapval.state.watches import Watch
from snapval.words import duration
from snapval.workflow.probe_drops import without_drops
from snapval.workflow.probing import with_probes
from snapval.workflow.trend import Poll, Trend

SETTLE = 10.0
"""Seconds for which the fabric must stay as planned: longer than the usual data-centre hold time."""
POLL = 2.0
FIRST_BACKOFF, LONGEST_BACKOFF = 5.0, 120.0
"""Seconds before a full snapshot that failed is taken again. It doubles each time, to spare the switches."""
MIN_POLL_TIMEOUT = 30.0
"""A device gets at least this many seconds to answer a poll, even just before the deadline."""


@dataclass(frozen=True)
class PostRun:
    """What one `post` needs to take a snapshot and judge it."""

    collector: Collector
    devices: Sequence[Device]
    baseline: Snapshot
    question: Question
    last_step: LastStep | None
    acceptances: Sequence[Acceptance]
    screen: Callable[[Snapshot], Snapshot] = lambda snapshot: snapshot
    """Turns readings that must not be trusted into gaps."""
    watches: Callable[[], Sequence[Watch]] = tuple
    """What has been watched until now."""
    measure: Callable[[Snapshot], Snapshot] = lambda snapshot: snapshot
    """Adds the runs of the bandwidth probe."""
    earlier_probes: Sequence[Snapshot] = ()
    """The earlier posts whose bandwidth probe dropped packets."""

    def probe(self, snapshot: Snapshot, only: Sequence[str] | None = None) -> Snapshot:
        return with_probes(snapshot, self.collector, self.question.inventory, self.baseline, only)

    def judge(self, snapshot: Snapshot) -> Judgement:
        snapshot = without_drops(snapshot, self.earlier_probes)
        return judge(self.baseline, snapshot, replace(self.question, watches=self.watches()), self.last_step)


def take_and_judge(run: PostRun) -> tuple[Snapshot, Judgement]:
    snapshot = run.probe(run.screen(run.collector.snapshot(run.devices)))
    judgement = run.judge(snapshot)
    # A snapshot is not atomic: a route may be withdrawn between the readings of two devices.
    if run.collector.live and (again := [each for each in run.devices if each.name in judgement.reread]):
        snapshot = run.probe(run.screen(run.collector.again(again, snapshot)), judgement.reread)
        judgement = run.judge(snapshot)
    # Last, so that no counter is read with the probe's own load in it.
    measured = run.measure(snapshot)
    return measured, judgement if measured is snapshot else run.judge(measured)


def wait_for(run: PostRun, seconds: float, settle: float, watcher: Watcher) -> tuple[Snapshot, Judgement]:
    """Poll the small tables until nothing is outstanding and that has lasted, then take the full snapshot."""
    started, settle = time.monotonic(), min(settle, seconds)
    deadline, trend = started + seconds, Trend(started)
    next_full, backoff = started, FIRST_BACKOFF
    left_by_full: list[Finding] = []
    overdue_since = math.inf
    # Only the first poll shows a count of devices. After it, the progress shows what is outstanding.
    activity = "Polling"
    while True:
        poll, activity = _summary(run, _poll(run, deadline, activity)), ""
        trend.add(poll, now := time.monotonic())
        watcher.waiting(now - started, seconds, [each.title for each in poll.outstanding or left_by_full])
        steady = now - trend.steady_since >= settle
        if now >= deadline:
            overdue_since = min(overdue_since, now)
        # A fabric that converges just before the deadline is still watched for the settle time.
        last = now >= deadline and (steady or bool(poll.outstanding) or trend.steady_since > overdue_since)
        if last or (steady and not poll.outstanding and now >= next_full):
            snapshot, judgement = take_and_judge(run)
            left_by_full = _outstanding(run, judgement, light=False)
            trend.add_full(left_by_full, now := time.monotonic())
            waited = duration(now - started)
            if not left_by_full and steady and trend.is_steady(_summary(run, snapshot)):
                return snapshot, _with_note(judgement, f"After {waited}, nothing was left to wait for.")
            if last and left_by_full:
                return snapshot, _with_note(judgement, f"Waited {waited}. {trend.outlook(left_by_full, now)}")
            if last:
                return snapshot, _unsettled(judgement, waited, settle)
            next_full, backoff = now + backoff, min(2 * backoff, LONGEST_BACKOFF)
        time.sleep(POLL)


def _poll(run: PostRun, deadline: float, activity: str) -> Snapshot:
    # A device that hangs must not hold a poll far beyond the deadline.
    timeout = max(MIN_POLL_TIMEOUT, deadline - time.monotonic())
    devices = [changed(device, timeout=min(device.timeout, timeout)) for device in run.devices]
    return run.screen(run.collector.snapshot(devices, light=True, activity=activity))


def _summary(run: PostRun, snapshot: Snapshot) -> Poll:
    folders = run.question.inventory.checks.folders
    sides = run.baseline, without_drops(snapshot, run.earlier_probes)
    before, after = (_without_heavy_tables(each, folders) for each in sides)
    judgement = judge(before, after, replace(run.question, for_a_report=False))
    sessions, planned = list(snapshot.all_rows(BGP)), set(run.question.plan.devices)
    adjacencies: list[tuple[str, Any]] = [*snapshot.all_rows(IGP_NEIGHBORS), *snapshot.all_rows(BFD_SESSIONS)]
    return Poll(
        _outstanding(run, judgement, light=True),
        sum(row.prefixes_received or 0 for _, row in sessions),
        sum(row.times_established or 0 for device, row in sessions if device in planned)
        + sum(row.flaps or 0 for device, row in adjacencies if device in planned),
    )


def _outstanding(run: PostRun, judgement: Judgement, *, light: bool) -> list[Finding]:
    """The findings that prevent a pass and that waiting may clear."""
    result = apply_waivers(judgement, run.acceptances)
    refused = run.collector.refused

    def is_outstanding(finding: Finding) -> bool:
        if finding.class_ is FindingClass.UNVERIFIED:
            unread = finding.check == COLLECTION and not refused.issuperset(finding.devices)
            return unread or finding.id in judgement.transient
        # Without the route tables, a harmless change may lack the cause that would explain it.
        unsure = light and finding.class_ is FindingClass.UNINTENDED and finding.severity is Severity.NOTICE
        return fails(finding, result.fail_on) and not unsure

    return [finding for finding in result.findings if finding.id not in judgement.over and is_outstanding(finding)]


def _without_heavy_tables(snapshot: Snapshot, folders: tuple[str, ...]) -> Snapshot:
    def lightened(state: DeviceState) -> DeviceState:
        heavy = {reader.table.name for reader in readers_of(state.platform, folders) if reader.heavy}
        heavy |= {table.name for table in PROBE_TABLES}
        return replace(state, readings={name: each for name, each in state.readings.items() if name not in heavy})

    files = snapshot.attached  # Waiting does not change them.
    return replace(
        snapshot, devices={name: lightened(each) for name, each in snapshot.devices.items() if name not in files}
    )


def _with_note(judgement: Judgement, note: str) -> Judgement:
    return replace(judgement, result=changed(judgement.result, notes=(*judgement.result.notes, note)))


def _unsettled(judgement: Judgement, waited: str, settle: float) -> Judgement:
    """Add a gap: one good snapshot of a fabric that is still changing does not show that it stays good."""
    title = f"The fabric was still changing at the deadline, and had not stayed as planned for {duration(settle)}"
    gap = Finding(id="settle", class_=FindingClass.UNVERIFIED, severity=Severity.NOTICE, check="wait", title=title)
    result = judgement.result
    findings = in_report_order([*result.findings, gap])
    as_planned = Verdict.INCONCLUSIVE if result.verdict_as_planned is Verdict.PASS else result.verdict_as_planned
    result = changed(
        result, findings=findings, verdict=verdict_of(findings, result.fail_on), verdict_as_planned=as_planned
    )
    return _with_note(
        replace(judgement, result=result), f"Waited {waited}. Nothing is outstanding; a longer wait may pass."
    )
