"""snapval order --waves, on Ethernet."""

import pytest

import snapval
from tests.forwarding.test_predictions import from_leaf4, out_by, with_upstream
from tests.judging import window
from tests.rolling.model import THREE_TIERS, clos, link
from tests.rolling.test_command_line import run
from tests.rolling.waves import plan_waves

LEAVES = ["leaf1", "leaf2", "leaf3", "leaf4"]


@pytest.fixture
def roll(build):
    """A fabric whose links have speeds, and a baseline."""

    def begin(uplinks, plan="restart *", prepare=None):
        fabric = build(uplinks)
        fabric.speed = 100_000
        if prepare:
            prepare(fabric)
        snapval.pre("CHG", expect=plan)
        return fabric

    return begin


def printed(*options):
    answer = run("order", "CHG", "--waves", *options)
    assert answer.exit_code == 0, answer.output
    return answer.stdout.split()


def step(fabric, wave):
    for device in wave:
        fabric.restart(device)
    return snapval.post("CHG", done=wave)


def test_each_tier_begins_with_one_device_and_the_spines_go_by_plane(roll):
    roll(clos(pods=3, planes=2, leaves=2, supers=2))
    assert printed("--at-most", "50%") == [
        *("super1", "super2,super3", "super4"),
        *("spine1", "spine4,spine5", "spine2,spine3", "spine6"),  # Without all its spines, a plane's top is cut off.
        *("leaf1", "leaf2,leaf3,leaf4", "leaf5,leaf6"),
    ]


def test_each_platform_has_its_own_canary(roll):
    roll(clos(1, 2, 6, 0), "restart leaves", lambda fabric: fabric.platforms.update(leaf4="cumulus", leaf5="cumulus"))
    assert printed("--at-most", "4") == ["leaf1", "leaf4", "leaf2,leaf3,leaf5,leaf6"]


def test_a_secondary_goes_in_an_earlier_wave_than_its_primary(roll):
    roll(
        clos(1, 2, 6, 0), "restart leaves", lambda fabric: [fabric.pair(f"leaf{n}", f"leaf{n + 1}") for n in (1, 3, 5)]
    )
    assert printed("--at-most", "100%") == ["leaf2", "leaf1,leaf4,leaf6", "leaf3,leaf5"]


@pytest.mark.parametrize(("at_most", "size"), [("10%", 1), ("25 %", 4), ("1%", 1), ("7", 7), (7, 7), ("15.8%", 3)])
def test_a_share_of_the_leaves_is_rounded_down_but_not_to_none(roll, at_most, size):
    roll(clos(1, 2, 19, 0), "restart leaves")
    assert max(map(len, snapval.waves("CHG", at_most=at_most))) == size


def test_a_whole_roll_passes_and_its_waves_never_change(roll):
    fabric = roll(clos(2, 2, 3, 2), "restart *", lambda fabric: fabric.pair("leaf2", "leaf3"))
    waves = snapval.waves("CHG", at_most=3)
    for number, wave in enumerate(waves):
        assert snapval.waves("CHG", at_most=3) == waves[number:]
        assert snapval.ready(wave, min_capacity=50).verdict == "pass"
        assert step(fabric, wave).verdict == "pass"
    assert printed() == []
    assert snapval.post("CHG").verdict == "pass"


def test_a_step_that_failed_on_its_own_device_is_repeated_and_blocks_nothing(roll):
    fabric = roll(clos(1, 2, 2, 0))
    fabric.off.add("spine2")
    assert snapval.post("CHG", done="spine2").verdict == "fail"
    assert printed() == ["spine2", "spine1", "leaf1", "leaf2"]


@pytest.mark.parametrize("state", ["off", "drained"])
def test_a_device_that_was_out_at_the_last_step_is_no_way_round(roll, state):
    fabric = roll(clos(1, 2, 2, 0), "restart leaves,spine1")
    getattr(fabric, state).add("spine2")
    assert step(fabric, ["leaf1"]).verdict == "fail"
    with pytest.raises(snapval.Blocked, match="as of CHG@1") as blocked:
        snapval.waves("CHG")
    assert "spine2 is " in blocked.value.reasons["spine1"]
    assert blocked.value.waves == [["leaf1"], ["leaf2"]]
    getattr(fabric, state).clear()
    snapval.post("CHG")
    assert printed() == ["spine1", "leaf1", "leaf2"]


def test_what_the_plan_leaves_out_of_service_is_no_way_round_for_later_waves(roll):
    roll(clos(1, 4, 2, 0), ["drain spine1", "restart spine2,spine3,spine4"])
    assert printed() == ["spine1", "spine2", "spine3", "spine4"]


def test_a_single_spine_stops_the_pipeline_before_it_begins(roll):
    roll(clos(1, 1, 2, 0))
    answer = run("order", "CHG", "--waves")
    assert (answer.exit_code, answer.stdout) == (3, "leaf1\nleaf2\n")
    assert answer.stderr.startswith("spine1 cannot go: Taking out spine1 would cut off leaf1 and leaf2")


