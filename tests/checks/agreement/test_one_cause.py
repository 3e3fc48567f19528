"""One mistake is one finding, and harmless planned work is none."""

import pytest

from snapval.checks.agreement.version import Version
from snapval.errors import InputError
from snapval.plugins.named import configured
from snapval.state import BGP, CONFIG, INTERFACES, SYSTEM, VNIS, ConfigEntry, Status
from tests.checks.agreement.staging import effects, found
from tests.judging import lines, titles, window


@pytest.fixture
def quiet():
    return window("quiet")


def test_a_family_switched_off_on_many_sessions(quiet):
    staged = quiet.set("spine1", BGP, {}, families=("ipv4",), configured_families=("ipv4",))
    staged = staged.set("leaf1 leaf2 leaf3 leaf4", BGP, {"peer": "swp51"}, families=("ipv4",))
    sessions = "4 BGP sessions (leaf1:swp51 - spine1:swp1, ...)"
    assert found(staged) == [f"EVPN is enabled at one end only of {sessions}: not on spine1"]
    assert lines(staged.judge()) == [f"unintended: EVPN was switched off on spine1 for {sessions}"]


def test_a_spine_none_of_whose_sessions_works(quiet):
    staged = quiet.set("spine1", BGP, {}, state="idle")
    (title,) = found(staged.set("leaf1 leaf2 leaf3 leaf4", BGP, {"peer": "swp51"}, state="idle"))
    assert title.startswith("spine1 has no working BGP session: 4 sessions")


def test_a_spine_that_was_dead_all_along():
    dead = window("spine_down")
    result = type(dead)(dead.after, dead.after, dead.inventory).judge()
    (title,) = titles(result, "preexisting")
    assert title.startswith("spine1 is down")
    assert any("no link" in each for each in effects(result))


def test_a_borrowed_vtep_address_explains_the_short_flood_list(quiet):
    staged = quiet.set("leaf2", INTERFACES, {"name": "lo"}, addresses=("10.0.0.11/32", "10.0.0.12/32"))
    staged = staged.set("leaf2", VNIS, {"type": "l2"}, remote_vteps=("10.0.0.13", "10.0.0.14"))
    assert found(staged) == ["Duplicate address 10.0.0.11 on leaf1:lo and leaf2:lo"]


def test_a_fault_is_not_resolved_by_losing_sight_of_those_it_disagreed_with(quiet):
    skewed = quiet.set("leaf1", SYSTEM, {}, side="both", version="9.1")
    assert titles(skewed.judge(), "preexisting")
    assert titles(skewed.lacking("leaf2 leaf3 leaf4", SYSTEM, Status.FAILED).judge(), "resolved") == []


def test_a_new_device_may_come_with_another_version_unless_one_is_set():
    staged = window("leaf_added").set("leaf5", SYSTEM, {}, version="9.1")
    result = staged.judge("add device leaf5")
    assert result.verdict == "pass"
    assert any("The version on leaf5 is 9.1" in each for each in effects(result))
    assert staged.with_options("version", equals="8.4.4").judge("add device leaf5").verdict == "fail"


def test_a_version_that_is_set_is_not_met_by_a_misspelling_or_by_silence(quiet):
    with pytest.raises(InputError, match="did you mean 'cumulus'"):
        configured(Version, {"at_least": {"cumulos": "5.9"}})
    silent = quiet.set("leaf1", SYSTEM, {}, version=None).with_options("version", at_least="8")
    assert lines(silent.health()) == ["unverified: The version on leaf1 is not known, and so not verified"]


def test_timers_may_be_edited_at_one_end_as_planned(quiet):
    staged = quiet.set("leaf2", BGP, {}, configured_hold_time=30)
    staged = staged.add("leaf2", CONFIG, ConfigEntry(("router bgp 65102",), "neighbor fabric timers 3 30"))
    assert [finding.check for finding in staged.judge().findings] == ["bgp-settings"]
    assert staged.judge("configure leaf2").verdict == "pass"
