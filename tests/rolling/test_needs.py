"""`ready` does without some tables, and reads them after all if anything asks for them."""

from pathlib import Path

import pytest

import snapval
from snapval import state
from snapval.collect.collector import Watcher
from snapval.errors import InputError
from snapval.plan import Scope
from snapval.platforms.frr import saved
from snapval.platforms.linux import switching
from snapval.workflow import needs, rolling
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
        self.activities = []

    def progress(self, activity, done, total):
        self.activities += [] if done else [activity]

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


@pytest.mark.parametrize(
    "search",
    [
        "fabric.snapshot.runs_where(KERNEL_NEXT_HOPS, lambda row: False)",
        "list(fabric.snapshot.rows_where(KERNEL_NEXT_HOPS, KERNEL_NEXT_HOPS.shared[0], 'on another device'))",
        "[fabric.snapshot.reading('leaf2', KERNEL_NEXT_HOPS).without]",
    ],
)
def test_a_search_that_finds_nothing_in_what_was_read_is_noticed(search, tmp_path):
    unpack("kernel_fdb_wrong", tmp_path)
    Path("mine").mkdir()
    Path("mine/own.py").write_text(
        PLUGIN.format(tables="").replace("fabric.snapshot.holders(KERNEL_NEXT_HOPS)", search)
    )
    assert ready("leaf1", checks=["mine"])[1]


def test_probes_are_sent_once_however_often_the_fabric_is_judged(tmp_path, monkeypatch):
    unpack("spine_drained", tmp_path)
    Path("settings.yaml").write_text("probes: [ping between vteps vrf default]")
    monkeypatch.setattr(needs, "NOT_FOR_READY", {state.MAINTENANCE, state.ROUTES, state.EVPN_ROUTES, state.VNIS})
    visits = Visits()
    snapval.ready("spine2", replay="post", settings="settings.yaml", watcher=visits)
    assert visits.activities.count("Probing") == 1
    assert visits.activities[-1] == "Reading more"


def test_a_name_is_not_refused_for_want_of_a_table_that_was_left_out(tmp_path, monkeypatch):
    def scope(fabric, inventory):
        if not fabric.snapshot.has("leaf2", state.KERNEL_NEXT_HOPS):
            raise InputError("no such device")
        return Scope(fabric, inventory)

    unpack("kernel_fdb_wrong", tmp_path)
    with pytest.raises(InputError):
        ready("spine9")
    monkeypatch.setattr(rolling, "Scope", scope)
    assert ready("spine1")[1]
