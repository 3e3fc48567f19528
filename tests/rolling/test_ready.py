"""snapval ready"""

import json

import pytest

import snapval
from tests.rolling.model import THREE_TIERS, TWO_TIERS, link
from tests.rolling.results import titles
from tests.store.sql import query
from tests.windows import unpack

ESI = "03:44:38:39:be:ef:aa:00:00:01"


def objection(devices, **options):
    result = snapval.ready(devices, **options)
    assert result.verdict == "fail"
    (title,) = titles(result)
    return title


def is_go(devices, **options):
    return snapval.ready(devices, **options).verdict == "pass"


def test_any_one_device_of_a_healthy_fabric_may_go_but_not_both_spines(fabric):
    assert all(map(is_go, fabric.names))
    assert "would cut off leaf1, leaf2, leaf3 and leaf4" in objection("spines")


def test_the_other_spine_must_not_be_drained(fabric):
    fabric.drained.add("spine1")
    assert objection("spine2").endswith("spine1 is drained")
    assert is_go("spine1")


def test_a_drained_spine_that_is_the_last_one_left_may_not_go(fabric):
    snapval.pre("CHG")
    fabric.drained.add("spine1")
    fabric.off.add("spine2")
    assert objection("spine1").endswith("spine2 is gone")


def test_a_leafs_last_uplink_may_not_go(fabric):
    fabric.cut.add(link("leaf3", "spine1"))
    assert objection("spine2") == "Taking out spine2 would cut off leaf3: no other path works"
    assert is_go("spine1")


def test_a_switch_outside_the_inventory_may_not_be_cut_off_either(fabric, tmp_path):
    inventory = json.loads((tmp_path / "inventory.yaml").read_text())
    del inventory["devices"]["leaf4"]
    (tmp_path / "inventory.yaml").write_text(json.dumps(inventory))
    snapval.pre("CHG")
    assert is_go("spine2")
    fabric.cut.add(link("leaf4", "spine1"))
    assert "would cut off leaf4" in objection("spine2")


def test_a_weakness_that_the_device_has_no_part_in_is_no_objection(fabric):
    fabric.cut.add(link("leaf3", "spine2"))
    fabric.drained.add("spine1")
    assert is_go("leaf1")


def test_the_other_spine_must_carry_evpn(fabric):
    fabric.session_fields[link("leaf2", "spine1")] = {"families": ("ipv4",)}
    assert "would cut off EVPN on leaf2" in objection("spine2")


@pytest.mark.parametrize("fields", [{"awaiting": ("evpn", "ipv4")}, {"prefixes_received": 0}])
def test_the_other_spine_must_have_delivered_its_routes(fabric, fields):
    fabric.session_fields[link("leaf2", "spine1")] = fields
    assert "would cut off leaf2" in objection("spine2")


def test_spines_with_vnis_of_their_own_are_still_spines(fabric):
    fabric.vteps |= {"spine1": "10.1.0.1", "spine2": "10.1.0.2"}
    assert is_go("spine2")
    fabric.drained.add("spine1")
    assert objection("spine2").endswith("spine1 is drained")


def test_three_tiers_need_one_whole_plane(build):
    fabric = build(THREE_TIERS)
    assert is_go("super1")
    assert is_go("spine1,spine3,super1")
    assert "would cut off" in objection("spine1,spine4")
    fabric.drained.add("super1")
    assert "would cut off" in objection("spine2")
    assert is_go("spine1")


def test_a_leaf_can_get_out_over_its_peer_link(build):
    fabric = build({**TWO_TIERS, "leaf1": ["spine1", "spine2", "leaf2"]})
    fabric.cut.add(link("leaf1", "spine1"))
    assert is_go("spine2")


@pytest.mark.parametrize("state", ["off", "drained", "isolated"])
def test_a_device_that_is_already_out_may_go(fabric, state):
    snapval.pre("CHG")
    if state == "isolated":
        fabric.sessions_down = {link("spine1", leaf) for leaf in TWO_TIERS}
    else:
        getattr(fabric, state).add("spine1")
    assert is_go("spine1")
    assert "spine1 is" in objection("spine2")


def test_it_cannot_tell_while_a_device_cannot_be_read(fabric):
    fabric.unreachable.add("spine1")
    result = snapval.ready("spine2")
    assert result.verdict.exit_code == 4
    assert "spine1 could not be read" in titles(result)[0]


def test_an_mlag_member_needs_its_peer(fabric):
    fabric.pair("leaf1", "leaf2")
    assert is_go("leaf1")
    assert is_go("leaf1,leaf3")
    assert objection("leaf1,leaf2") == "leaf1 is the last working member of its pair: leaf2 would go too"
    fabric.mlag["leaf2"]["starting"] = True
    assert objection("leaf1").endswith("leaf2 is still in its init-delay")
    assert is_go("leaf2")


