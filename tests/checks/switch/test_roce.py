from dataclasses import replace

import pytest

from snapval.state import CONFIG, ROCE, ROCE_COUNTERS, ConfigEntry, Status
from tests.checks.switch.racks import effects, quiet, rebooted, restarted, wrong
from tests.judging import titles

DISCARDED = "Port leaf1:swp1 discarded lossless traffic for want of buffer, over the threshold of 0"


def odd(devices, how):
    return f"RoCE on {devices} differs from the other switches in {how}"


@pytest.mark.parametrize(
    ("values", "how"),
    [
        ({"mode": "lossy", "pfc_priorities": ()}, "mode (lossy, not lossless)"),
        ({"pfc_priorities": (4,)}, "PFC priorities (4, not 3)"),
        ({"pfc_rx": False}, "PFC receive (no, not yes)"),
        ({"congestion_mode": "red"}, "congestion control (red, not ecn)"),
        ({"ecn_min": 1, "ecn_max": 2}, "ECN minimum (1, not 150000), and in 1 more setting"),
        ({"trust": ("pcp",)}, "trust (pcp, not dscp)"),
        ({"classification": ("3: dscp 24-31", "4: dscp 32")}, "classification (4: dscp 32, not none)"),
        ({"ets": ("3: strict",)}, "ETS (3: strict, not 3: dwrr 50)"),
        ({"exceptions": ("pool",)}, "profile exceptions (pool, not none)"),
        ({"adaptive_routing": True}, "adaptive routing (yes, not no)"),
    ],
)
def test_the_odd_one_out_is_one_finding(values, how):
    assert wrong(quiet().set("leaf1", ROCE, {}, **values).health()) == [odd("leaf1", how)]


def test_switches_that_are_odd_in_the_same_way_are_one_finding_that_can_be_old():
    window = quiet().set("leaf3 spine2", ROCE, {}, "both", ecn_max=9)
    assert odd("leaf3 and spine2", "ECN maximum (9, not 1500000)") in titles(window.judge(), "preexisting")
    assert wrong(window.with_options("roce", same_thresholds="false").health()) == []


def test_across_platforms_only_pfc_and_ecn_must_agree():
    window = quiet().set("spine1", ROCE, {}, ets=("3: strict",), ecn_min=None)
    other = replace(window.after.devices["spine1"], platform="sonic")
    window = replace(window, after=window.after.updated({"spine1": other}))
    assert wrong(window.health()) == []
    assert wrong(window.set("spine1", ROCE, {}, pfc_priorities=(3, 4)).health()) == [
        odd("spine1", "PFC priorities (3, 4, not 3)")
    ]


def test_faults_that_every_switch_shares():
    everywhere = "RoCE on leaf1, leaf2, leaf3 and 3 more"
    assert wrong(quiet().set("*", ROCE, {}, pfc_tx=False).health()) == [f"{everywhere} is lossless, but PFC is off"]
    lossy = quiet().set("*", ROCE, {}, mode="lossy", pfc_priorities=())
    assert wrong(lossy.health()) == []
    assert wrong(lossy.with_options("roce", mode="Lossless").health()) == [f"{everywhere} is lossy, not lossless"]


def test_a_profile_may_be_tuned_if_it_is_tuned_everywhere():
    assert wrong(quiet().set("*", ROCE, {}, exceptions=("pool",)).health()) == []


def test_roce_may_be_off_everywhere_or_nearly_but_not_on_one_switch():
    assert wrong(quiet().drop("*", ROCE).health()) == []
    assert wrong(quiet().drop("leaf2 leaf3 leaf4 spine1 spine2", ROCE).health()) == []
    assert wrong(quiet().drop("spine1", ROCE).health()) == ["RoCE is off on spine1, unlike the other switches"]
    assert wrong(quiet().lacking("spine1", ROCE, Status.UNSUPPORTED).health()) == []


def test_a_restart_excuses_no_setting_and_the_lines_go_with_the_change():
    window = restarted("leaf1").set("leaf1", ROCE, {}, mode="lossy", pfc_priorities=())
    result = window.add("leaf1", CONFIG, ConfigEntry((), "nv set qos roce mode lossy")).judge("restart leaf1")
    assert wrong(result) == ["The RoCE mode of leaf1 changed from lossless to lossy"]
    assert odd("leaf1", "mode (lossy, not lossless)") in effects(result)


