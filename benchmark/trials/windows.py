"""Whole windows on FRR, beside the plain tools."""

import sys
from collections.abc import Iterator
from functools import partial

from benchmark import baselines
from benchmark.bench import Bench, Line, named
from benchmark.clos.fabric import Fabric, Window
from benchmark.measure import Cost, megabytes

_ROUTES_FOR_DEEPDIFF = 500


def small(bench: Bench) -> Iterator[Line]:
    shape = bench.shape(6, 30_000)
    work, cost = f"`pre` + `post`, {named(shape)}", bench.restart_window(shape, keep=True)
    loading = baselines.json_alone(bench.folder)
    yield from _beside_json(bench, work, cost, loading)
    diffing = partial(baselines.load_and_diff, bench.folder, loading, lost_prefix=Fabric(shape, Window.PRE).lost_prefix)
    target = "wall at least 5x better than Genie"
    if bench.genie:
        genie = diffing("genie", bench.genie, one_in=1)
        ratio = genie.cost.wall / cost.wall
        yield Line(work, target, f"{ratio:.1f}x", ratio >= 5, f"load + Genie Diff: {genie}")
    else:
        yield Line(work, target, "not run: no `--genie`", None)
    deepdiff = diffing("deepdiff", sys.executable, one_in=max(shape.routes // _ROUTES_FOR_DEEPDIFF, 1))
    yield Line(work, "", f"{deepdiff.cost.wall / cost.wall:.0f}x faster", None, f"load + DeepDiff: {deepdiff}")
    yield from _use_of_the_machine(work, cost)


def medium(bench: Bench) -> Iterator[Line]:
    shape = bench.shape(20, 30_000)
    work, cost = f"`pre` + `post`, {named(shape)}", bench.restart_window(shape, keep=True)
    yield from _beside_json(bench, work, cost, baselines.json_alone(bench.folder))


def _beside_json(bench: Bench, work: str, cost: Cost, loading: baselines.Baseline) -> Iterator[Line]:
    ratio, target = cost.wall / loading.cost.wall, "wall at most 0.5x `json.loads`"
    yield Line(work, target, f"{cost}: {ratio:.2f}x", ratio <= 0.5, f"`json.loads`: {loading}")
    tuned = baselines.json_alone(bench.folder, collector=False).cost
    yield Line(work, "", f"{cost.wall / tuned.wall:.2f}x", None, f"the same with the garbage collector off: {tuned}")


def large(bench: Bench) -> Iterator[Line]:
    shape = bench.shape(200, 30_000)
    work, cost = f"`pre` + `post`, {named(shape)}", bench.restart_window(shape)
    yield Line(work, "the one fault is one finding", f"it is: {cost}", True)
    yield from _use_of_the_machine(work, cost)


def _use_of_the_machine(work: str, cost: Cost) -> Iterator[Line]:
    yield Line(work, "both cores used", f"{cost.cpu / cost.wall:.1f} cores on average", cost.cpu > 1.25 * cost.wall)
    yield Line(work, "memory under 1 GB", megabytes(cost.memory), cost.memory < 1e9)


def growth(bench: Bench) -> Iterator[Line]:
    tenth = bench.shape(20, 3000)
    base = bench.restart_window(tenth)
    for grown in (tenth._replace(devices=tenth.devices * 10), tenth._replace(routes=tenth.routes * 10)):
        cost = bench.restart_window(grown)
        wall, cpu = cost.wall / base.wall, cost.cpu / base.cpu
        work, measured = f"`pre` + `post`, {named(grown)}", f"{cost}: {wall:.1f}x and {cpu:.1f}x"
        yield Line(work, "at most 12x the time of a tenth", measured, max(wall, cpu) <= 12, f"{named(tenth)}: {base}")
