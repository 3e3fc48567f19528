"""Groups of alike rows reach the pool as the same rows do one by one."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snapval.collect import compact as module
from snapval.collect.compact import Intake, compact
from snapval.state import INTERFACES, REMOTE_MACS, ROUTES, Interface, Pool, RemoteMac, Route
from snapval.state.alike import Alike

GROUPS = st.lists(
    st.tuples(st.sampled_from("ab"), st.booleans(), st.lists(st.tuples(st.integers(1, 3), st.sampled_from("mnop"))))
)


@settings(max_examples=50, deadline=None)
@given(st.lists(GROUPS, max_size=3))
def test_groups_give_the_runs_of_their_rows(devices):
    pool = Pool()
    intake = Intake(pool)
    for groups in devices:
        macs, rows = Alike("vni", "mac"), set()
        for vtep, duplicate, values in groups:
            macs.add(RemoteMac(0, "", vtep, duplicate=duplicate), values)
            rows |= {RemoteMac(*value, vtep, duplicate=duplicate) for value in values}
        runs = intake.runs(REMOTE_MACS, compact(REMOTE_MACS, macs))
        assert set(macs) == rows
        assert sorted(map(repr, pool[REMOTE_MACS].unpack(runs))) == sorted(map(repr, rows))
        assert runs == intake.runs(REMOTE_MACS, compact(REMOTE_MACS, rows))


def routes(prefixes):
    rows = Alike("prefix")
    rows.add(Route("red", ""), prefixes)
    return rows


def test_a_large_group_is_not_taken_for_a_large_row(monkeypatch):
    monkeypatch.setattr(module, "LARGEST_ROW", 100_000)
    monkeypatch.setattr(module, "_REMEMBERED_GROUPS", 1000)
    intake, rows = Intake(Pool()), compact(ROUTES, routes(f"2001:db8:{number:x}::/48" for number in range(10_000)))
    assert intake.runs(ROUTES, rows) == intake.runs(ROUTES, rows) == ((0, 10_000, 0),)
    with pytest.raises(msgspec.ValidationError, match="it is over"):
        intake.runs(ROUTES, compact(ROUTES, routes(["x" * 100_000])))


def test_a_varying_value_must_be_of_its_type():
    with pytest.raises(msgspec.ValidationError, match="Expected `str`"):
        Intake(Pool()).runs(ROUTES, compact(ROUTES, routes([7])))


def test_only_shared_fields_may_vary():
    with pytest.raises(TypeError, match="metric is not a shared field"):
        compact(ROUTES, Alike("metric"))


def test_an_empty_group_leaves_nothing_in_the_pool():
    pool = Pool()
    assert Intake(pool).runs(ROUTES, compact(ROUTES, routes([]))) == ()
    assert pool[ROUTES].local.values == []


def test_equal_details_are_held_once():
    pool, details = Pool(), '{"qdisc":"noqueue"}'
    ports = [Interface(name=name, oper="up", admin="up", details=details) for name in ("swp1", "swp2")]
    first, second = pool[INTERFACES].unpack(Intake(pool).runs(INTERFACES, compact(INTERFACES, ports)))
    assert [first, second] == ports
    assert first.details is second.details
