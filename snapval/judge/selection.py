"""What the user took out of the verdict: checks, by the settings, and devices, by `--limit`. Reports say both."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from snapval.errors import PLUGIN_FAILURES
from snapval.explain import Observation
from snapval.fabric import Fabric
from snapval.inventory import Inventory
from snapval.judge.running import unverified
from snapval.plugins import Broken, checks, extended_platform, printing_aside, readers_of, working_checks
from snapval.plugins.named import configured
from snapval.result import NotChecked
from snapval.state import FILES
from snapval.words import count, listing


class Selection:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._settings = inventory, inventory.checks
        self._listed = checks(self._settings.folders)
        self._checks = working_checks(self._settings.folders)

    @property
    def inventory(self) -> Inventory:
        return self._inventory

    def skips(self, check: str, devices: Collection[str]) -> bool:
        # Gaps belong to no listed check, so `only` cannot hide them.
        if self._settings.only and check in self._listed and check not in self._settings.only:
            return True
        return any(
            skip.check == check and (not skip.devices or not set(devices).isdisjoint(skip.devices))
            for skip in self._settings.skip
        )

    def counting(self, causes: Mapping[Observation, Sequence[Observation]]) -> dict[Observation, list[Observation]]:
        """Drop the observations of skipped checks, unless one is the root cause of another check's."""
        return {
            cause: list(effects)
            for cause, effects in causes.items()
            if not all(self.skips(each.check, each.devices) for each in (cause, *effects))
        }

    def requires(self, platform: str, table: str) -> bool:
        """Whether a device of the platform is unverified without the table, even if it never had it."""
        readers = readers_of(platform, self._settings.folders)
        return any(reader.required and reader.table.name == table for reader in readers)

    def is_secondary(self, platform: str, table: str) -> bool:
        has_readers = readers_of(platform, self._settings.folders)
        secondary = extended_platform(platform, self._settings.folders).secondary if has_readers else ()
        return any(each.name == table for each in secondary)

    def added_commands(self, platform: str) -> set[str]:
        commands = (each for reader in readers_of(platform, self._settings.folders) for each in reader.commands)
        return {each.recorded_as or each.text for each in commands if each.added}

    def is_unused(self, device: str, table: str) -> bool:
        """Whether only skipped checks read the table. It is then no gap if the table is missing."""
        if not self._settings.only and not self._settings.skip:
            return False
        reading = [name for name, check in self._checks.items() if table in (each.name for each in check.reads())]
        return bool(reading) and all(self.skips(name, [device]) for name in reading)

    def idle_named_checks(self, fabric: Fabric) -> Iterator[Observation]:
        """A gap for each check that the user asked for and that had nothing to look at."""
        for name in sorted({*self._settings.only, *self._settings.options} & self._checks.keys()):
            # The planned work may add or remove what the check looks at, so it must be idle in both snapshots.
            if (reason := self._why_idle(name, fabric)) and self._why_idle(name, fabric.other):
                yield unverified(name, reason)
        devices = fabric.snapshot.devices
        if devices and all(self.skips(name, [device]) for name in self._judging() for device in devices):
            title = "Nothing was checked: the settings leave no check that counts on any device"
            yield replace(unverified("collection", ""), title=title)

    def idle(self, fabric: Fabric) -> Iterator[NotChecked]:
        if fabric.snapshot.devices.keys() == {FILES}:
            yield NotChecked("the devices", "there is no inventory")
            return
        for name, check in self._checks.items():
            if check.defines("faults") and not self.skips(name, ()) and (reason := self._why_idle(name, fabric)):
                yield NotChecked(name, reason)

    def not_checked(self) -> Iterator[NotChecked]:
        if self._inventory.left_out:
            yield NotChecked("all else in the inventory", "left out by --limit", self._inventory.left_out)
        if unrouted := self._without_routes():
            yield NotChecked("routes", "the inventory says not to read them", unrouted)
        if only := self._settings.only:
            yield NotChecked("all other checks", f"only {listing(only, len(only))} counted")
        for skip in self._settings.skip:
            yield NotChecked(skip.check, "the settings skip this check", skip.devices)

    def _without_routes(self) -> tuple[str, ...]:
        return tuple(device.name for device in self._inventory.devices if not device.read_routes)

    def notes(self) -> Iterator[str]:
        if left_out := self._inventory.left_out:
            kept = len(self._inventory.devices)
            yield f"Limited to {kept:,} of the inventory's {count(kept + len(left_out), 'device')}."
        if unrouted := self._without_routes():
            yield f"The routes of {listing(unrouted)} were not read, as the inventory asks."
        if only := self._settings.only:
            yield f"Only these checks count: {listing(only, len(only))}."
        if skips := self._settings.skip:
            named = (f"{skip.check} on {listing(skip.devices)}" if skip.devices else skip.check for skip in skips)
            yield f"The settings skip these checks: {'; '.join(named)}."

    def _judging(self) -> Iterator[str]:
        """All but the checks that only `ready` asks."""
        for name, check in self._listed.items():
            if isinstance(check, Broken) or check.judges():
                yield name

    def _why_idle(self, name: str, fabric: Fabric) -> str | None:
        check = self._checks[name]
        if (tables := check.reads()) and not fabric.snapshot.holders(tables[0]):
            return f"no device gave the {tables[0].name} table"
        if not check.defines("idle"):
            return None
        try:
            with printing_aside():
                reason = configured(check, self._settings.options.get(name, {})).idle(fabric)
        except PLUGIN_FAILURES as error:
            return Broken.by(error).cause
        return str(reason) if reason else None
