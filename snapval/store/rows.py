"""Moving a snapshot's rows between its pool and the database, which number them differently."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate, chain, compress, count, filterfalse, islice, repeat, starmap
from operator import itemgetter, ne, sub
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple
from sqlite_utils import Database

from snapval.state import TABLES, DeviceState, Pool, Reading, Status, Table
from snapval.state.pool import Numbering, Run, TablePool, join_runs
from snapval.state.snapshot import Stamp
from snapval.store.contents import DAMAGE, Contents, Range, ids_in, merged, ranges_of, save_contents, select

ContentIds = Mapping[str, Collection[int]]
"""By the name of their table."""
_Stored = tuple[str, str, int]
"""A reading's status, reason and content."""
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class _Renumbering:
    """Translates runs from one numbering to another, at a cost that grows with the runs and not the rows."""

    def __init__(self, shared: Mapping[int, int], local: Mapping[int, int]) -> None:
        """`shared` is in the order of its old numbers."""
        self._shared, self._local = shared, local
        # A run is cut at each old number whose new one does not follow that of the number before it.
        steps = map(sub, islice(shared.values(), 1, None), shared.values())
        self._breaks = list(compress(islice(shared, 1, None), map(ne, steps, repeat(1))))

    def pieces(self, run: Run) -> list[Run]:
        start, end, local = run
        shared, breaks, pieces = self._shared, self._breaks, []
        for stop in (*breaks[bisect_right(breaks, start) : bisect_left(breaks, end)], end):
            pieces.append(Run(shared[start], shared[start] + stop - start, self._local[local]))
            start = stop
        return pieces


class _Pieces:
    """The stored runs of one table, each as the runs that it is in the pool."""

    def __init__(self, of_each: list[list[Run]]) -> None:
        self._runs = list(chain.from_iterable(of_each))
        self._firsts = list(accumulate(map(len, of_each), initial=0))
        starts = {(start, local) for start, _, local in self._runs}
        self._continued = [at for at, (_, stop, local) in enumerate(self._runs) if (stop, local) in starts]
        """Where those are that another run could be joined to. A table may have thousands of runs, and few of these."""

    def joined(self, places: list[slice]) -> tuple[Run, ...]:
        spans = [(self._firsts[each.start], self._firsts[each.stop]) for each in places]
        runs = sorted(chain.from_iterable([self._runs[first:stop] for first, stop in spans]))
        continued = self._continued
        for first, stop in spans:
            for at in continued[bisect_left(continued, first) : bisect_left(continued, stop)]:
                index = bisect_left(runs, self._runs[at])
                if len(join_runs(pair := runs[index : index + 2])) < len(pair):
                    return join_runs(runs)
        return tuple(runs)


def contents_of(db: Database, snapshot_ids: Iterable[int]) -> ContentIds:
    found = defaultdict(set)
    for id_ in snapshot_ids:
        for name, content in db.execute("SELECT table_name, content_id FROM _reading WHERE snapshot_id = ?", [id_]):
            found[name].add(content)
    return found


def save_devices(
    db: Database, snapshot_id: int, devices: Mapping[str, DeviceState], pool: Pool, earlier: ContentIds
) -> None:
    """Call inside a transaction.

    Rows are shared with the `earlier` contents. No others are searched, so the database's size costs no time.
    """
    db.conn.executemany(
        "INSERT INTO _device VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                snapshot_id,
                name,
                position,
                state.platform,
                state.unreachable,
                state.stamp.read_at,
                state.stamp.digest,
                state.doubt,
                state.counters,
            )
            for position, (name, state) in enumerate(devices.items())
        ],
    )
    by_table: dict[tuple[str, tuple[str, ...]], dict[str, Reading]] = defaultdict(dict)
    for device, state in devices.items():
        for name, reading in state.readings.items():
            by_table[name, reading.unstored][device] = reading
    stored = []
    for (name, unstored), readings in by_table.items():
        tables = [reading.runs for reading in readings.values()]
        contents = _save_table(db, pool[TABLES[name]], tables, unstored, _to_share(db, earlier.get(name, ())))
        for (device, reading), content in zip(readings.items(), contents, strict=True):
            stored.append((snapshot_id, device, name, reading.status.value, _reason(reading), content))
    db.conn.executemany("INSERT INTO _reading VALUES (?, ?, ?, ?, ?, ?)", sorted(stored))


def load_devices(
    db: Database, snapshot_id: int, pool: Pool, only: Collection[Table[Any]] = ()
) -> dict[str, DeviceState]:
    readings: dict[str, dict[str, Reading]] = defaultdict(dict)
    by_table: dict[str, dict[str, _Stored]] = defaultdict(dict)
    query = "SELECT table_name, device, status, reason, content_id FROM _reading WHERE snapshot_id = ?"
    for name, device, status, reason, content in db.execute(query, [snapshot_id]):
        if not only or TABLES.get(name) in only:
            by_table[name][device] = status, reason, content
    for name, stored in by_table.items():
        loaded = _load_readings(db, name, pool, dict.fromkeys(stored.values()))
        for device, each in stored.items():
            readings[device][name] = loaded[each]
    query = """SELECT name, platform, unreachable, doubt, counters, read_at, digest
        FROM _device WHERE snapshot_id = ? ORDER BY position"""
    devices = {
        name: DeviceState(platform, unreachable, readings[name], Stamp(*stamp), doubt, counters)
        for name, platform, unreachable, doubt, counters, *stamp in db.execute(query, [snapshot_id])
    }
    if readings.keys() - devices.keys():
        raise LookupError("devices are missing")
    return devices


