"""A real scheduler and two worker processes, on loopback."""

import os
import sys
import threading
from contextlib import contextmanager

import paramiko
import pytest
from distributed import Client, LocalCluster

import snapval
from snapval.collect.device import Job
from snapval.collect.lockout import MOST_REFUSALS
from snapval.collect.recording.replay import Replay
from snapval.collect.ssh.source import Ssh
from snapval.collect.workers import cluster as coordinator
from snapval.inventory import Device
from snapval.inventory.formats import load_inventory
from tests.collect.test_workers import read
from tests.collect.trying import device_at, with_secrets
from tests.windows import unpack

pytestmark = pytest.mark.lab

ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


@pytest.fixture(scope="module")
def window(tmp_path_factory):
    return unpack("spine_down", tmp_path_factory.mktemp("window"))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    # An empty home and no agent, so that no worker touches the user's own keys.
    options = {"env": {"HOME": str(folder), "SSH_AUTH_SOCK": ""}, "local_directory": str(folder), "memory_limit": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=4, **ON_LOOPBACK, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def address(client):
    client.wait_for_workers(2, timeout=120)
    return client.scheduler.address


@contextmanager
def password_on_workers(client, password):
    client.run(lambda: os.environ.update(SNAPVAL_PASSWORD=password))
    try:
        yield
    finally:
        client.run(lambda: os.environ.pop("SNAPVAL_PASSWORD"))


def test_the_result_equals_the_local_one_and_workers_record(window, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = []
    for name, scheduler in (("here", None), ("there", address)):
        where = {"db": f"{name}.db", "scheduler": scheduler}
        snapval.pre("C", inventory=window / "inventory.yaml", replay=window / "pre", **where)
        results.append(snapval.post("C", replay=window / "post", record=name, **where))
    assert (results[1].verdict, results[1].findings) == ("fail", results[0].findings)
    devices = load_inventory(window / "inventory.yaml").devices
    assert read(devices, Job(Replay(tmp_path / "there")), address) == read(devices, Job(Replay(window / "post")))


def test_a_wrong_password_reaches_only_a_few_devices_whichever_workers_have_them(client, address, new_mock):
    mocks = [new_mock() for _ in range(12)]
    devices = [device_at(mock.port, f"leaf{n}") for n, mock in enumerate(mocks)]
    with password_on_workers(client, "the workers'"):
        reasons = read(devices, Job(with_secrets("the coordinator's")), address).values()
    assert [password for mock in mocks for password in mock.passwords] == ["the workers'"] * MOST_REFUSALS
    assert sum(reason.startswith("not tried") for reason in reasons) == len(devices) - MOST_REFUSALS


def test_the_next_login_begins_as_soon_as_one_has_worked(client, address, new_mock):
    mocks = [new_mock() for _ in range(MOST_REFUSALS + 1)]
    together = threading.Barrier(len(mocks), timeout=30)

    def refuse_once_all_are_in(*_):
        together.wait()
        return paramiko.OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED

    for mock in mocks:
        mock.check_channel_request = refuse_once_all_are_in
    with password_on_workers(client, "hunter2"):
        reasons = read([device_at(mock.port, f"leaf{n}") for n, mock in enumerate(mocks)], Job(Ssh()), address)
    assert (set(reasons.values()), together.broken) == ({"logged in, but the device refuses to run commands"}, False)


KILLING_PLUGIN = """
import os, pathlib
from snapval.platforms.commands import Command
from snapval.platforms.platform import Platform, Reader
from snapval.state import MACS

def parse(outputs):
    mark = pathlib.Path(__file__).with_name("killed")
    if outputs.device.name == "leaf1" and not mark.exists():
        mark.touch()
        os.kill(os.getpid(), 9)
    if outputs.device.name == "spine2":
        os.kill(os.getpid(), 9)
    return []

PLATFORM = Platform((Reader(MACS, (Command("hostname"),), parse),))
"""


def test_a_device_whose_worker_is_killed_is_read_by_another_unless_it_kills_them_all(window, address, tmp_path):
    (tmp_path / "killing.py").write_text(KILLING_PLUGIN)
    source = Job(Replay(window / "pre"), plugins=(str(tmp_path),))
    once, always = (Device(name=name, host=name, platform="killing") for name in ("leaf1", "spine2"))
    assert read([once], source, address)["leaf1"]["macs"][0] == "collected"
    assert (tmp_path / "killed").exists()
    assert read([always], source, address)["spine2"].startswith("every Dask worker that read it died")


def failure(window, scheduler, **source):
    with pytest.raises(snapval.SnapvalError) as caught:
        read(load_inventory(window / "inventory.yaml").devices, Job(Replay(window / "pre"), **source), scheduler)
    return caught.value.exit_code, str(caught.value)


def test_a_folder_that_workers_cannot_see_is_named(window, address, tmp_path):
    assert f"a Dask worker cannot see {tmp_path}/gone" in failure(window, address, plugins=(f"{tmp_path}/gone",))[1]


def test_another_release_on_a_worker_is_refused(window, client, address, tmp_path):
    (tmp_path / "snapval-0.0.1.dist-info").mkdir()
    (tmp_path / "snapval-0.0.1.dist-info" / "METADATA").write_text("Name: snapval\nVersion: 0.0.1\n")
    folder, worker = str(tmp_path), min(client.nthreads())
    client.run(lambda: sys.path.insert(0, folder), workers=[worker])
    try:
        assert f"{worker} has snapval 0.0.1; all need snapval" in failure(window, address)[1]
    finally:
        client.run(lambda: sys.path.remove(folder), workers=[worker])


def test_a_cluster_that_cannot_work_is_an_error_and_not_a_gap(window, closed_port, monkeypatch):
    with LocalCluster(n_workers=0, **ON_LOOPBACK) as empty:
        assert failure(window, empty.scheduler_address) == (
            1,
            f"the Dask scheduler at {empty.scheduler_address} has no workers",
        )
    monkeypatch.setattr(coordinator, "CONNECT_SECONDS", 0.2)
    assert failure(window, f"127.0.0.1:{closed_port}") == (1, f"no Dask scheduler answers at 127.0.0.1:{closed_port}")
    assert failure(window, "nonsense://127.0.0.1:1")[0] == 2
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert failure(window, "127.0.0.1:1") == (2, "--scheduler needs Dask: pip install 'snapval[dask]'")
