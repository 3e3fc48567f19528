"""VNIs, route targets, hosts and prefixes."""

import pytest

from snapval.state import (
    BGP,
    CONFIG,
    EVPN_ROUTES,
    INTERFACES,
    MAINTENANCE,
    ROUTES,
    SEGMENTS,
    VNIS,
    ConfigEntry,
    EvpnRoute,
    Interface,
    Maintenance,
    Segment,
)
from tests.checks.agreement.staging import effects, found, port
from tests.judging import changed, lines, titles, window

L2, L3 = {"vni": 10010}, {"vni": 50001}
OTHERS = "leaf2, leaf3 and leaf4"
HOST = "02:aa:00:00:10:01"
PREFIX = "172.16.4.0/24"


@pytest.fixture
def quiet():
    return window("quiet")


def by(check, staged):
    return [finding.title for finding in staged.health().findings if finding.check == check]


def test_a_vni_of_two_types(quiet):
    assert found(quiet.set("leaf1", VNIS, L2, type="l3", remote_vteps=())) == [
        f"VNI 10010 is of another type (layer 2 or 3) on leaf1 than on {OTHERS}"
    ]


def test_a_vni_in_two_vlans(quiet):
    agreed = quiet.set("*", VNIS, L2, vlan=10)
    assert found(agreed) == found(agreed.set("leaf1", VNIS, L2, vlan=1)) == []
    expected = [f"VNI 10010 is mapped to another VLAN on leaf1 than on {OTHERS}"]
    assert found(agreed.set("leaf1", VNIS, L2, vlan=11)) == expected
    assert found(port(agreed.set("leaf1", VNIS, L2, vlan=None), "leaf1:br10", vlan=11)) == expected


def test_a_vlan_may_stand_for_another_vni_in_other_racks_but_not_for_one_that_leads_nowhere(quiet):
    assert found(quiet.set("leaf1 leaf2", VNIS, L2, vlan=10).set("leaf3 leaf4", VNIS, {"vni": 10020}, vlan=10)) == []
    mistyped = quiet.set("*", VNIS, L2, vlan=10, remote_vteps=()).set("leaf1", VNIS, L2, vni=10100)
    assert found(mistyped) == [f"VLAN 10 is mapped to another VNI on leaf1 than on {OTHERS}"]


def test_a_vrf_and_its_vni(quiet):
    assert f"VNI 50001 is mapped to another VRF on leaf1 than on {OTHERS}" in found(
        quiet.set("leaf1", VNIS, L3, vrf="b")
    )
    assert by("vxlan", quiet.set("leaf1", VNIS, L3, vni=50002)) == [
        f"VRF el-red is mapped to another VNI on leaf1 than on {OTHERS}"
    ]


def test_fabrics_that_no_evpn_session_joins_need_not_agree(quiet):
    staged = quiet.set("leaf1 leaf2", VNIS, L2, vlan=10).set("leaf3 leaf4", VNIS, L2, vlan=20)
    assert any("VLAN" in title for title in found(staged))
    for leaves, uplink, spine, ports in (
        ("leaf1 leaf2", "swp52", "spine2", ("swp1", "swp2")),
        ("leaf3 leaf4", "swp51", "spine1", ("swp3", "swp4")),
    ):
        staged = staged.drop(leaves, BGP, peer=uplink).drop(spine, BGP, peer=ports.__contains__)
    assert found(staged) == []


def test_a_planned_vni_may_not_disagree():
    staged = window("vni_added").set("leaf3", VNIS, {"vni": 10040}, vlan=40).set("leaf4", VNIS, {"vni": 10040}, vlan=41)
    assert titles(staged.judge("add vni 10040 on leaf3,leaf4"), "unintended") == [
        "VNI 10040 is mapped to another VLAN on leaf3 than on leaf4"
    ]


def test_a_short_flood_list(quiet):
    short = {"remote_vteps": ("10.0.0.12", "10.0.0.13")}
    assert found(quiet.set("leaf1", VNIS, L2, **short)) == ["The flood list of VNI 10010 on leaf1 lacks leaf4"]
    assert lines(quiet.set("leaf1", VNIS, L2, **short).judge()) == [
        "unintended: leaf1 stopped flooding VNI 10010 to leaf4"
    ]
    assert quiet.set("leaf1", VNIS, L2, "both", **short).judge().verdict == "pass"
    assert [each.class_ for each in quiet.set("leaf1", VNIS, L2, "before", **short).judge().findings] == ["resolved"]


def test_a_short_flood_list_is_neither_new_nor_resolved_by_looking_away(quiet):
    short = quiet.set("leaf1", VNIS, L2, "both", remote_vteps=("10.0.0.12", "10.0.0.13"))
    assert short.unreachable("leaf4", "before").judge().verdict == "inconclusive"
    assert not short.unreachable("leaf4").judge().of_class("resolved")
    assert not short.add("leaf4", MAINTENANCE, Maintenance("graceful shutdown")).judge().of_class("resolved")


