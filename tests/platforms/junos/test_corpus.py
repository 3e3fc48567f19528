"""Other people's captures of Junos, against the facts recorded with them. They may be absent."""

import csv
from functools import cache

from snapval.collect.device import Job, read_device
from snapval.collect.recording.replay import Replay
from snapval.inventory import Device
from snapval.workflow.parse import parse
from tests.platforms import test_frr_corpus

CORPUS, pytestmark = test_frr_corpus.CORPUS, test_frr_corpus.pytestmark
MEASURES = test_frr_corpus.MEASURES | {"lldp_neighbors": len, "version": lambda rows: rows[0].version}
TABLE_OF = {"bgp": "bgp", "evpn": "evpn_routes", "lldp": "lldp", "version": "system"}
NOT_ASKED_FOR = ("display_xml", "show_lldp_neighbors.txt")
"""LLDP is read as JSON, not as XML or text."""


@cache
def readings(folder):
    device = Device(name=folder, host=folder, platform="junos")
    return {each.table.name: each for each in read_device(device, Job(Replay(CORPUS / "junos"))).tables}


def test_every_capture_parses():
    folders = [path.name for path in (CORPUS / "junos").iterdir()]
    unread = {
        (folder, name)
        for folder in folders
        for name, reading in readings(folder).items()
        if reading.status not in ("collected", "unsupported")
    }
    assert folders
    assert unread == set()


def test_counts_agree_with_the_recorded_facts():
    with (CORPUS / "FACTS.tsv").open(encoding="utf-8") as file:
        facts = [row for row in csv.DictReader(file, delimiter="\t") if row["file"].startswith("junos/")]
    expected = {(row["file"], row["fact"]): row["value"] for row in facts}
    expected = {key: value for key, value in expected.items() if not any(each in key[0] for each in NOT_ASKED_FOR)}

    def measured(file, fact):
        return str(MEASURES[fact](readings(file.split("/")[1])[TABLE_OF[fact.partition("_")[0]]].rows))

    assert expected
    assert {key: measured(*key) for key in expected} == expected


def test_the_detailed_form_names_the_same_routes_and_peers_as_the_brief_one():
    folder = CORPUS / "junos" / "batfish-evpn-type5-node2-1"
    brief, detail = (
        parse("junos", "evpn_routes", folder / f"show_route{form}_display_json.txt").rows
        for form in ("", "_protocol_bgp_detail")
    )
    assert all(row["targets"] for row in detail)
    plain = [row | {"targets": [], "router_mac": "", "esi": "", "attributes": ""} for row in detail]
    assert sorted(plain, key=str) == sorted(brief, key=str)


def test_vnis():
    rows = readings("suzieq-junos-fabric-leaf01")["vnis"].rows
    assert [(row.vni, row.type, row.vrf, row.vtep, row.svi, row.remote_vteps) for row in rows] == [
        (10, "l2", "evpn-vrf", "10.0.0.11", "irb.10", ()),
        (30, "l2", "evpn-vrf", "10.0.0.11", "irb.30", ("10.0.0.12",)),
        (999, "l3", "evpn-vrf", "10.0.0.11", None, ()),
    ]
    # Release 18.1 writes an empty result as JSON that is not valid.
    empty = readings("suzieq-mixed-leaf3-qfx")["vnis"]
    assert (empty.status, empty.rows) == ("collected", [])
