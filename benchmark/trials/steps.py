"""One step of a rolling change over SSH: `ready`, and then `post --done`."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from benchmark import switches
from benchmark.bench import Bench, Line, named
from benchmark.clos.fabric import Window
from benchmark.measure import Cost, WrongResult, megabytes, snapval

_SWITCH = "leaf3"
"""One that takes no part in the steps."""
_FILES = {command.text: command.file_name for command in switches.ANSWERED}


class _Run(NamedTuple):
    cost: Cost
    commands: int
    size: int
    findings: list[str]

    def __str__(self) -> str:
        return f"{self.cost}; a leaf answers {self.commands} commands with {megabytes(self.size)}"


def step(bench: Bench) -> Iterator[Line]:
    shape, now = bench.shape(200, 3000), bench.folder / "now"
    work, target = f"A step for one leaf over SSH, {named(shape)}", "a third of the CPU of a full reading"
    if not switches.SSHD:
        yield Line(work, target, "not run: no sshd", None)
        return
    bench.write(shape, Window.PRE, Window.FIRST_STEP, Window.SECOND_STEP)
    now.symlink_to(Window.FIRST_STEP)
    with switches.serving(bench.folder, now):
        bench.pre("restart leaf1,leaf2")
        # The baseline is from a recording, so it has no counters, and these two read every table that they need.
        whole_ready = _run(bench, "ready", "leaf2")
        whole_post = _run(bench, "post", "BENCH", "--done", "leaf1")
        ready = _run(bench, "ready", "leaf2")
        now.unlink()
        now.symlink_to(Window.SECOND_STEP)
        post = _run(bench, "post", "BENCH", "--done", "leaf2")
    if ready.findings != whole_ready.findings:
        raise WrongResult("`ready` should find the same with the counters as without")
    if not any("leaf2" in title and "restarted" in title for title in post.findings):
        raise WrongResult(f"the step should find that leaf2 restarted, and found {post.findings[:10]}")
    yield Line(work, "", f"`ready`: {ready}", None, f"with no counters to go by: {whole_ready}")
    yield Line(work, "", f"`post --done`: {post}", None, f"the first step, which has none either: {whole_post}")
    share = (ready.cost + post.cost).cpu / (whole := whole_ready.cost + whole_post.cost).cpu
    yield Line(work, target, f"{ready.cost + post.cost}: {share:.2f}", share <= 1 / 3, f"those two: {whole}")


def _run(bench: Bench, *arguments: str) -> _Run:
    """It must pass."""
    (log := bench.folder / switches.LOG).write_text("")
    cost = snapval(bench.folder, *arguments, "--json", "result.json")
    asked = [line.partition(" ")[2] for line in log.read_text().splitlines() if line.startswith(f"{_SWITCH} ")]
    files = (bench.folder / "now" / _SWITCH / _FILES[each] for each in asked if each in _FILES)
    size = sum(path.stat().st_size for path in files if path.exists())
    findings = json.loads((bench.folder / "result.json").read_text(encoding="utf-8"))["findings"]
    return _Run(cost, len(asked), size, sorted(each["title"] for each in findings))
