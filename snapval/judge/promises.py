"""Testing the plan against the second snapshot, and working out what it accounts for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from snapval.explain import Window
from snapval.explain.fold import Intent
from snapval.fabric import Fact
from snapval.plan import Clause, Plan
from snapval.plan.terms import ABSENT, UNSEEN, Allowance, Outcome, Promise


@dataclass(frozen=True)
class Due:
    """How much of the plan is to have happened."""

    devices: Collection[str] | None = None
    """The devices done so far in a rolling change. None for the whole plan."""
    settled: Collection[str] = ()
    """The devices whose step has already passed and is not being repeated."""
    rollback: bool = False
    finished: Collection[str] = ()

    def covers(self, device: str) -> bool:
        return (self.devices is None or device in self.devices) and device not in self.finished

    def this_step(self) -> "Due":
        """What may have happened since the last step."""
        return replace(self, finished=self.settled)


@dataclass(eq=False)
class Reckoning:
    """What became of one statement."""

    clause: Clause
    intent: Intent
    outcomes: list[tuple[Promise, Outcome]] = field(default_factory=list)
    pending: list[Promise] = field(default_factory=list)
    allowances: list[Allowance] = field(default_factory=list)

    def having(self, kept: bool | None) -> list[tuple[Promise, Outcome]]:
        return [(promise, outcome) for promise, outcome in self.outcomes if outcome.kept is kept]


def reckon(plan: Plan, window: Window, due: Due) -> list[Reckoning]:
    reckonings = []
    for clause in plan.clauses:
        reckoning = Reckoning(clause, Intent(clause.text))
        for promise in clause.promises if clause.late or not due.rollback else ():
            if clause.late or due.covers(promise.owner):
                reckoning.outcomes.append((promise, _test(promise, window, due)))
            else:
                reckoning.pending.append(promise)
        # A statement that promises something allows nothing until that has come true.
        standing = not clause.terms.promises and (clause.late or not due.rollback)
        if standing or (reckoning.outcomes and len(reckoning.having(True)) == len(clause.promises)):
            reckoning.allowances = clause.terms.allowances
        reckonings.append(reckoning)
    return reckonings


def expected(reckonings: Sequence[Reckoning]) -> dict[Fact, Intent]:
    return {
        fact: reckoning.intent
        for reckoning in reckonings
        for _, outcome in reckoning.outcomes
        if outcome.kept is not False
        for fact in outcome.accounts_for
    }


def permitted(reckonings: Sequence[Reckoning], due: Due) -> dict[Fact, Intent]:
    # Where several statements permit an event, the one that promises an event has the best claim to it.
    ordered = sorted(reckonings, key=lambda each: _promises_an_event(each.clause))
    return {
        fact: reckoning.intent
        for reckoning in ordered
        for fact in reckoning.clause.terms.permits
        # A device that is yet to be added is absent at every step before its own.
        if reckoning.clause.late or fact.what in (ABSENT, UNSEEN) or _is_due(reckoning.clause, fact, due)
    }


def _is_due(clause: Clause, permit: Fact, due: Due) -> bool:
    """A permit falls due with its device or, if it is for the far end of a link, with the statement."""
    device = permit.subject.device
    return due.covers(device) if device in clause.devices else any(map(due.covers, clause.devices))


def _promises_an_event(clause: Clause) -> bool:
    return any(promise.event or promise.field == "version" for promise in clause.promises)


def _test(promise: Promise, window: Window, due: Due) -> Outcome:
    outcome = promise.test(window)
    # Later restarts of its neighbours may have wiped out the evidence that its own step saw.
    if outcome.kept is None and promise.event and promise.owner in due.settled:
        return Outcome(True, f"{promise.owner} was seen to be done at its step")
    return outcome
