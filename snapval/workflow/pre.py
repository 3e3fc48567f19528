"""Before the window: take the baseline, and say back the plan."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace as changed

from snapval.collect.collector import Watcher
from snapval.errors import InputError
from snapval.fabric import Fabric
from snapval.judge.standing import brief
from snapval.judge.waivers import Judgement
from snapval.plan import compile_plan, read_plan, statements_in
from snapval.result import Result
from snapval.state import Pool
from snapval.store import BASELINE, Change, Store, already_has_baseline, label
from snapval.workflow.common import PathLike, Paths, collector_for, database_path, now, read_inventory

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
    replay: PathLike | None = None,
    record: PathLike | None = None,
    scheduler: str | None = None,
    db: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Result:
    """Store the baseline of a change. The verdict is `pass` if it is complete, and `inconclusive` if it has gaps."""
    watcher = watcher or Watcher()
    if change is not None and not _NAME.fullmatch(change):
        raise InputError(f"'{change}' cannot name a change: use letters, digits and . _ + -, at most 100")
    if resume and (replace or change is None):
        raise InputError("--resume needs the name of the change, and cannot go with --replace")
    name = change or now().astimezone().strftime("%Y%m%d-%H%M%S")
    statements = (*(read_plan(Path(plan)) if plan else ()), *statements_in(expect))
    loaded, path = read_inventory(inventory, limit=limit, settings=settings, checks=checks), database_path(db)
    if not dry_run and (kept := _existing(path, name, statements, replace=replace, resume=resume)):
        watcher.note(f"Keeping the baseline that {name} already has.")
        return kept

    collector = collector_for(loaded, Pool(), watcher, replay=replay, record=record, scheduler=scheduler)
    snapshot = collector.snapshot(loaded.devices)
    fabric = Fabric(snapshot)
    compiled = compile_plan(statements, fabric, loaded)
    result = changed(
        brief(fabric, name, "dry run" if dry_run else label(name, BASELINE), loaded, compiled), title=title
    )
    if not dry_run:
        with Store.open(path, create=True) as store:
            store.add_baseline(
                Change(name, title, loaded, statements), snapshot, Judgement(result, {}), replace=replace
            )
    return result


def _existing(path: Path, name: str, statements: tuple[str, ...], *, replace: bool, resume: bool) -> Result | None:
    """The baseline to keep, if there is one. Whatever would stop a new one being stored is raised before collecting."""
    if not path.parent.is_dir():
        raise InputError(f"cannot create the database {path}: there is no folder {path.parent}")
    # SQLite writes its journal beside the file.
    if not all(os.access(each, os.W_OK) for each in (path, path.parent) if each.exists()):
        raise InputError(f"cannot write the database {path}: permission denied")
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    with Store.open(path) as store:
        if replace or not store.has_change(name):
            return None
        if not resume:
            raise already_has_baseline(name)
        if (stored := store.change(name).plan) != statements:
            raise InputError(f"{name} was begun with another plan: {'; '.join(stored) or 'no statements'}")
        return store.judgement(name, BASELINE).result
