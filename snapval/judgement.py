"""A result and its waivers in the form that the judge produces and the store keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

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


class Acceptance(Struct, frozen=True):
    waiver: Waiver
    severity: Severity
    marks: Marks

    def covers(self, finding: Finding, marks: Marks) -> bool:
        no_more = all(amount <= self.marks.get(mark, 0) for mark, amount in marks.items())
        return no_more and finding.severity.rank <= self.severity.rank
