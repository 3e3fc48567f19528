"""Deleting the rows that no snapshot holds any more."""

from sqlite_utils import Database

_STATEMENTS = (
    "DELETE FROM _run WHERE content_id NOT IN (SELECT content_id FROM _reading)",
    "DELETE FROM _content WHERE id NOT IN (SELECT content_id FROM _reading)",
    "DELETE FROM _local WHERE id NOT IN (SELECT local_id FROM _run)",
)


def sweep(db: Database) -> None:
    """Call inside a transaction."""
    for statement in _STATEMENTS:
        db.execute(statement)
    reached = 0
    for start, stop in db.execute("SELECT start, max(stop) FROM _run GROUP BY start ORDER BY start").fetchall():
        if start > reached:
            db.execute("DELETE FROM _shared WHERE id >= ? AND id < ?", [reached, start])
        reached = max(reached, stop)
    db.execute("DELETE FROM _shared WHERE id >= ?", [reached])
