"""Severity comes from what happens to traffic."""

from dataclasses import replace

import pytest

from snapval import Severity
from snapval.state import (
    BONDS,
    CONFIG,
    EVPN_ROUTES,
    INTERFACES,
    KERNEL_ROUTES,
    ROUTES,
    VNIS,
    Bond,
    ConfigEntry,
    Interface,
    NextHop,
    Route,
    Status,
)
from tests.forwarding.staging import (
    TENANT,
    discarding,
    losses,
    not_forwarding,
    route,
    routed_like,
    traced,
    with_default_route,
    with_route,
)
from tests.judging import changed, lines, titles, window


def to_no_vtep(staged):
    old = route(staged, "leaf1", "172.16.2.0/24")
    staged = with_route(staged, "leaf1", changed(old, next_hops=(NextHop(old.next_hops[0].interface, "10.0.0.21"),)))
    return staged.set("leaf1", EVPN_ROUTES, {"ip": "172.16.2.0/24"}, vtep="10.0.0.21")


FAULTS = {
    "Traffic to VTEP 10.0.0.12 (leaf2) is dropped at leaf1: a route discards it": lambda staged: discarding(
        staged, "leaf1", "10.0.0.12/32"
    ),
    "Traffic to VTEP 10.0.0.12 (leaf2) is dropped at spine1: a route discards it": lambda staged: discarding(
        staged, "spine1", "10.0.0.12/32"
    ),
    "Traffic to VTEP 10.0.0.12 (leaf2) is dropped at spine1: it has no route": lambda staged: staged.drop(
        "spine1", ROUTES, prefix="10.0.0.12/32"
    ),
    "Traffic to prefix 172.16.2.128/25 in vrf el-red is dropped at leaf3: a route discards it": lambda staged: (
        discarding(staged, "leaf3", "172.16.2.128/25", TENANT)
    ),
    "Traffic to prefix 0.0.0.0/0 in vrf el-red is dropped at leaf1: a route discards it": lambda staged: discarding(
        with_default_route(staged), "leaf1", "0.0.0.0/0", TENANT
    ),
    "Traffic to prefix 0.0.0.0/0 in vrf el-red is dropped at leaf4: a new discard route attracts it": lambda staged: (
        discarding(with_default_route(staged), "leaf4", "0.0.0.0/0", TENANT)
    ),
    "Traffic to 4 VTEPs (10.0.0.11 (leaf1), ...) is dropped at spine2: IP forwarding is off": lambda staged: (
        not_forwarding(staged, "spine2")
    ),
    "Traffic to prefix 172.16.2.0/24 in vrf el-red is dropped at leaf1: the next hop 10.0.0.21 is no VTEP": to_no_vtep,
}


@pytest.mark.parametrize("title", FAULTS)
def test_lost_traffic_is_one_outage(title):
    result = FAULTS[title](window("quiet")).judge()
    assert losses(result) == [title]
    assert [(each.class_, each.severity) for each in result.findings] == [("unintended", "outage")]


def test_a_loop_is_an_outage_and_a_fault():
    staged = routed_like(window("quiet"), "spine1", "10.0.0.12/32", "10.0.0.13/32")
    for result in (staged.judge(), staged.health()):
        assert losses(result) == ["Traffic to VTEP 10.0.0.12 (leaf2) loops through leaf3 and spine1"]
        assert len(result.findings) == 1


def test_configure_excuses_the_edit_and_not_the_loss():
    result = not_forwarding(window("quiet"), "leaf3").judge("configure leaf3", fail_on=Severity.OUTAGE)
    assert result.verdict == "fail"


def test_a_black_hole_is_found_with_no_baseline_and_is_not_new_afterwards():
    staged = not_forwarding(window("quiet"), "spine2", "both")
    assert losses(staged.health()) == losses(staged.judge()) != []
    assert [each.class_ for each in staged.judge().findings] == ["preexisting"]


def test_an_aggregate_and_a_deliberate_null_route_are_no_black_holes():
    assert lines(discarding(window("quiet"), "leaf1", "192.0.2.0/25", TENANT).health()) == []


