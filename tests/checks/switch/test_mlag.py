import pytest

from snapval.judge.promises import Due
from snapval.state import (
    BONDS,
    CONFIG,
    INTERFACES,
    LLDP,
    MLAG,
    MLAG_BONDS,
    VLANS,
    ConfigEntry,
    Interface,
    MlagBond,
    Status,
)
from tests.checks.switch.racks import PAIR, effects, leg_down, peer_link_down, quiet, racks, restarted, with_bond, wrong
from tests.judging import titles

SINGLE = "MLAG bond leaf2:bond1 is single-homed"


def powered_off():
    window = peer_link_down(racks(lambda model: model.off.add("leaf1")), "leaf2")
    return window.set("leaf2", MLAG, {}, role="primary", backup_active=False)


def held(window, reason):
    return leg_down(window, "leaf2").set("leaf2", MLAG_BONDS, {}, held_down=(reason,))


@pytest.mark.parametrize(
    ("device", "table", "where", "values", "title"),
    [
        ("leaf1", MLAG, {}, {"peer_alive": False}, "leaf1 has lost its MLAG peer"),
        ("leaf1", MLAG, {}, {"backup_active": False}, "cannot reach its MLAG peer at the backup address 10.0.0.2"),
        ("leaf1", MLAG, {}, {"backup_active": False, "backup_address": None}, "by any backup path"),
        ("leaf1", MLAG, {}, {"backup_active": False, "backup_address": "10.0.0.1"}, "to leaf1 and not to its peer"),
        ("leaf1", MLAG, {}, {"system_mac": "44:38:39:ff:00:99"}, "differ in system MAC: 44:38:39:ff:00:99 on leaf1"),
        ("leaf1", MLAG, {}, {"anycast_vtep": None}, "differ in anycast VTEP: none on leaf1, 10.0.1.12 on leaf2"),
        ("leaf2", MLAG, {}, {"role": "primary"}, "The MLAG peers leaf1 and leaf2 are both primary"),
        (PAIR, MLAG, {}, {"conflicts": ("stp {mode}",)}, "reports a conflict with the peer: stp {mode}"),
        (PAIR, MLAG_BONDS, {}, {"conflicts": ("lacp rate",)}, "MLAG bond leaf1:bond1 is in conflict: lacp rate"),
        (PAIR, MLAG_BONDS, {}, {"state": "single"}, "MLAG bond leaf1:bond1 is single-homed"),
        ("leaf1", MLAG_BONDS, {}, {"held_down": ("bpdu",)}, "MLAG bond leaf1:bond1 is held down: bpdu"),
        ("leaf1", INTERFACES, {"name": "bond1"}, {"mtu": 1500}, "in MTU: 1500 on leaf1:bond1, 9216 on leaf2:bond1"),
        ("leaf1", INTERFACES, {"name": "vlan10"}, {"mtu": 1500}, "in MTU: 1500 on leaf1:vlan10, 9216 on leaf2:vlan10"),
        ("leaf1", BONDS, {"name": "bond1"}, {"partner": "02:00:00:00:00:02"}, "differ in the LACP partner of one bond"),
        ("leaf1", VLANS, {"port": "bond1"}, {"blocking": True}, "blocking on leaf1:bond1, forwarding on leaf2:bond1"),
        ("leaf1", VLANS, {"port": "peerlink"}, {"blocking": True}, "tree blocks the MLAG peer link leaf1:peerlink"),
    ],
)  # fmt: skip
def test_a_fault_is_one_finding(device, table, where, values, title):
    [found] = wrong(quiet().set(device, table, where, **values).health())
    assert title in found


def test_a_fault_that_the_baseline_had_fails_nothing():
    result = leg_down(quiet(), "leaf1", "both").judge()
    assert result.verdict == "pass"
    assert SINGLE in [each.title for found in result.of_class("preexisting") for each in (found, *found.effects)]


def test_the_peer_link_must_be_in_the_bridge():
    window = quiet().drop("leaf1", VLANS, port="peerlink").set("leaf1", INTERFACES, {"name": "peerlink"}, master=None)
    assert wrong(window.health()) == ["The MLAG peer link leaf1:peerlink is in no bridge"]
    by_subinterface = Interface("peerlink.10", "up", kind="vlan", parent="peerlink", master="bridge")
    assert wrong(window.add("leaf1", INTERFACES, by_subinterface).health()) == []


