"""Windows on EOS, NX-OS and Junos, beside `json.loads` of their large files."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmark import baselines
from benchmark.bench import Bench, Line, post
from benchmark.clos.fabric import Window
from benchmark.measure import Cost, megabytes
from benchmark.vendors import eos, nxos
from benchmark.vendors.view import Design
from benchmark.vendors.windows import LOSS, VENDORS, write_window
from snapval.platforms.commands import Command

_NAMES = {"eos": "EOS", "nxos": "NX-OS", "junos": "Junos"}
_FEW, _MANY, _ROUTES = 8, 40, 20_000


def ip_routes(platform: str, bench: Bench) -> Iterator[Line]:
    for devices in (_FEW, _MANY):
        design = Design(platform, *bench.shape(devices, _ROUTES)[:2])
        files = _baseline_files(bench, design, [VENDORS[platform].IP_TABLE])
        named, loads = _named(design, "IP routes", files), _loads(bench, files)
        before, after = _window(bench, design)
        yield _beside(f"`pre`, {named}", before, loads, most=1)
        yield _beside(f"`pre` + `post`, {named}", before + after, [each.times(2) for each in loads], most=0.5)


def evpn_routes(bench: Bench) -> Iterator[Line]:
    """NX-OS prints these as text, which `json.loads` cannot read. So its row stands beside the same fabric on EOS."""
    design = Design("eos", *bench.shape(_FEW, _ROUTES)[:2], tenants=2)
    files = _baseline_files(bench, design, eos.LARGE)
    named, loads = _named(design, "EVPN routes", files), [each.times(2) for each in _loads(bench, files)]
    as_json = Cost.__add__(*_window(bench, design))
    yield _beside(f"`pre` + `post`, {named}", as_json, loads, most=0.5)
    design = design._replace(platform="nxos")
    named = _named(design, "EVPN routes as text", _baseline_files(bench, design, nxos.EVPN_TEXTS))
    as_text = Cost.__add__(*_window(bench, design))
    measured = f"{as_text}, {megabytes(as_text.memory)}: {as_text.wall / as_json.wall:.2f}x"
    yield Line(f"`pre` + `post`, {named}", "", measured, None, f"the same fabric on EOS: {as_json}")


def _baseline_files(bench: Bench, design: Design, commands: Sequence[str]) -> list[Path]:
    """Writes the baseline's recording, and returns the files of these commands in it."""
    write_window(bench.folder, design, Window.PRE, os.cpu_count() or 1)
    return [path for each in commands for path in (bench.folder / Window.PRE).glob(f"*/{Command(each).file_name}")]


def _named(design: Design, routes: str, files: Sequence[Path]) -> str:
    size = megabytes(sum(path.stat().st_size for path in files))
    return f"{_NAMES[design.platform]}, {design.devices} devices x {design.routes:,} {routes} ({size} a snapshot)"


def _loads(bench: Bench, files: Sequence[Path]) -> list[Cost]:
    return [baselines.load(bench.folder, files, collector=collector) for collector in (True, False)]


def _window(bench: Bench, design: Design) -> tuple[Cost, Cost]:
    """`pre` on the recording that is there, and `post`, which must find the lost prefix and nothing else."""
    (bench.folder / "snapval.db").unlink(missing_ok=True)
    before = bench.pre()
    shutil.rmtree(bench.folder / Window.PRE)
    write_window(bench.folder, design, LOSS, os.cpu_count() or 1)
    after = bench.judge(post(LOSS), fault=f"Prefix {design.fabric(LOSS).lost_prefix} ")
    shutil.rmtree(bench.folder / LOSS)
    return before, after


def _beside(work: str, cost: Cost, loads: Sequence[Cost], *, most: float) -> Line:
    plain, without_gc = loads
    ratio = cost.wall / plain.wall
    measured = f"{cost}, {megabytes(cost.memory)}: {ratio:.2f}x"
    baseline = f"`json.loads`: {plain}; {cost.wall / without_gc.wall:.2f}x with its garbage collector off"
    return Line(work, f"wall at most {most}x `json.loads`", measured, ratio <= most, baseline)
