"""snapval order --waves, on Ethernet."""

import pytest

import snapval
from snapval.fabric import Fabric
from snapval.fabric.tiers import tiers
from snapval.inventory import Device, Inventory
from snapval.state import ROUTES, Pool, Route
from tests.forwarding.test_predictions import from_leaf4, out_by, with_upstream
from tests.judging import Staged, window
from tests.rolling.model import THREE_TIERS, Model, clos, link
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


def in_memory(model):
    names = [name for name in model.names if not name.startswith("isp")]
    snapshot = model.snapshot(names, Pool(), light=False)
    return Staged(snapshot, snapshot, Inventory(devices=tuple(Device(name=n, host=n, platform="frr") for n in names)))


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
    with pytest.raises(snapval.Blocked, match="judged on CHG@1") as blocked:
        snapval.waves("CHG")
    assert "spine2 is " in blocked.value.reasons["spine1"]
    assert blocked.value.waves == [["leaf1"], ["leaf2"]]
    getattr(fabric, state).clear()
    snapval.post("CHG")
    assert printed() == ["spine1", "leaf1", "leaf2"]


def test_what_the_plan_leaves_out_of_service_goes_last(roll):
    roll(clos(1, 2, 2, 0), ["drain spine1", "restart spine2,leaf1"])
    assert printed() == ["spine2", "leaf1", "spine1"]


def test_what_the_plan_leaves_out_of_service_is_no_way_round_for_later_waves(roll):
    roll(clos(1, 4, 2, 0), "drain spine1,spine2,spine3")
    answer = run("order", "CHG", "--waves")
    assert (answer.exit_code, answer.stdout) == (3, "spine1\nspine2\n")


def test_leaves_without_vnis_count_as_leaves_and_are_no_canary_for_superspines(roll):
    def only_routed(fabric):
        for number in (1, 2, 3, 4, 7, 8, 9, 10):
            del fabric.vteps[f"leaf{number}"], fabric.hosts[f"leaf{number}"]

    roll(clos(2, 2, 6, 2), "restart superspines,leaves", only_routed)
    waves = snapval.waves("CHG", at_most=2)
    assert waves[:4] == [["super1"], ["super2", "super3"], ["super4"], ["leaf1"]]
    assert max(map(len, waves)) == 2


def test_the_superspines_of_a_single_pod_keep_their_share(roll):
    roll(clos(1, 2, 2, 0) | {spine: [f"super{n}" for n in (1, 2, 3, 4)] for spine in ("spine1", "spine2")})
    assert printed("--at-most", "100%")[:3] == ["super1", "super2,super3", "super4"]


def test_superspines_with_border_leaves_are_still_a_tier_of_their_own(roll):
    supers = ["super1", "super2", "super3", "super4"]
    roll(clos(3, 2, 2, 2) | {"leaf91": supers, "leaf92": supers}, "restart spines,superspines")
    assert printed() == ["super1", "super2,super3", "super4", "spine1", "spine4,spine5", "spine2,spine3,spine6"]
    # The first pod would have one spine, with one of its two uplinks.
    assert snapval.ready("spine1,super3", min_capacity=50).verdict == "fail"


def test_spines_in_a_full_mesh_are_one_tier():
    pods = {f"leaf{number}": [f"spine{pod}"] for number, pod in enumerate((1, 2, 2, 3, 3), 1)}
    mesh = Model(pods | {"spine3": ["spine1", "spine2"], "spine2": ["spine1"]})
    assert set(tiers(Fabric(mesh.snapshot(mesh.names, Pool(), light=True))).values()) == {0, 1}


def test_spines_with_vnis_have_their_own_canary(roll):
    roll(clos(1, 4, 5, 0), prepare=lambda fabric: fabric.vteps.update({n: fabric.router_id(n) for n in fabric.names}))
    assert printed("--at-most", "4") == ["spine1", "spine2,spine3", "spine4", "leaf1", "leaf2,leaf3,leaf4,leaf5"]


def test_superspines_with_vnis_go_alone(roll):
    def borders(fabric):
        fabric.vteps.update({name: fabric.router_id(name) for name in fabric.names if name.startswith("super")})

    roll(clos(2, 2, 3, 2), "restart superspines,leaves", borders)
    assert list(map(len, snapval.waves("CHG", at_most="100%"))) == [1, 1, 1, 1, 1, 5]


def test_a_switch_that_was_not_read_may_be_half_of_a_pair(roll):
    roll(clos(1, 2, 6, 0), "restart leaves", lambda fabric: fabric.unreachable.update(LEAVES[:3]))
    answer = run("order", "CHG", "--waves", "--at-most", "4", "--min-capacity", "0")
    assert answer.stdout.split() == ["leaf1", "leaf2", "leaf3", "leaf4", "leaf5,leaf6"]
    assert answer.stderr.startswith("leaf1, leaf2 and leaf3 could not be read")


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
    assert "super1 is the only way up for spine1 and spine3" in answer.stderr


def test_a_spine_without_uplinks_must_not_announce_a_default_route(roll):
    def announce(fabric):
        fabric.session_fields[link("leaf1", "spine1")] = {"family_options": ("ipv4 default-originate",)}

    roll(THREE_TIERS, "restart superspines", announce)
    answer = run("order", "CHG", "--waves", "--min-capacity", "0")
    assert (answer.exit_code, answer.stdout) == (3, "super2\n")
    assert "leave spine1 with no uplink, and it would still announce a default route" in answer.stderr


@pytest.mark.parametrize(("protocol", "blocked"), [("bgp", {"super1"}), ("static", set())])
def test_nor_an_aggregate_that_its_leaves_have_learned(protocol, blocked):
    staged = in_memory(Model(THREE_TIERS)).add("spine1", ROUTES, Route("default", "10.0.0.0/8", "bgp", discard=True))
    staged = staged.add("leaf1", ROUTES, Route("default", "10.0.0.0/8", protocol))
    assert plan_waves(staged, ["super1", "super2"]).blocked.keys() == blocked


def test_a_spine_keeps_its_share_even_if_the_leaves_would(roll):
    roll(clos(2, 4, 2, 2), "restart super1")
    answer = run("order", "CHG", "--waves", "--min-capacity", "75")
    assert (answer.exit_code, answer.stdout) == (3, "")
    assert "leave spine1 with 50% of its uplinks, which is below the minimum of 75%" in answer.stderr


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


@pytest.mark.parametrize(("least", "sizes"), [(50, [2, 2]), (75, [1, 1, 1, 1]), (0, [3, 1])])
def test_the_borders_keep_their_share(least, sizes):
    model = Model(clos(1, 2, 6, 0) | {leaf: ["spine1", "spine2", f"isp-{leaf}"] for leaf in LEAVES})
    model.speed, model.hosts = 100_000, {}
    planner = plan_waves(in_memory(model), LEAVES, done=["leaf5"], at_most=4, min_capacity=least)
    assert list(map(len, planner.waves)) == sizes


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
