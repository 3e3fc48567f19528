"""Sets of small numbers, such as rows or destinations, as the bits of an int. Python's sets are too slow for them."""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from operator import or_

from snapval.state.pool import Run

_ONE = ord("1")


def union(sets: Iterable[int]) -> int:
    rest = iter(sets)
    return reduce(or_, rest, next(rest, 0))  # One set alone is not copied.


def of_run(run: Run) -> int:
    """The numbers of the run's rows."""
    return (1 << run.stop) - (1 << run.start)


def of_runs(runs: Iterable[Run]) -> int:
    return union(map(of_run, runs))


def of_numbers(numbers: Collection[int]) -> int:
    """Setting the bits of an int one by one would copy it each time."""
    digits = bytearray(b"0" * (max(numbers, default=0) + 1))
    for number in numbers:
        digits[number] = _ONE
    return int(digits[::-1], 2)


def members(bits: int) -> Iterator[int]:
    """The numbers in the set, smallest first."""
    digits, number = f"{bits:b}"[::-1], -1
    while (number := digits.find("1", number + 1)) >= 0:
        yield number
