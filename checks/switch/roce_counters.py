"""For the RoCE check: pauses and marks are how it works, and discards are how it fails."""

from collections.abc import Iterator

from snapval.api import (
    NOTHING,
    Batch,
    FindingClass,
    Observation,
    Reason,
    Severity,
    Subject,
    Window,
    any_of,
    by_device,
    evidence,
    happened,
    subjects,
)
from snapval.checks.switch.rows import about, device_did, existence
from snapval.fabric import events
from snapval.result import Evidence
from snapval.state import ROCE, ROCE_COUNTERS, Roce, RoceCounters, Status
from snapval.state.ports import PHYSICAL

EDITED = "edited"
"""Said of a switch any of whose RoCE settings changed."""

_CONGESTED = Batch("{what} paused or marked RoCE traffic", "port")
_CLEARED = Batch("The RoCE counters of {what} were cleared", "port")
_FEW_DISCARDS = Batch("{what} discarded RoCE packets, as the mode or the threshold allows", "port")
_UNCOUNTED = Batch("{what} did not give RoCE discards at both ends of the window", "port")
_NO_COUNTERS = Batch("Discards on {devices} are not verified: RoCE is lossless, and no port gave its discards")
_EXISTENCE = {
    events.ADDED: Batch("{what} began to count RoCE traffic", "port", by_device),
    events.REMOVED: Batch("{what} stopped counting RoCE traffic", "port", by_device),
}


def settings_of(device: str) -> Subject:
    return Subject("roce", device)


def is_lossless(row: Roce) -> bool:
    return row.mode.startswith("lossless")


def changes(window: Window, most_discards: int) -> Iterator[Observation]:
    for observation in (*_rows(window), *_without_counters(window), *_counters(window, most_discards)):
        observation.table = ROCE_COUNTERS.name
        yield observation


def _rows(window: Window) -> Iterator[Observation]:
    for change in window.changes(ROCE_COUNTERS):
        port = subjects.port(change.device, change.row.port)
        if what := existence(change):
            because = any_of(
                happened(port, what, events.UP if change.after else events.DOWN),
                settings_of(port.device).fact(what),
                device_did(port.device, "version") if change.after else None,
            )
            yield about(port, f"roce counters {what}", _EXISTENCE[what], because=because)


def _without_counters(window: Window) -> Iterator[Observation]:
    """A table that failed, or that only one snapshot has, is already a gap."""
    after = window.after
    for device, row in after.snapshot.all_rows(ROCE):
        readings = [side.snapshot.reading(device, ROCE_COUNTERS) for side in (window.before, after)]
        never_given = all(each.status is Status.UNSUPPORTED for each in readings)
        empty = after.has(device, ROCE_COUNTERS) and not readings[1].size
        ports = (port for port in after.ports_of(device) if after.interfaces[port].kind == PHYSICAL)
        in_use = (after.is_up(port) and not after.is_management(port) for port in ports)
        if is_lossless(row) and (never_given or empty) and any(in_use):
            shown = [evidence(device, ROCE_COUNTERS.name, None, readings[1].reason or "no rows")]
            subject = settings_of(device)
            yield about(subject, "roce uncounted", _NO_COUNTERS, unexplained=FindingClass.UNVERIFIED, evidence=shown)


def _counters(window: Window, most_discards: int) -> Iterator[Observation]:
    before, after = window.before.snapshot, window.after.snapshot
    for device in window.comparison.devices(ROCE_COUNTERS):
        earlier = {row.port: row for row in before.rows(device, ROCE_COUNTERS)}
        afresh = bool(window.events.rebooted(device))
        # A switch whose mode is not known gets no benefit of the doubt.
        lossy = any(not is_lossless(row) for row in after.rows(device, ROCE))
        for new in after.rows(device, ROCE_COUNTERS):
            old = earlier.get(new.port, RoceCounters(new.port))
            if afresh or old != new or new.discards is None:
                yield from _port(subjects.port(device, new.port), old, new, afresh, None if lossy else most_discards)


def _port(
    port: Subject, old: RoceCounters, new: RoceCounters, afresh: bool, most_discards: int | None
) -> Iterator[Observation]:
    values = {name: (getattr(old, name), getattr(new, name)) for name in ROCE_COUNTERS.uncompared}
    known = {name: pair for name, pair in values.items() if None not in pair}
    cleared = [name for name, (was, now) in known.items() if now < was]
    # A reboot counts from nought, even if it has since overtaken the old count.
    rises = {name: now if afresh or now < was else now - was for name, (was, now) in known.items()}
    discards, of_any_kind = rises.pop("discards", 0), rises.pop("all_discards", None)

    def shown(names: list[str]) -> list[Evidence]:
        return [evidence(port, name.replace("_", " "), *known[name]) for name in names]

    def background(what: str, title: Batch, names: list[str], because: Reason | None = None) -> Observation:
        return about(port, what, title, because=because, unexplained=FindingClass.BACKGROUND, evidence=shown(names))

    if most_discards is not None and _may_hide_discards(old.discards, new.discards, of_any_kind, most_discards):
        shown_discards = [evidence(port, "discards", old.discards, new.discards)]
        shown_discards += shown(["all_discards"] if of_any_kind else [])
        yield about(port, "roce uncounted", _UNCOUNTED, unexplained=FindingClass.UNVERIFIED, evidence=shown_discards)
    if cleared:
        yield background("roce cleared", _CLEARED, cleared, device_did(port.device, events.RESTARTED))
    if risen := [name for name, rise in rises.items() if rise]:
        yield background("roce congested", _CONGESTED, risen)
    if most_discards is not None and discards > most_discards:
        title = f"{{what}} discarded lossless traffic for want of buffer, over the threshold of {most_discards:,}"
        # "errors" marks what is over, so that no one waits for it to clear.
        yield Observation(
            [Subject("roce", port.device, port.name).fact("errors")],
            Batch(title, "port", by_device),
            Severity.DEGRADED,
            because=settings_of(port.device).fact(EDITED),
            harm_unless=NOTHING,
            items=[str(port)],
            amount=discards,
            evidence=shown(["discards"]),
        )
    elif discards:
        yield background("roce discards", _FEW_DISCARDS, ["discards"])


def _may_hide_discards(old: int | None, new: int | None, of_any_kind: int | None, most: int) -> bool:
    """`of_any_kind` is the rise in all discards, which the rise in RoCE discards cannot exceed."""
    if of_any_kind is not None and of_any_kind <= most:
        return False
    return new is None or (old is None and new > most)
