"""The commands that write a first inventory and delete old changes."""

from typing import Any

import click

import snapval
from snapval.cli import options


@click.command()
@click.argument("inventory", metavar="[FILE]", required=False)
def init(inventory: str | None) -> None:
    """Write a starter inventory, as inventory.yaml unless named."""
    click.echo(f"Wrote {snapval.init(inventory)}. List your devices in it.")


@click.command()
@click.argument("changes", metavar="[CHANGE]...", nargs=-1)
@click.option("--older-than", type=options.Age(), help="Those with no snapshot newer than this: 36h, 90d, 12w.")
@click.option("--keep", type=click.IntRange(min=0), metavar="N", help="All but the newest N.")
@click.option("--dry-run", is_flag=True, help="Only say which would go.")
@options.database
def prune(**given: Any) -> None:
    """Delete changes, with their snapshots, results and waivers."""
    names = snapval.prune(**given)
    for name in names:
        click.echo(f"{'Would delete' if given['dry_run'] else 'Deleted'} {name}")
    if not names:
        click.echo("There is nothing to delete.")
