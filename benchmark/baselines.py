"""The baselines, on the recordings that snapval has just read. Only the diffs are sampled, and scaled up by bytes."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmark import plain_tools
from benchmark.clos.fabric import Window
from benchmark.measure import Cost, measure, megabytes
from snapval.platforms.frr import evpn_routes, ip_routes, macs

_TABLES = [command.file_name for command in (evpn_routes.ROUTES, ip_routes.IPV4_ROUTES, macs.MACS)]
"""FRR's three large tables. snapval reads all other files too, of which the kernel's routes and MACs are large."""
_SIDES = (Window.PRE, Window.RESTART)
_SAMPLED_LEAF = "leaf1"


class Baseline(NamedTuple):
    cost: Cost
    sample: str

    def __str__(self) -> str:
        return f"{self.cost} ({self.sample})"


def json_alone(folder: Path, *, collector: bool = True) -> Baseline:
    """`collector` leaves Python's garbage collector on, as a plain script does. It takes over a third of the time."""
    files = _files(folder, _devices(folder))
    read = _size([path for side in _SIDES for path in (folder / side).glob("*/*.txt")])
    cost = load(folder, files, collector=collector)
    return Baseline(cost, f"{megabytes(_size(files))} of the {megabytes(read)} that snapval reads")


def load(folder: Path, files: Sequence[Path], *, collector: bool) -> Cost:
    return _run(sys.executable, folder, "load" if collector else "load-without-gc", *files)


def load_and_diff(folder: Path, loading: Baseline, tool: str, python: str, lost_prefix: str, one_in: int) -> Baseline:
    files = _files(folder, [_SAMPLED_LEAF])
    cost = _run(python, folder, tool, one_in, lost_prefix.partition("/")[0], *files)
    everything = _size(_files(folder, _devices(folder)))
    sample = "scaled from one leaf" if one_in == 1 else f"scaled from one route in {one_in} of one leaf"
    return Baseline(loading.cost + cost.times(one_in * everything / _size(files)), sample)


def _devices(folder: Path) -> list[str]:
    return sorted(path.name for path in (folder / Window.PRE).iterdir())


def _files(folder: Path, devices: Sequence[str]) -> list[Path]:
    return [folder / side / device / table for device in devices for table in _TABLES for side in _SIDES]


def _size(files: Sequence[Path]) -> int:
    return sum(path.stat().st_size for path in files)


def _run(python: str, folder: Path, *arguments: object) -> Cost:
    # -P keeps the script's own folder off the path, where its neighbours could hide other modules.
    whole, printed = measure([python, "-P", plain_tools.__file__, *arguments], folder)
    cpu, wall = map(float, printed.split())
    return replace(whole, cpu=cpu, wall=wall)
