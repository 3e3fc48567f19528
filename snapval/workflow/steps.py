"""The steps of a rolling change. They are read back from its stored results, so a pipeline needs no state."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from snapval.judgement import FAULTS, Acceptance, Judgement, LastStep, apply_waivers
from snapval.result import FindingClass, Result, Roll, Step, Verdict
from snapval.state import Pool, Snapshot
from snapval.store import Store
from snapval.workflow.freshness import TIME_TABLES
from snapval.workflow.progress import with_progress


def stored_result(store: Store, change: str, number: int) -> Result:
    """The result with the current waivers applied. They may turn this step or an earlier one into a pass."""
    result = apply_waivers(store.judgement(change, number), store.acceptances(change))
    if not result.steps:
        return result
    history = History(store, change, until=number)
    done = history.done(result.roll.devices if result.roll else ())
    return with_progress(replace(result, steps=tuple(history.steps)), done)


def stored_verdict(store: Store, change: str, number: int) -> Verdict:
    """That of `stored_result`, which is much more to read."""
    (outline,) = store.outlines(change, number, number)
    return _verdicts(store, change, number, outline, store.acceptances(change))[-1]


class History:
    def __init__(self, store: Store, change: str, until: int | None = None) -> None:
        self.steps: list[Step] = []
        self.rolled_back = False
        self._store, self._change = store, change
        self._done: set[str] = set()
        self._whole_plan_passed = False
        self._last_passed: tuple[int, list[str]] | None = None
        self._first_seen: dict[str, int] = {}
        acceptances = store.acceptances(change)
        for number, outline in enumerate(store.outlines(change, 1, until or store.posts(change)), 1):
            verdicts = _verdicts(store, change, number, outline, acceptances)
            # A step that has passed stays passed, even if a later waiver replaces the one that it passed with.
            self._replay(number, outline, Verdict.PASS if Verdict.PASS in verdicts else verdicts[-1])

    def done(self, planned: Iterable[str]) -> set[str]:
        return {device for device in planned if self._whole_plan_passed or device in self._done}

    def last_step(self, pool: Pool) -> LastStep | None:
        if self._last_passed is None:
            return None
        number, tolerated = self._last_passed
        return LastStep(number, self._store.snapshot(self._change, number, pool), tolerated)

    def times_of_steps(self, *, new_work: bool) -> list[tuple[str, Snapshot, bool]]:
        """The steps that a recording must not be older than: their names, their clocks, and whether it may repeat them.

        Work on further devices cannot be verified by the recording that the last step passed with.
        """
        if not any(step.devices for step in self.steps):
            return []
        may_repeat = {self.steps[-1].number: True}
        if self._last_passed:
            may_repeat[self._last_passed[0]] = not new_work
        return [
            (f"step {number}", self._store.snapshot(self._change, number, Pool(), TIME_TABLES), allowed)
            for number, allowed in may_repeat.items()
        ]

    def with_step(self, result: Result, number: int, devices: Sequence[str], planned: Sequence[str]) -> Result:
        """The result with its own step, and for each fault the step that first showed it.

        The earlier steps are not stored with it again: `stored_result` adds them.
        """
        assert result.after is not None
        if not devices and not any(step.devices for step in self.steps):
            return result
        findings = [
            replace(finding, step=self._first_seen.get(finding.id, number)) if finding.class_ in FAULTS else finding
            for finding in result.findings
        ]
        roll = None if result.rollback else Roll(tuple(planned))
        step = Step(number, result.after.at, tuple(devices), result.verdict)
        return replace(result, steps=(step,), roll=roll, findings=tuple(findings))

    def _replay(self, number: int, result: Result, verdict: Verdict) -> None:
        assert result.after is not None
        devices = result.steps[-1].devices if result.steps else ()
        step = Step(number, result.after.at, devices, verdict)
        self.steps.append(step)
        self._first_seen = {each.id: self._first_seen.get(each.id, number) for each in result.of_class(*FAULTS)}
        if step.verdict is not Verdict.PASS:
            return
        if result.rollback:
            self._done, self._whole_plan_passed, self.rolled_back = set(), False, True
        elif step.devices:
            self._done.update(step.devices)
        # A late statement may have overridden a promise of the plan, so such a pass does not finish the plan.
        elif not any(statement.late for statement in result.statements):
            self._whole_plan_passed = True
        # A change that is not rolling is compared with its baseline only.
        if result.steps:
            self._last_passed = number, [each.id for each in result.of_class(FindingClass.UNINTENDED)]


def _verdicts(
    store: Store, change: str, number: int, outline: Result, acceptances: Sequence[Acceptance]
) -> list[Verdict]:
    """The result's verdict as it was stored, and after each waiver that bears on it."""
    ids = {each.id for each in outline.findings}
    bearing = [each for each in acceptances if each.waiver.finding in ids or not ids.isdisjoint(each.later_marks)]
    judgement = Judgement(outline, store.marks(change, number) if bearing else {})
    return [apply_waivers(judgement, bearing[:given]).verdict for given in range(len(bearing) + 1)]
