"""System services."""

from collections.abc import Iterator

from snapval.api import (
    Batch,
    Check,
    Fabric,
    Observation,
    Severity,
    Subject,
    Window,
    any_of,
    by_place,
    evidence,
    subjects,
)
from snapval.checks.switch.mlag_peers import STOPPED, half
from snapval.checks.switch.rows import device_did, existence, over
from snapval.state import SERVICES, Daemon

NOT_RUNNING = "not running"

_RUNNING = "running"
_ROUTING, _MLAG = ("frr", "bgp"), ("clagd",)
"""Services whose stopping another check has found, and has more to say about."""


class Services(Check):
    """A service that is meant to run has stopped or failed, or the set of services changed without an upgrade."""

    tables = (SERVICES,)

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(SERVICES):
            name, row = change.device, change.row
            if what := existence(change):
                ending = f"{'now' if change.after else 'no longer'} set to run"
                observation = _about(name, row, what, ending, Severity.NOTICE if change.after else Severity.DEGRADED)
                observation.because = any_of(
                    half(name).fact(what) if row.name.startswith(_MLAG) else None, device_did(name, "version")
                )
            elif row.state == _RUNNING:
                fault = _subject(name, row).fact(NOT_RUNNING)
                observation = _about(name, row, over(fault).what, "running again", Severity.NOTICE)
                observation.because, observation.repairs = (
                    device_did(name, subjects.RETURNED, subjects.RESTARTED),
                    [fault],
                )
            else:
                observation = _not_running(name, row)
            states = (each and each.state for each in (change.before, change.after))
            observation.evidence = [evidence(observation.subject, "state", *states)]
            yield observation

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        return (_not_running(name, row) for name, row in fabric.snapshot.all_rows(SERVICES) if row.state != _RUNNING)


def services_named(fabric: Fabric, device: str, openings: tuple[str, ...]) -> list[Subject]:
    return [_subject(device, row) for row in fabric.snapshot.rows(device, SERVICES) if row.name.startswith(openings)]


def _subject(device: str, row: Daemon) -> Subject:
    return Subject("service", device, row.name)


def _about(device: str, row: Daemon, what: str, ending: str, severity: Severity) -> Observation:
    title = Batch(f"{{what}} {{is}} {ending} on {{devices}}", "service", by_place)
    return Observation([_subject(device, row).fact(what)], title, severity, items=[row.name])


def _not_running(device: str, row: Daemon) -> Observation:
    ending = "stopped" if row.state == "stopped" else "in a failed state"
    observation = _about(device, row, NOT_RUNNING, ending, Severity.DEGRADED)
    if row.name.startswith(_ROUTING):
        observation.because = device_did(device, subjects.STOPPED)
    elif row.name.startswith(_MLAG):
        observation.because = half(device).fact(STOPPED)
    return observation
