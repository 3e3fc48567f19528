"""Watches. One is written a little at a time, while other commands use the database."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import astuple
from sqlite_utils import Database

from snapval.state.watches import Flow, Span, Watch
from snapval.store.database import transaction
from snapval.store.views import refresh_views


def begin(db: Database, change_id: int, start: float, by: str) -> int:
    with transaction(db):
        row = {"change_id": change_id, "taken_by": by, "start": start, "until": start, "alive_at": start, "ended": 0}
        inserted = db.table("_watch").insert(row)
        assert inserted.last_rowid is not None
        watch_id = inserted.last_rowid
        refresh_views(db)
    return watch_id


def update(db: Database, watch_id: int, news: Watch) -> None:
    """`news` has only the flows and spans that are new or have changed."""
    with transaction(db):
        db.execute(
            "UPDATE _watch SET until = ?, alive_at = ?, ended = ? WHERE id = ?",
            [news.until, news.alive_at, news.ended, watch_id],
        )
        db.conn.executemany(
            "INSERT OR REPLACE INTO _flow VALUES (?, ?, ?, ?)",
            [(watch_id, *flow.key, msgspec.json.encode(flow).decode()) for flow in news.flows],
        )
        db.conn.executemany(
            "INSERT OR REPLACE INTO _span VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(watch_id, *astuple(span)) for span in news.spans],
        )


def load(db: Database, change_id: int) -> list[Watch]:
    with transaction(db, writing=False):
        query = "SELECT id, start, until, alive_at, ended FROM _watch WHERE change_id = ? ORDER BY id"
        return [
            Watch(start, until, alive_at, bool(ended), tuple(_flows(db, id_)), _spans(db, id_))
            for id_, start, until, alive_at, ended in db.execute(query, [change_id]).fetchall()
        ]


def _flows(db: Database, watch_id: int) -> Iterable[Flow]:
    rows = db.execute("SELECT data FROM _flow WHERE watch_id = ?", [watch_id])
    return (msgspec.json.decode(data, type=Flow) for (data,) in rows)


def _spans(db: Database, watch_id: int) -> tuple[Span, ...]:
    query = "SELECT kind, device, name, start, stop, seconds, note FROM _span WHERE watch_id = ? ORDER BY start"
    return tuple(Span(*row) for row in db.execute(query, [watch_id]))
