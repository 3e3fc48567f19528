"""Filling the gaps of a baseline, before the window."""

from dataclasses import replace
from pathlib import Path

from msgspec.structs import replace as changed

from snapval.collect.collector import Collector, current_user
from snapval.errors import InputError
from snapval.inventory import Device, Inventory, list_inventory
from snapval.result import FindingClass, Result
from snapval.state import DeviceState, Snapshot, Status
from snapval.words import listing
from snapval.workflow.common import PathLike, now


def devices_with_gaps(said: Result, remembered: Inventory, inventory: PathLike | None) -> list[Device]:
    """As the inventory has them now, since a wrong address or key in it may be what the user has mended."""
    named = {name for finding in said.of_class(FindingClass.UNVERIFIED) for name in finding.devices}
    source = inventory or (remembered.source if remembered.source and Path(remembered.source).exists() else None)
    current: dict[str, Device] = {}
    if source:
        listed = list_inventory(Path(source))
        current = {device.name: device for device in listed.inventory.devices if device.name in named}
        listed.refuse_unusable(current.values(), advice="Mend the inventory and try again")
    return [current.get(device.name, device) for device in remembered.devices if device.name in named]


def with_devices(inventory: Inventory, devices: list[Device]) -> Inventory:
    by_name = {device.name: device for device in devices}
    return changed(inventory, devices=tuple(by_name.get(device.name, device) for device in inventory.devices))


def read_again(baseline: Snapshot, devices: list[Device], collector: Collector) -> tuple[Snapshot, list[str]]:
    """The baseline with what could now be read, and what a reader must know of that. Nothing that it had is lost."""
    fresh = collector.snapshot(devices, activity="Reading again")
    better = {name: state for name, state in fresh.devices.items() if _is_no_worse(state, baseline.devices[name])}
    late = listing(name for name, state in better.items() if not state.unreachable)
    note = f"The baseline of {late} was taken later than the rest, at {now():%Y-%m-%d %H:%M} UTC by {current_user()}."
    snapshot = replace(baseline.updated(better), recorded=baseline.recorded or fresh.recorded)
    return snapshot, [note] if late else []


def refuse_once_begun(change: str, posts: int) -> None:
    if posts:
        raise InputError(f"{change} already has a post, so the work has begun and its baseline cannot be added to")


def _is_no_worse(new: DeviceState, old: DeviceState) -> bool:
    return bool(old.unreachable) or (not new.unreachable and _collected(new) >= _collected(old))


def _collected(state: DeviceState) -> set[str]:
    return {name for name, reading in state.readings.items() if reading.status is Status.COLLECTED}
