"""Which box a device is, and how it is set to boot."""

from collections.abc import Iterator
from typing import Any

from snapval.api import Batch, Check, Observation, Table, Window, any_of, subjects
from snapval.checks.switch.rows import about, altered, device_did, existence, words
from snapval.fabric import events
from snapval.fabric.events import ADDED, REMOVED
from snapval.state import BOOT, HARDWARE


class Hardware(Check):
    """A device's model, serial number or boot mode changed."""

    tables = (HARDWARE, BOOT)
    covers = {HARDWARE: (ADDED, REMOVED, "model", "serial"), BOOT: (ADDED, REMOVED, "mode")}

    def changes(self, window: Window) -> Iterator[Observation]:
        yield from _given_or_not(window, HARDWARE, "hardware")
        yield from _given_or_not(window, BOOT, "boot mode")
        yield from _identities(window)
        for change in window.changes(BOOT):
            if difference := change.fields.get("mode"):
                named = words(change.device, difference.before, difference.after)
                opening = "The boot mode of {devices}"
                yield altered(subjects.device(change.device), change, "mode", opening, words=named, table=BOOT.name)


def _given_or_not(window: Window, table: Table[Any], label: str) -> Iterator[Observation]:
    for change in window.changes(table):
        if what := existence(change):
            title = Batch(f"The {label} of {{devices}} is {'now' if change.after else 'no longer'} given")
            because = device_did(change.device, "version") if change.after else None
            yield about(subjects.device(change.device), f"{label} {what}", title, because=because, table=table.name)


def _identities(window: Window) -> Iterator[Observation]:
    for change in window.changes(HARDWARE):
        device = subjects.device(change.device)
        for field, difference in change.fields.items():
            # A later release may tell what the earlier did not.
            told = device.fact("version") if difference.before is None else None
            because = any_of(device.fact(events.REPLACED), told)
            observation = altered(device, change, field, f"The {field} of {{devices}}", because=because)
            if field == "serial" and difference.before and difference.after:
                observation.facts = [device.fact(events.REPLACED)]
            yield observation
