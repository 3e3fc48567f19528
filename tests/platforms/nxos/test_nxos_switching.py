"""Bonds, VLANs, Ethernet segments and MACs."""

import pytest

from snapval.state import Bond, BridgePort, LocalMac, RemoteMac, Segment
from tests.platforms.nxos.switch import CONFIG, DETAIL, LEAF, SEGMENT, channel, entry, mac, path, switchport, table

MACS = "show mac address-table | json native"
ESI = "03:02:00:00:00:00:01:00:00:14"


def test_a_member_that_lacp_left_out():
    summary = table("channel", channel("port-channel20", {"Ethernet1/1": "P", "Ethernet1/2": "I"}))
    assert LEAF.answering("show port-channel summary | json native", summary).rows("bonds") == [
        Bond("port-channel20", "802.3ad", ("Ethernet1/1", "Ethernet1/2"), ("Ethernet1/1",))
    ]


def test_without_the_summary_the_interfaces_say_that_lacp_was_not_checked():
    assert LEAF.rejecting("show port-channel").read("interfaces").without == ("show port-channel summary | json",)


@pytest.mark.parametrize(
    ("port", "untagged", "vlans"),
    [
        (switchport("Po20", trunk="1,10-12"), 1, ((1, 1), (10, 11))),
        (switchport("Po20", trunk="10"), None, ((10, 10),)),
        (switchport("Po20", trunk="none"), None, ()),
        (switchport("Po20"), 1, ((1, 4094),)),
        (switchport("Po20", "access", 10), 10, ((10, 10),)),
        (switchport("Po20", "access", 12), None, ()),
    ],
)
def test_a_port_carries_the_vlans_that_it_allows_and_the_switch_has(port, untagged, vlans):
    listed = table("interface", switchport("Ethernet1/1"), port)
    assert LEAF.answering("show interface switchport | json native", listed).rows("vlans") == [
        BridgePort("port-channel20", "switch", untagged, vlans)
    ]


def test_the_segment_of_a_site_is_left_out():
    both = table("es", SEGMENT, SEGMENT | {"if-name": "nve1"})
    assert LEAF.answering("show nve ethernet-segment | json native", both).rows("segments") == [
        Segment(ESI, "port-channel20", True, ("192.0.2.102",), details="{}")
    ]


def test_only_hosts_in_a_layer_2_vni_are_listed():
    listed = table(
        "mac_address",
        mac("0200.0000.0c01", "Eth1/7", kind="static"),
        mac("0200.0000.0c02", "nve1(192.0.2.102)"),
        mac("0200.0000.0c03", "vPC Peer-Link"),
        mac("0200.0000.0c04", "vPC Peer-Link(R)"),
        mac("0200.0000.0c05", "sup-eth1(R)", vlan="-"),
        mac("0200.0000.0c06", "nve1(192.0.2.102)", vlan=900),
        mac("0200.0000.0c07", "Eth1/7", vlan=11),
    )
    leaf = LEAF.answering(MACS, listed)
    assert leaf.rows("macs") == [
        LocalMac(100, "02:00:00:00:0c:01", "Ethernet1/7", 10, flags="static"),
        LocalMac(100, "02:00:00:00:0c:03", "port-channel1", 10),
    ]
    assert leaf.rows("remote_macs") == [RemoteMac(100, "02:00:00:00:0c:02", "192.0.2.102")]


@pytest.mark.parametrize(("vteps", "place"), [("192.0.2.102 192.0.2.103", ("", ESI)), ("192.0.2.9", ("192.0.2.9", ""))])
def test_a_multihomed_host_is_on_the_segment_that_its_route_names(vteps, place):
    key = "[2]:[0]:[0]:[48]:[0200.0000.0c02]:[0]:[0.0.0.0]/216"
    route = entry("192.0.2.12:3", key, path("192.0.2.1") + f"      ESI: {SEGMENT['esi']}\n")
    leaf = LEAF.answering("show bgp l2vpn evpn", DETAIL + route)
    leaf = leaf.answering(MACS, table("mac_address", mac("0200.0000.0c02", f"nve1({vteps})")))
    assert leaf.rows("remote_macs") == [RemoteMac(100, "02:00:00:00:0c:02", *place)]


@pytest.mark.parametrize("step", [1, -1])
def test_a_host_on_two_segments_reads_alike_in_any_order_of_its_routes(step):
    key = "[2]:[0]:[0]:[48]:[0200.0000.0c02]:[0]:[0.0.0.0]/216"
    segments = {"192.0.2.12:3": SEGMENT["esi"], "192.0.2.13:3": "0302.0000.0000.0100.0015"}
    routes = [entry(rd, key, path("192.0.2.1") + f"      ESI: {esi}\n") for rd, esi in segments.items()]
    leaf = LEAF.answering("show bgp l2vpn evpn", DETAIL + "".join(routes[::step]))
    leaf = leaf.answering(MACS, table("mac_address", mac("0200.0000.0c02", "nve1(192.0.2.102)")))
    assert leaf.rows("remote_macs") == [RemoteMac(100, "02:00:00:00:0c:02", "", ESI)]


@pytest.mark.parametrize("name", ["bonds", "segments", "macs", "remote_macs", "ntp", "roce_ports", "pause_storms"])
def test_a_feature_that_is_not_configured_is_not_asked(name):
    spine = LEAF.rejecting("show nve").answering("show running-config", CONFIG[CONFIG.index("line vty") :])
    assert spine.rows(name) == []
    assert all(command.startswith(("show running", "show nve vni")) for command in spine.asks(name))
