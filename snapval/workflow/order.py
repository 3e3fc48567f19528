"""Which devices of a rolling change go next: one at a time, or in waves."""

from snapval.collect.collector import Watcher
from snapval.errors import Blocked
from snapval.fabric import Fabric
from snapval.judge.waves.at_most import AtMost
from snapval.judge.waves.planner import Planner
from snapval.judge.waves.sequence import in_sequence
from snapval.plan import compile_plan
from snapval.plan.stages import stages
from snapval.result import FindingClass, Verdict
from snapval.state import Pool
from snapval.store import BASELINE, Store, label
from snapval.words import listing
from snapval.workflow.common import PathLike, database_path, inventory_of, refuse_bad_capacity
from snapval.workflow.identity import without_wrong_devices
from snapval.workflow.steps import History, stored_result

_MOST_EXPLAINED = 10


def order(change: str, *, db: PathLike | None = None) -> list[str]:
    """The plan's devices that are not yet done: the highest tier first, and a pair's secondary before its primary."""
    with Store.open(database_path(db)) as store:
        stored, history = store.change(change), History(store, change)
        fabric = Fabric(store.snapshot(change, BASELINE, Pool()))
    planned = compile_plan(stored.plan, fabric, stored.inventory).devices
    return in_sequence(fabric, set(planned) - history.done(planned))


def waves(
    change: str,
    *,
    min_capacity: float = 50,
    at_most: int | str = "10%",
    db: PathLike | None = None,
    watcher: Watcher | None = None,
) -> list[list[str]]:
    """The same devices, in sets that can be out of service together. Raises `Blocked` if one cannot go even alone.

    `min_capacity` is a percentage, as for `ready`. `at_most` is a number of leaves or servers, or a share such as "5%".
    """
    refuse_bad_capacity(min_capacity)
    limit, pool = AtMost.parse(at_most), Pool()
    with Store.open(database_path(db)) as store:
        stored, history, inventory = store.change(change), History(store, change), inventory_of(store, change)
        number, again = _state_to_plan_on(store, change, history)
        baseline = without_wrong_devices(store.snapshot(change, BASELINE, pool))
        later = None if number == BASELINE else store.snapshot(change, number, pool)
    fabric = Fabric.pair(baseline, later)[1] if later else Fabric(baseline)
    plan = compile_plan(stored.plan, fabric.baseline, inventory)
    done = history.done(plan.devices)
    if not (to_do := set(plan.devices) - done):
        return []
    *_, end = stages(plan, fabric.baseline)
    planner = Planner(fabric, inventory, min_capacity, limit)
    planner.plan(to_do, done, again, end.out)
    for note in planner.notes.values():
        (watcher or Watcher()).note(note)
    if planner.blocked:
        raise _blocked(planner, change, number)
    return planner.waves


def _state_to_plan_on(store: Store, change: str, history: History) -> tuple[int, set[str]]:
    """The number of the newest snapshot that says what the next waves will meet, and the devices that must go first.

    A step that failed only on its own devices is repeated first. By the time that it passes, those faults are gone.
    """
    again: set[str] = set()
    for step in reversed(history.steps):
        if step.verdict is Verdict.PASS:
            return step.number, again
        result = stored_result(store, change, step.number)
        faults = result.of_class(FindingClass.UNINTENDED, FindingClass.MISSING, FindingClass.UNVERIFIED)
        if any(set(step.devices).isdisjoint(fault.devices) for fault in faults):
            return step.number, again
        again.update(step.devices)
    return BASELINE, again


def _blocked(planner: Planner, change: str, number: int) -> Blocked:
    reasons = planner.blocked
    error = Blocked(
        f"{listing(reasons)} cannot be taken out, even alone. This was judged on {label(change, number)}: "
        f"if you have repaired the fabric since, store its state with `snapval post {change}` and ask again",
        planner.waves,
        reasons,
    )
    for device in list(reasons)[:_MOST_EXPLAINED]:
        error.add_note(f"{device} cannot go: {reasons[device]}")
    return error
