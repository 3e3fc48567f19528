"""Looking at what is stored. No device is contacted."""

from snapval.errors import InputError, did_you_mean
from snapval.judgement import Acceptance
from snapval.result import FindingClass, Result, Waiver
from snapval.store import Store
from snapval.workflow.common import (
    PathLike,
    database_path,
    find_snapshot,
    newest_change,
    now,
)
from snapval.workflow.steps import stored_result


def report(change: str | None = None, *, db: PathLike | None = None) -> Result:
    """The latest result of a change, the newest by default, with its waivers. `CHG1@2` gives an earlier one."""
    with Store.open(database_path(db)) as store:
        reference = newest_change(store) if change is None else change
        return stored_result(store, *find_snapshot(store, reference if "@" in reference else f"{reference}@post"))


def accept(change: str, finding: str, *, reason: str, by: str | None = None, db: PathLike | None = None) -> Result:
    """Waive a finding of the change's latest result, and return that result as it then stands."""
    from snapval.collect.collector import current_user

    if not reason.strip():
        raise InputError("a waiver needs a reason")
    if "@" in change:
        raise InputError(f"a waiver is for a change and its latest result; write {change.partition('@')[0]}")
    with Store.open(database_path(db)) as store:
        _, number = find_snapshot(store, f"{change}@post")
        judgement = store.judgement(change, number)
        findings = {each.id: each for each in judgement.result.findings}
        if (found := findings.get(finding.lower())) is None:
            raise InputError(
                f"the latest result of {change} has no finding '{finding}'{did_you_mean(finding, findings)}"
            )
        if found.class_ is FindingClass.UNVERIFIED:
            raise InputError(f"finding {found.id} is something that was not seen, which no waiver can turn into a pass")
        if found.id not in judgement.marks:
            raise InputError(f"finding {found.id} is {found.class_}, and needs no waiver")
        waiver = Waiver(found.id, by or current_user(), now(), reason.strip(), title=found.title)
        store.add_acceptance(change, Acceptance(waiver, found.severity, judgement.marks[found.id]))
        return stored_result(store, change, number)
