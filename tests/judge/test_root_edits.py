"""An edit and the harm that it did are one finding. The windows were recorded from the lab."""

import pytest

from snapval.platforms.config_text import config_entries
from snapval.reports.wording import harm
from snapval.state import BGP, CONFIG, ROUTES, BgpSession, ConfigEntry
from tests.forwarding.staging import discarding, routed_like
from tests.judging import changed, titles, window

WINDOWS = {
    "filter_inbound": ("leaf3", "leaf3 can no longer reach 5 ", "route-map FABRIC-IN changed on leaf3", 5),
    "filter_outbound": ("spines", "leaf3 can no longer reach", "route-map TO-LEAF3 changed on spine1 and spine2", 10),
    "prefix_list_edited": ("leaf3", "leaf3 can no longer reach", "prefix-list LOOPBACKS changed on leaf3", 1),
    "next_hop_rewritten": ("leaf2", "leaf1, leaf3 and leaf4 can no longer reach", "route-map NH changed on leaf2", 4),
    "vtep_blackholed": ("leaf2", "Traffic to VTEP 10.0.0.14", "static route 10.0.0.14/32 changed on leaf2", 1),
    "default_discarded": ("leaf1", "Traffic to prefix 0.0.0.0/0", "static route 0.0.0.0/0 changed on leaf1", 1),
    "forwarding_off": ("spine1", "Traffic to 4 VTEPs", "IP forwarding is off", 1),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_the_harm_and_the_edit_are_one_finding_with_or_without_configure(name):
    devices, opening, ending, changed_lines = WINDOWS[name]
    [planned] = window(name).judge(f"configure {devices}").of_class("unintended")
    assert planned.title.startswith(opening)
    assert planned.title.endswith(ending)
    assert (planned.severity, len(planned.config)) == ("outage", changed_lines)
    unplanned, *rest = window(name).judge().of_class("unintended")
    assert (unplanned.id, unplanned.title, unplanned.config) == (planned.id, planned.title, planned.config)
    assert [line.text for each in rest for line in each.config] == (
        ["ip prefix-list UNUSED seq 5 permit 10.9.0.0/16"] if name == "prefix_list_edited" else []
    )


def test_an_edit_that_shows_in_evpn_and_in_a_tenants_routes_is_one_finding():
    [finding] = window("leaf_prepending").judge().findings
    assert finding.title.endswith("172.20.2.0/24: route-map DRAIN changed on leaf4")


def test_no_harm_is_said_only_of_a_device_whose_decisions_did_not_change():
    result = window("prefix_list_edited").add("leaf1", CONFIG, ConfigEntry((), "log syslog")).judge()
    outage, *edits = result.findings
    assert {each.devices: harm(result, each) for each in edits} == {
        ("leaf1",): "no harm seen",
        ("leaf3",): f"may be related to finding {outage.id} ({outage.title})",
    }
    result = window("prepending_removed").judge()
    assert [harm(result, each) for each in result.findings] == ["routing changed, but no loss was seen"]


EOS = """
ip prefix-list LOOPBACKS
   seq 10 permit 10.0.0.0/24 ge 32
   {}
route-map IN permit 10
   match ip address prefix-list LOOPBACKS
router bgp 65103
   neighbor swp51 peer group SPINES
   neighbor swp52 peer group SPINES
   neighbor SPINES route-map IN in
"""
NXOS = """
ip community-list standard KEEP seq 10 permit 65000:1
{}
route-map IN permit 10
  match community KEEP
router bgp 65103
  template peer SPINES
    address-family ipv4 unicast
      route-map IN in
  neighbor swp51
    inherit peer SPINES
  neighbor swp52
    inherit peer SPINES
"""
JUNOS = """
policy-options
  prefix-list BLOCKED
    {}
  policy-statement INNER
    term 1
      from
        prefix-list BLOCKED
      then reject
  policy-statement OUTER
    from policy INNER
protocols
  bgp
    group SPINES
      import [ FIRST OUTER ]
      neighbor swp51
      neighbor swp52
"""
FRR = "router bgp 65103\n address-family {}"


def edited(before, after):
    staged = window("prefix_list_edited")
    for side, text in (("before", before), ("after", after)):
        staged = staged.rows("leaf3", CONFIG, lambda _, text=text: list(config_entries(text)), side)
    return staged


@pytest.mark.parametrize(
    ("text", "line", "name"),
    [
        (EOS, "seq 5 deny 10.0.0.12/32", "prefix-list LOOPBACKS"),
        (NXOS, "ip community-list standard KEEP seq 5 deny 65000:2", "community-list KEEP"),
        (JUNOS, "10.0.0.12/32", "prefix-list BLOCKED"),
        (FRR.format("ipv4 unicast\n  {}"), "table-map FIB", "table-map"),
    ],
    ids=["eos", "nxos", "junos", "frr"],
)
def test_names_are_followed_in_each_vendors_words(text, line, name):
    [finding] = edited(text.format(""), text.format(line)).judge().findings
    assert finding.title.endswith(f": {name} changed on leaf3")
    assert [each.text for each in finding.config] == [line]


@pytest.mark.parametrize(
    "line",
    [
        "ipv6 unicast\n  neighbor swp51 route-map IN in",
        "ipv4 unicast\n  neighbor 198.51.100.1 route-map IN in",
        "ipv4 unicast\n  neighbor swp51 route-map OUT out",
        "ipv4 unicast\n  network 10.7.0.0/24",
    ],
)
def test_an_edit_for_another_family_peer_direction_or_prefix_is_not_blamed(line):
    result = edited(FRR.format(line.splitlines()[0]), FRR.format(line)).judge("configure leaf3")
    assert [each.config for each in result.of_class("unintended")] == [()]


def test_a_filter_that_sends_an_outside_peer_fewer_prefixes_is_found():
    peer = BgpSession("default", "198.51.100.1", "established", families=("ipv4",), prefixes_sent=6)
    staged = window("quiet").add("leaf4", BGP, peer, side="both")
    staged = staged.set("leaf4", BGP, {"peer": peer.peer}, prefixes_sent=5)
    assert staged.judge().verdict == "pass"
    line = f"neighbor {peer.peer} prefix-list ISP out"
    staged = staged.add("leaf4", CONFIG, ConfigEntry(("router bgp 65104",), line))
    [title] = titles(staged.judge("configure leaf4"), "unintended")
    assert title.startswith("leaf4 advertises 5 prefixes to ")
    assert title.endswith("prefix-list ISP changed on leaf4")


def test_a_lost_route_is_no_outage_while_a_shorter_one_delivers_the_traffic():
    staged = discarding(window("quiet"), "leaf2", "10.8.1.0/24", side="both")
    for device in ("spine1", "spine2", "leaf1", "leaf3", "leaf4"):
        staged = routed_like(staged, device, "10.8.1.0/24", "10.0.0.12/32", "both")
    staged = staged.drop("leaf1", ROUTES, prefix="10.8.1.0/24")
    assert [each.severity for each in staged.judge().findings] == ["outage"]
    staged = routed_like(staged, "leaf1", "10.8.0.0/16", "10.0.0.12/32", "both")
    assert [each.severity for each in staged.judge().of_class("unintended")] == ["degraded"]


def test_leaves_that_stop_using_ecmp_are_blamed_for_the_spine_that_is_left_idle():
    staged = window("spine_avoided_by_leaves")
    for leaf in ("leaf1", "leaf2", "leaf3", "leaf4"):
        rows = [*staged.before.rows(leaf, CONFIG), ConfigEntry(("router bgp 65100",), "maximum-paths 1")]
        staged = staged.rows(leaf, CONFIG, lambda _, rows=rows: rows)
    [title] = titles(staged.judge("configure leaves"), "unintended")
    assert title.startswith("spine1 is drained: no traffic goes through it; maximum-paths changed on leaf1")


def test_an_aggregate_and_the_paths_that_it_suppresses_are_one_finding():
    def via_spine2(rows):
        def narrowed(row):
            return changed(row, next_hops=tuple(hop for hop in row.next_hops if hop.interface == "swp52"))

        return [narrowed(row) if row.prefix == "10.0.0.12/32" else row for row in rows]

    block = ("router bgp 65199", "address-family ipv4 unicast")
    staged = window("quiet").add("spine1", CONFIG, ConfigEntry(block, "aggregate-address 10.0.0.0/24 summary-only"))
    [finding] = staged.rows("leaf1 leaf3 leaf4", ROUTES, via_spine2).judge().findings
    assert finding.title.endswith("10.0.0.12/32: aggregate-address 10.0.0.0/24 changed on spine1")
