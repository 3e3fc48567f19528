"""The commands between the steps of a rolling change."""

from collections.abc import Iterable
from typing import Any

import click

import snapval
from snapval.cli import options
from snapval.cli.outputs import Outputs
from snapval.cli.running import collect, exit_with_verdict, watching


def _percentage(text: str) -> float:
    try:
        return float(text.strip().removesuffix("%"))
    except ValueError:
        raise ValueError(f"'{text}' is not a percentage, such as 75") from None


@click.command()
@click.argument("change")
@click.option("--waves", is_flag=True, help="Print sets of devices that can be out together, one a line.")
@click.option(
    "--min-capacity",
    type=_percentage,
    metavar="PERCENT",
    help="The share of its uplinks that a wave must leave to every switch.  [default: 50]",
)
@click.option("--at-most", metavar="N|PERCENT", help="The most leaves or servers in a wave.  [default: 10%]")
@options.database
def order(change: str, waves: bool, db: str | None, **limits: Any) -> None:
    """List the plan's devices that are still to do, one a line.

    With --waves, exits 3 if a device cannot go even alone. That device is in no wave.
    """
    limits = {name: value for name, value in limits.items() if value is not None}
    if not waves:
        if limits:
            raise click.UsageError(f"--{min(limits).replace('_', '-')} needs --waves")
        _print([device] for device in snapval.order(change, db=db))
        return
    try:
        with watching() as watcher:
            found = snapval.waves(change, db=db, watcher=watcher, **limits)
    except snapval.Blocked as blocked:
        _print(blocked.waves)
        for reason in blocked.__notes__:
            watcher.note(reason)
        raise
    _print(found)


def _print(waves: Iterable[list[str]]) -> None:
    for wave in waves:
        click.echo(",".join(wave))


@click.command()
@click.argument("devices", nargs=-1, required=True)
@click.option("--hitless", is_flag=True, help="Also require that graceful restart is negotiated with every peer.")
@click.option(
    "--min-capacity",
    type=_percentage,
    metavar="PERCENT",
    help="No-go if a leaf would have less than this of the capacity that it is cabled for.",
)
@options.fabric_now
def ready(**given: Any) -> None:
    """Is it safe to take these devices, or ports such as leaf1:swp51, out now?

    Exits 0 for go, 3 for no-go and 4 if it cannot tell.
    """
    exit_with_verdict(Outputs(given), collect(snapval.ready, given))
