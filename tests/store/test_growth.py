"""A snapshot costs no more in a full database than in a new one. SQLite's own count of its work stands in for time."""

from dataclasses import replace

import pytest
from msgspec import structs

from snapval.judgement import Judgement
from snapval.result import Step, Verdict
from snapval.state import DeviceState, Pool
from snapval.store import Store
from snapval.workflow.steps import History, stored_result
from tests.store.sql import query
from tests.store.test_rows import route, with_routes


def work_of(store, job):
    ticks = []
    store._db.conn.set_progress_handler(lambda: ticks.append(None), 1)
    job()
    store._db.conn.set_progress_handler(None, 0)
    return len(ticks)


def all_new(baseline, number):
    return with_routes(baseline.snapshot, {"leaf1": [route(50 * number + each, number) for each in range(50)]})


def test_writing_and_loading_a_snapshot(baseline, db):
    def post(number):
        store.add_post("CHG1", number, all_new(baseline, number), baseline.judgement)
        store.snapshot("CHG1", number, Pool())

    with Store.open(replace(baseline, snapshot=all_new(baseline, 0)).store_in(db)) as store:
        work = [work_of(store, lambda number=number: post(number)) for number in range(1, 40)]
    assert work[-1] <= work[2]


def test_a_fabric_shares_rows_with_its_last_change_though_another_came_between(baseline, db):
    other = with_routes(baseline.snapshot, {"elsewhere": [route(1, 1)]})
    baseline.store_in(db)
    replace(baseline, change=replace(baseline.change, name="OTHER"), snapshot=other).store_in(db)
    counts = "SELECT (SELECT count(*) FROM _shared), (SELECT count(*) FROM _run), (SELECT count(*) FROM _content)"
    before = query(db, counts)
    replace(baseline, change=replace(baseline.change, name="CHG2")).store_in(db)
    assert query(db, counts) == before


def test_a_snapshot_shares_rows_with_one_that_lacked_a_device(baseline, db):
    whole = with_routes(baseline.snapshot, {"spine1": [], "leaf1": [route(each, 7) for each in range(50)]})
    with Store.open(baseline.store_in(db)) as store:
        store.add_post("CHG1", 1, whole.updated({"spine1": DeviceState("frr", "timed out")}), baseline.judgement)
        before = query(db, "SELECT count(*) FROM _shared")
        store.add_post("CHG1", 2, whole, baseline.judgement)
    assert query(db, "SELECT count(*) FROM _shared") == before


@pytest.fixture
def roll(baseline, db):
    """Three steps that passed, each with its device."""
    planned = ["leaf1", "leaf2", "leaf3"]
    with Store.open(baseline.store_in(db)) as store:
        passed = structs.replace(baseline.judgement.result, after=baseline.judgement.result.before)
        for number, device in enumerate(planned, 1):
            result = History(store, "CHG1").with_step(passed, number, [device], planned)
            store.add_post("CHG1", number, all_new(baseline, number), Judgement(result, {}))
    return [Step(number, passed.after.at, (device,), Verdict.PASS) for number, device in enumerate(planned, 1)]


def test_a_step_neither_reads_nor_repeats_the_earlier_results(roll, db):
    assert query(db, "SELECT json_array_length(result, '$.steps') FROM _snapshot WHERE number > 0") == [(1,)] * 3
    query(db, "UPDATE _snapshot SET result = '' WHERE number < 3")
    with Store.open(db) as store:
        assert list(stored_result(store, "CHG1", 3).steps) == roll


def test_the_steps_of_an_earlier_release_have_no_outlines(roll, db):
    query(db, "DELETE FROM _outline")
    with Store.open(db) as store:
        assert History(store, "CHG1").steps == roll