def test_a_stale_flood_list(quiet):
    assert found(quiet.drop("leaf4", VNIS, **L2)) == [
        "The flood list of VNI 10010 on leaf1, leaf2 and leaf3 holds leaf4, where there is no such VNI"
    ]


def test_a_vni_that_floods_by_multicast_has_no_lists(quiet):
    assert found(quiet.set("*", VNIS, L2, remote_vteps=())) == []


def test_vnis_that_are_not_advertised(quiet):
    expected = ["BGP on leaf1 is not set to advertise its VNIs"]
    assert found(quiet.set("leaf1", VNIS, {}, advertised=False)) == found(quiet.drop("leaf1", VNIS)) == expected


def test_a_tunnel_that_learns(quiet):
    assert found(port(quiet, "leaf1:vni10010", learning=True)) == [
        "MAC learning is on in tunnel leaf1:vni10010, where only EVPN should teach MACs"
    ]


def test_tunnels_without_evpn_may_learn_and_need_no_session(quiet):
    static = quiet.set("*", BGP, {}, families=("ipv4",), configured_families=("ipv4",)).drop("*", EVPN_ROUTES)
    static = static.set("*", VNIS, {}, advertised=None, import_targets=(), export_targets=())
    assert found(port(static, "leaf1:vni10010", learning=True)) == []


def test_a_vni_that_is_down(quiet):
    assert found(quiet.set("leaf1", VNIS, L3, state="down")) == ["VNI 50001 is down on leaf1"]
    assert found(port(quiet, "leaf1:vni10010", oper="down")) == ["VNI 10010 is down on leaf1"]
    assert found(quiet.set("leaf1", VNIS, L2, export_targets=(), remote_vteps=())) == ["VNI 10010 is down on leaf1"]
    assert lines(quiet.set("leaf1", VNIS, L3, "before", state="down").judge()) == [
        "resolved: VNI 50001 came up on leaf1"
    ]


def test_a_vtep_without_an_evpn_session(quiet):
    plain = {"families": ("ipv4",), "configured_families": ("ipv4",)}
    staged = quiet.set("leaf1", BGP, {}, **plain).set("spine1 spine2", BGP, {"peer": "swp1"}, **plain)
    assert found(staged) == ["leaf1 has VNIs but no established EVPN session"]


MISMATCH = [f"The route targets of VNI 50001 on leaf1 do not match those on {OTHERS}"]


@pytest.mark.parametrize("wrong", [{"import_targets": ("1:1",)}, {"export_targets": ("1:1",)}])
def test_route_targets_blame_the_one_that_differs(quiet, wrong):
    assert found(quiet.set("leaf1", VNIS, L3, **wrong)) == MISMATCH
    assert len(quiet.set("leaf1", VNIS, L3, **wrong).judge().findings) == 1


def test_a_target_that_is_written_out_matches_only_its_own_as(quiet):
    line = ConfigEntry(("router bgp 65101 vrf el-red",), "route-target import 65101:50001")
    assert found(quiet.add("leaf1", CONFIG, line)) == MISMATCH
    assert found(quiet.add("leaf1", CONFIG, line).set("leaf1", VNIS, L3, import_targets=("*:50001",))) == []


def test_only_frr_ignores_the_as_unasked(quiet):
    staged = quiet.drop("leaf1", CONFIG, line="advertise-all-vni")
    assert by("route-targets", staged) == []
    staged = staged.set("leaf1", VNIS, {}, advertised=None)
    assert by("route-targets", staged) == MISMATCH, "the flood lists show that the layer-2 VNIs are imported"
    assert by("route-targets", staged.add("leaf1", CONFIG, ConfigEntry(("router bgp 1",), "rewrite-evpn-rt-asn"))) == []


def claim(staged, leaf, mac, ip="", side="after", vtep=None):
    own = f"10.0.0.1{leaf}"
    route = EvpnRoute(f"{own}:2", own, 2, 0, mac, ip, "", (f"6510{leaf}:10010",), vtep or own, originated=True)
    return staged.add(f"leaf{leaf}", EVPN_ROUTES, route, side=side)


def test_a_mac_in_two_places(quiet):
    assert found(claim(quiet, 3, HOST)) == [f"Host {HOST} is advertised from more than one place: leaf1 and leaf3"]


def test_an_address_with_two_macs(quiet):
    staged = claim(claim(quiet, 1, "02:bb:00:00:00:01", "192.0.2.9"), 2, "02:bb:00:00:00:02", "192.0.2.9")
    assert found(staged) == ["Address 192.0.2.9 is bound to more than one MAC, on leaf1 and leaf2"]


