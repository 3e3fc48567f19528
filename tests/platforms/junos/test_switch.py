"""The tables of a switch with every feature, on output of our own."""

from dataclasses import replace

import pytest

from snapval.collect.device import Job, read_device
from snapval.collect.recording.replay import Replay
from snapval.device import Device, OutsidePeer
from snapval.platforms.junos.commits import LAST_COMMIT
from snapval.state import (
    AsicTable,
    BridgePort,
    CoreFile,
    Disk,
    Hardware,
    LinkQuality,
    LocalMac,
    Ntp,
    RemoteMac,
    Segment,
    Sensor,
    Transceiver,
    UnsavedLine,
)
from tests.faults.samples import samples
from tests.platforms.junos.fabric import BALANCING, Lab
from tests.platforms.junos.leaf import configured, displayed, entry, read, route, tables
from tests.platforms.junos.switch import ANSWERS, ESI, STATEMENTS, last_commit

CONFIG = "show configuration"
ROWS = {
    "vlans": [BridgePort("ae1", "default-switch", 10, ((10, 11), (20, 20)))],
    "macs": [LocalMac(10010, "02:00:00:00:00:01", "ae1", 10)],
    "remote_macs": [
        RemoteMac(10010, "02:00:00:00:00:02", vtep="10.1.0.2"),
        RemoteMac(10010, "02:00:00:00:00:03", esi=ESI[:-1] + "2"),
    ],
    "segments": [Segment(ESI, "ae1", up=True, peers=("10.1.0.2",), forwarder=True)],
    "hardware": [Hardware("QFX5120-32C", "S1")],
    "sensors": [
        Sensor("FPC 0 Power Supply 0", "power", "ok"),
        Sensor("FPC 0 Power Supply 1", "power", "absent"),
        Sensor("FPC 0 CPU", "temperature", "ok", 41),
    ],
    "ntp": [Ntp(running=True, synchronized=True, server="192.0.2.123")],
    "transceivers": [
        Transceiver("et-0/0/0", "X1", None, "740-1", "QSFP-100GBASE-SR4", (-1.25, -40), (0.5, 0.5), -10.3)
    ],
    "link_quality": [LinkQuality("et-0/0/0", "rs", 70, 2)],
    "asic_tables": [AsicTable("ipv4 hosts", 100, 980, shared=True), AsicTable("ipv6 routes", 10, 500, shared=True)],
    "disks": [Disk("/.mount", 2048000, 512000)],
    "core_files": [CoreFile("rpd.core.0 of 1970-01-02 00:00", "rpd")],
    "unsaved_config": [
        UnsavedLine((), "system"),
        UnsavedLine(("system",), "ntp"),
        UnsavedLine(("system", "ntp"), "server 192.0.2.123"),
    ],
}


@pytest.fixture(scope="module")
def switch(tmp_path_factory):
    return {name: reading.rows for name, reading in read(tmp_path_factory.mktemp("junos"), ANSWERS).items()}


@pytest.mark.parametrize("table", ROWS)
def test_rows(switch, table):
    assert switch[table] == ROWS[table]


def test_a_member_that_lacp_leaves_out_is_not_active(switch):
    (bond,) = switch["bonds"]
    assert (bond.mode, bond.members, bond.active) == ("802.3ad", ("xe-0/0/1", "xe-0/0/2"), ("xe-0/0/1",))
    assert bond.partner == "02:00:00:00:0a:0a"


def test_roce_follows_the_profiles_to_each_port(switch):
    assert [
        (row.port, row.trust, row.pfc_priorities, row.ecn_classes, row.watchdog) for row in switch["roce_ports"]
    ] == [
        ("et-0/0/0", ("dscp",), (3,), (4,), True),
        ("xe-0/0/1", None, (), (), False),
        ("xe-0/0/2", None, (), (), False),
    ]
    assert "fill-level 55" in switch["roce_ports"][0].details


def test_igp_interfaces_and_bfd(switch):
    first = [row for row in switch["igp_interfaces"] if row.port == "et-0/0/0"]
    assert [
        (row.protocol, row.area, row.cost, row.network, row.hello, row.authentication, row.bfd) for row in first
    ] == [
        ("ospf", "0.0.0.0", 1, "point-to-point", 10, "cryptographic", True),
        ("isis", "L2", 10, "point-to-point", 9, None, False),
    ]
    assert [(row.port, row.transmit, row.detection_time, row.uptime) for row in switch["bfd_sessions"]] == [
        ("et-0/0/0", 300, 900, 90000)
    ]


@pytest.mark.parametrize(("statement", "overloaded"), [("overload", True), ("overload timeout 300", False)])
def test_an_overload(tmp_path, statement, overloaded):
    config = configured(f"protocols/ospf/{statement}", f"protocols/isis/{statement}")
    rows = read(tmp_path, ANSWERS | {CONFIG: config})["igp_processes"].rows
    assert [row.overloaded for row in rows] == [overloaded] * 2


def test_ospfv3_in_a_routing_instance(tmp_path):
    neighbor = {"interface_name": "irb.7", "neighbor_id": "10.0.0.9", "ospf_neighbor_state": "2Way"}
    answers = {
        CONFIG: configured("routing-instances/red/protocols/ospf3/area 0.0.0.0/interface irb.7"),
        "show ospf3 overview instance red | display json": displayed(
            ospf3_overview_information={"ospf_overview": {"ospf_router_id": "10.0.0.1"}}
        ),
        "show ospf3 neighbor instance all detail | display json": displayed(
            ospf3_neighbor_information_all={
                "ospf3_instance_neighbor": {"ospf3_realm_neighbor": {"ospf3_neighbor": neighbor}}
            }
        ),
    }
    readings = read(tmp_path, answers)
    assert [(row.protocol, row.vrf) for row in readings["igp_processes"].rows] == [("ospf6", "red")]
    assert [(row.port, row.up) for row in readings["igp_neighbors"].rows] == [("irb.7", True)]


