"""The bandwidth probe: on a recording of real perftest over soft-RoCE, and its scripts in a real shell."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

import snapval
from snapval.collect.collector import Collector
from snapval.collect.recording.replay import RecordedDevice, Replay
from snapval.fabric import subjects
from snapval.platforms import platform
from snapval.platforms.commands import Output
from snapval.platforms.host import adapters
from snapval.platforms.platform import Outputs
from snapval.probes import bandwidth
from snapval.state import (
    ADAPTERS,
    ATTACHED,
    BANDWIDTH_PROBE,
    IB_ERRORS,
    INTERFACES,
    PROBE_DROPS,
    SYSTEM,
    Adapter,
    DeviceState,
    IbCounters,
    Reading,
    Status,
)
from snapval.state.infiniband import ACTIVE_PORT_FAILURES, QUERY_FAILURES
from snapval.workflow.probe_drops import dropped_between, without_drops
from tests.infiniband.recorded import window as subnet
from tests.judging import titles, window
from tests.windows import WINDOWS


@pytest.fixture
def recording(tmp_path, monkeypatch):
    """In the window, rail 1 began to drop RoCE packets."""
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(WINDOWS.parent / "servers" / "softroce.tar.xz", filter="data")
    devices = {name: {"host": f"{name}.invalid", "platform": "host", "groups": ["gpu"]} for name in ("gpu01", "gpu02")}
    Path("inventory.yaml").write_text(json.dumps({"devices": devices, "probes": ["bandwidth between gpu"]}))


def test_each_rail_is_measured_both_ways(recording):
    before = snapval.pre("CHG", replay="pre", bandwidth=True)
    assert {each.where: round(each.before, 2) for each in before.throughput} == {
        "from gpu01:rxe0 to gpu02:rxe0": 0.07,
        "from gpu01:rxe1 to gpu02:rxe1": 0.03,
        "from gpu02:rxe0 to gpu01:rxe0": 0.14,
        "from gpu02:rxe1 to gpu01:rxe1": 0.14,
    }
    after = snapval.post("CHG", replay="post", bandwidth=True)
    assert [each.where for each in after.throughput if each.after is None] == [
        "from gpu01:rxe1 to gpu02:rxe1",
        "from gpu02:rxe1 to gpu01:rxe1",
    ]
    (finding,) = after.of_class("unintended")
    assert "lost more RDMA packets" in finding.title and finding.severity == "outage"
    assert {each.check for each in finding.effects} == {"throughput"}


def test_a_rail_that_carries_nothing_has_failed(recording):
    failed = [each for each in snapval.check(replay="post", bandwidth=True).findings if each.check == "throughput"]
    assert failed and all(each.severity == "outage" and "no message arrived" in each.title for each in failed)


@pytest.fixture
def dropping(recording, monkeypatch):
    """Once the probe has ended, a server answers as it did after the window."""

    def open_device(source, device):
        return nullcontext(RecordedDevice(Path("post" if probed.exists() else "pre") / device.name))

    def stopping(*arguments, real=bandwidth.stopping):
        probed.touch()
        return real(*arguments)

    probed = Path("probed").absolute()
    monkeypatch.setattr(Replay, "open", open_device)
    monkeypatch.setattr(bandwidth, "stopping", stopping)


def lost_more(result):
    return [each.title for each in result.findings if "lost more" in each.title]


@pytest.mark.parametrize("more", [0, 5000])
def test_a_later_post_does_not_count_what_the_probe_of_an_earlier_one_dropped(dropping, monkeypatch, more):
    monkeypatch.setattr(Collector, "live", True)
    snapval.pre("CHG", replay="pre")
    assert not lost_more(snapval.post("CHG", replay="post", bandwidth=True, record="kept"))
    kept, early = (Path(each, "gpu01", adapters.SYSFS.file_name).read_text() for each in ("kept", "pre"))
    assert kept == early
    counters = Path("post/gpu01", adapters.SYSFS.file_name)
    counters.write_text(re.sub(r"(?<=rcvd_seq_err:)\d+", lambda count: str(int(count[0]) + more), counters.read_text()))
    later = snapval.post("CHG", replay="post")
    assert bool(lost_more(later)) == bool(more)
    assert "The drops of the bandwidth probe in CHG@1 are not counted." in later.notes


def probed(before, after):
    drops = Reading(Status.COLLECTED, runs=before.pool[PROBE_DROPS].pack(dropped_between(before, after)))
    return before.updated({BANDWIDTH_PROBE: DeviceState(ATTACHED, readings={PROBE_DROPS.name: drops})})


def with_discards(discards, failures=0):
    """On a switch's port that has no row while it has counted nothing."""
    rows = [IbCounters("0x0002c90300b00010", 1, (("PortXmitDiscards", discards),))] if discards else []
    rows += [IbCounters("", 0, ((QUERY_FAILURES, failures), (ACTIVE_PORT_FAILURES, failures)))] if failures else []
    return subnet("quiet").add("sm01", IB_ERRORS, *rows).after


