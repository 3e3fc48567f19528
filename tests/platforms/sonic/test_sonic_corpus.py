"""Other people's captures of SONiC. They are read where they lie, and may be absent."""

import json
import re
import shutil

import pytest

import snapval
from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.fabric import Fabric
from snapval.inventory.formats import load_inventory
from snapval.state import Pool
from tests.platforms.cumulus.switches import assert_facts, parsed
from tests.platforms.sonic.sonic_leaf import LEAF
from tests.platforms.test_frr_corpus import CORPUS, pytestmark  # noqa: F401


def test_samples_agree_with_the_recorded_facts():
    assert_facts(parsed("sonic", "system", "*/show_version.txt"), "version", lambda rows: rows[0]["version"])
    sessions = parsed("sonic", "bgp", "*/show*bgp*_summary*") | parsed("sonic", "bgp", "*/*neighbors_json*")
    assert_facts(sessions, "bgp_sessions_total", len)
    assert_facts(sessions, "bgp_established", lambda rows: sum(row["state"] == "established" for row in rows))


@pytest.mark.parametrize(
    ("table", "pattern", "count", "first"),
    [
        ("interfaces", "bgpaibook*/show_interfaces_status*", 18, {"oper": "up", "speed": 400000, "mtu": 9216}),
        ("interfaces", "utilities*/show_interfaces_status*", 15, {"oper": "down", "admin": "up"}),
        ("routes", "utilities-vtysh/show_ip_route_json*", 38, {"prefix": "0.0.0.0/0", "protocol": "bgp"}),
        ("lldp", "commandref*/show_lldp_table*", 3, {"neighbor": "T1-1", "neighbor_port": "hundredGigE1/2"}),
        ("lldp", "utilities*/show_lldp_table*", 2, {"port": "Ethernet0"}),
        ("roce", "*/show_pfc_priority*", 1, {"mode": "lossless", "pfc_priorities": [3, 4]}),
        ("roce", "*/show_ecn*", 1, {"ecn_min": 1048576, "ecn_max": 2097152, "ecn_probability": 5}),
        ("roce", "*/*WRED_PROFILE*", 1, {"ecn_min": 1048576, "ecn_max": 2097152, "ecn_probability": 5}),
    ],
)
def test_samples_without_facts_give_the_values_that_they_show(table, pattern, count, first):
    for name, rows in parsed("sonic", table, pattern).items():
        assert (len(rows), {field: rows[0][field] for field in first}) == (count, first), name


@pytest.mark.parametrize("source", ["utilities-tests", "commandref-docs"])
def test_port_counters(source):
    counters = (CORPUS / "sonic" / source / "show_interfaces_counters.txt").read_text()
    port = LEAF.but(show_interfaces_counters=counters).rows("interfaces")[0]
    assert (port.name, port.errors) == ("Ethernet0", 10 if source == "utilities-tests" else 0)


@pytest.fixture
def fabric(tmp_path):
    """Six switches, of which there are versions, addresses and BGP summaries."""
    names = []
    for folder in CORPUS.glob("sonic/batfish-sonic-bgp-*"):
        names.append(folder.name.rpartition("-")[2])
        for side in ("pre", "post"):
            shutil.copytree(folder, tmp_path / side / names[-1], copy_function=shutil.copyfile)
    devices = {name: {"host": f"{name}.invalid", "platform": "sonic"} for name in names}
    (tmp_path / "inventory.yaml").write_text(json.dumps({"devices": devices}))
    return tmp_path


def judged(folder):
    for side in ("pre", "post"):
        snapval.pre(side, inventory=folder / "inventory.yaml", replay=folder / side, db=folder / "db")
    result = snapval.diff("pre@pre", "post@pre", db=folder / "db")
    return result.verdict, [f"{each.class_}: {each.title}" for each in result.findings if each.class_ != "preexisting"]


def test_the_fabric_has_the_right_graph_and_passes_against_itself(fabric):
    devices = load_inventory(fabric / "inventory.yaml").devices
    graph = Fabric(Collector(Replay(fabric / "pre"), Pool(), Watcher()).snapshot(devices))
    names = {device.name for device in devices}
    assert {name: sorted(graph.neighbors(name) & names) for name in names} == {
        "fr01": ["ed01"],
        "fr02": ["ed02"],
        "ed01": ["fr01", "ra01", "ra02"],
        "ed02": ["fr02", "ra01", "ra02"],
        "ra01": ["ed01", "ed02"],
        "ra02": ["ed01", "ed02"],
    }
    assert judged(fabric) == ("pass", [])


def test_one_session_edited_out_is_one_finding(fabric):
    for device, peer in (("ed01", "10.1.23.2"), ("ra01", "10.1.23.1")):
        for path in (fabric / "post" / device).glob("*summary.txt"):
            path.write_text(re.sub(rf"(?m)^({re.escape(peer)} .*) \d+$", r"\1 Active", path.read_text()))
    verdict, (finding,) = judged(fabric)
    assert verdict == "fail"
    assert re.fullmatch(r"unintended: BGP session ed01:10.1.23.2 - ra01:10.1.23.1 .*down", finding), finding
