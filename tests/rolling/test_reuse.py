"""When FRR's route tables are read again, and when its counters spare that."""

from pathlib import Path

import pytest

import snapval
from snapval.collect.reuse import digest_of
from snapval.errors import SnapvalError
from snapval.platforms.frr import bgp, counters, device, evpn_routes, zebra_interfaces
from snapval.platforms.platform import Outputs
from snapval.workflow import context, converge, post
from tests.generated.live import LiveModel
from tests.generated.model import Shape
from tests.generated.reading import FRR
from tests.generated.scenario import Scenario

ALL = {"leaf1", "leaf2", "spine1", "spine2"}


@pytest.fixture
def live(monkeypatch):
    """A fabric in which nothing has happened since `pre`."""
    window = Scenario(Shape(leaves=2, spines=2)).play()
    source = LiveModel(window.before)
    monkeypatch.setattr(context, "Live", lambda: source)
    window.before.write_inventory(Path("inventory.yaml"))
    snapval.pre("CHG", expect=["configure leaf1"])
    source.moment = window.after
    return source


def read_in_full(source):
    """The devices that were asked for their EVPN table since the last call."""
    asked, source.asked = source.asked, type(source.asked)(list)
    return {name for name, trips in asked.items() if any(evpn_routes.ROUTES.text in trip for trip in trips)}


def test_the_counters_are_answered_before_the_tables_are_asked_for(live):
    first, second = live.asked["leaf1"][:2]
    assert {each.text for each in counters.COUNTERS.commands} <= set(first)
    assert evpn_routes.ROUTES.text in set(second) - set(first)


def test_ready_and_steps_spare_the_tables_and_say_so(live):
    assert read_in_full(live) == ALL
    for result in (snapval.ready("leaf1"), snapval.post(done="leaf1"), snapval.ready("leaf2")):
        assert any("evpn_routes, routes and routes6 are as last read" in note for note in result.notes)
    assert read_in_full(live) == set()
    assert snapval.diff("CHG@pre", "CHG@1").verdict == "pass"


@pytest.mark.parametrize("how", [{}, {"rollback": True}, {"done": "leaf1", "record": "post"}])
def test_the_last_post_and_a_recording_read_everything(live, how):
    read_in_full(live)
    assert not any("as last read" in note for note in snapval.post(**how).notes)
    assert read_in_full(live) == ALL


def test_a_step_that_waits_spares_them_when_it_reads_again(live, monkeypatch):
    live.edits["leaf1", counters.ZEBRA] = "10", "11"
    read_in_full(live)
    run_once = converge.take_and_judge
    monkeypatch.setattr(converge, "take_and_judge", lambda run: [run_once(run), run_once(run)][1])
    snapval.post(done="leaf1", wait=0.001, settle=0)
    assert sum(evpn_routes.ROUTES.text in trip for trip in live.asked["leaf1"]) == 1


MOVED = {
    "a queue ran": (counters.QUEUES, r"50 \d+", "50 1"),
    "rebooted": (counters.BOOT, "boot", "another"),
    "a daemon restarted": (counters.PROCESSES, "26 2027", "59 2027"),
    "a route was installed": (counters.ZEBRA, "10", "11"),
    "the data plane worked": (counters.DATA_PLANE, "in: 65", "in: 66"),
    "configured": (device.CONFIG, "\nend", "\nlog syslog\nend"),
    "an update came": (bgp.NEIGHBORS, '"updatesRecv": 7', '"updatesRecv": 8'),
    "a refresh began": (bgp.NEIGHBORS, '"routeRefreshRecv": 0', '"routeRefreshRecv": 1'),
    "a link flapped": (zebra_interfaces.INTERFACES, '"speed"', '"linkDowns": 9, "speed"'),
}
NO_PROOF = {
    "work is waiting": (counters.QUEUES, " 0    50", " 3    50"),
    "bgpd has no queue": (counters.QUEUES, "process_queue", "label"),
    "the processes are hidden": (counters.PROCESSES, "bgpd.*", ""),
    "hardware answers": (counters.ZEBRA, "Unavailable", "Used"),
    "another data plane": (counters.DATA_PLANE, r"\n", "\ndplane_fpm_nl (2): in: 1, q: 0\n"),
    "the data plane is busy": (counters.DATA_PLANE, "q: 0", "q: 4"),
    "a session has ended": (bgp.NEIGHBORS, '"Established"', '"Active"'),
    "no counts of messages": (bgp.NEIGHBORS, "updatesRecv", "other"),
    "an older release": (device.VERSION, "8.4.4", "8.3.1"),
    "a newer release": (device.VERSION, "8.4.4", "11.0"),
}


def test_what_moves_the_counters_and_what_voids_them():
    source = LiveModel(moment := Scenario(Shape(leaves=2, spines=2)).play().before)
    leaf = next(each for each in moment.inventory.devices if each.name == "leaf2")

    def digest(command=None, *edit):
        source.edits = {("leaf2", command): edit}
        with source.connect(leaf) as session:
            return digest_of(counters.COUNTERS, Outputs(session, FRR))

    assert digest() == digest() is not None
    assert [case for case, edit in MOVED.items() if digest(*edit) in (digest(), None)] == []
    assert [case for case, edit in NO_PROOF.items() if digest(*edit)] == []


@pytest.mark.parametrize(
    ("edit", "next_time"), [(MOVED["a queue ran"], set()), (NO_PROOF["work is waiting"], {"leaf2"})]
)
def test_only_that_device_is_read_again(live, edit, next_time):
    live.edits["leaf2", edit[0]] = edit[1:]
    read_in_full(live)
    snapval.post(done="leaf1")
    assert read_in_full(live) == {"leaf2"}
    snapval.ready("leaf1")
    assert read_in_full(live) == next_time


def test_a_table_that_failed_is_not_kept(live):
    live.edits["leaf2", counters.ZEBRA] = "10", "11"
    live.edits["leaf2", evpn_routes.ROUTES] = r".{9}\n", ""
    assert snapval.post(done="leaf1").verdict != "pass"
    del live.edits["leaf2", evpn_routes.ROUTES]
    read_in_full(live)
    assert snapval.ready("leaf1").verdict == "pass"
    assert read_in_full(live) == {"leaf2"}


def test_without_a_change_under_way_ready_does_not_ask_for_the_counters(live):
    live.asked.clear()
    assert snapval.ready("leaf1", db="none.db").verdict == "pass"
    assert not any(counters.QUEUES.text in trip for trip in live.asked["leaf2"])


def test_a_step_is_refused_if_another_was_stored_since_it_read_the_history(live, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.setattr(post, "renew_waivers", lambda *_: None)
        snapval.post(done="leaf1")

    monkeypatch.setattr(post, "renew_waivers", overtaken)
    with pytest.raises(SnapvalError, match="meanwhile"):
        snapval.post(done="leaf1")
