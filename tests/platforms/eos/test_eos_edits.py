"""Harmful edits to other people's captures, one at a time, and what real work does to the same output."""

import pytest

from tests.platforms.eos.labs import (
    DESIGN_GUIDE,
    EVPN,
    NEIGHBORS,
    PAIR,
    PORTS,
    ROUTES,
    SUZIEQ,
    lab,
    news,
    with_evpn,
)
from tests.platforms.test_frr_corpus import pytestmark  # noqa: F401

TEXT, VRFS, MLAG = "show_ip_bgp_neighbors_vrf_all.txt", "show_vrf_json.txt", "show_mlag_detail_json.txt"
LLDP = "show_lldp_neighbors_detail_json.txt"
R1, LEAF01, SPINE01, LEAF1A = (PAIR, "r1"), (SUZIEQ, "leaf01"), (SUZIEQ, "spine01"), (DESIGN_GUIDE, "LEAF1A")
GONE = object()


def put(file, path, value):
    """`path` has spaces between its keys, and `*` for each member of a list or an object."""

    def edit(holder, key, *rest):
        every = range(len(holder)) if isinstance(holder, list) else list(holder)
        for each in every if key == "*" else [int(key) if isinstance(holder, list) else key.replace("~", " ")]:
            if rest:
                edit(holder[each], *rest)
            elif value is GONE:
                del holder[each]
            else:
                holder[each] = value

    return file, lambda document: edit(document, *path.split())


def port(path, value):
    return put(PORTS, f"interfaces {path}", value)


def peer(path, value):
    return put(NEIGHBORS, f"vrfs default peerList {path}", value)


def route(path, value):
    return put(ROUTES, f"vrfs {path}", value)


def paths(path, value):
    return put(EVPN, f"evpnRoutes RD:~192.168.255.6:15003~ip-prefix~10.255.3.7/32 evpnRoutePaths {path}", value)


def text(old, new):
    return TEXT, lambda whole: whole.replace(old, new, 1)


HARM = {
    "half duplex": (R1, port("Ethernet1 duplex", "duplexHalf"), "degraded"),
    "uplink bridged": (R1, port("Ethernet1 forwardingModel", "bridged"), "outage"),
    "looped back": (R1, port("Ethernet1 loopbackMode", "loopbackMac"), "outage"),
    "err-disabled": (R1, port("Ethernet1 interfaceStatus", "errdisabled"), "degraded"),
    "duplicate address": (R1, port("Management0 interfaceAddressIp6 linkLocalIp6 dadfailed", True), "outage"),
    "IPv6 address": (R1, port("Management0 interfaceAddressIp6 globalUnicastIp6s", []), "degraded"),
    "left out by LACP": (LEAF01, port("Port-Channel1 memberInterfaces Ethernet5", GONE), "degraded"),
    "anycast gateway": (LEAF01, port("Vlan10 interfaceAddress 0 virtualIp address", "172.16.1.253"), "degraded"),
    "tunnel source": (LEAF01, port("Vxlan1 srcIpIntf", "Loopback0"), "notice"),
    "replication": (LEAF01, port("Vxlan1 replicationMode", "multicast"), "notice"),
    "data-plane learning": (LEAF01, port("Vxlan1 dataPathLearningMode", True), "notice"),
    "learning restricted": (LEAF01, port("Vxlan1 vlanToLearnRestrict 10 learnFrom", "learnFromList"), "notice"),
    "flood list": (LEAF01, port("Vxlan1 vlanToVtepList 30 remoteVtepAddr", []), "outage"),
    "tenant's VLAN down": (LEAF01, port("Vlan1006 lineProtocolStatus", "lowerLayerDown"), "outage"),
    "VRF stops routing": (LEAF01, put(VRFS, "vrfs evpn-vrf protocols ipv4 routingState", "down"), "outage"),
    "VRF down": (LEAF01, put(VRFS, "vrfs evpn-vrf vrfState", "down"), "outage"),
    "heartbeats lost": (LEAF01, put(MLAG, "detail udpHeartbeatAlive", False), "degraded"),
    "both primary": (LEAF01, put(MLAG, "dualPrimaryPortsErrdisabled", True), "degraded"),
    "far MTU": (
        LEAF01,
        put(LLDP, "lldpNeighbors Ethernet1 lldpNeighborInfo 0 neighborInterfaceInfo maxFrameSize", 1000),
        "degraded",
    ),
    "no route refresh": (R1, peer("0 neighborCapabilities routeRefreshCap enabled", False), "degraded"),
    "family disabled": (R1, peer("0 peerInUpdateErrors disabledAfiSafi", "IPv4 Unicast"), "notice"),
    "route limit": (R1, peer("0 maxTotalRoutes", 1), "notice"),
    "nothing accepted": (R1, peer("0 prefixesReceived", 0), "degraded"),
    "BFD down": (LEAF01, text("Local AS", "Bfd is enabled and state is Down\nLocal AS"), "degraded"),
    "no longer a client": (SPINE01, text("  Neighbor is a route reflector client\n", ""), "degraded"),
    "no 4-byte AS": (LEAF01, text("ASN: advertised and received and negotiated", "ASN: advertised"), "degraded"),
    "no End-of-RIB": (LEAF01, text("End-of-RIB received: Yes", "End-of-RIB received: No"), "degraded"),
    "no targets sent": (LEAF01, text("Local AS", "! Sending extended community not configured\nLocal AS"), "outage"),
    "no best path": (LEAF1A, paths("* routeType active", False), "outage"),
    "invalid": (LEAF1A, paths("* routeType valid", False), "outage"),
    "suppressed": (LEAF1A, paths("* routeType suppressed", True), "degraded"),
    "one path's VTEP": (LEAF1A, paths("1 nextHop", "192.168.254.99"), "outage"),
    "no multipath": (LEAF1A, paths("1 routeType ecmpContributor", False), "notice"),
    "local preference": (LEAF1A, paths("* localPreference", 10), "notice"),
    "drop": (LEAF01, route("default routes 10.0.0.134/32 routeAction", "drop"), "outage"),
    "not in hardware": (LEAF01, route("default routes 10.0.0.134/32 hardwareProgrammed", False), "outage"),
    "not in the kernel": (LEAF01, route("default routes 10.0.0.21/32 kernelProgrammed", False), "degraded"),
    "gateway": (R1, route("default routes 2.2.2.2/32 vias 0 nexthopAddr", "10.0.0.9"), "notice"),
    "routing off": (LEAF01, route("evpn-vrf routingDisabled", True), "outage"),
    "route's VNI": (LEAF01, route("evpn-vrf routes 172.16.2.0/24 vias * vni", 998), "degraded"),
    "router MAC": (LEAF01, route("evpn-vrf routes 172.16.2.0/24 vias 0 routerMac", "02:00:00:00:00:01"), "degraded"),
}


@pytest.mark.parametrize("name", HARM)
def test_a_harmful_edit_is_found_with_its_severity(name):
    (prefix, device), edit, severity = HARM[name]
    result = with_evpn(lab(prefix).edited({device: [edit]})).judge()
    found = [each for each in result.findings if each.class_ == "unintended"]
    assert {each.severity for each in found} == {severity}, news(result)
    assert len(found) <= 1, news(result)
