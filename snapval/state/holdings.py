"""Looking up single rows of a large table by their numbers, without unpacking it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Generic

from snapval.state.blocks import Block
from snapval.state.snapshot import Snapshot
from snapval.state.table import Row, Table


class Holdings(Generic[Row]):
    """Which device holds which row in one snapshot."""

    def __init__(self, snapshot: Snapshot, table: Table[Row]) -> None:
        self._snapshot, self._table = snapshot, table
        self.pool = snapshot.pool[table]
        self.runs = {device: snapshot.reading(device, table).runs for device in snapshot.holders(table)}

    @cached_property
    def blocks(self) -> dict[str, tuple[Block, ...]]:
        return {device: self._snapshot.blocks(device, self._table) for device in self.runs}

    def local(self, device: str, number: int) -> int | None:
        """The local part with which the device holds that row, or None if it does not."""
        runs = self.runs.get(device, ())
        if index := bisect_left(runs, (number + 1,)):
            _, stop, local = runs[index - 1]
            if number < stop:
                return local
        return None

    def locals(self, device: str, numbers: Iterable[int]) -> tuple[int | None, ...]:
        return tuple([self.local(device, each) for each in numbers])

    def rows(self, device: str, numbers: Iterable[int]) -> list[Row]:
        return [self.pool.row(each, local) for each in numbers if (local := self.local(device, each)) is not None]

    def holders_where(self, test: Callable[[Row], bool]) -> dict[int, list[str]]:
        """For each row, the devices that hold it with a local part that passes the test."""
        found = defaultdict(list)
        for device, runs in self._snapshot.runs_where(self._table, test).items():
            for start, stop, _ in runs:
                for number in range(start, stop):
                    found[number].append(device)
        return dict(found)
