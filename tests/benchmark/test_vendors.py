"""The generated fabrics of EOS, NX-OS and Junos."""

import json

import pytest
from click.testing import CliRunner

from benchmark.clos.fabric import Window
from benchmark.recording import INVENTORY
from benchmark.vendors.view import Design, View
from benchmark.vendors.windows import LOSS, VENDORS, write_window
from snapval.cli import cli
from snapval.collect.device import Job, read_device
from snapval.collect.recording.replay import Replay
from snapval.inventory import Device


@pytest.mark.parametrize("tenants", [0, 2])
@pytest.mark.parametrize("platform", VENDORS)
def test_the_lost_prefix_is_the_one_finding(tmp_path, monkeypatch, platform, tenants):
    monkeypatch.chdir(tmp_path)
    design = Design(platform, 4, 40, tenants)
    for window in (Window.PRE, LOSS):
        write_window(tmp_path, design, window)
    assert CliRunner().invoke(cli, ["pre", "B", "-i", INVENTORY, "--from", Window.PRE]).exit_code == 0
    CliRunner().invoke(cli, ["post", "B", "--from", LOSS, "--json", "result.json"])
    [finding] = json.loads((tmp_path / "result.json").read_text())["findings"]
    assert finding["title"].startswith(f"Prefix {design.fabric(LOSS).lost_prefix} ")


def test_the_three_platforms_read_one_fabric_alike(tmp_path):
    read = []
    for platform in VENDORS:
        write_window(tmp_path / platform, Design(platform, 5, 90, 3), Window.PRE)
        device = Device(name="leaf1", host="leaf1", platform=platform)
        tables = read_device(device, Job(Replay(tmp_path / platform / Window.PRE))).tables
        rows = {each.table.name: each.rows for each in tables}
        read.append(
            (
                sorted((row.rd, row.type, row.mac, row.ip, row.vtep, row.via) for row in rows["evpn_routes"]),
                {(row.vrf, row.prefix, hop.address) for row in rows["routes"] for hop in row.next_hops if hop.address},
                set(rows["remote_macs"]),
            )
        )
    assert read[0] == read[1] == read[2]
    assert len(read[0][0]) == 90


@pytest.mark.parametrize("platform", VENDORS)
def test_no_two_switches_print_the_same_table(platform):
    design, vendor = Design(platform, 6, 40), VENDORS[platform]
    fabric = design.fabric(Window.PRE)
    assert len({vendor.outputs(View(design, fabric, each))[vendor.IP_TABLE] for each in fabric.switches}) == 6
