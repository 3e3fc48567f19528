"""Watches. One is written a little at a time, while other commands use the database."""

from collections.abc import Iterable
from sqlite3 import Connection

import msgspec
from msgspec.structs import astuple

from snapval.state.watches import Flow, Span, Watch
from snapval.store.database import insert, transaction
from snapval.store.views import refresh_views


def begin(db: Connection, change_id: int, start: float, by: str) -> int:
    with transaction(db):
        watch_id = insert(
            db, "_watch", change_id=change_id, taken_by=by, start=start, until=start, alive_at=start, ended=0
        )
        refresh_views(db)
    return watch_id


def update(db: Connection, watch_id: int, news: Watch) -> None:
    """`news` has only the flows and spans that are new or have changed."""
    with transaction(db):
        db.execute(
            "UPDATE _watch SET until = ?, alive_at = ?, ended = ? WHERE id = ?",
            [news.until, news.alive_at, news.ended, watch_id],
        )
        db.executemany(
            "INSERT OR REPLACE INTO _flow VALUES (?, ?, ?, ?)",
            [(watch_id, *flow.key, msgspec.json.encode(flow).decode()) for flow in news.flows],
        )
        db.executemany(
            "INSERT OR REPLACE INTO _span VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [(watch_id, *astuple(span)) for span in news.spans],
        )


def load(db: Connection, change_id: int) -> list[Watch]:
    with transaction(db, writing=False):
        query = "SELECT id, start, until, alive_at, ended FROM _watch WHERE change_id = ? ORDER BY id"
        return [
            Watch(start, until, alive_at, bool(ended), tuple(_flows(db, id_)), _spans(db, id_))
            for id_, start, until, alive_at, ended in db.execute(query, [change_id]).fetchall()
        ]


def _flows(db: Connection, watch_id: int) -> Iterable[Flow]:
    rows = db.execute("SELECT data FROM _flow WHERE watch_id = ?", [watch_id])
    return (msgspec.json.decode(data, type=Flow) for (data,) in rows)


def _spans(db: Connection, watch_id: int) -> tuple[Span, ...]:
    query = "SELECT kind, device, name, start, stop, seconds, note FROM _span WHERE watch_id = ? ORDER BY start"
    return tuple(Span(*row) for row in db.execute(query, [watch_id]))
