"""What must hold on any fabric. The expected verdicts come from the meaning of the statements, not from the engine."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given, note, reject
from hypothesis import strategies as st

from snapval.result import FindingClass, Verdict
from tests.generated.faults import FAULTS
from tests.generated.planned_work import WORK, DoesNotFit
from tests.generated.strategies import examples, scenarios


def played(scenario, shuffler=None):
    note(repr(scenario))
    try:
        return scenario.play(shuffler)
    except DoesNotFit:
        reject()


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


@examples(20)
@given(scenarios())
def test_a_quiet_fabric_gives_no_findings(scenario):
    window = played(scenario)
    result = window.judge()
    assert (result.verdict, result.findings) == (Verdict.PASS, ()), told(window, result)


@examples(20)
@given(scenarios([None, *WORK], [None, *FAULTS]), st.integers(0, 999))
def test_the_order_of_lists_and_mappings_changes_nothing(scenario, order):
    assert played(scenario, Random(order)).judge() == played(scenario).judge()


@pytest.mark.parametrize("work", WORK)
@examples(4)
@given(data=st.data())
def test_planned_work_alone_passes(work, data):
    assert_passes_with_one_finding_per_statement(played(data.draw(scenarios([work]))))


@pytest.mark.parametrize("work", WORK)
@examples(3)
@given(data=st.data())
def test_this_work_hides_no_fault(work, data):
    assert_fails_and_names_the_fault(played(data.draw(scenarios([work], FAULTS))))


@pytest.mark.parametrize("fault", FAULTS)
@examples(4)
@given(data=st.data())
def test_no_work_hides_this_fault(fault, data):
    assert_fails_and_names_the_fault(played(data.draw(scenarios([*WORK, None], [fault]))))
