"""The file: whose it is, who may read it, and writing to it whole or not at all."""

import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
from sqlite_utils import Migrations

import snapval
from snapval.errors import InputError, SnapvalError
from snapval.state import Pool
from snapval.store import Store, contents, database, schema
from tests.store.sql import dump, query


@pytest.fixture
def read_only(monkeypatch):
    """Root may write to any file, so what the system would refuse is refused here."""
    connect = sqlite3.connect

    def make(path):
        def connect_read_only(name, **options):
            return (
                connect(f"{path.as_uri()}?mode=ro", uri=True, **options) if name == path else connect(name, **options)
            )

        monkeypatch.setattr(sqlite3, "connect", connect_read_only)

    return make


@pytest.fixture
def later_release(monkeypatch):
    def install(migrate):
        later = Migrations("snapval")
        later._migrations = list(schema.migrations._migrations)
        later(name="999_later")(migrate)
        monkeypatch.setattr(database, "migrations", later)

    return install


def add_table(db):
    db.execute("CREATE TABLE _later (id)")


@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_may_read_it(baseline, db, exists):
    if exists:
        db.touch()
        db.chmod(0o644)
    assert stat.S_IMODE(baseline.store_in(db).stat().st_mode) == 0o600


@pytest.mark.parametrize("error", [sqlite3.OperationalError("database or disk is full"), KeyboardInterrupt()])
@pytest.mark.parametrize("replacing", [False, True])
def test_a_failure_in_mid_write_leaves_what_was_there(baseline, db, monkeypatch, error, replacing):
    before, written, write = dump(baseline.store_in(db)), [], contents._save_content

    def write_some(*arguments):
        if len(written) == 20:
            raise error
        written.append(write(*arguments))
        return written[-1]

    monkeypatch.setattr(contents, "_save_content", write_some)
    with pytest.raises((SnapvalError, KeyboardInterrupt)):
        if replacing:
            baseline.store_in(db, replace=True)
        else:
            with Store.open(db) as store:
                store.add_post("CHG1", 1, baseline.snapshot, baseline.judgement)
    assert (len(written), dump(db)) == (20, before)


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize(
    "statement", [None, "CREATE TABLE t (a)", "CREATE VIEW v AS SELECT 1", "PRAGMA application_id = 7"]
)
def test_a_foreign_file_is_refused_untouched(db, statement, create):
    if statement:
        query(db, statement)
    else:
        db.write_text("devices: {}\n" * 50)
    before = db.read_bytes()
    with pytest.raises(InputError, match="not a snapval database"), Store.open(db, create=create):
        pass
    assert db.read_bytes() == before


def test_a_newer_database_is_refused_untouched(baseline, db):
    query(baseline.store_in(db), "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('snapval', '999_later')")
    before = db.read_bytes()
    with pytest.raises(InputError, match=r"newer snapval: its schema is 999_later, and this release knows 0"):
        baseline.store_in(db, replace=True)
    assert db.read_bytes() == before


def test_a_later_release_migrates_it(baseline, db, later_release):
    baseline.store_in(db)
    later_release(add_table)
    assert len(snapval.list_changes(db=db).rows) == 1
    assert query(db, "SELECT * FROM _later") == []


def test_a_migration_that_fails_changes_nothing(baseline, db, later_release):
    before = dump(baseline.store_in(db))
    later_release(lambda db: (add_table(db), add_table(db)))
    with pytest.raises(SnapvalError, match="already exists"):
        snapval.list_changes(db=db)
    assert dump(db) == before


@pytest.mark.parametrize("outdated", [False, True])
def test_a_read_only_file_can_be_read_but_not_written(judged, read_only, later_release, baseline, outdated):
    before = judged.read_bytes()
    read_only(judged)
    if outdated:
        later_release(add_table)
    assert snapval.report(db=judged).verdict == "pass"
    assert snapval.diff("CHG1@pre", "CHG1@post", db=judged).verdict == "fail"
    assert len(snapval.show("CHG1@pre", "system", db=judged).rows) == 6
    with pytest.raises(SnapvalError, match="readonly"):
        baseline.store_in(judged, replace=True)
    assert judged.read_bytes() == before


def test_writers_that_start_together_on_no_file_all_succeed(baseline, db):
    names, start = ["A", "B", "C", "D"], Barrier(4)

    def write(name):
        start.wait()
        replace(baseline, change=replace(baseline.change, name=name)).store_in(db)

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(write, names))
    assert query(db, "SELECT snapshot, count(*) FROM bgp GROUP BY 1") == [(f"{name}@pre", 16) for name in names]


def test_of_two_posts_judged_at_once_the_second_is_refused(baseline, db):
    with Store.open(baseline.store_in(db)) as first, Store.open(db) as second:
        first.add_post("CHG1", 1, baseline.snapshot, baseline.judgement)
        with pytest.raises(SnapvalError, match="meanwhile"):
            second.add_post("CHG1", 1, baseline.snapshot, baseline.judgement)


def test_a_post_is_not_stored_under_a_baseline_that_it_was_not_judged_against(baseline, db):
    with Store.open(baseline.store_in(db)) as store:
        store.snapshot("CHG1", 0, Pool())
        baseline.store_in(db, replace=True)
        with pytest.raises(SnapvalError, match="replaced the baseline"):
            store.add_post("CHG1", 1, baseline.snapshot, baseline.judgement)
    assert query(db, "SELECT snapshot FROM snapshots") == [("CHG1@pre",)]
