"""LIDs. They are no part of a port's identity, but running jobs hold on to them."""

from collections.abc import Iterator

from snapval.explain import Batch, Check, Observation, Window, evidence
from snapval.fabric import Subject
from snapval.fabric.events import REPLACED
from snapval.fabric.infiniband import Port
from snapval.result import Severity
from snapval.state import IB_LINKS
from snapval.state.infiniband import is_unicast

_REASSIGNED = Batch("LIDs were reassigned on {what}", "node")


class Lids(Check):
    """Switches or adapters have other LIDs. That is one finding, and new hardware predicts its own."""

    tables = (IB_LINKS,)

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        changed: dict[Subject, tuple[Port, Port]] = {
            after.unit_of[port]: (old, new)
            for port, new in after.ports.items()
            if (old := before.ports.get(port)) and old.lid != new.lid and is_unicast(old.lid) and is_unicast(new.lid)
        }
        for unit, (was, now) in changed.items():
            yield Observation(
                [unit.fact("lid")],
                _REASSIGNED,
                Severity.DEGRADED,
                because=unit.fact(REPLACED) if was.end != now.end else None,
                items=[str(unit)],
                evidence=[evidence(unit, "LID", was.lid, now.lid)],
            )
