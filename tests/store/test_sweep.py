"""Snapshots share rows, and the ids of deleted rows are used again. No snapshot may lose or gain a row by that."""

import random
from dataclasses import replace

from snapval.state import Pool
from snapval.store import Store
from tests.store.sql import query
from tests.store.test_rows import contents, route, with_routes

STORAGE = ("_reading", "_outline", "_content", "_holding", "_run", "_shared", "_local")


def counts(db):
    return {table: query(db, f"SELECT count(*) FROM {table}")[0][0] for table in STORAGE}


def test_every_snapshot_stays_as_it_was_stored(baseline, db):
    rng, stored = random.Random(1), {}

    def some_routes():
        numbers = rng.choice([range(30), range(10, 40), range(35, 50), rng.sample(range(50), 20), ()])
        return [route(number, number // rng.choice([7, 7, 7, 50])) for number in numbers]

    tables = [some_routes() for _ in range(6)]
    for _ in range(40):
        name, work = rng.choice("ABC"), rng.choice(["replace", "post", "post", "prune"])
        snapshot = with_routes(baseline.snapshot, {device: rng.choice(tables) for device in rng.sample("xyz", 3)})
        tables[rng.randrange(len(tables))] = some_routes()
        with Store.open(db, create=True) as store:
            if name not in stored or work == "replace":
                store.add_baseline(replace(baseline.change, name=name), snapshot, baseline.judgement, replace=True)
                stored[name] = [contents(snapshot)]
            elif work == "post":
                store.add_post(name, len(stored[name]), snapshot, baseline.judgement)
                stored[name].append(contents(snapshot))
            else:
                store.delete([name])
                del stored[name]
            for name, wanted in stored.items():
                assert [contents(store.snapshot(name, number, Pool())) for number in range(len(wanted))] == wanted
    with Store.open(db) as store:
        store.delete(stored)
    assert counts(db) == dict.fromkeys(STORAGE, 0)


def test_a_baseline_keeps_the_rows_that_it_shares_with_the_one_it_replaces(baseline, db):
    before = query(baseline.store_in(db), "SELECT * FROM _shared"), counts(db)
    assert (query(baseline.store_in(db, replace=True), "SELECT * FROM _shared"), counts(db)) == before
