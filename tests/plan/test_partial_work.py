"""A promise holds for every part that it names. Each window here has only a part of the work done."""

import pytest

from snapval.errors import InputError
from snapval.fabric import Fabric
from snapval.judge.verdict import Question, judge
from snapval.plan import compile_plan
from snapval.state import (
    BGP,
    IB_LINKS,
    IB_NODES,
    IB_PORTS,
    IB_SM,
    INTERFACES,
    MACS,
    ROUTES,
    ROUTES6,
    SYSTEM,
    Interface,
    NextHop,
    Route,
)
from tests.infiniband.recorded import window as infiniband
from tests.judging import Staged, changed, lines, titles, window
from tests.plan.test_statements import EXAMPLES, PEER, with_new_macs

NEW, LOOPBACK = "203.0.113.0/24", "10.0.0.11/32"
ANNOUNCE = f"announce {NEW} on leaf1"


def assert_not_done(result, words):
    assert result.verdict == "fail"
    assert [words in title for title in titles(result, "missing")] == [True], lines(result)


def announced(prefix=NEW, like=LOOPBACK, staged=None, devices="*"):
    """A new prefix, which goes where that loopback does."""

    def copy(rows):
        return [*rows, *(changed(row, prefix=prefix) for row in rows if row.prefix == like)]

    return (staged or window("quiet")).rows(devices, ROUTES, copy)


def only_via(staged, device, port, prefix=NEW, side="after"):
    def edit(rows):
        return [
            changed(row, next_hops=tuple(hop for hop in row.next_hops if hop.interface == port))
            if row.prefix == prefix
            else row
            for row in rows
        ]

    return staged.rows(device, ROUTES, edit, side)


@pytest.mark.parametrize("statement", [ANNOUNCE, f"announce {NEW}", f"announce {NEW} vrf default"])
def test_an_underlay_prefix_must_reach_every_neighbour(statement):
    assert announced().judge(statement).verdict == "pass"
    staged = announced().drop("spine2", ROUTES, prefix=NEW)
    for leaf in ("leaf2", "leaf3", "leaf4"):
        staged = only_via(staged, leaf, "swp51")
    assert_not_done(staged.judge(statement), "does not reach spine2 via leaf1")


def test_it_must_reach_the_devices_beyond_them_on_every_path():
    assert_not_done(announced().drop("leaf3", ROUTES, prefix=NEW).judge(ANNOUNCE), "does not reach leaf3")
    assert_not_done(only_via(announced(), "leaf3", "swp51").judge(ANNOUNCE), "does not reach leaf3 via spine2")


def test_it_need_not_go_where_the_other_prefixes_of_its_origin_do_not():
    staged = announced().drop("leaf3", ROUTES, prefix=NEW).drop("leaf3", ROUTES, side="both", prefix=LOOPBACK)
    assert staged.judge(ANNOUNCE).verdict == "pass"


def test_an_aggregate_stands_for_it_beyond_the_first_hop():
    staged = announced("203.0.0.0/16", like="10.0.0.14/32", staged=announced()).drop("leaf3", ROUTES, prefix=NEW)
    assert staged.judge(ANNOUNCE, "announce 203.0.0.0/16").verdict == "pass"


def test_the_first_prefix_of_a_device_must_reach_every_neighbour():
    staged = announced().drop("*", ROUTES, side="both", prefix=LOOPBACK)
    assert staged.judge(ANNOUNCE).verdict == "pass"
    assert_not_done(staged.drop("spine2", ROUTES, prefix=NEW).judge(ANNOUNCE), "does not reach spine2 via leaf1")


def test_every_named_device_must_announce_or_withdraw():
    assert_not_done(announced().judge(f"{ANNOUNCE},leaf2"), "not advertised by leaf2")
    assert_not_done(window("type5_one_of_two").judge("withdraw 172.16.4.0/24"), "is still on")


def test_a_drain_must_be_honoured_for_ipv6_too():
    route = Route("default", "2001:db8::/64", "bgp", True, (NextHop("swp51", "fe80::1"), NextHop("swp52", "fe80::2")))
    staged = window("spine_drained").add("leaf1", ROUTES6, route, side="both")
    assert_not_done(staged.judge("drain spine1"), "leaf1 would still send traffic through spine1")