def test_an_mlag_member_knows_that_its_peer_is_dead(fabric):
    fabric.pair("leaf1", "leaf2")
    del fabric.mlag["leaf2"]
    fabric.mlag["leaf1"]["peer_alive"] = False
    assert objection("leaf1").endswith("its MLAG peer is not alive")


def test_the_baseline_remembers_who_shared_an_anycast_vtep(fabric):
    fabric.vteps["leaf2"] = fabric.vteps["leaf1"]
    snapval.pre("CHG")
    assert is_go("leaf1")
    fabric.off.add("leaf2")
    assert objection("leaf1").endswith("leaf2 is gone")
    fabric.drained.add("leaf1")
    assert objection("leaf1").endswith("leaf2 is gone")


def test_it_remembers_in_a_roll_of_several_days_and_beside_another_change(fabric):
    fabric.vteps["leaf2"] = fabric.vteps["leaf1"]
    snapval.pre("CHG")
    snapval.post("CHG")
    query("snapval.db", "UPDATE _snapshot SET taken_at = '2020-01-01T00:00:00+00:00' WHERE number = 0")
    snapval.pre("OTHER", limit="spines")
    fabric.off.add("leaf2")
    assert objection("leaf1").endswith("leaf2 is gone")


def test_a_multihomed_host_needs_its_other_leaf_and_the_link_to_it(fabric):
    fabric.segments.update(leaf1=[ESI], leaf2=[ESI])
    assert is_go("leaf1")
    assert objection("leaf1,leaf2").endswith("leaf2 would go too")
    fabric.drained.add("leaf2")
    assert objection("leaf1") == f"leaf1 is the last working member on Ethernet segment {ESI}: leaf2 is drained"
    fabric.drained.clear()
    fabric.segments["leaf2"] = []
    assert objection("leaf1").endswith("no other switch announces it")


def test_single_homed_hosts_and_prefixes_are_listed(fabric):
    fabric.prefixes.update(leaf3=["172.16.3.0/24", "172.20.0.0/24"], leaf4=["172.20.0.0/24"])
    for leaf in ("leaf3", "leaf4"):
        fabric.hosts[leaf].append("02:bb:00:00:00:01")
    assert titles(snapval.ready("leaf3"), "intended") == [
        "Host 02:aa:00:00:00:03 is on leaf3 alone, and will be down",
        "Prefix 172.16.3.0/24 is on leaf3 alone, and will be down",
    ]


def test_hitless_needs_graceful_restart_with_every_peer(fabric):
    fabric.session_fields[link("leaf1", "spine1")] = {"graceful_restart": True}
    assert objection("leaf1", hitless=True).endswith("not negotiated with spine2")
    fabric.session_fields[link("leaf1", "spine2")] = {"graceful_restart": True}
    assert is_go("leaf1", hitless=True)


def test_hitless_is_unknown_for_a_device_with_no_session(fabric):
    fabric.sessions_down = {link("leaf1", "spine1"), link("leaf1", "spine2")}
    assert snapval.ready("leaf1", hitless=True).verdict == "inconclusive"


def test_it_falls_back_on_the_inventory_of_the_change(fabric, tmp_path):
    snapval.pre("CHG", inventory=(tmp_path / "inventory.yaml").rename(tmp_path / "fabric.yaml"))
    assert is_go("spine1")


@pytest.mark.parametrize(
    ("window", "device", "verdict"),
    [
        ("quiet", "spine2", "pass"),
        ("spine_drained", "spine1", "pass"),
        ("spine_drained", "spine2", "fail"),
        ("gshut_left_on", "spine2", "fail"),
        ("spine_down", "spine2", "fail"),
    ],
)
def test_recordings_of_real_routers(tmp_path, window, device, verdict):
    unpack(window, tmp_path)
    assert snapval.ready(device, replay="post").verdict == verdict


def percents(devices):
    return {each.device: each.percent for each in snapval.ready(devices).predictions[0].capacity}


def test_capacity_that_is_lost_higher_up_counts(build):
    fabric = build({**THREE_TIERS, "spine1": ["super1", "super3"], "spine3": ["super1", "super3"]})
    assert set(percents("super1").values()) == {75}
    assert set(percents("super2").values()) == {50}
    fabric.cut.add(link("spine1", "super3"))
    assert percents("leaf4") == {"leaf1": 75, "leaf2": 75, "leaf3": 100}


def test_a_border_above_the_spines_is_no_capacity_between_leaves(build):
    build({**TWO_TIERS, "spine1": ["super1"], "spine2": ["super1"]})
    assert set(percents("super1").values()) == {100}


def test_spines_with_vnis_of_their_own_are_capacity(fabric):
    fabric.vteps |= {"spine1": "10.1.0.1", "spine2": "10.1.0.2"}
    assert percents("spine1") == dict.fromkeys(TWO_TIERS, 50)
