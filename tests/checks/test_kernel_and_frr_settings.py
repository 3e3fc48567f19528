"""Harmful edits to real output, each with the severity that it deserves. The severities are model-labelled."""

import json
from functools import cache

import pytest

from snapval.platforms import linux
from snapval.platforms.frr import bgp, vnis, zebra_interfaces
from snapval.state import SYSTEM, VLANS, BridgePort
from tests.accounting.test_frr import sample
from tests.judging import lines, window

LINKS, ADDRESSES, LLDP = linux.LINKS, linux.ADDRESSES, linux.NEIGHBORS
ZEBRA, SESSIONS, VNIS, BGP_VNIS = zebra_interfaces.INTERFACES, bgp.NEIGHBORS, vnis.VNIS, vnis.BGP_VNIS
OWN, MEMBER = "linkinfo/info_data", "linkinfo/info_slave_data"
PEER = "default/swp51"
IPV4, EVPN = f"{PEER}/addressFamilyInfo/ipv4Unicast", f"{PEER}/addressFamilyInfo/l2VpnEvpn"
GONE = object()

# Edits of leaf1, which rebooted as planned, on FRR 8.4.
BEHIND_A_REBOOT = [
    (LINKS, f"vni10010/{OWN}/port", 8472, "outage"),
    (LINKS, f"vni10010/{OWN}/ttl", 1, "outage"),
    (LINKS, f"vni10010/{OWN}/ttl", 64, "notice"),
    (LINKS, f"vni10010/{OWN}/id", 10011, "outage"),
    (LINKS, f"vni10010/{OWN}/local", "10.0.0.99", "outage"),
    (LINKS, f"vni10010/{OWN}/local", GONE, "outage"),
    (LINKS, f"vni10010/{OWN}/group", "239.1.1.1", "degraded"),
    (LINKS, f"vni10010/{OWN}/learning", True, "notice"),
    (LINKS, f"vni10010/{MEMBER}/state", "disabled", "outage"),
    (LINKS, f"vni10010/{MEMBER}/bcast_flood", False, "outage"),
    (LINKS, f"vni10010/{MEMBER}/flood", False, "degraded"),
    (LINKS, f"vni10010/{MEMBER}/neigh_suppress", False, "notice"),
    (LINKS, f"swp1/{MEMBER}/state", "blocking", "outage"),
    (LINKS, f"swp1/{MEMBER}/isolated", True, "outage"),
    (LINKS, f"swp1/{MEMBER}/locked", True, "outage"),
    (LINKS, f"swp1/{MEMBER}/learning", False, "degraded"),
    (LINKS, f"br10/{OWN}/vlan_filtering", 1, "outage"),
    (LINKS, f"br10/{OWN}/ageing_time", 0, "notice"),
    (LINKS, f"br10/{OWN}/stp_state", 1, "notice"),
    (LINKS, "br10/address", "02:00:5e:00:99:99", "outage"),
    (LINKS, "br10/flags", ["BROADCAST", "MULTICAST", "NOARP", "UP", "LOWER_UP"], "outage"),
    (LINKS, "swp51/flags", ["BROADCAST", "UP", "LOWER_UP"], "notice"),
    (LINKS, "swp51/flags", ["NO-CARRIER", "BROADCAST", "MULTICAST", "UP"], "notice"),
    (LINKS, "swp51/proto_down", True, "degraded"),
    (LINKS, "swp51/qdisc", "netem", "notice"),
    (LINKS, f"vni10010/{OWN}/proxy", True, "notice"),
    (LINKS, f"vni10010/{OWN}/link", "eth0", "notice"),
    (LINKS, "vni10010/master", "br20", "outage"),
    (LINKS, "vni10010/stats64/tx/errors", 90_000, "degraded"),
    (LINKS, "swp1/xdp", {"mode": 2}, "notice"),
    (LINKS, "swp51/stats64/rx/missed_errors", 900_000, "degraded"),
    (LINKS, "swp51/stats64/rx/dropped", 900_000, "degraded"),
    (LINKS, "swp51/stats64/rx/crc_errors", 5000, "degraded"),
    (LLDP, "lldp/0/interface/0/port/0/id/0/value", "swp9", "notice"),
    (LLDP, "lldp/0/interface/0/chassis/0/name/0/value", "spine9", "notice"),
    (SESSIONS, f"{PEER}/gracefulRestartInfo/endOfRibRecv/ipv4Unicast", False, "degraded"),
    (SESSIONS, f"{PEER}/bgpTimerLastRead", 600_000, "degraded"),
    (SESSIONS, f"{PEER}/nexthop", "10.9.9.9", "notice"),
    (SESSIONS, f"{PEER}/prefixesConfigExceedMax", True, "notice"),
    (VNIS, "50001/sviIntf", "None", "outage"),
    (ADDRESSES, "br10/addr_info/0/dadfailed", True, "outage"),
    (ADDRESSES, "swp51/addr_info/0/tentative", True, "outage"),
    (ADDRESSES, "swp51/addr_info", [], "degraded"),
    (ZEBRA, "swp51/operationalStatus", "down", "degraded"),
    (ZEBRA, "swp51/mtu", 1500, "degraded"),
    (ZEBRA, "swp51/vrfName", "blue", "degraded"),
    (ZEBRA, "swp51/linkDetection", False, "notice"),
    (ZEBRA, "swp51", GONE, "degraded"),
    (ZEBRA, "br10/ipAddresses", [], "degraded"),
    (ZEBRA, "vni50001/vtepIp", "10.0.0.99", "outage"),
    (LLDP, "lldp/0/interface/0/port/0/id/0/value", "swp2", "notice"),
    (LLDP, "lldp/0/interface/0/chassis/0/capability", [], "notice"),
    (SESSIONS, f"{PEER}/neighborCapabilities/extendedNexthop", "advertised", "degraded"),
    (SESSIONS, f"{PEER}/neighborCapabilities/gracefulRestart", "advertised", "degraded"),
    (SESSIONS, f"{PEER}/peerBfdInfo", {"status": "Down"}, "degraded"),
    (SESSIONS, f"{PEER}/externalBgpNbrMaxHopsAway", 255, "notice"),
    (SESSIONS, f"{PEER}/bgpTimerKeepAliveIntervalMsecs", 60000, "notice"),
    (SESSIONS, f"{PEER}/messageStats/depthOutq", 5000, "degraded"),
    (SESSIONS, f"{EVPN}/commAttriSentToNbr", "standard", "outage"),
    (SESSIONS, f"{EVPN}/routerAlwaysNextHop", True, "outage"),
    (SESSIONS, f"{EVPN}/acceptedPrefixCounter", 0, "degraded"),
    (SESSIONS, f"{EVPN}/sentPrefixCounter", 0, "degraded"),
    (SESSIONS, f"{IPV4}/acceptedPrefixCounter", 0, "degraded"),
    (SESSIONS, f"{IPV4}/routeMapForIncomingAdvertisements", "DENY", "notice"),
    (SESSIONS, f"{IPV4}/prefixAllowedMax", 2, "notice"),
    (SESSIONS, f"{IPV4}/allowAsInCount", 3, "notice"),
    (VNIS, "50001/routerMac", "02:00:00:00:99:99", "outage"),
    (VNIS, "50001/sysMac", "02:00:00:00:99:99", "outage"),
    (VNIS, "10010/mcastGroup", "239.1.1.1", "outage"),
    (VNIS, "10010/advertiseGatewayMacip", "Yes", "notice"),
    (BGP_VNIS, "flooding", "Flooding Disabled", "outage"),
    (BGP_VNIS, "advertiseAllVnis", "Disabled", "outage"),
    (BGP_VNIS, "10010/rd", "10.0.0.12:2", "notice"),
    (BGP_VNIS, "10010/inKernel", "False", "outage"),
    (BGP_VNIS, "10010/originatorIp", "10.0.0.99", "outage"),
    (BGP_VNIS, "50001/rmac", "02:00:00:00:99:99", "outage"),
]
# Edits of leaf1 on FRR 10.3, with bonds, VRFs and a VLAN-aware bridge.
WITH_NO_PLAN = [
    (LINKS, f"RED/{OWN}/table", 1002, "outage"),
    (LINKS, f"vlan10/{OWN}/protocol", "802.1ad", "outage"),
    (LINKS, f"br_default/{OWN}/vlan_filtering", 0, "outage"),
    (LINKS, f"vxlan48/{MEMBER}/vlan_tunnel", False, "outage"),
    (LINKS, f"bond1/{OWN}/mode", "balance-rr", "degraded"),
    (LINKS, f"bond1/{OWN}/xmit_hash_policy", "layer3+4", "notice"),
    (LINKS, f"bond1/{OWN}/ad_actor_system", "02:00:5e:00:ff:02", "notice"),
    (LINKS, f"swp1/{MEMBER}/ad_partner_oper_port_state", 5, "degraded"),
    (LINKS, f"swp1/{MEMBER}/ad_aggregator_id", 2, "degraded"),
    (LINKS, f"vlan10/{OWN}/id", 11, "outage"),
    (LLDP, "lldp/0/interface", [], "notice"),
    (SESSIONS, f"{PEER}/flagOfALaterRelease", True, "notice"),
    (ZEBRA, "bond1/evpnMh/esId", 2, "notice"),
    (VNIS, "104001/l2Vnis", [], "outage"),
    (VNIS, "100010/remoteVteps/0/flood", "-", "outage"),
]
leaf1 = cache(lambda name: sample(name, "leaf1"))


