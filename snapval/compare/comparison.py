"""Two snapshots side by side. A table is compared only on the devices that gave it both times."""

from collections import Counter
from operator import attrgetter
from typing import Any

from snapval.compare.groups import Holding, RowGroup, changed_groups
from snapval.compare.releases import with_common_fields
from snapval.compare.rows import RowChange, changed_rows
from snapval.result import TableTotals
from snapval.state import Snapshot
from snapval.state.pool import Memo
from snapval.state.table import Row, Table


class Comparison:
    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        if before.pool is not after.pool:
            raise ValueError("snapshots must share a pool to be compared")
        self.before, self.after = with_common_fields(before, after), with_common_fields(after, before)
        self._changes: dict[str, list[RowChange[Any]]] = {}
        self._groups: dict[str, list[RowGroup[Any]]] = {}

    def comparable(self, device: str, table: Table[Any]) -> bool:
        return self.before.has(device, table) and self.after.has(device, table)

    def devices(self, table: Table[Any]) -> list[str]:
        return [device for device in self.before.devices if self.comparable(device, table)]

    def changes(self, table: Table[Row]) -> list[RowChange[Row]]:
        if table.name not in self._changes:
            self._changes[table.name] = [
                change
                for device in self.devices(table)
                if self.before.reading(device, table).runs != self.after.reading(device, table).runs
                for change in changed_rows(
                    table, device, self.before.rows(device, table), self.after.rows(device, table)
                )
            ]
        return self._changes[table.name]

    def groups(self, table: Table[Row]) -> list[RowGroup[Row]]:
        """The changes of a table with local fields, which would be too many to list row by row."""
        if table.name not in self._groups:
            self._groups[table.name] = changed_groups(self.before, self.after, table)
        return self._groups[table.name]

    def totals(self, table: Table[Any]) -> TableTotals:
        tallies: Counter[tuple[bool, bool]] = Counter()
        if table.local:
            is_held = Memo[Holding, tuple[bool, bool]](attrgetter("is_held"))
            for group in self.groups(table):
                for held, holders in Counter(map(is_held.__getitem__, group.devices.values())).items():
                    tallies[held] += holders * len(group)
        else:
            tallies.update((change.before is not None, change.after is not None) for change in self.changes(table))
        devices = self.devices(table)
        return TableTotals(
            table.name,
            before=_size(self.before, devices, table),
            after=_size(self.after, devices, table),
            added=tallies[False, True],
            removed=tallies[True, False],
            changed=tallies[True, True],
        )


def _size(snapshot: Snapshot, devices: list[str], table: Table[Any]) -> int:
    if table.local:
        return sum(block.size for device in devices for block in snapshot.blocks(device, table))
    return sum(snapshot.reading(device, table).size for device in devices)
