"""Judging a window against a plan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from snapval.explain import Observation, Window
from snapval.explain.fold import Foldable, Folded
from snapval.fabric import Fabric
from snapval.fabric.events import ERRORS, Event
from snapval.forwarding.oversubscription import bandwidth
from snapval.garbage import without_collecting
from snapval.inventory import Inventory
from snapval.judge import promises
from snapval.judge.attachments import throughput
from snapval.judge.bandwidth import in_words
from snapval.judge.classify import classify, summary, unplanned
from snapval.judge.excuses import is_outage, unnamed_losses
from snapval.judge.findings import Draft, with_ids, write_up
from snapval.judge.gaps import AFTER, BEFORE, coverage
from snapval.judge.impact import reach_or_why_not
from snapval.judge.losses.budget import BUDGET, Losses
from snapval.judge.losses.summary import watched
from snapval.judge.observe import observe, under_their_causes
from snapval.judge.offers import offers
from snapval.judge.probes import probe_summaries
from snapval.judge.promises import Due, StatementResult
from snapval.judge.root_edits import RootEdits, relate_edits
from snapval.judge.selection import Selection
from snapval.judge.tolerance import tolerances, tolerate
from snapval.judge.topology import topology
from snapval.judge.waivers import marks_of
from snapval.judgement import Judgement, LastStep
from snapval.plan import Plan, compile_plan
from snapval.result import (
    BY_SETTINGS,
    Excused,
    Finding,
    FindingClass,
    Result,
    Run,
    Severity,
    StatementOutcome,
    Verdict,
    fails,
    verdict_of,
)
from snapval.state import TABLES, Snapshot
from snapval.state.watches import Watch
from snapval.words import listing, natural

_WAIVABLE = (FindingClass.UNINTENDED, FindingClass.MISSING)


@dataclass(frozen=True)
class Question:
    """The inputs of a verdict, apart from the snapshots."""

    change: str
    inventory: Inventory
    plan: Plan
    labels: tuple[str, str] = ("before", "after")
    due: Due = Due()  # noqa: RUF009 (it is frozen)
    fail_on: Severity = Severity.NOTICE
    plan_as_written: Plan | None = None
    """The plan without its late statements, if it has any."""
    watches: Sequence[Watch] = ()
    for_a_report: bool = True
    """False where only the findings are wanted, without the impact and the offered statements."""


def run_of(snapshot: Snapshot, label: str) -> Run:
    return Run(label, snapshot.taken_at, snapshot.taken_by, snapshot.recorded)


def in_report_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    classes = list(FindingClass)
    return tuple(
        sorted(findings, key=lambda each: (classes.index(each.class_), -each.severity.rank, natural(each.title)))
    )


class WindowAnalysis:
    """What was observed in one window. The checks run once, however many plans it is compared with."""

    def __init__(self, before: Snapshot, after: Snapshot, inventory: Inventory) -> None:
        self.window = Window(before, after, inventory)
        self.selection = Selection(inventory)
        self.coverage = coverage({BEFORE: self.window.before, AFTER: self.window.after}, self.selection)
        self._observed = observe(self.window, inventory.checks)
        self._edits = RootEdits(self.window, self._observed.news)
        self._foldable = Foldable([])

    def drafts(
        self, statements: Sequence[StatementResult], due: Due, add: Callable[[Folded], object] = lambda folded: None
    ) -> tuple[list[Draft], list[Excused]]:
        """The findings, and what `allow` or the settings kept from being one. `add` may add to what was folded."""
        add(folded := self._fold(statements, due))
        counting = self.selection.counting(folded.unplanned)
        skipped = unplanned({cause: effects for cause, effects in folded.unplanned.items() if cause not in counting})
        folded.unplanned = counting
        standing = self.selection.counting(under_their_causes(self._observed.standing))
        drafts = classify(folded, statements, self._edits.drafts)
        relate_edits(drafts)
        drafts += unplanned(standing)
        excused = [each.excused_by(draft.statement or "") for draft in drafts for each in draft.allowed]
        background = (draft for draft in drafts if draft.class_ is FindingClass.BACKGROUND)
        excused += [draft.excused_by(BY_SETTINGS) for draft in (*skipped, *background) if _hides_an_outage(draft)]
        return drafts, sorted(excused, key=lambda each: (-each.severity.rank, natural(each.title)))

    def _fold(self, statements: Sequence[StatementResult], due: Due) -> Folded:
        planned = {device for each in statements for device in each.clause.devices}
        news = tolerate(self.window, [*self._observed.news, *self.coverage.gaps], planned)
        if news != self._foldable.observations:
            self._foldable = Foldable(news)

        def fold_under(these: Sequence[StatementResult]) -> Folded:
            return self._foldable.fold(promises.expected(these, due), promises.permitted(these, due))

        folded = fold_under(statements)
        naming = [each for each in statements if each.clause.terms.names_a_loss]
        losses = unnamed_losses(folded, {each.intent for each in naming}, lambda: fold_under(naming))
        # The few hosts that may go by themselves stay under the statement, as its impact.
        drafts = unplanned(dict.fromkeys(losses, ()))
        if harm := [each for draft in drafts if draft.class_ is FindingClass.UNINTENDED for each in draft.causes]:
            folded.unplanned |= {each: [] for each in harm}
            for observations in folded.planned.values():
                observations[:] = [each for each in observations if each not in folded.unplanned]
        return folded


def _hides_an_outage(draft: Draft) -> bool:
    """Whether it holds lost service that is not itself background, as a few hosts or a volatile prefix are."""
    outages = list(filter(is_outage, draft.observations))
    if draft.class_ is FindingClass.UNINTENDED:
        return bool(outages)
    return any(each.unexplained is FindingClass.UNINTENDED for each in outages)


@without_collecting()
def judge(before: Snapshot, after: Snapshot, question: Question, last_step: LastStep | None = None) -> Judgement:
    since_last_step = WindowAnalysis(last_step.snapshot, after, question.inventory) if last_step else None
    # This one is last, so that the forwarding model still has its answers when the impact asks for them.
    analysis = WindowAnalysis(before, after, question.inventory)
    window = analysis.window
    losses: list[Losses] = []

    def drafts_for(plan: Plan) -> tuple[list[StatementResult], list[Draft], list[Excused]]:
        statements = promises.evaluate(plan, window, question.due)

        def add_losses(folded: Folded) -> None:
            losses.append(Losses(window, question.watches, statements, question.due, folded))
            losses[-1].add_observations()
            losses[-1].test_promise(last_step.snapshot.taken_at.timestamp() if last_step else None)

        drafts, excused = analysis.drafts(statements, question.due, add_losses)
        drafts = with_ids(losses[-1].without_repeats(drafts))
        if last_step and since_last_step:
            recent, _ = since_last_step.drafts(statements, question.due.this_step())
            drafts = with_ids([*drafts, *_hidden_by_the_baseline(recent, drafts, last_step)])
        return statements, drafts, excused

    def written_up(drafts: Sequence[Draft]) -> list[Finding]:
        return write_up(drafts, window.after, question.labels, window.comparison)

    statements, drafts, excused = drafts_for(question.plan)
    findings = written_up(drafts)
    as_planned: Verdict | None = None
    if question.plan_as_written is not None:
        as_planned = verdict_of(written_up(drafts_for(question.plan_as_written)[1]), question.fail_on)
    after_run = run_of(after, question.labels[1])
    tables = sorted({name for state in after.devices.values() for name in state.readings} & TABLES.keys())
    subnets = bandwidth(window.before.infiniband, window.after.infiniband)
    affected, not_worked_out = reach_or_why_not(window, drafts, subnets) if question.for_a_report else (None, ())
    result = Result(
        change=question.change,
        verdict=verdict_of(findings, question.fail_on),
        verdict_as_planned=as_planned,
        excused=tuple(excused),
        fail_on=question.fail_on,
        rollback=question.due.rollback,
        before=run_of(before, question.labels[0]),
        after=after_run,
        statements=tuple(_outcome(each, question.due, after_run) for each in statements),
        findings=in_report_order(findings),
        devices=tuple(analysis.coverage.devices),
        totals=tuple(
            window.comparison.totals(TABLES[name]) for name in tables if window.comparison.devices(TABLES[name])
        ),
        not_checked=tuple(analysis.coverage.not_checked),
        tolerances=tolerances(question.inventory),
        notes=(*analysis.selection.notes(), *in_words(subnets, "before", "after"), *not_worked_out),
        bandwidth=subnets,
        topology=topology(window.before, window.after),
        throughput=throughput(window.after, question.inventory.checks),
        probes=probe_summaries(window.after),
        watched=watched(losses[0]),
        reach=affected,
    )
    if question.for_a_report:
        baseline, clauses = Fabric(before), question.plan.clauses
        written, late = ([each.text for each in clauses if each.late is is_late] for is_late in (False, True))

        def judge_with(line: str) -> list[Draft]:
            return drafts_for(compile_plan(written, baseline, question.inventory, [*late, line]))[1]

        offered = offers(window, drafts, findings, len(clauses), judge_with)
        result = replace(result, findings=tuple(replace(each, offer=offered.get(each.id)) for each in result.findings))
    failing = [draft for draft, finding in zip(drafts, findings, strict=True) if fails(finding, question.fail_on)]
    return Judgement(
        result,
        marks={draft.id: marks_of(draft) for draft in drafts if draft.class_ in _WAIVABLE},
        reread=sorted({device for draft in failing for cause in draft.causes for device in cause.reread}),
        over=[
            draft.id
            for draft in drafts
            if BUDGET in draft.subjects or (draft.causes and all(map(_is_over, draft.causes)))
        ],
        transient=[draft.id for draft in drafts if draft.transient],
    )


def _hidden_by_the_baseline(recent: Sequence[Draft], known: Sequence[Draft], last_step: LastStep) -> Iterator[Draft]:
    """Harm since the last step that is not `known` from the baseline, such as a second restart of a device."""
    # A finding that the last step tolerated does not explain what has happened since.
    reported = [each for each in known if each.class_ is FindingClass.UNINTENDED and each.id not in last_step.tolerated]
    told = {fact for draft in reported for each in draft.observations for fact in each.facts}
    for draft in recent:
        harmful = any(each.severity is not Severity.NOTICE for each in draft.observations)
        is_news = any(told.isdisjoint(cause.facts) for cause in draft.causes)
        if draft.class_ is FindingClass.UNINTENDED and harmful and is_news:
            # An id of its own, or a waiver for the second restart would cover the third.
            draft.identity += f" since step {last_step.number}"
            draft.title += f" (since step {last_step.number})"
            yield draft


def _is_over(observation: Observation) -> bool:
    what = observation.facts[0].what
    return (isinstance(what, Event) and what.past) or what == ERRORS


def _outcome(statement: StatementResult, due: Due, run: Run) -> StatementOutcome:
    clause = statement.clause
    outcome = StatementOutcome(clause.text, "done", "", run if clause.late else None, tuple(clause.devices))
    if due.rollback and not clause.late:
        return replace(outcome, outcome="rolled back", detail="nothing is promised; all must be as at the baseline")
    if broken := statement.having(False):
        return replace(outcome, outcome="missing", detail=summary(broken))
    if unknown := statement.having(None):
        return replace(outcome, outcome="unverified", detail=summary(unknown))
    if statement.pending:
        waiting = listing(promise.owner for promise in statement.pending) or "the end of the change"
        return replace(
            outcome,
            outcome="pending",
            detail=f"{len(statement.outcomes)} of {len(clause.promises)} done; still to come: {waiting}",
        )
    if statement.outcomes:
        return replace(outcome, detail=summary(statement.outcomes))
    return replace(
        outcome, detail="a later statement sets the end state" if clause.terms.promises else "nothing is promised"
    )
