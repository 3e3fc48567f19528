"""Shapes that releases other than the lab's print, written from FRR's source."""

import json

import pytest

from snapval.platforms.commands import Output
from snapval.platforms.frr import vnis
from snapval.platforms.frr.zebra_interfaces import INTERFACES
from snapval.state import NextHop, Route
from tests.platforms.frr_device import rows_in

ESI = "03:44:38:39:ff:ff:01:00:00:01"
MAC = "02:00:00:00:00:01"


def path(peer="10.9.0.1", **more):
    communities = {"string": "ET:8 RT:1:2"}
    return {"valid": True, "peerId": peer, "extendedCommunity": communities, "nexthops": [{"ip": "10.0.0.1"}], **more}


def evpn_route(key, *paths, **beside):
    entry = {"prefix": key, "paths": [[each] for each in paths or [path()]], "flags": {"bestPathExists": True}}
    table = {"10.0.0.1:2": {"rd": "10.0.0.1:2", key: entry, **beside}, "10.0.0.9:2": {}, "numPrefix": 1, "numPaths": 1}
    (row,) = rows_in("evpn_routes", table)
    return row


@pytest.mark.parametrize(
    ("key", "identity"),
    [
        (f"[1]:[4294967295]:[{ESI}]:[32]:[0.0.0.0]", (1, 4294967295, "", "", ESI)),
        (f"[1]:[4294967295]:[{ESI}]:[128]:[::]:[0]", (1, 4294967295, "", "", ESI)),
        (f"[2]:[48]:[48]:[{MAC}]", (2, 48, MAC, "", "")),
        (f"[2]:[0]:[48]:[{MAC}]:[128]:[2001:db8::1]", (2, 0, MAC, "2001:db8::1", "")),
        ("[3]:[0]:[128]:[2001:db8::1]", (3, 0, "", "2001:db8::1", "")),
        (f"[4]:[{ESI}]:[32]:[10.0.0.1]", (4, 0, "", "", ESI)),
        ("[5]:[0]:[64]:[2001:db8::]", (5, 0, "", "2001:db8::/64", "")),
    ],
)
def test_route_keys(key, identity):
    row = evpn_route(key)
    assert (row.type, row.tag, row.mac, row.ip, row.segment) == identity


def test_10_7_counts_the_routes_of_each_distinguisher():
    assert evpn_route("[5]:[0]:[8]:[10.0.0.0]", numRoutes=1).targets == ("1:2",)


def test_stale_invalid_and_longer_paths():
    paths = path("a", stale=True), path("b"), path("c", valid=False), path("d", path="65001 65002")
    row = evpn_route("[5]:[0]:[8]:[10.0.0.0]", *paths)
    assert (row.via, row.stale) == (("a", "b"), ("a",))


def entry(protocol="bgp", **more):
    hops = [
        {"ip": "10.9.9.9", "active": True, "recursive": True},
        {"ip": "::ffff:a00:1", "interfaceName": "swp1", "active": True},
        {"ip": "10.0.0.2", "interfaceName": "swp2"},
    ]
    return {"protocol": protocol, "selected": True, "installed": True, "nexthops": hops, **more}


@pytest.mark.parametrize(("length", "unusable"), [(32, 0), (24, 1)])
def test_only_a_multihomed_hosts_next_hops_need_no_fib_mark(length, unusable):
    hop = {"flags": 9, "ip": "10.0.0.12", "interfaceName": "vlan4001", "active": True, "onLink": True}
    (row,) = rows_in("routes", {f"10.1.0.0/{length}": [entry(prefixLen=length, nexthops=[hop])]})
    assert len(row.unusable) == unusable


def test_routes_read_alike_before_and_after_10_1():
    default, red = {"10.1.0.0/16": [entry()]}, {"10.1.0.0/16": [entry(vrfName="red")]}
    hops, usual = (NextHop("swp1", "10.0.0.1"),), {"discard": False, "distance": 0, "metric": 0}
    expected = [Route(vrf, "10.1.0.0/16", "bgp", True, hops, **usual) for vrf in ("default", "red")]
    assert rows_in("routes", f"{json.dumps(default)}\n{json.dumps(red)}\n".encode()) == expected
    assert rows_in("routes", {"default": default | {"10.1.0.1/32": [entry("local")]}, "red": red}) == expected


@pytest.mark.parametrize(
    ("flags", "installed"), [({"offloaded": True}, True), ({"offloaded": False}, False), ({"installed": False}, False)]
)
def test_a_route_that_the_kernel_or_the_hardware_refused(flags, installed):
    assert rows_in("routes", {"10.1.0.0/16": [entry(**flags)]})[0].installed is installed


@pytest.mark.parametrize(
    "fields",
    [
        {"vrf": "red", "numRemoteVteps": ["10.0.0.2"]},
        {"tenantVrf": "red", "numRemoteVteps": 1, "remoteVteps": [{"ip": "10.0.0.2", "flood": "HER"}]},
    ],
)
def test_both_spellings_of_a_vni(fields):
    (row,) = rows_in("vnis", [{"vni": 10, "type": "L2", **fields}])
    assert (row.vrf, row.remote_vteps) == ("red", ("10.0.0.2",))


def test_both_spellings_of_route_targets(leaf):
    renamed = leaf.answers[vnis.BGP_VNIS.file_name].stdout.replace(b"RTs", b"Rts")
    assert leaf.answering(vnis.BGP_VNIS, renamed).rows("vnis") == leaf.rows("vnis")


def test_dotted_as_numbers_and_a_shut_peer():
    neighbor = {"bgpState": "Idle", "adminShutDown": True, "localAs": "1.10", "remoteAs": 0, "hostname": "Unknown"}
    (row,) = rows_in("bgp", {"red": {"vrfId": 5, "swp1": neighbor}})
    assert (row.state, row.shut, row.local_as, row.remote_as, row.hostname) == ("idle", True, 65546, None, None)


def test_before_8_1_zebra_has_no_json_for_interfaces(leaf):
    old = leaf.answering(INTERFACES, Output(b"% Unknown command: show interface vrf all json\n", exit_status=1))
    assert {(row.oper, row.speed) for row in old.rows("interfaces")} == {("up", None)}
    assert old.rows("routes") == leaf.rows("routes")


def test_an_interface_without_link_detection_is_up(leaf):
    zebra = {"x": {"administrativeStatus": "up", "mtu": 1500}, "y": {"administrativeStatus": "down", "mtu": 1500}}
    assert [row.oper for row in leaf.answering(INTERFACES, zebra).rows("interfaces")[-2:]] == ["up", "down"]
