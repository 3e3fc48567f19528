"""Harmful edits to captured output, each with the least severity that it must get, and edits that have one cause."""

import re
from dataclasses import replace
from functools import cache

import pytest

from snapval.state import EVPN_ROUTES, SYSTEM, VNIS, Reading, Vni
from tests.accounting.samples import Sample
from tests.judging import with_reading
from tests.platforms.nxos.fabrics import fabric
from tests.platforms.test_frr_corpus import CORPUS, pytestmark  # noqa: F401

CLOS, L2, L3 = "suzieq-nxos-fabric-", "batfish-l2vni-", "batfish-l3vni-"
SEVERITIES = NOTICE, DEGRADED, OUTAGE = "notice", "degraded", "outage"


def field(name, new, after=""):
    """The first value of a JSON field that follows some text."""
    return rf'({after}.*?"{name}": ?)("[^"]*"|\d+)', rf'\1"{new}"'


def words(old, new, after=""):
    return rf"({after}.*?){old}", rf"\g<1>{new}"


HOST = r"Distinguisher: 2.2.2.2:32777"
EDITS = [
    (CLOS, "interface_brief", field("portmode", "access", '"Ethernet1/1"'), OUTAGE),
    (CLOS, "interface_brief", field("vlan", "77", '"port-channel3"'), OUTAGE),
    (CLOS, "interface_brief", field("speed", "100", '"Ethernet1/1"'), DEGRADED),
    (CLOS, "ip_interface", field("mtu", "1400", '"Ethernet1/1"'), DEGRADED),
    (CLOS, "ip_interface", field("urpf-mode", "strict"), NOTICE),
    (CLOS, "ip_interface", field("ip-forwarding", "disabled", '"Vlan999"'), NOTICE),
    (CLOS, "neighbors_vrf", field("sendextcommunity", "false", '"per-af-name": ?"L2VPN EVPN"'), DEGRADED),
    (CLOS, "neighbors_vrf", field("capgrrecvd", "false"), DEGRADED),
    (CLOS, "neighbors_vrf", field("af-recvd", "false", '"af-safi": ?"?70'), DEGRADED),
    (CLOS, "neighbors_vrf", field("gshut-activate", "true"), NOTICE),
    (CLOS, "nve_vni", field("mcast", "239.1.1.1", '"vni": ?"?30'), OUTAGE),
    (CLOS, "nve_vni", field("svi-state", "DOWN [vrf-id: 3]"), OUTAGE),
    (CLOS, "nve_vni", field("prvsn-state", "vni-add-pending"), OUTAGE),
    (CLOS, "nve_vni", field("vlan-bd", "31", '"vni": ?"?30'), OUTAGE),
    (CLOS, "nve_interface", field("if-state", "Down"), OUTAGE),
    (CLOS, "nve_interface", field("host-reach-mode", "Data-Plane"), NOTICE),
    (CLOS, "nve_peers", field("peer-state", "Down", '"10.0.0.221"'), OUTAGE),
    (CLOS, "vpc_json", field("up-vlan-bitset", "-"), DEGRADED),
    (CLOS, "vpc_json", field("peer-up-vlan-bitset", "1,10,30"), DEGRADED),
    (CLOS, "vpc_json", field("peer-gateway", "0"), NOTICE),
    (CLOS, "vpc_role", field("dual-active-detected", "1"), DEGRADED),
    (CLOS, "keepalive", field("vpc-keepalive-send-status", "Failed"), DEGRADED),
    (CLOS, "ip_route", field("pref", "250", '"10.0.0.13/32"'), DEGRADED),
    (CLOS, "ip_route", field("ubest", "false", '"10.0.0.134/32"'), DEGRADED),
    (L3, "ip_route", words(r"via 10.1.12.2,", "via Null0,"), NOTICE),
    (L3, "ip_route", words("segid: 100777", "segid: 100778"), DEGRADED),
    (L3, "show_interface", words("full-duplex", "half-duplex", "Ethernet1/1 is"), DEGRADED),
    (L3, "show_interface", words("flow-control is off", "flow-control is on"), NOTICE),
    (L3, "neighbor", words("  Extended community attribute sent to this neighbor\n", ""), DEGRADED),
    (L3, "detail", words("Gateway IP: 0.0.0.0", "Gateway IP: 10.9.9.9", "Distinguisher: 2.2.2.2:3"), DEGRADED),
    (L2, "detail", words("Received label 5010", "Received label 5011", HOST), DEGRADED),
    (L2, "detail", words("is in l2rib", "is not in l2rib"), DEGRADED),
    (L2, "detail", words("is best path, ", "", HOST), DEGRADED),
    (L2, "detail", words("Tunnel Id: 2.2.2.2", "Tunnel Id: 9.9.9.9", HOST), DEGRADED),
    (L2, "l2vpn_evpn", words(r"\*>i", "  i", HOST), DEGRADED),
]