def member(holder, key):
    """In a list, the entry with that name or number, or else the one at that place."""
    if isinstance(holder, dict):
        return holder[key]
    return (
        next((each for each in holder if key in (each.get("ifname"), str(each.get("vni")))), None) or holder[int(key)]
    )


def edited(name, command, path, value):
    device = leaf1(name)
    holder = document = command.fields.document(device.answers[command.file_name])
    *parents, last = path.split("/")
    for key in parents:
        holder = member(holder, key)
    holder[last] = value
    if value is GONE:
        del holder[last]
    tables = device.tables_with(command, json.dumps(document).encode())
    return device.window_with(table for reader, table in tables.items() if command in reader.commands)


@pytest.mark.parametrize(
    ("name", "plan", "command", "path", "value", "severity"),
    [pytest.param("leaf_reboot", ["restart leaf1"], *each, id=each[1]) for each in BEHIND_A_REBOOT]
    + [pytest.param("multihoming_quiet", [], *each, id=each[1]) for each in WITH_NO_PLAN],
)
def test_a_harmful_edit_is_one_finding(name, plan, command, path, value, severity):
    result = edited(name, command, path, value).judge(*plan)
    assert [each.severity for each in result.of_class("unintended")] == [severity], lines(result)


@pytest.mark.parametrize(
    ("command", "path", "value"),
    [
        (SESSIONS, f"{IPV4}/inboundEbgpRequiresPolicy", "Inbound updates discarded due to missing policy"),
        (SESSIONS, f"{EVPN}/routerAlwaysNextHop", True),
        (LINKS, f"vni10010/{OWN}/limit", 1),
    ],
)
def test_an_upgrade_excuses_no_new_restriction(command, path, value):
    staged = edited("leaf_reboot", command, path, value).set("leaf1", SYSTEM, {}, version="10.3")
    assert len(staged.judge("upgrade leaf1").of_class("unintended")) == 1