def test_a_new_aggregate_takes_nothing_from_the_default_route():
    staged = discarding(with_default_route(window("quiet")), "leaf2", "172.30.0.0/16", TENANT)
    for leaf in ("leaf1", "leaf3", "leaf4"):
        staged = routed_like(staged, leaf, "172.30.0.0/16", "172.16.2.0/24")
    assert losses(staged.judge()) == []


def test_a_far_end_without_the_vni_goes_under_that():
    result = window("quiet").drop("leaf2", VNIS, vni=50001).judge()
    assert titles(result, "unintended") == ["VNI 50001 is gone from leaf2"]
    assert any("does not have the VNI" in title for title in losses(result))


def test_less_capacity_is_given_as_a_figure():
    [finding] = window("uplink_down").judge().findings
    assert finding.severity == "degraded"
    assert "leaf1 has 10 of 20 Gb/s to the fabric" in [effect.title for effect in finding.effects]


def figures(result):
    return [[effect.title for effect in each.effects if "to the fabric" in effect.title] for each in result.findings]


def test_capacity_that_one_address_family_lost():
    def over_one_uplink(rows):
        return [changed(row, next_hops=row.next_hops[:1]) if row.vrf == "default" else row for row in rows]

    recorded = window("ipv6_next_hop_lost")
    staged = replace(recorded, after=recorded.before).rows("leaf1", ROUTES, over_one_uplink)
    staged = staged.lacking("*", KERNEL_ROUTES, Status.UNSUPPORTED, "both")
    assert figures(staged.judge()) == [["leaf1 has 10 of 20 Gb/s to the fabric for IPv4"]]


def test_a_bond_member_that_lacp_left_out_is_no_capacity():
    members = [Interface(name, "up", speed=5000, master="swp51", kind="physical") for name in ("swp61", "swp62")]
    bond = Bond(name="swp51", mode="802.3ad", members=("swp61", "swp62"), active=("swp61", "swp62"))
    staged = window("quiet").set("leaf3", INTERFACES, {"name": "swp51"}, side="both", kind="bond")
    staged = staged.add("leaf3", INTERFACES, *members, side="both").add("leaf3", BONDS, bond, side="both")
    result = staged.set("leaf3", BONDS, {}, active=("swp62",)).judge()
    assert figures(result) == [["leaf3 has 15 of 20 Gb/s to the fabric"]]


def announcing(prefix):
    """leaf5 joins with this prefix in place of its own."""
    staged, own = window("leaf_added"), "172.20.3.0/24"
    for leaf in ("leaf1", "leaf2", "leaf3", "leaf4", "leaf5"):
        if leaf == "leaf5" or not any(row.prefix == prefix for row in staged.after.rows(leaf, ROUTES)):
            staged = routed_like(staged, leaf, prefix, own)
    return staged.drop("*", ROUTES, prefix=own).set("*", EVPN_ROUTES, {"ip": own}, ip=prefix)


@pytest.mark.parametrize(
    ("prefix", "title"),
    [
        ("172.16.2.0/24", "leaf5 joined and takes traffic for prefix 172.16.2.0/24 in vrf el-red from leaf2"),
        ("172.16.2.0/25", "leaf5 joined and takes traffic for prefix 172.16.2.0/25 in vrf el-red from leaf2"),
        ("0.0.0.0/0", "leaf5 joined and announces the default route in vrf el-red, which its siblings do not"),
    ],
)
def test_a_newcomer_takes_nobodys_traffic_unless_the_plan_says_so(prefix, title):
    assert titles(announcing(prefix).judge("add device leaf5"), "unintended") == [title]
    assert announcing(prefix).judge("add device leaf5", f"announce {prefix} on leaf5").verdict == "pass"


def test_a_network_that_is_announced_without_a_route_is_an_aggregate():
    staged = window("quiet")
    for device in ("spine1", "spine2", "leaf2", "leaf3"):
        staged = routed_like(staged, device, "203.0.113.0/24", "10.0.0.11/32")
    assert lines(staged.health()) == []


def test_one_branch_that_falls_to_the_management_default_route_is_an_outage():
    default = Route("default", "0.0.0.0/0", "kernel", next_hops=(NextHop("eth0", "192.0.2.1"),))
    staged = with_route(window("quiet"), "spine1", default, "both").drop("spine1", ROUTES, prefix="10.0.0.12/32")
    assert losses(staged.judge()) == ["Traffic to VTEP 10.0.0.12 (leaf2) now leaves the fabric at spine1"]
    assert [side.outcome for side in traced(staged, "leaf1", "10.0.0.12")] == ["delivered", "partial"]