@cache
def captured(prefix):
    window, name = fabric(prefix), "leaf01" if prefix == CLOS else "NX-1"
    if prefix == CLOS:  # Its source did not capture the EVPN tables.
        window = window.rows("*", EVPN_ROUTES, lambda rows: [], side="both")
    return replace(Sample.recorded("nxos", CORPUS / "nxos" / f"{prefix}{name}", window), name=name)


def edited(sample, file, *edits):
    command = next(each for each in sample.commands if file in each.file_name)
    output = sample.answers[command.file_name].decode()
    for edit in edits:
        output, count = re.subn(*edit, output, count=1, flags=re.DOTALL)
        assert count
    after = sample.window.after
    for each in sample.changed_tables(command, output.encode()):
        reading = Reading(each.status, each.reason, after.pool[each.table].pack(each.rows), each.without)
        after = after.updated({sample.name: with_reading(after, sample.name, each.table, reading)})
    return replace(sample.window, after=after)


def unintended(window, *plan):
    return [each for each in window.judge(*plan).findings if each.class_ == "unintended"]


@pytest.mark.parametrize(("prefix", "file", "edit", "severity"), EDITS)
def test_a_harmful_edit_is_found(prefix, file, edit, severity):
    findings = unintended(edited(captured(prefix), file, edit))
    assert {each.severity for each in findings} & {*SEVERITIES[SEVERITIES.index(severity) :]}


@pytest.mark.parametrize(
    ("file", "edit"),
    [
        ("neighbors_vrf", field("capgrrecvd", "false")),
        ("nve_vni", field("mcast", "239.1.1.1", '"vni": ?"?30')),
        ("nve_vni", field("vlan-bd", "31", '"vni": ?"?30')),
    ],
)
def test_a_setting_that_shows_in_several_columns_is_one_finding(file, edit):
    assert len(unintended(edited(captured(CLOS), file, edit))) == 1


def test_a_vlan_that_the_peer_link_lost_is_one_finding_with_the_legs_that_lost_it():
    edits = field("peer-up-vlan-bitset", "1,30,999"), field("up-vlan-bitset", "-")
    findings = unintended(edited(captured(CLOS), "vpc_json", *edits))
    assert [each.title for each in findings] == ["Port leaf01:port-channel1 stopped carrying VLAN 10"]


def test_a_vlan_that_came_with_a_planned_vni_is_intended():
    window = edited(captured(CLOS), "vpc_json", field("peer-up-vlan-bitset", "1,10,30,40,999"))
    assert len(unintended(window)) == 1
    window = window.add("leaf01", VNIS, Vni(40, "l2", vtep="10.0.0.112", vlan=40))
    assert not unintended(window, "add vni 40 on leaf01")


def test_what_vpc_prints_without_its_peer_is_one_finding():
    edits = [
        field("vpc-peer-status", "peer-link-down"),
        field("vpc-graceful-consistency-check-status", "disabled (due to peer configuration)"),
        field("operational-l3-peer", "Disabled"),
        field("peer-up-vlan-bitset", "-"),
        field("vpc-auto-recovery-status", "Enabled, timer is on.(timeout = 240s, 100s left)"),
    ]
    findings = unintended(edited(captured(CLOS), "vpc_json", *edits))
    assert len(findings) == 1, [each.title for each in findings]


@pytest.mark.parametrize("reason", ["Administratively down", "Link not connected", "Error disabled"])
def test_what_a_port_prints_when_down_is_one_finding(reason):
    edits = [
        words("Ethernet1/2 is up", f"Ethernet1/2 is down ({reason})"),
        words("full-duplex", "auto-duplex", "Ethernet1/2 is"),
        words("flow-control is off", "flow-control is on", "Ethernet1/2 is"),
    ]
    findings = unintended(edited(captured(L3), "show_interface", *edits))
    assert len(findings) == 1, [each.title for each in findings]


def test_the_lines_that_a_later_release_adds_are_no_change():
    fec = words(r"  Auto-mdix", "    admin fec state is auto, oper fec state is off\n  Auto-mdix", "Ethernet1/1 is")
    window = edited(captured(L3), "show_interface", fec)
    assert len(unintended(window)) == 1
    assert not unintended(window.set("NX-1", SYSTEM, {}, version="10.3(5)"), "upgrade NX-1")