@pytest.mark.parametrize(
    ("before_the_probe", "later", "verdict"),
    [({}, 65_500, "pass"), ({}, 65_535, "fail"), ({"failures": 1}, 65_500, "fail")],
    ids=["the probe's own", "saturated since", "unread before the probe"],
)
def test_only_discards_that_are_known_to_be_the_probes_are_left_out(before_the_probe, later, verdict):
    probe = probed(with_discards(0, **before_the_probe), with_discards(65_500))
    assert replace(subnet("quiet"), after=without_drops(with_discards(later), [probe])).judge().verdict == verdict


@pytest.mark.parametrize(("earlier", "drops"), [((("sent_pkts", 5),), [9000]), ((), []), (None, [])])
def test_an_adapter_that_gave_no_counters_before_the_probe_has_no_drops_of_it(earlier, drops):
    def having(counters):
        rows = [] if counters is None else [Adapter("mlx5_0", "mlx5_0", 1, "ethernet", "active", "", counters=counters)]
        return window("quiet").rows("leaf1", ADAPTERS, lambda _: rows).after

    assert [each.after for each in dropped_between(having(earlier), having((("out_of_sequence", 9000),)))] == drops


def test_drops_that_a_counter_no_longer_holds_are_not_left_out():
    def having(drops, uptime):
        staged = window("quiet").set("leaf1", INTERFACES, {"name": "swp51"}, drops=drops)
        return staged.set("leaf1", SYSTEM, {}, uptime=uptime, clock=None).after

    def counted(drops, uptime):
        now = without_drops(having(drops, uptime), [probe])
        return next(row.drops for row in now.rows("leaf1", INTERFACES) if row.name == "swp51")

    probe = probed(having(100, 1000), having(9100, 1010))
    assert [counted(9500, 2000), counted(500, 2000), counted(9500, 60)] == [500, 500, 9500]


def test_the_baseline_has_the_counters_from_after_the_probe(dropping, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Collector, "live", True)
        snapval.pre("CHG", replay="pre", bandwidth=True, record="kept")
    for name in ("gpu01", "gpu02"):
        kept, late = (Path(each, name, adapters.SYSFS.file_name).read_text() for each in ("kept", "post"))
        assert kept == late and list(Path("kept", name).glob("ib_write_bw_send*"))
    assert not lost_more(snapval.post("CHG", replay="post"))


def test_it_runs_only_when_asked_for(recording):
    result = snapval.pre("CHG", replay="pre", record="again")
    assert not list(Path("again").glob("*/ib_write_bw*"))
    assert (result.verdict, result.throughput) == ("pass", ())
    assert "bandwidth between gpu" in [each.what for each in result.not_checked]
    with pytest.raises(snapval.InputError, match="cannot go with --wait"):
        snapval.post("CHG", replay="post", bandwidth=True, wait=1)


def test_a_post_without_it_does_not_verify_the_baselines_runs(recording):
    snapval.pre("CHG", replay="pre", bandwidth=True)
    gaps = titles(snapval.post("CHG", replay="post"), "unverified")
    assert gaps
    assert all("needs `post --bandwidth`" in title for title in gaps)


class Shell:
    def run(self, commands):
        done = (subprocess.run(["sh", "-c", each.text], capture_output=True, check=False) for each in commands)
        return [Output(each.stdout, each.stderr.decode(), each.returncode) for each in done]


@pytest.mark.lab
def test_a_listener_that_nobody_connects_to_is_ended(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    listen = f"import socket; socket.create_server(('127.0.0.1', {port})).accept()"
    (tmp_path / bandwidth.TOOL).write_text(f"#!{sys.executable}\n{listen}\n")
    (tmp_path / bandwidth.TOOL).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    adapter, mark = Adapter("rxe0", "rxe0", 1, "ethernet", "active", "linkup"), os.urandom(8).hex()
    ends = (subjects.adapter(name, "rxe0") for name in ("a", "b"))
    test = bandwidth.Test(*ends, adapter, adapter, "127.0.0.1", port, mark)

    def rows(reader):
        return list(reader.parse(Outputs(Shell(), platform("host"))))

    try:
        assert rows(bandwidth.listening([test])) == []
        assert [row.problem for row in rows(bandwidth.listening([test]))] == [f"on b, TCP port {port} is in use"]
    finally:
        rows(bandwidth.stopping(mark, 1))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
