"""What several commands share: the defaults, finding a change or a snapshot, and setting up collection."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from snapval import plugins
from snapval.collect.access import Access
from snapval.collect.collector import Collector, Watcher
from snapval.collect.device import Source
from snapval.errors import InputError
from snapval.explain.volatile import Volatile
from snapval.inventory import Inventory, list_inventory
from snapval.inventory.selection import select
from snapval.settings import DEFAULT_SETTINGS, Settings, failures_among
from snapval.state import Pool
from snapval.store import BASELINE, Store
from snapval.words import listing

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

FRESH = timedelta(hours=24)
"""How long a baseline is taken to be the one meant when no change is named."""


def database_path(db: PathLike | None) -> Path:
    return Path(db or os.environ.get("SNAPVAL_DB") or "snapval.db")


def refuse_if_unwritable(path: Path) -> None:
    """Asked before collecting, so that nobody waits for a snapshot that cannot be kept."""
    if not path.parent.is_dir():
        raise InputError(f"cannot create the database {path}: there is no folder {path.parent}")
    # SQLite writes its journal beside the file.
    if not all(os.access(each, os.W_OK) for each in (path, path.parent) if each.exists()):
        raise InputError(f"cannot write the database {path}: permission denied")


def inventory_path(inventory: PathLike | None) -> Path:
    return Path(inventory or os.environ.get("SNAPVAL_INVENTORY") or "inventory.yaml")


def settings_path(settings: PathLike | None) -> Path | None:
    """Only the default may be missing."""
    named = settings or os.environ.get("SNAPVAL_SETTINGS")
    return Path(named) if named else DEFAULT_SETTINGS if DEFAULT_SETTINGS.exists() else None


def paths_in(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def read_settings(settings: PathLike | None, checks: Paths = ()) -> Settings:
    return Settings(settings_path(settings), paths_in(checks))


def read_inventory(
    inventory: PathLike | None, *, limit: str | None = None, settings: PathLike | None = None, checks: Paths = ()
) -> Inventory:
    """The devices, with all that the user has said about how to judge them."""
    given, path = read_settings(settings, checks), inventory_path(inventory)
    try:
        listed = list_inventory(path)
    except InputError as error:
        raise InputError(f"{error}{failures_among(plugins.checks(given.folders))}") from None
    try:
        Volatile(listed.inventory.volatile)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    chosen = limited(replace(given.apply_to(listed.inventory), source=str(path.absolute())), limit)
    listed.refuse_unusable(chosen.devices)
    return chosen


def limited(inventory: Inventory, limit: str | None) -> Inventory:
    if limit is None:
        return inventory
    try:
        chosen = set(select(inventory.devices, limit))
    except InputError as error:
        raise InputError(f"--limit: {error}") from None
    return replace(
        inventory,
        devices=tuple(device for device in inventory.devices if device.name in chosen),
        left_out=(*inventory.left_out, *(device.name for device in inventory.devices if device.name not in chosen)),
    )


def collector_for(
    inventory: Inventory,
    pool: Pool,
    watcher: Watcher,
    *,
    replay: PathLike | None,
    record: PathLike | None,
    scheduler: str | None = None,
) -> Collector:
    source = Source(
        replay=Path(replay) if replay else None,
        record=Path(record) if record else None,
        access=Access.from_environment(),
        plugins=inventory.checks.folders,
        scheduler=scheduler,
    )
    return Collector(source, pool, watcher)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def newest_change(store: Store) -> str:
    if not (changes := store.changes()):
        raise InputError("there is no baseline yet; run `snapval pre` before the work")
    return changes[0].name


def change_under_way(store: Store) -> str:
    """The newest change, if there can be no doubt that it is the one meant."""
    name, changes = newest_change(store), store.changes()
    if now() - changes[0].started_at > FRESH:
        raise InputError(f"the newest baseline, {name}, is over 24 hours old; name the change to use it")
    if len(waiting := [each.name for each in changes if not each.posts and now() - each.started_at <= FRESH]) > 1:
        raise InputError(f"{listing(waiting)} all await their first post; name the change")
    return name


def find_snapshot(store: Store, reference: str) -> tuple[str, int]:
    """The change and the number for `CHG1@pre`, `CHG1@post` (the latest) or `CHG1@2` (the second post)."""
    change, at, which = reference.partition("@")
    if not at or not (which.lower() in ("pre", "post") or (which.isdecimal() and len(which) < 10)):
        raise InputError(f"'{reference}' does not name a snapshot; write {change}@pre, {change}@post or {change}@2")
    posts = store.posts(change)
    if which.lower() == "post" and not posts:
        raise InputError(f"{change} has a baseline but no result yet; run `snapval post {change}`")
    return change, int(which) if which.isdecimal() else {"pre": BASELINE, "post": posts}[which.lower()]
