"""Wording what happened to a row, in the same way for every table of a switch."""

from collections.abc import Iterable, Sequence
from typing import Any

from snapval.api import (
    Batch,
    Fact,
    Observation,
    Reason,
    RowChange,
    Severity,
    Subject,
    evidence,
    happened,
    literal,
    subjects,
)
from snapval.explain.observation import shown
from snapval.fabric import events


def device_did(names: str | Iterable[str], *whats: str) -> Reason:
    """Any of these things happened to any of these devices."""
    devices = [names] if isinstance(names, str) else names
    return happened(map(subjects.device, devices), *whats)


def text(value: object) -> str:
    """A field's value, fit to stand in a batch's template."""
    return literal(shown(value) or "none")


def words(device: str, *names: object) -> list[Subject]:
    return [subjects.word(device, str(name)) for name in names if name]


def existence(change: RowChange[Any]) -> events.Event | None:
    """Whether the row was added or removed. None if it only changed."""
    return events.ADDED if change.before is None else events.REMOVED if change.after is None else None


def about(
    subject: Subject,
    what: str,
    title: str | Batch,
    severity: Severity = Severity.NOTICE,
    because: Reason | None = None,
    **details: Any,
) -> Observation:
    """One fact about one subject, which a batch calls by its name."""
    return Observation([subject.fact(what)], title, severity, because, items=[str(subject)], **details)


def altered(
    subject: Subject,
    change: RowChange[Any],
    field: str,
    opening: str,
    noun: str = "",
    severity: Severity = Severity.NOTICE,
    because: Reason | None = None,
    **details: Any,
) -> Observation:
    """A field took another value. `opening` is the start of a batch's template: "The mode of {what}"."""
    old, new = change.fields[field].before, change.fields[field].after
    title = Batch(f"{opening} changed from {text(old)} to {text(new)}", noun)
    return about(subject, field, title, severity, because, evidence=[evidence(subject, field, old, new)], **details)


def put_right(faults: Sequence[Fact], title: Batch, because: Reason | None = None, **details: Any) -> Observation:
    """The end of a fault. Told as a change, it goes under whatever ended it."""
    return about(faults[0].subject, over(faults[0]).what, title, because=because, repairs=faults, **details)


def over(fault: Fact) -> Fact:
    return fault.subject.fact(f"no longer {fault.what}")
