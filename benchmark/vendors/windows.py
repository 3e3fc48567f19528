"""A recording of every switch of a vendor's fabric."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmark.clos.fabric import Window
from benchmark.recording import write_device, write_inventory
from benchmark.vendors import eos, junos, nxos
from benchmark.vendors.view import Design, View

VENDORS = {"eos": eos, "nxos": nxos, "junos": junos}
LOSS = Window.RESTART
"""The window in which the last leaf has lost a prefix. Nothing restarts here."""


def write_window(folder: Path, design: Design, window: Window, processes: int = 1) -> None:
    """An inventory, and a recording named after the window."""
    devices = {each.name: {"host": each.management} for each in design.fabric(window).switches}
    write_inventory(folder, devices, platform=design.platform)
    with (ProcessPoolExecutor if processes > 1 else ThreadPoolExecutor)(processes) as executor:
        list(executor.map(partial(_write_share, folder / window, design, window, processes), range(processes)))


def _write_share(folder: Path, design: Design, window: Window, shares: int, share: int) -> None:
    fabric = design.fabric(window)
    for switch in fabric.switches[share::shares]:
        write_device(folder / switch.name, VENDORS[design.platform].outputs(View(design, fabric, switch)), fabric.now)
