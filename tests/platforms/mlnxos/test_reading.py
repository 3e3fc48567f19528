"""The parsers, on output of our own and on other people's captures, which may be absent."""

import pytest
from msgspec.structs import replace

from snapval.collect.device import Job, read_device
from snapval.collect.recording.replay import Replay
from snapval.collect.ssh.source import Ssh
from snapval.fabric.infiniband.managed import numbered
from snapval.inventory import Device
from snapval.state import IbChip, IbSwitchPort, Interface
from snapval.workflow.parse import parse
from tests.platforms import test_frr_corpus
from tests.platforms.mlnxos.switch import answers, ethernet, ib_port, record, version
from tests.replay_server import MLNXOS, serving

CORPUS, with_corpus = test_frr_corpus.CORPUS, test_frr_corpus.pytestmark
ETHERNET = "show interfaces ethernet | json-print"


def read(folder, said):
    record(folder / "sw", said)
    tables = read_device(Device(name="sw", host="sw", platform="mlnxos"), Job(Replay(folder))).tables
    return {each.table.name: each.rows if each.status == "collected" else each.status for each in tables}


def test_an_infiniband_switch(tmp_path):
    tables = read(tmp_path, {**answers(), ETHERNET: '% Unrecognized command "ethernet".\n'})
    (system,) = tables["system"]
    assert (system.version, system.hostname, system.serial) == ("3.11.1004", "leaf02", "MT0000X00002")
    assert system.uptime == 41 * 86400 + 3 * 3600 + 7 * 60 + 12
    assert tables["ib_chips"] == [IbChip("0x0002c90300b00020", "MGMT")]
    assert [replace(row, details=None) for row in tables["ib_switch_ports"][3:5]] == [
        IbSwitchPort("IB1/4", "active", "linkup", 4, "HDR", mtu=4096, lanes=4),
        IbSwitchPort("IB1/5", "down", "polling"),
    ]
    assert tables["interfaces"] == "unsupported"


def test_an_ethernet_switch(tmp_path):
    tables = read(tmp_path, {"show version": version(), ETHERNET: ethernet(changes=3)})
    counters = {"carrier_changes": 3, "errors": 4, "drops": 10, "packets": 140, "details": "{}"}
    assert tables["interfaces"] == [
        Interface("Eth1/7", "up", mtu=9216, speed=25000, mac="02:00:00:00:01:07", **counters)
    ]
    assert tables["ib_switch_ports"] == "unsupported"


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("system", {"show version": version()[:42]}),
        ("system", {"show version": version().partition("7m")[0]}),
        ("interfaces", {ETHERNET: ethernet()[:-3]}),
        ("interfaces", {ETHERNET: "[]"}),
        ("interfaces", {}),
        ("ib_switch_ports", {"show interfaces ib": ib_port("IB1/1") + ib_port("IB1/2")[:60]}),
        ("ib_switch_ports", {"show interfaces ib": ""}),
        ("ib_chips", {**answers(), "show guids": "Module  Device  IB Subnet  GUID\nSYSTEM  -  -  00:02:C9"}),
    ],
)
def test_damage_fails_the_table(tmp_path, table, said):
    assert read(tmp_path, said)[table] == "failed"


@pytest.mark.parametrize(
    ("names", "port_count", "numbers"),
    [
        ("1/1 1/9 1/40", 41, [1, 9, 40]),
        ("1/1 1/2/1 1/2/2 1/40", 81, [1, 3, 4, 79]),
        ("1/1/1 1/1/2 1/32/2", None, [1, 2, 64]),
        ("1/1/1/1 1/1/1/2 1/1/2 1/32/2", 129, [1, 2, 3, 127]),
        ("1/1 2/1", 41, []),
    ],
)
def test_front_panel_names_give_discoverys_numbers(names, port_count, numbers):
    ports = [IbSwitchPort(f"IB{name}", "down", "polling") for name in names.split()]
    assert [number for number, _ in numbered(ports, port_count)] == numbers


@pytest.mark.lab
def test_collection_through_netmikos_driver(tmp_path):
    with serving(MLNXOS.answering(answers()), tmp_path) as server:
        tables = {each.table.name: each for each in read_device(server.device("mlnxos"), Job(Ssh())).tables}
    (system,) = tables["system"].rows
    assert (system.version, system.boot_time) == ("3.11.1004", system.clock - system.uptime)
    assert [len(tables[name].rows) for name in ("ib_switch_ports", "ib_chips")] == [12, 1]
    assert tables["interfaces"].status == "unsupported"
    assert all(line.startswith(("show ", "no cli session", "enable", "exit")) for line in server.typed)


@with_corpus
@pytest.mark.parametrize(
    ("table", "file", "expected"),
    [
        ("system", "onyx/napalm-ufm-switch20/show_version.txt", {"version": "3.7.1160", "uptime": 121831}),
        ("system", "onyx/ansible-facts/show_version.txt", {"version": "3.6.5000", "serial": "MT1632X00205"}),
        ("system", "onyx/ansible-facts/show_version_json_print.txt", {"version": "3.6.5000", "uptime": 222034}),
        ("interfaces", "onyx/ansible-facts/show_interfaces_ethernet_json_print.txt", {"oper": "down", "mtu": 1500}),
        ("interfaces", "onyx/ansible-interfaces/show_interfaces_ethernet_json_print.txt", {"errors": 0}),
        ("interfaces", "onyx/napalm-ufm-switch20/show_interfaces_ethernet_json_print.txt", {"speed": 100000}),
        ("ib_switch_ports", "infiniband/mlnx-os/show_interfaces_ib_down_warning.txt", {"physical": "polling"}),
        ("ib_switch_ports", "infiniband/mlnx-os/show_interfaces_ib_split_port.txt", {"name": "IB1/2/1", "width": 2}),
    ],
)
def test_captures(table, file, expected):
    assert expected.items() <= parse("mlnxos", table, CORPUS / file).rows[0].items()
