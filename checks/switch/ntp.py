"""The clock."""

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
    evidence,
    happened,
)
from snapval.checks.switch.rows import about, altered, existence, over, put_right, words
from snapval.checks.switch.services import NOT_RUNNING, services_named
from snapval.fabric import events
from snapval.fabric.events import ADDED, REMOVED
from snapval.state import NTP
from snapval.state import Ntp as Clock

_ADRIFT = "adrift"
_DAEMONS = ("ntp", "chrony", "systemd-timesyncd")


class Ntp(Check):
    """NTP is not running or not synchronised. A restart does not excuse it, so `--wait` waits for the clock."""

    tables = (NTP,)
    covers = {NTP: (ADDED, REMOVED, "running", "synchronized")}

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(NTP):
            name, clock = change.device, Subject("ntp", change.device)
            if what := existence(change):
                title = Batch(f"NTP is {'now' if change.after else 'no longer'} set up on {{devices}}")
                yield about(clock, what, title, words=words(name, "ntp"))
                continue
            was, now = (_drift(row) for row in (change.before, change.after) if row)
            if now < was:
                title = Batch(f"NTP {'runs' if now else 'is synchronised'} again on {{devices}}")
                daemons = services_named(window.after, name, _DAEMONS)
                started = any_of(happened(daemons, events.ADDED), *(over(each.fact(NOT_RUNNING)) for each in daemons))
                yield put_right([clock.fact(_ADRIFT)], title, started)
            elif now == was:
                yield altered(clock, change, "synchronized", "Whether the clock of {devices} is synchronised")

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for name, row in fabric.snapshot.all_rows(NTP):
            if drift := _drift(row):
                daemons = services_named(fabric, name, _DAEMONS)
                yield about(
                    Subject("ntp", name),
                    _ADRIFT,
                    Batch(f"NTP is not {'synchronised' if row.running else 'running'} on {{devices}}"),
                    Severity.DEGRADED,
                    happened(daemons, NOT_RUNNING),
                    amount=drift,
                    evidence=[evidence(name, "server", None, row.server)] if row.server else [],
                )


def _drift(row: Clock) -> int:
    """How far it is from keeping time: a daemon that does not run is worse than one that has no server yet."""
    return 2 if not row.running else 0 if row.synchronized else 1
