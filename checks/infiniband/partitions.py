"""Which partitions each adapter is in."""

from collections.abc import Iterator

from snapval.checks.infiniband.fields import field_change
from snapval.explain import Batch, Check, Observation, Window, any_of, evidence, happened
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fact, Subject
from snapval.fabric.events import ADDED, BOUNCED, RECABLED, REMOVED, REPLACED, changed
from snapval.fabric.infiniband.managers import MEMBERSHIP
from snapval.result import Severity
from snapval.state import IB_PKEYS

INDEX = changed(IB_PKEYS, "index")


class Partitions(Check):
    """An adapter left or joined a partition, its membership changed between full and limited, or its table of
    partitions is in another order."""

    tables = (IB_PKEYS,)
    covers = {IB_PKEYS: (ADDED, REMOVED, "membership", "index")}

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        for port in after.ports:
            old, new = before.partitions(port), after.partitions(port)
            if old is None or new is None or old == new:
                continue
            was, now = ({key: row.membership for key, row in rows.items()} for rows in (old, new))
            left = [port.fact(MEMBERSHIP.of(key, None)) for key in sorted(old.keys() - new.keys())]
            keys = [key for key in sorted(old.keys() | new.keys()) if was.get(key) != now.get(key)]
            found = [_changed(port, key, was.get(key), now.get(key), left) for key in keys]
            yield from found
            edited = [each.facts[0] for each in found]
            # A table is rebuilt without its gaps when the port comes up. What is at index 0 must stay there.
            rebuilt = happened(port, BOUNCED, RECABLED, REPLACED)
            for key in sorted(old.keys() & new.keys()):
                places = old[key].index, new[key].index
                because = any_of(*edited, None if 0 in places else rebuilt)
                yield from field_change(
                    port, INDEX.of(key), f"index of partition {key}", places, Severity.DEGRADED, because
                )


def _changed(port: Subject, key: str, old: str | None, new: str | None, left: list[Fact]) -> Observation:
    if new is None:
        title, severity = "{what} {is} no longer in partition {key}", Severity.OUTAGE
    elif old is None:
        title, severity = "{what} joined partition {key} with {new} membership", Severity.NOTICE
    else:
        title = "{what} went from {old} to {new} membership of partition {key}"
        severity = Severity.DEGRADED if new == "limited" else Severity.NOTICE
    return Observation(
        [port.fact(MEMBERSHIP.of(key, new))],
        Batch(title, "adapter").about(key=key, old=new and old, new=new),
        severity,
        # Partitions go by GUID, so a new card is in none of the old one's. `replace` does not excuse that.
        # An adapter that left one partition and joined another was moved, which is one cause.
        because=any_of(port.fact(REPLACED), *(left if old is None else ())),
        harm_unless=NOTHING,
        items=[str(port)],
        hosts=[str(port)],
        evidence=[evidence(port, f"partition {key}", old, new)],
    )