@pytest.mark.parametrize("speed", [100_000, None])
def test_too_little_capacity_stops_it_too(roll, speed):
    roll(clos(1, 2, 2, 0), "restart spines", lambda fabric: setattr(fabric, "speed", speed))
    answer = run("order", "CHG", "--waves", "--min-capacity", "75%")
    assert (answer.exit_code, answer.stdout) == (3, "")
    assert answer.stderr.count("below the minimum of 75%") == 2


def test_a_leaf_that_is_short_already_stops_all_but_itself(roll):
    fabric = roll(clos(1, 3, 2, 0))
    fabric.cut |= {link("leaf2", "spine1"), link("leaf2", "spine2")}
    snapval.post("CHG")
    with pytest.raises(snapval.Blocked) as blocked:
        snapval.waves("CHG")
    assert blocked.value.waves == [["leaf2"]]
    assert blocked.value.reasons["leaf1"].startswith("leaf2 already has only 33.3% of the capacity")
    assert snapval.ready("leaf1", min_capacity=50).verdict == "fail"


def test_without_speeds_links_are_counted_and_that_is_said(roll):
    roll(clos(1, 4, 2, 0), "restart spines", lambda fabric: setattr(fabric, "speed", None))
    answer = run("order", "CHG", "--waves")
    assert answer.stdout.split() == ["spine1", "spine2,spine3", "spine4"]
    assert answer.stderr.count("not every link's speed was read") == 1


def test_the_only_switch_above_a_plane_goes_alone(roll):
    roll(THREE_TIERS, "restart superspines")
    answer = run("order", "CHG", "--waves")
    assert (answer.exit_code, answer.stdout) == (0, "super1\nsuper2\n")
    assert "Even alone, super1 leaves spine1 and spine3 less than 50% of the uplinks" in answer.stderr


@pytest.mark.parametrize(
    "options",
    [
        *(["--waves", "--at-most", each] for each in ("0", "0%", "-1", "2.5", "101%", "nan%", "many", "")),
        *(["--waves", "--min-capacity", each] for each in ("101", "-1", "nan", "half")),
        ["--at-most", "2"],
        ["--min-capacity", "0"],
    ],
)
def test_a_bad_value_is_named(options):
    answer = run("order", "CHG", *options)
    assert (answer.exit_code, answer.stdout) == (2, "")
    assert options[-2] in answer.stderr


def test_leaves_that_share_a_prefix_go_apart():
    assert plan_waves(window("quiet"), LEAVES[1:], done=["leaf1"], at_most=4).waves == [["leaf2", "leaf3"], ["leaf4"]]


@pytest.mark.parametrize("routes", [[], ["0.0.0.0/0"]])
def test_the_borders_go_apart(routes):
    staged = with_upstream(with_upstream(window("quiet"), "leaf4", 1), "leaf2", 1)
    for prefix in routes:
        staged = out_by(from_leaf4(staged, prefix), "leaf2", prefix)
    assert plan_waves(window("quiet"), ["leaf2", "leaf4"], done=["leaf1"], at_most=4).waves == [["leaf2", "leaf4"]]
    assert plan_waves(staged, ["leaf2", "leaf4"], done=["leaf1"], at_most=4).waves == [["leaf2"], ["leaf4"]]


def test_the_only_way_to_a_default_route_or_critical_prefix_cannot_go():
    staged = from_leaf4(with_upstream(window("quiet"), "leaf4", 1)).with_inventory(critical=("172.16.3.0/24",))
    blocked = plan_waves(staged, LEAVES, at_most=4).blocked
    assert blocked.keys() == {"leaf3", "leaf4"}
    assert "critical prefix" in blocked["leaf3"] and "default route" in blocked["leaf4"]


def test_route_reflectors_go_apart(roll):
    def only_two_carry_evpn(fabric):
        for leaf, spine in ((leaf, spine) for leaf in ("leaf1", "leaf2") for spine in ("spine1", "spine4")):
            fabric.session_fields[link(leaf, spine)] = {"families": ("ipv4",)}

    roll(clos(1, 4, 2, 0), "restart spines", only_two_carry_evpn)
    assert printed() == ["spine1", "spine2", "spine3,spine4"]


def test_a_long_wave_is_not_spelt_out_in_headings(roll):
    fabric = roll(clos(1, 2, 13, 0))
    wave = [f"leaf{number}" for number in range(1, 13)]
    for result in (snapval.ready(",".join(wave)), step(fabric, wave)):
        for text in (snapval.render(result, each) for each in ("markdown", "junit")):
            heading = "".join(text.splitlines()[:5])
            assert "leaf1, leaf2, leaf3 and 9 more" in heading and "leaf12" not in heading
