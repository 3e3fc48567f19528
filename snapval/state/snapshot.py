"""All that was read from a fabric at one time, with what could not be read and why."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any

from snapval.state.attachments import ATTACHED
from snapval.state.blocks import Block, in_blocks
from snapval.state.pool import Memo, Part, Pool, Run, TablePool
from snapval.state.table import Row, Table

NOT_RECORDED = "the recording is older than the command"
NOT_IN_BASELINE = "the release that took the baseline did not read it"
"""The reasons for a table that was never asked for. That is no gap, whatever the other snapshot has."""
UNRECORDED_MARK = " (not recorded)"
"""Follows such a helper command in `Reading.without`."""
FAILED_MARK = " (failed)"
"""Follows a helper command that the device has, and that failed. That is a gap, even if it fails in both snapshots."""
CUT_OFF = "was cut off before its end"
"""Follows a command in the reason why its table failed. Another try may succeed."""


class Status(StrEnum):
    """An empty table and a table that could not be read are different things."""

    COLLECTED = "collected"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"
    STOPPED = "stopped"
    """The daemon that keeps the table is not running, which is evidence of a fault."""


@dataclass(frozen=True)
class Reading:
    """One table of one device."""

    status: Status
    reason: str = ""
    runs: tuple[Run, ...] = ()
    without: tuple[str, ...] | None = None
    """The helper commands that a collected table was read without. None if that is not known."""
    unstored: tuple[str, ...] = ()
    """The fields that were added to the table after this reading was stored."""

    @property
    def size(self) -> int:
        return sum(run.stop - run.start for run in self.runs)

    @property
    def never_asked(self) -> bool:
        return self.reason in (NOT_RECORDED, NOT_IN_BASELINE)


class LeftOut(Reading):
    """Stands in for a table that was thought not to be needed. It remembers if what it holds is looked into."""

    missed = False

    def __getattribute__(self, name: str) -> Any:
        if name in ("status", "reason", "runs", "without"):
            object.__setattr__(self, "missed", True)
        return super().__getattribute__(name)


@dataclass(frozen=True)
class Stamp:
    """Tells one reading of a device from another."""

    read_at: float | None = None
    """When the device last answered, in seconds since the epoch, by the clock of the machine that asked."""
    digest: str | None = None
    """Of the files, if the reading came from a recording."""


@dataclass(frozen=True)
class DeviceState:
    platform: str
    unreachable: str | None = None
    """Why the device could not be read at all."""
    readings: Mapping[str, Reading] = field(default_factory=dict)
    stamp: Stamp = field(default=Stamp(), compare=False)
    doubt: str | None = None
    """Why the readings verify nothing, though they can be compared. It is a gap."""
    counters: str | None = field(default=None, compare=False)
    """A digest of the platform's counters, read before the tables that they cover."""
    reused: tuple[str, ...] = field(default=(), compare=False)
    """The tables that were taken from the reading before, since the counters were the same. It is not stored."""


