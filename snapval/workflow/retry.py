"""`pre --retry`: filling the gaps of a baseline, and changing nothing else in it."""

from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as changed

from snapval.collect.collector import current_user
from snapval.explain.restarts import Restarts
from snapval.fabric import Fabric
from snapval.inventory import Device, Inventory
from snapval.inventory.formats import list_inventory
from snapval.plugins import readers_of
from snapval.result import FindingClass, Result
from snapval.state import PINGS, SYSTEM, DeviceState, Snapshot, Status
from snapval.words import listing
from snapval.workflow.common import PathLike, now
from snapval.workflow.context import Context
from snapval.workflow.freshness import without_stale_devices
from snapval.workflow.identity import is_another_device, without_wrong_devices
from snapval.workflow.probing import with_probes


def devices_with_gaps(result: Result, stored: Inventory, inventory: PathLike | None) -> list[Device]:
    """As the inventory file has them now, because the user may have corrected an address or a key in it."""
    named = {name for finding in result.of_class(FindingClass.UNVERIFIED) for name in finding.devices}
    source = inventory or (stored.source if stored.source and Path(stored.source).exists() else None)
    current: dict[str, Device] = {}
    if source:
        listed = list_inventory(Path(source))
        current = {device.name: device for device in listed.inventory.devices if device.name in named}
        listed.refuse_unusable(current.values(), advice="Fix the inventory and try again")
    return [current.get(device.name, device) for device in stored.devices if device.name in named]


def fill_gaps(
    baseline: Snapshot, inventory: Inventory, devices: list[Device], context: Context
) -> tuple[Snapshot, Inventory, list[str]]:
    """Read the devices again. Returns the baseline, the inventory that goes with it, and notes for the reports."""
    collector = context.collector(inventory, baseline.pool)
    fresh = collector.snapshot(devices, activity="Reading again")
    fresh = without_stale_devices(without_wrong_devices(fresh, baseline), baseline, "the baseline", may_repeat=True)
    current = {device.name: device for device in (*inventory.devices, *devices)}
    whole = baseline.updated(fresh.devices)
    whole = with_probes(whole, collector, changed(inventory, devices=tuple(current.values())), only=fresh.devices)
    fresh = fresh.updated({name: whole.devices[name] for name in fresh.devices})
    before, after = Fabric.pair(baseline, whole)
    restarts = Restarts(before, after)
    states = {}
    for name, new in fresh.devices.items():
        old = baseline.devices[name]
        if old.unreachable or (old.platform != new.platform and not _has_required_table(old, inventory)):
            states[name] = new
        elif new.unreachable:
            context.watcher.note(f"{name} could not be read again: {new.unreachable}")
        elif old.platform != new.platform or is_another_device(baseline, fresh, name):
            context.watcher.note(f"{name} is not the device that the baseline has. Use --replace.")
        elif restarts.restarted(name) or restarts.clock_went_back(name):
            # Its counters and start times would not fit those of the tables that are kept.
            context.watcher.note(f"{name} restarted or had its clock set back since the baseline. Use --replace.")
        elif not baseline.has(name, SYSTEM) and any(restarts.resets(each.ends) for each in before.peerings_of(name)):
            # With a later clock in the baseline, that reset would seem to be from before the window.
            context.watcher.note(f"{name} had a BGP session reset since the baseline. Use --replace.")
        else:
            states[name] = _filled(old, new, again={PINGS.name} if _sent_more_pings(baseline, fresh, name) else set())
    late = listing(name for name, state in states.items() if not state.unreachable and state != baseline.devices[name])
    note = f"The baseline of {late} was taken later than the rest, at {now():%Y-%m-%d %H:%M} UTC by {current_user()}."
    corrected = {device.name: device for device in devices if device.name in states}
    return (
        replace(baseline.updated(states), recorded=baseline.recorded or fresh.recorded),
        changed(inventory, devices=tuple(corrected.get(device.name, device) for device in inventory.devices)),
        [note] if late else [],
    )


def _sent_more_pings(baseline: Snapshot, fresh: Snapshot, name: str) -> bool:
    """And lost none that had worked, which `post` would then take for an old fault."""
    old, new = baseline.rows(name, PINGS), {ping.label: ping for ping in fresh.rows(name, PINGS)}
    as_good = all(ping.label in new and new[ping.label].works for ping in old if ping.works)
    return as_good and sum(not ping.error for ping in new.values()) > sum(not ping.error for ping in old)


def _filled(old: DeviceState, new: DeviceState, again: set[str]) -> DeviceState:
    """A table that was collected stays as it is, so that `post` reports all that has changed in it since."""
    added = {table: new.readings[table] for table in _collected(new) - (_collected(old) - again)}
    return replace(old, readings={**old.readings, **added}, stamp=new.stamp) if added else old


def _has_required_table(state: DeviceState, inventory: Inventory) -> bool:
    required = {each.table.name for each in readers_of(state.platform, inventory.checks.folders) if each.required}
    return bool(required & _collected(state))


def _collected(state: DeviceState) -> set[str]:
    return {table for table, reading in state.readings.items() if reading.status is Status.COLLECTED}
