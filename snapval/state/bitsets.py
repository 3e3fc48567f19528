"""Sets of small numbers, such as rows or destinations, as the bits of an int. Python's sets are too slow for them."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

from snapval.state.pool import Run


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def of_run(run: Run) -> int:
    """The numbers of the run's rows."""
    return (1 << run.stop) - (1 << run.start)


def of_runs(runs: Iterable[Run]) -> int:
    return union(map(of_run, runs))


def members(bits: int) -> Iterator[int]:
    """The numbers in the set, smallest first."""
    digits, number = f"{bits:b}"[::-1], -1
    while (number := digits.find("1", number + 1)) >= 0:
        yield number
