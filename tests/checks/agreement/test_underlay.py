"""Addresses, BGP settings, versions, link settings and MTUs."""

import pytest

from snapval.checks.agreement.version import Version
from snapval.judge.promises import Due
from snapval.state import BGP, INTERFACES, MLAG, ROUTES, SYSTEM, VNIS, Interface, MlagPair, NextHop, Route
from tests.checks.agreement.staging import effects, found, port
from tests.judging import lines, window


@pytest.fixture
def quiet():
    return window("quiet")


def test_a_healthy_fabric_has_no_finding(quiet):
    assert (found(quiet), quiet.health().verdict) == ([], "pass")


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("mtu_mismatch", "MTU mismatch on link leaf2:swp51 (1500) - spine1:swp2 (9216)"),
        (
            "evpn_not_activated",
            "EVPN is enabled at one end only of BGP session leaf3:swp51 - spine1:swp3: not on spine1",
        ),
        ("vtep_blackholed", "Traffic to VTEP 10.0.0.14 (leaf4) is dropped at leaf2: a route discards it"),
        ("bgpd_dead", "BGP has stopped on leaf2"),
        ("bridge_shut", "VNI 10010 is down on leaf3"),
        ("leaf_added_wrong_import", "The route targets of VNI 50001 on leaf5 do not match those on leaf1, leaf2,"),
        (
            "leaf_added_without_loopback",
            "The flood list of VNIs 10010 and 10020 on leaf1, leaf2, leaf3 and leaf4 lacks",
        ),
    ],
)
def test_a_recorded_fault_is_one_finding(name, title):
    [finding] = found(window(name))
    assert finding.startswith(title)


@pytest.mark.parametrize("address", ["192.0.2.0/31", "2001:db8::/127"])
def test_a_duplicate_on_routed_ports(quiet, address):
    staged = quiet.set("leaf1 leaf2", INTERFACES, {"name": "swp51"}, addresses=(address,))
    assert found(staged) == [f"Duplicate address {address.split('/')[0]} on leaf1:swp51 and leaf2:swp51"]
    assert found(port(staged, "leaf2:swp51", master="blue")) == []


def test_a_copied_loopback_and_the_router_id_from_it_are_one_finding(quiet):
    staged = quiet.set("spine2", BGP, {}, local_router_id="10.0.0.21")
    assert found(staged) == ["spine1 and spine2 have the same router ID, 10.0.0.21"]
    staged = port(staged, "spine2:lo", addresses=("10.0.0.21/32",))
    assert found(staged) == ["Duplicate address 10.0.0.21 on spine1:lo and spine2:lo"]


@pytest.mark.parametrize(
    "row",
    [
        Interface("vlan10", "up", kind="vlan", parent="br10", addresses=("192.0.2.1/24",)),
        Interface("docker0", "up", kind="bridge", addresses=("172.17.0.1/16",)),
        Interface("lo1", "up", kind="loopback", addresses=("192.0.2.1/32",)),
        Interface("mgmt", "up", kind="vrf", addresses=("127.0.0.1/8",)),
        Interface("mgmt0", "up", addresses=("10.0.2.15/24",)),
        Interface("swp9", "up", addresses=("169.254.1.1/30",)),
        Interface("swp9", "down", "down", addresses=("192.0.2.0/31",)),
    ],
    ids=lambda row: row.name,
)
def test_what_is_shared_by_design_is_no_duplicate(quiet, row):
    assert found(quiet.add("leaf1 leaf2", INTERFACES, row)) == []


def test_pairs_may_reuse_the_subnet_between_their_members(quiet):
    staged = quiet.add("leaf1 leaf3", INTERFACES, Interface("swp9", "up", addresses=("192.0.2.0/31",)))
    staged = staged.add("leaf2 leaf4", INTERFACES, Interface("swp9", "up", addresses=("192.0.2.1/31",)))
    assert len(found(staged)) == 2
    for pair, mac in (("leaf1 leaf2", "02:00:00:00:00:01"), ("leaf3 leaf4", "02:00:00:00:00:02")):
        staged = staged.add(pair, MLAG, MlagPair(mac, "primary", True))
    assert not any("Duplicate" in title for title in found(staged))


