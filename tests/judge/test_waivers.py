from datetime import UTC, datetime

from snapval.judgement import Acceptance, apply_waivers
from snapval.reports.page import render_html
from snapval.reports.wording import amendments
from snapval.result import Waiver
from snapval.state import CONFIG, INTERFACES, ConfigEntry
from tests.judging import window


def accepting(judgement, reason="known"):
    [finding] = judgement.result.of_class("unintended", "missing")
    waiver = Waiver(finding.id, "netops", datetime.now(UTC), reason, title=finding.title)
    return [Acceptance(waiver, finding.severity, judgement.marks[finding.id])]


def test_a_waiver_passes_the_change_and_keeps_the_verdict_without_it():
    judgement = window("uplink_down").judgement()
    result = apply_waivers(judgement, accepting(judgement))
    assert (result.verdict, result.verdict_as_planned) == ("pass", "fail")
    assert result.findings[0].waiver.reason == "known"


def test_a_waiver_covers_only_its_own_finding():
    waivers = accepting(window("uplink_down").judgement())
    worse = window("uplink_down").set("leaf2", INTERFACES, {"name": "swp1"}, mtu=1400)
    assert apply_waivers(worse.judgement(), waivers).verdict == "fail"


def test_a_waiver_lapses_when_the_link_flaps_again():
    once = window("restart_plus_flap")
    twice = once.set("leaf3", INTERFACES, {"name": "swp52"}, carrier_changes=6)
    result = apply_waivers(twice.judgement("restart spine1"), accepting(once.judgement("restart spine1")))
    assert result.verdict == "fail"
    assert result.waivers[0].lapsed


def test_a_waiver_of_missing_work_lapses_when_more_is_missing():
    waivers = accepting(window("vni_added").judgement("add vni 10040 on leaf*"))
    assert apply_waivers(window("vni_added").judgement("add vni 10040 on leaf*"), waivers).verdict == "pass"
    assert apply_waivers(window("quiet").judgement("add vni 10040 on leaf*"), waivers).verdict == "fail"


def test_a_waiver_of_a_diff_covers_it_on_every_device_and_no_other_line():
    default = ConfigEntry((), "no ipv6 forwarding")
    waivers = accepting(window("quiet").add("spine1", CONFIG, default).judgement())
    everywhere = window("quiet").add("*", CONFIG, default)
    assert apply_waivers(everywhere.judgement(), waivers).verdict == "pass"
    more = everywhere.add("leaf1", CONFIG, ConfigEntry((), "no ip forwarding"))
    assert apply_waivers(more.judgement(), waivers).verdict == "fail"


def test_an_id_is_the_same_whatever_else_happened():
    alone = window("uplink_down").judge().findings[0]
    among_others = window("uplink_down").unreachable("leaf4").add("leaf2", CONFIG, ConfigEntry((), "x")).judge()
    assert [finding.id for finding in among_others.findings if finding.title == alone.title] == [alone.id]


def test_a_second_waiver_leaves_the_first_on_record():
    once = window("restart_plus_flap")
    twice = once.set("leaf3", INTERFACES, {"name": "swp52"}, carrier_changes=6).judgement("restart spine1")
    result = apply_waivers(twice, [*accepting(once.judgement("restart spine1"), "once"), *accepting(twice, "twice")])
    assert (result.verdict, result.findings[0].waiver.reason) == ("pass", "twice")
    first, second = amendments(result)
    assert first.endswith("once (A later waiver replaced it.)")
    assert second.endswith("twice")


def test_a_waiver_names_its_finding_after_that_has_gone():
    result = apply_waivers(window("quiet").judgement(), accepting(window("uplink_down").judgement()))
    for report in (amendments(result)[0], render_html(result)):
        assert "Link leaf1:swp51 - spine1:swp1 was shut" in report
        assert "The finding has gone" in report
