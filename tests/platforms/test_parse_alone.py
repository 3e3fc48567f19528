"""`snapval parse` reads a table from the output of its main command alone."""

import json

import pytest

import snapval
from snapval.errors import InputError
from snapval.platforms import platform
from tests.platforms.cumulus import releases
from tests.platforms.eos import switch as eos
from tests.platforms.frr_device import FrrDevice
from tests.platforms.junos import leaf as junos
from tests.platforms.mlnxos import switch as mlnxos
from tests.platforms.nxos import switch as nxos
from tests.platforms.sonic import sonic_leaf
from tests.windows import unpack

DEVICES = {
    "frr": lambda folder: FrrDevice.recorded(unpack("quiet", folder) / "pre" / "leaf1"),
    "cumulus": lambda _: releases.leaf(),
    "sonic": lambda _: sonic_leaf.LEAF,
    "eos": lambda _: eos.Switch(eos.answers()),
    "nxos": lambda _: eos.Switch(nxos.ANSWERS),
    "junos": lambda _: eos.Switch(junos.ANSWERS),
    "mlnxos": lambda _: eos.Switch(mlnxos.answers()),
}
EMPTY = {"link_quality", "bonds", "maintenance", "routes6", "segments", "roce"}


@pytest.mark.parametrize("name", DEVICES)
def test_every_table_that_the_sample_device_has(name, tmp_path):
    device, saved, rows = DEVICES[name](tmp_path / "window"), tmp_path / "saved", {}
    for reader in platform(name).readers:
        (output,) = device.run(reader.commands[:1])
        # These are made from two outputs.
        if not output.exit_status and reader.table.name not in ("unsaved_config", "roce_ports"):
            saved.write_bytes(output.stdout)
            rows[reader.table.name] = snapval.parse(name, reader.table.name, saved).rows
    assert len(rows) >= 3
    assert {table for table, found in rows.items() if not found} <= EMPTY


def test_eos_macs_have_no_vni_without_the_interfaces(tmp_path):
    (tmp_path / "saved").write_text(eos.as_text(eos.answers()["show mac address-table | json"]))
    assert [tuple(row.values())[:3] for row in snapval.parse("eos", "macs", tmp_path / "saved").rows] == [
        (0, "02:00:00:00:01:00", "Port-Channel2"),
        (0, "02:00:00:00:01:02", "Ethernet3"),
    ]


@pytest.mark.parametrize(("ingress", "discards"), [("     HwIfInBufferDrops: 2\n", 2), ("", None)])
def test_roce_counters_of_one_port(tmp_path, ingress, discards):
    (tmp_path / "saved").write_text(f"NIC statistics:\n     HwIfInPfc3Pkt: 7\n     HwIfOutQDrops: 0\n{ingress}")
    (row,) = snapval.parse("cumulus", "roce_counters", tmp_path / "saved").rows
    assert (row["pause_received"], row["all_discards"]) == (7, discards)


def test_the_device_is_not_blamed_for_a_command_that_was_not_saved(tmp_path):
    (tmp_path / "saved").write_text("\n")
    with pytest.raises(InputError, match="only 'show configuration' can confirm"):
        snapval.parse("junos", "mlag_bonds", tmp_path / "saved")


def test_routes_are_listed_by_key_whatever_their_order_and_their_paths(tmp_path):
    prefixes = ["10.0.10.0/24", "10.0.9.0/24", "10.0.2.0/24", "10.0.100.0/24"]
    entries = {each: [{"protocol": "bgp", "metric": at % 2}] for at, each in enumerate(prefixes)}
    (tmp_path / "routes").write_text(json.dumps(entries))
    listed = [row["prefix"] for row in snapval.parse("frr", "routes", tmp_path / "routes")]
    assert listed == ["10.0.2.0/24", "10.0.9.0/24", "10.0.10.0/24", "10.0.100.0/24"]


def test_macs_are_listed_in_hexadecimal_order(tmp_path):
    macs = [f"02:00:00:00:00:{end}" for end in ("09", "10", "1a", "a0")]
    hosts = {mac: {"type": "local", "intf": f"swp{at % 2}"} for at, mac in enumerate(reversed(macs))}
    (tmp_path / "macs").write_text(json.dumps({"10": {"macs": hosts}}))
    assert [row["mac"] for row in snapval.parse("frr", "macs", tmp_path / "macs")] == macs


def test_a_configuration_keeps_its_order(tmp_path):
    (tmp_path / "config").write_text("log syslog\nhostname leaf1\nend\n")
    assert [row["line"] for row in snapval.parse("frr", "config", tmp_path / "config")] == [
        "log syslog",
        "hostname leaf1",
    ]
