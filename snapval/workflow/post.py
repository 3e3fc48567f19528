"""After the window, or one step of it: take a snapshot, judge it against the baseline, and store both."""

from collections.abc import Iterable, Iterator
from dataclasses import replace as with_fields
from functools import partial
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from snapval.collect.reuse import notes_on_reuse
from snapval.errors import InputError
from snapval.explain.restarts import Restarts
from snapval.fabric import Fabric
from snapval.inventory import Inventory
from snapval.inventory.formats import list_inventory
from snapval.judge.promises import Due
from snapval.judge.verdict import Question
from snapval.judgement import Judgement, LastStep
from snapval.plan import Plan, Scope, compile_plan, statements_in
from snapval.result import Result, Severity
from snapval.state import Pool, Snapshot
from snapval.store import BASELINE, Store, label
from snapval.words import listing
from snapval.workflow.attach import attached, without_copies
from snapval.workflow.bandwidth import bandwidth_probe, bandwidth_probes
from snapval.workflow.common import (
    PathLike,
    Paths,
    change_under_way,
    comma_separated,
    inventory_of,
    refuse_if_unwritable,
    severity_named,
)
from snapval.workflow.context import Context, PostOptions
from snapval.workflow.converge import SETTLE, PostRun, take_and_judge, wait_for
from snapval.workflow.freshness import notes_on_edits, without_old_sweeps, without_stale_devices
from snapval.workflow.identity import without_wrong_devices
from snapval.workflow.probe_drops import earlier_probes, without_drops
from snapval.workflow.renewal import renew_waivers
from snapval.workflow.steps import History, stored_result
from snapval.workflow.watch import watches_until_now


