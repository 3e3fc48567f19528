"""The SSH layer against a real vtysh."""

import json
import sys

import pytest

# It runs in the management namespace, the only place from which the nodes can be reached.
CLIENT = """
import json, sys
from pathlib import Path
from tests.collect.trying import connect
from snapval.inventory.formats import load_inventory
from snapval.platforms.commands import Command

inventory, password, texts = json.load(sys.stdin)
(device,) = [device for device in load_inventory(Path(inventory)).devices if device.name == "leaf1"]
commands = [Command(text, vtysh=True) for text in texts]
with connect(device, password) as session:
    runs = [session.run(commands), [session.run([command])[0] for command in commands]]
json.dump([[(output.exit_status, output.stdout.decode(), output.stderr) for output in run] for run in runs], sys.stdout)
"""
COMMANDS = [
    "show version",
    "show evpn vni json",
    "show bgp l2vpn evpn route json",
    "show no such thing",
    "show running-config",
    "show bgp l2vpn evpn vni json",
    "show evpn rmac vni all json",
]


@pytest.fixture
def batch_and_singly(ethernet_lab, tmp_path):
    def run(password=None, **defaults):
        request = json.dumps([str(ethernet_lab.write_inventory(tmp_path, **defaults)), password, COMMANDS])
        # An empty home and no agent, so that none of the user's own keys is offered.
        client = ["env", "-u", "SSH_AUTH_SOCK", f"HOME={tmp_path}", sys.executable, "-c", CLIENT]
        return json.loads(ethernet_lab.run(client, input=request, check=True).stdout)

    return run


def test_a_batch_equals_its_commands_run_one_by_one(ethernet_lab, batch_and_singly):
    batch, singly = batch_and_singly()
    assert batch == singly
    assert [status for status, _, _ in batch] == [0, 0, 0, 1, 0, 0, 0]
    assert batch[2][1] == ethernet_lab.on("leaf1", "vtysh", "-c", COMMANDS[2])


def test_a_password_logs_in(ethernet_lab, batch_and_singly):
    batch, _ = batch_and_singly(ethernet_lab.password, key_file=None)
    assert batch[0][1].startswith("FRRouting")


def test_only_bgp_commands_fail_when_bgpd_is_stopped(ethernet_lab, batch_and_singly):
    ethernet_lab.stop_frr("leaf1", "bgpd")
    try:
        ethernet_lab.wait_converged()
        batch, singly = batch_and_singly()
    finally:
        ethernet_lab.start_frr("leaf1")
        ethernet_lab.wait_converged()
    assert batch == singly
    stopped, fine = (1, "bgpd is not running\n"), (0, "")
    assert [(status, stderr) for status, _, stderr in batch] == [fine, fine, stopped, (1, ""), fine, stopped, fine]
