"""What every finding of every recorded window must hold to: its commands, its evidence and its counts."""

import re
import shlex
from contextlib import nullcontext
from functools import cache
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from snapval.cli.tables import show
from snapval.cli.trace import trace
from snapval.fabric import Fabric
from snapval.judge import findings
from snapval.reports import wording
from snapval.reports.config_diff import diff_lines
from snapval.reports.page import render_html
from snapval.state import CONFIG, EVPN_ROUTES, ROUTES, ROUTES6, TABLES, ConfigEntry
from snapval.state.configuration import CONFIGURATIONS
from snapval.store import Store
from tests.infiniband import recorded as infiniband
from tests.judging import window
from tests.test_recorded_windows import CASES, judged

WINDOWS = [
    *dict.fromkeys(("ethernet", name, *plan) for name, plan, *_ in CASES),
    *(("ethernet", name) for name in ("filter_inbound", "forwarding_off", "kernel_route_deleted", "kernel_fdb_wrong")),
    *(("infiniband", path.name.split(".")[0]) for path in sorted(infiniband.WINDOWS.glob("*.tar.xz"))),
]
every_window = pytest.mark.parametrize("case", WINDOWS, ids=" ".join)


@cache
def staged_and_judged(case):
    network, name, *plan = case
    if network == "ethernet":
        return window(name), judged(name, *plan)
    return infiniband.window(name), infiniband.window(name).judge()


