import json
import random
from ipaddress import ip_address

import pytest
from click.testing import CliRunner

import snapval
from snapval.cli import cli
from snapval.fabric import Fabric
from snapval.forwarding import Fate, Forwarding, Router
from snapval.forwarding.paths import Tracer
from snapval.forwarding.trace import to_mac
from snapval.state import EVPN_ROUTES, INTERFACES, ROUTES, VNIS, NextHop, Route
from tests.forwarding.staging import (
    TENANT,
    discarding,
    not_forwarding,
    routed_like,
    traced,
    with_default_route,
    with_route,
)
from tests.judging import changed, window
from tests.windows import unpack

BOTH_SPINES = [["leaf1", "spine1", "leaf2"], ["leaf1", "spine2", "leaf2"]]


@pytest.mark.parametrize(
    ("edit", "outcome", "paths"),
    [
        (lambda staged: staged, "delivered", BOTH_SPINES),
        (lambda staged: not_forwarding(staged, "spine1"), "partial", [["leaf1", "spine1"], BOTH_SPINES[1]]),
        (lambda staged: discarding(staged, "leaf1", "10.0.0.12/32"), "dropped", [["leaf1"]]),
        (lambda staged: staged.unreachable("spine2"), "unknown", [["leaf1", "spine2"], BOTH_SPINES[0]]),
        (lambda staged: staged.without("spine1", "spine2"), "unknown", [["leaf1", "spine1"], ["leaf1", "spine2"]]),
        (lambda staged: staged.unreachable("leaf2"), "unknown", BOTH_SPINES),
    ],
)
def test_a_tenants_packet_crosses_the_underlay(edit, outcome, paths):
    _, after = traced(edit(window("quiet")), "leaf1", "172.16.2.1", TENANT)
    assert (after.outcome, after.paths) == (outcome, paths)


def test_the_longest_match_wins_and_the_default_route_leads_outside():
    staged = with_default_route(window("quiet"))
    assert traced(staged, "leaf1", "172.16.2.1", TENANT)[1].outcome == "delivered"
    outside = traced(staged, "leaf1", "203.0.113.9", TENANT)[1]
    assert (outside.outcome, outside.branches[0].reason) == ("outside", "handed to 198.51.100.1, outside the inventory")


def test_a_loop():
    staged = window("quiet")
    for spine in ("spine1", "spine2"):
        staged = routed_like(staged, spine, "10.0.0.12/32", "10.0.0.11/32")
    _, after = traced(staged, "leaf1", "10.0.0.12")
    assert (after.outcome, after.paths[0]) == ("looped", ["leaf1", "spine1", "leaf1"])


@pytest.mark.parametrize("seed", range(20))
def test_following_one_packet_agrees_with_solving_for_all(seed):
    chance, staged = random.Random(seed), with_default_route(window("quiet"))
    for _ in range(4):
        device = chance.choice(sorted(staged.after.devices))
        row = chance.choice(rows := sorted(staged.after.rows(device, ROUTES), key=repr))
        other = chance.choice([each for each in rows if each.vrf == row.vrf])
        staged = chance.choice(
            [
                discarding(staged, device, row.prefix, row.vrf),
                staged.drop(device, ROUTES, prefix=row.prefix),
                routed_like(staged, device, row.prefix, other.prefix),
                not_forwarding(staged, device),
            ]
        )
    model = Forwarding.of(Fabric.pair(staged.before, staged.after)[1])
    destinations = model.destinations
    for router in (Router(leaf, vrf) for leaf in ("leaf1", "leaf3") for vrf in ("default", TENANT)):
        for prefix in destinations.prefixes(destinations.all):
            one = destinations.of_prefix(prefix)
            solved = {fate for fate in Fate if destinations.having(model.fates(router), fate) & one}
            assert solved == {path.end.fate for path in Tracer(model).paths(router, one)}, (router, prefix)


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder = unpack("uplink_down", tmp_path_factory.mktemp("trace"))
    options = {"inventory": folder / "inventory.yaml", "db": folder / "snapval.db"}
    for change in ("ONLY", "CHG"):
        snapval.pre(change, replay=folder / "pre", **options)
    snapval.post("CHG", replay=folder / "post", db=options["db"])
    return options["db"]


def run(db, line):
    return CliRunner().invoke(cli, ["trace", *line.split(), "--db", str(db)])


def test_the_command_shows_both_sides(db):
    shown = run(db, "CHG leaf1 172.16.2.1 --vrf el-red").output
    assert "Before: delivered, 2 paths" in shown
    assert "After: delivered, 1 path" in shown
    assert "leaf1   vrf el-red, VNI 50001 to 10.0.0.12, out swp51" in shown
    result = json.loads(run(db, "CHG leaf1 10.0.0.12 --format json").output)
    assert (result["before"]["paths"], result["after"]["paths"]) == (BOTH_SPINES, BOTH_SPINES[1:])


