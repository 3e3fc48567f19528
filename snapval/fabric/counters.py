"""A port's counters, and how far they rose in a window."""

from collections.abc import Collection, Mapping
from typing import NamedTuple


class Counters(NamedTuple):
    counts: Mapping[str, int]
    """A counter that is neither here nor in `unread` is zero."""
    packets: int | None = None
    """Received and sent."""
    saturated: Collection[str] = ()
    """The counters that can count no further."""
    unread: Collection[str] = ()


class Rise(NamedTuple):
    old: Counters
    new: Counters
    counts: dict[str, int]
    """By how much each counter rose, if it did."""
    packets: int | None
    cleared: bool


def rise(old: Counters, new: Counters, *, replaced: bool, rebooted: bool) -> Rise:
    """New hardware and a rebooted device count from zero, even if they have since passed the old count."""
    if replaced:
        old = Counters({}, 0, unread=old.unread)

    def since(was: int, now: int) -> int:
        return now if now < was or (rebooted and now != was) else now - was

    risen = {name: since(old.counts.get(name, 0), now) for name, now in new.counts.items() if name not in old.unread}
    packets = None if old.packets is None or new.packets is None else since(old.packets, new.packets)
    # Counters can be cleared one by one, so only one that fell is known to count from zero.
    cleared = any(new.counts.get(name, 0) < was for name, was in old.counts.items() if name not in new.unread)
    return Rise(old, new, {name: amount for name, amount in risen.items() if amount}, packets, cleared)