def post(
    change: str | None = None,
    *,
    expect: Iterable[str] = (),
    done: str | Iterable[str] | None = None,
    wait: float = 0,
    settle: float = SETTLE,
    rollback: bool = False,
    fail_on: Severity | str = Severity.NOTICE,
    attach: Paths = (),
    bandwidth: bool = False,
    **options: Unpack[PostOptions],
) -> Result:
    """Judge the fabric against the baseline. `wait` and `settle` are seconds; `inventory` replaces the devices only."""
    context = Context.of(options, PostOptions)
    late, threshold = statements_in(expect), severity_named(fail_on)
    if not (wait >= 0 and settle >= 0):
        raise InputError("wait and settle are seconds, and cannot be negative")
    if rollback and done is not None:
        raise InputError("--rollback is about the whole change, and cannot go with --done")
    if bandwidth and wait:
        raise InputError("--bandwidth cannot go with --wait: wait first, and then run `post --bandwidth`")
    path, pool = context.database, Pool()
    if not path.exists():
        raise InputError(
            f"there is no baseline, since there is no database at {path}; run `snapval pre` before the work"
        )
    refuse_if_unwritable(path)
    with Store.open(path) as store:
        if change is None:
            change = change_under_way(store)
            context.watcher.note(f"Taking the newest change, {change}.")
        stored, history = store.change(change), History(store, change)
        at_pre = inventory_of(store, change, context.checks)
        inventory = _with_devices_of(context.inventory, at_pre) if context.inventory else at_pre
        baseline = without_wrong_devices(store.snapshot(change, BASELINE, pool))
        renew_waivers(store, change, at_pre, baseline)
        fabric = Fabric(baseline)
        plan = compile_plan(stored.plan, fabric, at_pre, late)
        step = () if done is None else _step_devices(done, Scope(fabric, at_pre), plan)
        # From the history, so that the store refuses this post if another has come since that was read.
        number, finished = len(history.steps) + 1, history.done(plan.devices)
        # Naming only finished devices repeats their step. Named together with a new device, they stay finished.
        repeated = set(step) if finished.issuperset(step) else set()
        question = Question(
            change,
            inventory,
            plan,
            (label(change, BASELINE), label(change, number)),
            Due({*finished, *step} if step else None, finished - repeated, rollback, history.rolled_back),
            threshold,
            compile_plan(stored.plan, fabric, at_pre) if late else None,
        )
        # A rollback restarts finished devices, so it is compared with the baseline only.
        last_step = None if rollback else history.last_step(pool)
        probes = earlier_probes(store, change, pool) if bandwidth_probes(inventory) else {}
        if last_step:
            in_its_counters = [each for earlier, each in probes.items() if earlier < last_step.number]
            last_step = with_fields(last_step, snapshot=without_drops(last_step.snapshot, in_its_counters))
        earlier_steps = history.times_of_steps(new_work=bool(step) and not repeated) if context.replay else []
        files = without_copies(attached(attach, context, pool), baseline)

        def screen(snapshot: Snapshot) -> Snapshot:
            snapshot = without_wrong_devices(snapshot, baseline)
            snapshot = without_stale_devices(snapshot, baseline, f"the baseline {question.labels[0]}")
            for name, earlier, may_repeat in earlier_steps:
                snapshot = without_stale_devices(snapshot, earlier, name, may_repeat=may_repeat)
            snapshot = without_old_sweeps(snapshot.updated(files), baseline, f"the baseline {question.labels[0]}")
            if last_step:
                again = not step or bool(repeated)
                snapshot = without_old_sweeps(
                    snapshot, last_step.snapshot, f"step {last_step.number}", may_repeat=again
                )
            return snapshot

        # A rollback is not failed by the loss that led to it.
        since = history.steps[-1].at.timestamp() if rollback and history.steps else 0
        watches = partial(watches_until_now, store, change, since)
        # Only a step may do without a table. The verdict on the whole change rests on no counter.
        collector = context.collector(inventory, pool, context.reuse(inventory, pool, change) if step else None)
        measure = bandwidth_probe(bandwidth, collector, inventory, baseline)
        run = PostRun(
            collector,
            inventory.devices,
            baseline,
            question,
            last_step,
            store.acceptances(change),
            screen,
            watches,
            measure,
            list(probes.values()),
        )
        snapshot, judgement = wait_for(run, wait, settle, context.watcher) if wait else take_and_judge(run)
        probed = listing(label(change, each) for each in probes)
        notes = [
            *store.judgement(change, BASELINE).result.notes,
            *judgement.result.notes,
            *notes_on_reuse(snapshot),
            *([f"The drops of the bandwidth probe in {probed} are not counted."] if probes else ()),
            *notes_on_edits(snapshot, baseline),
            *_restarted_again(repeated, last_step, snapshot),
        ]
        result = replace(judgement.result, title=stored.title, notes=tuple(dict.fromkeys(notes)))
        result = history.with_step(result, number, step, (question.plan_as_written or plan).devices)
        store.add_post(change, number, snapshot, Judgement(result, judgement.marks))
        return stored_result(store, change, number)


def _with_devices_of(path: PathLike, at_pre: Inventory) -> Inventory:
    """Only the devices come from the new inventory. The limit and the settings cannot be changed after `pre`."""
    listed, left_out = list_inventory(Path(path)), set(at_pre.left_out)
    devices = tuple(each for each in listed.inventory.devices if each.name not in left_out)
    listed.refuse_unusable(devices, advice="Fix the inventory, or leave -i out to use that of `pre`")
    return replace(at_pre, devices=devices)


def _restarted_again(repeated: set[str], last_step: LastStep | None, snapshot: Snapshot) -> Iterator[str]:
    """Repeating a step may repeat its work. That is permitted, and the report says so."""
    if repeated and last_step:
        restarts = Restarts(*Fabric.pair(last_step.snapshot, snapshot))
        if again := listing(device for device in repeated if restarts.restarted(device)):
            yield f"{again} restarted again after step {last_step.number}, which repeating a step permits."


def _step_devices(done: str | Iterable[str], scope: Scope, plan: Plan) -> tuple[str, ...]:
    try:
        devices = scope.devices(comma_separated(done), may_be_new=True)
    except InputError as error:
        raise InputError(f"--done: {error}") from None
    if unplanned := [device for device in devices if device not in plan.devices]:
        raise InputError(
            f"--done: the plan has no work on {listing(unplanned)}; it names {listing(plan.devices) or 'no device'}"
        )
    return tuple(devices)
