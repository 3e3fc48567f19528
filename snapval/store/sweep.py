"""Deleting the rows that no snapshot holds any more."""

from sqlite_utils import Database


def sweep(db: Database) -> None:
    """Call inside a transaction."""
    db.execute("DELETE FROM _content WHERE id NOT IN (SELECT content_id FROM _reading)")
    db.execute("DELETE FROM _holding WHERE content_id NOT IN (SELECT id FROM _content)")
    _keep_only(db, "_run", "_holding")
    db.execute("DELETE FROM _local WHERE id NOT IN (SELECT local_id FROM _run)")
    _keep_only(db, "_shared", "_run")


def _keep_only(db: Database, table: str, ranges: str) -> None:
    reached = 0
    for start, stop in db.execute(f"SELECT start, max(stop) FROM {ranges} GROUP BY start ORDER BY start"):
        if start > reached:
            db.execute(f"DELETE FROM {table} WHERE id >= ? AND id < ?", [reached, start])
        reached = max(reached, stop)
    db.execute(f"DELETE FROM {table} WHERE id >= ?", [reached])
