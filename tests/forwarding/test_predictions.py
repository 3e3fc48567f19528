"""What `pre` and `ready` say beforehand. The lab's links run at 10 Gb/s."""

import json

import pytest
import yaml

import snapval
from snapval.errors import InputError
from snapval.fabric import Fabric
from snapval.judge.standing import brief, readiness
from snapval.plan import compile_plan
from snapval.reports import render
from snapval.state import (
    BGP,
    BONDS,
    CONFIG,
    EVPN_ROUTES,
    INTERFACES,
    KERNEL_FORWARDING,
    MAINTENANCE,
    ROUTES,
    BgpSession,
    Bond,
    ConfigEntry,
    Interface,
    Maintenance,
    NextHop,
    Route,
    Status,
)
from tests.forwarding.staging import TENANT, discarding, not_forwarding, routed_like, with_route
from tests.judging import Staged, changed, lines, window
from tests.windows import unpack

DEFAULT = "0.0.0.0/0"
HALF = "will have 10 of 20 Gb/s to the fabric"


def predicted(staged, *statements):
    """By `when`, the first prediction of each kind."""
    fabric = Fabric(staged.after)
    plan = compile_plan(statements, fabric, staged.inventory)
    result = brief(fabric, "CHG", "CHG@0", staged.inventory, plan)
    return {each.when: each for each in reversed(result.predictions)}


def ready(staged, devices, min_capacity=None):
    return readiness(Fabric(staged.after), staged.inventory, devices.split(), hitless=False, min_capacity=min_capacity)


def prefixes(prediction):
    return {each.prefix for each in prediction.prefixes}


def with_upstream(staged, leaf, received):
    """A link and a session to a router outside."""
    n = leaf[-1]
    session = BgpSession("default", f"198.51.{n}.0", "established", families=("ipv4",), hostname=f"isp{n}")
    staged = staged.add(leaf, INTERFACES, Interface("swp10", "up", addresses=(f"198.51.{n}.1/31",)))
    link = Route("default", f"198.51.{n}.0/31", "connected", next_hops=(NextHop("swp10"),))
    return with_route(staged, leaf, link).add(leaf, BGP, changed(session, prefixes_received=received))


def out_by(staged, leaf, prefix=DEFAULT, protocol="bgp", vrf="default"):
    hop = NextHop("swp10", f"198.51.{leaf[-1]}.0")
    return with_route(staged, leaf, Route(vrf, prefix, protocol, next_hops=(hop,)))


def from_leaf4(staged, prefix=DEFAULT):
    staged = out_by(staged, "leaf4", prefix)
    for device in ("leaf1", "leaf2", "leaf3", "spine1", "spine2"):
        staged = routed_like(staged, device, prefix, "10.0.0.14/32")
    return staged


@pytest.fixture
def quiet():
    return window("quiet")


@pytest.fixture
def border(quiet):
    """leaf4 is the only border."""
    return from_leaf4(with_upstream(quiet, "leaf4", 1))


# pre


def test_a_drained_spine_halves_every_leaf_and_cuts_nothing_off(quiet):
    [end] = predicted(quiet, "drain spine1").values()
    assert end.summary == ("Nothing will be cut off", f"leaf1, leaf2, leaf3 and leaf4 {HALF}")


@pytest.mark.parametrize("statement", ["shut leaf3:swp51", "shut spine1:swp3", "remove peer spine1 on leaf3"])
def test_one_uplink_costs_one_leaf_half(quiet, statement):
    assert predicted(quiet, statement)["end"].summary == ("Nothing will be cut off", f"leaf3 {HALF}")


@pytest.mark.parametrize(
    "plan", [["shut leaf3:swp51,swp52"], ["drain spine1", "shut leaf3:swp52"], ["remove peer swp3 on spines"]]
)
def test_a_leaf_is_cut_off_with_its_own_prefixes_and_hosts(quiet, plan):
    end = predicted(quiet, *plan)["end"]
    assert end.cut_off == ("leaf3",)
    assert prefixes(end) == {"10.0.0.13/32", "172.16.3.0/24"}
    assert end.hosts == ("02:aa:00:00:10:03", "02:aa:00:00:20:03")


