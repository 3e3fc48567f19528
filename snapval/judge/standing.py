"""Judging one snapshot: a baseline, the health of the fabric, or whether devices can be taken out now."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from snapval.explain import Observation
from snapval.explain.fold import Intent, fold
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import ABSENT, NOT_COMPARED, UNSEEN
from snapval.forwarding.oversubscription import bandwidth
from snapval.garbage import without_collecting
from snapval.inventory import Inventory
from snapval.judge.attachments import throughput
from snapval.judge.bandwidth import in_words
from snapval.judge.classify import unplanned
from snapval.judge.findings import with_ids, write_up
from snapval.judge.gaps import coverage
from snapval.judge.objections import objections, with_all_objections
from snapval.judge.observe import faults_of, under_their_causes
from snapval.judge.predictions import predict
from snapval.judge.probes import probe_summaries
from snapval.judge.running import run_checks
from snapval.judge.selection import Selection
from snapval.judge.tolerance import tolerances
from snapval.judge.topology import topology
from snapval.judge.verdict import in_report_order, run_of
from snapval.plan import Plan
from snapval.result import Result, StatementOutcome, verdict_of
from snapval.words import listing


@without_collecting()
def brief(fabric: Fabric, change: str, label: str, inventory: Inventory, plan: Plan) -> Result:
    """What `pre` says back: how it understood the plan, what is already broken, and what it could not see."""
    absences = [fact for clause in plan.clauses for fact in clause.terms.permits if fact.what in (ABSENT, UNSEEN)]
    result = _judge("pre", fabric, inventory, change, label, faults_of(fabric, inventory.checks), absences)
    statements = tuple(StatementOutcome(clause.text, "pending", clause.terms.understood) for clause in plan.clauses)
    return replace(
        result, statements=statements, tolerances=tolerances(inventory), predictions=predict(fabric, inventory, plan)
    )


@without_collecting()
def readiness(
    fabric: Fabric,
    inventory: Inventory,
    devices: Sequence[str],
    *,
    hitless: bool,
    min_capacity: float | None = None,
    links: Sequence[Subject] = (),
) -> Result:
    """Whether devices or links can be taken out. A device that its neighbours confirm to be gone is of no help."""
    as_set = Selection(replace(inventory, checks=replace(inventory.checks, only=())))
    inventory = with_all_objections(inventory)
    parts = [*map(subjects.device, devices), *links]
    predictions, found = objections(fabric, inventory, devices, links, hitless=hitless, min_capacity=min_capacity)
    # Skipping a check accepts that its files cannot be read. What it does find still counts.
    found = [each for each in found if each.facts[0].what != NOT_COMPARED or not as_set.skips(each.check, each.devices)]
    absences = [subjects.device(name).fact(ABSENT) for name in fabric.snapshot.devices]
    result = _judge("ready", fabric, inventory, ",".join(map(str, parts)), "now", found, absences)
    subnets = bandwidth(fabric.infiniband, fabric.infiniband, parts)
    notes = (*result.notes, *in_words(subnets, "now", f"without {listing(parts)}"))
    return replace(result, predictions=predictions, bandwidth=subnets, notes=notes)


@without_collecting()
def health(fabric: Fabric, inventory: Inventory) -> Result:
    """What is wrong with the fabric as it is now."""
    faults = [each for each in run_checks(inventory.checks, lambda check: check.faults(fabric)) if not each.only_if_new]
    result = _judge("check", fabric, inventory, "health", "now", faults, ())
    return replace(result, not_checked=(*result.not_checked, *Selection(inventory).idle(fabric)))


def worth_rereading(fabric: Fabric, inventory: Inventory) -> set[str]:
    """The devices whose faults may come only from reading their tables at different moments."""
    faults = run_checks(inventory.checks, lambda check: check.faults(fabric))
    return {name for each in faults if not each.only_if_new for name in each.reread}


def _judge(
    command: Literal["pre", "ready", "check"],
    fabric: Fabric,
    inventory: Inventory,
    change: str,
    label: str,
    observations: Sequence[Observation],
    absences: Sequence[subjects.Fact],
) -> Result:
    selection = Selection(inventory)
    seen = coverage({"": fabric}, selection)
    if command == "check":
        causes = fold([*observations, *seen.gaps], {}, {}).unplanned
    else:
        gaps = fold(seen.gaps, {}, dict.fromkeys(absences, Intent("absent"))).unplanned
        causes = (under_their_causes(observations) if command == "pre" else {each: [] for each in observations}) | gaps
    drafts = with_ids(unplanned(selection.counting(causes)))
    findings = in_report_order(write_up(drafts, fabric, [label] if "@" in label else []))
    return Result(
        command=command,
        change=change,
        verdict=verdict_of(findings),
        before=run_of(fabric.snapshot, label),
        findings=findings,
        devices=tuple(seen.devices),
        not_checked=tuple(seen.not_checked),
        notes=tuple(selection.notes()),
        topology=topology(fabric, fabric),
        throughput=throughput(fabric, inventory.checks),
        probes=probe_summaries(fabric),
    )
