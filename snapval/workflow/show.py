"""One table of a stored snapshot."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from operator import add, call, itemgetter
from typing import Any

import msgspec

from snapval.errors import InputError, did_you_mean
from snapval.rows import Cell, Rows
from snapval.state import TABLES, THROUGHPUT, Pool, Snapshot, Table
from snapval.state.matching import mentions
from snapval.state.pool import Memo, Part, Run, TablePool
from snapval.store import Store
from snapval.words import matching
from snapval.workflow.common import PathLike, database_path, find_snapshot

_Held = tuple[tuple[str, ...], Sequence[Run]]
"""The values of the columns that come before the table's own, and the rows that have them."""


def show(
    snapshot: str,
    table: str,
    *,
    device: str = "*",
    match: Sequence[str] = (),
    changed_since: str | None = None,
    db: PathLike | None = None,
) -> Rows:
    """One table of a snapshot. With `changed_since`, only the rows that differ from that snapshot's, both ways.

    With `match`, only those that have each of these names as a value, or as a word of one.
    """
    match, pool = (match,) if isinstance(match, str) else tuple(match), Pool()
    with Store.open(database_path(db)) as store:
        wanted = [find_snapshot(store, each) for each in ([changed_since] if changed_since else []) + [snapshot]]
        for each in wanted:
            store.load_plugins(*each)  # They declare tables.
        if (declared := TABLES.get(table)) is None:
            hint = did_you_mean(table, TABLES) or f"; the tables are {', '.join(sorted(TABLES))}"
            raise InputError(f"there is no table '{table}'{hint}")
        snapshots = [store.snapshot(*each, pool, [declared]) for each in wanted]
    devices = _devices(snapshots, snapshot, device, declared)
    unread = {
        name: f"{name}: {each.reading(name, declared).reason}"
        for each in snapshots
        for name in devices
        if not each.has(name, declared)
    }
    if changed_since:
        held = list(_changed(snapshots[0], snapshots[1], declared, set(devices), match))
        return Rows(
            ("device", "side", *declared.fields), _Cells(snapshots[0].pool[declared], held), list(unread.values())
        )
    held = [((name,), snapshots[0].reading(name, declared).runs) for name in devices]
    return Rows(("device", *declared.fields), _Cells(snapshots[0].pool[declared], held, match), list(unread.values()))


def _devices(snapshots: Sequence[Snapshot], label: str, pattern: str, table: Table[Any]) -> list[str]:
    known = {**snapshots[-1].devices, **snapshots[0].devices}
    if not (devices := matching(pattern, known)):
        raise InputError(f"no device of {label} matches '{pattern}'{did_you_mean(pattern, known)}")
    # Attached files and devices are not expected to have each other's tables.
    files = {name for each in snapshots for name in each.attached}
    holders = [name for name in devices if table.name in known[name].readings]
    if not holders:
        return devices
    if table is THROUGHPUT or files.issuperset(holders):
        return holders
    return [name for name in devices if table.name in known[name].readings or name not in files]


def _changed(
    before: Snapshot, after: Snapshot, table: Table[Any], devices: set[str], match: Sequence[str]
) -> Iterator[_Held]:
    from snapval.compare import Comparison
    from snapval.compare.rows import changed_rows

    comparison, pool = Comparison(before, after), before.pool[table]

    def run_of(row: Any) -> list[Run]:
        shared, local = pool.shared.find(table.shared_part(row)), pool.local.find(table.local_part(row))
        assert shared is not None and local is not None
        return [Run(shared, shared + 1, local)]

    for device in filter(devices.__contains__, comparison.devices(table)):
        old, new = (set(each.reading(device, table).runs) for each in (comparison.before, comparison.after))
        sides = (device, "before"), (device, "after")
        for change in changed_rows(table, device, pool.unpack(sorted(old - new)), pool.unpack(sorted(new - old))):
            both = zip(sides, (change.before, change.after), strict=True)
            rows = [(side, row) for side, row in both if row is not None]
            if any(mentions(row, match) for _, row in rows):
                yield from ((side, run_of(row)) for side, row in rows)


@dataclass(frozen=True)
class _Cells:
    """Makes the cells of each shared and each local part once, however many devices hold it."""

    pool: TablePool[Any]
    held: Sequence[_Held]
    match: Sequence[str] = ()
    """The names that a row must mention."""

    def __call__(self, makers: Sequence[Callable[[Any], Cell]], *, sample: bool = False) -> Iterator[Sequence[Cell]]:
        return chain.from_iterable(self._by_run(makers, sample))

    def _by_run(self, makers: Sequence[Callable[[Any], Cell]], sample: bool) -> Iterator[Iterable[Sequence[Cell]]]:
        table, added = self.pool.table, len(makers) - len(self.pool.table.fields)
        maker_of = dict(zip(table.fields, makers[added:], strict=True))
        shared = Memo(partial(_cells_of, self.pool.shared.values, [maker_of[name] for name in table.shared]))
        local = Memo(partial(_cells_of, self.pool.local.values, [maker_of[name] for name in table.rest]))
        leading = Memo[tuple[str, ...], tuple[Cell, ...]](lambda values: tuple(map(call, makers, values)))
        # A row is joined from its shared, local and leading cells, and then put in the order of the columns.
        stored = (*table.shared, *table.rest)
        in_order = itemgetter(*range(len(stored), len(makers)), *map(stored.index, table.fields))
        numbers_of, seen = self._matching(), set[Run]()
        for values, runs in self.held:
            for run in runs:
                if (sample and run in seen and values in leading) or not (numbers := numbers_of(run)):
                    continue
                seen.add(run)
                rest = local[run.local] + leading[values]
                yield map(in_order, map(add, map(shared.__getitem__, numbers), repeat(rest)))

    def _matching(self) -> Callable[[Run], Sequence[int]]:
        """Gives the shared parts of a run that mention each name that its local part does not."""
        shared, local = self.pool.shared.values, self.pool.local.values
        lacking = Memo[int, tuple[str, ...]](
            lambda number: tuple(name for name in self.match if not mentions(local[number], [name]))
        )
        tests = Memo[tuple[str, ...], Memo[int, bool]](
            lambda names: Memo(lambda number: mentions(shared[number], names))
        )

        def numbers_of(run: Run) -> Sequence[int]:
            numbers, names = range(run.start, run.stop), lacking[run.local]
            return list(filter(tests[names].__getitem__, numbers)) if names else numbers

        return numbers_of


def _cells_of(parts: Sequence[Part], makers: Sequence[Callable[[Any], Cell]], number: int) -> tuple[Cell, ...]:
    """The values are as JSON has them: lists for tuples, and dictionaries for the structures inside."""
    return tuple(map(call, makers, msgspec.json.decode(msgspec.json.encode(parts[number]))))
