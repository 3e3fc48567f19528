"""What a live network may do by itself: the inventory's volatile list, applied to observations."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache

from snapval.explain import Observation, Window
from snapval.explain.volatile import VolatileEntry
from snapval.inventory import Inventory
from snapval.result import FindingClass

_ABOUT_PREFIXES = ("prefix", "routes")


def tolerate(window: Window, observations: Iterable[Observation], planned: Collection[str]) -> list[Observation]:
    """Volatile changes become background, unless they are on a device in the plan or nothing of the entry is left."""

    @cache
    def survives(entry: VolatileEntry) -> bool:
        return entry.anything_in(window.after) or not entry.anything_in(window.before)

    def is_background(observation: Observation) -> bool:
        if observation.unexplained is not FindingClass.UNINTENDED or any(
            each in planned for each in observation.devices
        ):
            return False
        entry = _entry(window, observation)
        return entry is not None and survives(entry)

    if not window.volatile.entries:
        return list(observations)
    return [
        replace(each, unexplained=FindingClass.BACKGROUND) if is_background(each) else each for each in observations
    ]


def _entry(window: Window, observation: Observation) -> VolatileEntry | None:
    volatile = window.volatile
    if observation.subject.kind in _ABOUT_PREFIXES:
        # Routes are grouped by entry, so it is enough to test one prefix.
        prefix = next(iter(observation.prefixes), None)
        return volatile.for_prefix(observation.vrfs, prefix) if prefix else None
    # A server with two links that both bounce is still only its ports bouncing.
    if observation.gathers and not window.after.in_inventory(observation.subject.device):
        entries = [volatile.for_subject(fact.subject) for fact in observation.gathers]
        return entries[0] if all(entries) else None
    return next(filter(None, (volatile.for_subject(fact.subject) for fact in observation.facts)), None)


def tolerances(inventory: Inventory) -> tuple[str, ...]:
    limits = inventory.thresholds
    return (
        *(f"Volatile: {entry}" for entry in inventory.volatile),
        f"Up to {limits.hosts:,} hosts, or {limits.hosts_percent:g}% of all if that is more, may come or go.",
        f"A port may count up to {limits.errors:,} new errors.",
        f"A port may drop up to {limits.drops_percent:g}% of its packets, or ten times its usual rate.",
        "Hosts may move, and MAC/IP bindings may age out while their MACs stay.",
    )
