"""Every capture of a command that snapval runs, against what its source says of it."""

import csv
import re
from functools import cache

import pytest

from snapval.state import Status
from tests.platforms.nxos.switch import Switch, given_only
from tests.platforms.test_frr_corpus import CORPUS, pytestmark  # noqa: F401

FILES = {
    "system": r"show_version.*",
    "interfaces": r"show_interface(_json|_brief_json_native)?",
    "bgp": r"show_(ip_)?bgp_.*(summary|neighbor).*",
    "evpn_routes": r"sh(ow)?_bgp_l2vpn_evpn(_vrf.*|_route_type.*)?|show_bgp_vrf_all_all_detail",
    "vnis": r"show_nve_vni.*",
    "lldp": r"show_lldp_neighbors.*",
    "routes": r"show_ip_route.*",
    "mlag": r"show_vpc(_json_native)?|sh_vpc_brief",
    "config": r"show_running_config.*",
}


def front_panel(rows):
    return [row for row in rows if re.fullmatch(r"Ethernet[\d/]+", row.name)]


MEASURES = {
    "version": lambda rows: rows[0].version,
    "interfaces_total": len,
    "interfaces_oper_up": lambda rows: sum(row.oper == "up" for row in rows),
    "front_panel_ports_total": lambda rows: len(front_panel(rows)),
    "front_panel_ports_oper_up": lambda rows: sum(row.oper == "up" for row in front_panel(rows)),
    "bgp_sessions_total": len,
    "bgp_summary_rows": len,
    "bgp_established": lambda rows: sum(row.up for row in rows),
    "evpn_type2_routes": lambda rows: sum(row.type == 2 for row in rows),
    "evpn_type5_routes": lambda rows: sum(row.type == 5 for row in rows),
    "vnis": lambda rows: ",".join(map(str, sorted(row.vni for row in rows))),
    "vnis_total": len,
    "lldp_neighbors": len,
    "mlag_role": lambda rows: rows[0].role if rows else "no pair",
}
DIFFERENCES = {
    # The facts count the copies that are imported under the device's own RDs.
    ("batfish-l2vni-NX-1", "evpn_type2_routes"): "8",
    ("codlab7-Leaf-11", "evpn_type2_routes"): "18",
    ("codlab7-Leaf-13", "evpn_type2_routes"): "18",
    ("codlab8-Border-Leaf", "evpn_type2_routes"): "1",
    ("codlab8-Border-Leaf", "evpn_type5_routes"): "6",
    # NAPALM leaves out the three IPv6 sessions of a VRF that also has IPv4 ones.
    ("napalm-ssh-bgp_neighbors-multiple_vrfs_ipv6", "bgp_sessions_total"): "11",
    ("napalm-ssh-bgp_neighbors-multiple_vrfs_ipv6", "bgp_established"): "11",
    # A plan names a version without the remark in brackets that may follow it.
    ("napalm-facts-N9000", "version"): "7.3(1)D1(1)",
    ("napalm-facts-normal", "version"): "7.3(1)D1(1)",
    ("ntc-show_version1", "version"): "14.0(1h)",
    ("ntc-show_version5", "version"): "10.4(5)",
    ("ntc-show_version6", "version"): "10.3(6)",
    # Its domain is "Not configured".
    ("genie-ShowVpc-golden_output_6", "mlag_role"): "no pair",
}
# It was trimmed before its total, and so cannot be told from an answer cut short.
REFUSED = {"ntc-show_lldp_neighbors_detail2"}


@cache
def reads(table):
    paths = [path for path in sorted((CORPUS / "nxos").glob("*/*")) if re.fullmatch(FILES[table], path.stem)]
    return {path: given_only(table, path.read_text()).read(table) for path in paths}


@pytest.mark.parametrize("table", FILES)
def test_every_capture_parses(table):
    assert reads(table)
    failed = {path.parent.name for path, read in reads(table).items() if read.status is not Status.COLLECTED}
    assert failed == (REFUSED if table == "lldp" else set())


def test_rows_agree_with_the_recorded_facts():
    rows = {
        path: read.rows for table in FILES for path, read in reads(table).items() if path.parent.name not in REFUSED
    }
    with (CORPUS / "FACTS.tsv").open(encoding="utf-8") as file:
        facts = [(CORPUS / row["file"], row["fact"], row["value"]) for row in csv.DictReader(file, delimiter="\t")]
    measured = [(path, fact, value, str(MEASURES[fact](rows[path]))) for path, fact, value in facts if path in rows]
    assert len(measured) > 150
    assert {(path.parent.name, fact): ours for path, fact, theirs, ours in measured if ours != theirs} == DIFFERENCES


@pytest.mark.parametrize("device", ["batfish-l2vni-NX-1", "batfish-l3vni-NX-1", "batfish-l3vni-NX-2"])
def test_the_evpn_listing_alone_finds_the_routes_that_the_detail_does_not_call_imported(device):
    listing, detail = (
        {(row.rd, row.type, row.mac, row.ip, row.vtep, row.originated) for row in reads("evpn_routes")[path].rows}
        for path in (CORPUS / "nxos" / device / f"show_bgp_{name}.txt" for name in ("l2vpn_evpn", "vrf_all_all_detail"))
    )
    assert listing
    assert listing == detail


def test_vpc_text():
    def read(table, case):
        return Switch({"show vpc": next((CORPUS / "nxos" / case).glob("*vpc*")).read_text()}).read(table)

    (pair,), (bond,) = (read(table, "genie-ShowVpc-golden_output_3").rows for table in ("mlag", "mlag_bonds"))
    assert (pair.conflicts, pair.peer_link, bond.conflicts) == (
        ("global settings",),
        "port-channel10",
        ("port-channel settings",),
    )
    assert [bond.mlag_id for bond in read("mlag_bonds", "genie-ShowVpc-golden_output_7").rows] == [102, 103]
    assert "counts 3 vPCs" in read("mlag_bonds", "genie-ShowVpc-golden_output_4").reason
