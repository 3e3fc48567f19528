"""Looking up single rows of a large table by their numbers, without unpacking it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Generic

from snapval.state.snapshot import Snapshot
from snapval.state.table import Row, Table


class Holdings(Generic[Row]):
    """Which device holds which row in one snapshot."""

    def __init__(self, snapshot: Snapshot, table: Table[Row]) -> None:
        self.pool = snapshot.pool[table]
        self.runs = {device: snapshot.reading(device, table).runs for device in snapshot.holders(table)}
        self._starts = {device: [run.start for run in runs] for device, runs in self.runs.items()}

    def local(self, device: str, number: int) -> int | None:
        """The local part with which the device holds that row, or None if it does not."""
        index = bisect_right(self._starts.get(device, ()), number) - 1
        return self.runs[device][index].local if index >= 0 and number < self.runs[device][index].stop else None

    def rows(self, device: str, numbers: Iterable[int]) -> list[Row]:
        return [self.pool.row(each, local) for each in numbers if (local := self.local(device, each)) is not None]

    def holders_where(self, test: Callable[[Row], bool]) -> dict[int, list[str]]:
        """For each row, the devices that hold it with a local part that passes the test."""
        passing = {local for local in range(len(self.pool.local.values)) if test(self.pool.row(0, local))}
        found = defaultdict(list)
        for device, runs in self.runs.items():
            for start, stop, local in runs:
                if local in passing:
                    for number in range(start, stop):
                        found[number].append(device)
        return dict(found)
