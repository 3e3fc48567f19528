"""The options that `pre`, `post`, `check` and `ready` share, as one value."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypedDict

from snapval.collect.collector import Collector, Watcher
from snapval.collect.live import Live
from snapval.collect.recording.replay import Replay
from snapval.collect.reuse import Reuse, reusable_tables
from snapval.inventory import Inventory
from snapval.state import Pool, Snapshot
from snapval.store import BASELINE, Change, Store
from snapval.workflow.common import PathLike, Paths, database_path, inventory_of, inventory_path, is_recent
from snapval.workflow.inventories import inventory_if_any, limited, read_inventory


class PostOptions(TypedDict, total=False):
    """The keywords as users see them. `post` takes the limit and the settings from `pre`."""

    inventory: PathLike | None
    checks: Paths
    replay: PathLike | None
    record: PathLike | None
    scheduler: str | None
    db: PathLike | None
    watcher: Watcher | None


class Options(PostOptions, total=False):
    limit: str | None
    settings: PathLike | None


@dataclass(frozen=True, kw_only=True)
class Context:
    inventory: PathLike | None = None
    limit: str | None = None
    settings: PathLike | None = None
    checks: Paths = ()
    replay: PathLike | None = None
    record: PathLike | None = None
    scheduler: str | None = None
    db: PathLike | None = None
    watcher: Watcher = field(default_factory=Watcher)

    @classmethod
    def of(cls, options: Mapping[str, Any], allowed: type = Options) -> Self:
        if unknown := options.keys() - allowed.__annotations__:
            raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
        return cls(**{name: value for name, value in options.items() if value is not None})

    @property
    def database(self) -> Path:
        return database_path(self.db)

    def read_inventory(self, *, optional: bool = False) -> Inventory:
        read = inventory_if_any if optional else read_inventory
        return read(self.inventory, limit=self.limit, settings=self.settings, checks=self.checks)

    def current_inventory(self) -> Inventory:
        """The inventory that is named or in the current folder. Without one, that of the newest active change."""
        named = self.inventory or self.settings or self.checks or os.environ.get("SNAPVAL_INVENTORY")
        if not named and not inventory_path(None).exists() and self.database.exists():
            with Store.open(self.database) as store:
                if newest := next((each for each in _active_changes(store) if each.inventory.devices), None):
                    self.watcher.note("Taking the inventory of the newest change.")
                    return limited(inventory_of(store, newest.name), self.limit)
        return self.read_inventory()

    def baseline_of(self, inventory: Inventory, pool: Pool) -> Snapshot | None:
        """The baseline of the newest active change that has these devices."""
        return self._of_active_change(inventory, lambda store, change: store.snapshot(change, BASELINE, pool))

    def reuse(self, inventory: Inventory, pool: Pool, change: str | None = None) -> Reuse | None:
        """From the last snapshot of the change, or of the one that `baseline_of` chooses. No earlier one can match."""
        tables = reusable_tables(device.platform for device in inventory.devices)
        if self.replay or self.record or not tables:
            return None

        def last(store: Store, name: str) -> Snapshot:
            return store.snapshot(name, store.posts(name), pool, tables)

        if change is None:
            return Reuse(stored) if (stored := self._of_active_change(inventory, last)) else None
        with Store.open(self.database) as store:
            return Reuse(last(store, change))

    def _of_active_change(self, inventory: Inventory, load: Callable[[Store, str], Snapshot]) -> Snapshot | None:
        if self.database.exists():
            with Store.open(self.database) as store:
                for change in _active_changes(store):
                    if change.inventory.devices == inventory.devices:
                        return load(store, change.name)
        return None

    def collector(self, inventory: Inventory, pool: Pool, reuse: Reuse | None = None) -> Collector:
        return Collector(
            Replay(Path(self.replay)) if self.replay else Live(),
            pool,
            self.watcher,
            record=Path(self.record) if self.record else None,
            plugins=inventory.checks.folders,
            scheduler=self.scheduler,
            inventory=(*(device.name for device in inventory.devices), *inventory.left_out),
            reuse=reuse,
        )


def _active_changes(store: Store) -> Iterator[Change]:
    """Newest first. A rolling change stays active for as long as it gains steps."""
    return (store.change(entry.name) for entry in store.changes() if is_recent(entry.last_at))