def test_both_members_need_each_vlan_interface_but_not_each_routed_subinterface():
    lacking = quiet().drop("leaf2", INTERFACES, name="vlan10")
    assert wrong(lacking.health()) == ["VLAN interface leaf1:vlan10 is not configured on the MLAG peer, leaf2"]
    routed = Interface("to-spine1.5", "up", kind="vlan", parent="to-spine1", vlan=5)
    assert wrong(quiet().add("leaf1", INTERFACES, routed).health()) == []


def test_a_bond_that_only_one_member_has():
    window = quiet().add("leaf1", MLAG_BONDS, MlagBond(7, "bond7", "single"))
    assert wrong(window.health()) == ["MLAG bond leaf1:bond7 is not configured on the peer, leaf2"]
    assert wrong(window.judge()) == ["MLAG bond leaf1:bond7 was added"]


def test_a_stopped_daemon_is_the_cause_of_its_peers_troubles():
    window = (
        quiet().lacking("leaf1", MLAG, Status.STOPPED).set("leaf2", MLAG, {}, peer_alive=False, backup_active=False)
    )
    assert titles(window.judge(), "unintended") == ["MLAG has stopped on leaf1"]


def test_pairs_may_share_a_system_mac_unless_they_are_bridged_together():
    [row] = quiet().after.rows("leaf1", MLAG)
    window = quiet().add("leaf3 leaf4", MLAG, row).set("leaf4", MLAG, {}, role="secondary")
    window = window.set("leaf3 leaf4", MLAG, {}, backup_address=None, backup_active=None)
    for name, peer in (("leaf3", "leaf4"), ("leaf4", "leaf3")):
        window = with_bond(window, name, "peerlink", {"swp49": (peer, "swp49")})
    assert wrong(window.health()) == []
    for name, other in (("leaf1", "leaf3"), ("leaf3", "leaf1")):
        window = with_bond(window, name, "bond9", {"swp9": (other, "swp9")})
    assert wrong(window.health()) == [
        "leaf1 and leaf3 are bridged to another MLAG pair with the same system MAC, 44:38:39:ff:00:01"
    ]


def test_what_a_platform_does_not_say_is_no_fault():
    unsaid = dict.fromkeys(("priority", "peer_link", "backup_address", "backup_active", "anycast_vtep"))
    window = quiet().set(PAIR, MLAG, {}, **unsaid)
    for table in (BONDS, VLANS, LLDP):
        window = window.lacking(PAIR, table, Status.UNSUPPORTED)
    assert wrong(window.health()) == []


def test_nothing_is_compared_with_a_peer_that_was_not_read():
    window = quiet().lacking("leaf2", MLAG_BONDS, Status.FAILED).lacking("leaf2", INTERFACES, Status.FAILED)
    assert window.health().verdict == "inconclusive"


def test_a_bond_that_is_down_on_both_members_counts_only_if_it_was_up():
    window = leg_down(leg_down(quiet(), "leaf1"), "leaf2")
    assert wrong(window.health()) == []
    assert "outage" in {finding.severity for finding in window.judge().findings if finding.class_ == "unintended"}


def test_a_lost_leg_is_one_finding_and_passes_if_planned():
    result = leg_down(quiet(), "leaf1").judge()
    assert wrong(result) == ["Link leaf1:swp1 - server1:eth1 went down"]
    assert SINGLE in effects(result)
    assert wrong(leg_down(quiet(), "leaf1").health()) == ["MLAG bond leaf1:bond1 is down, and up on the peer alone"]
    assert wrong(leg_down(quiet(), "leaf1", admin="down").judge("shut leaf1:swp1")) == []
    assert wrong(leg_down(quiet(), "leaf1", "before", admin="down").judge("unshut leaf1:swp1")) == []
    assert titles(leg_down(quiet(), "leaf1", "before").judge(), "resolved") == [
        "Link leaf1:swp1 - server1:eth1 came up"
    ]