@dataclass(frozen=True)
class Snapshot:
    pool: Pool
    devices: Mapping[str, DeviceState]
    taken_at: datetime
    taken_by: str
    recorded: bool = False

    def reading(self, device: str, table: Table[Any]) -> Reading:
        state = self.devices.get(device)
        if state is None:
            return Reading(Status.FAILED, "not in the inventory")
        if state.unreachable:
            return Reading(Status.FAILED, state.unreachable)
        return state.readings.get(table.name) or Reading(Status.UNSUPPORTED, f"not collected on {state.platform}")

    @property
    def attached(self) -> set[str]:
        """The entries that hold the rows of attached files."""
        return {name for name, state in self.devices.items() if state.platform == ATTACHED}

    def reached(self, device: str) -> bool:
        return device in self.devices and not self.devices[device].unreachable

    def has(self, device: str, table: Table[Any]) -> bool:
        state = self.devices.get(device)
        reading = state.readings.get(table.name) if state and not state.unreachable else None
        return reading is not None and reading.status is Status.COLLECTED

    def holders(self, table: Table[Any]) -> list[str]:
        """The devices from which the table was collected."""
        return [device for device in self.devices if self.has(device, table)]

    def rows(self, device: str, table: Table[Row]) -> Iterator[Row]:
        """No rows if the table was not collected. Use `has` to tell that from an empty table."""
        return self.pool[table].unpack(self.reading(device, table).runs)

    def all_rows(self, table: Table[Row]) -> Iterator[tuple[str, Row]]:
        return ((device, row) for device in self.devices for row in self.rows(device, table))

    def blocks(self, device: str, table: Table[Any]) -> tuple[Block, ...]:
        """Its runs, for work that is done once for all the devices that have the same."""
        if (blocks := self._blocks.get((device, table))) is None:
            blocks = self._blocks[device, table] = in_blocks(self.pool[table], self.reading(device, table).runs)
        return blocks

    @cached_property
    def _blocks(self) -> dict[tuple[str, Table[Any]], tuple[Block, ...]]:
        return {}

    @cached_property
    def _left_out(self) -> set[str]:
        """A search of these tables must look at each device, even if the pool has nothing that it seeks."""
        readings = (each for state in self.devices.values() for each in state.readings.items())
        return {table for table, reading in readings if isinstance(reading, LeftOut)}

    @cached_property
    def derived(self) -> dict[object, Any]:
        """What others have worked out from this snapshot alone, by the function that did."""
        return {}

    def distinct_runs(self, table: Table[Any], devices: Iterable[str] | None = None) -> set[Run]:
        holders = self.devices if devices is None else devices
        blocks = dict.fromkeys(chain.from_iterable(self.blocks(device, table) for device in holders))
        return set[Run]().union(*(block.runs for block in blocks))

    def distinct_rows(self, table: Table[Row], devices: Iterable[str] | None = None) -> Iterator[Row]:
        """Each shared part once, with the local part of any one holder. The cost does not grow with the holders."""
        return self.pool[table].unpack(_without_overlaps(self.distinct_runs(table, devices)))

    def distinct_values(self, table: Table[Any], *fields: str) -> set[tuple[Any, ...]]:
        """The values that rows have together in two or more shared fields. No row is made for that."""
        return set(map(itemgetter(1), values_in(self.pool[table], self.distinct_runs(table), *fields)))

    def runs_where(self, table: Table[Row], test: Callable[[Row], object]) -> dict[str, list[Run]]:
        """By device, the runs whose local part passes the test. A part is tested only once."""
        pool = self.pool[table]
        passing = {local for local in range(len(pool.local.values)) if test(pool.row(0, local))}
        of_block = Memo[Block, list[Run]](lambda block: [run for run in block.runs if run.local in passing])
        return {
            device: runs
            for device in (self.holders(table) if passing or table.name in self._left_out else ())
            if (runs := list(chain.from_iterable(map(of_block.__getitem__, self.blocks(device, table)))))
        }

    def holds(self, device: str, table: Table[Any], shared: Part) -> bool:
        """Whether the device has a row with these values of the shared fields."""
        number, runs = self.pool[table].shared.find(shared), self.reading(device, table).runs
        if number is None:
            return False
        index = bisect_right(runs, number, key=lambda run: run.start)
        return index > 0 and number < runs[index - 1].stop

    def rows_where(self, table: Table[Row], field: str, value: object) -> Iterator[tuple[str, Row]]:
        """Each device's rows with that value in a shared field, without unpacking any other."""
        pool, position = self.pool[table], table.shared.index(field)
        numbers = [number for number, values in enumerate(pool.shared.values) if values[position] == value]

        def rows_in(block: Block) -> list[Row]:
            inside = ((run, bisect_left(numbers, run.start), bisect_left(numbers, run.stop)) for run in block.runs)
            return [
                pool.row(number, run.local) for run, first, following in inside for number in numbers[first:following]
            ]

        of_block = Memo(rows_in)
        for device in self.devices if numbers or table.name in self._left_out else ():
            yield from (
                (device, row) for row in chain.from_iterable(map(of_block.__getitem__, self.blocks(device, table)))
            )

    def run_samples(self, device: str, table: Table[Row]) -> Iterator[tuple[Row, Run]]:
        """The first row of each run, for looking at local fields without unpacking every row."""
        pool = self.pool[table]
        return ((pool.row(run.start, run.local), run) for run in self.reading(device, table).runs)

    def updated(self, devices: Mapping[str, DeviceState]) -> "Snapshot":
        return replace(self, devices={**self.devices, **devices})


def values_in(pool: TablePool[Any], runs: Iterable[Run], *fields: str) -> Iterator[tuple[int, Any]]:
    """The number of each row in the runs, in order, with its values of two or more shared fields."""
    values, chosen = pool.shared.values, itemgetter(*map(pool.table.shared.index, fields))
    spans = (enumerate(map(chosen, values[start:stop]), start) for start, stop, _ in _without_overlaps(runs))
    return chain.from_iterable(spans)


def _without_overlaps(runs: Iterable[Run]) -> Iterator[Run]:
    reached = 0
    for start, stop, local in sorted(runs):
        if stop > reached:
            yield Run(max(start, reached), stop, local)
            reached = stop
