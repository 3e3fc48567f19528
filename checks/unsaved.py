"""Configuration that a restart would undo, and candidates that were never put in force."""

from collections.abc import Iterator, Sequence

from snapval.explain import Batch, Check, Observation, Window, current
from snapval.explain.batch import by_device
from snapval.explain.observation import observed
from snapval.explain.reasons import NOTHING
from snapval.explain.unsaved import as_undone, undone_by_restart, unsaved
from snapval.fabric import Fabric, Subject, events, subjects
from snapval.fabric.events import Event
from snapval.result import FindingClass, Severity
from snapval.state import REVISIONS, SAVED_UNREAD, UNSAVED_CONFIG, Status, UnsavedLine
from snapval.state.configuration import NOTHING_SAVED
from snapval.state.snapshot import FAILED_MARK
from snapval.words import count, listing

_UNSAVED, _NOT_IN_FORCE = Event("unsaved"), Event("not in force")
_UNREAD = "The saved configuration of {} cannot be read: allow that (for FRR, with the group frr or `sudo: true`)"
_NONE_FOUND = "No saved configuration was found on {}, so a restart may lose all of it: save it"
_LONGEST_QUOTE = 60
_REVISIONS = {
    "pending": ("{what} on {devices} {is} pending: set, and never applied", Severity.NOTICE),
    "unconfirmed": ("{what} on {devices} {is} not confirmed, and will be rolled back", Severity.DEGRADED),
    "failed": ("{what} on {devices} failed to apply", Severity.DEGRADED),
}


class Unsaved(Check):
    """The running configuration differs from the saved one, so a restart would undo it, or did."""

    tables = (UNSAVED_CONFIG,)
    covers = {UNSAVED_CONFIG: (events.ADDED, events.REMOVED)}

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        """People save once the change has passed, so unsaved lines are told and fail neither `post` nor `check`."""
        for name in fabric.snapshot.holders(UNSAVED_CONFIG):
            if rows := unsaved(fabric, name):
                fault = _about(name, _UNSAVED, f"A restart of {name} would undo {_named(rows)}", rows)
                fault.only_if_new, fault.unexplained = True, FindingClass.BACKGROUND
                yield fault

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterator[Observation]:
        for name in devices:
            if why := _why_unread(fabric, name):
                title = _NONE_FOUND if why == NOTHING_SAVED else _UNREAD
                yield Observation(
                    [subjects.saved_config(name).fact(events.NOT_COMPARED)],
                    f"{title.format(name)}, or skip the check unsaved-config",
                    unexplained=FindingClass.UNVERIFIED,
                    evidence=[current(name, "saved configuration", why)],
                )
            if rows := unsaved(fabric, name):
                objection = _about(name, _UNSAVED, f"A restart of {name} would undo {_named(rows)}", rows)
                objection.severity = Severity.DEGRADED
                yield objection
            elif rows := unsaved(fabric, name, drains=True):
                remark = _about(name, _UNSAVED, f"Whether {name} is drained is not saved: a restart undoes it", rows)
                remark.unexplained = FindingClass.INTENDED
                yield remark

    def changes(self, window: Window) -> Iterator[Observation]:
        for name in window.before.snapshot.holders(UNSAVED_CONFIG):
            if rows := undone_by_restart(window, name):
                loss = _about(name, events.UNDONE, f"The restart of {name} undid {_named(rows)}", rows)
                loss.because, loss.harm_unless = subjects.device(name).fact(events.RESTARTED), NOTHING
                loss.severity = Severity.DEGRADED
                yield loss


def _why_unread(fabric: Fabric, device: str) -> str | None:
    """A device that lacks the commands gives no reason, and one that did not answer at all is a gap already."""
    if not fabric.snapshot.reached(device):
        return None
    reading = fabric.snapshot.reading(device, UNSAVED_CONFIG)
    if reading.status is Status.FAILED or reading.reason.startswith(SAVED_UNREAD):
        return reading.reason.removeprefix(f"{SAVED_UNREAD}: ")
    failed = [f"'{each.removesuffix(FAILED_MARK)}'" for each in reading.without or () if each.endswith(FAILED_MARK)]
    return f"{listing(failed)} failed" if failed else None


def _about(device: str, what: Event, title: str, rows: Sequence[UnsavedLine]) -> Observation:
    return Observation(
        [subjects.saved_config(device).fact(what)],
        title,
        amount=len(rows),
        config=[as_undone(device, row) for row in rows],
    )


def _named(rows: Sequence[UnsavedLine]) -> str:
    """The first line that is not only the header of others."""
    headers = {row.block for row in rows}
    first = min((row for row in rows if (*row.block, row.line) not in headers), key=lambda row: not row.running)
    quote = first.line if len(first.line) <= _LONGEST_QUOTE else first.line[: _LONGEST_QUOTE - 3] + "..."
    removal = "" if first.running else "the removal of "
    return f"{count(len(rows), 'unsaved line')} ({removal}{quote}{', ...' if rows[1:] else ''})"


class Revisions(Check):
    """An NVUE revision or a Junos commit is pending, waits to be confirmed, or failed to apply."""

    tables = (REVISIONS,)
    covers = {REVISIONS: ("state", events.ADDED, events.REMOVED)}

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for name, row in fabric.snapshot.all_rows(REVISIONS):
            revision, (title, severity) = Subject("revision", name, row.name), _REVISIONS[row.state]
            yield observed(
                revision,
                _NOT_IN_FORCE.of(row.state),
                Batch(title, "revision", by_device),
                severity,
                items=[row.name],
                evidence=[current(revision, "state", row.said)],
            )
