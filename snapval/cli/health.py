"""The commands about checks."""

import sys
from typing import Any

import click

import snapval
from snapval.cli import options
from snapval.cli.outputs import Outputs
from snapval.cli.running import collect, exit_with_verdict


@click.command()
@click.argument("only", metavar="[CHECK]...", nargs=-1)
@options.measuring
@options.fabric_now
def check(**given: Any) -> None:
    """Is the fabric healthy now?

    Runs every health check, or those named. Exits 0 if it is, 3 if not, and 4 if not everything could be seen.
    """
    exit_with_verdict(Outputs(given), collect(snapval.check, given))


@click.command("checks")
@options.settings
@options.row_format("table")
def list_checks(format_: str, **given: Any) -> None:
    """List the checks, with what each reports."""
    from snapval.reports.rows import write_catalogue, write_rows
    from snapval.reports.text import plain

    listed = snapval.list_checks(**given)
    if format_ == "table":
        write_catalogue(listed.rows, sys.stdout)
    else:
        write_rows(listed, format_, sys.stdout)
    for failure in listed.unread:
        click.echo(f"Could not be loaded: {plain(failure)}", err=True)
    sys.exit(1 if listed.unread else 0)
