"""Judging recorded windows in memory, with rows edited to stage what no recording has."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.fabric import Fabric
from snapval.inventory import Inventory
from snapval.inventory.formats import load_inventory
from snapval.judge.standing import health
from snapval.judge.verdict import Question, judge
from snapval.plan import compile_plan
from snapval.state import INTERFACES, SYSTEM, DeviceState, Pool, Reading, Snapshot, Status
from tests.windows import unpack

changed = msgspec.structs.replace


@dataclass(frozen=True)
class Staged:
    """Each method returns another window. `side` is the snapshot to edit: before, after or both."""

    before: Snapshot
    after: Snapshot
    inventory: Inventory

    def rows(self, devices, table, edit, side="after"):
        """`edit` maps a device's rows to new ones. `devices` is a name, several, or * for all."""

        def edited(snapshot, device):
            runs = snapshot.pool[table].pack(edit(list(snapshot.rows(device, table))))
            return with_reading(snapshot, device, table, Reading(Status.COLLECTED, "", runs))

        return self._each(devices, side, edited)

    def set(self, devices, table, where, side="after", **values):
        def edit(rows):
            return [changed(row, **values) if matches(row, where) else row for row in rows]

        return self.rows(devices, table, edit, side)

    def drop(self, devices, table, side="after", **where):
        return self.rows(devices, table, lambda rows: [row for row in rows if not matches(row, where)], side)

    def add(self, devices, table, *new, side="after"):
        return self.rows(devices, table, lambda rows: [*rows, *new], side)

    def lacking(self, devices, table, status, side="after"):
        reading = Reading(status, f"it is {status}")
        return self._each(devices, side, lambda snapshot, device: with_reading(snapshot, device, table, reading))

    def unreachable(self, devices, side="after"):
        return self._each(devices, side, lambda _, device: DeviceState("frr", "connection refused"))

    def without(self, *names):
        """The same fabric with these devices left out of the inventory."""
        before, after = (
            replace(each, devices={name: state for name, state in each.devices.items() if name not in names})
            for each in (self.before, self.after)
        )
        devices = tuple(device for device in self.inventory.devices if device.name not in names)
        return Staged(before, after, changed(self.inventory, devices=devices))

    def backwards(self):
        """The work undone. Clocks and counters are held still, since running back would read as reboots."""
        staged = Staged(self.after, self.before, self.inventory)
        staged = staged.set("*", SYSTEM, {}, side="both", clock=100, uptime=100, boot_time=0)
        return staged.set("*", INTERFACES, {}, side="both", carrier_changes=0)

    def with_inventory(self, **values):
        return replace(self, inventory=changed(self.inventory, **values))

    def plan(self, *statements):
        return compile_plan(statements, Fabric(self.before), self.inventory, new=True)

    def judgement(self, *statements, **question):
        return judge(self.before, self.after, Question("CHG", self.inventory, self.plan(*statements), **question))

    def judge(self, *statements, **question):
        return self.judgement(*statements, **question).result

    def with_options(self, check, **options):
        checks = self.inventory.checks
        return self.with_inventory(checks=changed(checks, options={**checks.options, check: options}))

    def health(self):
        """What `snapval check` says of the second snapshot."""
        return health(Fabric(self.after), self.inventory)

    def _each(self, devices, side, state_of):
        window = self
        for name in ("before", "after") if side == "both" else (side,):
            snapshot = getattr(window, name)
            names = list(filter(snapshot.reached, snapshot.devices)) if devices == "*" else devices.split()
            window = replace(window, **{name: snapshot.updated({each: state_of(snapshot, each) for each in names})})
        return window


def with_reading(snapshot, device, table, reading):
    state = snapshot.devices[device]
    return replace(state, readings={**state.readings, table.name: reading})


def matches(row, where):
    return all(
        want(getattr(row, name)) if callable(want) else getattr(row, name) == want for name, want in where.items()
    )


@cache
def window(name):
    with TemporaryDirectory() as scratch:
        return recorded(unpack(name, Path(scratch)))


def recorded(folder):
    """A window from a folder with inventory.yaml, pre and post."""
    inventory, pool = load_inventory(folder / "inventory.yaml"), Pool()
    before, after = (
        Collector(Replay(folder / side), pool, Watcher()).snapshot(inventory.devices) for side in ("pre", "post")
    )
    return Staged(before, after, inventory)


def titles(result, class_):
    return [finding.title for finding in result.findings if finding.class_ == class_]


def lines(result):
    return [f"{finding.class_}: {finding.title}" for finding in result.findings]
