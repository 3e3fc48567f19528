"""Paths are weighed once for routes that have the same ones, and no route gets another's fields by it."""

import pytest

from snapval.platforms.frr.vtysh import documents
from tests.platforms.frr_device import rows_in

NO_MAC = "00:00:00:00:00:00"


def host(key_mac, *paths):
    return {f"[2]:[0]:[48]:[{key_mac}]": {"paths": [[{"valid": True, "path": "65001", **path}] for path in paths]}}


def test_a_route_between_two_alike_keeps_its_own_paths():
    alike = ({"peerId": "a"}, {"peerId": "b"})
    routes = host("01", *alike) | host("02", alike[0], {"peerId": "b", "stale": True}) | host("03") | host("04", *alike)
    rows = rows_in("evpn_routes", {"10.0.0.1:2": routes})
    assert sorted((row.mac, row.via, row.stale) for row in rows) == [
        ("01", ("a", "b"), ()),
        ("02", ("a", "b"), ("b",)),
        ("04", ("a", "b"), ()),
    ]


def test_equal_paths_on_two_devices_keep_their_own_peers():
    for peers in (("a", "b"), ("1", "0")):
        paths = {"peerId": peers[0]}, {"peerId": peers[1], "stale": True, "path": "65002 65001"}
        (row,) = rows_in("evpn_routes", {"10.0.0.1:2": host("01", *paths)})
        assert (row.via, row.stale) == (peers[:1], peers[1:])


def test_a_mac_that_the_key_lacks_is_taken_from_the_best_path():
    routes = {
        f"[2]:[0]:[48]:[{NO_MAC}]:[32]:[10.1.1.{number}]": {
            "paths": [{"mac": "invalid"}, {"valid": True, "mac": f"02:00:00:00:00:0{number}"}]
        }
        for number in (1, 2)
    }
    rows = rows_in("evpn_routes", {"10.0.0.1:2": routes | host(NO_MAC, {})})
    assert [row.mac for row in rows] == ["02:00:00:00:00:01", "02:00:00:00:00:02", NO_MAC]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (b"{}\n{}\r\n \n{}\n", [b"{}", b"{}", b"{}\n"]),
        (b"\n{}", [b"\n{}"]),
        (b'{"a":[\n{},\n{}]}', [b'{"a":[\n{},\n{}]}']),
    ],
)
def test_documents_part_only_where_one_has_ended(output, expected):
    assert documents(output) == expected
