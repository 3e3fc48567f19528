from snapval.state import SEGMENTS, Status
from tests.checks.switch.racks import ESI, effects, leg_down, quiet, racks, restarted, wrong
from tests.judging import titles

ALONE = "Multihomed bond leaf4:bond2 is single-homed: no other switch is up on it"


def test_a_lost_leg_is_one_finding_and_passes_if_planned():
    result = leg_down(quiet(), "leaf3").judge()
    assert wrong(result) == ["Link leaf3:swp1 - server2:eth3 went down"]
    assert ALONE in effects(result)
    assert wrong(leg_down(quiet(), "leaf3").health()) == ["Multihomed bond leaf3:bond2 is down"]
    assert wrong(leg_down(quiet(), "leaf3", admin="down").judge("shut leaf3:swp1")) == []
    assert wrong(leg_down(quiet(), "leaf3", "before", admin="down").judge("unshut leaf3:swp1")) == []


def test_a_segment_that_is_down_everywhere_is_unused():
    assert wrong(quiet().set("leaf3 leaf4", SEGMENTS, {}, up=False, peers=(), forwarder=False).health()) == []


def test_a_server_that_comes_up_on_one_leg_passes_only_if_that_leg_was_the_plan():
    window = leg_down(leg_down(leg_down(quiet(), "leaf4", "before"), "leaf3", "before"), "leaf3")
    assert wrong(window.judge("unshut leaf4:swp1")) == []
    assert wrong(window.judge("add device server2")) == [ALONE]


def test_a_switch_may_leave_and_return():
    window = racks(lambda model: model.off.add("leaf3")).set("leaf4", SEGMENTS, {}, peers=(), forwarder=True)
    assert wrong(window.judge("drain leaf3")) == []
    assert wrong(window.backwards().judge("undrain leaf3")) == []


def test_a_restart_may_move_the_forwarder_but_must_restore_the_peers_and_the_preference():
    window = restarted("leaf3").set("leaf3", SEGMENTS, {}, forwarder=False).set("leaf4", SEGMENTS, {}, forwarder=True)
    assert wrong(window.judge("restart leaf3")) == []
    deaf = window.set("leaf4", SEGMENTS, {}, peers=())
    assert wrong(deaf.judge("restart leaf3")) == ["Multihomed bond leaf4:bond2 lost leaf3 as a peer"]
    assert wrong(deaf.health()) == ["Multihomed bond leaf4:bond2 cannot hear leaf3 on the same segment"]
    assert wrong(window.set("leaf3", SEGMENTS, {}, preference=1).judge("restart leaf3")) == [
        f"The forwarder preference of Ethernet segment leaf3:{ESI} changed from 50000 to 1"
    ]


def test_a_segment_has_exactly_one_forwarder():
    for forwarder, how_many in ((True, "more than one"), (False, "no")):
        window = quiet().set("leaf3 leaf4", SEGMENTS, {}, forwarder=forwarder)
        assert wrong(window.health()) == [f"Ethernet segment leaf3:{ESI}: {how_many} designated forwarder"]
    assert titles(quiet().lacking("leaf3", SEGMENTS, Status.FAILED).health(), "unintended") == []


def test_a_forwarder_that_moves_for_no_reason_is_one_finding_and_a_restart_does_not_excuse_two():
    moved = quiet().set("leaf3", SEGMENTS, {}, forwarder=False).set("leaf4", SEGMENTS, {}, forwarder=True)
    assert len(wrong(moved.judge())) == 1
    both = restarted("leaf4").set("leaf4", SEGMENTS, {}, forwarder=True)
    assert wrong(both.judge("restart leaf4")) == [f"Ethernet segment leaf3:{ESI}: more than one designated forwarder"]
