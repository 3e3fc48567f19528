"""`--record` into a folder that is not empty."""

import shutil

import pytest

import snapval
from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.recorder import record_unreachable, replacing
from snapval.collect.recording.replay import Replay
from snapval.errors import InputError
from snapval.inventory import Device
from snapval.state import SYSTEM, Pool

DEVICES = [Device(name=name, host=name, platform="frr") for name in "abc"]


@pytest.fixture
def out(tmp_path):
    """A recording of the reading `old`, with the reading `new` beside it."""
    for reading in ("old", "new"):
        for device in DEVICES:
            (tmp_path / reading / device.name).mkdir(parents=True)
            (tmp_path / reading / device.name / "hostname.txt").write_text(reading)
    collector(tmp_path / "out", "old").snapshot(DEVICES)
    return tmp_path / "out"


def collector(out, reading="new", watcher=None):
    return Collector(Replay(out.parent / reading), Pool(), watcher or Watcher(), record=out)


def held(out):
    return {path.parent.name: path.read_text() for path in out.glob("*/hostname.txt")}


def test_devices_that_left_the_inventory_leave_the_recording(out):
    (out / "b/notes.txt").write_text("mine")
    (out / "site").mkdir()
    (out / "site/manifest.json").write_text('{"commands": {"plan.txt": {}}}')
    (out / "site/plan.txt").write_text("mine")
    collector(out).snapshot(DEVICES[:1])
    assert held(out) == {"a": "new"}
    assert sorted(path.name for path in out.iterdir()) == ["a", "b", "site"]
    assert (out / "b/notes.txt").read_text() == (out / "site/plan.txt").read_text() == "mine"
    replayed = Collector(Replay(out), Pool(), Watcher()).snapshot(DEVICES)
    assert [replayed.reached(name) for name in "abc"] == [True, False, False]


def test_the_earlier_reading_is_gone_before_the_first_device_is_read(out):
    class Interrupting(Watcher):
        def progress(self, activity, done, total):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        collector(out, watcher=Interrupting()).snapshot(DEVICES)
    assert held(out) == {}
    assert Collector(Replay(out), Pool(), Watcher()).snapshot(DEVICES).holders(SYSTEM) == []


def test_a_device_that_refused_a_poll_does_not_keep_its_earlier_output(out):
    shutil.rmtree(out.parent / "new/b")
    record_unreachable(out.parent / "new", "b", "login refused", refused_login=True)
    waiting = collector(out)
    waiting.snapshot(DEVICES, light=True)
    waiting.snapshot(DEVICES)
    assert held(out) == {"a": "new", "c": "new"}
    assert "login refused" in (out / "b/manifest.json").read_text()


@pytest.mark.parametrize("file", ["d/hostname.txt", "a/manifest.json"])
def test_output_that_snapval_did_not_write_is_neither_replaced_nor_mixed_in(out, file):
    (out / file).parent.mkdir(exist_ok=True)
    (out / file).write_text("{}")
    before = held(out)
    with pytest.raises(InputError, match=f"snapval did not write .*out/{file[0]}/"):
        collector(out).snapshot(DEVICES)
    assert (held(out), (out / file).read_text()) == (before, "{}")


def test_another_recording_is_not_removed_through_a_link(out):
    (linked := out.parent / "linked").mkdir()
    (linked / "a").symlink_to(out / "a")
    with pytest.raises(InputError, match="did not write"):
        collector(linked).snapshot(DEVICES)
    with pytest.raises(InputError, match="the recording being read"):
        collector(out, "out").snapshot(DEVICES[:1])
    assert held(out) == dict.fromkeys("abc", "old")


def test_two_runs_do_not_record_into_one_folder_at_once(out):
    with replacing(out, []), pytest.raises(InputError, match="another run is recording there"):
        collector(out).snapshot(DEVICES)


def test_a_retry_does_not_replace_the_baselines_recording(out):
    with pytest.raises(InputError, match="--retry would replace the recording"):
        snapval.pre("A", retry=True, record=out, db=out.parent / "snapval.db")
