"""Changes in single fields. Rows are paired through the graph, since GUIDs and discoverers may change."""

from collections.abc import Iterator

from snapval.explain import Batch, Observation, Reason, evidence
from snapval.explain.observation import observed
from snapval.fabric import Subject
from snapval.fabric.events import Event
from snapval.result import Severity
from snapval.state.details import UNDECLARED, decode_details

DETAIL = Event("detail")
_CHANGED = "The {label} of {what} changed from {old} to {new}"


def field_change(
    subject: Subject,
    what: Event,
    label: str,
    values: tuple[object, object],
    severity: Severity = Severity.NOTICE,
    because: Reason | None = None,
) -> Iterator[Observation]:
    """A value of None is not known, as when an older snapval took the baseline."""
    old, new = values
    if None not in values and old != new:
        title = Batch(_CHANGED, "port" if subject.name else "node").about(label=label, old=old, new=new)
        shown = [evidence(subject, label, old, new)]
        yield observed(subject, what, title, severity, because=because, evidence=shown)


def detail_changes(
    subject: Subject, texts: tuple[str | None, str | None], *, same_format: bool, because: Reason | None = None
) -> Iterator[Observation]:
    """Without `same_format`, a detail may come or go, as it does with new software or when a port goes down."""
    if None in texts or texts[0] == texts[1]:
        return
    old, new = map(decode_details, texts)
    for name in sorted(old.keys() | new.keys()):
        missing = "none" if same_format and not name.startswith(UNDECLARED) else None
        label, values = name.removeprefix(UNDECLARED), (old.get(name, missing), new.get(name, missing))
        yield from field_change(subject, DETAIL.of(label), f"'{label}'", values, because=because)