def test_one_new_port_is_no_new_switch():
    staged = with_new_macs(window("leaf_reboot"), "leaf1", name="swp51")
    assert_not_done(staged.judge("replace leaf1"), "new hardware only in part")


@pytest.mark.parametrize("statement", ["undrain spine1", "replace spine1", "add device spine1"])
def test_a_device_that_was_dead_must_bring_up_every_session(statement):
    staged = window("spine_down").backwards()
    assert staged.judge(statement).verdict == "pass"
    staged = staged.set("spine1", BGP, {"peer": "swp1"}, state="active").set(
        "leaf1", BGP, {"peer": "swp51"}, state="active"
    )
    assert_not_done(staged.judge(statement), "leaf1:swp51 - spine1:swp1 is still down")


def test_a_new_peer_must_carry_every_family_that_it_is_configured_for():
    staged = window("quiet").add("leaf1", BGP, changed(PEER, configured_families=("ipv4", "ipv6")))
    assert "IPv6 is enabled at one end only" in titles(staged.judge("add peer 198.51.100.9 on leaf1"), "unintended")[0]


def test_a_new_device_must_carry_every_family_to_every_neighbour():
    staged = window("leaf_added").set("leaf5", BGP, {"peer": "swp52"}, families=("ipv4",))
    staged = staged.set("spine2", BGP, {"peer": "swp5"}, families=("ipv4",), configured_families=("ipv4",))
    assert "EVPN is enabled at one end only" in " ".join(titles(staged.judge("add device leaf5"), "unintended"))


def test_a_removed_peer_must_be_gone_from_every_vrf():
    staged = EXAMPLES["remove peer 198.51.100.9 on leaf1"]().add("leaf1", BGP, changed(PEER, vrf="el-red"))
    assert_not_done(staged.judge("remove peer 198.51.100.9 on leaf1"), "still has peer")


def test_an_unshut_bond_needs_all_its_members():
    def bond(*states):
        members = [Interface(f"swp{7 + n}", state, master="bond7") for n, state in enumerate(states)]
        return [Interface("bond7", max(states), kind="bond"), *members]

    staged = window("quiet").add("leaf1", INTERFACES, *bond("down", "down"), side="before")
    assert not staged.add("leaf1", INTERFACES, *bond("up", "up")).judge("unshut leaf1:bond7").of_class("missing")
    assert_not_done(staged.add("leaf1", INTERFACES, *bond("up", "down")).judge("unshut leaf1:bond7"), "leaf1:swp8")


def test_a_move_must_take_every_host_along():
    statement = "move leaf1:swp1 to leaf1:swp3"
    staged = EXAMPLES[statement]()
    host = next(row for row in staged.before.rows("leaf1", MACS) if row.port == "swp1")
    staged = staged.add("leaf1", MACS, changed(host, mac="02:00:00:00:00:99"), side="both")
    assert_not_done(staged.judge(statement), "still in leaf1:swp1")


@pytest.mark.parametrize(
    ("example", "statement", "left"),
    [
        ("restart spine1", "restart spines", "spine2"),
        ("upgrade spine1 to 8.5.7", "upgrade spines", "spine2"),
        ("drain spine1", "drain spines", "spine2"),
        ("shut leaf1:swp51", "shut leaf1:swp5*", "swp52"),
        ("bounce leaf1:swp51", "bounce leaf1:swp51,swp52", "swp52"),
        ("set leaf1:swp51,spine1:swp1 mtu 9000", "set leaf1:swp5* mtu 9000", "swp52"),
        ("add vni 10040 on leaf3,leaf4", "add vni 10040 on leaves", "leaf1"),
        ("remove vni 10020 on leaf2", "remove vni 10020 on leaves", "still on"),
        ("add peer 198.51.100.9 on leaf1", "add peer 198.51.100.9 on leaf1,leaf2", "leaf2"),
        ("configure leaves", "configure *", "spine1"),
    ],
)
def test_every_member_of_a_list_must_be_done(example, statement, left):
    assert_not_done(EXAMPLES[example]().judge(statement), left)


def test_a_port_that_only_some_of_the_devices_have_is_refused():
    staged = window("quiet").drop("leaf3", INTERFACES, side="both", name="swp2")
    with pytest.raises(InputError, match="'leaves:swp2' matches no port of leaf3"):
        staged.plan("shut leaves:swp2")
    assert len(staged.plan("shut *:swp51").devices) == 4
    stored = compile_plan(["shut leaves:swp2"], Fabric(staged.before), staged.inventory)
    assert stored.devices == ["leaf1", "leaf2", "leaf4"]


