"""A counter that was not read is not zero, and one that saturates is degraded."""

import pytest

import snapval
from snapval.state import IB_ERRORS, IbCounters
from tests.infiniband.recorded import Recording, assert_objections, window
from tests.judging import changed, titles

LEAF03, GPU06 = "0x0002c90300b00030", "0x0002c90300c00611"


@pytest.mark.parametrize("side", ["pre", "post"])
@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("Thresholds: ", "Thresholds: [VL15Dropped = 0][LinkDownedCounter = 10]", "hid LinkDownedCounter up to 10;"),
        ("Suppressed:", "Suppressed: SymbolErrorCounter", "hid SymbolErrorCounter"),
        ("Errors for", "Data Counters for", "--counters"),
        ("24 nodes checked", "22 nodes checked", "2 discovered nodes went unasked"),
    ],
)
def test_output_that_leaves_counts_out_is_unverified(tmp_path, side, old, new, reason):
    recording = Recording("quiet", tmp_path).edit(f"{side}/sm01/ibquery*", old, new)
    assert_objections(recording.read().judge(), f"unverified: sm01 .*{reason}")


@pytest.mark.parametrize("line", ["Thresholds: [LinkDownedCounter = 0]", "(null)"])
def test_a_threshold_of_zero_or_no_file_hides_nothing(tmp_path, line):
    assert_objections(Recording("quiet", tmp_path).edit("*/sm01/ibquery*", "Thresholds: ", line).read().judge())


def test_an_inactive_adapter_does_not_excuse_an_active_one_that_failed(tmp_path):
    recording = Recording("stuck_in_initialize", tmp_path).edit("post/sm01/manifest.json", "Lid 18", "Lid 12")
    assert "2 queries failed" in "".join(titles(recording.read().judge(), "unverified"))


def test_an_adapter_that_could_not_answer_was_not_at_zero():
    old_errors = IbCounters(GPU06, 1, (("SymbolErrorCounter", 900),))
    result = window("stuck_in_initialize").backwards().add("sm01", IB_ERRORS, old_errors).judge()
    assert not [finding.title for finding in result.findings if "rising" in finding.title]


@pytest.mark.parametrize(
    ("counter", "limit"), [("PortXmitDiscards", 65535), ("PortRcvConstraintErrors", 255), ("PortRcvErrors", 65535)]
)
def test_a_counter_that_saturates_in_the_window_is_degraded(counter, limit):
    nearly = IbCounters(LEAF03, 9, ((counter, limit - 1),))
    full = changed(nearly, counters=((counter, limit),))

    def judged(before, after):
        return window("quiet").add("sm01", IB_ERRORS, before, side="before").add("sm01", IB_ERRORS, after).judge()

    assert [each.severity for each in judged(nearly, full).findings if each.class_ == "unintended"] == ["degraded"]
    assert_objections(judged(full, full))
    assert_objections(judged(nearly, changed(full, extended=True)))


def test_traffic_is_kept_apart_from_errors(tmp_path):
    (tmp_path / "saved.txt").write_text(
        "   GUID 0x1 port 1: [PortXmitDiscards == 3] [PortXmitData == 72 (288.000B)] [PortXmitPkts == 9 (9.000)]\n"
        "   GUID 0x1 port 2: [PortXmitDiscards == 3 (3.000)]\n"
        "## Summary: 1 nodes checked, 1 bad nodes found\n## Thresholds: \n## Suppressed:\n"
    )
    rows = snapval.parse("infiniband", "ib_errors", tmp_path / "saved.txt").rows
    assert [(len(row["counters"]), row["extended"], row["packets_sent"], row["packets_received"]) for row in rows] == [
        (1, False, 9, 0),
        (1, True, None, None),
    ]


@pytest.mark.parametrize(
    ("name", "plan", "port", "counter", "objection"),
    [
        ("quiet", [], 0, ("PortXmitDiscards", 5000), "Port leaf03:0 dropped more packets"),
        ("quiet", [], 0, ("VL15Dropped", 5000), "Port leaf03:0 dropped more packets"),
        ("failover", ["failover sm to sm02"], 0, ("VL15Dropped", 5000), None),
        ("failover", ["failover sm to sm02"], 9, ("PortXmitDiscards", 5000), "Port leaf03:9 dropped more packets"),
        ("quiet", [], 1, ("PortRcvConstraintErrors", 10), None),
        ("quiet", [], 1, ("PortRcvConstraintErrors", 11), "Port leaf03:1 refused packets of a partition"),
        ("quiet", [], 1, ("PortRcvConstraintErrors", 255), "Port leaf03:1 refused packets of a partition"),
    ],
)
def test_management_drops_and_partition_violations(name, plan, port, counter, objection):
    result = window(name).add("sm01", IB_ERRORS, IbCounters(LEAF03, port, (counter,))).judge(*plan)
    assert_objections(result, *([f"unintended: {objection}"] if objection else []))


def test_leaving_a_partition_accounts_for_violations():
    leaf01 = IbCounters("0x0002c90300b00010", 2, (("PortRcvConstraintErrors", 200),))
    staged = window("pkey_removed").add("sm01", IB_ERRORS, leaf01)
    assert_objections(staged.judge("remove pkey 0x0010 on gpu02:mlx5_0"))


def test_a_fault_on_a_switch_that_went_unseen_is_not_resolved():
    assert not titles(window("switch_unresponsive").judge(), "resolved")


LEAF01 = "0x0002c90300b00010"
BUSY = IbCounters(LEAF01, 9, (("PortXmitWait", 500),), packets_sent=9000, packets_received=9000)


@pytest.mark.parametrize(
    "since",
    [
        changed(BUSY, counters=(("PortXmitWait", 20),)),
        # It has already waited for longer than it had before the clearing.
        changed(BUSY, counters=(("PortXmitWait", 800),), packets_sent=40, packets_received=40),
    ],
)
def test_counters_that_fell_with_no_restart_do_not_show_that_a_link_stayed_up(since):
    def judged(*switches, link):
        staged = window("quiet")
        for guid in switches:
            staged = staged.add("sm01", IB_ERRORS, changed(BUSY, guid=guid), side="before")
            staged = staged.add("sm01", IB_ERRORS, changed(since, guid=guid))
        return staged.judge(f"bounce {link}")

    assert_objections(result := judged(LEAF01, link="leaf01:10"), "unverified: Not verified")
    assert "link flaps" in [each.what for each in result.not_checked]
    assert_objections(judged(LEAF01, link="leaf02:9"), "missing: .*never went down")
    assert_objections(judged(LEAF01, LEAF03, link="leaf02:9"), "unverified: Not verified")


def test_ports_that_went_down_and_are_no_longer_listed_were_not_cleared():
    spine01 = changed(BUSY, guid="0x0002c90300a00010", port=3)
    staged = window("link_removed")
    for row in (changed(BUSY, guid="0x0002c90300b00020"), spine01):
        staged = staged.add("sm01", IB_ERRORS, row, side="before")
    assert "link flaps" not in [each.what for each in staged.judge("shut leaf02:9").not_checked]


def test_congestion_everywhere_is_one_line_with_the_worst_ports(monkeypatch):
    monkeypatch.setattr("snapval.checks.infiniband.errors._MOST_CONGESTED", 1)
    rows = [IbCounters(LEAF03, port, (("PortXmitWait", port),)) for port in (9, 10, 11)]
    (finding,) = window("quiet").add("sm01", IB_ERRORS, *rows).judge().of_class("background")
    assert finding.items_total == 3 and [each.subject for each in finding.evidence] == ["leaf03:11"]