def test_pairs_multihomed_hosts_and_gateways_are_in_several_places_by_design(quiet):
    assert found(claim(quiet, 2, HOST, vtep="10.0.0.11")) == []
    assert by("type2", claim(quiet, 2, HOST).add("leaf1 leaf2", SEGMENTS, Segment("03:01", "swp1", True))) == []
    gateway = claim(claim(quiet, 1, "02:bb:00:00:00:01", "192.0.2.1"), 2, "02:bb:00:00:00:01", "192.0.2.1")
    assert len(found(gateway)) == 1
    assert found(gateway.add("leaf1", INTERFACES, Interface("v", "up", kind="vlan", addresses=("192.0.2.1/24",)))) == []


def test_a_host_in_mid_move_fails_no_window_until_there_are_too_many(quiet):
    staged = claim(quiet, 3, HOST)
    assert staged.judge().verdict == "pass"
    assert [each.check for each in staged.with_options("type2", moving="0").judge().of_class("unintended")] == ["type2"]


@pytest.mark.parametrize(("sequence", "verdict"), [(0, "fail"), (1, "pass")])
def test_a_host_in_two_places_is_moving_only_if_its_sequence_number_rose(quiet, sequence, verdict):
    staged = claim(quiet, 3, HOST).set("leaf3", EVPN_ROUTES, {"mac": HOST, "originated": True}, sequence=sequence)
    assert staged.judge().verdict == verdict


def without_prefix(staged, side="after"):
    return staged.drop("leaf1", EVPN_ROUTES, side, ip=PREFIX).drop("leaf1", ROUTES, side, prefix=PREFIX)


def test_a_prefix_that_did_not_arrive(quiet):
    expected = [f"Prefix {PREFIX} in vrf el-red from leaf4 did not reach leaf1 as EVPN type-5 routes"]
    assert found(without_prefix(quiet)) == found(quiet.set("leaf1", EVPN_ROUTES, {"ip": PREFIX}, via=())) == expected
    assert lines(without_prefix(quiet, "both").judge()) == [f"preexisting: {expected[0]}"]
    assert "type5" not in {finding.check for finding in without_prefix(quiet).judge().findings}


def test_a_prefix_that_was_not_installed(quiet):
    assert found(quiet.drop("leaf1", ROUTES, prefix=PREFIX)) == [
        f"Prefix {PREFIX} in vrf el-red from leaf4 is not in the routing table of leaf1"
    ]


def test_prefixes_that_a_vni_left_behind_in_another_vrf_are_no_second_finding(quiet):
    assert len(quiet.set("leaf1", VNIS, L3, vrf="blue").judge().findings) == 1


def test_one_of_two_origins_is_missed_unless_it_only_learned_the_prefix(quiet):
    staged = quiet.drop("leaf1", EVPN_ROUTES, ip="172.20.2.0/24", originator="10.0.0.14")
    assert len(by("type5", staged)) == 1
    assert by("type5", staged.set("leaf4", ROUTES, {"prefix": "172.20.2.0/24"}, protocol="bgp")) == []


def test_a_route_is_the_same_though_a_spine_rewrote_it(quiet):
    assert found(quiet.set("leaf1", EVPN_ROUTES, {"ip": PREFIX}, targets=("65101:50001",))) == []


def test_a_device_may_not_return_without_a_prefix(quiet):
    drained = without_prefix(quiet, "both").add("leaf1", MAINTENANCE, Maintenance("graceful shutdown"), side="before")
    result = drained.judge("undrain leaf1")
    assert len(result.of_class("unintended")) == 1
    assert any("did not reach leaf1" in title for title in (*lines(result), *effects(result)))


@pytest.mark.parametrize(
    ("devices", "clause", "faults"),
    [
        ("leaf1", "match", 0),
        ("leaf4", "match", 0),
        ("spine1 spine2", "match", 0),
        ("spine1", "match", 1),
        ("leaf1", "set", 1),
    ],
)
def test_a_filter_excuses_a_missing_prefix(quiet, devices, clause, faults):
    applied = ConfigEntry(("router bgp 1", "address-family l2vpn evpn"), "neighbor fabric route-map ONLY in")
    staged = without_prefix(quiet).add(
        devices, CONFIG, applied, ConfigEntry(("route-map ONLY permit 10",), f"{clause} tag 1")
    )
    assert len(found(staged)) == faults


def test_a_drained_origin_or_one_in_the_same_as_is_not_missed(quiet):
    assert by("type5", without_prefix(quiet).add("leaf4", MAINTENANCE, Maintenance("graceful shutdown"))) == []
    same_as = without_prefix(quiet).rows("leaf4", BGP, lambda rows: [changed(row, local_as=65101) for row in rows])
    assert by("type5", same_as) == []
