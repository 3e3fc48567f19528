"""Before the window: take the baseline, and say back the plan."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from msgspec.structs import replace as changed

from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording import holds_recording
from snapval.errors import InputError
from snapval.fabric import Fabric
from snapval.inventory import Inventory
from snapval.judge.standing import brief
from snapval.judgement import Judgement
from snapval.plan import compile_plan, read_plan, statements_in
from snapval.plugins import load_all
from snapval.result import Result
from snapval.state import Pool, Snapshot
from snapval.store import BASELINE, Change, Store, already_has_baseline, label
from snapval.workflow.common import (
    PathLike,
    Paths,
    change_under_way,
    collector_for,
    database_path,
    now,
    read_inventory,
    refuse_if_unwritable,
)
from snapval.workflow.retry import devices_with_gaps, read_again, refuse_once_begun, with_devices

# It becomes a file name, and stands before the @ of a snapshot's.
_NAME = re.compile(r"\w[\w.+-]{0,99}")


def pre(
    change: str | None = None,
    *,
    inventory: PathLike | None = None,
    limit: str | None = None,
    settings: PathLike | None = None,
    checks: Paths = (),
    expect: Iterable[str] = (),
    plan: PathLike | None = None,
    title: str | None = None,
    dry_run: bool = False,
    replace: bool = False,
    resume: bool = False,
    retry: bool = False,
    replay: PathLike | None = None,
    record: PathLike | None = None,
    scheduler: str | None = None,
    db: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Result:
    """Store the baseline of a change. The verdict is `pass` if it is complete, and `inconclusive` if it has gaps.

    With `retry`, the devices with gaps are read again and the rest of the baseline is kept.
    """
    watcher = watcher or Watcher()
    if change is not None and not _NAME.fullmatch(change):
        raise InputError(f"'{change}' cannot name a change: use letters, digits and . _ + -, at most 100")
    if resume and (replace or change is None):
        raise InputError("--resume needs the name of the change, and cannot go with --replace")
    statements = (*(read_plan(Path(plan)) if plan else ()), *statements_in(expect))
    collect = partial(collector_for, watcher=watcher, replay=replay, record=record, scheduler=scheduler)
    if retry:
        if replace or dry_run or limit or settings or checks:
            raise InputError("--retry cannot go with --replace, --dry-run, --limit, --settings or --checks")
        if record and holds_recording(Path(record)):
            raise InputError(f"--retry would replace the recording in {record} with a part; use a new folder")
        return _retry(change, statements, inventory, database_path(db), collect, watcher)
    name = change or now().astimezone().strftime("%Y%m%d-%H%M%S")
    loaded, path = read_inventory(inventory, limit=limit, settings=settings, checks=checks), database_path(db)
    if not dry_run and (kept := _existing(path, name, statements, replace=replace, resume=resume)):
        watcher.note(f"Keeping the baseline that {name} already has.")
        return kept

    snapshot = collect(loaded, Pool()).snapshot(loaded.devices)
    begun = Change(name, title, loaded, statements)
    result = _briefing(begun, snapshot, "dry run" if dry_run else label(name, BASELINE))
    if not dry_run:
        with Store.open(path, create=True) as store:
            store.add_baseline(begun, snapshot, Judgement(result, {}), replace=replace)
    return result


def _briefing(change: Change, snapshot: Snapshot, as_: str) -> Result:
    fabric = Fabric(snapshot)
    plan = compile_plan(change.plan, fabric, change.inventory)
    return changed(brief(fabric, change.name, as_, change.inventory, plan), title=change.title)


def _retry(
    name: str | None,
    statements: tuple[str, ...],
    inventory: PathLike | None,
    path: Path,
    collect: Callable[[Inventory, Pool], Collector],
    watcher: Watcher,
) -> Result:
    refuse_if_unwritable(path)
    with Store.open(path) as store:
        stored = store.change(name or change_under_way(store))
        refuse_once_begun(stored.name, store.posts(stored.name))
        if statements:
            _refuse_another_plan(stored, statements)
        said, baseline = store.judgement(stored.name, BASELINE).result, store.snapshot(stored.name, BASELINE, Pool())
        load_all(stored.inventory.checks.folders)
        if not (devices := devices_with_gaps(said, stored.inventory, inventory)):
            watcher.note(f"No device of {stored.name} has a gap to fill.")
            return said
        mended = Change(stored.name, stored.title, with_devices(stored.inventory, devices), stored.plan)
        snapshot, notes = read_again(baseline, devices, collect(mended.inventory, baseline.pool))
        result = changed(_briefing(mended, snapshot, said.before.snapshot), notes=(*said.notes, *notes))
        store.complete_baseline(mended, snapshot, Judgement(result, {}))
        return result


def _refuse_another_plan(stored: Change, statements: tuple[str, ...]) -> None:
    if stored.plan != statements:
        raise InputError(f"{stored.name} was begun with another plan: {'; '.join(stored.plan) or 'no statements'}")


def _existing(path: Path, name: str, statements: tuple[str, ...], *, replace: bool, resume: bool) -> Result | None:
    """The baseline to keep, if there is one. Whatever would stop a new one being stored is raised before collecting."""
    refuse_if_unwritable(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    # A first `pre` that was killed leaves a file that turns out empty once its journal is played back.
    with Store.open(path, create=True) as store:
        if replace or not store.has_change(name):
            return None
        if not resume:
            raise already_has_baseline(name)
        _refuse_another_plan(store.change(name), statements)
        return store.judgement(name, BASELINE).result
