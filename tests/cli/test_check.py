"""`snapval check`, the settings file and `--limit`."""

import json
from pathlib import Path

import pytest

from snapval.inventory.model import CheckSettings, Skip
from snapval.state import BGP, LLDP, ROUTER_MACS, Status
from tests import judging


def result_of(run, line):
    return json.loads(run(f"{line} --json -").stdout)


@pytest.mark.parametrize(("side", "code"), [("pre", 0), ("post", 3)])
def test_check_exits_with_its_verdict_in_every_format_and_stores_nothing(run, side, code):
    assert run(f"check --from {side} --html h --json j --junit x --markdown m").exit_code == code
    assert all(("is enabled for BGP with no link" in Path(name).read_text()) == bool(code) for name in "hjxm")
    assert not Path("snapval.db").exists()


def test_a_device_that_is_down_is_one_fault():
    (line,) = judging.lines(judging.window("spine_down").health())
    assert line.startswith("unintended: spine1 is down")


def test_a_device_that_only_cannot_be_read_is_a_gap():
    assert judging.window("quiet").unreachable("leaf2").health().verdict == "inconclusive"


def test_a_named_check_with_nothing_to_read_has_not_passed(run):
    assert "ntp" in [each["what"] for each in result_of(run, "check --from pre")["not_checked"]]
    (found,) = result_of(run, "check ntp --from pre")["findings"]
    assert (found["class"], found["check"]) == ("unverified", "ntp")


def test_a_skipped_check_does_not_count_and_the_report_says_so(run):
    Path("snapval.yaml").write_text("skip: [interfaces on spines]")
    result = run("check --from post")
    assert result.exit_code == 0
    assert "The settings skip these checks: interfaces on spine1 and spine2." in result.stdout
    Path("snapval.yaml").write_text("skip: [interfaces on spine2]")
    assert run("check --from post").exit_code == 3


def skipping(name, *checks):
    return judging.window(name).with_inventory(checks=CheckSettings(skip=tuple(map(Skip, checks))))


def test_a_skipped_check_still_explains_what_others_find():
    staged = skipping("uplink_down", "interfaces")
    assert staged.judge("shut leaf1:swp51").verdict == "pass"
    assert len(judging.titles(staged.judge(), "unintended")) == 1


def test_a_table_that_only_skipped_checks_read_is_no_gap():
    staged = skipping("quiet", "router-macs", "bgp")
    assert staged.lacking("leaf1", ROUTER_MACS, Status.FAILED).judge().verdict == "pass"
    assert staged.lacking("leaf1", LLDP, Status.FAILED).judge().verdict == "inconclusive"
    assert staged.lacking("leaf1", BGP, Status.FAILED).judge().verdict == "inconclusive"


def test_post_keeps_to_the_settings_of_pre(run):
    Path("site.yaml").write_text("only: mtu\nthresholds: {errors: 77}\nvolatile: ports leaf9:*")
    run("pre C --settings site.yaml --from pre")
    Path("site.yaml").unlink()
    result = result_of(run, "post C --from post")
    assert (result["verdict"], result["notes"]) == ("pass", ["Only these checks count: mtu."])
    assert {"Volatile: ports leaf9:*", "A port may count up to 77 new errors."} <= set(result["tolerances"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("skp: [ntp]", "line 1: the settings: unknown key 'skp'; did you mean 'skip'?"),
        ("skip:\n- ntp\n- sensor", "line 3: skip: there is no check 'sensor'; did you mean 'sensors'?"),
        ("skip: ntp on lief1", "line 1: skip: no device or group matches 'lief1'; did you mean 'leaf1'?"),
        ("skip: ntp sensors", "expected 'CHECK' or 'CHECK on DEVICES'"),
        ("checks:\n  cabling: {most: 1}", "line 2: checks: cabling has no settings"),
        ("checks:\n  version: {atleast: 1}", "line 2: version: unknown key 'atleast'; did you mean 'at_least'?"),
        ("checks:\n  topology: {plan: none.dot}", "line 2: topology: plan: cannot read none.dot"),
        ("thresholds: {errors: many}", "line 1: thresholds: errors: expected a whole number"),
        ("volatile: everything", "line 1: volatile: volatile entry 'everything' is not one of"),
        ("folders: nowhere", "line 1: folders: cannot read the folder of checks nowhere"),
        ("only: config", "none of the selected checks looks at one snapshot"),
    ],
)
def test_bad_settings_are_refused(run, text, message):
    Path("snapval.yaml").write_text(text)
    result = run("check --from pre")
    assert result.exit_code == 2 and message in result.stderr


def test_a_version_in_the_settings_stays_text(run):
    Path("snapval.yaml").write_text("checks:\n  version: {at_least: 8.10}")
    assert "8.10" in result_of(run, "check --from pre")["findings"][0]["title"]


def test_the_demo_takes_no_notice_of_the_settings(run):
    Path("snapval.yaml").write_text("nonsense: true")
    assert run("demo").exit_code == 0


def test_limit_narrows_a_change_and_every_report_says_so(run):
    run("pre C --from pre --limit 'leaves,!leaf4,spine1'")
    result = result_of(run, "post C --from quiet -i inventory.yaml")
    assert [device["name"] for device in result["devices"]] == ["leaf1", "leaf2", "leaf3", "spine1"]
    assert result["not_checked"][0]["devices"] == ["leaf4", "spine2"]
    for format_ in ("html", "markdown", "junit"):
        assert "Limited to 4 of the " in run(f"report C --{format_} -").stdout


@pytest.mark.parametrize(("limit", "words"), [("leafs", "did you mean"), ("leaf1,!leaves", "leaves no device")])
def test_a_limit_that_selects_nothing_is_refused(run, limit, words):
    result = run(f"pre C --from pre --limit '{limit}'")
    assert result.exit_code == 2 and words in result.stderr


@pytest.mark.parametrize(
    ("settings", "line", "code", "words"),
    [
        ("", "check topology", 4, "the settings name no cabling plan"),
        ("", "check vxlan --limit spines", 4, "no device has a VNI"),
        ("", "check mtu config", 2, "config does not look at one snapshot"),
        ("skip: ['mtu on *']", "check mtu", 4, "Nothing was checked"),
        ("only: readiness", "pre C", 4, "Nothing was checked"),
        ("only: mtu", "ready spines", 3, "would cut off"),
        ("skip: readiness", "ready spines", 3, "would cut off"),
    ],
)
def test_no_selection_makes_a_pass_of_what_was_not_looked_at(run, settings, line, code, words):
    Path("snapval.yaml").write_text(settings)
    result = run(f"{line} --from pre")
    assert result.exit_code == code and words in " ".join(result.output.split())


def test_routes_may_be_left_unread_and_the_report_says_so(run):
    inventory = json.loads(Path("inventory.yaml").read_text())
    inventory["devices"]["leaf2"]["read_routes"] = False
    Path("inventory.yaml").write_text(json.dumps(inventory))
    assert run("pre C --from pre --record asked --expect 'shut leaf1:swp51'").exit_code == 0
    assert [any(Path("asked", name).glob("*_route_*")) for name in ("leaf1", "leaf2")] == [True, False]
    result = result_of(run, "post C --from post")
    assert (result["verdict"], result["notes"]) == (
        "pass",
        ["The routes of leaf2 were not read, as the inventory asks."],
    )


def test_an_inventory_that_is_called_snapval_yaml_is_not_taken_for_settings(run):
    Path("inventory.yaml").rename("snapval.yaml")
    assert run("pre C -i snapval.yaml --from pre").exit_code == 0
