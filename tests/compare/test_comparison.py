"""The comparison against the plainest code that could do its job."""

import random
from collections import Counter
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from snapval.compare import Comparison, Difference
from snapval.state import (
    EVPN_ROUTES,
    INTERFACES,
    LLDP,
    ROUTES,
    DeviceState,
    EvpnRoute,
    Interface,
    LldpNeighbor,
    NextHop,
    Pool,
    Reading,
    Route,
    Snapshot,
    Status,
)  # fmt: skip

DEVICES = "abcd"


def snapshot(pool, table, held):
    """`held` has each device's rows, or None if they could not be read."""
    readings = {
        device: Reading(Status.FAILED, "cut") if rows is None else Reading(Status.COLLECTED, "", pool[table].pack(rows))
        for device, rows in held.items()
    }
    devices = {device: DeviceState("frr", None, {table.name: reading}) for device, reading in readings.items()}
    return Snapshot(pool, devices, datetime(2026, 1, 1, tzinfo=UTC), "test")


def compare(table, before, after, pool=None):
    pool = pool or Pool()
    return Comparison(snapshot(pool, table, before), snapshot(pool, table, after))


def fields(table, old, new):
    (change,) = compare(table, {"a": [old]}, {"a": [new]}).changes(table)
    return change.fields


def interface(rng, number):
    return Interface(f"swp{number}", rng.choice(["up", "down"]), mtu=rng.choice([1500, None]), errors=rng.randrange(9))


def route(rng, number):
    via = rng.choice([("x",), ("x", "y"), ()])
    return EvpnRoute(f"10.0.0.1:{rng.choice([2, 3])}", "10.0.0.1", 5, ip=f"10.{number}.0.0/16", via=via)


def fabric(rng, make, common):
    """Devices hold mostly the common rows, so that there are long runs with odd ones between."""
    odd = rng.choice([0, 0.05, 0.5])
    return {
        device: None
        if rng.random() < 0.1
        else [make(rng, n) if rng.random() < odd else row for n, row in enumerate(common) if rng.random() >= odd]
        for device in DEVICES
    }


def random_window(seed, table, make):
    rng, pool = random.Random(seed), Pool()
    pool[table].pack(make(rng, number) for number in range(0, 40, 7))  # Rows of some other snapshot.
    common = [make(rng, number) for number in range(30)]
    before, after = fabric(rng, make, common), fabric(rng, make, common)
    return before, after, compare(table, before, after, pool)


def naive_changes(table, before, after):
    def compared(row):
        return row and [getattr(row, name) for name in table.compared]

    changes = set()
    for device in DEVICES:
        if before[device] is not None and after[device] is not None:
            old, new = ({table.key_of(row): row for row in side[device]} for side in (before, after))
            pairs = [(old.get(key), new.get(key)) for key in old | new]
            changes |= {(device, was, now) for was, now in pairs if compared(was) != compared(now)}
    return changes


@pytest.mark.parametrize(("table", "make"), [(INTERFACES, interface), (EVPN_ROUTES, route)], ids=["rows", "groups"])
def test_changes_and_totals(table, make):
    for seed in range(60):
        before, after, comparison = random_window(seed, table, make)
        expected = naive_changes(table, before, after)
        assert Counter((each.device, each.before, each.after) for each in comparison.changes(table)) == Counter(
            expected
        )
        totals = comparison.totals(table)
        added, removed = sum(was is None for _, was, _ in expected), sum(now is None for *_, now in expected)
        assert (totals.added, totals.removed, totals.changed) == (added, removed, len(expected) - added - removed)
        assert totals.before == sum(len(before[device] or ()) for device in DEVICES if after[device] is not None)
        assert totals.after == totals.before + added - removed


def test_groups_hold_each_change_once_and_their_first_row_speaks_for_all():
    key_of = EVPN_ROUTES.key_of
    for seed in range(60):
        before, after, comparison = random_window(seed, EVPN_ROUTES, route)
        groups = comparison.groups(EVPN_ROUTES)
        found = Counter((device, key_of(row)) for group in groups for row in group.rows for device in group.devices)
        changes = naive_changes(EVPN_ROUTES, before, after)
        assert found == Counter((device, key_of(was or now)) for device, was, now in changes)
        for group in groups:
            for device in DEVICES:
                for side, shown in ((before, group.before(device)), (after, group.after(device))):
                    for row in group.rows:
                        held = [each.via for each in side[device] or () if key_of(each) == key_of(row)]
                        assert held == [each.via for each in shown]


def test_a_path_lost_everywhere_is_one_group():
    rows = [Route("default", f"10.{n}.0.0/16", next_hops=(NextHop("x"), NextHop("y"))) for n in range(200)]
    fewer = [replace(row, next_hops=(NextHop("x"),)) for row in rows]
    (group,) = compare(ROUTES, dict.fromkeys(DEVICES, rows), dict.fromkeys(DEVICES, fewer)).groups(ROUTES)
    assert (len(group), list(group.devices)) == (200, list(DEVICES))


def test_losing_most_members_names_each():
    addresses = tuple(f"10.0.0.{n}/32" for n in range(10))
    old = Interface("lo", "up", addresses=addresses)
    assert fields(INTERFACES, old, replace(old, addresses=addresses[:3]))["addresses"].removed == addresses[3:]
    assert fields(INTERFACES, old, replace(old, addresses=()))["addresses"].removed == addresses


def test_a_value_that_becomes_none():
    assert fields(INTERFACES, Interface("x", "up", mtu=1), Interface("x", "up")) == {"mtu": Difference(1, None)}


def test_members_that_are_structures():
    kept, gone, come = NextHop("a", "1"), NextHop("b", "c"), NextHop("c", "b")
    old, new = (Route("default", "10.0.0.0/8", next_hops=(kept, hop)) for hop in (gone, come))
    difference = fields(ROUTES, old, new)["next_hops"]
    assert (difference.added, difference.removed) == ((come,), (gone,))


def test_members_with_quotes_brackets_and_underscores():
    awkward = ("__x", "a'b\"c", "root[0]")
    assert (
        fields(INTERFACES, Interface("x", "up"), Interface("x", "up", addresses=awkward))["addresses"].added == awkward
    )


def test_rows_with_one_key_do_not_hide_each_other():
    first, second = (LldpNeighbor("swp1", "localhost", "eth0", chassis) for chassis in "12")
    (change,) = compare(LLDP, {"a": [first, second]}, {"a": [first]}).changes(LLDP)
    assert change.after is None


def test_counters_do_not_cross_rows_with_one_key():
    up, down = Interface("x", "up", errors=1), Interface("x", "down", errors=1)
    later = [replace(down, errors=2), replace(up, errors=3)]
    pool = Pool()
    pool[INTERFACES].pack([down, up])
    assert compare(INTERFACES, {"a": [up, down]}, {"a": later}, pool).changes(INTERFACES) == []


def test_snapshots_of_different_pools_are_refused():
    with pytest.raises(ValueError, match="share a pool"):
        Comparison(snapshot(Pool(), LLDP, {}), snapshot(Pool(), LLDP, {}))


def test_distinct_rows_of_no_device_are_none():
    taken = snapshot(Pool(), ROUTES, {device: [Route("default", "10.0.0.0/8", device)] for device in DEVICES})
    assert (len(list(taken.distinct_rows(ROUTES))), list(taken.distinct_rows(ROUTES, []))) == (1, [])
