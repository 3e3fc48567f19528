"""A database of each released schema must open, whole, for ever. Add a dump for a new schema; never redo one."""

import lzma
import sqlite3
from pathlib import Path

import pytest

import snapval
from snapval.reports import FORMATS
from snapval.store.schema import migrations
from tests.store.sql import query, restore
from tests.windows import later

UNRELEASED = ("003_stamps", "004_watches", "005_distinct_runs", "006_outlines", "007_counters")
DUMPS = sorted((Path(__file__).parent / "released").glob("*.sql.xz"))


@pytest.fixture(params=DUMPS, ids=lambda path: path.name)
def released(request, db):
    """The window `uplink_down` as CHG1, with its one fault waived."""
    return restore(lzma.decompress(request.param.read_bytes()).decode(), db)


def test_each_released_schema_has_a_dump():
    """The newest needs one only when it is released."""
    released = [migration.name for migration in migrations._migrations if migration.name not in UNRELEASED]
    assert {f"{name}.sql.xz" for name in released} <= {path.name for path in DUMPS}


def test_its_results_are_reported(released):
    assert [(row["change"], row["verdict"]) for row in snapval.list_changes(db=released).rows] == [("CHG1", "pass")]
    assert snapval.report("CHG1@pre", db=released).verdict == "pass"
    result = snapval.report("CHG1", db=released)
    assert all("leaf1:swp51" in snapval.render(result, name) for name in FORMATS)
    assert [waiver.reason for waiver in result.waivers] == ["bad optic"]


def test_all_its_rows_are_read(released):
    readings = query(released, "SELECT DISTINCT snapshot, table_name FROM readings")
    assert readings
    for snapshot, table in readings:
        ((stored,),) = query(released, f"SELECT count(*) FROM {table} WHERE snapshot = '{snapshot}'")
        assert len(snapval.show(snapshot, table, db=released).rows) == stored


def test_its_own_recording_is_refused(released, window):
    with pytest.raises(snapval.InputError, match="not later"):
        snapval.post("CHG1", replay=window / "pre", db=released)


def test_its_baseline_still_judges_a_post(released, window):
    assert snapval.diff("CHG1@pre", "CHG1@1", db=released).verdict == "fail"
    assert snapval.post("CHG1", replay=later(window / "pre", released.parent / "quiet"), db=released).findings == ()


@pytest.mark.parametrize("damage", ["stop = stop + 1", "stop = 'x'"])
def test_a_damaged_table_stays_known_as_such_and_the_others_are_read(released, damage):
    query(
        released,
        f"UPDATE _run SET {damage} WHERE content_id IN (SELECT content_id FROM _reading WHERE table_name = 'bgp')",
    )
    assert len(snapval.show("CHG1@pre", "system", db=released).rows) == 6
    with pytest.raises(snapval.SnapvalError, match="is damaged"):
        snapval.show("CHG1@pre", "bgp", db=released)


def test_on_a_full_disk_it_is_read_and_left_as_it_was(released, baseline, monkeypatch):
    before, connect = released.read_bytes(), sqlite3.connect

    def connect_with_no_room(name, **options):
        connection = connect(name, **options)
        if name == released:
            connection.execute("PRAGMA max_page_count = 1")  # SQLite makes that the present size.
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_with_no_room)
    assert snapval.diff("CHG1@pre", "CHG1@1", db=released).verdict == "fail"
    with pytest.raises(snapval.SnapvalError, match="disk is full"):
        baseline.store_in(released, replace=True)
    assert released.read_bytes() == before
