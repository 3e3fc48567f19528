"""post --wait, on the model's clock."""

import pytest

import snapval
from snapval.collect.ssh.source import Ssh
from snapval.platforms.commands import Unreachable
from snapval.workflow import converge
from tests.rolling.model import Model, link
from tests.rolling.results import titles
from tests.windows import unpack


class Log(snapval.Watcher):
    def __init__(self):
        self.awaited = []

    def waiting(self, elapsed, limit, outstanding):
        self.awaited += outstanding


@pytest.fixture
def restarted(fabric):
    """leaf1 has just been restarted, as planned."""
    fabric.prefixes["leaf1"] = ["172.16.1.0/24"]
    fabric.pair("leaf1", "leaf2")
    snapval.pre("CHG", expect="restart leaf1")
    fabric.restart("leaf1")
    fabric.readings.clear()
    return fabric


def wait(fabric, seconds=60, settle=4):
    """The result, the seconds that it took by the model's clock, and all that it said it was waiting for."""
    started, log = fabric.now, Log()
    result = snapval.post("CHG", done="leaf1", wait=seconds, settle=settle, watcher=log)
    return result, fabric.now - started, "\n".join(log.awaited)


def test_a_fabric_that_is_as_planned_is_watched_and_then_dumped_once(restarted):
    result, took, _ = wait(restarted)
    assert (result.verdict, took) == ("pass", 4)
    assert restarted.readings == ["poll", "poll", "poll", "dump"]


def test_a_rebooting_device_is_waited_for_without_a_route_dump(restarted):
    restarted.off.add("leaf1")
    restarted.after(10, restarted.off.clear)
    result, took, awaited = wait(restarted)
    assert (result.verdict, took, restarted.readings.count("dump")) == ("pass", 14, 1)
    assert "leaf1 is down" in awaited


def test_work_that_has_not_begun_is_waited_for(fabric):
    snapval.pre("CHG", expect="restart leaf1")
    fabric.after(6, lambda: fabric.restart("leaf1"))
    result, _, awaited = wait(fabric, 600)
    assert result.verdict == "pass"
    assert "leaf1 did not restart" in awaited


def test_end_of_rib_is_waited_for(restarted):
    restarted.session_fields[link("leaf1", "spine1")] = {"awaiting": ("evpn",)}
    restarted.after(10, restarted.session_fields.clear)
    result, took, awaited = wait(restarted)
    assert (result.verdict, took) == ("pass", 14)
    assert "End-of-RIB" in awaited


def test_mlag_init_delay_is_waited_for(restarted):
    restarted.mlag["leaf1"]["starting"] = True
    restarted.after(10, lambda: restarted.mlag["leaf1"].pop("starting"))
    result, took, awaited = wait(restarted)
    assert (result.verdict, took) == ("pass", 14)
    assert "init-delay" in awaited


def test_stale_routes_are_waited_for_with_ever_rarer_dumps(restarted):
    restarted.stale["spine1"] = "leaf1"
    restarted.after(30, restarted.stale.clear)
    result, _, awaited = wait(restarted)
    assert (result.verdict, restarted.readings.count("dump")) == ("pass", 4)
    assert "still stale" in awaited


def test_routes_that_still_arrive_are_waited_for(restarted):
    for second in (2, 4, 6, 8):
        fields = {"prefixes_received": 10 * second}
        restarted.after(second, lambda fields=fields: restarted.session_fields[link("leaf1", "spine1")].update(fields))
    result, took, _ = wait(restarted)
    assert (result.verdict, took) == ("pass", 12)


def test_a_flap_between_two_polls_starts_the_watch_again(restarted):
    restarted.after(4, lambda: restarted.reset("leaf1", "spine1"))
    assert wait(restarted)[1] == 8


def test_at_the_deadline_a_fault_that_lasts_is_stuck(restarted):
    restarted.sessions_down.add(link("leaf1", "spine2"))
    result, took, _ = wait(restarted, 20)
    assert (result.verdict, took, restarted.readings.count("dump")) == ("fail", 20, 1)
    assert "Outstanding: BGP session leaf1:to-spine2 - spine2:to-leaf1" in result.notes[0]
    assert "stuck" in result.notes[0]


def test_at_the_deadline_a_fault_that_shrinks_is_improving(restarted):
    restarted.sessions_down = {link("leaf1", "spine2")}
    restarted.mlag["leaf1"]["starting"] = True
    restarted.after(18, restarted.sessions_down.clear)
    result, _, _ = wait(restarted, 20)
    assert result.verdict == "fail"
    assert "init-delay. It was still improving" in result.notes[0]


def test_a_device_that_cannot_be_read_by_the_deadline_is_no_pass(restarted):
    restarted.unreachable.add("leaf3")
    result, took, _ = wait(restarted, 10)
    assert (result.verdict, took) == ("inconclusive", 10)


def test_a_fabric_that_comes_right_at_the_deadline_is_still_watched(restarted):
    restarted.off.add("leaf1")
    restarted.after(10, restarted.off.clear)
    result, took, _ = wait(restarted, 10)
    assert (result.verdict, took) == ("pass", 14)


def test_a_fabric_that_never_holds_still_is_no_pass(restarted):
    def churn():
        restarted.session_fields[link("leaf1", "spine1")]["prefixes_received"] = 10 + restarted.now % 100 * 5
        restarted.after(2, churn)

    churn()
    result, _, _ = wait(restarted, 10)
    assert result.verdict == "inconclusive"
    assert "still changing" in titles(result)[0]
    assert snapval.order("CHG") == ["leaf1"]


def test_an_event_that_cannot_heal_does_not_use_up_the_wait(restarted):
    restarted.restart("leaf3")
    result, took, _ = wait(restarted, 900)
    assert (titles(result), took) == (["leaf3 restarted its routing"], 4)


def test_a_waived_fault_is_not_waited_for(restarted):
    restarted.cut.add(link("leaf3", "spine1"))
    snapval.accept("CHG", snapval.post("CHG", done="leaf1").findings[0].id, reason="known")
    result, took, _ = wait(restarted, 900)
    assert (result.verdict, took) == ("pass", 4)


def test_a_refused_password_is_tried_exactly_once(tmp_path, monkeypatch):
    logins = []

    def refuse(_, device):
        logins.append(device.name)
        raise Unreachable("login refused with the password", refused_login=True)

    unpack("quiet", tmp_path)
    snapval.pre("CHG", replay="pre")
    monkeypatch.setenv("SNAPVAL_PASSWORD", "wrong")
    monkeypatch.setattr(Ssh, "open", refuse)
    monkeypatch.setattr(converge, "time", Model())
    assert snapval.post("CHG", wait=900).verdict == "inconclusive"
    assert sorted(logins) == ["leaf1", "leaf2", "leaf3", "leaf4", "spine1", "spine2"]
