"""The commands around a verdict: starting up, printing a large table, and working in a full database."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from benchmark.bench import Bench, Line, named, post
from benchmark.clos.fabric import Fabric, Shape, Window
from benchmark.measure import Cost, WrongResult, measure, megabytes, snapval
from benchmark.recording import INVENTORY
from snapval.state import INTERFACES, Pool, Snapshot
from snapval.store import BASELINE, Store

_SNAPVAL = (sys.executable, "-m", "snapval")
_VIEW_AS_CSV = """import csv, sqlite3, sys
csv.writer(sys.stdout).writerows(sqlite3.connect('snapval.db').execute('SELECT * FROM evpn_routes'))"""
_SMALL = Shape(6, 300)


def start_up(bench: Bench) -> Iterator[Line]:
    window = bench.restart_window(_SMALL)
    bare = _quickest(bench.folder, sys.executable, "-c", "import click, msgspec")
    python = f"Python with click and msgspec: {bare.wall:.2f} s"
    yield Line(f"`pre` + `post`, {named(_SMALL)}", "under 1 s", str(window), window.wall < 1, python)
    for words in (["list"], ["report", "BENCH@pre"], ["show", "BENCH@1", "bgp"]):
        cost = _quickest(bench.folder, *_SNAPVAL, *words, "--db", "snapval.db")
        yield Line(f"`{words[0]}` there", "under 0.2 s", f"{cost.wall:.2f} s", cost.wall < 0.2)


def show(bench: Bench) -> Iterator[Line]:
    shape = bench.shape(200, 3000)
    bench.write(shape, Window.PRE)
    bench.pre()
    view, rows = measure([sys.executable, "-c", _VIEW_AS_CSV], bench.folder)
    for name, other_lines in (("csv", 1), ("json", 2), ("table", 1)):
        words = ["show", "BENCH@pre", "evpn_routes", "--format", name, "--db", "snapval.db"]
        cost, printed = measure([*_SNAPVAL, *words], bench.folder)
        if (count := printed.count("\n") - other_lines) != rows.count("\n") or not count:
            raise WrongResult(f"snapval {' '.join(words)} printed {count:,} rows, unlike the SQL view")
        yield Line(
            f"`show evpn_routes --format {name}`, {named(shape)}",
            "under 4.75 s and 150 MB",
            f"{cost}, {megabytes(cost.memory)}",
            cost.wall < 4.75 and cost.memory < 150e6,
            f"The SQL view through `csv.writer`: {view}",
        )


def full_database(bench: Bench) -> Iterator[Line]:
    """Each snapshot has counters of its own, as on a fabric that carries traffic."""
    snapshots, spine = max(round(1000 * bench.scale), 4), Fabric(_SMALL, Window.PRE).spine.name
    database, first = bench.folder / "snapval.db", bench.folder / "first.db"
    bench.write(_SMALL, Window.PRE, Window.RESTART)
    bench.pre(f"restart {spine}")
    step = [*post(Window.RESTART), "--done", spine]
    _judge_restart(bench, step)
    shutil.copy(database, first)
    base = _window_and_list(bench, step)
    for words, fill in (
        (f"{snapshots // 2:,} changes", _add_changes),
        (f"a roll of {snapshots:,} steps", _add_steps),
    ):
        with Store.open(Path(shutil.copy(first, database))) as store:
            fill(store, snapshots - 2)
        cost = _window_and_list(bench, step)
        work, ratio = f"`pre`, `post --done` and `list`, in a database with {words}", cost.cpu / base.cpu
        yield Line(work, "CPU at most 1.5x that in a new one", f"{cost}: {ratio:.2f}x", ratio <= 1.5, f"New: {base}")


def _quickest(folder: Path, *argv: str) -> Cost:
    return min((measure(argv, folder)[0] for _ in range(3)), key=lambda cost: cost.wall)


def _judge_restart(bench: Bench, arguments: list[str]) -> Cost:
    fabric = Fabric(_SMALL, Window.PRE)
    return bench.judge(arguments, intended=[f"{fabric.spine.name} restarted"], fault=f"Prefix {fabric.lost_prefix} ")


def _window_and_list(bench: Bench, step: list[str]) -> Cost:
    pre = snapval(bench.folder, "pre", "ANOTHER", "-i", INVENTORY, "--from", Window.PRE)
    return pre + _judge_restart(bench, step) + snapval(bench.folder, "list")


def _add_changes(store: Store, snapshots: int) -> None:
    change, pool = store.change("BENCH"), Pool()
    (before, planned), (after, judged) = (
        (store.snapshot("BENCH", number, pool), store.judgement("BENCH", number)) for number in (BASELINE, 1)
    )
    for number in range(0, snapshots, 2):
        name = f"CHG{number}"
        store.add_baseline(replace(change, name=name), _with_traffic(before, number), planned, replace=False)
        store.add_post(name, 1, _with_traffic(after, number + 1), judged)


def _add_steps(store: Store, snapshots: int) -> None:
    after, judged = store.snapshot("BENCH", 1, Pool()), store.judgement("BENCH", 1)
    for number in range(2, snapshots + 2):
        store.add_post("BENCH", number, _with_traffic(after, number), judged)


def _with_traffic(snapshot: Snapshot, packets: int) -> Snapshot:
    devices = {}
    for name, state in snapshot.devices.items():
        rows = (structs.replace(row, packets=(row.packets or 0) + packets) for row in snapshot.rows(name, INTERFACES))
        reading = replace(state.readings[INTERFACES.name], runs=snapshot.pool[INTERFACES].pack(rows))
        devices[name] = replace(state, readings={**state.readings, INTERFACES.name: reading})
    return snapshot.updated(devices)
