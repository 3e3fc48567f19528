"""python -m benchmark.generate: recordings to profile against."""

import os
from pathlib import Path

import click

from benchmark.clos.fabric import Fabric, Shape, Window
from benchmark.clos.windows import write_windows
from benchmark.subnet import write_subnet

_FOLDER = click.argument("folder", type=click.Path(file_okay=False, path_type=Path))


@click.group()
def main() -> None:
    """Write an inventory and recordings into FOLDER."""


@main.command()
@_FOLDER
@click.option("--devices", default=6, show_default=True, help="Three tiers once they outgrow one pod.")
@click.option("--routes", default=30_000, show_default=True, help="EVPN routes that each device holds.")
@click.option("--uplinks", default=2, show_default=True, help="Of a leaf or spine, and so paths to each route.")
@click.option(
    "--window", "windows", multiple=True, type=click.Choice(Window, case_sensitive=False), help="[default: all]"
)
def clos(folder: Path, devices: int, routes: int, uplinks: int, windows: tuple[Window, ...]) -> None:
    """A BGP-EVPN fabric of FRR switches."""
    shape = Shape(devices, routes, uplinks)
    try:
        fabric = Fabric(shape, Window.PRE)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    write_windows(folder, shape, windows or Window, os.cpu_count() or 1)
    click.echo(f"In 'restart', {fabric.spine.name} has restarted and {fabric.lost_prefix} is gone.")


@main.command()
@_FOLDER
@click.option("--adapters", default=10_000, show_default=True, type=click.IntRange(2, 40_000))
def subnet(folder: Path, adapters: int) -> None:
    """An InfiniBand subnet, before and after one link lost half its width."""
    write_subnet(folder, adapters)


if __name__ == "__main__":
    main()
