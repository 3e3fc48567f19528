"""Each distinct row once, and a device's table as a few runs of row numbers.

Every switch of a fabric holds much the same routes. Rows are numbered as they are first met, so a device's
100,000 routes are a few hundred runs of consecutive numbers, in memory as in the database.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple

from msgspec.structs import astuple

from snapval.state.table import Row, Table

Part = tuple[Any, ...]
"""Field values of a row: its shared ones, or the rest."""


class Run(NamedTuple):
    """The rows numbered `start` up to but not including `stop`, all held with the same local part."""

    start: int
    stop: int
    local: int


class Numbering:
    """Gives equal values the same number, counting from 0."""

    def __init__(self) -> None:
        self.values: list[Part] = []
        self._numbers: dict[Part, int] = {}

    def find(self, value: Part) -> int | None:
        return self._numbers.get(value)

    def number(self, value: Part) -> int:
        number = self._numbers.setdefault(value, len(self.values))
        if number == len(self.values):
            self.values.append(value)
        return number


class TablePool(Generic[Row]):
    def __init__(self, table: Table[Row]) -> None:
        self.table = table
        self.shared = Numbering()
        self.local = Numbering()

    def pack(self, rows: Iterable[Row]) -> tuple[Run, ...]:
        width = len(self.table.shared)
        shared, local = self.shared.number, self.local.number
        held = {(shared(values[:width]), local(values[width:])) for values in map(astuple, rows)}
        return join_runs(Run(number, number + 1, part) for number, part in held)

    def row(self, number: int, local: int) -> Row:
        return self.table.row(*self.shared.values[number], *self.local.values[local])

    def unpack(self, runs: Iterable[Run]) -> Iterator[Row]:
        return (self.row(number, run.local) for run in runs for number in range(run.start, run.stop))


class Pool:
    """The rows of every table. Snapshots can be compared only if they share one."""

    def __init__(self) -> None:
        self._tables: dict[str, TablePool[Any]] = {}

    def __getitem__(self, table: Table[Row]) -> TablePool[Row]:
        if table.name not in self._tables:
            self._tables[table.name] = TablePool(table)
        return self._tables[table.name]


def join_runs(runs: Iterable[Run]) -> tuple[Run, ...]:
    """The same rows in as few runs as possible, sorted, so that equal tables have equal runs."""
    joined: list[Run] = []
    for run in sorted(runs):
        if joined and joined[-1].stop == run.start and joined[-1].local == run.local:
            joined[-1] = Run(joined[-1].start, run.stop, run.local)
        else:
            joined.append(run)
    return tuple(joined)
