"""A result and its waivers in the form that the judge produces and the store keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from msgspec import Struct
from msgspec.structs import replace

from snapval.result import Finding, Result, Severity, Waiver

Marks = dict[str, int]
"""What a finding consists of, and how much of each."""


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