def test_a_prefix_of_a_pair_is_lost_only_with_both(quiet):
    assert "172.20.1.0/24" not in prefixes(predicted(quiet, "remove device leaf1")["end"])
    assert "172.20.1.0/24" in prefixes(predicted(quiet, "remove device leaf1,leaf2")["end"])
    assert not prefixes(predicted(quiet, "withdraw 172.20.1.0/24 on leaf1")["end"])
    assert not predicted(quiet, "withdraw 172.16.1.0/24 on leaf1", "announce 172.16.1.0/24 on leaf2")
    assert prefixes(predicted(quiet, "withdraw 172.20.1.0/24")["end"]) == {"172.20.1.0/24"}


def test_a_host_goes_with_its_port_or_its_vni(quiet):
    for statement in ("shut leaf2:swp1", "remove vni 10010 on leaf2"):
        assert predicted(quiet, statement)["end"].summary == ("1 host will be lost: 02:aa:00:00:10:02",)


def test_a_layer_3_vni_takes_the_tenants_prefixes(quiet):
    assert "172.16.2.0/24" in prefixes(predicted(quiet, "remove vni 50001 on leaf2")["end"])


@pytest.mark.parametrize(
    "plan", [["upgrade spines"], ["restart spine1", "replace spine2"], ["drain spines", "undrain spines"]]
)
def test_a_roll_takes_one_device_at_a_time(quiet, plan):
    found = predicted(quiet, *plan)
    assert found["step"].summary == ("Nothing will be cut off", f"leaf1, leaf2, leaf3 and leaf4 {HALF}")
    assert found["end"].summary == ("Nothing will be cut off",)


def test_the_worst_step_is_named(border):
    step = predicted(border, "upgrade spines,leaves")["step"]
    assert "on leaf4, the worst of 6 steps" in step.title
    assert step.summary[0] == "leaf1, leaf2 and leaf3 will lose the default route 0.0.0.0/0"


@pytest.mark.parametrize("statement", ["shut leaf4:swp10", "remove peer isp4 on leaf4", f"withdraw {DEFAULT}"])
def test_the_default_route_goes_with_the_upstream(border, statement):
    assert [each.prefix for each in predicted(border, statement)["end"].default_routes] == [DEFAULT]


def test_what_is_already_down_counts_until_the_plan_brings_it_back():
    staged = window("uplink_down")
    assert predicted(staged, "bounce leaf1:swp52")["step"].cut_off == ("leaf1",)
    found = predicted(staged, "unshut leaf1:swp51", "restart spine2")
    assert (found["step"].cut_off, found["end"].capacity[0].percent) == ((), 100)
    assert not predicted(window("spine_drained"), "undrain spine1", "drain spine2")["end"].cut_off


def test_what_was_not_read_is_unknown(quiet):
    for staged in (quiet.unreachable("spine2"), quiet.lacking("spine2", ROUTES, Status.FAILED)):
        end = predicted(staged, "drain spine1")["end"]
        assert "spine2" in end.unknown[0]
        assert "Nothing will be cut off" not in end.summary


def test_every_format_shows_it_and_the_verdict_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(unpack("quiet", tmp_path))
    result = snapval.pre("CHG", expect=["shut leaf3:swp51", "restart spine2"], replay="pre")
    assert result.verdict == "pass"
    for form in ("html", "markdown", "junit", "json"):
        assert "leaf3 will be cut off" in render(result, form)
    assert json.loads(render(result, "json"))["predictions"][-1]["capacity"][0]["megabits"] == 10_000


# ready: capacity


@pytest.mark.parametrize(
    ("name", "device", "percent"),
    [
        ("quiet", "leaf1", 100),
        ("quiet", "spine1", 50),
        ("uplink_down", "leaf2", 50),
        ("uplink_down", "leaf1", 100),
        ("spine_drained", "leaf2", 50),
        ("spine_down", "leaf2", 50),
    ],
)
def test_capacity_is_against_what_the_leaf_is_cabled_for(name, device, percent):
    result = ready(window(name), device, percent)
    assert (result.verdict, result.predictions[0].capacity[0].percent) == ("pass", percent)
    assert percent == 100 or ready(window(name), device, percent + 1).verdict == "fail"


