"""Not asking a device again for large tables, if its counters prove that they have not changed.

The counters are always read before the tables. If they are the same at the next visit, nothing changed at any time
between the two, and so the tables of the first visit are those of the second.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from typing import Any

import msgspec

from snapval.device import Device
from snapval.platforms import find_platform
from snapval.platforms.platform import Counters, Outputs, Unreadable
from snapval.state.snapshot import DeviceState, Snapshot, Status
from snapval.state.table import Table
from snapval.words import listing

_release = cache(version)


def digest_of(counters: Counters, outputs: Outputs) -> str | None:
    """None if the counters prove nothing now. The tables are then read, so no failure here is a gap."""
    try:
        values = counters.read(outputs)
    except (Unreadable, msgspec.DecodeError):
        return None
    # Another release of snapval may make other rows of the same output.
    return values and blake2b(msgspec.json.encode((_release("snapval"), values)), digest_size=16).hexdigest()


def reusable_tables(platforms: Iterable[str]) -> set[Table[Any]]:
    declared = filter(None, map(find_platform, set(platforms)))
    return {table for each in declared if each.counters for table in each.counters.tables}


class Reuse:
    """What each device last gave, beginning with a stored snapshot whose rows are in the collector's pool."""

    def __init__(self, stored: Snapshot | None = None) -> None:
        self._last = dict(stored.devices) if stored else {}

    def prepared(self, device: Device) -> Device:
        """The device, with the digest that would spare it the tables. An empty one only has the counters read."""
        if not (tables := _tables(device)):
            return device
        last = self._last.get(device.name, DeviceState(device.platform))
        readings = map(last.readings.get, tables)
        whole = all(each and each.status is Status.COLLECTED and not each.unstored for each in readings)
        return msgspec.structs.replace(device, last_counters=last.counters or "" if whole else "")

    def completed(self, device: Device, state: DeviceState) -> DeviceState:
        """The state of a prepared device, with the tables that it was not asked for."""
        if state.counters and state.counters == device.last_counters:
            kept = {table: self._last[device.name].readings[table] for table in _tables(device)}
            state = replace(state, readings={**state.readings, **kept}, reused=tuple(kept))
        self._last[device.name] = state
        return state


def _tables(device: Device) -> Sequence[str]:
    tables = reusable_tables([device.platform]) if device.read_routes else ()
    return sorted(table.name for table in tables)


def notes_on_reuse(snapshot: Snapshot) -> Iterator[str]:
    for tables in sorted({state.reused for state in snapshot.devices.values()} - {()}):
        devices = listing(name for name, state in snapshot.devices.items() if state.reused == tables)
        yield f"The counters of {devices} prove that {listing(tables)} are as last read, so those were not read again."
