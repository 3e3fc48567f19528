import pytest

from snapval.judge.promises import Due
from snapval.state import CONFIG, INTERFACES, LLDP, MLAG, VLANS, ConfigEntry, Interface, LldpNeighbor, Status
from tests.checks.switch.racks import PAIR, bridged, effects, quiet, restarted, with_vni, wrong
from tests.judging import titles

ADD = "add vni 10030 on leaf1,leaf2"
PEER_LINK_DIFFERS = "The two ends of link leaf1:peerlink - leaf2:peerlink differ in VLAN 30"


def trunk(one, other):
    window = quiet().add("spine1", VLANS, *filter(None, [other]))
    return wrong(window.add("leaf3", VLANS, one).health())


@pytest.mark.parametrize(
    ("far", "difference"),
    [
        (bridged("to-leaf3", 10), "VLAN 20"),
        (bridged("to-leaf3", 1, 20, untagged=10), "VLANs 1,10"),
        (bridged("to-leaf3", 10, 20), None),
        (None, None),
    ],
    ids=["a VLAN lacking", "another native VLAN", "alike", "routed"],
)
def test_both_ends_of_a_link(far, difference):
    title = f"The two ends of link leaf3:to-spine1 - spine1:to-leaf3 differ in {difference}"
    assert trunk(bridged("to-spine1", 10, 20), far) == ([title] if difference else [])


@pytest.mark.parametrize("vlans", [((1, 4094),), ()], ids=["an open trunk", "a bridge that does not filter"])
def test_a_port_that_passes_every_vlan_agrees_with_any(vlans):
    assert wrong(quiet().set("leaf1", VLANS, {"port": "peerlink"}, vlans=vlans).health()) == []


def test_management_ports_are_not_compared():
    window = quiet().add("leaf1", INTERFACES, Interface("eth0", "up")).add("leaf1", VLANS, bridged("eth0", 99))
    window = window.add("leaf1", LLDP, LldpNeighbor("eth0", "leaf3", "swp9")).add("leaf3", VLANS, bridged("swp9"))
    assert wrong(window.add("leaf3", INTERFACES, Interface("swp9", "up")).health()) == []


def test_both_halves_of_an_mlag_bond():
    window = restarted("leaf1").set("leaf1", VLANS, {"port": "bond1"}, vlans=((1, 1),))
    differ = "The two halves of MLAG bond leaf1:bond1 - leaf2:bond1 differ in VLAN 10"
    assert wrong(window.health()) == [differ]
    result = window.judge("restart leaf1")
    assert wrong(result) == ["Port leaf1:bond1 lost VLAN 10"]
    assert differ in effects(result)
    assert titles(window.lacking("leaf2", VLANS, Status.FAILED).health(), "unintended") == []


def test_a_vni_brings_its_vlan_and_its_lines_and_takes_them_away():
    lines = (ConfigEntry(("vlan 30",), "name blue"), ConfigEntry(("iface bond1",), "bridge-vids 10 30"))
    assert wrong(with_vni(quiet(), PAIR).add(PAIR, CONFIG, *lines).judge(ADD)) == []
    assert wrong(with_vni(quiet(), PAIR).judge()) == ["VNI 10030 was added on leaf1 and leaf2"]
    assert wrong(with_vni(quiet(), PAIR, "before").judge("remove vni 10030 on leaf1,leaf2")) == []


def test_a_vni_excuses_no_other_vlan():
    window = with_vni(quiet(), PAIR).set(PAIR, VLANS, {"port": "bond1"}, vlans=((1, 1), (30, 31)))
    assert wrong(window.judge(ADD)) == [
        "Ports leaf1:bond1 and leaf2:bond1 lost VLAN 10",
        "Ports leaf1:bond1 and leaf2:bond1 gained VLAN 31",
    ]


@pytest.mark.parametrize(("old", "passes"), [(1, True), (10, False)])
def test_an_access_port_may_join_a_new_vni_only_from_the_default_vlan(old, passes):
    window = with_vni(quiet(), PAIR).add("leaf1", VLANS, bridged("swp7", untagged=old), side="before")
    result = window.add("leaf1", VLANS, bridged("swp7", untagged=30)).judge(ADD)
    assert wrong(result) == ([] if passes else ["The untagged VLAN of port leaf1:swp7 changed from 10 to 30"])


def test_a_vni_on_one_member_passes_only_while_the_others_step_is_to_come():
    window = with_vni(quiet(), "leaf1").set(PAIR, MLAG, {}, conflicts=("vlan mismatch",))
    assert wrong(window.judge(ADD, due=Due(["leaf1"]))) == []
    assert wrong(window.judge("add vni 10030 on leaf1")) == wrong(window.health()) == [PEER_LINK_DIFFERS]


def test_an_old_mismatch_does_not_hide_a_new_one_in_the_same_pair():
    window = with_vni(quiet(), PAIR).set("leaf2", VLANS, {"port": "peerlink"}, vlans=((1, 1), (10, 10)))
    window = window.set("leaf2", VLANS, {"port": "bond1"}, "both", untagged=10)
    assert PEER_LINK_DIFFERS in wrong(window.judge(ADD))


def moved(old, new):
    """server3's cable goes from swp7 to swp8, which had the `old` VLANs and now has the `new`."""
    window = quiet()
    for side, lit, vlan in (("before", "swp7", old), ("after", "swp8", new)):
        ports = (Interface(name, "up" if name == lit else "down", master="bridge") for name in ("swp7", "swp8"))
        window = window.add("leaf3", INTERFACES, *ports, side=side)
        window = window.add("leaf3", LLDP, LldpNeighbor(lit, "server3", "eth1"), side=side)
        window = window.add("leaf3", VLANS, bridged("swp7", untagged=10), bridged("swp8", untagged=vlan), side=side)
    return wrong(window.judge("move leaf3:swp7 to leaf3:swp8"))


def test_vlans_must_follow_a_cable_that_is_moved():
    assert moved(1, 10) == moved(10, 10) == []
    assert moved(1, 1) == ["The cable from leaf3:swp7 is now in leaf3:swp8, which differs in VLANs 1,10"]
    assert "The untagged VLAN of port leaf3:swp8 changed from 1 to 20" in moved(1, 20)


def test_a_blocked_port_may_take_over_from_one_that_is_shut():
    window = (
        quiet()
        .add("leaf3", VLANS, bridged("swp7"), side="both")
        .set("leaf3", VLANS, {"port": "bond2"}, "before", blocking=True)
    )
    assert wrong(window.judge()) == ["Spanning tree no longer blocks port leaf3:bond2"]
    window = window.add("leaf3", INTERFACES, Interface("swp7", "up"), side="before")
    assert wrong(window.add("leaf3", INTERFACES, Interface("swp7", "down", "down")).judge("shut leaf3:swp7")) == []


def test_a_mismatch_is_neither_new_nor_resolved_if_one_end_was_not_read():
    window = quiet().set("leaf1", VLANS, {"port": "bond1"}, "both", vlans=((1, 1),))
    for side in ("before", "after"):
        result = window.lacking("leaf2", VLANS, Status.FAILED, side).judge()
        assert (result.verdict, titles(result, "resolved")) == ("inconclusive", [])
