"""Interfaces and vPC legs in states that no capture has."""

import json

import pytest

import snapval


@pytest.mark.parametrize(
    ("role", "keepalive", "held"),
    [("secondary", "peer-alive", True), ("primary", "peer-alive", False), ("secondary", "peer-not-alive", False)],
)
def test_only_a_secondary_that_still_hears_its_peer_holds_its_legs_down(tmp_path, role, keepalive, held):
    status = {
        "vpc-domain-id": 1,
        "vpc-peer-status": "peer-link-down",
        "vpc-peer-keepalive-status": keepalive,
        "vpc-role": role,
        "num-of-vpcs": 1,
        "TABLE_vpc": {"ROW_vpc": {"vpc-id": 7, "vpc-ifindex": "Po7", "vpc-port-state": 0}},
    }
    (tmp_path / "vpc").write_text(json.dumps(status))
    (row,) = snapval.parse("nxos", "mlag_bonds", tmp_path / "vpc").rows
    assert bool(row["held_down"]) is held


def test_a_tunnel_that_gives_no_mtu_may_end_the_text(tmp_path):
    (tmp_path / "ports").write_text("nve2 is up\n  Hardware: NVE\n  BW 0 Kbit,\n")
    assert [row["name"] for row in snapval.parse("nxos", "interfaces", tmp_path / "ports").rows] == ["nve2"]