def test_a_server_that_comes_up_on_one_leg_passes_only_if_that_leg_was_the_plan():
    window = leg_down(leg_down(leg_down(quiet(), "leaf2", "before"), "leaf1", "before"), "leaf1")
    assert wrong(window.judge("unshut leaf2:swp1")) == []
    assert wrong(window.judge("add device server1")) == [SINGLE]
    blind_to_its_peer = window.set("leaf2", MLAG_BONDS, {}, state="dual")
    assert wrong(blind_to_its_peer.judge("add device server1")) == [SINGLE]


def test_a_member_that_is_switched_off_takes_all_its_peers_troubles_with_it():
    window = powered_off()
    assert wrong(window.judge()) == ["leaf1 is down: it does not answer, and its neighbours have lost it"]
    assert wrong(window.judge("drain leaf1")) == wrong(window.judge("remove device leaf1")) == []
    assert wrong(window.backwards().judge("undrain leaf1")) == []


def test_a_drain_does_not_excuse_the_other_member_holding_its_bonds_down():
    assert wrong(held(powered_off(), "isl-down").judge("drain leaf1")) == [
        "MLAG bond leaf2:bond1 is held down: isl-down"
    ]


def test_a_drain_of_routing_alone_does_not_excuse_a_bond_that_the_drained_member_says_is_up():
    window = racks(lambda model: model.drained.add("leaf1")).set("leaf2", MLAG_BONDS, {}, state="single")
    assert wrong(window.judge("drain leaf1")) == [SINGLE]


def test_shutting_the_peer_link_predicts_that_the_secondary_holds_its_bonds_down():
    window = held(peer_link_down(quiet(), PAIR), "isl-down")
    assert wrong(window.health()) == ["leaf1 has lost its MLAG peer"]
    assert wrong(window.judge("shut leaf2:swp49", "shut leaf2:swp50")) == []
    assert wrong(window.backwards().judge("unshut leaf2:swp49", "unshut leaf2:swp50")) == []


def test_the_init_delay_after_a_restart_is_one_finding():
    window = held(restarted("leaf2"), "init-delay").set("leaf2", MLAG, {}, starting=True)
    assert wrong(window.judge("restart leaf2")) == ["leaf2 is still in its MLAG init-delay"]


def test_a_restart_excuses_a_role_swap_and_nothing_else():
    def swapped(window):
        return window.set("leaf1", MLAG, {}, role="secondary").set("leaf2", MLAG, {}, role="primary")

    assert wrong(swapped(quiet()).judge()) == ["The MLAG role of leaf1 and leaf2 changed"]
    window = swapped(restarted("leaf1"))
    assert wrong(window.judge("restart leaf1")) == []
    for edited, title in (
        (window.set("leaf1", MLAG, {}, priority=40000), "The MLAG priority of leaf1 changed from 32768 to 40000"),
        (window.set("leaf1", MLAG, {}, anycast_vtep="10.9.9.9"), "The MLAG anycast VTEP of leaf1 changed"),
        (window.set(PAIR, MLAG, {}, backup_active=False), "leaf1 cannot reach its MLAG peer"),
        (leg_down(window, "leaf1"), "Link leaf1:swp1 - server1:eth1 went down"),
    ):
        [found] = wrong(edited.judge("restart leaf1"))
        assert found.startswith(title)


def test_priority_may_be_lent_and_versions_differ_only_until_the_pair_is_upgraded():
    window = restarted("leaf2", "2.0").set("leaf2", MLAG, {}, priority=2048, conflicts=("clag package version",))
    window = window.add("leaf2", CONFIG, ConfigEntry((), "nv set mlag priority 2048"))
    assert wrong(window.judge("upgrade leaf1,leaf2", due=Due(["leaf2"]))) == []
    assert wrong(window.judge("upgrade leaf2")) == [
        "The MLAG pair runs two versions: 1.0 on leaf1, 2.0 on leaf2",
        "The MLAG priority of leaf2 changed from 32768 to 2048",
    ]


def test_an_mtu_may_be_set_on_one_member_at_a_time():
    window = quiet().set("leaf1", INTERFACES, {"name": "bond1"}, mtu=9000)
    assert wrong(window.judge("set leaf1:bond1 mtu 9000", "set leaf2:bond1 mtu 9000", due=Due(["leaf1"]))) == []
    assert wrong(window.judge("set leaf1:bond1 mtu 9000")) == [
        "The MLAG peers differ in MTU: 9000 on leaf1:bond1, 9216 on leaf2:bond1"
    ]