def test_a_vtep_address_is_shared_only_within_a_pair(quiet):
    staged = quiet.add("leaf1 leaf2", INTERFACES, Interface("lo1", "up", kind="dummy", addresses=("10.0.1.1/32",)))
    assert "Duplicate address 10.0.1.1 on leaf1:lo1 and leaf2:lo1" in found(
        staged.set("leaf1", VNIS, {}, vtep="10.0.1.1")
    )
    assert not any("Duplicate" in title for title in found(staged.set("leaf1 leaf2", VNIS, {}, vtep="10.0.1.1")))


def test_the_vrf_of_a_port_in_a_namespace_is_that_of_its_route(quiet):
    staged = quiet.add("leaf1 leaf2", INTERFACES, Interface("swp9", "up", addresses=("192.0.2.0/31",)))
    assert (
        found(staged.add("leaf1", ROUTES, Route("blue", "192.0.2.0/31", "connected", True, (NextHop("swp9"),)))) == []
    )


def test_a_new_duplicate_goes_under_the_change_that_made_it(quiet):
    result = port(quiet, "leaf2:lo", addresses=("10.0.0.11/32", "10.0.0.12/32")).judge()
    assert len(result.findings) == 1
    assert "Duplicate address 10.0.0.11 on leaf1:lo and leaf2:lo" in effects(result)


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("configured_hold_time", "hold time"),
        ("configured_keepalive", "keepalive"),
        ("stale_time_ipv4", "IPv4 stale time"),
        ("stale_time_ipv6", "IPv6 stale time"),
    ],
)
def test_timers(quiet, field, words):
    agreed = quiet.set("*", BGP, {}, **{field: 30})
    assert found(agreed.set("leaf1", BGP, {"peer": "swp51"}, **{field: None})) == []
    assert found(agreed.set("leaf1", BGP, {"peer": "swp51"}, **{field: 90})) == [
        f"The ends of BGP session leaf1:swp51 - spine1:swp1 differ in {words} (30 s and 90 s)"
    ]


@pytest.mark.parametrize(("side", "class_"), [("after", "unintended"), ("both", "preexisting"), ("before", "resolved")])
def test_a_fault_is_new_old_or_resolved(quiet, side, class_):
    result = quiet.set("leaf1", BGP, {}, side, configured_hold_time=30, configured_keepalive=10).judge()
    assert [(finding.class_, finding.check) for finding in result.findings] == [(class_, "bgp-settings")]


def test_a_timer_that_was_only_hidden_while_the_session_was_down_does_not_fail_an_undrain():
    staged = window("spine_drained").backwards().set("spine1", BGP, {}, stale_time_ipv4=600)
    result = staged.judge("undrain spine1")
    assert result.verdict == "pass"
    assert any("IPv4 stale time" in title for title in effects(result))


def test_versions_are_held_against_those_of_the_same_tier(quiet):
    assert found(quiet.set("spine1 spine2", SYSTEM, {}, version="9.1")) == []
    assert found(quiet.set("leaf2", SYSTEM, {}, version=None)) == []
    assert found(quiet.set("leaf2", SYSTEM, {}, version="9.1")) == [
        "The version on leaf2 is 9.1, but 8.4.4 on leaf1, leaf3 and leaf4"
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"equals": "5.10"}, ["The version on leaf1 is 5.9, not 5.10"]),
        ({"at_least": "5.10"}, ["The version on leaf1 is 5.9, older than 5.10"]),
        ({"at_least": {"frr": "5.10", "eos": "9"}}, ["The version on leaf1 is 5.9, older than 5.10"]),
        ({"at_least": {"FRR": "5.10", "arista_eos": "9"}}, ["The version on leaf1 is 5.9, older than 5.10"]),
        ({"at_least": "5.9.0"}, []),
    ],
)
def test_a_version_that_is_set(quiet, options, expected):
    staged = quiet.set("*", SYSTEM, {}, version="5.10").set("leaf1", SYSTEM, {}, version="5.9")
    assert found(staged.with_options("version", **options)) == expected


def test_skew_within_a_pair_is_told_once(quiet):
    staged = quiet.set("leaf1", SYSTEM, {}, version="9.1")
    for name, role in (("leaf1", "primary"), ("leaf2", "secondary")):
        staged = staged.add(name, MLAG, MlagPair("02:00:00:00:00:01", role, True))
    assert [finding.check for finding in staged.health().findings] == ["mlag"]


