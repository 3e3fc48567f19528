"""One rule for drops, on Ethernet and InfiniBand. The expected findings are model-labelled."""

from dataclasses import replace

import pytest

from snapval.fabric import Fabric, subjects
from snapval.inventory import Thresholds
from snapval.state import BGP, IB_ERRORS, INTERFACES, SYSTEM, IbCounters
from tests.infiniband import recorded
from tests.infiniband.recorded import assert_objections
from tests.judging import window, with_reading

BILLION = 10**9
DROPPED = "unintended: Port leaf3:swp52 dropped more packets than usual"


def dropping(name, old, new, port="leaf3:swp52"):
    """`old` and `new` are drops and packets."""
    device, _, interface = port.partition(":")
    staged = window(name).set(device, INTERFACES, {"name": interface}, side="before", drops=old[0], packets=old[1])
    return staged.set(device, INTERFACES, {"name": interface}, drops=new[0], packets=new[1])


@pytest.mark.parametrize(
    ("old", "new", "degraded"),
    [
        ((0, 100), (BILLION, 200), True),
        ((0, None), (1000, None), True),
        ((0, None), (999, None), False),
        ((0, 0), (5000, 5 * 10**7), False),
        ((0, 0), (5001, 5 * 10**7), True),
        ((1000, 10**6), (11_000, 2 * 10**6), False),
        ((1000, 10**6), (11_001, 2 * 10**6), True),
        ((5000, 10**6), (2000, 1000), True),
        ((2**32 - 2, 1), (2**32 - 1, 2), True),
    ],
)
def test_drops_are_held_to_a_floor_a_share_and_the_baselines_rate(old, new, degraded):
    staged = dropping("quiet", old, new).set("leaf3", SYSTEM, {}, side="both", uptime=None)
    failing = [(each.check, each.severity) for each in staged.judge().findings if each.class_ == "unintended"]
    assert failing == [("errors", "degraded")] * degraded


@pytest.mark.parametrize(("drops", "objections"), [(109_000, []), (111_000, [DROPPED])])
def test_uptime_gives_the_baselines_rate_where_packets_do_not(drops, objections):
    staged = dropping("quiet", (100_000, None), (drops, None))
    staged = staged.set("leaf3", SYSTEM, {}, side="before", uptime=10_000, clock=20_000, boot_time=10_000)
    assert_objections(
        staged.set("leaf3", SYSTEM, {}, uptime=10_100, clock=20_100, boot_time=10_000).judge(), *objections
    )


def test_the_share_is_a_threshold():
    result = dropping("quiet", (0, 0), (5000, 10**6)).with_inventory(thresholds=Thresholds(drops_percent=1)).judge()
    assert_objections(result)
    assert any("1% of its packets" in line for line in result.tolerances)


def flapped(staged):
    return staged.set("leaf3", INTERFACES, {"name": "swp51"}, carrier_changes=4)


@pytest.mark.parametrize(
    ("port", "drops", "objections"),
    [
        ("leaf3:swp51", BILLION, []),
        ("spine1:swp3", BILLION, []),
        ("leaf3:swp52", 5000, []),
        ("leaf3:swp52", BILLION, [DROPPED]),
        ("leaf1:swp52", 5000, ["unintended: Port leaf1:swp52 dropped"]),
    ],
)
def test_a_flap_accounts_for_drops_on_its_link_and_for_a_few_beside_it(port, drops, objections):
    staged = flapped(dropping("quiet", (0, 0), (drops, 1000), port))
    assert_objections(staged.judge("bounce leaf3:swp51"), *objections)
    assert_objections(staged.judge(), "unintended: Link leaf3:swp51 - spine1:swp3 went down and came back", *objections)


@pytest.mark.parametrize(("old", "new", "when"), [(5, None, "after"), (None, 5, "before")])
def test_a_counter_that_one_snapshot_lacks_is_unverified(old, new, when):
    result = dropping("quiet", (old, 1), (new, 2)).judge()
    assert_objections(result, f"unverified: The drops of port leaf3:swp52 were not read {when}")


def test_a_counter_that_an_older_snapval_did_not_store_is_no_gap():
    staged = dropping("quiet", (None, None), (5000, 2))
    reading = replace(staged.before.reading("leaf3", INTERFACES), unstored=("packets",))
    before = staged.before.updated({"leaf3": with_reading(staged.before, "leaf3", INTERFACES, reading)})
    assert_objections(replace(staged, before=before).judge())


@pytest.mark.parametrize(
    ("switch", "port", "objections"),
    [("20", 9, []), ("30", 9, ["unintended: Port leaf03:9 dropped"]), ("20", 1, ["unintended: Port leaf02:1 dropped"])],
)
def test_infiniband_discards_follow_the_same_rule(switch, port, objections):
    guid, staged = f"0x0002c90300b000{switch}", recorded.window("bounce")
    row = IbCounters(guid, port, (("PortXmitDiscards", 50_000), ("LinkDownedCounter", int(not objections))))
    staged = staged.drop("sm01", IB_ERRORS, guid=guid, port=port).add("sm01", IB_ERRORS, row)
    assert_objections(staged.judge("bounce leaf02:9"), *objections)


def test_capacity_is_in_megabits_on_both_networks():
    staged = window("quiet").set("leaf1", INTERFACES, {"name": "swp51"}, speed=100_000)
    staged = staged.set("leaf1", INTERFACES, {"name": "swp52"}, speed=100_000, oper="down")
    ethernet, infiniband = Fabric(staged.after), Fabric(recorded.window("quiet").after)
    ports = [subjects.port("leaf1", "swp51"), subjects.port("leaf1", "swp52"), subjects.port("stranger", "eth1")]
    assert list(map(ethernet.capacity, ports)) == [100_000, 0, None]
    assert [infiniband.capacity(subjects.port("leaf04", number)) for number in ("9", "5")] == [200_000, 0]


def test_a_session_that_flapped_accounts_for_a_few_drops_on_its_device():
    staged = dropping("quiet", (0, 0), (5000, 1000), "leaf3:swp1")
    staged = staged.set("leaf3", BGP, {"peer": "swp51"}, times_established=2)
    assert_objections(staged.judge(), "unintended: BGP session leaf3:swp51")


def test_a_counter_that_neither_snapshot_has_is_listed_as_not_checked():
    blank = window("quiet").set("leaf1", INTERFACES, {"name": "swp51"}, side="both", drops=None).judge()
    assert [(each.what, each.devices) for each in blank.not_checked if each.what.startswith("new ")] == [
        ("new drops", ("leaf1",))
    ]
