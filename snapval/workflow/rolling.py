"""What a rolling pipeline asks between steps: whether the next devices may go."""

import re
from collections.abc import Iterable
from typing import Unpack

from msgspec.structs import replace

from snapval.collect.reuse import notes_on_reuse
from snapval.fabric import Fabric
from snapval.inventory import Inventory
from snapval.judge.standing import readiness
from snapval.plan import Scope
from snapval.plan.grammar import STARTS_WITH_A_PORT
from snapval.result import Result
from snapval.state import Pool, Snapshot
from snapval.words import matching
from snapval.workflow.common import comma_separated, refuse_bad_capacity
from snapval.workflow.context import Context, Options
from snapval.workflow.identity import without_wrong_devices
from snapval.workflow.needs import Needs, not_read
from snapval.workflow.probing import pings_due, with_pings


def ready(
    devices: str | Iterable[str],
    *,
    hitless: bool = False,
    min_capacity: float | None = None,
    **options: Unpack[Options],
) -> Result:
    """Whether devices or ports can be taken out now: `pass` is go, `fail` is no-go, `inconclusive` is cannot tell.

    `min_capacity` is the percentage of what it is cabled for that every leaf must have left.
    """
    refuse_bad_capacity(min_capacity)
    context, pool = Context.of(options), Pool()
    inventory = context.current_inventory()
    # A device that is down cannot say who its partner is, but the baseline can.
    baseline = context.baseline_of(inventory, pool)
    collector, text = context.collector(inventory, pool, context.reuse(inventory, pool)), comma_separated(devices)
    needs = Needs(collector, inventory, _named(text, inventory))
    snapshot = without_wrong_devices(needs.snapshot(recording=bool(context.record)), baseline)

    def judge(snapshot: Snapshot) -> Result:
        fabric = Fabric.pair(baseline, snapshot)[1] if baseline else Fabric(snapshot)
        scope = Scope(fabric, inventory)
        if re.match(STARTS_WITH_A_PORT, text, re.IGNORECASE):
            return readiness(fabric, inventory, (), links=scope.ports(text), hitless=False, min_capacity=min_capacity)
        return readiness(fabric, inventory, scope.devices(text), hitless=hitless, min_capacity=min_capacity)

    snapshot, pings = needs.enough_for(snapshot, lambda each: pings_due(each, inventory, baseline))
    snapshot, result = needs.enough_for(with_pings(snapshot, collector, inventory, pings), judge)
    notes = (*result.notes, *notes_on_reuse(snapshot))
    return replace(result, notes=notes, not_checked=(*result.not_checked, *not_read(snapshot)))


def _named(text: str, inventory: Inventory) -> set[str]:
    """The devices that the text names, as far as the inventory alone can tell."""
    names = {name for each in inventory.devices for name in (each.name, *each.groups)}
    found = {name for item in text.replace(",", " ").split() for name in matching(item.partition(":")[0], names)}
    return {each.name for each in inventory.devices if not found.isdisjoint((each.name, *each.groups))}
