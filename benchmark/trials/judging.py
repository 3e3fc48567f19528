"""Judging large fabrics, and storing them."""

import shutil
from collections.abc import Iterator

from benchmark.bench import Bench, Line, named, post
from benchmark.clos.fabric import Window
from benchmark.measure import megabytes
from benchmark.trials import waves

_SPINE_DOWN = "spine1 is down"


def stored(bench: Bench) -> Iterator[Line]:
    shape, database = bench.shape(200, 20_000), bench.folder / "snapval.db"
    bench.write(shape, Window.PRE)
    bench.pre()
    sizes, earlier = [], Window.PRE
    windows = [(Window.LOST, "spine lost", _SPINE_DOWN), (Window.QUIET, "quiet", None)]
    for number, (window, words, fault) in enumerate(windows, 1):
        shutil.rmtree(bench.folder / earlier)
        bench.write(shape, earlier := window)
        bench.judge(post(window), fault=fault)
        sizes.append(database.stat().st_size)
        cost = bench.judge(["diff", "BENCH@pre", f"BENCH@{number}"], fault=fault)
        work, measured = f"`diff` with reports, {words}, {named(shape)}", f"{cost}, {megabytes(cost.memory)}"
        yield Line(work, "under 10 s and 1 GB", measured, cost.wall < 10 and cost.memory < 1e9)
        if window is Window.LOST:
            cost = bench.trace(shape)
            yield Line("`trace` from the first leaf to the last, there", "under 2 s", str(cost), cost.wall < 2)
    yield Line("Database with the baseline and the lost spine", "under 50 MB", megabytes(sizes[0]), sizes[0] < 50e6)
    added = (sizes[1] - sizes[0]) / shape.devices / 1000
    yield Line("A further quiet snapshot", "under 10 KB a device", f"{added:.1f} KB", added < 10)


def many_switches(bench: Bench) -> Iterator[Line]:
    shape = bench.shape(2000, 2000)
    bench.write(shape, Window.PRE)
    cost = bench.pre()
    shutil.rmtree(bench.folder / Window.PRE)
    bench.write(shape, Window.LOST)
    cost += bench.judge(post(Window.LOST), fault=_SPINE_DOWN)
    shutil.rmtree(bench.folder / Window.LOST)
    work = f"`pre` + `post`, spine lost, {named(shape)}"
    yield Line(work, "the one fault is one finding", f"it is: {cost}", True)
    yield Line(work, "memory under 2 GB", megabytes(cost.memory), cost.memory < 2e9)
    cost = bench.judge(["diff", "BENCH@pre", "BENCH@1"], fault=_SPINE_DOWN)
    unchanged = bench.judge(["diff", "BENCH@pre", "BENCH@pre"])
    yield Line(
        f"`diff` with reports, spine lost, {named(shape)}",
        "under 19 s and 2 GB",
        f"{cost}, {megabytes(cost.memory)}",
        cost.wall < 19 and cost.memory < 2e9,
        f"`diff` of the baseline with itself: {unchanged}, {megabytes(unchanged.memory)}",
    )
    yield from waves.of_baseline(bench, shape)
