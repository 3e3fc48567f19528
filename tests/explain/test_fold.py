"""The mechanism alone, on made-up facts."""

from snapval.explain import Observation, Planned, all_of, any_of
from snapval.explain.fold import Intent, fold
from snapval.explain.reasons import NOTHING, at_least
from snapval.fabric import Subject
from snapval.result import FindingClass

PLAN = Intent("the plan")


def fact(name):
    return Subject("thing", name).fact("happened")


def seen(name, **declared):
    return Observation([fact(name)], name, **declared)


def tree(*observations, expected=(), permitted=()):
    folded = fold(observations, {fact(name): PLAN for name in expected}, {fact(name): PLAN for name in permitted})
    causes = {cause.title: effects for cause, effects in folded.unplanned.items()}
    if PLAN in folded.planned:
        causes["plan"] = folded.planned[PLAN]
    return {cause: sorted(effect.title for effect in effects) for cause, effects in causes.items()}


def test_effects_fold_under_the_deepest_cause():
    assert tree(seen("path", because=fact("session")), seen("session", because=fact("link")), seen("link")) == {
        "link": ["path", "session"]
    }


def test_a_cause_that_did_not_happen_explains_nothing():
    assert tree(seen("session", because=fact("link"))) == {"session": []}


def test_the_amount_must_be_predicted_too():
    two_paths = seen("paths", because=at_least(2, [fact("a"), fact("b"), fact("c")]))
    assert tree(two_paths, seen("a")) == {"a": [], "paths": []}
    assert tree(two_paths, seen("a"), seen("c")) == {"a": ["paths"], "c": []}


def test_all_of_nothing_does_not_hold():
    assert tree(seen("route", because=all_of([]))) == {"route": []}


def test_a_permit_predicts_its_effects_unobserved_and_an_expectation_does_not():
    reset = seen("reset", because=fact("restart"))
    assert tree(reset, permitted=["restart"]) == {"plan": ["reset"]}
    assert tree(reset, expected=["restart"]) == {"reset": []}


def test_harm_is_not_excused_by_the_plan_that_predicts_it():
    outage = seen("outage", because=all_of([fact("a"), fact("b")]), harm_unless=NOTHING)
    assert tree(seen("a"), seen("b"), outage, expected=["a", "b"]) == {"outage": [], "plan": ["a", "b"]}


def test_harm_goes_under_the_fault_that_had_a_part_in_it():
    outage = seen("outage", because=all_of([fact("a"), fact("b")]), harm_unless=NOTHING)
    assert tree(seen("a"), seen("b"), outage, expected=["a"]) == {"b": ["outage"], "plan": ["a"]}


def test_harm_is_not_hidden_under_background():
    churn = seen("churn", unexplained=FindingClass.BACKGROUND)
    assert tree(churn, seen("outage", because=fact("churn"), harm_unless=NOTHING)) == {"churn": [], "outage": []}


def test_a_cause_is_inferred_when_all_its_members_lack_another():
    device = seen("device", gathers=[fact("a"), fact("b")])
    assert tree(device, seen("a"), seen("b")) == {"device": ["a", "b"]}
    assert tree(device, seen("a")) == {"a": []}
    assert tree(device, seen("a"), seen("b"), expected=["a"]) == {"b": [], "plan": ["a"]}


def test_the_widest_inferred_cause_takes_the_members_that_two_share():
    spine, leaf = seen("spine", gathers=list(map(fact, "abc"))), seen("leaf", gathers=list(map(fact, "cd")))
    assert tree(leaf, spine, *map(seen, "abcd")) == {"spine": ["a", "b", "c"], "d": []}


def test_observations_that_only_explain_each_other_are_still_a_finding():
    assert tree(seen("a", because=fact("b")), seen("b", because=fact("a"))) == {"a": ["b"]}


def test_a_circle_with_a_way_out_folds_under_it():
    a, b = seen("a", because=any_of(fact("b"), fact("link"))), seen("b", because=fact("a"))
    assert tree(b, a, seen("link")) == tree(a, b, seen("link")) == {"link": ["a", "b"]}


def test_planned_holds_only_for_the_plan():
    address = seen("address", because=Planned(fact("prefix")))
    assert tree(address, seen("prefix")) == {"address": [], "prefix": []}
    assert tree(address, seen("prefix"), expected=["prefix"]) == {"plan": ["address", "prefix"]}


def test_a_gap_explains_nothing():
    gap = seen("gap", unexplained=FindingClass.UNVERIFIED)
    assert tree(gap, seen("loss", because=fact("gap"))) == {"gap": [], "loss": []}


def test_an_endless_chain_of_causes_loses_no_observation():
    found = tree(*(seen(str(n), because=fact(str(n + 1))) for n in range(1500)))
    assert len({*found, *(effect for effects in found.values() for effect in effects)}) == 1500
