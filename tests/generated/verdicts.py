"""The right verdicts, which come from the meaning of the statements and not from the engine."""

from collections import Counter

from snapval.result import FindingClass, Verdict


def told(window, result):
    findings = [f"  {each.class_}: {each.title}" for each in result.findings]
    return "\n".join([f"the plan {list(window.plan.statements)} gave {result.verdict}", *findings])


def assert_passes_with_one_finding_per_statement(window):
    result = window.judge()
    assert result.verdict is Verdict.PASS, "false alarm: " + told(window, result)
    intended = Counter(each.statement for each in result.findings if each.class_ is FindingClass.INTENDED)
    for statement in window.plan.statements:
        allowed = (0, 1) if statement in window.plan.traceless else (1,)
        assert intended[statement] in allowed, "not one finding per statement: " + told(window, result)


def assert_fails_and_names_the_fault(window):
    result = window.judge()
    assert result.verdict is not Verdict.PASS, f"false pass on {window.fault_names}: {told(window, result)}"
    titles = [each.title for each in result.findings if each.class_ is FindingClass.UNINTENDED]
    assert any(map(window.names_the_fault, titles)), f"no title has {window.fault_names}: {told(window, result)}"
