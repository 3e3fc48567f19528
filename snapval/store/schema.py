"""The database's tables, as migrations. A released migration is never edited: add another."""

from hashlib import blake2b
from itertools import groupby
from operator import itemgetter

import msgspec
from sqlite_utils import Database, Migrations

from snapval.store.contents import digest_of, ranges_of

APPLICATION_ID = int.from_bytes(b"snpv")

migrations = Migrations("snapval")


@migrations(name="001_snapshots")
def _snapshots(db: Database) -> None:
    statements = f"""
        PRAGMA application_id = {APPLICATION_ID};

        CREATE TABLE _change (
            id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, so a replaced change is told from the new one
            name TEXT NOT NULL UNIQUE,
            title TEXT,
            inventory TEXT NOT NULL,
            plan TEXT NOT NULL
        );
        CREATE TABLE _snapshot (
            id INTEGER PRIMARY KEY,
            change_id INTEGER NOT NULL REFERENCES _change ON DELETE CASCADE,
            number INTEGER NOT NULL,  -- 0 for the baseline, then each post
            taken_at TEXT NOT NULL,
            taken_by TEXT NOT NULL,
            recorded INTEGER NOT NULL,
            result TEXT NOT NULL,  -- before waivers, which are applied when it is read
            marks TEXT NOT NULL,  -- what each finding consists of, for waivers
            written_by TEXT NOT NULL,  -- the release of snapval, for a migration that must mend what one stored
            UNIQUE (change_id, number)
        );
        CREATE TABLE _waiver (
            id INTEGER PRIMARY KEY,
            change_id INTEGER NOT NULL REFERENCES _change ON DELETE CASCADE,
            finding TEXT NOT NULL,
            data TEXT NOT NULL
        );
        CREATE TABLE _device (
            snapshot_id INTEGER NOT NULL REFERENCES _snapshot ON DELETE CASCADE,
            name TEXT NOT NULL,
            position INTEGER NOT NULL,
            platform TEXT NOT NULL,
            unreachable TEXT,
            PRIMARY KEY (snapshot_id, name)
        ) WITHOUT ROWID;
        CREATE TABLE _reading (
            snapshot_id INTEGER NOT NULL REFERENCES _snapshot ON DELETE CASCADE,
            device TEXT NOT NULL,
            table_name TEXT NOT NULL,
            status TEXT NOT NULL,
            reason TEXT NOT NULL,
            content_id INTEGER NOT NULL REFERENCES _content,
            PRIMARY KEY (snapshot_id, device, table_name)
        ) WITHOUT ROWID;

        -- A content is a set of rows. Readings that hold the same rows share one.
        CREATE TABLE _content (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE);
        CREATE TABLE _run (
            content_id INTEGER NOT NULL REFERENCES _content,
            start INTEGER NOT NULL,  -- the shared parts with start <= id < stop...
            stop INTEGER NOT NULL,
            local_id INTEGER NOT NULL,  -- ...each joined to this local part
            PRIMARY KEY (content_id, start, local_id)
        ) WITHOUT ROWID;
        CREATE TABLE _shared (id INTEGER PRIMARY KEY, table_name TEXT NOT NULL, data TEXT NOT NULL);
        CREATE INDEX _shared_by_table ON _shared (table_name);
        CREATE TABLE _local (id INTEGER PRIMARY KEY, table_name TEXT NOT NULL, data TEXT NOT NULL);
        CREATE INDEX _local_by_table ON _local (table_name)
    """
    # One by one, because executescript would commit the migration's transaction.
    for statement in statements.split(";\n"):
        db.execute(statement)
    # Only for the views: without these, "who holds this prefix?" decodes every route of every device.
    for field in ("ip", "mac", "prefix"):
        value = f"json_extract(data, '$.{field}')"
        db.execute(f"CREATE INDEX _shared_by_{field} ON _shared ({value}) WHERE {value} IS NOT NULL")


@migrations(name="002_run_key")
def _run_key(db: Database) -> None:
    """`PRAGMA integrity_check` in SQLite 3.40 takes a column that stands amid those of the key for NULL."""
    for statement in (
        "CREATE TABLE _run_before AS SELECT * FROM _run",
        "DROP TABLE _run",
        """CREATE TABLE _run (
            content_id INTEGER NOT NULL REFERENCES _content,
            start INTEGER NOT NULL,  -- the shared parts with start <= id < stop...
            stop INTEGER NOT NULL,
            local_id INTEGER NOT NULL,  -- ...each joined to this local part
            PRIMARY KEY (content_id, start, stop, local_id)
        ) WITHOUT ROWID""",
        "INSERT INTO _run SELECT * FROM _run_before",
        "DROP TABLE _run_before",
    ):
        db.execute(statement)


@migrations(name="003_stamps")
def _stamps(db: Database) -> None:
    """When each device was read, its recording's digest, and any doubt about it. NULL in earlier snapshots."""
    db.execute("ALTER TABLE _device ADD COLUMN read_at REAL")
    db.execute("ALTER TABLE _device ADD COLUMN digest TEXT")
    db.execute("ALTER TABLE _device ADD COLUMN doubt TEXT")


