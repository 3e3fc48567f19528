"""Testing the plan against the second snapshot, and working out what it accounts for."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from snapval.explain import Window
from snapval.explain.fold import Intent
from snapval.fabric import Fact
from snapval.fabric.events import ABSENT, STILL_TO_COME, TO_BE_UPGRADED, UNSEEN
from snapval.plan import Clause, Plan
from snapval.plan.terms import Allowance, Outcome, Promise
from snapval.words import listing

_VERSION = "version"


@dataclass(frozen=True)
class Due:
    """How much of the plan is to have happened."""

    devices: Collection[str] | None = None
    """The devices done so far in a rolling change. None for the whole plan."""
    settled: Collection[str] = ()
    """The devices whose step has already passed and is not being repeated."""
    rollback: bool = False
    retried: bool = False
    """The change was rolled back once, so any of its devices may have restarted since the baseline."""
    finished: Collection[str] = ()
    """The devices on which nothing more may happen."""

    def covers(self, device: str) -> bool:
        return (self.devices is None or device in self.devices) and device not in self.finished

    def this_step(self) -> "Due":
        """What may have happened since the last step."""
        return replace(self, finished=self.settled, retried=False)


@dataclass(eq=False)
class StatementResult:
    """The result of testing one statement."""

    clause: Clause
    intent: Intent
    outcomes: list[tuple[Promise, Outcome]] = field(default_factory=list)
    pending: list[Promise] = field(default_factory=list)
    allowances: list[Allowance] = field(default_factory=list)

    def having(self, kept: bool | None) -> list[tuple[Promise, Outcome]]:
        return [(promise, outcome) for promise, outcome in self.outcomes if outcome.kept is kept]


def evaluate(plan: Plan, window: Window, due: Due) -> list[StatementResult]:
    statements = []
    for clause in plan.clauses:
        statement = StatementResult(clause, Intent(clause.text))
        for promise in clause.promises if clause.late or not due.rollback else ():
            if clause.late or due.covers(promise.owner):
                statement.outcomes.append((promise, _test(promise, window, due)))
            else:
                statement.pending.append(promise)
        if due.devices is None:
            statement.outcomes = _without_version_skew(statement.outcomes, window)
        if clause.late or not due.rollback:
            statement.allowances = _earned_allowances(statement)
        statements.append(statement)
    return statements


def expected(statements: Sequence[StatementResult], due: Due) -> dict[Fact, Intent]:
    return {
        fact: statement.intent
        for statement in statements
        for promise, outcome in statement.outcomes
        if (outcome.kept is not False or outcome.partial)
        and (statement.clause.late or promise.owner not in due.finished)
        for fact in outcome.accounts_for
    }


def permitted(statements: Sequence[StatementResult], due: Due) -> dict[Fact, Intent]:
    # If several statements permit an event, it goes under the one that also promises an event.
    ordered = sorted(statements, key=lambda each: _promises_an_event(each.clause))
    events = {fact: statement.intent for statement in ordered for fact in _permits_due(statement.clause, due)}
    skew = {
        promise.subject.fact(TO_BE_UPGRADED): statement.intent
        for statement in statements
        for promise in statement.pending
        if promise.field == _VERSION
    }
    to_come = {
        promise.subject.fact(STILL_TO_COME): statement.intent
        for statement in statements
        for promise in statement.pending
    }
    implied = {
        fact: statement.intent
        for statement in statements
        for _, outcome in statement.outcomes
        if outcome.kept is not False or outcome.partial
        for fact in outcome.implies
    }
    return events | skew | to_come | implied


def _earned_allowances(statement: StatementResult) -> list[Allowance]:
    """A statement allows nothing on a device until its promises are kept there."""
    terms = statement.clause.terms
    if terms.promises and (not statement.outcomes or len(statement.having(True)) < len(statement.outcomes)):
        return []
    waiting = {promise.owner for promise in statement.pending}
    return [replace(allowance, devices=allowance.devices - waiting) for allowance in terms.allowances]


def _without_version_skew(outcomes: list[tuple[Promise, Outcome]], window: Window) -> list[tuple[Promise, Outcome]]:
    """An upgrade that names no version still promises that devices which began on one version end on one."""
    alike: dict[tuple[str, str | None], dict[str | None, list[Promise]]] = defaultdict(lambda: defaultdict(list))
    for promise, outcome in outcomes:
        old, new = (side.systems.get(promise.owner) for side in (window.before, window.after))
        if promise.field == _VERSION and outcome.kept and old and new:
            # A switch that is only discovered has no platform.
            alike[getattr(window.before.snapshot.devices.get(promise.owner), "platform", ""), old.version][
                new.version
            ].append(promise)
    broken = {}
    for by_version in alike.values():
        usual, *others = sorted(by_version, key=lambda version: -len(by_version[version]))
        majority = listing(promise.owner for promise in by_version[usual])
        for version in others:
            for promise in by_version[version]:
                broken[promise] = Outcome(False, f"{promise.owner} runs {version}, unlike {majority} ({usual})")
    return [(promise, broken.get(promise, outcome)) for promise, outcome in outcomes]


def _permits_due(clause: Clause, due: Due) -> Iterator[Fact]:
    """A permit applies at its device's step or, if it is for the far end of a link, with the statement."""
    covered = {device: due.covers(device) for device in clause.devices}
    always, begun = clause.late or due.retried, any(covered.values())
    for fact in clause.terms.permits:
        # A device that is yet to be added is absent at every step before its own.
        if always or fact.what in (ABSENT, UNSEEN) or covered.get(fact.subject.device, begun):
            yield fact


def _promises_an_event(clause: Clause) -> bool:
    return any(promise.event or promise.field == _VERSION for promise in clause.promises)


def _test(promise: Promise, window: Window, due: Due) -> Outcome:
    outcome = promise.test(window)
    # Later restarts of its neighbours may have wiped out the evidence that its own step saw.
    if outcome.kept is None and promise.event and promise.owner in due.settled:
        return Outcome(True, f"{promise.owner} was seen to be done at its step")
    return outcome
