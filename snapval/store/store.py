"""Changes, their snapshots, results and waivers."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from sqlite_utils import Database

from snapval.errors import InputError, SnapvalError, did_you_mean
from snapval.garbage import without_collecting
from snapval.inventory import Inventory
from snapval.judgement import Acceptance, Judgement, Marks, outline
from snapval.plugins import load_all
from snapval.result import Result
from snapval.state import TABLES, Pool, Reading, Snapshot, Status, Table
from snapval.state.watches import Watch
from snapval.store import watches
from snapval.store.contents import DAMAGE
from snapval.store.database import open_database, transaction
from snapval.store.masking import masked_result, masked_snapshot
from snapval.store.rows import ContentIds, contents_of, load_devices, save_devices
from snapval.store.sweep import sweep
from snapval.store.views import refresh_views
from snapval.words import listing

BASELINE = 0


@dataclass(frozen=True)
class Change:
    """What the user gave to `pre`. `post` uses it again."""

    name: str
    title: str | None
    inventory: Inventory
    plan: tuple[str, ...]


@dataclass(frozen=True)
class ChangeEntry:
    name: str
    started_at: datetime
    posts: int
    last_at: datetime


class Store:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._change_ids: dict[str, int] = {}

    @classmethod
    @contextmanager
    def open(cls, path: Path, *, create: bool = False) -> Iterator["Store"]:
        with open_database(path, create=create) as db:
            yield cls(db)

    def changes(self) -> list[ChangeEntry]:
        """Newest first."""
        query = """
            SELECT name, min(CASE number WHEN 0 THEN taken_at END) AS started_at, max(number), max(taken_at)
            FROM _change JOIN _snapshot ON change_id = _change.id
            GROUP BY _change.id ORDER BY started_at DESC, _change.id DESC"""
        with _decoding("the list of changes"):
            return [
                ChangeEntry(name, datetime.fromisoformat(first), posts, datetime.fromisoformat(last))
                for name, first, posts, last in self._db.execute(query)
            ]

    def has_change(self, name: str) -> bool:
        return self._db.table("_change").count_where("name = ?", [name]) > 0

    def change(self, name: str) -> Change:
        query = "SELECT title, inventory, plan FROM _change WHERE id = ?"
        with _decoding(name):
            title, inventory, plan = self._db.execute(query, [self._change_id(name)]).fetchone()
            decode = msgspec.json.decode
            return Change(name, title, decode(inventory, type=Inventory), decode(plan, type=tuple[str, ...]))

    def posts(self, change: str) -> int:
        query = "SELECT max(number) FROM _snapshot WHERE change_id = ?"
        with _decoding(change):
            return int(self._db.execute(query, [self._change_id(change)]).fetchone()[0])

    def add_baseline(self, change: Change, snapshot: Snapshot, judgement: Judgement, *, replace: bool) -> None:
        with transaction(self._db):
            if self.has_change(change.name):
                if not replace:
                    raise already_has_baseline(change.name)
                self._refuse_poorer_baseline(change.name, snapshot)
            self._put_baseline(change, snapshot, judgement)

    def complete_baseline(self, change: Change, snapshot: Snapshot, judgement: Judgement) -> None:
        with transaction(self._db):
            if self.posts(change.name):
                raise SnapvalError(f"another snapval stored a post of {change.name} meanwhile; its baseline is kept")
            self._put_baseline(change, snapshot, judgement)

    def delete(self, changes: Iterable[str]) -> None:
        with transaction(self._db):
            self._db.conn.executemany("DELETE FROM _change WHERE id = ?", [[self._change_id(each)] for each in changes])
            sweep(self._db)
        try:
            self._db.vacuum()
        except sqlite3.OperationalError as error:
            raise SnapvalError(f"the changes are deleted, but the file could not be made smaller: {error}") from error

    def add_post(self, change: str, number: int, snapshot: Snapshot, judgement: Judgement) -> None:
        with transaction(self._db):
            if self.posts(change) != number - 1:
                raise SnapvalError(f"another snapval stored a snapshot of {change} meanwhile; run this one again")
            self._add_snapshot(change, number, snapshot, judgement, self._contents_like(snapshot, change))

    @without_collecting()
    def snapshot(self, change: str, number: int, pool: Pool, only: Collection[Table[Any]] = ()) -> Snapshot:
        """With `only`, the other tables are left out."""
        self.load_plugins(change, number)
        # In one transaction, or a snapshot that is being deleted could be read as one with fewer rows.
        with transaction(self._db, writing=False), _decoding(label(change, number)):
            id_, taken_at, taken_by, recorded = self._snapshot_row(change, number, "id, taken_at, taken_by, recorded")
            devices = load_devices(self._db, int(id_), pool, only)
            return masked_snapshot(Snapshot(pool, devices, datetime.fromisoformat(taken_at), taken_by, bool(recorded)))

    def load_plugins(self, change: str, number: int) -> None:
        """Load the change's plugins only if a table is unknown. `post --checks` may have loaded a copy of them."""
        query = """SELECT DISTINCT table_name FROM _reading WHERE snapshot_id IN (
            SELECT id FROM _snapshot WHERE change_id = ? AND number IN (?, ?))"""
        if any(name not in TABLES for (name,) in self._db.execute(query, [self._change_id(change), BASELINE, number])):
            load_all(self.change(change).inventory.checks.folders)

    def judgement(self, change: str, number: int) -> Judgement:
        id_, result, marks = self._snapshot_row(change, number, "id, result, marks")
        platforms = dict(self._db.execute("SELECT name, platform FROM _device WHERE snapshot_id = ?", [id_]))
        with _decoding(label(change, number)):
            decode = msgspec.json.decode
            return Judgement(
                masked_result(decode(result, type=Result), platforms), decode(marks, type=dict[str, Marks])
            )

    def outlines(self, change: str, first: int, last: int) -> list[Result]:
        """Of the results with these numbers and all between. Reading a thousand costs about as much as one result."""
        query = """SELECT coalesce(data, result) FROM _snapshot LEFT JOIN _outline ON snapshot_id = id
            WHERE change_id = ? AND number BETWEEN ? AND ? ORDER BY number"""
        rows = self._db.execute(query, [self._change_id(change), first, last])
        with _decoding(change):
            results = [msgspec.json.decode(data, type=Result) for (data,) in rows]
        if len(results) != last - first + 1:
            raise _damaged(change)
        return results

    def marks(self, change: str, number: int) -> dict[str, Marks]:
        with _decoding(label(change, number)):
            return msgspec.json.decode(self._snapshot_row(change, number, "marks")[0], type=dict[str, Marks])

    def acceptances(self, change: str) -> list[Acceptance]:
        rows = self._db.execute("SELECT data FROM _waiver WHERE change_id = ? ORDER BY id", [self._change_id(change)])
        with _decoding(f"a waiver of {change}"):
            return [msgspec.json.decode(data, type=Acceptance) for (data,) in rows]

    def add_acceptance(self, change: str, acceptance: Acceptance) -> None:
        with transaction(self._db):
            self._db.table("_waiver").insert(
                {"change_id": self._change_id(change), "finding": acceptance.waiver.finding, "data": _json(acceptance)}
            )

    def replace_acceptance(self, change: str, position: int, acceptance: Acceptance) -> None:
        nth = "SELECT id FROM _waiver WHERE change_id = ? ORDER BY id LIMIT 1 OFFSET ?"
        with transaction(self._db):
            self._db.execute(
                f"UPDATE _waiver SET data = ? WHERE id = ({nth})",
                [_json(acceptance), self._change_id(change), position],
            )

    def begin_watch(self, change: str, start: float, by: str) -> int:
        return watches.begin(self._db, self._change_id(change), start, by)

    def update_watch(self, watch_id: int, news: Watch) -> None:
        try:
            watches.update(self._db, watch_id, news)
        except sqlite3.IntegrityError:
            raise SnapvalError("the change was replaced or pruned while it was watched") from None

    def watches(self, change: str) -> list[Watch]:
        with _decoding(f"a watch of {change}"):
            return watches.load(self._db, self._change_id(change))

    def posts_of_earlier_releases(self, change: str) -> list[int]:
        query = "SELECT number FROM _snapshot WHERE change_id = ? AND number > 0 AND written_by != ? ORDER BY number"
        return [number for (number,) in self._db.execute(query, [self._change_id(change), version("snapval")])]

    def _refuse_poorer_baseline(self, change: str, new: Snapshot) -> None:
        """A baseline cannot be taken again once the work has begun, so a failed collection must not replace it."""
        query = "SELECT device, table_name FROM _reading WHERE snapshot_id = ? AND status = ?"
        lost = set()
        for device, table in self._db.execute(query, [*self._snapshot_row(change, BASELINE, "id"), Status.COLLECTED]):
            # A table with no reading is one that the inventory or the plugins no longer ask for.
            reading = new.devices[device].readings.get(table) if new.reached(device) else Reading(Status.FAILED)
            if reading and reading.status is not Status.COLLECTED:
                lost.add(device)
        if lost:
            raise SnapvalError(
                f"the old baseline of {change} is kept, because the new one lacks all or part of {listing(lost)}; "
                f"to discard it on purpose, run `snapval prune {change}` and then `pre`"
            )

    def _put_baseline(self, change: Change, snapshot: Snapshot, judgement: Judgement) -> None:
        earlier = self._contents_like(snapshot, change.name)  # Those of a replaced change last until the sweep.
        replaced = self._db.execute("DELETE FROM _change WHERE name = ?", [change.name]).rowcount
        self._change_ids.pop(change.name, None)
        self._db.table("_change").insert(
            {
                "name": change.name,
                "title": change.title,
                "inventory": _json(change.inventory),
                "plan": _json(change.plan),
            }
        )
        self._add_snapshot(change.name, BASELINE, snapshot, judgement, earlier)
        if replaced:
            sweep(self._db)

    @without_collecting()
    def _add_snapshot(
        self, change: str, number: int, snapshot: Snapshot, judgement: Judgement, earlier: ContentIds
    ) -> None:
        inserted = self._db.table("_snapshot").insert(
            {
                "change_id": self._change_id(change),
                "number": number,
                "taken_at": snapshot.taken_at.isoformat(),
                "taken_by": snapshot.taken_by,
                "recorded": snapshot.recorded,
                "result": _json(judgement.result),
                "marks": _json(judgement.marks),
                "written_by": version("snapval"),
            }
        )
        id_ = inserted.last_rowid
        assert id_ is not None
        self._db.table("_outline").insert({"snapshot_id": id_, "data": _json(outline(judgement.result))})
        save_devices(self._db, id_, snapshot.devices, snapshot.pool, earlier)
        refresh_views(self._db)

    def _contents_like(self, snapshot: Snapshot, change: str) -> ContentIds:
        """Those of the change's baseline, and of the fabric's newest snapshot, which is known by one of its devices."""
        baseline = "SELECT s.id FROM _snapshot s JOIN _change c ON c.id = change_id WHERE name = ? AND number = ?"
        newest = """SELECT id FROM _snapshot s
            WHERE EXISTS (SELECT 1 FROM _device WHERE snapshot_id = s.id AND name = ?)
            AND EXISTS (SELECT 1 FROM _reading WHERE snapshot_id = s.id) ORDER BY id DESC LIMIT 1"""
        device = next(filter(snapshot.reached, snapshot.devices), "")
        found = [*self._db.execute(baseline, [change, BASELINE]), *self._db.execute(newest, [device])]
        return contents_of(self._db, {id_ for (id_,) in found})

    def _snapshot_row(self, change: str, number: int, columns: str) -> tuple[str, ...]:
        query = f"SELECT {columns} FROM _snapshot WHERE change_id = ? AND number = ?"
        if row := self._db.execute(query, [self._change_id(change), number]).fetchone():
            return tuple(row)
        if number <= self.posts(change):
            raise _damaged(label(change, number))
        raise InputError(f"there is no snapshot {change}@{number}: the last is {label(change, self.posts(change))}")

    def _change_id(self, name: str) -> int:
        if row := self._db.execute("SELECT id FROM _change WHERE name = ?", [name]).fetchone():
            # Otherwise a post could be judged against one baseline and stored under another.
            if self._change_ids.setdefault(name, row[0]) != row[0]:
                raise SnapvalError(f"another snapval replaced the baseline of {name} meanwhile; run this one again")
            return int(row[0])
        hint = did_you_mean(name, (entry.name for entry in self.changes())) or "; `snapval list` shows the changes"
        raise InputError(f"change '{name}' has no baseline{hint}")


def label(change: str, number: int) -> str:
    return f"{change}@{'pre' if number == BASELINE else number}"


def already_has_baseline(change: str) -> InputError:
    return InputError(f"{change} already has a baseline; --resume keeps it, and --replace discards it with its results")


@contextmanager
def _decoding(what: str) -> Iterator[None]:
    """SQLite has no checksums, so a damaged value or a missing row is only found when it is decoded."""
    try:
        yield
    except (msgspec.DecodeError, *DAMAGE) as error:
        raise _damaged(what) from error


def _damaged(what: str) -> SnapvalError:
    return SnapvalError(f"the database is damaged where it holds {what}; restore it from a copy")


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
