"""A changed field is a finding, with a rule or without."""

import pytest

from snapval.api import Check, Rule
from snapval.fabric.events import ADDED, REMOVED, changed
from snapval.platforms.fields import Fields
from snapval.plugins import checks
from snapval.state import BGP, CONFIG, INTERFACES, SYSTEM, TABLES, ConfigEntry
from tests.judging import lines, titles, window

FIELDS = Fields(columns="name", details="qdisc flags offload.*", counters="stats", noise={"constant": "offload.name"})


def with_details(before, after, table=INTERFACES, **where):
    where = where or {"name": "swp1"}
    staged = window("quiet").set("leaf1", table, where, side="before", details=FIELDS.details(before))
    return staged.set("leaf1", table, where, details=FIELDS.details(after))


def test_a_field_without_a_rule_is_worded_from_its_table():
    result = window("quiet").set("leaf1", INTERFACES, {"name": "swp1"}, kind="dummy").judge()
    assert "The kind of interface leaf1:swp1 changed from physical to dummy" in titles(result, "unintended")


def test_a_declared_detail_is_a_notice():
    result = with_details({"offload": {"rx": True, "name": "a"}}, {"offload": {"rx": False, "name": "b"}}).judge()
    assert lines(result) == ["unintended: The offload.rx of interface leaf1:swp1 changed from yes to no"]
    assert result.findings[0].severity == "notice"


@pytest.mark.parametrize(
    ("before", "after", "is_found"),
    [
        ({"new": "on"}, {"new": "off"}, True),
        ({"new": {"deep": True}}, {"new": {"deep": False}}, True),
        ({"new": 1}, {"new": 2}, False),
        ({"new": "00:01:02"}, {"new": "00:05:00"}, False),
        ({}, {"new": "on"}, False),
        ({}, {"qdisc": "fq"}, True),
        ({"flags": ["A", "B"]}, {"flags": ["B", "A"]}, False),
        ({"stats": {"mode": "a"}}, {"stats": {"mode": "b"}}, False),
    ],
)
def test_what_nobody_declared_counts_if_it_is_a_word_or_flag_that_both_snapshots_have(before, after, is_found):
    assert bool(with_details(before, after).judge().findings) is is_found


def test_a_field_that_comes_with_an_upgrade_is_a_change_of_format():
    def upgraded(before, after):
        return with_details(before, after).set("leaf1", SYSTEM, {}, version="10.3").judge("upgrade leaf1")

    assert titles(upgraded({}, {"qdisc": "fq"}), "unintended") == []
    assert len(titles(upgraded({"qdisc": "mq"}, {"qdisc": "fq"}), "unintended")) == 1


def test_configure_excuses_the_details_of_sessions_and_of_the_ports_that_it_names():
    line = ConfigEntry(("interface swp1",), "some setting")
    before, after = {"qdisc": "mq"}, {"qdisc": "fq"}
    for staged, verdict in (
        (with_details(before, after), "pass"),
        (with_details(before, after, BGP, peer="swp51"), "pass"),
        (with_details(before, after, name="swp52"), "fail"),
    ):
        assert staged.add("leaf1", CONFIG, line).judge("configure leaf1").verdict == verdict
    assert len(with_details(before, after, BGP, peer="swp51").add("leaf1", CONFIG, line).judge().findings) == 1


def test_a_field_that_the_table_lacks_is_refused_as_it_loads():
    with pytest.raises(TypeError, match="compares no field 'mut'"):
        Rule(INTERFACES, "mut")
    with pytest.raises(TypeError, match="compares no field 'errors'"):
        changed(INTERFACES, "errors")
    with pytest.raises(TypeError, match="compares no field 'mut'"):

        class Misspelt(Check):
            covers = {INTERFACES: ("mut",)}  # noqa: RUF012


def test_the_route_tables_are_never_compared_row_by_row():
    for table in (table for table in TABLES.values() if table.local):
        covered = {field for check in checks(()).values() for field in check.covers.get(table, ())}
        assert covered >= {*table.compared, ADDED, REMOVED} - {*table.key}, table.name
