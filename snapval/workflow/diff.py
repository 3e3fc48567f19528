"""Judging two stored snapshots. No device is contacted."""

from collections.abc import Iterable

from msgspec.structs import replace

from snapval.fabric import Fabric
from snapval.garbage import without_collecting
from snapval.judge.verdict import Question, judge
from snapval.plan import compile_plan, statements_in
from snapval.result import Result, Severity
from snapval.state import Pool
from snapval.store import Store, label
from snapval.workflow.common import (
    PathLike,
    database_path,
    find_snapshot,
    inventory_of,
    severity_named,
)
from snapval.workflow.identity import without_wrong_devices


@without_collecting()
def diff(
    before: str,
    after: str,
    *,
    expect: Iterable[str] = (),
    fail_on: Severity | str = Severity.NOTICE,
    db: PathLike | None = None,
) -> Result:
    """Judge any two snapshots. No change's plan or waivers apply: only `expect` does."""
    statements, threshold, pool = statements_in(expect), severity_named(fail_on), Pool()
    with Store.open(database_path(db)) as store:
        first, second = find_snapshot(store, before), find_snapshot(store, after)
        inventory = inventory_of(store, first[0])
        old, new = (without_wrong_devices(store.snapshot(*each, pool)) for each in (first, second))
    labels = label(*first), label(*second)
    plan = compile_plan(statements, Fabric(old), inventory, new=True)
    return replace(
        judge(old, new, Question("..".join(labels), inventory, plan, labels, fail_on=threshold)).result, command="diff"
    )
