"""Rows are the same wherever they were parsed, and a worker's fate is never taken for a device's."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from threading import Lock

import psutil
import pytest
from loky import cpu_count
from msgspec import Struct

from snapval.collect import device as device_module
from snapval.collect.device import DeviceRows, Job, parse_fetched, read_device
from snapval.collect.recording.replay import RecordedDevice, Replay
from snapval.collect.source import Source
from snapval.collect.ssh.source import Ssh
from snapval.collect.workers import dispatch, local
from snapval.collect.workers import processes as processes_module
from snapval.collect.workers.processes import Killed, Processes, started_early, take_processes
from snapval.inventory import Device
from snapval.inventory.formats import load_inventory
from snapval.platforms.commands import Command, Output
from snapval.platforms.platform import Platform, Reader
from snapval.state import BGP, EVPN_ROUTES, MACS, TABLES, LocalMac, Pool, Status
from tests.windows import unpack

DEVICE = Device(name="leaf1", host="leaf1.invalid", platform="frr")


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    """With a device that is missing, and a table that is cut short."""
    folder = unpack("quiet", tmp_path_factory.mktemp("window"))
    shutil.rmtree(folder / "pre" / "leaf2")
    routes = folder / "pre" / "leaf3" / "show_bgp_l2vpn_evpn_route_json.txt"
    routes.write_bytes(routes.read_bytes()[:9000])
    return folder


def read(devices, job, scheduler=None):
    """What became of each device, in a form that does not depend on a pool's numbers."""
    pool = Pool()
    return {
        device.name: state.unreachable
        or {
            name: (reading.status, reading.reason, Counter(pool[TABLES[name]].unpack(reading.runs)))
            for name, reading in state.readings.items()
        }
        for device, state, _ in dispatch.read_all(devices, job, pool, scheduler)
    }


class Played(Source):
    """A live source of another kind than SSH."""

    def __init__(self, recording=None):
        super().__init__()
        self.recording = recording

    @contextmanager
    def open(self, device):
        yield RecordedDevice(self.recording / device.name)


def test_rows_reach_the_pool_as_they_were_parsed_and_a_small_fabric_starts_no_process(window, monkeypatch):
    monkeypatch.delattr(Processes, "call")
    source = Job(Replay(window / "pre"))
    parsed = {
        each.table.name: (each.status, each.reason, Counter(each.rows)) for each in read_device(DEVICE, source).tables
    }
    assert read(load_inventory(window / "inventory.yaml").devices, source)["leaf1"] == parsed
    assert parsed[EVPN_ROUTES.name][2].total() == 32


class Stranger(Struct, frozen=True):
    vni: int
    mac: str
    port: str


def with_readers(monkeypatch, *readers):
    monkeypatch.setattr(device_module, "extended_platform", lambda *_: Platform(readers))


@pytest.mark.parametrize(
    ("parse", "said"),
    [
        (lambda _: [Stranger(1, "m", "p")], "a Stranger is not a LocalMac"),
        (lambda _: [{"vni": 1}], "a dict is not a LocalMac"),
        (lambda _: [LocalMac("ten", "m", "p")], "Expected `int`, got `str`"),
        (lambda _: [LocalMac(1, "m", ["p"])], "Expected `str`, got `array`"),
        (lambda _: [LocalMac(1, "m", object())], "not as declared"),
        (lambda _: sys.exit(0), "SystemExit"),
    ],
)
def test_a_faulty_parser_fails_its_own_table(window, monkeypatch, parse, said):
    hostname = (Command("hostname"),)
    with_readers(monkeypatch, Reader(MACS, hostname, parse), Reader(BGP, hostname, lambda _: []))
    tables = read([DEVICE], Job(Replay(window / "pre")))["leaf1"]
    assert (tables["macs"][0], tables["bgp"][0]) == (Status.FAILED, Status.COLLECTED)
    assert said in tables["macs"][1]


def test_a_parser_that_asks_for_more_is_run_where_the_session_is(window, monkeypatch):
    def parse(outputs):
        with suppress(Exception):
            return [LocalMac(1, "m", outputs.text(Command("hostname")))]
        return []

    clock = (Command("date +%s"),)
    with_readers(monkeypatch, Reader(MACS, clock, parse), Reader(BGP, clock, lambda _: []))
    job = Job(Replay(window / "pre"))
    rows = read_device(DEVICE, job, lambda device, fetched: parse_fetched(device, job, fetched))
    assert [(each.rows, bool(each.compact_rows)) for each in rows.tables] == [
        ([LocalMac(1, "m", "leaf1\n")], False),
        ([], True),
    ]