def test_every_adapter_must_join_the_partition():
    result = infiniband("pkey_added_and_another_limited").judge("add pkey 0x20 on gpu01:*")
    assert_not_done(result, "gpu01:mlx5_1 is not in partition")


def test_every_adapter_must_get_new_firmware():
    first = next(iter(infiniband("quiet").before.rows("gpu02", IB_PORTS)))
    second = changed(first, adapter="mlx5_1", guid="0x0002c90300c00211", node_guid="0x0002c90300c00210")
    staged = infiniband("quiet").add("gpu02", IB_PORTS, second, side="both")
    staged = staged.set("gpu02", IB_PORTS, {"guid": first.guid}, firmware="99.1")
    old = next(iter(staged.before.rows("gpu02", SYSTEM))).version
    half = staged.set("gpu02", SYSTEM, {}, version=f"{old}+99.1")
    assert_not_done(half.judge("upgrade gpu02"), "still has the old firmware on mlx5_1")
    assert_not_done(half.judge("upgrade gpu02 to 99.1"), "not 99.1")
    third = changed(first, adapter="mlx5_2", guid="0x0002c90300c00221", node_guid="0x0002c90300c00220")
    assert_not_done(half.add("gpu02", IB_PORTS, third).judge("upgrade gpu02"), "still has the old firmware on mlx5_1")
    whole = staged.set("gpu02", IB_PORTS, {}, firmware="99.1").set("gpu02", SYSTEM, {}, version="99.1")
    assert whole.judge("upgrade gpu02").verdict == "pass"


def cable_pulled(staged, guid, port):
    """In the second snapshot. An adapter with no link is not discovered at all."""
    near = next(row for row in staged.after.rows("sm01", IB_LINKS) if (row.guid, row.port) == (guid, port))
    dark = {"state": "down", "physical": "polling", "width": None, "speed": None, "peer_guid": None, "peer_port": None}
    for end in ({"guid": guid, "port": port}, {"guid": near.peer_guid, "port": near.peer_port}):
        staged = staged.set("sm01", IB_LINKS, end, **dark)
    return staged


def leaf04_returns():
    staged = infiniband("leaf_vanished")
    return Staged(staged.after, staged.before, staged.inventory)


def test_a_new_infiniband_switch_must_have_as_many_uplinks_as_its_siblings():
    assert not leaf04_returns().judge("add device leaf04").of_class("missing")
    result = cable_pulled(leaf04_returns(), "0x0002c90300b00040", 9).judge("add device leaf04")
    assert_not_done(result, "it has 3 links to switches")


@pytest.mark.parametrize("verb", ["add device", "undrain", "replace"])
def test_a_host_that_was_off_must_come_with_all_its_adapters(verb):
    staged = infiniband("host_powered_off")
    staged = Staged(staged.after, staged.before, staged.inventory)
    node, port = "0x0002c90300c00710", "0x0002c90300c00711"
    half = cable_pulled(staged, port, 1).drop("sm01", IB_LINKS, guid=port).drop("sm01", IB_NODES, guid=node)
    for each, missing in ((staged, 0), (half, 1)):
        # The baseline cannot name a host that was off, so the plan is that of the whole change.
        plan = compile_plan([f"{verb} gpu07"], Fabric(staged.after), staged.inventory)
        result = judge(each.before, each.after, Question("CHG", staged.inventory, plan)).result
        assert ["it has 1 link to switches" in title for title in titles(result, "missing")] == [True] * missing


def test_every_subnet_manager_of_a_host_must_restart():
    staged = infiniband("lids_reassigned")
    assert not staged.judge("restart sm01").of_class("unverified", "missing")
    other = {"guid": "0x0002c90300d00020"}
    staged = staged.set("sm01", IB_NODES, other, side="both", description="sm01 mlx5_1")
    staged = staged.set("*", IB_SM, {"guid": "0x0002c90300d00021"}, side="both", activity=5).without("sm02")
    assert "sm01:mlx5_1 restarted too" in titles(staged.judge("restart sm01"), "unverified")[0]
