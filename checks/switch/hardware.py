"""Which box a device is, and how it is set to boot."""

from typing import Any

from snapval.explain import Check, FieldChange, Reason, Rule, any_of
from snapval.explain.rules import unknown_at_one_end, with_an_upgrade
from snapval.fabric.events import ADDED, REMOVED, REPLACED, Event
from snapval.state import BOOT, HARDWARE

_HARDWARE_ADDED, _HARDWARE_REMOVED = Event("hardware added"), Event("hardware removed")
_BOOT_ADDED, _BOOT_REMOVED = Event("boot mode added"), Event("boot mode removed")


def _new_box_or_release(change: FieldChange[Any]) -> Reason:
    return any_of(change.device.fact(REPLACED), with_an_upgrade(change))


def _fast_is_not_a_setting(change: FieldChange[Any]) -> bool:
    rows = change.rows.before, change.rows.after
    return {change.before, change.after} == {"cold", "fast"} and any(row and row.chosen_at_reboot for row in rows)


class Hardware(Check):
    """A device's model, serial number or boot mode changed."""

    tables = (HARDWARE, BOOT)
    rules = (
        Rule(
            HARDWARE,
            ADDED,
            title="The hardware of {devices} is now given",
            event=_HARDWARE_ADDED,
            because=with_an_upgrade,
        ),
        Rule(HARDWARE, REMOVED, title="The hardware of {devices} is no longer given", event=_HARDWARE_REMOVED),
        Rule(HARDWARE, "model", because=_new_box_or_release),
        Rule(HARDWARE, "serial", event=REPLACED, because=_new_box_or_release, unless=unknown_at_one_end),
        Rule(HARDWARE, "serial", because=_new_box_or_release, unless=lambda change: not unknown_at_one_end(change)),
        Rule(BOOT, ADDED, title="The boot mode of {devices} is now given", event=_BOOT_ADDED, because=with_an_upgrade),
        Rule(BOOT, REMOVED, title="The boot mode of {devices} is no longer given", event=_BOOT_REMOVED),
        Rule(
            BOOT,
            "mode",
            label="The boot mode",
            words=lambda change: (change.before, change.after),
            unless=_fast_is_not_a_setting,
        ),
    )