def _to_share(db: Database, ids: Collection[int]) -> Contents:
    """A baseline cannot be taken again, so damage to an earlier snapshot must neither stop it nor pass on to it."""
    try:
        return Contents(db, ids)
    except DAMAGE:
        return Contents(db, ())


def _save_table(
    db: Database, pool: TablePool[Any], tables: list[tuple[Run, ...]], unstored: tuple[str, ...], earlier: Contents
) -> list[int]:
    distinct = set(chain.from_iterable(tables))
    (shared, local), (old_shared, old_local) = _used(distinct), _used(earlier.runs)
    renumbering = _Renumbering(
        _save_parts(db, "_shared", pool.table, pool.shared, ids_in(shared), old_shared, unstored),
        _save_parts(db, "_local", pool.table, pool.local, ids_in(local), old_local, unstored),
    )
    pieces = {run: renumbering.pieces(run) for run in distinct}
    return save_contents(
        db, (join_runs(chain.from_iterable(map(pieces.__getitem__, each))) for each in tables), earlier
    )


def _load_readings(db: Database, name: str, pool: Pool, stored: Collection[_Stored]) -> dict[_Stored, Reading]:
    if (table := TABLES.get(name)) is None:
        return dict.fromkeys(stored, Reading(Status.FAILED, "the plugin that declares it is not installed"))
    contents = Contents(db, {content for *_, content in stored})
    shared, local = _used(contents.runs)
    try:
        renumbering = _Renumbering(
            _load_parts(db, "_shared", table, pool[table].shared, shared),
            _load_parts(db, "_local", table, pool[table].local, local),
        )
    except msgspec.ValidationError as error:
        return dict.fromkeys(stored, Reading(Status.FAILED, f"its rows are no longer as declared ({error})"))
    pieces = _Pieces(list(map(renumbering.pieces, contents.runs)))
    readings = {}
    for status, reason, content in stored:
        places = contents.places[content]
        runs = pieces.joined(places)
        unstored = _unstored(db, table, contents.runs[places[0].start]) if places else ()
        readings[status, reason, content] = _reading(Status(status), reason, runs, unstored)
    return readings


def _unstored(db: Database, table: Table[Any], run: Run) -> tuple[str, ...]:
    """The fields that the table did not have when a content was stored. One release stored all of its runs."""
    query = "SELECT data FROM _shared WHERE id = ? UNION ALL SELECT data FROM _local WHERE id = ?"
    stored = {name for (data,) in db.conn.execute(query, [run.start, run.local]) for name in _FIELDS.decode(data)}
    return tuple(name for name in table.fields if name not in stored)


def _reason(reading: Reading) -> str:
    """For a collected table, the `reason` column lists the helper commands that were missing."""
    return reading.reason if reading.without is None else msgspec.json.encode(reading.without).decode()


def _reading(status: Status, reason: str, runs: tuple[Run, ...], unstored: tuple[str, ...]) -> Reading:
    if status is Status.COLLECTED and reason:
        return Reading(status, "", runs, msgspec.json.decode(reason, type=tuple[str, ...]), unstored)
    return Reading(status, reason, runs, None, unstored)


@cache
def _part_type(table: Table[Any], part: str) -> type[msgspec.Struct]:
    """A part is stored as JSON with its field names, so a field added later reads as its default."""
    fields = [each for each in msgspec.structs.fields(table.row) if (each.name in table.shared) == (part == "_shared")]
    return msgspec.defstruct(
        part, [(each.name, each.type) if each.required else (each.name, each.type, each.default) for each in fields]
    )


def _used(runs: Collection[Run]) -> tuple[Sequence[Range], Sequence[Range]]:
    """The numbers of the shared parts, and of the local parts, that these runs refer to."""
    return merged(map(itemgetter(0, 1), runs)), ranges_of({run.local for run in runs})


def _save_parts(
    db: Database,
    part: str,
    table: Table[Any],
    numbering: Numbering,
    used: list[int],
    earlier: Sequence[Range],
    unstored: tuple[str, ...],
) -> dict[int, int]:
    """Fields that an earlier release did not store stay out, or their defaults would pass for the device's values."""
    stored = dict(select(db, "data, id", part, earlier))
    last = db.execute(f"SELECT coalesce(max(id), 0) FROM {part}").fetchone()[0]
    parts: Iterable[Any] = starmap(_part_type(table, part), map(numbering.values.__getitem__, used))
    if unstored:
        parts = ({name: value for name, value in asdict(each).items() if name not in unstored} for each in parts)
    texts = list(map(bytes.decode, map(msgspec.json.encode, parts)))
    new = dict(zip(dict.fromkeys(filterfalse(stored.__contains__, texts)), count(last + 1)))
    db.conn.executemany(f"INSERT INTO {part} VALUES (?, ?, ?)", zip(new.values(), repeat(table.name), new))
    stored.update(new)
    return dict(zip(used, map(stored.__getitem__, texts), strict=True))


def _load_parts(
    db: Database, part: str, table: Table[Any], numbering: Numbering, used: Sequence[Range]
) -> dict[int, int]:
    decode = msgspec.json.Decoder(_part_type(table, part)).decode
    numbers = numbering.numbers(map(astuple, map(decode, map(itemgetter(0), select(db, "data", part, used)))))
    if len(numbers) != sum(stop - start for start, stop in used):
        raise LookupError(f"rows of {table.name} are missing")
    return dict(zip(ids_in(used), numbers, strict=True))
