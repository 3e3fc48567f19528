"""One maintenance window from start to end, as a value that can be printed and pasted back."""

import re
from dataclasses import dataclass
from random import Random

from snapval.result import Result
from tests.generated.building import build
from tests.generated.faults import FAULTS, Names
from tests.generated.model import Shape
from tests.generated.planned_work import WORK, Plan
from tests.generated.reading import Moment, judged
from tests.generated.unrelated import Unrelated


@dataclass(frozen=True)
class Window:
    before: Moment
    after: Moment
    plan: Plan
    fault_names: Names

    def judge(self) -> Result:
        return judged(self.before, self.after, self.plan.statements)

    def names_the_fault(self, title: str) -> bool:
        return any(all(_has_word(title, word) for word in words) for words in self.fault_names)


def _has_word(title: str, word: str) -> bool:
    return re.search(rf"(?<![0-9]){re.escape(word)}(?![0-9])", title, re.IGNORECASE) is not None


@dataclass(frozen=True)
class Scenario:
    shape: Shape
    work: str | None = None
    fault: str | None = None
    seed: int = 0
    """Chooses the devices, ports and prefixes."""

    def play(self, shuffler: Random | None = None) -> Window:
        """Raises DoesNotFit if the shape has no place for the work or the fault."""
        fabric, chance = build(self.shape), Random(self.seed)
        steps = WORK[self.work](fabric, chance) if self.work else iter([Plan([])])
        plan = next(steps)
        fabric.now += 3600
        before = Moment(fabric, shuffler)
        unrelated = Unrelated(fabric, plan) if self.fault else None
        fabric.now += 300
        next(steps, None)
        names: Names = []
        if unrelated:
            unrelated.work_is_done()
            names = FAULTS[self.fault](fabric, unrelated, chance)
        # An odd number, so that the clocks' wobble falls differently in the two readings.
        fabric.now += 301
        return Window(before, Moment(fabric, shuffler), plan, names)