@pytest.fixture
def run(monkeypatch):
    """Runs `snapval show` or `trace` on a window's snapshots, in place of a database that holds them."""

    def run(staged, command):
        sides = staged.before, staged.after
        store = SimpleNamespace(
            snapshot=lambda change, number, *_: sides[number], posts=lambda change: 1, load_plugins=lambda *_: None
        )
        monkeypatch.setattr(Store, "open", lambda path: nullcontext(store))
        monkeypatch.setattr("snapval.workflow.show.find_snapshot", lambda _, label: ("CHG", int(label == "after")))
        _, name, *arguments = shlex.split(command)
        outcome = CliRunner().invoke({"show": show, "trace": trace}[name], arguments, catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        return outcome.output

    return run


def names_in(staged, finding):
    """Its devices, ports and items, and the GUIDs by which InfiniBand's tables know them."""
    names = {*finding.devices, *finding.items, *finding.impact.devices}
    for side in Fabric.pair(staged.before, staged.after):
        nodes = {side.infiniband.hardware(port) for name in names for port in side.infiniband.nodes.get(name, ())}
        rows = filter(None, map(side.infiniband.survey.nodes.get, nodes))
        names |= {guid for row in rows for guid in (row.guid, *dict(row.port_guids).values())}
    return names


@every_window
def test_the_next_command_shows_what_the_finding_names(case, run):
    staged, result = staged_and_judged(case)
    for finding in result.findings:
        if not (finding.devices or finding.impact.devices or finding.evidence):
            continue  # A statement that promised nothing and excused nothing.
        assert finding.next_command, finding.title
        if finding.next_command.startswith("snapval "):
            printed = run(staged, finding.next_command).split("\n", 1)[1]
            assert any(name in printed for name in names_in(staged, finding)), (finding.title, finding.next_command)
        else:
            where, _, command = finding.next_command.partition(": ")
            # A device that does not answer is looked at from a neighbour, and a prefix on one that has it.
            assert (
                where in finding.impact.devices
                or not all(map(staged.after.reached, finding.devices))
                or (command.split()[-1].strip("'") in finding.title)
            ), (finding.title, finding.next_command)


@every_window
def test_evidence_is_true(case):
    for finding in staged_and_judged(case)[1].findings:
        rows = finding.evidence
        assert len({(row.subject, row.field) for row in rows if row.field.endswith("state")}) == sum(
            row.field.endswith("state") for row in rows
        )
        assert all((row.before, row.after) != (None, None) for row in rows)
        if finding.class_ == "preexisting":
            assert not any(row.compared and row.before is None for row in rows)
        if re.search("(went down and came back|was reset)( \\d+ times)?$", finding.title) and not finding.statement:
            assert any(row.before != row.after for row in rows), finding.title
        counters = (row for row in rows if re.search("carrier changes|times established|LinkDowned", row.field))
        assert all(row.before != row.after for row in counters)


@every_window
def test_every_count_is_that_of_the_rows_stored(case):
    staged, result = staged_and_judged(case)
    sides = staged.before, staged.after
    for total in result.totals:
        table = TABLES[total.table]
        devices = [name for name in staged.after.devices if all(side.has(name, table) for side in sides)]
        stored = [sum(len(list(side.rows(name, table))) for name in devices) for side in sides]
        assert [total.before, total.after] == stored
    prefixes = {row.prefix for side in sides for table in (ROUTES, ROUTES6) for row in side.distinct_rows(table)}
    evpn = {value for side in sides for row in side.distinct_rows(EVPN_ROUTES) for value in (row.ip, row.mac)}
    for finding in result.findings:
        impact = finding.impact
        lists = finding.effects, finding.evidence, finding.config, impact.prefix_names, impact.host_names
        totals = finding.effects_total, finding.evidence_total, finding.config_total, impact.prefixes, impact.hosts
        assert tuple(map(len, lists)) == totals
        for each in (finding, *finding.effects):
            assert len(each.items) == each.items_total
            assert not re.search(r"\b\d+ routes?\b", each.title), "a count of routes says which table"
            counts = dict(reversed(pair) for pair in re.findall(r"(\d+) (IP|EVPN) routes?", each.title))
            if counts and each.items and (each is not finding or " changed on " not in each.title):
                assert sum(map(int, counts.values())) == each.items_total, each.title
                names = {re.sub(r"^(IP|EVPN) route |^type-\d ", "", item) for item in each.items}
                names = {re.sub(r"^type-\d ", "", name).split()[0] for name in names}
                assert names <= (prefixes if "IP" in counts else set()) | (evpn if "EVPN" in counts else set())
            if lines := re.match(r"The configuration of .* changed in (\d+) lines?( each)?", each.title):
                devices = {line.device for line in finding.config}
                assert int(lines[1]) * (len(devices) if lines[2] else 1) == finding.config_total, each.title
        for line in finding.config:
            side = sides[line.sign == "+"]
            held = {(row.block, row.line) for table in CONFIGURATIONS for row in side.rows(line.device, table)}
            assert (line.block, line.text.partition("  (moved")[0]) in held


def test_a_diff_counts_each_line_and_has_each_block_under_its_header():
    entries = [f"route-map X {entry}" for entry in ("permit 20", "deny 100", "deny 5")]
    rows = [ConfigEntry((), entry) for entry in entries] + [ConfigEntry((each,), "set tag 1") for each in entries[1:]]
    [finding] = window("quiet").add("leaf1", CONFIG, *rows).judge().findings
    assert (finding.title, finding.effects) == ("The configuration of leaf1 changed in 5 lines", ())
    assert [text for _, text in diff_lines(finding.config)][1:] == [
        *("route-map X deny 5", "  set tag 1"),
        "route-map X permit 20",
        *("route-map X deny 100", "  set tag 1"),
    ]


def test_a_list_of_routes_that_is_cut_names_the_command_that_prints_them(monkeypatch, run):
    whole = {each.title: each.items for each in judged("uplink_down").findings[0].effects}
    monkeypatch.setattr(findings, "MOST_ROUTES", 2)
    cut = [each for each in window("uplink_down").judge().findings[0].effects if len(each.items) < each.items_total]
    assert cut
    for effect in cut:
        printed = "".join(run(window("uplink_down"), each) for each in effect.rest_command.split(" && "))
        assert all(re.search(r"[\da-f]+[.:][\w.:/]+", item)[0] in printed for item in whole[effect.title])


def test_a_check_stores_nothing_so_its_next_command_is_a_devices():
    commands = [finding.next_command for finding in window("kernel_route_deleted").health().findings]
    assert commands
    assert all(command.startswith("spine1: ") for command in commands)


def test_the_picture_and_the_coverage_count_the_same_things():
    assert "8 links (2 moved)" in render_html(judged("cables_swapped"))
    result = staged_and_judged(("infiniband", "quiet"))[1]
    others = len(result.topology.nodes) - 3
    assert wording.coverage(result) == f"3 of 3 devices verified ({others} more seen through them)"


def test_a_counter_that_was_saturated_before_says_so():
    [old] = staged_and_judged(("infiniband", "link_removed"))[1].of_class("preexisting")
    assert [(row.before, row.after) for row in old.evidence] == [("saturated", "saturated")]
