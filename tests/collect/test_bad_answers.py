"""Whatever one device answers, the others are still read."""

import os
import subprocess
import sys

import pytest

from snapval.collect import compact, limits
from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.inventory import Device
from snapval.platforms.commands import Command, Unreachable
from snapval.state import BGP, Pool, Status
from tests.collect.trying import connect

DEVICES = [Device(name=name, host=name, platform="frr") for name in ("bad", "good")]
SESSIONS = "show_bgp_vrf_all_neighbors_json.txt"
NESTED = '{"a":' * 20_000 + "1" + "}" * 20_000


@pytest.fixture
def bad(tmp_path):
    for device in DEVICES:
        (tmp_path / device.name).mkdir()
        (tmp_path / device.name / SESSIONS).write_text("{}")
    return tmp_path / "bad"


def state_of(bad):
    snapshot = Collector(Replay(bad.parent), Pool(), Watcher()).snapshot(DEVICES)
    assert snapshot.reading("good", BGP).status is Status.COLLECTED
    return snapshot.devices["bad"]


@pytest.mark.parametrize("manifest", [NESTED, '{"commands": {"a.txt": {"time": 1e300}}}'], ids=["nested", "time"])
def test_a_damaged_manifest(bad, manifest):
    (bad / "manifest.json").write_text(manifest)
    assert "manifest.json is damaged" in state_of(bad).unreachable


def test_nested_output(bad):
    (bad / SESSIONS).write_text(NESTED)
    reading = state_of(bad).readings["bgp"]
    assert (reading.status, reading.reason.endswith("is nested too deeply")) == (Status.FAILED, True)


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero")], ids=["pipe", "endless"])
def test_a_file_with_no_end(bad, make):
    make(bad / "hostname.txt")
    assert "not a plain file" in state_of(bad).unreachable


def test_the_limit_is_for_all_of_a_devices_files_together(bad, monkeypatch):
    monkeypatch.setattr(limits, "MOST_OUTPUT", 1 << 20)
    for name in ("hostname.txt", "show_version.txt"):
        (bad / name).write_bytes(b"x" * 600_000)
    assert "over 1 MiB of output" in state_of(bad).unreachable


def test_a_huge_value_does_not_reach_the_database(bad, monkeypatch):
    monkeypatch.setattr(compact, "LARGEST_ROW", 1000)
    (bad / "show_running_config.txt").write_text(f"frr version 8.4\nhostname {'x' * 2000}\nend\n")
    reading = state_of(bad).readings["config"]
    assert (reading.status, "it is over" in reading.reason) == (Status.FAILED, True)


def test_running_out_of_memory(bad, monkeypatch):
    def masked(command, output):
        if output.stdout == b"huge":
            raise MemoryError
        return output

    monkeypatch.setattr(Command, "masked", masked)
    (bad / "hostname.txt").write_text("huge")
    assert state_of(bad).unreachable == "its output is too large for the memory available to snapval"


@pytest.mark.lab
def test_the_limit_is_for_all_of_a_sessions_commands_together(sshd, monkeypatch):
    monkeypatch.setattr(limits, "MOST_OUTPUT", 1 << 20)
    with connect(sshd.device()) as session:
        session.run([Command("head -c 600000 /dev/zero")])
        with pytest.raises(Unreachable, match="over 1 MiB of output"):
            session.run([Command("head -c 600000 /dev/zero")])


def test_the_limit_follows_the_memory_that_the_process_may_use():
    program = "import resource; resource.setrlimit(resource.RLIMIT_AS, (600 << 20,) * 2)\n"
    program += "from snapval.collect.limits import MOST_OUTPUT; print(MOST_OUTPUT >> 20)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "100\n"
