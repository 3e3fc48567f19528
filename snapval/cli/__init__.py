"""The `snapval` command: arguments in, exit code out. Nothing heavy is imported until a command runs."""

import atexit
import gc
import os
import sys

import click

from snapval.cli import doctor, health, rolling, tables, trace, upkeep, watch, window
from snapval.cli.failures import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="snapval")
def cli() -> None:
    """Did exactly what we planned happen, and nothing else?

    \b
      snapval pre CHG42 --expect "restart spine1"
      ...do the work...
      snapval post CHG42

    Exit codes: 0 pass, 3 fail, 4 inconclusive, 2 bad usage or input, 1 snapval could not do its job.
    """


for command in (
    window.demo, window.pre, watch.watch, window.post, window.report, window.accept, window.diff, trace.trace,
    rolling.order, rolling.ready, health.check, health.list_checks, doctor.doctor,
    tables.list_, tables.show, tables.parse, upkeep.init, upkeep.prune,
):  # fmt: skip
    cli.add_command(command)


def main() -> None:
    # Snapshots are millions of small objects, and by default the garbage collector scans them too often.
    # The older generations come up sooner to match, so that a long wait still frees the snapshots of its polls.
    gc.set_threshold(1_000_000, 3, 2)
    atexit.register(gc.freeze)  # Nor need it free them one by one, when the process is about to end.
    try:
        cli(prog_name="snapval")
    except SystemExit as stop:
        if isinstance(stop.__context__, click.Abort):
            # After Ctrl-C, threads that still wait for a device would hold the exit until their deadline.
            sys.stderr.flush()
            os._exit(1)
        raise
