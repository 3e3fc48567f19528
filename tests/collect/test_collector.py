"""Reading many devices. No device is contacted: they are replayed, or their reader is replaced."""

import shutil
from threading import Barrier

from snapval.collect.collector import Collector, Watcher
from snapval.collect.device import DeviceRows
from snapval.collect.recording.replay import Replay
from snapval.collect.ssh.source import Ssh
from snapval.collect.workers import local
from snapval.inventory import Device
from snapval.inventory.formats import load_inventory
from snapval.state import BGP, EVPN_ROUTES, Pool, Status
from tests.windows import unpack

DEVICES = [Device(name=name, host=f"{name}.invalid", platform="frr") for name in "abcd"]


class Listener(Watcher):
    def __init__(self):
        self.counts = []

    def progress(self, activity, done, total):
        self.counts.append((done, total))


def test_a_failure_stays_with_its_device_and_table(tmp_path):
    recording = unpack("quiet", tmp_path) / "pre"
    shutil.rmtree(recording / "leaf2")
    (recording / "leaf3" / "show_bgp_vrf_all_neighbors_json.txt").write_bytes(b'{"default": {"\xff')
    devices, listener = load_inventory(tmp_path / "inventory.yaml").devices, Listener()
    snapshot = Collector(Replay(recording), Pool(), listener).snapshot(devices)
    assert list(snapshot.devices) == [device.name for device in devices]
    assert [name for name in snapshot.devices if not snapshot.reached(name)] == ["leaf2"]
    assert snapshot.holders(BGP) == ["leaf1", "leaf4", "spine1", "spine2"]
    assert (snapshot.reading("leaf3", BGP).status, snapshot.reading("leaf3", EVPN_ROUTES).size) == (Status.FAILED, 32)
    assert listener.counts == [(done, 6) for done in range(7)]


def test_a_poll_skips_heavy_tables_and_records_nothing(tmp_path):
    source, copy = Replay(unpack("quiet", tmp_path) / "pre"), tmp_path / "copy"
    devices = load_inventory(tmp_path / "inventory.yaml").devices
    snapshot = Collector(source, Pool(), Watcher(), record=copy).snapshot(devices, light=True)
    assert (len(snapshot.holders(BGP)), snapshot.holders(EVPN_ROUTES), copy.exists()) == (6, [], False)


def test_devices_are_read_at_once(monkeypatch):
    together = Barrier(len(DEVICES), timeout=60)
    monkeypatch.setattr(local, "read_device", lambda *_: DeviceRows(unreachable=str(together.wait())))
    states = Collector(Ssh(), Pool(), Watcher()).read(DEVICES)
    assert sorted(state.unreachable for state in states.values()) == list("0123")


def test_a_refused_login_is_not_repeated(monkeypatch):
    tried = []

    def read(device, *_):
        tried.append(device.name)
        return DeviceRows(unreachable="refused", refused_login=True) if device.name == "b" else DeviceRows()

    monkeypatch.setattr(local, "read_device", read)
    reader = Collector(Ssh(), Pool(), Watcher())
    assert [reader.snapshot(DEVICES).reached("b") for _ in range(2)] == [False, False]
    assert (sorted(tried), reader.refused) == (list("aabccdd"), {"b"})