def test_a_floor_without_a_number_is_refused():
    with pytest.raises(ValueError, match="'latest' has no number"):
        Version(at_least="latest")


def test_skew_is_the_effect_of_a_planned_upgrade(quiet):
    staged = quiet.set("leaf1", SYSTEM, {}, version="9.1")
    assert lines(staged.judge("upgrade leaf1")) == ["intended: leaf1 now runs 9.1"]
    assert staged.judge("upgrade leaves", due=Due(["leaf1"])).verdict == "pass"
    assert staged.with_options("version", equals="8.4.4").judge("upgrade leaf1").verdict == "pass"


@pytest.mark.parametrize("options", [{"equals": "9.2"}, {"at_least": "9.2"}])
def test_an_upgrade_may_not_miss_the_version_that_is_set(quiet, options):
    staged = quiet.set("leaf1", SYSTEM, {}, version="9.1").with_options("version", **options)
    assert [finding.check for finding in staged.judge("upgrade leaf1").of_class("unintended")] == ["version"]


@pytest.mark.parametrize(
    ("values", "title"),
    [
        ({"speed": 1000}, "Speed mismatch on link leaf1:swp51 (1000) - spine1:swp1 (10000)"),
        ({"autoneg": False}, "Autonegotiation mismatch on link leaf1:swp51 (off) - spine1:swp1 (on)"),
        (
            {"admin": "down", "oper": "down"},
            "Administrative state mismatch on link leaf1:swp51 (down) - spine1:swp1 (up)",
        ),
        ({"oper": "down"}, "State mismatch on link leaf1:swp51 (down) - spine1:swp1 (up)"),
    ],
)
def test_link_settings(quiet, values, title):
    result = port(port(quiet, "spine1:swp1", autoneg=True), "leaf1:swp51", **values).health()
    [finding] = result.findings
    assert title in (finding.title, *effects(result))


def test_a_far_end_that_stays_up_does_not_fail_a_shut():
    assert port(window("uplink_down"), "spine1:swp1", oper="up").judge("shut leaf1:swp51").verdict == "pass"


def with_gateway(staged, *, ports, bridge, gateway):
    staged = staged.set("leaf1", INTERFACES, {"master": "br10"}, mtu=ports)
    staged = port(staged, "leaf1:br10", mtu=bridge)
    return staged.add("leaf1", INTERFACES, Interface("vlan10", "up", mtu=gateway, kind="vlan", parent="br10"))


@pytest.mark.parametrize(
    ("ports", "bridge", "gateway", "expected"),
    [
        (9216, 9216, 9000, []),
        (1500, 9216, 1500, []),
        (1500, 1500, 1450, []),
        (1500, 1500, 9000, ["The MTU of interface leaf1:vlan10 is 9000, above the parent's 1500"]),
        (9216, 9216, 1500, ["The MTU of interface leaf1:vlan10 is 1500, though the bridge's ports all take 9216"]),
        (9216, 1500, 1500, ["The MTU of interface leaf1:br10 is 1500, though the bridge's ports all take 9216"]),
    ],
)
def test_mtu_within_a_switch(quiet, ports, bridge, gateway, expected):
    assert found(with_gateway(quiet, ports=ports, bridge=bridge, gateway=gateway)) == expected


def test_an_mtu_may_count_the_header(quiet):
    assert found(port(quiet, "leaf1:swp51", mtu=9230, header=14)) == []


def test_mtu_between_peers_on_subinterfaces(quiet):
    staged = quiet
    for device, parent, own, peer in (("leaf1", "swp51", 0, 1), ("spine1", "swp1", 1, 0)):
        row = Interface("sub", "up", mtu=9000, kind="vlan", parent=parent, addresses=(f"192.0.2.{own}/31",))
        addresses = {"peer": f"192.0.2.{peer}", "address": f"192.0.2.{peer}", "local_address": f"192.0.2.{own}"}
        staged = staged.add(device, INTERFACES, row).set(device, BGP, {"peer": parent}, **addresses)
    assert found(staged) == []
    assert found(port(staged, "leaf1:sub", mtu=1500)) == [
        "MTU mismatch between BGP peers leaf1:sub (1500) - spine1:sub (9000)"
    ]
