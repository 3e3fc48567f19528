"""Whole windows over SSH, against real OpenSMs on a simulated subnet. Each test takes its own baseline."""

import json

from tests.lab.infiniband.windows import fail_over


def pre(lab, change, *plan):
    done = lab.snapval("pre", change, *(word for statement in plan for word in ("--expect", statement)))
    assert done.returncode == 0, done.stdout + done.stderr


def post(lab, change, *options):
    """The exit code, and the class and title of each finding that bears on it."""
    done = lab.snapval("post", change, "--json", "-", *options)
    assert done.stdout, done.stderr
    findings = [(each["class"], each["title"]) for each in json.loads(done.stdout)["findings"]]
    return done.returncode, [each for each in findings if each[0] not in ("background", "preexisting")]


def test_a_quiet_window_passes_with_a_discoverer_of_snapvals_choosing(infiniband_lab):
    infiniband_lab.write_inventory(discoverer=None)
    try:
        pre(infiniband_lab, "quiet")
    finally:
        infiniband_lab.write_inventory()
    assert post(infiniband_lab, "quiet") == (0, [])
    assert len(json.loads(infiniband_lab.snapval("show", "quiet@post", "ib_nodes", "--format", "json").stdout)) == 25


def test_a_reseated_cable_that_comes_back_narrow_fails(infiniband_lab):
    pre(infiniband_lab, "reseat", "bounce leaf02:9")
    infiniband_lab.retrain("leaf02", 9, "width", 1)
    infiniband_lab.settle()
    assert post(infiniband_lab, "reseat") == (
        3,
        [
            ("unintended", "Link leaf02:9 - spine01:3 is narrower: 1X HDR, was 4X HDR"),
            ("intended", "Link leaf02:9 - spine01:3 went down and came back"),
        ],
    )


def test_a_sites_thresholds_hide_nothing(infiniband_lab):
    infiniband_lab.thresholds.write_text("LinkDownedCounter=10\n")
    try:
        pre(infiniband_lab, "thresholds")
        infiniband_lab.bounce("leaf03", 10)
        infiniband_lab.settle()
        plain = infiniband_lab.over_ssh("sm01", "ibqueryerrors --skip-sl")
        assert "[LinkDownedCounter = 10]" in plain and "LinkDownedCounter ==" not in plain
        assert post(infiniband_lab, "thresholds") == (
            3,
            [("unintended", "Link leaf03:10 - spine01:6 went down and came back")],
        )
    finally:
        infiniband_lab.thresholds.write_text("")


def test_a_planned_failover_passes_once_it_has_settled(infiniband_lab):
    pre(infiniband_lab, "failover", "failover sm to sm02")
    fail_over(infiniband_lab)
    assert post(infiniband_lab, "failover", "--wait", "60s") == (
        0,
        [("intended", "The subnet manager on sm02 is master, and sm01 is standby")],
    )
