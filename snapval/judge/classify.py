"""From folded observations and tested promises to the drafts of findings, each in its class."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from snapval.explain import Batch, Observation
from snapval.explain.batch import union
from snapval.explain.fold import Folded
from snapval.fabric.subjects import BOUNCED, RESTARTED
from snapval.judge.findings import Draft, alike, title_of
from snapval.judge.promises import Reckoning
from snapval.plan.terms import Allowance, Outcome, Promise
from snapval.result import Evidence, FindingClass, Severity
from snapval.words import listing

CHECK = "plan"

_ROOM_IN_A_TITLE = 130


def classify(folded: Folded, reckonings: Sequence[Reckoning]) -> list[Draft]:
    allowed = _apply_allowances(folded, reckonings)
    drafts = list(unplanned({cause: effects for cause, effects in folded.unplanned.items() if cause not in allowed}))
    for reckoning in reckonings:
        drafts += _of_statement(reckoning, folded.planned.get(reckoning.intent, []))
    return drafts


def unplanned(causes: Mapping[Observation, Sequence[Observation]]) -> Iterator[Draft]:
    for identity, lot in alike(causes, split=True):
        first = lot[0]
        title = title_of(lot)
        if first.unexplained is FindingClass.RESOLVED and not first.repairs:
            title = f"No longer so: {title}"
        effects = [effect for cause in lot for effect in causes[cause]]
        yield Draft(_class_of(lot), first.check, identity, title, lot, effects)


def _class_of(lot: Sequence[Observation]) -> FindingClass:
    batch, class_ = lot[0].title, lot[0].unexplained
    limit = batch.limit if isinstance(batch, Batch) and class_ is FindingClass.BACKGROUND else None
    return FindingClass.UNINTENDED if limit is not None and len(union(each.items for each in lot)) > limit else class_


def _apply_allowances(folded: Folded, reckonings: Sequence[Reckoning]) -> set[Observation]:
    """Move the causes that a statement allows, with their effects, under that statement."""
    allowances = [(each.intent, allowance) for each in reckonings for allowance in each.allowances]
    allowed = set()
    for draft in unplanned(folded.unplanned) if allowances else ():
        for cause in draft.causes if draft.class_ is FindingClass.UNINTENDED else ():
            if intent := next((intent for intent, each in allowances if _allows(each, cause, draft.check)), None):
                allowed.add(cause)
                folded.planned[intent] += [cause, *folded.unplanned[cause]]
    return allowed


def _allows(allowance: Allowance, cause: Observation, check: str) -> bool:
    if cause.severity.rank > allowance.at_most.rank:
        return False
    if allowance.check is None:
        return bool(cause.devices) and allowance.devices.issuperset(cause.devices)
    return allowance.check in (check, cause.check) and not allowance.devices.isdisjoint(cause.devices)


def _of_statement(reckoning: Reckoning, observations: Sequence[Observation]) -> Iterator[Draft]:
    text = reckoning.clause.text

    def draft(
        class_: FindingClass, title: str, promises: Iterable[Promise], severity: Severity = Severity.NOTICE
    ) -> Draft:
        subjects = [promise.subject for promise in promises]
        return Draft(class_, CHECK, text, title, statement=text, subjects=subjects, severity=severity)

    for kept, class_, opening in (
        (False, FindingClass.MISSING, "Not done"),
        (None, FindingClass.UNVERIFIED, "Not verified"),
    ):
        if found := reckoning.having(kept):
            failed = draft(class_, f"{opening}: {summary(found)}", (promise for promise, _ in found))
            failed.evidence = [row for _, outcome in found for row in outcome.evidence or [_as_evidence(text, outcome)]]
            yield failed
    if reckoning.pending:
        waiting = listing(promise.owner for promise in reckoning.pending) or "the end of the change"
        yield draft(FindingClass.PENDING, f"Still to come: {text}, for {waiting}", reckoning.pending)
    done = reckoning.having(True)
    if done or observations or reckoning.allowances:
        title = _as_title(summary(done)) if done else f"Permitted by '{text}'" + ("" if observations else ": nothing")
        intended = draft(FindingClass.INTENDED, title, (promise for promise, _ in done or reckoning.outcomes))
        # What is the promise itself coming true is the cause. The rest followed from it.
        own = {fact for _, outcome in done for fact in outcome.accounts_for}
        own |= {promise.subject.fact(what) for promise, _ in done if promise.event for what in (RESTARTED, BOUNCED)}
        causes = [each for each in observations if not own.isdisjoint(each.facts)] if len(done) == 1 else []
        intended.causes, intended.effects = causes, [each for each in observations if each not in causes]
        yield intended


def summary(found: Sequence[tuple[Promise, Outcome]]) -> str:
    """Outcomes that differ only in their device are said once. Of many that differ, the first stands for all."""
    owners: dict[tuple[str, str], list[str]] = defaultdict(list)
    for promise, outcome in found:
        opening, *ending = re.split(rf"(?<!\S){re.escape(promise.owner)}(?![^\s,])", outcome.text, maxsplit=1)
        if promise.owner and ending and promise.owner not in ending[0]:
            owners[opening, ending[0]].append(promise.owner)
        else:
            owners[outcome.text, ""] += []
    texts = [
        f"{opening}{'each of ' if names[1:] and ending else ''}{listing(names)}{ending}"
        for (opening, ending), names in owners.items()
    ]
    whole = "; ".join(texts)
    return whole if len(texts) == 1 or len(whole) <= _ROOM_IN_A_TITLE else f"{texts[0]}; and {len(texts) - 1:,} more"


def _as_title(clause: str) -> str:
    """A clause may begin with a device's name, which must keep its spelling."""
    return clause[0].upper() + clause[1:] if clause.startswith(("link ", "port ", "the ", "each of ")) else clause


def _as_evidence(statement: str, outcome: Outcome) -> Evidence:
    return Evidence(statement, "outcome", None, outcome.text)