def test_another_kernel_needs_an_upgrade():
    staged = window("leaf_reboot").set("leaf1", SYSTEM, {}, kernel="4.9.0")
    assert len(staged.judge("restart leaf1").of_class("unintended")) == 1
    assert staged.set("leaf1", SYSTEM, {}, version="10.3").judge("upgrade leaf1").verdict == "pass"


def test_lldp_may_be_late_on_a_link_that_has_just_come_back():
    assert edited("leaf_reboot", LLDP, "lldp/0/interface", []).judge("restart leaf1").verdict == "pass"


def test_a_vlan_taken_off_a_port_with_hosts_is_an_outage():
    port = BridgePort("bond1", "br_default", 10, ((10, 10),))
    staged = window("multihoming_quiet").rows("leaf1", VLANS, lambda _: [port], side="both")
    result = staged.set("leaf1", VLANS, {}, untagged=None, vlans=()).judge()
    assert [each.severity for each in result.of_class("unintended")] == ["outage"]


@pytest.mark.parametrize(
    ("command", "path", "value"),
    [
        (LINKS, "vni10010/address", "06:11:22:33:44:55"),
        (LINKS, "br10/ifindex", 77),
        (LINKS, "swp51/qdisc", "fq_codel"),
        (LINKS, f"vni10010/{OWN}/proxy", False),
        (ZEBRA, "swp51/ndRouterSolicitsRcvd", 7),
        (SESSIONS, f"{IPV4}/updateGroupId", 9),
        (SESSIONS, f"{PEER}/messageStats/depthInq", 1),
        (BGP_VNIS, "10010/rd", "10.0.0.11:9"),
    ],
)
def test_what_a_reboot_renumbers_is_no_finding(command, path, value):
    assert edited("leaf_reboot", command, path, value).judge("restart leaf1").verdict == "pass"
