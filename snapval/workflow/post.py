"""After the window, or one step of it: take a snapshot, judge it against the baseline, and store both."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from snapval.collect.collector import Watcher
from snapval.errors import InputError
from snapval.explain.events import Events
from snapval.fabric import Fabric
from snapval.inventory import Inventory, list_inventory
from snapval.judge.promises import Due
from snapval.judge.verdict import LastStep, Question
from snapval.judgement import Judgement
from snapval.plan import Plan, Scope, compile_plan, statements_in
from snapval.plugins import load_all
from snapval.result import Result, Severity
from snapval.settings import plugin_folder
from snapval.state import Pool, Snapshot
from snapval.store import BASELINE, Store, label
from snapval.words import listing
from snapval.workflow.common import (
    PathLike,
    Paths,
    change_under_way,
    collector_for,
    database_path,
    inventory_path,
    paths_in,
    refuse_if_unwritable,
)
from snapval.workflow.converge import SETTLE, Examiner, examine, wait_for
from snapval.workflow.steps import History, stored_result


def post(
    change: str | None = None,
    *,
    expect: Iterable[str] = (),
    done: str | Iterable[str] | None = None,
    wait: float = 0,
    settle: float = SETTLE,
    rollback: bool = False,
    fail_on: Severity | str = Severity.NOTICE,
    inventory: PathLike | None = None,
    checks: Paths = (),
    replay: PathLike | None = None,
    record: PathLike | None = None,
    scheduler: str | None = None,
    db: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Result:
    """Judge the fabric against the baseline. `wait` and `settle` are seconds; `inventory` replaces the devices only."""
    watcher = watcher or Watcher()
    late, threshold = statements_in(expect), severity_named(fail_on)
    if not (wait >= 0 and settle >= 0):
        raise InputError("wait and settle are seconds, and cannot be negative")
    if rollback and done is not None:
        raise InputError("--rollback is about the whole change, and cannot go with --done")
    path, pool = database_path(db), Pool()
    if not path.exists():
        raise InputError(
            f"there is no baseline, since there is no database at {path}; run `snapval pre` before the work"
        )
    refuse_if_unwritable(path)
    with Store.open(path) as store:
        if change is None:
            change = change_under_way(store)
            watcher.note(f"Taking the newest change, {change}.")
        stored, history = store.change(change), History(store, change)
        fleet = _fleet(stored.inventory, inventory, checks)
        baseline = store.snapshot(change, BASELINE, pool)
        fabric = Fabric(baseline)
        named = replace(stored.inventory, checks=fleet.checks)
        plan = compile_plan(stored.plan, fabric, named, late)
        step = () if done is None else _step_devices(done, Scope(fabric, stored.inventory), plan)
        number, before = store.posts(change) + 1, history.done(plan.devices)
        # Naming only devices that are done repeats their step. Beside a new device, they are merely listed again.
        repeated = set(step) if before.issuperset(step) else set()
        question = Question(
            change,
            fleet,
            plan,
            (label(change, BASELINE), label(change, number)),
            Due({*before, *step} if step else None, before - repeated, rollback, history.rolled_back),
            threshold,
            compile_plan(stored.plan, fabric, named) if late else None,
        )
        # Rolling back restarts devices that were done, so the last step is no measure of it.
        last_step = None if rollback else history.last_step(pool)
        examiner = Examiner(
            collector_for(fleet, pool, watcher, replay=replay, record=record, scheduler=scheduler),
            fleet.devices,
            baseline,
            question,
            last_step,
            store.acceptances(change),
        )
        snapshot, judgement = wait_for(examiner, wait, settle, watcher) if wait else examine(examiner)
        of_baseline = store.judgement(change, BASELINE).result.notes
        notes = tuple(
            dict.fromkeys([*of_baseline, *judgement.result.notes, *_restarted_again(repeated, last_step, snapshot)])
        )
        result = history.with_step(replace(judgement.result, title=stored.title, notes=notes), number, step)
        store.add_post(change, number, snapshot, Judgement(result, judgement.marks))
        return stored_result(store, change, number)


def _fleet(remembered: Inventory, inventory: PathLike | None, checks: Paths) -> Inventory:
    """As at `pre`, though the devices and the plugins may since have moved. What counts cannot be changed now."""
    folders = tuple(map(plugin_folder, paths_in(checks))) or remembered.checks.folders
    load_all(folders)
    fleet = replace(remembered, checks=replace(remembered.checks, folders=folders))
    if not inventory:
        return fleet
    listed, left_out = list_inventory(inventory_path(inventory)), set(remembered.left_out)
    devices = tuple(each for each in listed.inventory.devices if each.name not in left_out)
    listed.refuse_unusable(devices, advice="Mend the inventory, or leave -i out to use that of `pre`")
    return replace(fleet, devices=devices)


def severity_named(name: Severity | str) -> Severity:
    try:
        return Severity(name)
    except ValueError:
        raise InputError(f"'{name}' is not a severity; they are {', '.join(Severity)}") from None


def _restarted_again(repeated: set[str], last_step: LastStep | None, snapshot: Snapshot) -> Iterator[str]:
    """Repeating a step may repeat its work. That is permitted, but the report must not keep quiet about it."""
    if repeated and last_step:
        events = Events(*Fabric.pair(last_step.snapshot, snapshot))
        if again := listing(device for device in repeated if events.restarted(device)):
            yield f"{again} restarted again after step {last_step.number}, which repeating a step permits."


def _step_devices(done: str | Iterable[str], scope: Scope, plan: Plan) -> tuple[str, ...]:
    try:
        devices = scope.devices(done if isinstance(done, str) else ",".join(done), may_be_new=True)
    except InputError as error:
        raise InputError(f"--done: {error}") from None
    if unplanned := [device for device in devices if device not in plan.devices]:
        raise InputError(
            f"--done: the plan has no work on {listing(unplanned)}; it names {listing(plan.devices) or 'no device'}"
        )
    return tuple(devices)
