"""A result and its waivers in the form that the judge produces and the store keeps."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from msgspec import Struct
from msgspec.structs import replace

from snapval.result import Finding, FindingClass, Result, Severity, Waiver, verdict_of
from snapval.state import Snapshot

Marks = dict[str, int]
"""What a finding consists of, and how much of each."""


FAULTS = (FindingClass.UNINTENDED, FindingClass.MISSING, FindingClass.UNVERIFIED)
"""The classes of the findings that decide a verdict."""


@dataclass(frozen=True)
class Judgement:
    """A result before any waiver, with what is needed to waive its findings or look at them again."""

    result: Result
    marks: Mapping[str, Marks]
    reread: Sequence[str] = ()
    """Devices whose failing findings may be down to the moment at which they were read."""
    over: Sequence[str] = ()
    """The ids of findings about events and about gaps in the baseline, which no amount of waiting will clear."""
    transient: Sequence[str] = ()
    """The ids of unverified findings that waiting may clear, other than gaps in collection."""


class Acceptance(Struct, frozen=True):
    waiver: Waiver
    severity: Severity
    marks: Marks
    later_marks: dict[str, Marks] = {}
    """If an earlier release gave it: what its finding consists of in a later one, by the id that it has there."""
    release: str = ""
    """The one that `later_marks` are of."""

    @property
    def renewed_by_this_release(self) -> bool:
        return self.release == version("snapval")

    def as_of_this_release(self) -> "Acceptance":
        return replace(self, release=version("snapval"))

    def covers(self, finding: Finding, marks: Marks) -> bool:
        waived = [self.marks] * (finding.id == self.waiver.finding) + [self.later_marks.get(finding.id, {})]
        no_more = any(all(amount <= each.get(mark, 0) for mark, amount in marks.items()) for each in waived)
        return no_more and finding.severity.rank <= self.severity.rank


def apply_waivers(judgement: Judgement, acceptances: Sequence[Acceptance]) -> Result:
    """The latest waiver of each finding is the one that counts. The earlier ones stay on record."""
    result = judgement.result
    if not acceptances:
        return result
    latest = {id_: each for each in acceptances for id_ in (each.waiver.finding, *each.later_marks)}
    waivers = {each.waiver.finding: each.waiver for each in acceptances}
    counting = {each.waiver.finding: each for each in acceptances}
    findings = []
    for finding in result.findings:
        if acceptance := latest.get(finding.id):
            lapsed = not acceptance.covers(finding, judgement.marks.get(finding.id, {}))
            if latest[acceptance.waiver.finding] is acceptance and acceptance.waiver.finding != finding.id:
                waivers.pop(acceptance.waiver.finding, None)
            counting[finding.id] = acceptance
            waivers[finding.id] = replace(acceptance.waiver, finding=finding.id, lapsed=lapsed)
        findings.append(replace(finding, waiver=waivers.get(finding.id)))
    in_use = [counting[id_] for id_ in waivers]
    return replace(
        result,
        findings=tuple(findings),
        waivers=tuple(waivers.values()),
        replaced_waivers=tuple(each.waiver for each in acceptances if each not in in_use),
        verdict=verdict_of(findings, result.fail_on),
        verdict_as_planned=result.verdict_as_planned or result.verdict,
    )


@dataclass(frozen=True)
class LastStep:
    """The latest step of a rolling change that passed."""

    number: int
    snapshot: Snapshot
    tolerated: Collection[str] = ()
    """The ids of the unintended findings that it passed with, by a waiver or by `--fail-on`."""


def outline(result: Result) -> Result:
    """Only what the later steps of a change need: which step it was, and what decides its verdict."""
    return Result(
        change=result.change,
        verdict=result.verdict,
        fail_on=result.fail_on,
        rollback=result.rollback,
        before=result.before,
        after=result.after,
        statements=tuple(each for each in result.statements if each.late),
        steps=result.steps[-1:],
        findings=tuple(
            Finding(id=each.id, class_=each.class_, severity=each.severity, check=each.check, title="")
            for each in result.of_class(*FAULTS)
        ),
    )
