"""A waiver covers what was seen when it was given, and lapses if that gets worse."""

from collections.abc import Iterator

from snapval.explain import Batch, Observation
from snapval.explain.batch import union
from snapval.judge.findings import Draft, batch_event
from snapval.judgement import Marks
from snapval.result import Severity


def marks_of(draft: Draft) -> Marks:
    # Effects on paths vary with every host that comes or goes, so only outages count.
    telling = [
        *draft.causes,
        *draft.joined,
        *(effect for effect in draft.effects if effect.severity is Severity.OUTAGE),
    ]
    marks = {f"subject {subject}": 1 for subject in draft.subjects}
    marks |= {f"outcome {row.subject} {row.after}": 1 for row in draft.evidence}
    marks |= {f"item {item}": 1 for item in union(cause.items for cause in draft.causes)}
    for observation in telling:
        for place in _places(observation):
            # A flag may stand for a count of one, and would not be read back as a number.
            marks[place] = max(marks.get(place, 0), int(observation.amount))
    return marks


def _places(observation: Observation) -> Iterator[str]:
    if not isinstance(batch := observation.title, Batch):
        yield from (f"{fact.subject} {fact.what}" for fact in observation.facts)
    elif not batch.anywhere:
        place = f"{batch_event(observation)} {observation.subject.device}"
        yield from (f"{place} {other}" for other in observation.others or [""])
