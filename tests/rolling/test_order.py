"""snapval order"""

import snapval
from tests.rolling.model import THREE_TIERS


def test_the_highest_tier_goes_first(build):
    build(THREE_TIERS)
    snapval.pre("CHG", expect=["restart leaf1,spine3,spine1", "upgrade super2"])
    assert snapval.order("CHG") == ["super2", "spine1", "spine3", "leaf1"]


def test_a_pair_goes_together_with_its_secondary_first(fabric):
    fabric.pair("leaf1", "leaf3")
    fabric.pair("leaf4", "leaf2")
    snapval.pre("CHG", expect="restart leaves,spines")
    assert snapval.order("CHG") == ["spine1", "spine2", "leaf3", "leaf1", "leaf2", "leaf4"]


def test_nothing_is_left_once_the_whole_plan_has_passed(fabric):
    snapval.pre("CHG", expect="restart spines")
    fabric.restart("spine1")
    fabric.restart("spine2")
    assert snapval.post("CHG").verdict == "pass"
    assert snapval.order("CHG") == []