def test_a_host_route_counts_though_its_leaf_has_only_the_subnet():
    staged = routed_like(window("quiet"), "leaf1", "172.16.2.9/32", "172.16.2.0/24", "both")
    old = route(staged, "leaf1", "172.16.2.9/32")
    staged = with_route(staged, "leaf1", changed(old, next_hops=(NextHop(old.next_hops[0].interface, "10.0.0.21"),)))
    title = "Traffic to prefix 172.16.2.9/32 in vrf el-red is dropped at leaf1: the next hop 10.0.0.21 is no VTEP"
    assert losses(staged.judge()) == [title]
    assert [each.title for each in staged.health().findings] == [title]


def test_a_next_hop_that_is_no_vtep_where_tunnels_have_no_svi():
    staged = window("quiet").set("leaf1", VNIS, {"type": "l3"}, side="both", svi=None)
    old = route(staged, "leaf1", "172.16.2.0/24")
    for side, address in (("before", "10.0.0.12"), ("after", "10.0.0.21")):
        staged = with_route(staged, "leaf1", changed(old, next_hops=(NextHop("", address),)), side)
    assert [side.outcome for side in traced(staged, "leaf1", "172.16.2.1", TENANT)] == ["delivered", "dropped"]


def test_flooding_that_is_switched_off_is_one_outage_with_its_line():
    staged = window("quiet").set("leaf1", VNIS, {"type": "l2"}, side="both", flooding="head-end")
    line = ConfigEntry(("router bgp 65101", "address-family l2vpn evpn"), "flooding disable")
    staged = staged.set("leaf1", VNIS, {"type": "l2"}, flooding="off").add("leaf1", CONFIG, line)
    [finding] = staged.drop("*", EVPN_ROUTES, type=3, ip="10.0.0.11").judge().findings
    assert (finding.severity, finding.title.split(" of ")[0]) == ("outage", "Flooding")


def test_a_tunnel_that_left_its_bridge_is_one_outage():
    staged = window("quiet").set("leaf2", INTERFACES, {"name": "vni10010"}, master=None)
    [finding] = staged.set("leaf2", VNIS, {"vni": 10010}, state="down").judge().findings
    assert (finding.severity, "leaf2:vni10010" in finding.title) == ("outage", True)


def own(vrf, prefix, protocol, port, gateway=""):
    return Route(vrf, prefix, protocol, next_hops=(NextHop(port, gateway),), discard=False)


@pytest.mark.parametrize(
    ("device", "row", "is_loss"),
    [
        ("spine1", own("default", "10.0.0.12/32", "connected", "lo"), True),
        ("spine1", own("default", "10.0.0.12/32", "static", "eth0", "192.0.2.1"), True),
        ("leaf1", own(TENANT, "172.16.2.0/24", "connected", "lo"), True),
        ("leaf1", own(TENANT, "172.16.2.0/25", "static", "swp1"), True),
        ("leaf1", own(TENANT, "172.16.2.0/24", "connected", "br10"), False),
        ("leaf1", own(TENANT, "172.16.2.0/24", "static", "swp1", "198.51.100.1"), False),
        ("leaf1", own(TENANT, "172.17.0.0/24", "connected", "lo"), False),
    ],
)
def test_a_new_address_or_static_route_that_keeps_traffic_from_its_owner(device, row, is_loss):
    result = with_route(window("quiet"), device, row).judge()
    assert [title.endswith("keeps it from its owner") for title in losses(result)] == [True] * is_loss
    assert len(result.findings) == 1


def test_a_prefix_that_moved_or_is_anycast_already_is_no_loss():
    row = own(TENANT, "172.16.2.0/24", "connected", "lo")
    staged = with_route(window("quiet"), "leaf1", row)
    assert not losses(routed_like(staged, "leaf2", row.prefix, "172.16.1.0/24").judge())
    assert not losses(with_route(staged, "leaf3", row, "both").judge())


def test_announce_names_a_second_origin():
    assert window("type5_one_of_two").backwards().judge("announce 172.20.2.0/24").verdict == "pass"