def test_a_spine_that_does_not_forward_is_no_way_round(quiet):
    staged = not_forwarding(quiet, "spine1")
    assert lines(ready(staged, "spine2"))[0].endswith("spine1 has IP forwarding off")
    assert (ready(staged, "spine1").verdict, ready(staged, "leaf1", 75).verdict) == ("pass", "fail")


def test_capacity_goes_by_speed_and_is_unknown_without_it(quiet):
    fast = quiet.set("leaf3", INTERFACES, {"name": "swp51"}, speed=30_000)
    fast = fast.set("spine1", INTERFACES, {"name": "swp3"}, speed=30_000)
    assert lines(ready(fast, "spine1", 50)) == [
        "unintended: Taking out spine1 would leave leaf3 with 10 of 40 Gb/s to the fabric: "
        "25% is below the minimum of 50%"
    ]
    unknown = quiet.set("*", INTERFACES, {}, speed=None)
    assert "1 of 2 uplinks" in ready(unknown, "spine1").predictions[0].summary[1]
    assert [ready(unknown, "spine1", least).verdict for least in (None, 10)] == ["pass", "inconclusive"]


@pytest.mark.parametrize("percent", [-1, 101, float("nan")])
def test_a_minimum_that_is_no_percentage_is_refused(percent):
    with pytest.raises(InputError, match="percentage"):
        snapval.ready("spine1", min_capacity=percent)


# ready: default routes


def test_the_only_border_may_not_go_and_the_others_may(border):
    assert lines(ready(border, "leaf4"))[0] == (
        "unintended: Taking out leaf4 would leave leaf1, leaf2 and leaf3 without the default route 0.0.0.0/0"
    )
    assert [ready(border, each).verdict for each in ("leaf3", "spine1")] == ["pass", "pass"]


def test_a_standby_is_a_backup_unless_it_is_drained(border):
    standby = out_by(with_upstream(border, "leaf3", 1), "leaf3")
    assert ready(standby, "leaf4").verdict == "pass"
    assert ready(standby, "leaf3 leaf4").verdict == "fail"
    assert ready(standby.add("leaf3", MAINTENANCE, Maintenance("graceful shutdown")), "leaf4").verdict == "fail"


@pytest.mark.parametrize(("unused", "verdict"), [(0, "fail"), (1, "pass")])
def test_a_standby_with_an_outbound_policy_must_have_been_heard(border, unused, verdict):
    staged = out_by(with_upstream(border, "leaf3", 1), "leaf3")
    staged = staged.set("leaf3", BGP, {}, policies=("ipv4 out route-map OUT",))
    # Each leaf also sends 8 EVPN routes.
    for port, used in {"swp1": 1, "swp2": 1, "swp3": 1 + unused, "swp4": 2}.items():
        staged = staged.set("spine1 spine2", BGP, {"peer": port}, prefixes_received=8 + used)
    assert ready(staged, "leaf4").verdict == verdict


def test_a_standby_that_prefers_the_first_border_is_known_by_its_unused_paths(border):
    assert ready(with_upstream(border, "leaf3", 1), "leaf4").verdict == "pass"
    assert ready(with_upstream(border, "leaf3", 0), "leaf4").verdict == "fail"
    other = out_by(with_upstream(border, "leaf3", 1), "leaf3", "100.64.0.0/24")
    assert ready(other, "leaf4").verdict == "fail"
    two = from_leaf4(with_upstream(window("quiet"), "leaf4", 2))
    assert ready(with_upstream(from_leaf4(two, "100.64.0.0/24"), "leaf3", 1), "leaf4").verdict == "inconclusive"


def test_a_default_route_that_leads_nowhere_or_is_not_announced_is_no_backup(border):
    assert ready(discarding(border, "leaf3", DEFAULT), "leaf4").verdict == "fail"
    management = Route("default", DEFAULT, "bgp", next_hops=(NextHop("eth0", "192.0.2.1"),))
    assert ready(with_route(border, "leaf3", management), "leaf4").verdict == "fail"
    static = out_by(with_upstream(border, "leaf3", 0), "leaf3", protocol="static")
    assert ready(static, "leaf4").verdict == "fail"
    announced = ConfigEntry(("router bgp 65103", "address-family ipv4 unicast"), "redistribute static")
    assert ready(static.add("leaf3", CONFIG, announced), "leaf4").verdict == "pass"
    floating = ConfigEntry((), f"ip route {DEFAULT} 198.51.3.0 250")
    assert ready(with_upstream(border, "leaf3", 0).add("leaf3", CONFIG, announced, floating), "leaf4").verdict == "pass"


