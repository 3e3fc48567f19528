"""What several commands share: the defaults, and finding a change or a snapshot."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from snapval import plugins
from snapval.errors import InputError
from snapval.inventory import Inventory
from snapval.inventory.model import DEFAULT_SETTINGS
from snapval.plugins.folders import plugin_folder
from snapval.result import FindingClass, Severity
from snapval.store import BASELINE, Store
from snapval.words import listing

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

RECENT = timedelta(hours=24)
"""When no change is named, a baseline older than this is not assumed to be the one meant."""


def database_path(db: PathLike | None) -> Path:
    return Path(db or os.environ.get("SNAPVAL_DB") or "snapval.db")


def refuse_if_unwritable(path: Path) -> None:
    """Call before collecting, so that the user does not wait for a snapshot that cannot be stored."""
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


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def is_recent(time: datetime) -> bool:
    return now() - time <= RECENT


def severity_named(name: Severity | str) -> Severity:
    try:
        return Severity(name)
    except ValueError:
        raise InputError(f"'{name}' is not a severity; they are {', '.join(Severity)}") from None


def refuse_bad_capacity(percent: float | None) -> None:
    if percent is not None and not 0 <= percent <= 100:
        raise InputError(f"--min-capacity is a percentage from 0 to 100, not {percent:g}")


def comma_separated(names: str | Iterable[str]) -> str:
    return names if isinstance(names, str) else ",".join(names)


def newest_change(store: Store) -> str:
    if not (changes := store.changes()):
        raise InputError("there is no baseline yet; run `snapval pre` before the work")
    return changes[0].name


def change_under_way(store: Store) -> str:
    """The newest change, if there can be no doubt that it is the one meant."""
    name, changes = newest_change(store), store.changes()
    if not is_recent(changes[0].started_at):
        raise InputError(f"the newest baseline, {name}, is over 24 hours old; name the change to use it")
    if len(waiting := [each.name for each in changes if not each.posts and is_recent(each.started_at)]) > 1:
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


def inventory_of(store: Store, change: str, checks: Paths = ()) -> Inventory:
    """The inventory that `pre` stored, with its plugins loaded from `checks` or else from their old folders."""
    stored = store.change(change).inventory
    folders = tuple(map(plugin_folder, paths_in(checks))) or stored.checks.folders
    plugins.load_all(folders)
    # A plugin that did not load at `pre` is still required. Deleting or emptying its file does not fix it.
    failed = {each.check for each in store.judgement(change, BASELINE).result.of_class(FindingClass.UNVERIFIED)}
    required = (*stored.checks.plugins, *sorted(name for name in failed if not plugins.is_present(name, folders)))
    return replace(stored, checks=replace(stored.checks, folders=folders, plugins=required))
