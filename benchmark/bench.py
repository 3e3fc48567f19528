"""What the trials share: a folder to work in, running snapval there, and checking its verdict."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchmark.clos.fabric import TENANT, Fabric, Shape, Window
from benchmark.clos.windows import write_windows
from benchmark.measure import Cost, WrongResult, measure, snapval
from benchmark.recording import INVENTORY

_FAIL = 3
_REPORTS = ("--json", "result.json", "--html", "report.html")


class Line(NamedTuple):
    work: str
    target: str
    measured: str
    met: bool | None
    baseline: str = ""


@dataclass(frozen=True)
class Bench:
    folder: Path
    scale: float
    genie: str | None
    """A Python that has Genie."""
    watch_seconds: int = 600

    def shape(self, devices: int, routes: int) -> Shape:
        return Shape(max(round(devices * self.scale), 6), max(round(routes * self.scale), 1))

    def write(self, shape: Shape, *windows: Window) -> None:
        write_windows(self.folder, shape, windows, os.cpu_count() or 1)

    def pre(self, *plan: str) -> Cost:
        expect = [word for statement in plan for word in ("--expect", statement)]
        return snapval(self.folder, "pre", "BENCH", "-i", INVENTORY, "--from", Window.PRE, *expect)

    def judge(self, arguments: Sequence[str], *, intended: Sequence[str] = (), fault: str | None = None) -> Cost:
        """The findings must begin with these words, and there must be no others but background."""
        cost = snapval(self.folder, *arguments, *_REPORTS, exit_status=_FAIL if fault else 0)
        findings = json.loads((self.folder / "result.json").read_text(encoding="utf-8"))["findings"]
        found = sorted(f"{each['class']}: {each['title']}" for each in findings if each["class"] != "background")
        wanted = [f"intended: {title}" for title in intended] + ([f"unintended: {fault}"] if fault else [])
        if len(found) != len(wanted) or not all(map(str.startswith, found, wanted)):
            raise WrongResult(f"snapval {' '.join(arguments)} should find {wanted}, and found {found[:10]}")
        return cost

    def trace(self, shape: Shape) -> Cost:
        """To a tenant's prefix, which must be reached before and after."""
        first, *_, last = Fabric(shape, Window.PRE).leaves
        packet = [first.name, last.prefixes[0], "--vrf", TENANT, "--format", "json", "--db", "snapval.db"]
        cost, printed = measure([sys.executable, "-m", "snapval", "trace", "BENCH", *packet], self.folder)
        traced = json.loads(printed)
        if (ends := {path[-1] for side in ("before", "after") for path in traced[side]["paths"]}) != {last.name}:
            raise WrongResult(f"snapval trace should end at {last.name}, and ends at {sorted(ends)}")
        return cost

    def restart_window(self, shape: Shape, *, keep: bool = False) -> Cost:
        """`pre` and `post` around a planned restart in which one prefix is lost."""
        fabric = Fabric(shape, Window.PRE)
        (self.folder / "snapval.db").unlink(missing_ok=True)
        self.write(shape, Window.PRE)
        cost = self.pre(f"restart {fabric.spine.name}")
        if not keep:
            shutil.rmtree(self.folder / Window.PRE)
        self.write(shape, Window.RESTART)
        restarted, lost = f"{fabric.spine.name} restarted", f"Prefix {fabric.lost_prefix} "
        return cost + self.judge(post(Window.RESTART), intended=[restarted], fault=lost)


def post(recording: str) -> list[str]:
    return ["post", "BENCH", "--from", recording]


def named(shape: Shape) -> str:
    return f"{shape.devices:,} devices x {shape.routes:,} routes"