@pytest.mark.parametrize(
    ("comment", "at", "states"),
    [
        ("commit confirmed, rollback in 5mins", 4900, ["unconfirmed"]),
        ("commit confirmed, rollback in 5mins", 4000, []),
        ([], 4900, []),
    ],
)
def test_a_commit_waits_to_be_confirmed_only_until_its_time_is_over(tmp_path, comment, at, states):
    readings = read(tmp_path, ANSWERS | last_commit(comment, at))
    assert [row.state for row in readings["revisions"].rows] == states
    assert bool(readings["unsaved_config"].rows) == bool(states)


def test_the_note_of_a_commit_is_not_recorded(tmp_path):
    read(tmp_path, ANSWERS)
    read_device(Device(name="leaf1", host="leaf1", platform="junos"), Job(Replay(tmp_path), record=tmp_path / "copy"))
    (recorded,) = (tmp_path / "copy" / "leaf1").glob("show_system_commit*")
    assert "hunter2" not in recorded.read_text()


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "error: command is not valid on the vqfx-10000\n",
        "error: permission denied: chassis\n",
        displayed(error={"message": "no such thing here"}),
    ],
)
def test_what_a_model_lacks_is_no_empty_table(tmp_path, answer):
    assert read(tmp_path, {"show chassis environment | display json": answer})["sensors"].status != "collected"


@pytest.mark.parametrize(
    "answer",
    [
        "Revision: re0-1-7\nLog: hunter2\n",
        displayed(output="Comment: hunter2"),
        displayed(commit_revision_information={"comment": "hunter2 commit confirmed, rollback in 5mins"}),
        displayed(commit_revision_information={"log": "hunter2 and more"}).partition(" and")[0],
    ],
)
def test_nor_is_a_note_in_another_form(answer):
    assert b"hunter2" not in LAST_COMMIT[0].mask(answer.encode())


def test_what_is_not_configured_is_not_asked_for():
    plain = samples()["junos"].but("show_configuration.txt", configured(STATEMENTS[1], "inactive: vlans/blue").encode())
    plain = replace(plain, asked=[])
    for reader in plain.readers:
        plain.read(reader)
    assert {command.text.split()[1] for command in plain.asked}.isdisjoint(("ospf", "isis", "bfd", "vlans", "ntp"))


GROUP = tuple(f"groups/fabric/{each}" for each in BALANCING)


@pytest.mark.parametrize(
    ("statements", "balanced"),
    [
        (BALANCING, True),
        (BALANCING[:1], False),
        (BALANCING[1:], False),
        ((BALANCING[0].replace("export", "inactive: export"), BALANCING[1]), False),
        (("apply-groups [ other fabric ]", *GROUP), True),
        (GROUP, False),
        (("apply-groups fabric", *GROUP, "routing-options/apply-groups-except fabric"), False),
        (
            (
                "groups/g/policy-options/policy-statement <*>/then/load-balance per-flow",
                BALANCING[0],
                "policy-options/apply-groups g",
                "policy-options/policy-statement ECMP/then accept",
            ),
            True,
        ),
    ],
)
def test_load_balancing_needs_a_policy_that_is_in_force(tmp_path, statements, balanced):
    rows = read(tmp_path, Lab().answers("leaf01") | {CONFIG: configured(*statements)})["routes"].rows
    assert {row.attributes for row in rows if row.next_hops[1:]} == {"" if balanced else "no load balancing"}


def test_what_an_unnumbered_peer_is_sent_and_what_its_filter_drops(tmp_path):
    address = "fe80::1%et-0/0/9.0"
    counts = {"name": "red.inet.0", "received_prefix_count": 3, "accepted_prefix_count": 2}
    communities = {"community": "no-export", "extended_community": ["target:4200000001L:5", "router-mac:02:00"]}
    sent = {
        "nh": {"to": "Self"},
        "med": 5,
        "as_path": "AS path: [65000] 65001 ?\nAggregator: 1",
        "communities": communities,
    }
    answers = {
        "bgp summary": displayed(bgp_information={"bgp_peer": {"peer_address": address, "bgp_rib": counts}}),
        f"route advertising-protocol bgp {address} table red.inet.0 detail": tables(
            {"red.inet.0": [route("192.0.2.0/24", sent)]}
        ),
        f"route receive-protocol bgp {address} table red.inet.0 hidden": tables(
            {"red.inet.0": [route("10.0.0.0/8", entry("BGP"))]}
        ),
    }
    read(tmp_path, {f"show {command} | display json": answer for command, answer in answers.items()})
    outside = OutsidePeer("red", "et-0/0/9", "ipv4", 1, fetch=True, has_inbound_policy=True, has_few_routes=True)
    device = Device(name="leaf1", host="leaf1", platform="junos", border=(outside,))
    (peer,), (row,) = (each.rows for each in read_device(device, Job(Replay(tmp_path))).tables)
    assert peer.filtered == ("10.0.0.0/8",)
    assert (row.as_path, row.origin, row.med, row.next_hop) == ("65000 65001", "incomplete", 5, "")
    assert row.communities == ("RT:4200000001:5", "no-export")


def test_a_route_keeps_the_name_that_junos_gives_its_protocol(tmp_path):
    routes = read(tmp_path, Lab(igp="isis").answers("leaf01"))["routes"].rows
    assert {(row.protocol, row.igp) for row in routes if row.igp} == {("is-is", "isis")}
