"""How many waves a roll of a large fabric takes, and how long it takes to make them."""

import sys
from collections.abc import Iterator
from dataclasses import replace

from benchmark.bench import Bench, Line
from benchmark.clos.fabric import Fabric, Shape, Window
from benchmark.measure import WrongResult, measure, megabytes
from benchmark.subnet import subnet_in, write_subnet
from snapval.state import Pool
from snapval.store import BASELINE, Store

_MOST_WAVES = 30
_DATABASE = "waves.db"


def of_baseline(bench: Bench, shape: Shape) -> Iterator[Line]:
    """For the end of a trial that has stored a baseline of this shape, since that takes minutes to make."""
    switches = [switch.name for switch in Fabric(shape, Window.PRE).switches]
    yield _waves(bench, switches, f"{len(switches):,} switches")


def infiniband(bench: Bench) -> Iterator[Line]:
    adapters = max(round(10_000 * bench.scale), 256)
    write_subnet(bench.folder, adapters, "pre", rails=True)
    bench.pre()
    manager, *nodes = subnet_in("pre", adapters, rails=True)[0]
    # The subnet has one manager, so its leaf cannot go.
    switches = [node.name for node in nodes if node.is_switch and node is not manager.cables[1][0]]
    yield _waves(bench, switches, f"InfiniBand, {len(switches):,} switches with {adapters:,} adapters on 8 rails")


def _waves(bench: Bench, devices: list[str], what: str) -> Line:
    """The baseline is stored again, with a plan for these devices and without the posts."""
    with Store.open(bench.folder / "snapval.db") as old, Store.open(bench.folder / _DATABASE, create=True) as new:
        change = replace(old.change("BENCH"), plan=(f"restart {','.join(devices)}",))
        baseline, judgement = old.snapshot("BENCH", BASELINE, Pool()), old.judgement("BENCH", BASELINE)
        new.add_baseline(change, baseline, judgement, replace=False)
    order = [sys.executable, "-m", "snapval", "order", "BENCH", "--db", _DATABASE]
    (plain, _), (cost, printed) = measure(order, bench.folder), measure([*order, "--waves"], bench.folder)
    waves = [line.split(",") for line in printed.splitlines()]
    if sorted(device for wave in waves for device in wave) != sorted(devices):
        raise WrongResult("snapval order --waves should name each device of the plan once")
    return Line(
        f"`order --waves`, {what}",
        f"at most {_MOST_WAVES} waves",
        f"{len(waves)} waves; {cost}, {megabytes(cost.memory)}",
        len(waves) <= _MOST_WAVES,
        f"`order`: {len(devices):,} steps; {plain}",
    )
