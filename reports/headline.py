"""The verdict in words, the same in every format."""

from snapval.reports.plan_report import forecast, foresees_loss
from snapval.result import BY_SETTINGS, Finding, FindingClass, Result, Severity, Verdict, fails
from snapval.words import count, listing, seconds

_MOST_NAMED = 8
_WORDS = {
    "pre": {Verdict.PASS: "Complete", Verdict.FAIL: "Fail", Verdict.INCONCLUSIVE: "Incomplete"},
    "ready": {Verdict.PASS: "Go", Verdict.FAIL: "No-go", Verdict.INCONCLUSIVE: "Cannot tell"},
}
_WORST_HARM = {
    Severity.OUTAGE: "Service was lost.",
    Severity.DEGRADED: "No loss of service was seen, only of redundancy, capacity or stability.",
    Severity.NOTICE: "No harm to service was seen.",
}


def name(result: Result) -> str:
    """Of the change. For `ready` that is the devices, of which a wave has too many to show."""
    parts = result.change.split(",")
    return listing(parts) if result.command == "ready" and len(parts) > _MOST_NAMED else result.change


def word(result: Result) -> str:
    return _WORDS.get(result.command, {}).get(result.verdict, result.verdict.capitalize())


def summary(result: Result) -> str:
    return " ".join(sentences(result))


def sentences(result: Result) -> list[str]:
    """The answer, and then what qualifies it. They claim no more than the findings show."""
    if result.command == "pre":
        return forecast(result) + _baseline(result) if foresees_loss(result) else _baseline(result) + forecast(result)
    if result.command == "ready":
        return _readiness(result)
    if result.command == "check":
        return _health(result)
    if result.verdict is Verdict.FAIL:
        return _failed(result) + _excused(result) + _loss(result)
    if result.verdict is Verdict.INCONCLUSIVE:
        return _inconclusive(result) + _excused(result) + _loss(result)
    return _passed(result) + _excused(result) + _loss(result) + _still_to_come(result)


def as_planned(result: Result) -> str | None:
    """The verdict as it stood before anybody amended it, if somebody did."""
    if result.verdict_as_planned is None:
        return None
    waivers = sum(not waiver.lapsed for waiver in result.waivers)
    late = sum(statement.late is not None for statement in result.statements)
    amendments = [count(number, noun) for number, noun in [(waivers, "waiver"), (late, "late statement")] if number]
    verb = "is also" if result.verdict_as_planned is result.verdict else "would be"
    return f"Without {' and '.join(amendments) or 'waivers'}, the verdict {verb} {result.verdict_as_planned.upper()}."


def _baseline(result: Result) -> list[str]:
    if result.verdict is Verdict.PASS:
        said = ["The baseline has no gaps."]
    else:
        said = [f"The baseline has {_gaps(result)}, and what it lacks cannot be compared afterwards."]
    if broken := len(result.of_class(FindingClass.PREEXISTING)):
        said.append(f"The fabric already has {count(broken, 'fault')}.")
    return said


def _readiness(result: Result) -> list[str]:
    if result.verdict is Verdict.FAIL:
        return [f"It is not safe to take {name(result)} out now."]
    if result.verdict is Verdict.INCONCLUSIVE:
        return [f"Nothing was seen against taking {name(result)} out, but the evidence has {_gaps(result)}."]
    if result.of_class(FindingClass.INTENDED):
        return [f"It is safe to take {name(result)} out now, though not everything will stay up meanwhile."]
    return [f"It is safe to take {name(result)} out now."]


def _health(result: Result) -> list[str]:
    if result.verdict is Verdict.PASS:
        return ["No fault was found."]
    if result.verdict is Verdict.INCONCLUSIVE:
        return _inconclusive(result)
    said = [f"The fabric has {count(len(_failing(result)), 'fault')}."]
    if result.of_class(FindingClass.UNVERIFIED):
        said.append(f"The evidence has {_gaps(result)}, so there may be more.")
    return said


