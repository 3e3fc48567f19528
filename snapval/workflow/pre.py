"""Before the window: store the baseline, and show how the plan was understood."""

import re
from collections.abc import Iterable
from dataclasses import replace as with_fields
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace as changed

from snapval.collect.recording.recorder import holds_recording
from snapval.collect.reuse import Reuse
from snapval.errors import InputError
from snapval.fabric import Fabric
from snapval.judge.last_paths import refuse_last_paths
from snapval.judge.standing import brief
from snapval.judgement import Judgement
from snapval.plan import compile_plan, read_plan, statements_in
from snapval.plugins import load_all
from snapval.result import Result
from snapval.state import BANDWIDTH_PROBE, Pool, Snapshot
from snapval.store import BASELINE, Change, Store, already_has_baseline, label
from snapval.workflow.attach import added_to_baseline, attached, refuse_if_nothing_read, stands_alone
from snapval.workflow.bandwidth import bandwidth_probe
from snapval.workflow.common import PathLike, Paths, change_under_way, now, paths_in, refuse_if_unwritable
from snapval.workflow.context import Context, Options
from snapval.workflow.identity import without_wrong_devices
from snapval.workflow.probing import with_probes
from snapval.workflow.retry import devices_with_gaps, fill_gaps

# A change's name becomes a file name, and the part of a snapshot's name before the @.
_NAME = re.compile(r"\w[\w.+-]{0,99}")


def pre(
    change: str | None = None,
    *,
    expect: Iterable[str] = (),
    plan: PathLike | None = None,
    title: str | None = None,
    dry_run: bool = False,
    replace: bool = False,
    resume: bool = False,
    retry: bool = False,
    attach: Paths = (),
    bandwidth: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Store the baseline of a change. The verdict is `pass` if it is complete, and `inconclusive` if it has gaps.

    With `retry`, only the gaps of the stored baseline are filled.
    """
    context = Context.of(options)
    if change is not None and not _NAME.fullmatch(change):
        raise InputError(f"'{change}' cannot name a change: use letters, digits and . _ + -, at most 100")
    if resume and (replace or change is None):
        raise InputError("--resume needs the name of the change, and cannot go with --replace")
    statements = (*(read_plan(Path(plan)) if plan else ()), *statements_in(expect))
    if retry:
        if replace or dry_run or bandwidth or context.limit or context.settings or context.checks:
            raise InputError(
                "--retry cannot go with --replace, --dry-run, --bandwidth, --limit, --settings or --checks"
            )
        if context.record and holds_recording(Path(context.record)):
            raise InputError(f"--retry would replace the recording in {context.record} with a part; use a new folder")
        return _retry(change, statements, context, attach)
    name = change or now().astimezone().strftime("%Y%m%d-%H%M%S")
    inventory = context.read_inventory(optional=stands_alone(attach, context))
    if not dry_run and (kept := _existing(context.database, name, statements, replace=replace, resume=resume)):
        context.watcher.note(f"Keeping the baseline that {name} already has.")
        return kept

    files = attached(attach, context, pool := Pool())
    refuse_if_nothing_read(files, pool, inventory)
    # A plan may be rolled out in steps, and the first of them can then use the counters.
    collector = context.collector(inventory, pool, Reuse() if statements and not bandwidth else None)
    measure = bandwidth_probe(bandwidth, collector, inventory)
    snapshot = measure(without_wrong_devices(collector.snapshot(inventory.devices)))
    if bandwidth and collector.live:
        # What the probe's load added to the counters must be in the baseline, or it would count against the window.
        measured = {BANDWIDTH_PROBE: snapshot.devices[BANDWIDTH_PROBE]}
        snapshot = without_wrong_devices(collector.once_more(inventory.devices)).updated(measured)
    snapshot = with_probes(snapshot, collector, inventory).updated(files)
    begun = Change(name, title, inventory, statements)
    result = _baseline_result(begun, snapshot, "dry run" if dry_run else label(name, BASELINE), new=True)
    if not dry_run:
        with Store.open(context.database, create=True) as store:
            store.add_baseline(begun, snapshot, Judgement(result, {}), replace=replace)
    return result


def _baseline_result(change: Change, snapshot: Snapshot, snapshot_name: str, *, new: bool = False) -> Result:
    fabric = Fabric(snapshot)
    plan = compile_plan(change.plan, fabric, change.inventory, new=new)
    if new:
        refuse_last_paths(fabric, change.inventory, plan)
    return changed(brief(fabric, change.name, snapshot_name, change.inventory, plan), title=change.title)


def _retry(name: str | None, statements: tuple[str, ...], context: Context, attach: Paths) -> Result:
    refuse_if_unwritable(context.database)
    with Store.open(context.database) as store:
        stored = store.change(name := name or change_under_way(store))
        if store.posts(name):
            raise InputError(f"{name} already has a post, so the work has begun and its baseline cannot be added to")
        if statements:
            _refuse_another_plan(stored, statements)
        first, baseline = store.judgement(name, BASELINE).result, store.snapshot(name, BASELINE, Pool())
        load_all(stored.inventory.checks.folders)
        files = attached(attach, context, baseline.pool) if paths_in(attach) else {}
        if not (devices := devices_with_gaps(first, stored.inventory, context.inventory)) and not files:
            context.watcher.note(f"No device of {name} has a gap to fill.")
            return first
        snapshot, inventory, notes = fill_gaps(baseline, stored.inventory, devices, context)
        snapshot = added_to_baseline(snapshot, files)
        updated = with_fields(stored, inventory=inventory)
        result = _baseline_result(updated, snapshot, first.before.snapshot)
        result = changed(result, notes=(*first.notes, *notes))
        store.complete_baseline(updated, snapshot, Judgement(result, {}))
        return result


def _refuse_another_plan(stored: Change, statements: tuple[str, ...]) -> None:
    if stored.plan != statements:
        raise InputError(f"{stored.name} was begun with another plan: {'; '.join(stored.plan) or 'no statements'}")


def _existing(path: Path, name: str, statements: tuple[str, ...], *, replace: bool, resume: bool) -> Result | None:
    """The baseline to keep, if there is one. Raises now, before collecting, if a new one could not be stored."""
    refuse_if_unwritable(path)
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    # With `create`, because a first `pre` that was killed leaves a file that is empty after its journal is undone.
    with Store.open(path, create=True) as store:
        if replace or not store.has_change(name):
            return None
        if not resume:
            raise already_has_baseline(name)
        _refuse_another_plan(store.change(name), statements)
        return store.judgement(name, BASELINE).result