def test_a_change_on_all_but_one_switch_is_one_finding():
    result = quiet().set("leaf1 leaf2 leaf3 leaf4 spine1", ROCE, {}, ecn_min=1).judge()
    assert wrong(result) == ["The RoCE ECN minimum of leaf1, leaf2, leaf3 and 2 more changed from 150000 to 1"]
    assert odd("spine2", "ECN minimum (150000, not 1)") in effects(result)


def test_a_new_release_may_tell_more():
    window = restarted("spine1", "2.0").set("spine1", ROCE, {}, "before", adaptive_routing=None)
    assert wrong(window.judge("upgrade spine1")) == []


def test_pauses_and_marks_are_background():
    result = quiet().set("leaf1", ROCE_COUNTERS, {}, pause_sent=10**9, ecn_marked=10**9).judge()
    assert (result.verdict, titles(result, "background")) == ("pass", ["Port leaf1:swp1 paused or marked RoCE traffic"])


def test_discards_count_above_the_threshold_on_a_lossless_switch_and_are_not_waited_for():
    window = quiet().set("leaf1", ROCE_COUNTERS, {}, discards=520)
    judgement = window.judgement()
    assert wrong(judgement.result) == [DISCARDED]
    assert judgement.result.findings[0].id in judgement.over
    assert wrong(window.with_options("roce", discards="20").judge()) == []
    assert wrong(window.set("*", ROCE, {}, "both", mode="lossy").judge()) == []


@pytest.mark.parametrize(("discards", "found"), [(0, []), (7, [DISCARDED]), (500, [DISCARDED])])
def test_a_reboot_counts_from_nought(discards, found):
    window = rebooted(restarted("leaf1"), "leaf1").set("leaf1", ROCE_COUNTERS, {}, pause_sent=0, discards=discards)
    assert wrong(window.judge("restart leaf1")) == found


@pytest.mark.parametrize("side", ["before", "after"])
def test_discards_that_were_given_only_once_are_no_pass(side):
    assert quiet().set("leaf1", ROCE_COUNTERS, {}, side, discards=None).judge().verdict == "inconclusive"


def test_a_port_that_lost_all_its_settings():
    window = quiet().set("leaf1", ROCE, {}, "before", ports=("swp1", "swp2")).set("leaf1", ROCE, {}, ports=("swp2",))
    assert wrong(window.judge()) == ["Port leaf1:swp1 lost all QoS settings"]
    assert wrong(window.health()) == []


@pytest.mark.parametrize(
    ("was", "dropped", "verdict"),
    [(None, 8, "inconclusive"), (None, 7, "pass"), (0, 7, "pass"), (0, 8, "inconclusive")],
)
def test_a_port_that_was_not_asked_about_roce_passes_only_if_it_dropped_nothing_more(was, dropped, verdict):
    window = quiet().set("leaf1", ROCE_COUNTERS, {"port": "swp1"}, "before", discards=was, all_discards=7)
    window = window.set("leaf1", ROCE_COUNTERS, {"port": "swp1"}, discards=None, all_discards=dropped)
    assert window.judge().verdict == verdict


@pytest.mark.parametrize(
    "blind",
    [
        lambda window: window.lacking("leaf1", ROCE_COUNTERS, Status.UNSUPPORTED, "both"),
        lambda window: window.drop("leaf1", ROCE_COUNTERS, "both"),
        lambda window: window.set("leaf1", ROCE_COUNTERS, {}, "both", discards=None),
    ],
    ids=["no table", "no rows", "no discards"],
)
def test_discards_that_were_never_given_are_no_pass_on_a_lossless_switch(blind):
    assert blind(quiet()).judge().verdict == "inconclusive"
    assert blind(quiet()).set("*", ROCE, {}, "both", mode="lossy").judge().verdict == "pass"


def test_counters_that_a_lossy_switch_lacks_are_listed_as_not_checked():
    window = (
        quiet().set("*", ROCE, {}, "both", mode="lossy").lacking("leaf1", ROCE_COUNTERS, Status.UNSUPPORTED, "both")
    )
    assert ("roce_counters", ("leaf1",)) in [(each.what, each.devices) for each in window.judge().not_checked]


def test_a_setting_that_a_new_release_tells_excuses_no_other():
    window = restarted("spine1", "2.0").set("*", ROCE, {}, "before", pfc_rx=None).set("*", ROCE, {}, pfc_rx=None)
    window = window.set("spine1", ROCE, {}, pfc_rx=True, ecn_min=1)
    assert wrong(window.judge("upgrade spine1")) == ["The RoCE ECN minimum of spine1 changed from 150000 to 1"]
