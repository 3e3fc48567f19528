"""What must hold of the waves on any fabric. The oracle here knows only the model's cables, and nothing of snapval."""

import re
from collections import Counter
from fractions import Fraction
from itertools import combinations

from hypothesis import given, note
from hypothesis import strategies as st

from snapval.fabric import Fabric
from snapval.inventory import Device, Inventory
from snapval.judge.standing import readiness
from snapval.judge.waves.at_most import AtMost
from snapval.judge.waves.planner import Planner
from snapval.state import Pool
from tests.generated import events
from tests.generated.building import build
from tests.generated.reading import Moment, judged
from tests.generated.strategies import examples, shapes
from tests.judging import lines
from tests.rolling.model import Model, clos, link

LIMITS = st.tuples(st.sampled_from([50, 50, 0, 25, 75]), st.sampled_from(["10%", "50%", "100%", "2"]))


@st.composite
def models(draw):
    """A model, what snapval sees of it, and the sets of leaves that back each other up."""
    sizes = [draw(st.sampled_from(each)) for each in ([3, 2, 1], [4, 2, 3, 1], [4, 2, 3], [2, 1, 3])]
    model, backups = Model(clos(*sizes)), []
    model.speed = 100_000
    leaves = draw(st.permutations(of_tier(model, "leaf")))
    for one, other in zip(leaves[::2], leaves[1::2], strict=False):
        match kind := draw(st.sampled_from(["mlag", "anycast", "segment", None])):
            case "mlag":
                model.pair(one, other)
            case "anycast":
                model.vteps[other] = model.vteps[one]
            case "segment":
                model.segments[one] = model.segments[other] = [f"03:44:38:39:be:ef:aa:00:00:{len(backups):02}"]
        backups += [{one, other}] if kind else []
    model.platforms |= dict.fromkeys(draw(st.sets(st.sampled_from(model.names), max_size=3)), "cumulus")
    healthy = model.snapshot(model.names, Pool(), light=False)
    model.drained = draw(st.sets(st.sampled_from(model.names), max_size=draw(st.integers(0, 1))))
    model.cut = draw(st.sets(st.sampled_from(sorted(model.links, key=sorted)), max_size=draw(st.integers(0, 1))))
    return model, Fabric.pair(healthy, model.snapshot(model.names, healthy.pool, light=False))[1], backups


def of_tier(model, prefix):
    return [name for name in model.names if name.startswith(prefix)]


def uplinks(model, name, out):
    """Those that work, and how many it is cabled for."""
    above = [each for each in model.neighbors(name) if each.startswith("spine" if name.startswith("leaf") else "super")]
    working = [each for each in above if each not in out | model.drained and link(name, each) not in model.cut]
    return set(working), len(above)


def capacity(model, name, out):
    working, cabled = uplinks(model, name, out)
    return Fraction(sum(capacity(model, each, out) for each in working), cabled) if cabled else 1


def paths(model, one, other, out):
    """The share that is left of the shortest paths between two leaves."""
    (near, planes), (far, _) = uplinks(model, one, out), uplinks(model, other, out)
    if set(model.neighbors(one)) == set(model.neighbors(other)):
        return Fraction(len(near & far), planes)
    by_near, by_far = ({top for spine in side for top in uplinks(model, spine, out)[0]} for side in (near, far))
    return Fraction(len(by_near & by_far), len(of_tier(model, "super")))


def planned(fabric, inventory, to_do, done, least, at_most):
    planner = Planner(fabric, inventory, least, AtMost.parse(at_most))
    planner.plan(to_do, done)
    return planner


def assert_ready_agrees(fabric, inventory, planner, to_do, least):
    assert sorted([*planner.blocked, *(device for wave in planner.waves for device in wave)]) == sorted(to_do)
    for wave in planner.waves:
        result = readiness(fabric, inventory, wave, hitless=False, min_capacity=least)
        assert result.verdict == "pass", (wave, lines(result))
    for device, reason in planner.blocked.items():
        # `ready` does not look at a spine's uplinks.
        if not re.search("of its uplinks|with no uplink", reason):
            assert readiness(fabric, inventory, [device], hitless=False, min_capacity=least).verdict == "fail", device