def test_devices_that_send_much_are_read_few_at_a_time(monkeypatch):
    under_way, seen, lock = set(), [], Lock()

    def read_slowly(device, job, parse_elsewhere):
        with lock:
            under_way.add(device)
            seen.append(len(under_way))
        parse_elsewhere(device, [Output(b"x" * 100)])
        time.sleep(0.005)
        under_way.remove(device)
        return DeviceRows()

    monkeypatch.setattr(local, "read_device", read_slowly)
    monkeypatch.setattr(local, "OUTPUT_IN_MEMORY", 300)
    assert len(read([Device(name=f"d{n}", host="x.invalid", platform="frr") for n in range(40)], Job(Ssh()))) == 40
    assert max(seen) <= local.FIRST_SESSIONS
    assert max(seen[local.FIRST_SESSIONS :]) <= 3


def test_output_outside_the_first_batch_limits_the_sessions_too(window, monkeypatch):
    devices = load_inventory(window / "inventory.yaml").devices
    machine = local.ThisMachine(devices, Job(Played(window / "pre")))
    monkeypatch.setattr(device_module, "_first_batch", lambda readers: [])
    received = machine.read(devices[0]).received
    monkeypatch.setattr(local, "ALL_OUTPUT_IN_MEMORY", 3 * received)
    assert received > 10_000
    assert machine.at_once() == 3


@pytest.mark.lab
@pytest.mark.parametrize("live", [False, True])
def test_processes_give_the_same_rows_and_the_same_failures(window, monkeypatch, live):
    devices = load_inventory(window / "inventory.yaml").devices
    source = Job(Played(window / "pre")) if live else Job(Replay(window / "pre"))
    expected = read(devices, source)
    assert expected["leaf3"][EVPN_ROUTES.name][0] is Status.FAILED
    monkeypatch.setattr(local, "WORTH_PROCESSES", 0)
    monkeypatch.delattr(device_module, "read_table")
    assert read(devices, source) == expected


@pytest.mark.lab
def test_a_call_whose_worker_is_killed_is_made_once_more(tmp_path):
    def die_unless(mark):
        if not mark.exists():
            with suppress(OSError):
                mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return "survived"

    processes = Processes()
    try:
        assert processes.call(die_unless, tmp_path / "mark") == "survived"
        with pytest.raises(Killed):
            processes.call(die_unless, tmp_path / "nowhere" / "mark")
    finally:
        processes.close()


@pytest.mark.parametrize("folder", ["pre", "nowhere", "inventory.yaml"])
def test_a_small_or_missing_recording_starts_no_process_early(window, monkeypatch, folder):
    started = []
    monkeypatch.setattr(Processes, "start", lambda self: started.append(self))
    with started_early(window / folder):
        assert started == []


@pytest.mark.lab
@pytest.mark.parametrize("used", [True, False])
def test_processes_that_were_started_early_are_used_and_do_not_outlive_the_command(window, monkeypatch, used):
    monkeypatch.setattr(processes_module, "WORTH_PROCESSES", 0)
    monkeypatch.setenv("SNAPVAL_USER", "noc")
    with started_early(window / "pre"):
        early = [each for each in psutil.Process().children() if "LokyProcess" in " ".join(each.cmdline())]
        if used:
            pid, user = take_processes().call(lambda: (os.getpid(), os.environ["SNAPVAL_USER"]))
            assert (pid in [each.pid for each in early], user) == (True, "noc")
    assert early
    assert not psutil.wait_procs(early, timeout=60)[1]


STUCK_PLUGIN = """
import os, pathlib, time
from snapval.platforms.commands import Command
from snapval.platforms.platform import Platform, Reader
from snapval.state import MACS

def parse(outputs):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(600)

PLATFORM = Platform((Reader(MACS, (Command("hostname"),), parse),))
"""
UNGUARDED_SCRIPT = """
print("started", flush=True)
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A test run in the background inherits it ignored.
from snapval.collect.workers import local
from snapval.cli import main
local.WORTH_PROCESSES = 0
main()
"""


@pytest.mark.lab
@pytest.mark.parametrize(("send", "sent", "code"), [(os.killpg, signal.SIGINT, 1), (os.kill, signal.SIGKILL, -9)])
def test_workers_load_plugins_do_not_rerun_the_script_and_end_with_it(window, tmp_path, send, sent, code):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "stuck.py").write_text(STUCK_PLUGIN)
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    (tmp_path / "inventory.yaml").write_text((window / "inventory.yaml").read_text().replace('"frr"', '"stuck"'))
    argv = [sys.executable, "script.py", "pre", "--checks", "plugins", "--from", window / "post"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=tmp_path, start_new_session=True, **pipes) as run:
        try:
            while len(marks := list(tmp_path.glob("*.pid"))) < min(cpu_count(), 6) and run.poll() is None:
                time.sleep(0.05)
            assert {int(mark.stem) for mark in marks} <= {each.pid for each in psutil.Process(run.pid).children()}
            send(run.pid, sent)
            # The pipes close only when every process that inherited them has ended.
            stdout, stderr = run.communicate(timeout=60)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
    assert (run.returncode, stdout) == (code, "started\n")
    assert sent == signal.SIGKILL or stderr.strip() == "Aborted!"
    assert not (tmp_path / "snapval.db").exists()
