"""Whole NX-OS fabrics, with iBGP through route reflectors over OSPF, as captured and with rows edited."""

import pytest

from snapval.fabric import Fabric
from snapval.fabric.pairs import twins
from snapval.fabric.tiers import tiers
from snapval.state import (
    BGP,
    CONFIG,
    EVPN_ROUTES,
    INTERFACES,
    LLDP,
    MLAG,
    ROUTES,
    SYSTEM,
    VNIS,
    NextHop,
)
from tests.judging import changed, lines
from tests.platforms.nxos.fabrics import fabric
from tests.platforms.test_frr_corpus import pytestmark  # noqa: F401

LEAVES = ("leaf01", "leaf02", "leaf03", "leaf04", "exit01", "exit02")
SPINES = ("spine01", "spine02")


@pytest.fixture(scope="module")
def clos():
    """Its source did not capture the EVPN tables, so they are staged as empty."""
    return fabric("suzieq-nxos-fabric-").rows("*", EVPN_ROUTES, lambda rows: [], side="both")


def news(result):
    return [line for line in lines(result) if not line.startswith("preexisting")]


def test_the_graph(clos):
    graph = Fabric(clos.before)
    cables = {(str(port), str(far)) for port, far in graph.cables.items()}
    assert cables >= {
        (f"{leaf}:Ethernet1/{up}", f"{spine}:Ethernet1/{down}")
        for down, leaf in enumerate(LEAVES, 1)
        for up, spine in enumerate(SPINES, 1)
    }
    paired = {peering.nodes for peering in map(graph.peering, graph.sessions) if len(peering.ends) == 2}
    assert paired == {(leaf, spine) for leaf in LEAVES for spine in SPINES}
    assert [tiers(graph)[name] for name in (*LEAVES, *SPINES)] == [0] * 6 + [1] * 2
    assert (twins(graph)["leaf01"], twins(graph)["leaf03"]) == ({"leaf02"}, {"leaf04"})


def test_it_passes_against_itself_but_not_while_evpn_is_unseen(clos):
    assert (clos.judge().verdict, news(clos.judge())) == ("pass", [])
    captured = fabric("suzieq-nxos-fabric-").judge()
    assert captured.verdict == "inconclusive"
    assert all("did not give evpn_routes" in line for line in news(captured))


@pytest.mark.parametrize(
    ("table", "where", "title"),
    [
        (BGP, {"peer": "10.0.0.21"}, "BGP session leaf01:10.0.0.21 - spine01:10.0.0.11 was removed"),
        (ROUTES, {"prefix": "10.0.0.134/32"}, "leaf01 lost the path via spine01 and spine02 to route 10.0.0.134/32"),
        (ROUTES, {"prefix": "172.16.2.0/24"}, "leaf01 lost the path via leaf03/leaf04 to route 172.16.2.0/24"),
        (VNIS, {"vni": 10}, "VNI 10 is gone from leaf01"),
    ],
)
def test_one_row_edited_out_is_one_finding(clos, table, where, title):
    assert news(clos.drop("leaf01", table, **where).judge()) == [f"unintended: {title}"]


def rebooted(window, device, router_id):
    return window.set(device, SYSTEM, {}, uptime=300).set("*", BGP, {"peer": router_id}, times_established=2)


def without_hop(port):
    def edit(rows):
        left = [(row, tuple(hop for hop in row.next_hops if hop.interface != port)) for row in rows]
        return [changed(row, next_hops=hops or row.next_hops) for row, hops in left]

    return edit


def test_restart(clos):
    swapped = clos.set("leaf01", MLAG, {}, role="secondary").set("leaf02", MLAG, {}, role="primary")
    done = rebooted(swapped, "leaf01", "10.0.0.11")
    assert news(done.judge("restart leaf01")) == ["intended: leaf01 rebooted"]
    assert news(done.judge()) == ["unintended: leaf01 rebooted"]
    assert news(clos.judge("restart leaf01")) == ["missing: Not done: leaf01 did not restart"]


def test_shut(clos):
    port, own = {"name": "Ethernet1/1"}, {"prefix": lambda prefix: prefix in ("10.0.0.11/32", "10.0.0.201/32")}
    done = (
        clos.set("leaf01 spine01", INTERFACES, port, oper="down", speed=None)
        .set("leaf01", INTERFACES, port, admin="down")
        .drop("leaf01", CONFIG, block=("interface Ethernet1/1",), line="no shutdown")
        .drop("leaf01 spine01", LLDP, port="Ethernet1/1")
        .rows("leaf01 spine01", ROUTES, without_hop("Ethernet1/1"))
        .set("leaf01", ROUTES, {"prefix": "10.0.0.21/32"}, next_hops=(NextHop("Ethernet1/2", "10.0.0.22"),))
        .set("spine01", ROUTES, own, next_hops=(NextHop("Ethernet1/2", "10.0.0.12"),))
        .set(" ".join(LEAVES[1:]), ROUTES, own, next_hops=(NextHop("Ethernet1/2", "10.0.0.22"),))
    )
    link = "Link leaf01:Ethernet1/1 - spine01:Ethernet1/1"
    assert news(done.judge("shut leaf01:Eth1/1")) == [f"intended: {link} is down"]
    assert news(done.judge()) == [f"unintended: {link} was shut on leaf01"]


def test_a_single_vtep_with_its_evpn_table():
    vtep = fabric("batfish-l2vni-")
    assert vtep.judge().verdict == "pass"
    result = vtep.drop("NX-1", EVPN_ROUTES, type=3, rd="2.2.2.2:32787").judge()
    assert news(result) == ["unintended: 2.2.2.2 withdrew EVPN route type-3 2.2.2.2 for 65001:5020"]
