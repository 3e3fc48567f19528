"""The border check and the statements that name a peer, on recorded windows with rows edited."""

import pytest

from snapval.errors import InputError
from snapval.fabric import Fabric
from snapval.plan.stages import stages
from snapval.platforms.outside_peers import borders
from snapval.state import ADVERTISED, BGP, BORDER_PEERS, Advertisement
from snapval.state.border import MOST_LISTED
from tests.judging import Staged, changed, lines, titles, window
from tests.plan.test_drains import typed

TENANT_PEER = "198.51.100.2"
VOLATILE = ("prefixes 100.64.0.0/16",)


def quiet():
    staged = window("border_leak")
    return Staged(staged.before, staged.before, staged.inventory)


def sent(staged, prefix, side="after", **values):
    return staged.set("leaf4", ADVERTISED, {"peer": TENANT_PEER, "prefix": prefix}, side, **values)


def unintended(staged, *plan):
    return titles(staged.judge(*plan), "unintended")


@pytest.mark.parametrize(
    ("values", "wording"),
    [
        ({"as_path": "65104 65199 65101"}, "an AS path that is longer by 1"),
        ({"as_path": "65199 64512"}, "another AS path"),
        ({"med": 50}, "MED 50, not 0"),
        ({"next_hop": "198.51.100.77"}, "next hop 198.51.100.77, not self"),
        ({"communities": ("RT:65000:50001", "no-export")}, "communities no-export added"),
    ],
)
def test_each_attribute_is_compared(values, wording):
    assert unintended(sent(quiet(), "172.16.1.0/24", **values)) == [
        f"leaf4 now advertises prefix 172.16.1.0/24 in vrf red to isp1 with {wording}"
    ]


def test_a_tie_break_inside_the_fabric_is_no_change():
    assert lines(sent(quiet(), "172.16.1.0/24", as_path="65199 65102").judge()) == []


def test_a_route_that_the_peer_itself_offers_may_be_sent_back_or_not():
    by_another_way = Advertisement("red", TENANT_PEER, "ipv4", "100.64.1.0/24", as_path="64998")
    assert lines(quiet().add("leaf4", ADVERTISED, by_another_way).judge()) == []


def test_a_forgotten_prefix_is_an_outage_unless_a_shorter_one_covers_it():
    staged = quiet().drop("leaf4", ADVERTISED, peer=TENANT_PEER, prefix="172.16.1.0/24")
    assert [each.severity for each in staged.judge().findings] == ["outage"]
    aggregate = Advertisement("red", TENANT_PEER, "ipv4", "172.16.0.0/16")
    assert [each.severity for each in staged.add("leaf4", ADVERTISED, aggregate, side="both").judge().findings] == [
        "degraded"
    ]


def test_evpn_routes_are_compared_whatever_their_rd():
    def renumbered(rows):
        return [changed(row, rd=f"{row.rd}0") if row.rd else row for row in rows]

    staged = quiet().rows("leaf4", ADVERTISED, renumbered)
    assert lines(staged.judge()) == []
    assert unintended(staged.drop("leaf4", ADVERTISED, family="evpn", prefix="172.16.1.0/24")) == [
        "leaf4 no longer advertises EVPN route 172.16.1.0/24 to isp1"
    ]


def test_a_restart_does_not_excuse_a_leak():
    leaked = Advertisement("red", TENANT_PEER, "ipv4", "172.20.1.0/24", as_path="65199 65101")
    assert unintended(window("border_spine_restart").add("leaf4", ADVERTISED, leaked), "restart spine1") == [
        "leaf4 now advertises prefix 172.20.1.0/24 in vrf red to isp1"
    ]


def test_above_the_limit_counts_are_compared_and_the_report_says_so():
    staged = quiet().set("leaf4", BGP, {"peer": TENANT_PEER}, sent_by_family=(("ipv4", 900_000),))
    staged = staged.set("leaf4", BORDER_PEERS, {"peer": TENANT_PEER}, listed=False)
    result = staged.drop("leaf4", ADVERTISED, peer=TENANT_PEER).judge()
    assert lines(result) == ["unintended: leaf4 advertises 900,000 prefixes to isp1, and no longer 4"]
    assert any("only counts were compared" in each.reason for each in result.not_checked)


def asked(staged, left_out=()):
    found = borders(staged.inventory.devices, staged.after, left_out)
    return {(device.name, each.peer, each.family): each.fetch for device in found for each in device.border}


def test_only_outside_peers_are_asked_about_and_only_within_the_limit():
    everything = asked(quiet())
    assert {peer for _, peer, _ in everything} == {"198.51.100.0", TENANT_PEER, "2001:db8:ffff::"}
    assert asked(window("quiet")) == {}
    assert asked(quiet().without("spine1", "spine2"), ["spine1", "spine2"]) == everything
    large = quiet().set("leaf4", BGP, {"peer": TENANT_PEER}, sent_by_family=(("ipv4", MOST_LISTED + 1),))
    assert asked(large) == {**everything, ("leaf4", TENANT_PEER, "ipv4"): False}


@pytest.mark.parametrize("name", ["border_filter_and_churn", "border_soft_filter_and_churn_frr10"])
def test_our_filter_is_told_from_the_peers_churn(name):
    staged = window(name).with_inventory(volatile=VOLATILE)
    assert unintended(staged, "configure leaf4") == [
        "leaf4 now filters out prefix 100.64.5.0/24 in vrf default and red from isp1: prefix-list ISP changed on leaf4"
    ]
    assert staged.judge("configure leaf4", "withdraw 100.64.5.0/24 from isp1").verdict == "pass"


