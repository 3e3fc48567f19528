"""A change to a table that no check reports would be a false pass."""

import pytest

from snapval import state
from snapval.api import Window
from snapval.plugins import checks
from snapval.state import (
    BONDS,
    BOOT,
    HARDWARE,
    MLAG,
    MLAG_BONDS,
    NTP,
    ROCE,
    ROCE_COUNTERS,
    SEGMENTS,
    SENSORS,
    SERVICES,
    VLANS,
)
from tests.checks.switch.racks import quiet, wrong
from tests.judging import changed

CHECKS = {
    MLAG: "mlag", MLAG_BONDS: "mlag", SEGMENTS: "multihoming", BONDS: "bonds", VLANS: "vlans", ROCE: "roce",
    ROCE_COUNTERS: "roce", SENSORS: "sensors", NTP: "ntp", SERVICES: "services", HARDWARE: "hardware", BOOT: "hardware",
}  # fmt: skip
OTHER_VALUES = {
    (MLAG, "role"): "secondary",
    (MLAG_BONDS, "state"): "single",
    (SENSORS, "kind"): "other",
    (SERVICES, "state"): "failed",
    (VLANS, "blocking"): True,
    (VLANS, "vlans"): ((1, 2),),
    (VLANS, "tunnels"): ((2, 2),),
    (ROCE, "pfc_priorities"): (4,),
    (ROCE, "ecn_classes"): (4,),
    (ROCE, "ports"): ("swp1",),
}
FIELDS = [(table, field) for table in CHECKS for field in table.compared if field != "details"]


def holder(table):
    return "leaf3" if table is SEGMENTS else "leaf1"


def another(value):
    if isinstance(value, bool):
        return not value
    return value + {int: 1, str: "x", tuple: ("x",)}[type(value)]


def reports(table, before, after):
    """The changes that the table's own check reports, apart from repairs; its repairs; and its new faults."""
    window, check = Window(before, after, quiet().inventory), checks(())[CHECKS[table]]()
    old, new = (
        {fact for fault in check.faults(side) for fact in fault.facts} for side in (window.before, window.after)
    )
    changes = [each for each in check.changes(window) if each.unexplained == "unintended"]
    repairs = [each for each in changes if not old.isdisjoint(each.repairs)]
    return [each for each in changes if each not in repairs], repairs, new - old


def assert_reported(table, edit):
    window = quiet().rows(holder(table), table, edit)
    changes, _, new_faults = reports(table, window.before, window.after)
    assert changes or new_faults
    # The way back may be a repair, but it is never silent.
    assert any(reports(table, window.after, window.before))


def test_a_healthy_fabric_is_quiet():
    assert wrong(quiet().judge()) == wrong(quiet().health()) == []


def test_every_table_of_a_switch_is_covered():
    modules = {each.__name__ for each in (state.mlag, state.switching, state.roce, state.chassis)}
    assert {table for table in state.TABLES.values() if table.row.__module__ in modules} == set(CHECKS)


@pytest.mark.parametrize(("table", "field"), FIELDS, ids=[f"{table.name}.{field}" for table, field in FIELDS])
def test_each_compared_field_is_reported(table, field):
    def edit(rows):
        value = OTHER_VALUES.get((table, field)) or another(getattr(rows[0], field))
        return [changed(rows[0], **{field: value}), *rows[1:]]

    assert_reported(table, edit)


@pytest.mark.parametrize("table", CHECKS, ids=lambda table: table.name)
def test_a_row_that_goes_or_comes_is_reported(table):
    assert_reported(table, lambda rows: rows[1:])


@pytest.mark.parametrize(
    ("table", "field"), [(MLAG, "backup_active"), (VLANS, "blocking"), (ROCE, "ecn_min"), (HARDWARE, "serial")]
)
def test_a_value_that_is_no_longer_given_is_reported(table, field):
    assert_reported(table, lambda rows: [changed(row, **{field: None}) for row in rows])