@examples(12)
@given(models(), LIMITS, st.data())
def test_waves_keep_every_promise(drawn, limits, data):
    (model, fabric, backups), (least, at_most) = drawn, limits
    inventory = Inventory(devices=tuple(Device(name=n, host=n, platform=model.platforms[n]) for n in model.names))
    to_do = set(model.names) - data.draw(st.sets(st.sampled_from(model.names), max_size=3))
    planner, leaves = planned(fabric, inventory, to_do, set(), least, at_most), of_tier(model, "leaf")
    note(f"{planner.waves} {planner.blocked} {model.drained} {model.cut}")
    assert_ready_agrees(fabric, inventory, planner, to_do, least)

    most, tried = int(at_most) if at_most.isdigit() else max(1, len(leaves) * int(at_most[:-1]) // 100), set()
    for wave in map(set, planner.waves):
        kinds = Counter((name.rstrip("0123456789"), model.platforms[name]) for name in wave)
        assert len(wave) == 1 or kinds.keys() <= tried
        tried |= kinds.keys()
        assert len(wave.intersection(leaves)) <= most
        assert not any(pair <= wave for pair in backups)
        staying = {name for ends in model.links - model.cut for name in ends} - wave - model.drained
        assert all(capacity(model, leaf, wave) * 100 >= least for leaf in staying.intersection(leaves))
        for spine in staying.intersection(of_tier(model, "spine")):
            has_one_way_up = len(uplinks(model, spine, set())[0]) == 1
            enough = min(Fraction(least, 100), capacity(model, spine, set()))
            assert has_one_way_up or capacity(model, spine, wave) >= enough
        for one, other in combinations(staying.intersection(leaves), 2):
            assert paths(model, one, other, wave) or not paths(model, one, other, set())
            if not model.drained and not model.cut:
                assert paths(model, one, other, wave) * 100 >= least

    steps = data.draw(st.integers(1, 6))
    done = {device for wave in planner.waves[:steps] for device in wave}
    assert planned(fabric, inventory, to_do - done, done, least, at_most).waves == planner.waves[steps:]


@examples(4)
@given(shapes(), LIMITS)
def test_ready_agrees_on_fabrics_with_routes(shape, limits):
    moment = Moment(build(shape))
    fabric, names = Fabric(moment.snapshot(Pool())), {device.name for device in moment.inventory.devices}
    planner = planned(fabric, moment.inventory, names, set(), *limits)
    assert_ready_agrees(fabric, moment.inventory, planner, names, limits[0])


@examples(4)
@given(shapes(), st.data())
def test_a_wave_that_restarts_passes_and_hides_no_fault(shape, data):
    """Leaves and spines together, so that both ends of many links and sessions lose their counters."""
    model = build(shape)
    model.now += 3600
    before, wave = Moment(model), data.draw(st.lists(st.sampled_from(model.listed), min_size=2, unique=True))
    plan = [f"restart {','.join(map(model.label, wave))}"]
    model.now += 300
    for router in wave:
        events.change(model, router, **{data.draw(st.sampled_from(["powered", "bgpd_runs"])): False})
    for router in wave:
        (events.restart_routing if router.powered else events.power_on)(model, router)
    model.now += 301
    result = judged(before, Moment(model), plan)
    assert result.verdict == "pass", lines(result)
    intended = [device for each in result.findings if each.class_ == "intended" for device in each.devices]
    assert sorted(intended) == sorted(map(model.label, wave))

    port = data.draw(st.sampled_from([port for router in wave for port in router.ports.values() if port.far]))
    events.change(model, port, broken=True)
    assert judged(before, Moment(model), plan).verdict == "fail"
