"""Whether InfiniBand nodes can be taken out."""

import pytest

from snapval.fabric import Fabric
from snapval.judge.standing import readiness
from tests.infiniband.recorded import assert_objections, window
from tests.judging import titles


def ready(name, devices):
    return readiness(Fabric(window(name).after), window(name).inventory, devices.split(), hitless=False)


@pytest.mark.parametrize(
    ("name", "devices", "patterns"),
    [
        ("quiet", "sm01", []),
        ("quiet", "spine01", []),
        ("quiet", "leaf01", []),
        ("quiet", "sm01 sm02", ["unintended: .*without a subnet manager: sm01 and sm02"]),
        ("quiet", "leaf01 sm02", ["unintended: .*without a subnet manager"]),
        ("quiet", "spine01 spine02", ["unintended: .*would cut off leaf"]),
        ("sm_standby_lost", "sm01", ["unintended: .*without a subnet manager"]),
        ("sm_standby_hung", "leaf01", ["unintended: .*sm02 does not answer"]),
        ("no_sm", "spine01", ["unintended: .*none answers now"]),
        ("spine_removed_and_sharp_lost", "spine01", ["unintended: .*would cut off leaf"]),
        ("switch_unresponsive", "spine01", ["unverified: .*only in part"]),
    ],
)
def test_ready(name, devices, patterns):
    assert_objections(ready(name, devices), *patterns)


def test_the_adapters_on_a_leaf_are_named():
    assert titles(ready("quiet", "leaf04"), "intended") == [
        "4 adapters (gpu05:mlx5_1, ...) are on leaf04 alone, and will be down"
    ]


def test_capacity_is_that_of_the_links_to_the_spines():
    fabric, inventory = Fabric(window("quiet").after), window("quiet").inventory
    results = [readiness(fabric, inventory, ["spine01"], hitless=False, min_capacity=least) for least in (50, 51)]
    assert [each.verdict for each in results] == ["pass", "fail"]
    assert results[0].predictions[0].summary[1].endswith("will have 400 of 800 Gb/s to the fabric")
