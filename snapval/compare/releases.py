"""Comparing snapshots that two releases of snapval stored. What only one of them has is not checked."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import msgspec

from snapval.state import BUILT_IN, TABLES, DeviceState, Reading, Snapshot, Status, Table
from snapval.state.snapshot import NOT_IN_BASELINE


def with_common_fields(snapshot: Snapshot, other: Snapshot) -> Snapshot:
    """The snapshot without the fields that `other` did not store, and the tables that it never asked for."""
    devices = {}
    asked = {(state.platform, table) for state in other.devices.values() for table in state.readings}
    for name, state in snapshot.devices.items():
        theirs = other.devices[name].readings if name in other.devices else {}
        lacking = {table: each.unstored for table, each in theirs.items() if each.unstored and table in state.readings}
        blanked = {
            table: _blanked(snapshot, TABLES[table], state.readings[table], fields)
            for table, fields in lacking.items()
            if fields != state.readings[table].unstored
        }
        if name in other.devices and not other.devices[name].unreachable:
            blanked |= _never_asked(state, other.devices[name], asked)
        if blanked:
            devices[name] = replace(state, readings={**state.readings, **blanked})
    return snapshot.updated(devices) if devices else snapshot


def is_from_earlier_release(state: DeviceState) -> bool:
    return any(reading.unstored for reading in state.readings.values())


def _never_asked(state: DeviceState, other: DeviceState, asked: set[tuple[str, str]]) -> dict[str, Reading]:
    """A table that failed stays as it is, and so is still a gap."""
    older = other.platform == state.platform and is_from_earlier_release(other)
    found = {}
    for table, reading in state.readings.items():
        if reading.status is Status.FAILED:
            continue
        if table in other.readings and other.readings[table].never_asked:
            found[table] = other.readings[table]
        elif older and table in BUILT_IN and (state.platform, table) not in asked:
            found[table] = Reading(Status.UNSUPPORTED, NOT_IN_BASELINE)
    return found


def unstored_fields(*snapshots: Snapshot) -> dict[tuple[str, tuple[str, ...]], list[str]]:
    """For each table and the compared fields that it lacks in any of the snapshots, the devices."""
    devices: dict[tuple[str, tuple[str, ...]], dict[str, None]] = defaultdict(dict)
    for name, state in (item for snapshot in snapshots for item in snapshot.devices.items()):
        for table, reading in state.readings.items():
            if fields := tuple(field for field in reading.unstored if field in TABLES[table].compared):
                devices[table, fields][name] = None
    return {lacking: list(names) for lacking, names in devices.items()}


def _blanked(snapshot: Snapshot, table: Table[Any], reading: Reading, fields: tuple[str, ...]) -> Reading:
    defaults = {each.name: each.default for each in msgspec.structs.fields(table.row) if each.name in fields}
    pool = snapshot.pool[table]
    rows = (msgspec.structs.replace(row, **defaults) for row in pool.unpack(reading.runs))
    return replace(reading, runs=pool.pack(rows))
