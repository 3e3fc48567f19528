"""Opening and migrating the database file, and transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sqlite_utils import Database

from snapval.errors import InputError, SnapvalError
from snapval.store.schema import APPLICATION_ID, migrations

BUSY_SECONDS = 120
"""How long to wait for another snapval's write. Collection holds no lock, so this is one snapshot's insert."""
_CANNOT_WRITE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR_WRITE")
"""The file or its folder is read-only, or its disk or quota is full."""


@contextmanager
def open_database(path: Path, *, create: bool) -> Iterator[Database]:
    """Without `create`, a mistyped path is an error and leaves no empty file behind."""
    if not path.exists():
        if not create:
            raise InputError(f"there is no database at {path}; `snapval pre` makes one, and --db names another")
        try:
            path.touch(mode=0o600)  # It will hold configurations.
        except OSError as error:
            raise InputError(f"cannot create the database {path}: {error.strerror}") from None
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if not os.access(path, os.R_OK):
        raise InputError(f"cannot read the database {path}: permission denied")
    try:
        with ExitStack() as stack:
            # A relative path could be SQLite's special name `:memory:`.
            db = stack.enter_context(_connect(path.absolute()))
            # In one transaction, so that another snapval cannot create the schema between these queries.
            with transaction(db, writing=False):
                _read_schema(db, path)
                _refuse_other_databases(db, path, may_be_empty=create)
                outdated = bool(migrations.pending(db))
            if outdated:
                db = _migrated(db, path, stack)
            db.execute("PRAGMA foreign_keys = ON")
            yield db
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from error


def _explained(error: sqlite3.DatabaseError, path: Path) -> SnapvalError:
    name = _name_of(error)
    if name == "SQLITE_NOTADB":
        return InputError(f"{path} is not a snapval database")
    if name.startswith("SQLITE_CORRUPT") or str(error).startswith("Could not decode"):
        return _damaged(path)
    if name == "SQLITE_BUSY":
        return SnapvalError(f"database {path} is locked: another program has held it for {BUSY_SECONDS} seconds")
    return SnapvalError(f"database {path}: {error}")


def _name_of(error: sqlite3.DatabaseError) -> str:
    return getattr(error, "sqlite_errorname", "")


def _damaged(path: Path) -> SnapvalError:
    return SnapvalError(f"database {path} is damaged; restore it from a copy")


def _read_schema(db: Database, path: Path) -> None:
    try:
        db.execute("SELECT count(*) FROM sqlite_master")
    except UnicodeDecodeError:  # SQLite's message quotes the damaged bytes, which Python cannot decode.
        raise _damaged(path) from None


@contextmanager
def transaction(db: Database, *, writing: bool = True) -> Iterator[None]:
    # IMMEDIATE, because a transaction that reads first fails at once, without waiting, if another is writing.
    db.conn.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
    with db.conn:
        yield


@contextmanager
def _connect(path: Path | str) -> Iterator[Database]:
    with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
        yield Database(connection, execute_plugins=False)


def _migrated(db: Database, path: Path, stack: ExitStack) -> Database:
    status = path.stat()
    if not status.st_size and status.st_mode & 0o077:  # An empty file that the user made has the mode of their umask.
        with suppress(PermissionError):
            path.chmod(0o600)
    try:
        _migrate(db)
    except sqlite3.OperationalError as error:
        if not (status.st_size and _name_of(error).startswith(_CANNOT_WRITE)):
            raise
        return stack.enter_context(_migrated_copy(db, error))
    return db


def _migrate(db: Database) -> None:
    with transaction(db):
        migrations.apply(db)


@contextmanager
def _migrated_copy(db: Database, obstacle: sqlite3.OperationalError) -> Iterator[Database]:
    """A database that cannot be migrated in place is read through a temporary copy. A write raises the obstacle."""
    with _connect("") as copy:  # SQLite's name for a private file that it deletes on closing.
        db.conn.backup(copy.conn)
        _migrate(copy)
        copy.execute("PRAGMA query_only = ON")
        try:
            yield copy
        except sqlite3.OperationalError as error:
            if _name_of(error) == "SQLITE_READONLY":
                raise obstacle from None
            raise


def _refuse_other_databases(db: Database, path: Path, *, may_be_empty: bool) -> None:
    if (application := db.execute("PRAGMA application_id").fetchone()[0]) != APPLICATION_ID:
        if application or db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{path} is not a snapval database")
        if not may_be_empty:
            raise InputError(f"{path} is not a snapval database yet: it is empty, and `snapval pre` fills it")
        return
    try:
        applied = [migration.name for migration in migrations.applied(db)]
    except KeyError:  # A column of the migrations' own table has lost its name.
        raise _damaged(path) from None
    # `pending` on an empty database lists every migration that this release knows.
    known = [migration.name for migration in migrations.pending(Database(memory=True, execute_plugins=False))]
    if unknown := [name for name in applied if name not in known]:
        raise InputError(
            f"{path} was written by a newer snapval: its schema is {unknown[-1]}, and this release knows {known[-1]}"
        )
