"""Error and drop counters of physical ports."""

from collections.abc import Iterator

from snapval.explain import Batch, Check, Observation, Window, any_of, evidence, happened
from snapval.fabric import Subject, subjects
from snapval.fabric.events import BOUNCED, DOWN, ERRORS, RESTARTED, UNSTABLE, Event
from snapval.result import FindingClass, Severity
from snapval.state import INTERFACES
from snapval.state.ports import PHYSICAL

_COUNTERS_CLEARED = Event("cleared")
_DROPPED = Event("drops")
NOTABLE_DROPS = 1000
"""A port drops a few frames of protocols that it does not speak. Fewer than this are not worth a line."""

_FEW_ERRORS = Batch("{what} counted a few errors, within the threshold", "port")
_DROPS = Batch("{what} dropped packets", "port")
_CLEARED = Batch("The counters of {what} were cleared", "port")


class Errors(Check):
    """A port counted more errors than the threshold. Drops and cleared counters are background."""

    tables = (INTERFACES,)

    def changes(self, window: Window) -> Iterator[Observation]:
        for port, new in window.after.interfaces.items():
            if new.kind == PHYSICAL and (old := window.before.interfaces.get(port)):
                yield from _counter(window, port, ERRORS, old.errors, new.errors)
                yield from _counter(window, port, _DROPPED, old.drops, new.drops)


def _counter(window: Window, port: Subject, name: Event, old: int | None, new: int | None) -> Iterator[Observation]:
    if old is None or new is None or old == new:
        return
    device, link = subjects.device(port.device), window.after.link(port)
    shown = [evidence(port, name, old, new)]
    # A reboot or new hardware counts from nought, even if it has since overtaken the old count.
    replaced = window.before.interfaces[port].mac != window.after.interfaces[port].mac
    rise = new if new < old or replaced or window.events.rebooted(port.device) else new - old

    def background(what: Event, batch: Batch) -> Observation:
        touched = any_of(device.fact(RESTARTED), happened(link, DOWN, BOUNCED, UNSTABLE))
        return Observation(
            [port.fact(what)],
            batch,
            because=touched,
            unexplained=FindingClass.BACKGROUND,
            items=[str(port)],
            evidence=shown,
        )

    if new < old:
        yield background(_COUNTERS_CLEARED, _CLEARED)
    if name is _DROPPED:
        if rise >= NOTABLE_DROPS:
            yield background(name, _DROPS)
    elif rise > window.thresholds.errors:
        far = f" (link to {link[1]})" if link[1:] else ""
        title = f"Errors are rising on {port}{far}: {rise:,} more, against a threshold of {window.thresholds.errors:,}"
        # Planned work does not excuse them: a reseated cable that now corrupts frames is what this is for.
        because = happened(link, UNSTABLE)
        yield Observation([port.fact(name)], title, Severity.DEGRADED, because=because, amount=rise, evidence=shown)
    elif rise:
        yield background(name, _FEW_ERRORS)