@migrations(name="004_watches")
def _watches(db: Database) -> None:
    """Times are seconds since the epoch. Replies are not stored: only the spans in which there were none."""
    for statement in (
        """CREATE TABLE _watch (
            id INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, since a watch may outlive its change
            change_id INTEGER NOT NULL REFERENCES _change ON DELETE CASCADE,
            taken_by TEXT NOT NULL,
            start REAL NOT NULL,
            until REAL NOT NULL,
            alive_at REAL NOT NULL,
            ended INTEGER NOT NULL
        )""",
        """CREATE TABLE _flow (
            watch_id INTEGER NOT NULL REFERENCES _watch ON DELETE CASCADE,
            device TEXT NOT NULL,
            name TEXT NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (watch_id, device, name)
        ) WITHOUT ROWID""",
        """CREATE TABLE _span (
            watch_id INTEGER NOT NULL REFERENCES _watch ON DELETE CASCADE,
            kind TEXT NOT NULL,
            device TEXT NOT NULL,
            name TEXT NOT NULL,
            start REAL NOT NULL,
            stop REAL NOT NULL,
            seconds REAL NOT NULL,
            note TEXT NOT NULL,
            PRIMARY KEY (watch_id, kind, device, name, start)
        ) WITHOUT ROWID""",
    ):
        db.execute(statement)


@migrations(name="005_distinct_runs")
def _distinct_runs(db: Database) -> None:
    """Each run once, and a content as ranges of runs: 2,000 leaves hold millions of runs, of which few differ."""
    for statement in (
        "CREATE TEMP TABLE _run_before AS SELECT * FROM _run",
        "DROP TABLE _run",
        """CREATE TABLE _run (
            id INTEGER PRIMARY KEY,
            start INTEGER NOT NULL,  -- the shared parts with start <= id < stop...
            stop INTEGER NOT NULL,
            local_id INTEGER NOT NULL  -- ...each joined to this local part
        )""",
        """CREATE TABLE _holding (
            content_id INTEGER NOT NULL,
            start INTEGER NOT NULL,  -- the runs with start <= id < stop
            stop INTEGER NOT NULL,
            PRIMARY KEY (content_id, start)
        ) WITHOUT ROWID""",
        # Without its reference to _content, for which SQLite searched all readings at each content that was deleted.
        "CREATE TEMP TABLE _reading_before AS SELECT * FROM _reading",
        "DROP TABLE _reading",
        """CREATE TABLE _reading (
            snapshot_id INTEGER NOT NULL REFERENCES _snapshot ON DELETE CASCADE,
            device TEXT NOT NULL,
            table_name TEXT NOT NULL,
            status TEXT NOT NULL,
            reason TEXT NOT NULL,
            content_id INTEGER NOT NULL,
            PRIMARY KEY (snapshot_id, device, table_name)
        ) WITHOUT ROWID""",
        "INSERT INTO _reading SELECT * FROM _reading_before",
        "DROP TABLE _reading_before",
        "DROP INDEX _shared_by_table",
        "DROP INDEX _local_by_table",
    ):
        db.execute(statement)
    _number_runs(db)
    db.execute("DROP TABLE _run_before")
    # As text, since the plugin that declared a view's table may not be loaded.
    joined = "JOIN _holding h ON h.content_id = r.content_id JOIN _run run ON run.id >= h.start AND run.id < h.stop"
    for name, create in db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'view'").fetchall():
        if (new := create.replace("JOIN _run run ON run.content_id = r.content_id", joined)) != create:
            db.execute(f'DROP VIEW "{name}"')
            db.execute(new)


def _number_runs(db: Database) -> None:
    ids: dict[tuple[int, ...], int] = {}
    digests = dict(db.execute("SELECT id, digest FROM _content"))
    for content, rows in groupby(db.execute("SELECT * FROM _run_before ORDER BY rowid"), itemgetter(0)):
        runs = [row[1:] for row in rows]
        if blake2b(msgspec.json.encode(runs), digest_size=16).digest() != digests.get(content):
            continue  # With its old digest and no runs, it is still known to be damaged. The others can be read.
        held = ranges_of([ids.setdefault(run, len(ids) + 1) for run in runs])
        db.conn.executemany("INSERT INTO _holding VALUES (?, ?, ?)", ((content, *each) for each in held))
        db.execute("UPDATE _content SET digest = ? WHERE id = ?", [digest_of(held, sum(map(sum, runs))), content])
    db.conn.executemany("INSERT INTO _run VALUES (?, ?, ?, ?)", ((id_, *run) for run, id_ in ids.items()))


@migrations(name="006_outlines")
def _outlines(db: Database) -> None:
    """The little of each result that later steps need. Earlier snapshots have none, and their result stands in."""
    db.execute(
        """CREATE TABLE _outline (
            snapshot_id INTEGER PRIMARY KEY REFERENCES _snapshot ON DELETE CASCADE,
            data TEXT NOT NULL
        )"""
    )


@migrations(name="007_counters")
def _counters(db: Database) -> None:
    """The digest of each device's counters, with which a later reading may do without its large tables."""
    db.execute("ALTER TABLE _device ADD COLUMN counters TEXT")