def _failed(result: Result) -> list[str]:
    failing = _failing(result)
    unintended = [finding for finding in failing if finding.class_ is FindingClass.UNINTENDED]
    faults = []
    if unintended:
        faults.append(f"{count(len(unintended), 'unintended change')} {_was(len(unintended))} found")
    if missing := len(failing) - len(unintended):
        faults.append(f"{count(missing, 'planned change')} did not happen")
    what = " and ".join(faults) or "the change failed"

    if result.rollback:
        said = [f"The fabric is not back as it was: {what}."]
    elif result.statements and all(statement.outcome == "done" for statement in result.statements):
        said = [f"The plan was carried out, but {what}."]
    else:
        said = [f"{what.capitalize()}."]

    if unintended:
        harmful = result.of_class(FindingClass.UNINTENDED, FindingClass.MISSING)
        said.append(_WORST_HARM[max((finding.severity for finding in harmful), key=lambda worst: worst.rank)])
    if result.of_class(FindingClass.UNVERIFIED):
        said.append(f"The evidence has {_gaps(result)}, so there may be more.")
    return said


def _inconclusive(result: Result) -> list[str]:
    nothing = "Nothing that fails the change" if _tolerated(result) or result.excused else "Nothing wrong"
    return [f"{nothing} was seen, but not everything could be seen.", f"The evidence has {_gaps(result)}."]


def _passed(result: Result) -> list[str]:
    outcomes = {statement.outcome for statement in result.statements}
    happened = "Everything due so far happened" if "pending" in outcomes else "Everything planned happened"
    if _tolerated(result) or result.excused:
        kept = "done" in outcomes and "missing" not in outcomes and not result.rollback
        return [f"{happened}, and the change passes with exceptions." if kept else "This passes, with exceptions."]
    if result.rollback:
        return ["The fabric is back as it was at the baseline."]
    if result.steps and result.steps[-1].devices:
        return [f"The step for {listing(result.steps[-1].devices)} went as planned, and nothing unintended was seen."]
    if "done" in outcomes:
        return [f"{happened}, and nothing unintended was seen."]
    if result.command == "post" and not outcomes:
        return ["No change was planned, and nothing unintended was seen."]
    return ["Nothing unintended was seen."]


def _excused(result: Result) -> list[str]:
    """What would have failed the change but for a waiver, `--fail-on`, `allow` or a setting."""
    tolerated = _tolerated(result)
    said = []
    if waived := sum(finding.waived for finding in tolerated):
        said.append(f"{count(waived, 'finding')} {_was(waived)} accepted by waiver.")
    if minor := len(tolerated) - waived:
        said.append(
            f"{count(minor, 'unintended change')} {_was(minor)} below the threshold for failing ({result.fail_on})."
        )
    if allowed := sum(each.by != BY_SETTINGS for each in result.excused):
        said.append(f"{count(allowed, 'change')} {_was(allowed)} excused by 'allow'.")
    if ignored := len(result.excused) - allowed:
        said.append(f"Service was lost in {count(ignored, 'change')} that the settings excuse.")
    return said


def _loss(result: Result) -> list[str]:
    """The longest loss, and beside it whatever keeps that figure from being the whole truth."""
    if (watched := result.watched) is None:
        return []
    others = " between ends that stayed in service" if watched.longest_planned_loss else ""
    if watched.longest_loss:
        said = [f"The longest loss{others} was {seconds(watched.longest_loss)}."]
    else:
        said = [f"No loss was measured{others}."]
    if watched.longest_planned_loss:
        said.append(f"What the plan took out lost up to {seconds(watched.longest_planned_loss)}.")
    if watched.longest_unmeasured > watched.resolution:
        said.append(f"Up to {seconds(watched.longest_unmeasured)} at a time was not measured.")
    if any(period.kind == "cut off" for period in watched.periods):
        said.append("A watch was cut off, and measured nothing after that.")
    return said


def _still_to_come(result: Result) -> list[str]:
    pending = sum(statement.outcome == "pending" for statement in result.statements)
    return [f"The plan has {count(pending, 'statement')} still to finish."] if pending else []


def _failing(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if fails(finding, result.fail_on)]


def _tolerated(result: Result) -> list[Finding]:
    wrong = result.of_class(FindingClass.UNINTENDED, FindingClass.MISSING)
    return [finding for finding in wrong if not fails(finding, result.fail_on)]


def _gaps(result: Result) -> str:
    gaps = len(result.of_class(FindingClass.UNVERIFIED))
    return count(gaps, "gap") if gaps else "gaps"


def _was(number: int) -> str:
    return "was" if number == 1 else "were"
