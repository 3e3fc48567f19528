"""Power supplies, fans and temperatures."""

import re
from collections import Counter
from collections.abc import Iterator

from snapval.api import (
    Batch,
    Check,
    Fabric,
    Fact,
    Observation,
    Reason,
    RowChange,
    Severity,
    Subject,
    Window,
    any_of,
    by_device,
    evidence,
)
from snapval.checks.switch.rows import about, altered, device_did, existence, over, put_right, text
from snapval.fabric import events
from snapval.fabric.events import ADDED, REMOVED
from snapval.state import SENSORS, Sensor

_OK, _ABSENT, _FAULTY = "ok", "absent", "faulty"
_NOUNS = {"power": "power supply unit", "fan": "fan", "temperature": "temperature sensor", "other": "sensor"}


class Sensors(Check):
    """A power supply, fan or temperature sensor is not in order, came or went. A bay that stays empty is no fault."""

    tables = (SENSORS,)
    covers = {SENSORS: (ADDED, REMOVED, "kind", "state")}

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(SENSORS):
            name, row = change.device, change.row
            sensor, noun = _subject(name, row), _NOUNS[row.kind]
            if what := existence(change):
                severity = Severity.DEGRADED if change.before and row.state == _OK else Severity.NOTICE
                title = Batch(f"{{what}} {{is}} {'now' if change.after else 'no longer'} listed", noun, by_device)
                yield about(sensor, what, title, severity, _relisted(window, change))
            if "kind" in change.fields:
                yield altered(sensor, change, "kind", "The kind of {what}", "sensor", because=_relisted(window, change))
            if difference := change.fields.get("state"):
                if row.state == _OK:
                    because = any_of(device_did(name, events.REPLACED), *map(over, _supply(window.after, name, row)))
                    observation = put_right(
                        [sensor.fact(_FAULTY)], Batch("{what} {is} in order again", noun, by_device), because
                    )
                else:
                    observation = _fault(window.after, name, row)
                observation.evidence = [evidence(sensor, "state", difference.before, row.state)]
                yield observation

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for name, row in fabric.snapshot.all_rows(SENSORS):
            if row.state != _OK:
                observation = _fault(fabric, name, row)
                if row.state == _ABSENT:
                    observation.only_if_new = True
                    listed = any_of(observation.subject.fact(events.ADDED), device_did(name, events.JOINED))
                    observation.because = any_of(observation.because, listed)
                yield observation


def _subject(device: str, row: Sensor) -> Subject:
    return Subject("sensor", device, row.name)


def _supply(fabric: Fabric, device: str, row: Sensor) -> list[Fact]:
    """The fault of the power supply that a sensor is part of, as PSU2Fan1 is of PSU2."""
    return [
        _subject(device, each).fact(_FAULTY)
        for each in fabric.snapshot.rows(device, SENSORS)
        if each.kind == "power" and re.match(rf"{re.escape(each.name)}\D", row.name)
    ]


def _fault(fabric: Fabric, device: str, row: Sensor) -> Observation:
    sensor = _subject(device, row)
    readings = (("state", row.state), ("value", row.value), ("maximum", row.maximum))
    return about(
        sensor,
        _FAULTY,
        Batch(f"{{what}} {{is}} not in order: {text(row.state)}", _NOUNS[row.kind], by_device),
        Severity.DEGRADED,
        any_of(*_supply(fabric, device, row)),
        evidence=[evidence(sensor, field, None, value) for field, value in readings if value is not None],
    )


def _relisted(window: Window, change: RowChange[Sensor]) -> Reason:
    """Another model has other sensors. A new release or box may name them otherwise, but not have fewer that work."""
    name, kind = change.device, (change.before or change.row).kind
    before, after = (
        Counter(row.kind for row in side.snapshot.rows(name, SENSORS) if row.state == _OK)
        for side in (window.before, window.after)
    )
    renamed = device_did(name, "version", events.REPLACED) if not change.before or after[kind] >= before[kind] else None
    return any_of(device_did(name, "model"), renamed, *_supply(window.after, name, change.row))
