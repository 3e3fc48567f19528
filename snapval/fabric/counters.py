"""A port's counters, and how far they rose in a window."""

from collections.abc import Collection

from msgspec import Struct


class Counters(Struct, frozen=True, gc=False):
    counts: dict[str, int]
    """A counter that is neither here nor in `unread` is zero."""
    packets: int | None = None
    """Received and sent."""
    saturated: Collection[str] = ()
    """The counters that can count no further."""
    unread: Collection[str] = ()


class Rise(Struct, frozen=True, gc=False):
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
    risen, cleared = {}, False
    for name in new.counts | old.counts:
        if name not in old.unread and name not in new.unread:
            was, now = old.counts.get(name, 0), new.counts.get(name, 0)
            # Counters can be cleared one by one, so only one that fell is known to count from zero.
            cleared |= now < was
            if amount := _since(was, now, rebooted):
                risen[name] = amount
    packets = None if old.packets is None or new.packets is None else _since(old.packets, new.packets, rebooted)
    return Rise(old, new, risen, packets, cleared)


def _since(was: int, now: int, rebooted: bool) -> int:
    return now if now < was or (rebooted and now != was) else now - was
