"""Rows come back as they went in, and each is stored once."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import snapval
from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.state import ROUTES, TABLES, DeviceState, NextHop, Pool, Reading, Route, Status
from snapval.store import Store
from tests.store.sql import query


def contents(snapshot):
    return [
        (device, state.platform, state.unreachable, {
            name: (reading.status, reading.reason, Counter(snapshot.rows(device, TABLES[name])))
            for name, reading in state.readings.items()
        })
        for device, state in snapshot.devices.items()
    ]  # fmt: skip


def with_routes(snapshot, held):
    pool = Pool()
    readings = {device: Reading(Status.COLLECTED, "", pool[ROUTES].pack(rows)) for device, rows in held.items()}
    devices = {device: DeviceState("frr", None, {ROUTES.name: reading}) for device, reading in readings.items()}
    return replace(snapshot, pool=pool, devices=devices)


def route(number, port):
    return Route("default", f"10.{number // 256}.{number % 256}.0/24", "bgp", True, (NextHop(f"swp{port}"),))


def test_a_collected_snapshot_comes_back_equal(baseline, window, db):
    devices = baseline.change.inventory.devices
    taken = Collector(Replay(window / "post"), Pool(), Watcher()).snapshot(devices)
    failed = DeviceState("frr", None, {"bgp": Reading(Status.STOPPED, "bgpd is not running")})
    taken = taken.updated({"gone": DeviceState("frr", "no route to host"), "Zürich 'a'": failed})
    with Store.open(replace(baseline, snapshot=taken).store_in(db)) as store:
        loaded = store.snapshot("CHG1", 0, Pool())
        assert (store.change("CHG1"), store.judgement("CHG1", 0)) == (baseline.change, baseline.judgement)
    assert contents(loaded) == contents(taken)
    assert (loaded.taken_at, loaded.taken_by, loaded.recorded) == (taken.taken_at, taken.taken_by, True)


def test_snapshots_numbered_in_any_order_come_back_equal(baseline, db):
    rng, stored = random.Random(1), []
    with Store.open(baseline.store_in(db)) as store:
        for number in range(1, 13):
            shuffled = rng.sample(range(60), 60) if number % 3 == 0 else range(number, 60)
            held = {name: [route(n, rng.random() < 0.2) for n in shuffled if rng.random() < 0.9] for name in "abc"}
            stored.append((number, with_routes(baseline.snapshot, held)))
            store.add_post("CHG1", *stored[-1], baseline.judgement)
        pool = Pool()
        for number, snapshot in reversed(stored):
            assert contents(store.snapshot("CHG1", number, pool)) == contents(snapshot)


def test_each_route_is_stored_once_and_a_quiet_snapshot_adds_none(baseline, db):
    held = {f"leaf{device}": [route(number, device) for number in range(500)] for device in range(20)}
    counts = "SELECT (SELECT count(*) FROM _shared), (SELECT count(*) FROM _local), (SELECT count(*) FROM _run)"
    replace(baseline, snapshot=with_routes(baseline.snapshot, held)).store_in(db)
    assert query(db, counts) == [(500, 20, 20)]
    backwards = {device: rows[::-1] for device, rows in reversed(held.items())}
    with Store.open(db) as store:
        store.add_post("CHG1", 1, with_routes(baseline.snapshot, backwards), baseline.judgement)
    assert query(db, counts) == [(500, 20, 20)]
    assert query(db, "SELECT count(*) FROM routes") == [(20_000,)]


def test_a_table_whose_plugin_is_gone_is_unread_and_not_empty(baseline, db):
    query(baseline.store_in(db), "UPDATE _reading SET table_name = 'optics' WHERE table_name = 'lldp'")
    with Store.open(db) as store:
        assert store.snapshot("CHG1", 0, Pool()).devices["leaf1"].readings["optics"].status is Status.FAILED


def test_a_field_that_was_not_stored_reads_as_its_default(baseline, db):
    query(baseline.store_in(db), "UPDATE _shared SET data = json_remove(data, '$.description')")
    with Store.open(db) as store:
        assert contents(store.snapshot("CHG1", 0, Pool())) == contents(baseline.snapshot)


@pytest.mark.parametrize("table", ["system", "interfaces", "config", "bgp", "evpn_routes", "routes"])
def test_a_view_has_the_rows_that_show_prints(judged, table):
    def as_sql(value):
        return json.dumps(value, separators=(",", ":")) if isinstance(value, list) else value

    shown = Counter(("CHG1@1", *map(as_sql, row.values())) for row in snapval.show("CHG1@1", table, db=judged).rows)
    assert shown
    assert Counter(query(judged, f"SELECT * FROM {table} WHERE snapshot = 'CHG1@1'")) == shown


@pytest.mark.parametrize(("view", "field"), [("evpn_routes", "ip"), ("evpn_routes", "mac"), ("routes", "prefix")])
def test_looking_up_a_route_uses_an_index(judged, view, field):
    plan = query(judged, f"EXPLAIN QUERY PLAN SELECT device FROM {view} WHERE snapshot = 'CHG1@1' AND {field} = 'x'")
    assert f"_shared_by_{field}" in str(plan)


def test_the_views_about_a_change(judged):
    verdicts = query(judged, "SELECT snapshot, verdict_before_waivers FROM snapshots ORDER BY number")
    assert verdicts == [("CHG1@pre", "pass"), ("CHG1@1", "fail")]
    waived = query(judged, "SELECT class, [by], reason FROM findings JOIN waivers ON finding = id")
    assert waived == [("unintended", "noc", "bad optic")]


def test_an_unreachable_device_is_among_the_readings(baseline, db):
    replace(baseline, snapshot=baseline.snapshot.updated({"x": DeviceState("frr", "timed out")})).store_in(db)
    assert query(db, "SELECT status, reason FROM readings WHERE device = 'x'") == [("unreachable", "timed out")]


def test_the_documented_queries_find_rows(judged):
    page = (Path(__file__).parents[2] / "docs" / "database.md").read_text(encoding="utf-8")
    examples = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    assert examples
    assert [example for example in examples if not query(judged, example)] == []
