"""Other people's captures of Cumulus Linux. They are read where they lie, and may be absent."""

import shutil

import pytest

from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.fabric import Fabric
from snapval.fabric.pairs import twins
from snapval.inventory import Device
from snapval.state import Pool
from tests.platforms.cumulus.switches import assert_facts, parsed
from tests.platforms.test_frr_corpus import CORPUS, pytestmark  # noqa: F401

CLAG = "*/if_f_etc_default_clagd*"


def count(field, value):
    return lambda rows: sum(row[field] == value for row in rows)


@pytest.mark.parametrize(
    ("table", "pattern", "facts"),
    [
        ("system", "*/n*_show_system*_json.txt", {"version": lambda rows: rows[0]["version"]}),
        ("bgp", "*/*bgp*neighbor*json*", {"bgp_sessions_total": len, "bgp_established": count("state", "established")}),
        (
            "lldp",
            "*/net_show_lldp_json.txt",
            {"lldp_neighbors": lambda rows: len({(r["port"], r["neighbor"]) for r in rows})},
        ),
        ("vnis", "*/*evpn_vni_detail*", {"vnis": lambda rows: ",".join(map(str, sorted(r["vni"] for r in rows)))}),
        ("mlag", CLAG, {"mlag_role": lambda rows: rows[0]["role"]}),
        ("roce", "*/nv_show_qos_roce_o_json.txt", {"roce_mode": lambda rows: rows[0]["mode"]}),
        (
            "interfaces",
            "*/*interface_all_json.txt",
            {"interfaces_total": len, "interfaces_oper_up": count("oper", "up")},
        ),
    ],
)
def test_samples_agree_with_the_recorded_facts(table, pattern, facts):
    read = parsed("cumulus", table, pattern)
    for fact, measure in facts.items():
        assert_facts(read, fact, measure)


@pytest.mark.parametrize(
    ("table", "pattern", "shown"),
    [
        ("hardware", "*/nv_show_platform_o_json.txt", {"model": "SN5610", "serial": "SN00000013"}),
        ("hardware", "suzieq*/net_show_system_json.txt", {"model": "VX"}),
        ("interfaces", "hedgehog*/nv_show_interface_o_json.txt", {"name": "bond1", "speed": 10000, "oper": "up"}),
        ("interfaces", "nvconfig*/nv_show_interface_o_json.txt", {"name": "eth0", "autoneg": True, "errors": 0}),
        ("bgp", "napalm*/net_show_bgp_summary_json.txt", {"state": "established", "families": ["ipv4"]}),
        ("mlag", "nvdocs*/*clag*", {"peer_alive": True, "peer_link": "peerlink"}),
        ("mlag_bonds", "suzieq*leaf*/if_f*", {"state": "dual"}),
        ("mlag_bonds", "nvdocs-cl511/clagctl.txt", {"conflicts": ["lacp partner mac mismatch"]}),
        ("mlag_bonds", "nvdocs-cl55/clagctl.txt", {"state": "down", "held_down": ["anycast-ip-mismatch"]}),
        ("segments", "nvdocs-cl5*/*multihoming_esi_o_json.txt", {"up": True, "peers": ["10.10.10.2"]}),
        (
            "roce",
            "*/nv_show_qos_roce_o_json.txt",
            {"ecn_min": 150000, "ets": ["0: dwrr 50", "3: dwrr 50", "6: strict"]},
        ),
        ("roce_counters", "*/*swp16_qos_roce_counters.txt", {"discards": 663060754115, "ecn_marked": 693777677344}),
        ("roce_counters", "*/*swp29_counters_o_json.txt", {"pause_received": 0, "discards": 0}),
    ],
)
def test_samples_without_facts_give_the_values_that_they_show(table, pattern, shown):
    for name, rows in parsed("cumulus", table, pattern).items():
        assert shown in [{field: row[field] for field in shown} for row in rows], name


def test_a_captured_fabric_is_cabled_as_its_sessions_say(tmp_path):

    for folder in CORPUS.glob("cumulus/suzieq-cl-evpn-fw-*"):
        copy = shutil.copytree(folder, tmp_path / folder.name.rpartition("-")[2])
        next(copy.glob("if_f_etc*")).rename(copy / "net_show_clag_json.txt")
    devices = [Device(name=path.name, host=path.name, platform="cumulus") for path in tmp_path.iterdir()]
    fabric = Fabric(Collector(Replay(tmp_path), Pool(), Watcher()).snapshot(devices))
    assert fabric.neighbors("spine01") == {"leaf01", "leaf02", "leaf03", "leaf04", "exit01", "exit02"}
    assert set(twins(fabric)["leaf01"]) == {"leaf02"}
