"""Taking the snapshot to judge: at once, or when the fabric has settled."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec.structs import replace as changed

from snapval.collect.collector import Collector, Watcher
from snapval.inventory import Device
from snapval.judge.gaps import CHECK as COLLECTION
from snapval.judge.verdict import LastStep, Question, in_report_order, judge
from snapval.judge.waivers import apply_waivers
from snapval.judgement import Acceptance, Judgement
from snapval.plugins import readers_of
from snapval.result import Finding, FindingClass, Severity, Verdict, fails, verdict_of
from snapval.state import BGP, DeviceState, Snapshot
from snapval.words import duration
from snapval.workflow.trend import Pulse, Trend

SETTLE = 10.0
"""Seconds for which the fabric must stay as planned: longer than the usual data-centre hold time."""
POLL = 2.0
FIRST_BACKOFF, LONGEST_BACKOFF = 5.0, 120.0
"""Seconds before a full snapshot that failed is taken again. It doubles each time, to spare the switches."""
LEAST_PATIENCE = 30.0
"""Seconds that a device has to answer a poll, however near the deadline is."""


@dataclass(frozen=True)
class Examiner:
    collector: Collector
    devices: Sequence[Device]
    baseline: Snapshot
    question: Question
    last_step: LastStep | None
    acceptances: Sequence[Acceptance]
    screen: Callable[[Snapshot], Snapshot] = lambda snapshot: snapshot
    """Turns readings that must not be trusted into gaps."""

    def judge(self, snapshot: Snapshot) -> Judgement:
        return judge(self.baseline, snapshot, self.question, self.last_step)


def examine(examiner: Examiner) -> tuple[Snapshot, Judgement]:
    snapshot = examiner.screen(examiner.collector.snapshot(examiner.devices))
    judgement = examiner.judge(snapshot)
    # A snapshot is not atomic: a route may be withdrawn between the readings of two devices.
    if examiner.collector.live and (again := [each for each in examiner.devices if each.name in judgement.reread]):
        snapshot = examiner.screen(snapshot.updated(examiner.collector.read(again, activity="Reading again")))
        judgement = examiner.judge(snapshot)
    return snapshot, judgement


def wait_for(examiner: Examiner, seconds: float, settle: float, watcher: Watcher) -> tuple[Snapshot, Judgement]:
    """Poll the small tables until nothing is outstanding and that has lasted, then take the full snapshot."""
    started, settle = time.monotonic(), min(settle, seconds)
    deadline, trend = started + seconds, Trend(started)
    next_dump, backoff = started, FIRST_BACKOFF
    after_dump: list[Finding] = []
    overdue_since = math.inf
    # After the first poll there is something better to show than a count of devices.
    activity = "Polling"
    while True:
        pulse, activity = _pulse(examiner, _poll(examiner, deadline, activity)), ""
        trend.add(pulse, now := time.monotonic())
        watcher.waiting(now - started, seconds, [each.title for each in pulse.outstanding or after_dump])
        steady = now - trend.steady_since >= settle
        if now >= deadline:
            overdue_since = min(overdue_since, now)
        # A fabric that came right just in time is watched for long enough to see that it stays so.
        last = now >= deadline and (steady or bool(pulse.outstanding) or trend.steady_since > overdue_since)
        if last or (steady and not pulse.outstanding and now >= next_dump):
            snapshot, judgement = examine(examiner)
            after_dump = _outstanding(examiner, judgement, light=False)
            trend.add_full(after_dump, now := time.monotonic())
            waited = duration(now - started)
            if not after_dump and steady and trend.is_steady(_pulse(examiner, snapshot)):
                return snapshot, _noted(judgement, f"After {waited}, nothing was left to wait for.")
            if last and after_dump:
                return snapshot, _noted(judgement, f"Waited {waited}. {trend.outlook(after_dump, now)}")
            if last:
                return snapshot, _unsettled(judgement, waited, settle)
            next_dump, backoff = now + backoff, min(2 * backoff, LONGEST_BACKOFF)
        time.sleep(POLL)


def _poll(examiner: Examiner, deadline: float, activity: str) -> Snapshot:
    # A device that hangs must not hold a poll far beyond the deadline.
    patience = max(LEAST_PATIENCE, deadline - time.monotonic())
    devices = [changed(device, timeout=min(device.timeout, patience)) for device in examiner.devices]
    return examiner.screen(examiner.collector.snapshot(devices, light=True, activity=activity))


def _pulse(examiner: Examiner, snapshot: Snapshot) -> Pulse:
    folders = examiner.question.inventory.checks.folders
    before, after = (_without_heavy_tables(each, folders) for each in (examiner.baseline, snapshot))
    judgement = judge(before, after, examiner.question)
    sessions, planned = list(snapshot.all_rows(BGP)), set(examiner.question.plan.devices)
    return Pulse(
        _outstanding(examiner, judgement, light=True),
        sum(row.prefixes_received or 0 for _, row in sessions),
        sum(row.times_established or 0 for device, row in sessions if device in planned),
    )


def _outstanding(examiner: Examiner, judgement: Judgement, *, light: bool) -> list[Finding]:
    """What keeps the verdict from a pass and could yet come right."""
    result = apply_waivers(judgement, examiner.acceptances)
    refused = examiner.collector.refused

    def is_outstanding(finding: Finding) -> bool:
        if finding.class_ is FindingClass.UNVERIFIED:
            return finding.check == COLLECTION and not refused.issuperset(finding.devices)
        # Without the route tables, a harmless change may lack the cause that would explain it.
        unsure = light and finding.class_ is FindingClass.UNINTENDED and finding.severity is Severity.NOTICE
        return fails(finding, result.fail_on) and not unsure

    return [finding for finding in result.findings if finding.id not in judgement.over and is_outstanding(finding)]


def _without_heavy_tables(snapshot: Snapshot, folders: tuple[str, ...]) -> Snapshot:
    def lightened(state: DeviceState) -> DeviceState:
        heavy = {reader.table.name for reader in readers_of(state.platform, folders) if reader.heavy}
        return replace(state, readings={name: each for name, each in state.readings.items() if name not in heavy})

    return snapshot.updated({name: lightened(state) for name, state in snapshot.devices.items()})


def _noted(judgement: Judgement, note: str) -> Judgement:
    return replace(judgement, result=changed(judgement.result, notes=(*judgement.result.notes, note)))


def _unsettled(judgement: Judgement, waited: str, settle: float) -> Judgement:
    """One good look at a fabric that is still changing does not show that it stays good."""
    title = f"The fabric was still changing at the deadline, and had not stayed as planned for {duration(settle)}"
    gap = Finding(id="settle", class_=FindingClass.UNVERIFIED, severity=Severity.NOTICE, check="wait", title=title)
    result = judgement.result
    findings = in_report_order([*result.findings, gap])
    as_planned = Verdict.INCONCLUSIVE if result.verdict_as_planned is Verdict.PASS else result.verdict_as_planned
    result = changed(
        result, findings=findings, verdict=verdict_of(findings, result.fail_on), verdict_as_planned=as_planned
    )
    return _noted(
        replace(judgement, result=result), f"Waited {waited}. Nothing is outstanding; a longer wait may pass."
    )
