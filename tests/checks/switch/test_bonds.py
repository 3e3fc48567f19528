from snapval.state import BONDS, CONFIG, INTERFACES, ConfigEntry
from tests.checks.switch.racks import PAIR, effects, quiet, restarted, wrong

PEER_LINK, MEMBER = {"name": "peerlink"}, {"name": "swp50"}


def one_member_idle(window, side="after"):
    return window.set(PAIR, BONDS, PEER_LINK, side, active=("swp49",))


def one_member_down(admin="up", side="after"):
    window = one_member_idle(quiet(), side).set(PAIR, INTERFACES, MEMBER, side, oper="down")
    return window.set("leaf1", INTERFACES, MEMBER, side, admin=admin)


def test_a_member_without_a_link_is_one_finding():
    assert wrong(one_member_down().health()) == ["Bond members leaf1:swp50 and leaf2:swp50 are without a link"]
    assert wrong(one_member_down().judge()) == ["Link leaf1:swp50 - leaf2:swp50 went down"]


def test_a_member_may_be_shut_and_enabled():
    assert wrong(one_member_down("down").health()) == ["Bond member leaf2:swp50 is without a link"]
    assert wrong(one_member_down("down").judge("shut leaf1:swp50")) == []
    assert wrong(one_member_down("down", "before").judge("unshut leaf1:swp50")) == []


def test_no_plan_excuses_a_member_that_lacp_leaves_out():
    left_out = ["Bond member leaf1:swp50 is up but left out of the bond: check LACP and the cabling"]
    assert wrong(one_member_idle(quiet()).health()) == left_out
    assert wrong(one_member_idle(restarted("leaf1")).judge("restart leaf1")) == left_out


def test_a_standby_member_is_no_fault_and_may_swap_at_a_restart():
    def swapped(window):
        window = one_member_idle(window.set(PAIR, BONDS, PEER_LINK, "both", mode="active-backup"), "both")
        return window.set("leaf1", BONDS, PEER_LINK, active=("swp50",))

    assert wrong(swapped(quiet()).health()) == []
    assert wrong(swapped(quiet()).judge()) == ["Bond member leaf1:swp49 went to standby"]
    assert wrong(swapped(restarted("leaf1")).judge("restart leaf1")) == []


def test_a_member_that_was_taken_out_is_one_finding_with_its_configuration():
    window = quiet().set("leaf1", BONDS, PEER_LINK, members=("swp49",), active=("swp49",))
    window = window.set("leaf1", INTERFACES, MEMBER, master=None)
    result = window.add("leaf1", CONFIG, ConfigEntry(("iface peerlink",), "bond-slaves swp49")).judge()
    assert wrong(result) == ["Bridge, bond or VRF of interface leaf1:swp50 changed from peerlink to none"]
    assert "The members of bond leaf1:peerlink changed from swp49, swp50 to swp49" in effects(result)


def test_another_lacp_partner_is_a_change_unless_the_far_end_restarted():
    def repartnered(window):
        return window.set("leaf1", BONDS, PEER_LINK, partner="02:00:00:00:00:09")

    title = "The LACP partner of bond leaf1:peerlink changed from 02:00:00:00:00:01 to 02:00:00:00:00:09"
    assert (
        wrong(repartnered(quiet()).judge()) == wrong(repartnered(restarted("leaf1")).judge("restart leaf1")) == [title]
    )
    assert wrong(repartnered(restarted("leaf2")).judge("restart leaf2")) == []


def test_a_host_may_come_back_from_a_bounce_with_another_system_mac():
    window = quiet().set(PAIR, BONDS, {"name": "bond1"}, partner="02:00:00:00:00:09")
    for side, changes in (("before", 2), ("after", 4)):
        window = window.set(PAIR, INTERFACES, {"name": "swp1"}, side, carrier_changes=changes)
    assert wrong(window.judge("bounce leaf1:swp1", "bounce leaf2:swp1")) == []