def test_a_changed_filter_that_cannot_be_evaluated_is_not_taken_for_churn():
    staged = window("border_filter_and_churn").with_inventory(volatile=VOLATILE)
    staged = staged.set("leaf4", BGP, {"peer": TENANT_PEER}, policies=("ipv4 in route-map IN",))
    staged = typed(staged, "leaf4", "route-map IN deny 10\n match community BAD\nroute-map IN permit 20\n")
    findings = staged.judge("configure leaf4").of_class("unintended")
    said = " ".join(each.title for finding in findings for each in (finding, *finding.effects))
    assert "leaf4 no longer accepts prefixes 100.64.1.0/24 and 100.64.5.0/24" in said


def test_a_withdrawal_from_a_peer_does_not_take_the_session_out_of_the_forecast():
    staged = quiet()
    plan = staged.plan("withdraw 172.16.2.0/24 from isp1")
    assert [stage.out for stage in stages(plan, Fabric(staged.before))] == [()]


def test_a_statement_that_names_a_peer_is_a_promise():
    assert titles(quiet().judge("announce 172.20.1.0/24 vrf red to isp1"), "missing") == [
        "Not done: leaf4 does not advertise 172.20.1.0/24 to isp1"
    ]
    assert titles(quiet().judge("withdraw 100.64.5.0/24 from isp1"), "missing") == [
        "Not done: leaf4 still learns 100.64.5.0/24 from isp1"
    ]
    counted = quiet().set("leaf4", BORDER_PEERS, {}, listed=False)
    assert counted.judge("announce 172.20.1.0/24 vrf red to isp1").verdict == "inconclusive"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("reset peer isp2 on leaf4", "no BGP peer 'isp2' on leaf4.*isp1"),
        ("announce 10.9.0.0/16 to spine1", "spine1 is in the inventory"),
        ("withdraw 10.9.0.0/16 from isp1", "neither advertised to isp1 nor learned"),
    ],
)
def test_a_statement_that_names_nothing_is_refused(statement, message):
    with pytest.raises(InputError, match=message):
        quiet().plan(statement)


def test_a_peer_that_returns_is_held_against_its_old_policy():
    def returning(name):
        return window(name).set("leaf4", BGP, {"peer": TENANT_PEER}, side="before", state="active", families=())

    def of_the_border(name):
        return [each.title for each in returning(name).judge("configure leaf4").findings if each.check == "border"]

    [leak] = of_the_border("border_leak")
    assert "172.20.1.0/24 and 172.20.2.0/24 in vrf red to isp1, which its policy did not allow before" in leak
    [forgotten] = of_the_border("border_forgotten_frr10")
    assert "does not advertise prefix 172.16.1.0/24" in forgotten
    assert of_the_border("border_peer_reset") == []
    [tagged] = of_the_border("border_community")
    assert "to isp1, and its policy sets other communities than before: route-map TO-ISP changed" in tagged


def with_a_new_peer(*leaked):
    def twins(rows):
        return [*rows, *(changed(row, peer="198.51.100.6") for row in rows if row.peer == TENANT_PEER)]

    staged = quiet().rows("leaf4", BGP, twins).rows("leaf4", BORDER_PEERS, twins).rows("leaf4", ADVERTISED, twins)
    sample = next(row for row in staged.after.rows("leaf4", ADVERTISED) if row.peer == "198.51.100.6")
    return staged.add("leaf4", ADVERTISED, *(changed(sample, prefix=each) for each in leaked))


@pytest.mark.parametrize(
    ("values", "what"),
    [({"communities": ()}, "communities"), ({"as_path": "1 1 1 1 1"}, "AS path lengths"), ({"med": 50}, "MEDs")],
)
def test_a_new_peer_is_sent_the_attributes_of_its_twins(values, what):
    staged = with_a_new_peer().set("leaf4", ADVERTISED, {"peer": "198.51.100.6", "prefix": "172.16.1.0/24"}, **values)
    plan = "add peer 198.51.100.6 vrf red on leaf4"
    assert unintended(staged, plan) == [
        f"leaf4 advertises prefix 172.16.1.0/24 in vrf red to its new peer isp1 with other {what} than to the rest "
        "of AS 64999"
    ]
    assert staged.judge(plan, "allow border on leaf4 because it is a backup").verdict == "pass"


def test_a_new_peer_is_held_against_the_others():
    plan = "add peer 198.51.100.6 vrf red on leaf4"
    assert with_a_new_peer().judge(plan).verdict == "pass"
    assert unintended(with_a_new_peer("172.20.1.0/24"), plan) == [
        "leaf4 advertises prefix 172.20.1.0/24 in vrf red to its new peer isp1, and to no other peer of AS 64999"
    ]


def test_a_filtered_prefix_that_the_peers_default_route_carries_is_no_outage():
    [finding] = window("border_filter_and_churn").with_inventory(volatile=VOLATILE).judge().of_class("unintended")
    assert finding.severity == "degraded"


def test_a_withdrawal_from_a_peer_covers_the_prefix_as_an_evpn_route():
    everywhere, in_red = "withdraw 172.16.1.0/24 from isp1", "withdraw 172.16.1.0/24 vrf red from isp1"
    assert quiet().drop("leaf4", ADVERTISED, prefix="172.16.1.0/24").judge(everywhere).verdict == "pass"
    left_in_evpn = quiet().drop("leaf4", ADVERTISED, prefix="172.16.1.0/24", family="ipv4")
    assert [line for line in lines(left_in_evpn.judge(everywhere)) if not line.startswith("intended")] == [
        "missing: Not done: leaf4 still advertises 172.16.1.0/24 to isp1, over session leaf4:198.51.100.0"
    ]
    assert left_in_evpn.judge(in_red).verdict == "pass"