def test_a_baseline_alone_and_a_mac_in_any_spelling(db):
    for mac in ("02:AA:00:00:10:02", "02aa.0000.1002", "02aa00001002"):
        trace = snapval.trace("ONLY", "leaf1", mac, vni=10010, db=db)
        assert (trace.before.outcome, trace.before.paths, trace.after) == ("delivered", BOTH_SPINES, None)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("leaf9 10.0.0.12", "did you mean 'leaf4'"),
        ("leaf1 10.0.0.19", "the nearest prefix is 10.0.0.21/32"),
        ("leaf1 172.16.2.1", "did you mean --vrf el-red"),
        ("leaf1 172.16.2.1 --vrf red", "did you mean 'el-red'"),
        ("leaf1 02:aa:00:00:10:02", "did you mean --vni 10010"),
        ("leaf1 02:aa:00:00:10:22 --vni 10010", "did you mean '02:aa:00:00:10:02'"),
        ("spine1 02:aa:00:00:10:02 --vni 10010", "spine1 has no VNI 10010"),
        ("leaf1 10.0.0.122", "the nearest prefix is 10.0.0.12/32"),
        ("leaf1 172.16.2.0/24 --vrf el-red", "is a prefix; give one address in it, such as 172.16.2.1"),
        ("leaf1 Leaf2", "did you mean its loopback, 10.0.0.12"),
        ("leaf1 10.0.0.1200", "neither an IP address nor a MAC"),
    ],
)
def test_what_does_not_exist_gets_the_nearest_match(db, line, hint):
    result = run(db, f"CHG {line}")
    assert result.exit_code == 2
    assert hint in result.output


def test_tenants_that_share_a_tunnel_interface_keep_to_their_own_vni():
    staged = window("quiet")
    red = next(row for row in staged.after.rows("leaf1", VNIS) if row.type == "l3")
    staged = staged.add("leaf1 leaf2", VNIS, changed(red, vni=40000, vrf="blue"))
    _, after = traced(staged, "leaf1", "172.16.2.1", TENANT)
    assert (after.outcome, after.branches[0].hops[0].vni) == ("delivered", red.vni)


def test_a_static_route_with_no_gateway_reaches_only_the_neighbours_own_addresses():
    def by_port(port):
        route = Route("default", "10.0.0.12/32", "static", next_hops=(NextHop(port),))
        return traced(with_route(window("quiet"), "spine1", route), "leaf3", "10.0.0.12")[1].outcome

    assert (by_port("swp1"), by_port("swp2")) == ("partial", "delivered")


def test_a_discard_default_route_also_takes_an_address_that_another_vrf_knows():
    staged = discarding(with_default_route(window("quiet")), "leaf1", "0.0.0.0/0", TENANT)
    staged = routed_like(staged, "leaf2", "0.0.0.0/0", "172.16.1.0/24")
    assert [side.outcome for side in traced(staged, "leaf1", "10.0.0.13", TENANT)] == ["outside", "dropped"]


@pytest.mark.parametrize("address", ["10.0.0.12/32", " 10.0.0.12 ", ip_address("10.0.0.12")])
def test_an_address_in_any_spelling(db, address):
    assert snapval.trace("ONLY", "leaf1", address, db=db).before.paths == BOTH_SPINES


def test_a_tunnel_names_the_spine_that_was_not_read():
    _, after = traced(window("quiet").unreachable("spine2"), "leaf1", "172.16.2.1", TENANT)
    assert after.branches[0].reason == "unknown: the tables of spine2 were not read"


def bridged(staged, leaf, vni, mac):
    return to_mac(Fabric.pair(staged.before, staged.after)[1], leaf, vni, mac)


def test_a_vtep_that_withdrew_its_ethernet_segment_takes_no_share():
    def last_devices(staged):
        return {path[-1] for path in bridged(staged, "leaf3", 100010, "02:aa:00:00:10:01").paths}

    staged = window("multihoming_quiet")
    assert last_devices(staged) == {"leaf1", "leaf2"}
    assert last_devices(staged.drop("*", EVPN_ROUTES, type=1, tag=0xFFFFFFFF, vtep="10.0.0.11")) == {"leaf2"}


@pytest.mark.parametrize(
    ("device", "ports", "values", "outcome"),
    [
        ("leaf2", ["swp1"], {"stp_state": "disabled"}, "dropped"),
        ("leaf2", ["vni10010"], {"stp_state": "disabled"}, "dropped"),
        ("leaf1", ["vni10010"], {"stp_state": "blocking"}, "dropped"),
        ("leaf2", ["swp1", "vni10010"], {"restrictions": ("isolated",)}, "dropped"),
        ("leaf2", ["swp1"], {"restrictions": ("isolated",)}, "delivered"),
    ],
)
def test_a_bridge_port_that_passes_no_frames(device, ports, values, outcome):
    staged = window("quiet").set(device, INTERFACES, {"name": lambda name: name in ports}, **values)
    assert bridged(staged, "leaf1", 10010, "02:aa:00:00:10:02").outcome == outcome
