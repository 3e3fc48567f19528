"""On the multihoming fabric, whose tenant has IPv4 and IPv6 routes to every VTEP."""

import pytest

from snapval.state import EVPN_NEXT_HOPS, ROUTER_MACS, EvpnNextHop
from tests.faults.samples import samples
from tests.forwarding.staging import TENANT, traced
from tests.judging import titles, window

BEHIND_LEAF3 = {"ipv4": "172.16.13.1", "ipv6": "2001:db8:f13::1"}
OTHER_MAC = "02:00:00:00:00:01"


@pytest.fixture(scope="module")
def healthy():
    staged = window("multihoming_quiet")
    for leaf in ("leaf1", "leaf2", "leaf3"):
        macs = list(staged.after.rows(leaf, ROUTER_MACS))
        rows = [EvpnNextHop(each.vni, each.vtep, family, each.mac) for each in macs for family in BEHIND_LEAF3]
        staged = staged.add(leaf, EVPN_NEXT_HOPS, *rows, side="both")
    return staged


def dropped_families(staged):
    outcomes = {family: traced(staged, "leaf1", address, "RED")[1].outcome for family, address in BEHIND_LEAF3.items()}
    return [family for family, outcome in outcomes.items() if outcome != "delivered"]


def test_a_mapped_address_is_the_ipv6_next_hop_of_its_vtep():
    sample = samples()["frr"]
    [read] = [sample.read(reader) for reader in sample.readers if reader.table is EVPN_NEXT_HOPS]
    assert list(read.rows) == [EvpnNextHop(50001, "10.0.0.12", each, "02:00:00:00:12:99") for each in BEHIND_LEAF3]


def test_nothing_is_reported_while_each_route_has_its_entries(healthy):
    assert (healthy.judge().verdict, dropped_families(healthy)) == ("pass", [])


@pytest.mark.parametrize(
    ("edit", "families"),
    [
        (lambda w: w.drop("leaf1", EVPN_NEXT_HOPS, vtep="10.0.0.13", family="ipv6"), ["ipv6"]),
        (lambda w: w.drop("leaf1", EVPN_NEXT_HOPS, vtep="10.0.0.13", family="ipv4"), ["ipv4"]),
        (
            lambda w: w.set("leaf1", EVPN_NEXT_HOPS, {"vtep": "10.0.0.13"}, router_mac="02:00:00:00:00:01"),
            [*BEHIND_LEAF3],
        ),
        (lambda w: w.drop("leaf1", ROUTER_MACS, vtep="10.0.0.13"), [*BEHIND_LEAF3]),
    ],
)
def test_a_route_that_lacks_either_entry_is_one_outage(healthy, edit, families):
    staged = edit(healthy)
    result = staged.judge()
    assert titles(result, "unintended") == [
        "Router MACs are missing in VNI 104001 in vrf RED on leaf1, so routed traffic is dropped"
    ]
    assert result.findings[0].severity == "outage"
    assert dropped_families(staged) == families


def test_a_router_mac_that_leads_to_another_vtep_is_one_outage():
    staged = window("quiet").set("leaf1", ROUTER_MACS, {"vtep": "10.0.0.13"}, vtep="10.0.0.21")
    [finding] = staged.judge().findings
    assert (finding.check, finding.severity) == ("router-macs", "outage")
    assert [side.outcome for side in traced(staged, "leaf1", "172.16.3.1", TENANT)] == ["delivered", "dropped"]


def test_the_recorded_loss_of_ipv6_next_hops_after_a_planned_shut():
    """In the lab, the tenant's IPv6 packets to and from leaf3 were lost, and all others arrived."""
    staged = window("ipv6_next_hop_lost")
    [finding] = [each for each in staged.judge("shut leaf3:swp51").findings if each.class_ == "unintended"]
    assert (finding.check, finding.severity) == ("router-macs", "outage")
    outcomes = [traced(staged, "leaf1", each, "red")[1].outcome for each in ("172.16.3.1", "fd16:3::1", "fd16:2::1")]
    assert outcomes == ["delivered", "dropped", "delivered"]
