"""Collection through Netmiko's NX-OS driver."""

from dataclasses import replace

import pytest

from snapval.collect.device import Job, read_device
from snapval.collect.recording.replay import Replay
from snapval.collect.ssh.source import Ssh
from snapval.state import Status
from tests.platforms.nxos.switch import ANSWERS, LEAF, READERS
from tests.replay_server import NXOS, serving

pytestmark = pytest.mark.lab

CLI = NXOS.answering({command: LEAF.text(command) for command in ANSWERS})


def test_every_table_is_collected_and_its_recording_replays_without_secrets(tmp_path):
    with serving(CLI, tmp_path) as server:
        device = server.device("nxos")
        live = read_device(device, Job(Ssh(), record=tmp_path / "recording"))
    assert {read.table.name: read.rows for read in live.tables} == {name: LEAF.rows(name) for name in READERS}
    assert read_device(device, Job(Replay(tmp_path / "recording"))).compacted() == live.compacted()
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "recording").glob("*/*"))
    assert all(line.startswith(("show ", "terminal ")) for line in server.typed)


def test_a_switch_in_maintenance_mode_with_vpc_switched_off(tmp_path):
    answers = {command: text for command, text in CLI.answers.items() if "vpc" not in command}
    answers["show running-config"] = answers["show running-config"].replace("feature vpc", "system mode maintenance")
    with serving(replace(CLI, prompt="\rleaf1(maint-mode)# ", answers=answers), tmp_path) as server:
        tables = {read.table.name: read for read in read_device(server.device("nxos"), Job(Ssh())).tables}
    assert {read.status for read in tables.values()} == {Status.COLLECTED}
    assert ([row.mode for row in tables["maintenance"].rows], tables["mlag"].rows) == (["maintenance mode"], [])
