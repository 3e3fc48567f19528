"""System services."""

from collections.abc import Iterator

from snapval.api import (
    Batch,
    Check,
    Fabric,
    Observation,
    Reason,
    Severity,
    Subject,
    Window,
    any_of,
    by_place,
    evidence,
    happened,
)
from snapval.checks.switch.mlag_peers import STOPPED, half
from snapval.checks.switch.rows import device_did, over, words
from snapval.fabric import events
from snapval.fabric.events import ADDED, REMOVED
from snapval.state import SERVICES, Daemon

NOT_RUNNING = "not running"

_RUNNING = "running"
_ENDINGS = {"stopped": "stopped", "failed": "in a failed state"}
_ROUTING, _MLAG = ("frr", "bgp"), ("clagd",)
"""Services whose stopping another check has found, and has more to say about."""


class Services(Check):
    """A system service failed, stopped, or was started by anything but an upgrade."""

    tables = (SERVICES,)
    covers = {SERVICES: (ADDED, REMOVED, "state")}

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(SERVICES):
            name, row = change.device, change.row
            if change.after is None:
                observation = _not_running(name, row, "no longer running")
            elif change.before is None:
                observation = _about(name, row, events.ADDED, "newly set to run", Severity.NOTICE)
                observation.because = any_of(_started(name, row), device_did(name, "version"))
            elif row.state == _RUNNING:
                fault = _subject(name, row).fact(NOT_RUNNING)
                observation = _about(name, row, over(fault).what, "running again", Severity.NOTICE)
                observation.because = any_of(_started(name, row), device_did(name, events.RESTARTED))
                observation.repairs = [fault]
            else:
                observation = _not_running(name, row, _ENDINGS[row.state])
            states = (each and each.state for each in (change.before, change.after))
            observation.evidence = [evidence(observation.subject, "state", *states)]
            yield observation

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for name, row in fabric.snapshot.all_rows(SERVICES):
            if row.state != _RUNNING:
                yield _not_running(name, row, _ENDINGS[row.state])


def services_named(fabric: Fabric, device: str, openings: tuple[str, ...]) -> list[Subject]:
    """At either end of the window."""
    rows = (row for side in (fabric, fabric.other) for row in side.snapshot.rows(device, SERVICES))
    return sorted({_subject(device, row) for row in rows if row.name.startswith(openings)})


def _subject(device: str, row: Daemon) -> Subject:
    return Subject("service", device, row.name)


def _about(device: str, row: Daemon, what: str, ending: str, severity: Severity) -> Observation:
    title = Batch(f"{{what}} {{is}} {ending} on {{devices}}", "service", by_place)
    return Observation([_subject(device, row).fact(what)], title, severity, items=[row.name])


def _not_running(device: str, row: Daemon, ending: str) -> Observation:
    observation = _about(device, row, NOT_RUNNING, ending, Severity.DEGRADED)
    if row.name.startswith(_ROUTING):
        observation.because = device_did(device, events.STOPPED)
    elif row.name.startswith(_MLAG):
        observation.because = happened(half(device), STOPPED, events.REMOVED)
    else:
        observation.words = words(device, row.name)
    return observation


def _started(device: str, row: Daemon) -> Reason | None:
    if row.name.startswith(_ROUTING):
        return device_did(device, events.RETURNED)
    return half(device).fact(events.ADDED) if row.name.startswith(_MLAG) else None
