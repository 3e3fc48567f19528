"""What must hold on any fabric."""

from random import Random

import pytest
from hypothesis import given, note, reject
from hypothesis import strategies as st

from snapval.result import Verdict
from tests.generated.faults import FAULTS
from tests.generated.planned_work import WORK, DoesNotFit
from tests.generated.strategies import examples, scenarios
from tests.generated.verdicts import (
    assert_fails_and_names_the_fault,
    assert_passes_with_one_finding_per_statement,
    told,
)


def played(scenario, shuffler=None):
    note(repr(scenario))
    try:
        return scenario.play(shuffler)
    except DoesNotFit:
        reject()


@examples(12)
@given(scenarios())
def test_a_quiet_fabric_gives_no_findings(scenario):
    window = played(scenario)
    result = window.judge()
    assert (result.verdict, result.findings) == (Verdict.PASS, ()), told(window, result)


@examples(12)
@given(scenarios([None, *WORK], [None, *FAULTS]), st.integers(0, 999))
def test_the_order_of_lists_and_mappings_changes_nothing(scenario, order):
    assert played(scenario, Random(order)).judge() == played(scenario).judge()


@pytest.mark.parametrize("work", WORK)
@examples(3)
@given(data=st.data())
def test_planned_work_alone_passes(work, data):
    assert_passes_with_one_finding_per_statement(played(data.draw(scenarios([work]))))


@pytest.mark.parametrize("work", WORK)
@examples(2)
@given(data=st.data())
def test_this_work_hides_no_fault(work, data):
    assert_fails_and_names_the_fault(played(data.draw(scenarios([work], FAULTS))))


@pytest.mark.parametrize("fault", FAULTS)
@examples(3)
@given(data=st.data())
def test_no_work_hides_this_fault(fault, data):
    assert_fails_and_names_the_fault(played(data.draw(scenarios([*WORK, None], [fault]))))
