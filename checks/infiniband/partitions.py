"""Which partitions each adapter is in."""

from collections.abc import Iterator

from snapval.explain import Batch, Check, Observation, Window, any_of, evidence
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fact, Subject
from snapval.fabric.events import ADDED, REMOVED, REPLACED
from snapval.result import Severity
from snapval.state import IB_PKEYS


class Partitions(Check):
    """An adapter left or joined a partition, or its membership changed between full and limited."""

    tables = (IB_PKEYS,)
    covers = {IB_PKEYS: (ADDED, REMOVED, "membership")}

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        for port in after.ports:
            old, new = before.partitions(port), after.partitions(port)
            if old is not None and new is not None and old != new:
                left = [port.fact(f"{key} none") for key in sorted(old.keys() - new.keys())]
                for key in sorted(old.keys() | new.keys()):
                    if old.get(key) != new.get(key):
                        yield _changed(port, key, old.get(key), new.get(key), left)


def _changed(port: Subject, key: str, old: str | None, new: str | None, left: list[Fact]) -> Observation:
    if new is None:
        what, severity = f"{{is}} no longer in partition {key}", Severity.OUTAGE
    elif old is None:
        what, severity = f"joined partition {key} with {new} membership", Severity.NOTICE
    else:
        what = f"went from {old} to {new} membership of partition {key}"
        severity = Severity.DEGRADED if new == "limited" else Severity.NOTICE
    return Observation(
        [port.fact(f"{key} {new or 'none'}")],
        Batch(f"{{what}} {what}", "adapter"),
        severity,
        # Partitions go by GUID, so a new card is in none of the old one's. It was to do exactly the old one's job.
        # An adapter that left one partition and joined another was moved, which is one cause.
        because=any_of(port.fact(REPLACED), *(left if old is None else ())),
        harm_unless=NOTHING,
        items=[str(port)],
        hosts=[str(port)],
        evidence=[evidence(port, f"partition {key}", old, new)],
    )
