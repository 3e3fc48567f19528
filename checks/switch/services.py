"""System services."""

from collections.abc import Iterator

from snapval.checks.switch.mlag_peers import half
from snapval.explain import Batch, Check, FieldChange, Observation, Rule
from snapval.explain.batch import by_place
from snapval.explain.observation import observed
from snapval.explain.reasons import Reason, any_of, device_did, happened
from snapval.explain.rules import with_an_upgrade
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import ADDED, REMOVED, RESTARTED, RETURNED, STOPPED, Event
from snapval.result import Severity
from snapval.state import SERVICES, Daemon

Change = FieldChange[Daemon]

NOT_RUNNING = Event("not running")

_TITLES = {
    "new": "{what} {is} newly set to run on {devices}",
    "running": "{what} {is} running again on {devices}",
    "stopped": "{what} {is} stopped on {devices}",
    "failed": "{what} {is} in a failed state on {devices}",
    "gone": "{what} {is} no longer running on {devices}",
}
_ROUTING, _MLAG = ("frr", "bgp"), ("clagd",)
"""Other checks report that these stopped, in more detail."""


def _title(state: str) -> Batch:
    return Batch(_TITLES[state], "service", by_place).about(state=state)


def _why_it_stopped(service: Subject) -> Reason | None:
    if service.name.startswith(_ROUTING):
        return device_did(service.device, STOPPED)
    return happened(half(service.device), STOPPED, REMOVED) if service.name.startswith(_MLAG) else None


def _why_it_started(change: Change) -> Reason:
    name = change.row.name
    return any_of(
        change.device.fact(RETURNED) if name.startswith(_ROUTING) else None,
        half(change.subject.device).fact(ADDED) if name.startswith(_MLAG) else None,
        with_an_upgrade(change) or change.device.fact(RESTARTED),
    )


def _words(service: Subject) -> list[str]:
    return [] if service.name.startswith(_ROUTING + _MLAG) else [service.name]


class Services(Check):
    """A system service failed, stopped, or was started by anything but an upgrade."""

    tables = (SERVICES,)
    rules = (
        Rule(SERVICES, ADDED, title=_title("new"), because=_why_it_started, words=()),
        Rule(SERVICES, "state", title=_title("running"), ends=NOT_RUNNING, because=_why_it_started, to="running"),
        *(
            Rule(
                SERVICES,
                field,
                Severity.DEGRADED,
                title=lambda change: _title(change.after or "gone"),
                event=NOT_RUNNING,
                because=lambda change: _why_it_stopped(change.subject),
                unless=lambda change: change.after == "running",
                words=lambda change: _words(change.subject),
            )
            for field in (REMOVED, "state")
        ),
    )

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for name, row in fabric.snapshot.all_rows(SERVICES):
            if row.state != "running":
                service, title = Subject("service", name, row.name), _title(row.state)
                because, named = _why_it_stopped(service), subjects.words(name, *_words(service))
                yield observed(service, NOT_RUNNING, title, Severity.DEGRADED, because, items=[row.name], words=named)


def services_named(fabric: Fabric, device: str, prefixes: tuple[str, ...]) -> list[Subject]:
    """At either end of the window."""
    rows = (row for side in (fabric, fabric.other) for row in side.snapshot.rows(device, SERVICES))
    return sorted({Subject("service", device, row.name) for row in rows if row.name.startswith(prefixes)})
