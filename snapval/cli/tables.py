"""The commands that print rows."""

from __future__ import annotations

import sys
from typing import Any

import click

import snapval
from snapval.cli import options


def _print(rows: snapval.Rows, format_: str) -> None:
    from snapval.reports.rows import write_rows
    from snapval.reports.text import plain

    write_rows(rows, format_, sys.stdout)
    for reason in rows.unread:
        click.echo(f"Not shown, since it was not read: {plain(reason)}", err=True)


@click.command("list")
@options.row_format("table")
@options.database
def list_(format_: str, **given: Any) -> None:
    """List the stored changes, newest first."""
    _print(snapval.list_changes(**given), format_)


@click.command()
@click.argument("snapshot")
@click.argument("table")
@click.option("--device", metavar="GLOB", default="*", help="Only these devices.")
@click.option("--match", metavar="NAME", multiple=True, help="Only the rows that have this value or word. Repeatable.")
@click.option("--changed-since", metavar="SNAPSHOT", help="Only the rows that differ from that snapshot's.")
@options.row_format("table")
@options.database
def show(format_: str, **given: Any) -> None:
    """Print one table of a snapshot, as in: show CHG1@pre bgp."""
    _print(snapval.show(**given), format_)


@click.command()
@click.argument("platform")
@click.argument("table")
@click.argument("file")
@options.settings
@options.row_format("json")
def parse(format_: str, **given: Any) -> None:
    """Read saved output of a table's main command."""
    _print(snapval.parse(**given), format_)
