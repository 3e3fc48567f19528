"""Contents: a device's table in the database, as a few ranges of the ids of runs."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import accumulate, chain, starmap
from typing import Any

import msgspec
from sqlite_utils import Database

from snapval.state.pool import Memo, Run, spans_of

Range = tuple[int, int]
"""The ids from `start` up to but not including `stop`."""

DAMAGE = (LookupError, TypeError, ValueError)
"""What a missing row or a damaged value raises, once it is used."""


def ranges_of(ids: Iterable[int]) -> tuple[Range, ...]:
    return tuple((first, last + 1) for first, last in spans_of(ids))


def merged(ranges: Iterable[Range]) -> list[Range]:
    """The same ids in as few ranges as possible, in order."""
    result: list[Range] = []
    for start, stop in sorted(set(ranges)):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(stop, result[-1][1])
        else:
            result.append((start, stop))
    return result


def ids_in(ranges: Iterable[Range]) -> list[int]:
    return list(chain.from_iterable(starmap(range, ranges)))


def select(db: Database, columns: str, table: str, ranges: Iterable[Range]) -> Iterator[Any]:
    query = f"SELECT {columns} FROM {table} WHERE id >= ? AND id < ? ORDER BY id"
    return chain.from_iterable(db.conn.execute(query, each) for each in ranges)


def digest_of(held: Sequence[Range], checksum: int) -> bytes:
    """Names a content. `checksum` is the sum of all numbers in its runs, which shows damage to one of them."""
    return blake2b(msgspec.json.encode([held, checksum] if held else []), digest_size=16).digest()


class Contents:
    """Some contents of one table, with each of their runs once. Raises one of `DAMAGE` unless all are whole."""

    def __init__(self, db: Database, ids: Collection[int]) -> None:
        among = [msgspec.json.encode(list(ids)).decode()]
        held: dict[int, list[Range]] = {content: [] for content in ids}
        query = "SELECT * FROM _holding WHERE content_id IN (SELECT value FROM json_each(?)) ORDER BY content_id, start"
        for content, start, stop in db.execute(query, among):
            held[content].append((start, stop))
        rows = list(select(db, "id, start, stop, local_id", "_run", merged(chain.from_iterable(held.values()))))
        self.run_ids: list[int] = [row[0] for row in rows]
        self.runs = [Run._make(row[1:]) for row in rows]
        self.places = {content: self._places(ranges) for content, ranges in held.items()}
        """For each content, where its runs are in `runs`."""
        query = "SELECT id, digest FROM _content WHERE id IN (SELECT value FROM json_each(?))"
        self._verify(held, dict(db.execute(query, among)))

    def _places(self, ranges: Iterable[Range]) -> list[slice]:
        ids = self.run_ids
        return [slice(bisect_left(ids, start), bisect_left(ids, stop)) for start, stop in ranges]

    def _verify(self, held: Mapping[int, Sequence[Range]], digests: Mapping[int, bytes]) -> None:
        sums = list(accumulate(map(sum, self.runs), initial=0))
        for content, ranges in held.items():
            checksum = sum(sums[each.stop] - sums[each.start] for each in self.places[content])
            if digest_of(ranges, checksum) != digests[content]:
                raise ValueError("the runs do not match their digest")


def save_contents(db: Database, tables: Iterable[Sequence[Run]], earlier: Contents) -> list[int]:
    """The id of each table's content. Runs are numbered as first met, unless they are among the earlier ones."""
    first: int = db.execute("SELECT coalesce(max(id), 0) + 1 FROM _run").fetchone()[0]
    new: list[tuple[int, int, int, int]] = []
    sums = dict(zip(earlier.run_ids, map(sum, earlier.runs), strict=True))

    def add(run: Run) -> int:
        new.append((id_ := first + len(new), *run))
        sums[id_] = sum(run)
        return id_

    run_ids = Memo(add)
    run_ids.update(zip(earlier.runs, earlier.run_ids, strict=True))
    held = (set(map(run_ids.__getitem__, runs)) for runs in tables)
    contents = [_save_content(db, ranges_of(ids), sum(map(sums.__getitem__, ids))) for ids in held]
    db.conn.executemany("INSERT INTO _run VALUES (?, ?, ?, ?)", new)
    return contents


def _save_content(db: Database, held: Sequence[Range], checksum: int) -> int:
    digest = digest_of(held, checksum)
    if found := db.conn.execute("SELECT id FROM _content WHERE digest = ?", [digest]).fetchone():
        return int(found[0])
    content = db.conn.execute("INSERT INTO _content (digest) VALUES (?)", [digest]).lastrowid
    assert content is not None
    db.conn.executemany("INSERT INTO _holding VALUES (?, ?, ?)", ((content, *each) for each in held))
    return content