def test_a_tenants_standby_must_have_told_the_other_leaves(quiet):
    staged = out_by(with_upstream(quiet, "leaf4", 1), "leaf4", vrf=TENANT)
    staged = out_by(with_upstream(staged, "leaf3", 1), "leaf3", vrf=TENANT)
    for leaf in ("leaf1", "leaf2"):
        staged = routed_like(staged, leaf, DEFAULT, "172.16.4.0/24")
    assert f"{DEFAULT} in vrf {TENANT}" in lines(ready(staged, "leaf4"))[0]

    def with_default(rows):
        return [*rows, *(changed(row, ip=DEFAULT) for row in rows if row.ip == "172.16.3.0/24")]

    assert ready(staged.rows("leaf3", EVPN_ROUTES, with_default), "leaf4").verdict == "fail"
    assert ready(staged.rows("*", EVPN_ROUTES, with_default), "leaf4").verdict == "pass"


# ready: critical prefixes


@pytest.mark.parametrize(
    ("entry", "devices", "verdict"),
    [
        ("172.16.3.0/24", "leaf3", "fail"),
        ("172.16.3.0/24", "leaf2", "pass"),
        (f"172.16.3.0/24 vrf {TENANT}", "leaf3", "fail"),
        (f"prefixes 172.16.0.0/16 vrf {TENANT}", "leaf2", "fail"),
        (f"172.16.3.0/24 in vrf {TENANT}", "leaf3", "fail"),
        ("172.16.3.7", "leaf3", "fail"),
        ("172.20.1.0/24", "leaf1", "pass"),
        ("172.20.1.0/24", "leaf1 leaf2", "fail"),
        ("172.16.3.0/24 vrf default", "leaf2", "inconclusive"),
        ("172.61.3.0/24", "leaf2", "inconclusive"),
    ],
)
def test_critical_prefixes(border, entry, devices, verdict):
    assert ready(border.with_inventory(critical=(entry,)), devices).verdict == verdict


@pytest.mark.parametrize("file", ["inventory.yaml", "snapval.yaml"])
def test_critical_is_read_from_either_file_and_a_misspelt_entry_is_refused(tmp_path, monkeypatch, file):
    monkeypatch.chdir(folder := unpack("quiet", tmp_path))
    start = yaml.safe_dump(yaml.safe_load((folder / file).read_text())) if (folder / file).exists() else ""
    (folder / file).write_text(f"{start}\ncritical:\n  - 172.16.3.0/24\n")
    assert snapval.ready("leaf3", replay="pre").verdict == "fail"
    for entry in ("172.16.3.0/33", "172.16.3.1/24", "172.16.3.0/24 vfr red", "ports leaf1:swp1"):
        (folder / file).write_text(f"{start}\ncritical:\n  - {entry}\n")
        with pytest.raises(InputError, match=f"{file}.*critical entry"):
            snapval.ready("leaf3", replay="pre")


def test_a_spine_with_a_port_that_does_not_forward_is_no_way_round():
    staged = window("kernel_port_not_forwarding")
    sound = Staged(staged.before, staged.before, staged.inventory)
    assert ready(sound, "spine1").verdict == "pass"
    assert ready(sound.set("spine2", KERNEL_FORWARDING, {"interface": "swp3"}, ipv4=False), "spine1").verdict == "fail"


def test_a_session_that_accepts_no_evpn_route_is_no_way_round():
    assert ready(window("quiet").set("leaf3", BGP, {"peer": "swp52"}, receiving=("ipv4",)), "spine1").verdict == "fail"
    assert ready(window("quiet"), "spine1").verdict == "pass"


def test_an_uplink_that_its_bond_leaves_out_is_no_capacity():
    staged = window("quiet").add("leaf3", BONDS, Bond("bond9", "802.3ad", members=("swp52",), active=()))
    assert ready(window("quiet"), "leaf1", 75).verdict == "pass"
    assert ready(staged, "leaf1", 75).verdict == "fail"
