"""Views for users of sqlite3 or Datasette. The views are public; the tables under them are not."""

from typing import Any

from sqlite_utils import Database

from snapval.state import TABLES, Table

_SNAPSHOT = "c.name || '@' || CASE s.number WHEN 0 THEN 'pre' ELSE s.number END AS snapshot"
_SNAPSHOTS = "_snapshot s JOIN _change c ON c.id = s.change_id"
"""A CROSS JOIN follows it, so that SQLite picks the wanted snapshots first, and does not search the rows of all."""
_FINDING_COLUMNS = ", ".join(
    f"json_extract(f.value, '$.{name}') AS [{name}]"
    for name in ("id", "class", "severity", "check", "title", "devices", "statement")
)
_WAIVER_COLUMNS = ", ".join(f"json_extract(w.data, '$.waiver.{name}') AS [{name}]" for name in ("by", "at", "reason"))

_FIXED_VIEWS = {
    "snapshots": f"""
        SELECT {_SNAPSHOT}, c.name AS change, c.title, s.number, s.taken_at, s.taken_by, s.recorded,
            json_extract(coalesce(o.data, s.result), '$.verdict') AS verdict_before_waivers
        FROM {_SNAPSHOTS} LEFT JOIN _outline o ON o.snapshot_id = s.id""",
    "readings": f"""
        SELECT {_SNAPSHOT}, d.name AS device, d.platform, r.table_name,
            coalesce(r.status, 'unreachable') AS status,
            CASE WHEN r.status = 'collected' AND r.reason = '[]' THEN ''
                ELSE coalesce(r.reason, d.unreachable) END AS reason
        FROM {_SNAPSHOTS} CROSS JOIN _device d ON d.snapshot_id = s.id
        LEFT JOIN _reading r ON r.snapshot_id = s.id AND r.device = d.name""",
    "findings": f"""
        SELECT {_SNAPSHOT}, {_FINDING_COLUMNS}
        FROM {_SNAPSHOTS}, json_each(s.result, '$.findings') f""",
    "waivers": f"""
        SELECT c.name AS change, w.finding, {_WAIVER_COLUMNS}
        FROM _waiver w JOIN _change c ON c.id = w.change_id""",
    "watches": """
        SELECT c.name AS change, w.id AS watch, w.taken_by, w.start, w.until, w.ended
        FROM _watch w JOIN _change c ON c.id = w.change_id""",
    "watch_spans": """
        SELECT c.name AS change, w.id AS watch, s.kind, s.device, s.name, s.start, s.stop, s.seconds, s.note
        FROM _span s JOIN _watch w ON w.id = s.watch_id JOIN _change c ON c.id = w.change_id""",
}


def refresh_views(db: Database) -> None:
    """Views are derived from the declared tables, so they need no migration when a table or a field is added."""
    existing = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'view'").fetchall())
    for name, query in (_FIXED_VIEWS | {name: _rows_of(table) for name, table in TABLES.items()}).items():
        if existing.get(name) != (create := f'CREATE VIEW "{name}" AS {query.strip()}'):
            db.execute(f'DROP VIEW IF EXISTS "{name}"')
            db.execute(create)


def _rows_of(table: Table[Any]) -> str:
    parts = {field: "shared" if field in table.shared else "local" for field in table.fields}
    columns = ", ".join(f"json_extract({part}.data, '$.{field}') AS [{field}]" for field, part in parts.items())
    return f"""
        SELECT {_SNAPSHOT}, r.device, {columns}
        FROM {_SNAPSHOTS} CROSS JOIN _reading r ON r.snapshot_id = s.id AND r.table_name = '{table.name}'
        JOIN _holding h ON h.content_id = r.content_id JOIN _run run ON run.id >= h.start AND run.id < h.stop
        JOIN _shared shared ON shared.id >= run.start AND shared.id < run.stop
        JOIN _local local ON local.id = run.local_id"""
