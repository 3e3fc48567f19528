"""Each distinct row once, and a device's table as a few runs of row numbers.

Every switch of a fabric holds much the same routes. Rows are numbered as they are first met, so a device's
100,000 routes are a few hundred runs of consecutive numbers, in memory as in the database.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, count, islice, repeat, starmap
from operator import add, eq, gt, itemgetter, mul, sub
from typing import Any, Generic, NamedTuple, TypeVar

from snapval.state.details import DETAILS
from snapval.state.table import Row, Table

Part = tuple[Any, ...]
"""Field values of a row: its shared ones, or the rest."""
Span = tuple[int, int]
"""The first and the last of some consecutive numbers."""

Key = TypeVar("Key")
Value = TypeVar("Value")

_LOCAL_STEP = 1 << 32
"""More than there are shared parts, so that one number can stand for a shared part and a local one."""


class Run(NamedTuple):
    """The rows numbered `start` up to but not including `stop`, all held with the same local part."""

    start: int
    stop: int
    local: int


class Memo(dict[Key, Value]):
    """Works out each missing value once. `map(memo.__getitem__, keys)` runs no Python code for those it has."""

    def __init__(self, work_out: Callable[[Key], Value]) -> None:
        self._work_out = work_out

    def __missing__(self, key: Key) -> Value:
        value = self[key] = self._work_out(key)
        return value


class Numbering:
    """Gives equal values the same number, counting from 0."""

    def __init__(self) -> None:
        self.values: list[Part] = []
        self._numbers: dict[Part, int] = {}

    def find(self, value: Part) -> int | None:
        return self._numbers.get(value)

    def numbers(self, values: Iterable[Part]) -> list[int]:
        known = self._numbers
        try:
            # The length is asked anew for each value, so a new one gets the next number with no loop in Python.
            return list(map(known.setdefault, values, iter(known.__len__, -1)))
        finally:
            self.values += reversed(list(islice(reversed(known), len(known) - len(self.values))))


class _WithSharedDetails(Numbering):
    """Ports and sessions differ in their names, and most have the same long text as their details."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self._position = position
        self._texts: dict[str | None, str | None] = {}

    def numbers(self, values: Iterable[Part]) -> list[int]:
        at, shared = self._position, self._texts.setdefault
        return super().numbers((*each[:at], shared(each[at], each[at]), *each[at + 1 :]) for each in values)


class TablePool(Generic[Row]):
    def __init__(self, table: Table[Row]) -> None:
        self.table = table
        shares_details = table.has_details and DETAILS in table.shared
        self.shared = _WithSharedDetails(table.shared.index(DETAILS)) if shares_details else Numbering()
        self.local = Numbering()
        # Each run is made once: 2,000 leaves that reach each other's prefixes hold millions, of which few differ.
        self._between = Memo(_run_between)

    def pack(self, rows: Iterable[Row]) -> tuple[Run, ...]:
        table, rows = self.table, list(rows)
        shared = self.shared.numbers(map(table.shared_part, rows))
        return self.runs_of(shared, self.local.numbers(map(table.local_part, rows)))

    def runs_of(self, shared: Iterable[int], local: Iterable[int]) -> tuple[Run, ...]:
        """From the two numbers of each row. This is done for every row of every device, so no loop is in Python."""
        held = sorted(map(add, shared, map(mul, local, repeat(_LOCAL_STEP))))
        return self._runs(held, held)

    def runs_of_spans(self, shared: Sequence[Sequence[Span]], local: Iterable[int]) -> tuple[Run, ...]:
        """Likewise for groups of rows, each with one local part."""
        spans = list(chain.from_iterable(shared))
        offsets = list(chain.from_iterable(map(repeat, map(mul, local, repeat(_LOCAL_STEP)), map(len, shared))))
        return self._runs(*(sorted(map(add, map(itemgetter(end), spans), offsets)) for end in (0, 1)))

    def _runs(self, firsts: list[int], lasts: list[int]) -> tuple[Run, ...]:
        return tuple(sorted(map(self._between.__getitem__, _joined(firsts, lasts))))

    def row(self, number: int, local: int) -> Row:
        return self.table.row(*self.table.in_row_order(self.shared.values[number] + self.local.values[local]))

    def unpack(self, runs: Iterable[Run]) -> Iterator[Row]:
        shared, rest = self.shared.values, self.local.values
        parts = (values + rest[local] for start, stop, local in runs for values in shared[start:stop])
        return starmap(self.table.row, map(self.table.in_row_order, parts))


class Pool:
    """The rows of every table. Snapshots can be compared only if they share one."""

    def __init__(self) -> None:
        self._tables: dict[str, TablePool[Any]] = {}

    def __getitem__(self, table: Table[Row]) -> TablePool[Row]:
        if table.name not in self._tables:
            self._tables[table.name] = TablePool(table)
        return self._tables[table.name]


def spans_of(numbers: Iterable[int]) -> tuple[Span, ...]:
    ordered = sorted(numbers)
    return tuple(_joined(ordered, ordered))


def _joined(firsts: list[int], lasts: list[int]) -> Iterable[Span]:
    """Spans that touch or overlap, made one. Their first numbers and their last ones are sorted separately."""
    gaps = list(map(gt, map(sub, islice(firsts, 1, None), lasts), repeat(1)))
    return zip(compress(firsts, [True, *gaps]), compress(lasts, [*gaps, True]), strict=True)


def _run_between(ends: Span) -> Run:
    local, start = divmod(ends[0], _LOCAL_STEP)
    return Run(start, ends[1] % _LOCAL_STEP + 1, local)


def join_runs(runs: Iterable[Run]) -> tuple[Run, ...]:
    """The same rows in as few runs as possible, sorted, so that equal tables have equal runs."""
    ordered = sorted(runs)
    local = list(map(itemgetter(2), ordered))
    kept = [True] * len(ordered)
    # Python sees only neighbours with the same local part, which are few among millions of runs.
    for at in compress(count(1), map(eq, local, islice(local, 1, None))):
        if (earlier := ordered[at - 1]).stop == ordered[at].start:
            ordered[at], kept[at - 1] = Run(earlier.start, ordered[at].stop, earlier.local), False
    return tuple(compress(ordered, kept))
