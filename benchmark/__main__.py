"""python -m benchmark: every target, what was measured, and the baselines, as a Markdown table."""

import compileall
import os
import platform
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import click
import psutil

from benchmark.bench import Bench
from benchmark.measure import WrongResult, seconds
from benchmark.trials import TRIALS

_MET = {True: "yes", False: "**no**", None: ""}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TRIALS)))
@click.option("--scale", default=1.0, type=click.FloatRange(0, 4, min_open=True), help="Multiplies devices and routes.")
@click.option("--genie", type=click.Path(exists=True, dir_okay=False), help="A Python that has Genie installed.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, writable=True, resolve_path=True),
    help="Where recordings go while they are needed: up to 15 GB.  [default: the temporary folder]",
)
@click.option("--watch-seconds", default=600, show_default=True, type=click.IntRange(10), help="For the watch trial.")
def main(names: tuple[str, ...], scale: float, genie: str | None, folder: str | None, watch_seconds: int) -> None:
    """Run these trials, or all. A missed target is only reported; a wrong verdict makes the exit status 1."""
    memory = psutil.virtual_memory().total / 2**30
    machine = f"{os.cpu_count()} cores ({platform.machine()}), {memory:.0f} GiB, {platform.system()}"
    click.echo(f"{machine}, Python {platform.python_version()}.")
    if scale != 1:
        click.echo(f"At {scale:g} of the sizes that the targets are for.")
    click.echo("\n| Work | Target | Measured | Met | Baseline |\n|---|---|---|---|---|")
    # An installed snapval has its bytecode. A checkout may not be allowed to write any, and would compile in every run.
    for package in ("snapval", "snapval.checks", "snapval.reports"):
        compileall.compile_dir(str(files(package)), quiet=1)
    wrong = []
    for name in names or TRIALS:
        started, above = time.monotonic(), ""
        with tempfile.TemporaryDirectory(prefix="snapval-benchmark-", dir=folder) as scratch:
            # Not resolved: a virtual environment's Python is a link to another.
            bench = Bench(Path(scratch), scale, genie and str(Path(genie).absolute()), watch_seconds)
            try:
                for line in TRIALS[name](bench):
                    work, above = "" if line.work == above else line.work, line.work
                    click.echo(f"| {work} | {line.target} | {line.measured} | {_MET[line.met]} | {line.baseline} |")
            except WrongResult as error:
                wrong.append(name)
                click.echo(f"{name}: {error}", err=True)
        click.echo(f"{name} took {seconds(time.monotonic() - started)}", err=True)
    if wrong:
        raise click.ClickException(f"snapval or a baseline gave a wrong result in: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
