"""Other people's captures of FRR, Cumulus Linux and SONiC. They are read where they lie, and may be absent."""

import csv
import os
from pathlib import Path

import pytest

from tests.platforms.frr_device import rows_in

CORPUS = Path(os.environ.get("SNAPVAL_CORPUS") or Path(__file__).resolve().parents[3] / "shared" / "corpus")

pytestmark = pytest.mark.skipif(not (CORPUS / "FACTS.tsv").exists(), reason="no corpus; SNAPVAL_CORPUS names one")

MEASURES = {
    "bgp_sessions_total": len,
    "bgp_established": lambda rows: sum(row.up for row in rows),
    "vnis": lambda rows: ",".join(map(str, sorted(row.vni for row in rows))),
    "evpn_type2_routes": lambda rows: sum(row.type == 2 for row in rows),
    "evpn_type5_routes": lambda rows: sum(row.type == 5 for row in rows),
}


def samples(pattern):
    paths = [path for system in ("frr", "cumulus", "sonic") for path in sorted((CORPUS / system).glob(f"*/{pattern}"))]
    assert paths
    return paths


@pytest.mark.parametrize(
    ("table", "pattern"),
    [
        ("bgp", "*bgp_vrf_all_neighbor*_json*"),
        ("vnis", "sudo_vtysh_c_show_evpn_vni_detail_json*"),
        ("evpn_routes", "show_bgp_l2vpn_evpn_json.txt"),
        ("evpn_routes", "show_bgp_l2vpn_evpn_route_type_prefix_json.txt"),
    ],
)
def test_counts_agree_with_the_recorded_facts(table, pattern):
    read = {path.relative_to(CORPUS).as_posix(): rows_in(table, path.read_bytes()) for path in samples(pattern)}
    with (CORPUS / "FACTS.tsv").open(encoding="utf-8") as file:
        facts = [row for row in csv.DictReader(file, delimiter="\t") if row["file"] in read and row["fact"] in MEASURES]
    expected = {(row["file"], row["fact"]): row["value"] for row in facts}
    assert expected
    assert {(name, fact): str(MEASURES[fact](read[name])) for name, fact in expected} == expected


@pytest.mark.parametrize(
    ("table", "pattern"),
    [
        ("routes", "*show_ip_route_vrf_all_json*"),
        ("routes", "show_ip_route_json.txt"),
        ("routes", "show_ip_route_vrf_vrf_blue_json.txt"),
        ("system", "vtysh_c_show_version_.txt"),
        ("interfaces", "ip_j_*_show.txt"),
    ],
)
def test_samples_without_facts_give_rows(table, pattern):
    assert [path for path in samples(pattern) if not rows_in(table, path.read_bytes())] == []
