"""What the parsers make of the lab's FRR 8.4.4. The expected values are those that the lab is built with."""

from collections import Counter

import pytest

import snapval
from snapval.platforms import linux
from snapval.platforms.frr import device
from snapval.state import ConfigEntry, LocalMac, Maintenance, NextHop, RouterMac
from tests.platforms.frr_device import READERS, rows_in


def test_system(leaf):
    leaf = leaf.answering(linux.CLOCK, b"1000\n").answering(linux.UPTIME, b"250.75 9.00\n")
    (system,) = leaf.answering(device.BGPD_AGE, b"    42\n").rows("system")
    assert (system.version, system.hostname, system.boot_time, system.routing_uptime) == ("8.4.4", "leaf1", 750, 42)


def test_two_routing_daemons_give_no_age(leaf):
    assert leaf.answering(device.BGPD_AGE, b" 42\n 7\n").rows("system")[0].routing_uptime is None


def test_interfaces(leaf):
    rows = {row.name: row for row in leaf.rows("interfaces")}
    uplink = rows["swp51"]
    assert (uplink.oper, uplink.kind, uplink.mtu, uplink.speed) == ("up", "physical", 9216, 10000)
    assert (uplink.mac, uplink.carrier_changes, uplink.errors) == ("02:00:00:00:11:51", 2, 0)
    assert (rows["lo"].oper, rows["lo"].addresses) == ("up", ("10.0.0.11/32",))
    assert (rows["vni10010"].kind, rows["vni10010"].master, rows["vni10010"].mac) == ("vxlan", "br10", None)
    assert (rows["vni50001"].oper, rows["vni50001"].master) == ("up", "brl3"), "only zebra sees into the VRF"


def test_only_a_tunnel_says_whether_it_learns(leaf):
    assert {row.name: row.learning for row in leaf.rows("interfaces") if row.learning is not None} == {
        "vni10010": False,
        "vni10020": False,
    }


def test_only_a_vlan_interface_has_a_vlan():
    links = b"""[{"ifname": "vlan7", "flags": [], "linkinfo": {"info_kind": "vlan", "info_data": {"id": 7}}},
        {"ifname": "v8", "flags": [], "linkinfo": {"info_kind": "vxlan", "info_data": {"id": 8, "learning": true}}}]"""
    assert [(row.vlan, row.learning) for row in rows_in("interfaces", links)] == [(7, None), (None, True)]


def test_lldp(leaf):
    rows = [(row.port, row.neighbor, row.neighbor_port) for row in leaf.rows("lldp")]
    assert rows == [("swp51", "spine1", "swp1"), ("swp52", "spine2", "swp1")]


def test_sessions(leaf):
    rows = [(row.vrf, row.peer, row.state, row.remote_as, row.hostname, row.families) for row in leaf.rows("bgp")]
    assert rows == [
        ("default", "swp51", "established", 65199, "spine1", ("evpn", "ipv4")),
        ("default", "swp52", "established", 65199, "spine2", ("evpn", "ipv4")),
    ]


def test_configured_timers(leaf):
    row = leaf.rows("bgp")[0]
    assert (row.configured_hold_time, row.configured_keepalive) == (9, 3)
    assert (row.stale_time_ipv4, row.stale_time_ipv6) == (360, None)


def test_the_vlan_of_a_vni_where_the_release_gives_it():
    rows = rows_in("vnis", b'[{"vni": 7, "type": "L2", "vlan": 70}, {"vni": 8, "type": "L2", "vlan": 0}]')
    assert [(row.vlan, row.advertised) for row in rows] == [(70, None), (None, None)]


def test_evpn_routes(leaf, spine):
    rows = leaf.rows("evpn_routes")
    assert Counter((row.type, bool(row.ip)) for row in rows) == {
        (2, False): 8,
        (2, True): 8,
        (3, True): 8,
        (5, True): 8,
    }
    assert {(row.originated, len(row.via)) for row in rows} == {(True, 0), (False, 2)}
    assert {row.originator for row in rows if row.originated} == {"10.0.0.11"}
    (prefix,) = (row for row in rows if row.ip == "172.16.2.0/24")
    assert (prefix.vtep, prefix.targets, prefix.router_mac) == ("10.0.0.12", ("65102:50001",), "02:00:00:00:12:99")
    key = READERS["evpn_routes"].table.key_of
    assert set(map(key, spine.rows("evpn_routes"))) == set(map(key, rows))


def test_vnis_and_macs(leaf):
    vnis = {row.vni: row for row in leaf.rows("vnis")}
    assert {vni: row.type for vni, row in vnis.items()} == {10010: "l2", 10020: "l2", 50001: "l3"}
    assert all(row.advertised for row in vnis.values())
    assert vnis[10010].remote_vteps == ("10.0.0.12", "10.0.0.13", "10.0.0.14")
    assert (vnis[50001].vrf, vnis[50001].export_targets) == ("el-red", ("65101:50001",))
    assert LocalMac(10010, "02:aa:00:00:10:01", "swp1", sequence=0) in leaf.rows("macs")
    assert len(leaf.rows("macs")) == 2
    assert set(leaf.rows("router_macs")) == {
        RouterMac(50001, f"02:00:00:00:1{n}:99", f"10.0.0.1{n}") for n in (2, 3, 4)
    }


@pytest.mark.parametrize("table", ["vnis", "macs", "router_macs"])
def test_a_spine_has_an_empty_overlay(spine, table):
    assert spine.rows(table) == []


def test_routes(leaf):
    rows = {(row.vrf, row.prefix): row for row in leaf.rows("routes")}
    assert [hop.interface for hop in rows["default", "10.0.0.12/32"].next_hops] == ["swp51", "swp52"]
    assert rows["el-red", "172.20.2.0/24"].next_hops == (NextHop("brl3", "10.0.0.13"), NextHop("brl3", "10.0.0.14"))
    assert all(row.installed for row in rows.values())


def test_config(leaf):
    rows = leaf.rows("config")
    assert rows[0] == ConfigEntry((), "frr version 8.4.4")
    assert ConfigEntry(("router bgp 65101", "address-family l2vpn evpn"), "advertise-all-vni") in rows


def test_a_description_cannot_hide_the_lines_before_it():
    rows = rows_in(
        "config", b"Current configuration:\nhostname a\ninterface x\n description Current configuration:\nend\n"
    )
    assert [row.line for row in rows] == ["hostname a", "interface x", "description Current configuration:"]


@pytest.mark.parametrize(
    ("header", "expected"), [(b"router bgp 1", [Maintenance("graceful shutdown")]), (b"router bgp 1 vrf red", [])]
)
def test_graceful_shutdown_of_a_tenant_is_not_the_devices(header, expected):
    assert rows_in("maintenance", header + b"\n bgp graceful-shutdown\nexit\nend\n") == expected


@pytest.mark.parametrize("table", [table for table, reader in READERS.items() if not reader.commands[0].added])
def test_each_table_is_parsed_from_its_main_command_alone(recording, leaf, table):
    like = "routes" if table == "routes6" else table  # The recordings have no IPv6 table, which has the same shape.
    rows = snapval.parse("frr", table, recording / "leaf1" / READERS[like].commands[0].file_name).rows
    only_zebra_sees = 2 if table == "interfaces" else 0
    assert len(rows) == len(leaf.rows(like)) - only_zebra_sees
