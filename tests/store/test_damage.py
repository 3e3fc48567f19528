"""A damaged file gives one line that says so."""

import shutil
from dataclasses import replace

import pytest

import snapval
from snapval.errors import SnapvalError
from snapval.state import Pool
from snapval.store import Store
from tests.store.sql import query
from tests.store.test_rows import contents

PAGE = 4096


def assert_called_damaged(db):
    with pytest.raises(SnapvalError, match=r"\A.* is damaged.*; restore it from a copy\Z"):
        snapval.report("CHG1", db=db)
        snapval.diff("CHG1@pre", "CHG1@1", db=db)


@pytest.mark.parametrize("table", ["_change", "_snapshot", "_reading", "_holding", "_run", "_shared", "_local"])
def test_a_page_that_was_overwritten(judged, db, table):
    ((page,),) = query(shutil.copy(judged, db), f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
    with db.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(bytes(PAGE))
    assert_called_damaged(db)


def test_a_schema_that_is_no_longer_text(judged, db):
    db.write_bytes(judged.read_bytes().replace(b'CREATE VIEW "bgp" AS', b'CREATE VIEW "bgp" \xff\xfe'))
    assert_called_damaged(db)


def test_a_copy_that_stops_halfway(judged, db):
    db.write_bytes(judged.read_bytes()[: judged.stat().st_size // 2])
    assert_called_damaged(db)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE _snapshot SET result = substr(result, 1, 99)",
        "UPDATE _snapshot SET result = CAST(x'7bff0a' AS TEXT)",
        "UPDATE _change SET inventory = '[]'",
        "UPDATE _waiver SET data = ''",
        "UPDATE _reading SET status = 'collectex'",
        "DELETE FROM _shared WHERE table_name = 'bgp'",
        "DELETE FROM _shared WHERE id = (SELECT max(stop) - 1 FROM _run WHERE stop > start + 1)",
        "UPDATE _run SET stop = stop + 1",
        "UPDATE _run SET stop = 1e15 WHERE start = 1",
        "DELETE FROM _run WHERE start = 1",
        "UPDATE _holding SET stop = stop + 1",
        "UPDATE _holding SET stop = 1e15 WHERE start = 1",
        "DELETE FROM _holding WHERE start = 1",
        "DELETE FROM _content",
        "DELETE FROM _device WHERE name = 'leaf1'",
        "DELETE FROM _snapshot WHERE number = 0",
        "DELETE FROM _snapshot",
        "ALTER TABLE _sqlite_migrations RENAME applied_at TO applied_au",
    ],
)
def test_damage_that_sqlite_does_not_see(judged, db, statement):
    query(shutil.copy(judged, db), statement)
    assert_called_damaged(db)


@pytest.mark.parametrize("name", ["CHG1", "CHG2"])
@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE _run SET stop = 'x' WHERE start = 1",
        "UPDATE _holding SET stop = stop + 1",
        "DELETE FROM _holding WHERE start = 1",
        "DELETE FROM _shared WHERE table_name = 'bgp'",
    ],
)
def test_a_new_baseline_is_whole_though_the_last_is_damaged(baseline, db, statement, name):
    query(baseline.store_in(db), statement)
    replace(baseline, change=replace(baseline.change, name=name)).store_in(db, replace=True)
    with Store.open(db) as store:
        assert contents(store.snapshot(name, 0, Pool())) == contents(baseline.snapshot)
