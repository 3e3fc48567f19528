"""The steps of a rolling change. They are read back from its stored results, so a pipeline needs no state."""

from collections.abc import Sequence

from msgspec.structs import replace

from snapval.judge.waivers import apply_waivers
from snapval.result import FindingClass, Result, Step, Verdict
from snapval.store import Store

_FAULTS = (FindingClass.UNINTENDED, FindingClass.MISSING, FindingClass.UNVERIFIED)


def stored_result(store: Store, change: str, number: int) -> Result:
    """With the waivers as they are now, which may have turned this step, or an earlier one, into a pass."""
    result = apply_waivers(store.judgement(change, number), store.acceptances(change))
    if not result.steps:
        return result
    return replace(result, steps=tuple(History(store, change).steps[:number]))


class History:
    def __init__(self, store: Store, change: str) -> None:
        self.steps: list[Step] = []
        self.done: set[str] = set()
        self.last_passed: int | None = None
        """The number of the latest step that passed."""
        self._first_seen: dict[str, int] = {}
        acceptances = store.acceptances(change)
        for number in range(1, store.posts(change) + 1):
            self._replay(number, apply_waivers(store.judgement(change, number), acceptances))

    def with_step(self, result: Result, number: int, devices: Sequence[str]) -> Result:
        """The result with the timeline, and each fault pinned to the step that first showed it."""
        assert result.after is not None
        steps = (*self.steps, Step(number, result.after.at, tuple(devices), result.verdict))
        if not any(step.devices for step in steps):
            return result
        findings = [
            replace(finding, step=self._first_seen.get(finding.id, number)) if finding.class_ in _FAULTS else finding
            for finding in result.findings
        ]
        return replace(result, steps=steps, findings=tuple(findings))

    def _replay(self, number: int, result: Result) -> None:
        assert result.after is not None
        devices = result.steps[-1].devices if result.steps else ()
        self.steps.append(Step(number, result.after.at, devices, result.verdict))
        self._first_seen = {each.id: self._first_seen.get(each.id, number) for each in result.of_class(*_FAULTS)}
        if result.verdict is not Verdict.PASS:
            return
        if result.rollback:
            self.done, self.last_passed = set(), None
        elif devices:
            self.done.update(devices)
            self.last_passed = number
