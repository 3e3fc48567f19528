"""An iBGP overlay whose reflectors accept their clients dynamically, over OSPF. The edits are model-labelled."""

import pytest

from snapval.checks.readiness import Readiness
from snapval.fabric import Fabric
from snapval.state import BGP, CONFIG, EVPN_ROUTES, ROUTES, ConfigEntry
from tests.judging import changed, lines
from tests.platforms import test_frr_corpus
from tests.platforms.nxos.fabrics import fabric as captured

pytestmark = test_frr_corpus.pytestmark

LEAF, SPINE = "10.0.0.11", "10.0.0.21"
SESSION = f"BGP session leaf01:{SPINE} - spine01:{LEAF}"


@pytest.fixture(scope="module")
def fabric():
    return captured("suzieq-nxos-fabric-").rows("*", EVPN_ROUTES, list, "both")


def news(window):
    return [line for line in lines(window.judge()) if not line.startswith("preexisting")]


def test_a_client_that_the_reflector_forgets_went_down_and_was_not_removed(fabric):
    window = fabric.set("leaf01", BGP, {"peer": SPINE}, state="idle").drop("spine01", BGP, peer=LEAF)
    assert news(window) == [f"unintended: {SESSION} went down"]
    assert news(window.backwards()) == [f"resolved: {SESSION} came up"]
    named = window.add("spine01", CONFIG, ConfigEntry(("router bgp 64520",), f"neighbor {LEAF}"), side="both")
    assert news(named) == [f"unintended: {SESSION} was removed"]


def test_a_new_dynamic_client_is_still_a_finding(fabric):
    window = fabric.without("leaf01").drop("spine01", BGP, "before", peer=LEAF)
    assert window.judge().verdict == "fail"


def test_a_link_that_is_up_with_no_adjacency_cannot_take_over(fabric):
    def without(gateway):
        return lambda rows: [
            changed(row, next_hops=tuple(hop for hop in row.next_hops if hop.address != gateway)) for row in rows
        ]

    def against(window):
        found = Readiness().objections(Fabric(window.after), ["spine02"], False)
        return [each.title for each in found if each.unexplained == "unintended"]

    assert against(fabric) == []
    broken = fabric.rows("leaf01", ROUTES, without(SPINE)).rows("spine01", ROUTES, without(LEAF))
    assert against(broken) == ["Taking out spine02 would cut off leaf01: no other path works"]
