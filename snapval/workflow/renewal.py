"""Carrying waivers over from an earlier release, whose findings had other ids and consisted of other parts.

The snapshot on which a waiver was given is judged again, and the waiver is extended to what its finding now is.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from snapval.fabric import Fabric
from snapval.inventory import Inventory
from snapval.judge.promises import Due
from snapval.judge.verdict import Question, judge
from snapval.judgement import Acceptance, Judgement
from snapval.plan import compile_plan
from snapval.result import Finding
from snapval.state import Snapshot
from snapval.store import Store


def renew_waivers(store: Store, change: str, inventory: Inventory, baseline: Snapshot) -> None:
    acceptances = store.acceptances(change)
    waiting = {position: each for position, each in enumerate(acceptances) if not each.renewed_by_this_release}
    for number in reversed(store.posts_of_earlier_releases(change)) if waiting else ():
        old = store.judgement(change, number)
        given = {
            position: each for position, each in waiting.items() if old.marks.get(each.waiver.finding) == each.marks
        }
        if given:
            new = _judged_again(store, change, number, old, inventory, baseline)
            waived = {each.waiver.finding for each in acceptances}
            for position in given:
                store.replace_acceptance(change, position, _renewed(waiting.pop(position), old, new, waived))


def _judged_again(
    store: Store, change: str, number: int, old: Judgement, inventory: Inventory, baseline: Snapshot
) -> Judgement:
    late = [statement.text for statement in old.result.statements if statement.late]
    plan = compile_plan(store.change(change).plan, Fabric(baseline), inventory, late)
    steps = [each.steps[-1] for each in store.outlines(change, 1, number) if each.steps]
    done = {device for step in steps for device in step.devices} if steps and steps[-1].devices else None
    question = Question(change, inventory, plan, due=Due(done, rollback=old.result.rollback), for_a_report=False)
    return judge(baseline, store.snapshot(change, number, baseline.pool), question)


def _renewed(acceptance: Acceptance, old: Judgement, new: Judgement, waived: set[str]) -> Acceptance:
    was, now = ([each for each in side.result.findings if each.id in side.marks] for side in (old, new))
    successors = {each.id: list(_successors(each, now)) for each in was}
    # Findings that have become one are covered only if each was waived.
    taken = {each.id for id_, findings in successors.items() if id_ not in waived for each in findings}
    covered = [each for each in successors[acceptance.waiver.finding] if each.id not in taken]
    title = next(each.title for each in was if each.id == acceptance.waiver.finding)
    return replace(
        acceptance,
        waiver=replace(acceptance.waiver, title=title),
        severity=max([acceptance.severity, *(each.severity for each in covered)], key=lambda severity: severity.rank),
        later_marks={each.id: new.marks[each.id] for each in covered},
    ).as_of_this_release()


def _successors(finding: Finding, candidates: Sequence[Finding]) -> Iterator[Finding]:
    """What the finding has become: the one with its id, or else those that rest on the same evidence."""
    same = [each for each in candidates if each.id == finding.id]
    alike = (each for each in candidates if each.class_ is finding.class_)
    yield from same or (each for each in alike if not _grounds(each).isdisjoint(_grounds(finding)))


def _grounds(finding: Finding) -> set[object]:
    """Some findings have no evidence but where they are."""
    rows = {(row.subject, row.after) for row in finding.evidence}
    return {*rows, *finding.config} or {(finding.check, finding.devices, finding.ports)}
