"""Opening the database file, and writing to it whole or not at all."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlite_utils import Database

from snapval.errors import InputError, SnapvalError
from snapval.store.schema import APPLICATION_ID, migrations

BUSY_SECONDS = 120
"""How long to wait for another snapval's write. Collection holds no lock, so this is one snapshot's insert."""


@contextmanager
def open_database(path: Path, *, create: bool) -> Iterator[Database]:
    """Without `create`, a mistyped path is an error and leaves no empty file behind."""
    if not path.is_file():
        if path.exists():
            raise InputError(f"{path} is not a file")
        if not create:
            raise InputError(f"there is no database at {path}; `snapval pre` makes one, and --db names another")
        try:
            path.touch(mode=0o600)  # It will hold configurations.
        except OSError as error:
            raise InputError(f"cannot create the database {path}: {error.strerror}") from None
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
            db = Database(connection, execute_plugins=False)
            _refuse_strangers(db, path, may_be_empty=create)
            if migrations.pending(db):
                with transaction(db):
                    migrations.apply(db)
            db.execute("PRAGMA foreign_keys = ON")
            yield db
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise InputError(f"{path} is not a snapval database") from None
        raise SnapvalError(f"database {path}: {error}") from error


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    # IMMEDIATE, because a transaction that reads first fails at once, without waiting, if another is writing.
    db.conn.execute("BEGIN IMMEDIATE")
    with db.conn:
        yield


def _refuse_strangers(db: Database, path: Path, *, may_be_empty: bool) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        if db.table_names() or not may_be_empty:
            raise InputError(f"{path} is not a snapval database")
        return
    applied = [migration.name for migration in migrations.applied(db)]
    # `pending` on an empty database lists every migration that this release knows.
    known = [migration.name for migration in migrations.pending(Database(memory=True, execute_plugins=False))]
    if unknown := [name for name in applied if name not in known]:
        raise InputError(
            f"{path} was written by a newer snapval: its schema is {unknown[-1]}, and this release knows {known[-1]}"
        )
