"""Reading over SSH: mock switches and the lab."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from benchmark import switches
from benchmark.bench import Bench, Line
from benchmark.clos.fabric import Fabric, Shape, Window
from benchmark.measure import Cost, measure, megabytes, seconds, snapval
from benchmark.recording import INVENTORY

_DEVICES_FOR_NETMIKO = 4


def ssh(bench: Bench) -> Iterator[Line]:
    whole = bench.shape(200, 200)
    work = f"`pre` over SSH, {whole.devices} devices, {switches.DELAY * 1000:.0f} ms a command"
    if not switches.SSHD:
        yield Line(work, "under 20 s", "not run: no sshd", None)
        return
    # In one fabric of 200, the underlay alone makes the tables large. Small ones come from many fabrics of 6.
    for shape, tables in ((Shape(6, 30), "small tables"), (whole, "one fabric's tables")):
        own = replace(bench, folder=bench.folder / tables.split()[0])
        own.folder.mkdir()
        own.write(shape, Window.PRE)
        devices = sorted((own.folder / Window.PRE).iterdir())
        for number in range(len(devices), whole.devices):
            copy = shutil.copytree(devices[number % len(devices)], own.folder / Window.PRE / f"copy{number}")
            (copy / "hostname.txt").write_text(f"{copy.name}\n")  # Or it would be a second name for the original.
        size = sum(path.stat().st_size for path in (own.folder / Window.PRE).glob("*/*")) / whole.devices
        cost, loop, commands = _over_ssh(own)
        title, ratio = f"{work}, {tables} ({size / 1000:.0f} KB each)", loop.wall / cost.wall
        baseline = (
            f"Netmiko loop over the same {commands} commands: {seconds(loop.wall)}, of which the switches wait "
            f"{seconds(commands * switches.DELAY * whole.devices)} (scaled from {_DEVICES_FOR_NETMIKO} devices)"
        )
        yield Line(title, "at least 30x a sequential loop", f"{cost}: {ratio:.0f}x", ratio >= 30, baseline)


def _over_ssh(bench: Bench) -> tuple[Cost, Cost, int]:
    """The costs of snapval and of the Netmiko loop, and how many commands each asks of a switch."""
    with switches.serving(bench.folder, bench.folder / Window.PRE) as ports:
        (bench.folder / "commands.json").write_text(json.dumps(lines := _asked_of_a_leaf(bench)))
        cost = snapval(bench.folder, "pre", "BENCH", "-i", INVENTORY)
        sample, script = ports[:_DEVICES_FOR_NETMIKO], Path(__file__).parents[1] / "netmiko_loop.py"
        _, printed = measure([sys.executable, "-P", script, "commands.json", *sample], bench.folder)
    snapval(bench.folder, "pre", "RECORDED", "-i", INVENTORY, "--from", Window.PRE)
    snapval(bench.folder, "diff", "BENCH@pre", "RECORDED@pre")  # Passes only if SSH gave what the recording holds.
    cpu, wall = map(float, printed.split())
    return cost, Cost(cpu, wall).times(len(ports) / len(sample)), len(lines)


def _asked_of_a_leaf(bench: Bench) -> list[str]:
    """As shell lines. The platform declares more commands, for features that these switches do not run."""
    (log := bench.folder / switches.LOG).touch()
    snapval(bench.folder, "pre", "-i", INVENTORY, "--limit", "leaf1", "--dry-run")
    asked = [switches.AS_ASKED[line.partition(" ")[2]] for line in log.read_text().splitlines()]
    log.unlink()
    return [shlex.join(["vtysh", "-c", each.text]) if each.vtysh else each.text for each in asked]


def watch(bench: Bench) -> Iterator[Line]:
    shape, database = bench.shape(200, 200), bench.folder / "snapval.db"
    work = f"`watch` for {bench.watch_seconds} s, {shape.devices} switches over SSH"
    if not switches.SSHD:
        yield Line(work, "under half a core", "not run: no sshd", None)
        return
    bench.write(shape, Window.PRE)
    (bench.folder / "snapval.yaml").write_text("probes: [ping between vteps]\n")
    leaf = Fabric(shape, Window.PRE).leaves[1]
    with switches.serving(bench.folder, bench.folder / Window.PRE):
        snapval(bench.folder, "pre", "BENCH", "-i", INVENTORY)
        size = database.stat().st_size
        work_done = f'echo "$(($(date +%s) + 2)) {leaf.loopback}" >outage; sleep {bench.watch_seconds}'
        cost, _ = measure(
            [sys.executable, "-m", "snapval", "watch", "BENCH", "--", "sh", "-c", work_done], bench.folder
        )
        added = database.stat().st_size - size
        bench.judge(["post", "BENCH"], fault=f"{leaf.name} was unreachable for 3 s")
    # Logging in and out is counted too, against the time of the watch alone.
    cores = cost.cpu / bench.watch_seconds
    yield Line(work, "under half a core", f"{cores:.2f} cores ({cost})", cores < 0.5)
    yield Line(work, "memory under 500 MB", megabytes(cost.memory), cost.memory < 500e6)
    yield Line(work, "under 20 MB more in the database", megabytes(added), added < 20e6)


def lab(bench: Bench) -> Iterator[Line]:
    work, target, labs = "`pre` on the live lab of 6 FRR routers", "under 3 s", import_module("tests.lab.ethernet.lab")
    if os.geteuid() != 0 or not all(map(labs.find_program, labs.PACKAGES)) or labs.EthernetLab.kernel_obstacle():
        yield Line(work, target, "not run: see tests/lab/README.md for what it needs", None)
        return
    with labs.EthernetLab() as lab:
        inside = [labs.find_program("ip"), "netns", "exec", lab.namespace("mgmt")]
        inventory = lab.write_inventory(bench.folder)
        costs = [snapval(bench.folder, "pre", f"RUN{run}", "-i", inventory, wrapper=inside) for run in range(3)]
    median = sorted(costs, key=lambda cost: cost.wall)[1]
    yield Line(work, target, f"{median} (median of 3)", median.wall < 3)
