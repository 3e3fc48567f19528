"""What is worked out once for each block of runs, against looking at every row of every device."""

import gc
import random
from datetime import UTC, datetime

import pytest

from snapval.compare import Comparison
from snapval.fabric import Fabric
from snapval.forwarding.kernel_routes import Difference, route_disagreements, vrfs_in
from snapval.garbage import without_collecting
from snapval.state import (
    KERNEL_ROUTES,
    ROUTES,
    DeviceState,
    KernelRoute,
    NextHop,
    Pool,
    Reading,
    Route,
    Snapshot,
    Status,
)

LEAVES = [f"leaf{number}" for number in range(12)]
COMMON = [
    Route(
        "default" if n < 300 else f"vrf{n // 100}",
        f"10.{n >> 8}.{n & 255}.0/24",
        "bgp",
        True,
        (NextHop("br", f"1.0.0.{n // 2 % 250}"),),
    )
    for n in range(600)
]


def fabric_tables(rng):
    """Each leaf lacks a few routes or a whole VRF, and has a few by another next hop."""
    tables = {}
    for leaf in LEAVES:
        without = rng.choice([None, "vrf4"])
        rows = [row for row in COMMON if row.vrf != without and rng.random() > 0.005]
        for at in rng.sample(range(len(rows)), 2):
            rows[at] = Route(rows[at].vrf, rows[at].prefix, "static", True, (NextHop("swp1", "2.0.0.1"),))
        tables[leaf] = rows
    return tables


def snapshot(pool, routes, kernel=None):
    def readings(leaf):
        held = {ROUTES: routes[leaf]} | ({KERNEL_ROUTES: kernel[leaf]} if kernel else {})
        return {table.name: Reading(Status.COLLECTED, "", pool[table].pack(rows)) for table, rows in held.items()}

    devices = {leaf: DeviceState("frr", None, readings(leaf)) for leaf in LEAVES}
    return Snapshot(pool, devices, datetime(2026, 1, 1, tzinfo=UTC), "test")


def test_blocks_hold_every_run_and_are_mostly_shared():
    taken = snapshot(Pool(), fabric_tables(random.Random(0)))
    blocks = {leaf: taken.blocks(leaf, ROUTES) for leaf in LEAVES}
    runs = {leaf: taken.reading(leaf, ROUTES).runs for leaf in LEAVES}
    assert {leaf: tuple(run for block in each for run in block.runs) for leaf, each in blocks.items()} == runs
    distinct = {block for each in blocks.values() for block in each}
    assert sum(len(block.runs) for block in distinct) < sum(map(len, runs.values())) / 3


@pytest.mark.parametrize("seed", range(3))
def test_looking_up_rows(seed):
    tables = fabric_tables(random.Random(seed))
    taken = snapshot(Pool(), tables)
    static = taken.runs_where(ROUTES, lambda row: row.protocol == "static")
    for leaf, rows in tables.items():
        assert set(taken.pool[ROUTES].unpack(static[leaf])) == {row for row in rows if row.protocol == "static"}
        assert vrfs_in(taken, leaf, ROUTES) == {row.vrf for row in rows}
    every = [(leaf, row) for leaf, rows in tables.items() for row in rows]
    assert set(taken.rows_where(ROUTES, "vrf", "vrf4")) == {each for each in every if each[1].vrf == "vrf4"}
    assert taken.distinct_values(ROUTES, "vrf", "prefix") == {(row.vrf, row.prefix) for _, row in every}


@pytest.mark.parametrize("seed", range(3))
def test_groups_have_each_changed_row(seed):
    rng, pool = random.Random(seed), Pool()
    before, after = fabric_tables(rng), fabric_tables(rng)
    groups = Comparison(snapshot(pool, before), snapshot(pool, after)).groups(ROUTES)
    found = [(leaf, row.prefix) for group in groups for row in group.rows for leaf in group.devices]
    assert sorted(found) == sorted({(leaf, row.prefix) for leaf in LEAVES for row in {*before[leaf]} ^ {*after[leaf]}})


@pytest.mark.parametrize("seed", range(3))
def test_each_leaf_has_its_own_disagreements_with_the_kernel(seed):
    rng = random.Random(seed)
    tables = fabric_tables(rng)
    # Some routes are missing on every leaf, so that one leaf's answer has to carry over to the next.
    everywhere = {row.prefix for row in rng.sample(COMMON, 2)}
    missing = {leaf: everywhere | {row.prefix for row in rng.sample(COMMON, rng.randrange(3))} for leaf in LEAVES}
    kernel = {
        leaf: [
            KernelRoute(row.vrf, row.prefix, next_hops=row.next_hops) for row in rows if row.prefix not in missing[leaf]
        ]
        for leaf, rows in tables.items()
    }
    found = route_disagreements(Fabric(snapshot(Pool(), tables, kernel)))
    assert sorted((each.device, each.prefix, each.difference) for each in found) == sorted(
        (leaf, row.prefix, Difference.MISSING) for leaf in LEAVES for row in tables[leaf] if row.prefix in missing[leaf]
    )


def test_the_garbage_collector_is_left_as_it_was():
    with pytest.raises(ZeroDivisionError), without_collecting():
        with without_collecting():
            pass
        assert not gc.isenabled()
        raise ZeroDivisionError
    assert gc.isenabled()
