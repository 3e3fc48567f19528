"""`ready` does without some tables, and reads them after all if anything asks for them."""

from pathlib import Path

import pytest

import snapval
from snapval import state
from snapval.collect.collector import Watcher
from snapval.platforms.frr import saved
from snapval.platforms.linux import switching
from snapval.workflow import needs
from tests.windows import unpack

PLUGIN = '''
from snapval.api import *
from snapval.state import KERNEL_NEXT_HOPS

class Own(Check):
    """Counts who gave next hops."""

    {tables}

    def objections(self, fabric, devices, hitless):
        holders = fabric.snapshot.holders(KERNEL_NEXT_HOPS)
        yield Observation([subjects.device(devices[0]).fact("seen")], f"{{len(holders)}} gave")
'''


class Visits(Watcher):
    def __init__(self):
        self.activities = set()

    def progress(self, activity, done, total):
        self.activities.add(activity)

    @property
    def came_back(self):
        return "Reading more" in self.activities


def ready(devices, **options):
    visits = Visits()
    return snapval.ready(devices, **{"replay": "post", "watcher": visits} | options), visits.came_back


def gist(result):
    return result.verdict, result.findings, result.predictions


@pytest.mark.parametrize(
    ("name", "devices"),
    [
        ("multihoming_quiet", "leaf1"),
        ("kernel_fdb_wrong", "leaf1"),
        ("two_borders_one_drained", "leaves"),
        ("isis_overload", "spine2"),
        ("uplink_down", "leaf1:swp51"),
    ],
)
def test_nothing_built_in_asks_for_what_is_left_out(name, devices, tmp_path, monkeypatch):
    unpack(name, tmp_path)
    lean, came_back = ready(devices, min_capacity=50, hitless=True)
    assert not came_back
    assert "some tables of the other devices" in [each.what for each in lean.not_checked]
    monkeypatch.setattr(needs, "NOT_FOR_READY", frozenset())
    assert gist(lean) == gist(ready(devices, min_capacity=50, hitless=True)[0])


def test_a_table_that_is_wrongly_left_out_is_read_after_all(tmp_path, monkeypatch):
    unpack("spine_drained", tmp_path)
    right, _ = ready("spine2")
    monkeypatch.setattr(needs, "NOT_FOR_READY", {state.MAINTENANCE, state.ROUTES, state.EVPN_ROUTES})
    result, came_back = ready("spine2")
    assert came_back
    assert gist(result) == gist(right)
    assert result.verdict == "fail"


@pytest.mark.parametrize("tables", ["tables = (KERNEL_NEXT_HOPS,)", ""])
def test_a_plugin_gets_what_it_reads_whether_it_says_so_or_not(tables, tmp_path):
    unpack("kernel_fdb_wrong", tmp_path)
    Path("mine").mkdir()
    Path("mine/own.py").write_text(PLUGIN.format(tables=tables))
    result, came_back = ready("leaf1", checks=["mine"])
    assert "6 gave" in [each.title for each in result.findings]
    assert came_back == (not tables)


def test_a_device_that_a_glob_names_is_read_in_full(tmp_path):
    unpack("kernel_fdb_wrong", tmp_path)
    Path("post/leaf1", saved.SAVED.file_name).write_text("/etc/frr/frr.conf:router bgp 65101\n")
    result, came_back = ready("L*1")
    assert any("A restart of leaf1 would undo" in each.title for each in result.findings)
    assert not came_back


def test_a_recording_has_what_was_left_out(tmp_path):
    unpack("multihoming_quiet", tmp_path)
    recorded, _ = ready("leaf1", record="copy")
    assert Path("copy/leaf2", switching.ADDED_VLANS.file_name).exists()
    assert ready("leaf1", replay="copy")[0].not_checked == recorded.not_checked
