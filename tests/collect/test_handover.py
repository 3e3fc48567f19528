"""Large answers that are not in a device's first batch are parsed by a worker too."""

from collections import Counter

import pytest

from benchmark.clos.fabric import Window
from benchmark.vendors.view import Design, View
from benchmark.vendors.windows import VENDORS
from snapval.collect import device as device_module
from snapval.collect.device import Elsewhere, Job, parse_fetched, read_device
from snapval.collect.recording.replay import Replay
from snapval.collect.ssh.source import Ssh
from snapval.collect.workers import local
from snapval.platforms.commands import Command
from snapval.platforms.platform import Reader
from snapval.state import MACS, LocalMac, Status
from tests.collect.test_workers import DEVICE, read, with_readers
from tests.replay_server import EOS, JUNOS, NXOS, serving

LARGE = ("evpn_routes", "routes", "macs", "remote_macs")


@pytest.mark.lab
@pytest.mark.parametrize(("platform", "cli"), [("junos", JUNOS), ("eos", EOS), ("nxos", NXOS)])
def test_a_live_switch_is_asked_the_same_and_its_large_tables_leave_the_thread(tmp_path, monkeypatch, platform, cli):
    design = Design(platform, devices=6, routes=120, tenants=2)
    fabric = design.fabric(Window.PRE)
    leaf = next(each for each in fabric.switches if each.name == "leaf1")
    parsed_here, read_table = set(), device_module.read_table

    def noting(reader, outputs):
        rows = read_table(reader, outputs)
        parsed_here.add(reader.table.name)
        return rows

    def collected():
        with serving(cli.answering(VENDORS[platform].outputs(View(design, fabric, leaf))), tmp_path) as server:
            tables = read([server.device(platform)], Job(Ssh()))["leaf1"]
        del tables["bgp"]  # On EOS a session's start depends on the moment of reading.
        return tables, Counter(line for line in server.typed if line.startswith("show "))

    tables, asked = collected()
    assert all(tables[name][2] for name in LARGE)
    monkeypatch.setattr(local, "WORTH_PROCESSES", 0)
    monkeypatch.setattr(local, "WORTH_A_TRIP", 1000)
    monkeypatch.setattr(device_module, "read_table", noting)
    assert collected() == (tables, asked)
    assert "system" in parsed_here or platform != "junos"
    assert parsed_here.isdisjoint(LARGE)


@pytest.mark.parametrize(("answers", "by_a_worker"), [(1, True), (3, True), (9, False)])
def test_a_chain_of_large_answers_takes_few_trips_and_ends_whole(tmp_path, monkeypatch, answers, by_a_worker):
    commands = [Command(f"show {number}") for number in range(answers)]
    (tmp_path / "leaf1").mkdir()
    for command in commands:
        (tmp_path / "leaf1" / command.file_name).write_text(command.text)

    def parse(outputs):
        return [LocalMac(1, outputs.text(command), "swp1") for command in commands]

    def elsewhere(device, tables, fetched):
        trips.append(len(fetched))
        return parse_fetched(device, job, tables, fetched)

    with_readers(monkeypatch, Reader(MACS, tuple(commands), parse, heavy=True, prefetch=False))
    job, trips = Job(Replay(tmp_path)), []
    (table,) = read_device(DEVICE, job, Elsewhere(elsewhere, large=1)).tables
    assert (table.status, bool(table.compact_rows)) == (Status.COLLECTED, by_a_worker)
    assert table.compacted() == read_device(DEVICE, job).compacted().tables[0]
    assert trips == [0, 1, 2, 3][: answers + 1]
