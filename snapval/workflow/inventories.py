"""Reading the inventory and the settings that a command was given."""

import os

from msgspec.structs import replace

from snapval import plugins
from snapval.errors import InputError
from snapval.explain.volatile import Volatile
from snapval.inventory import Inventory
from snapval.inventory.formats import list_inventory
from snapval.inventory.probes import check_probes
from snapval.inventory.selection import select
from snapval.plugins.named import failures_among
from snapval.settings import Settings
from snapval.workflow.common import PathLike, Paths, inventory_path, paths_in, settings_path


def read_settings(settings: PathLike | None, checks: Paths = ()) -> Settings:
    return Settings(settings_path(settings), paths_in(checks))


def read_inventory(
    inventory: PathLike | None, *, limit: str | None = None, settings: PathLike | None = None, checks: Paths = ()
) -> Inventory:
    """The devices, with the settings applied."""
    given, path = read_settings(settings, checks), inventory_path(inventory)
    try:
        listed = list_inventory(path)
    except InputError as error:
        raise InputError(f"{error}{failures_among(plugins.checks(given.folders))}") from None
    try:
        Volatile(listed.inventory.volatile)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    whole = replace(given.apply_to(listed.inventory), source=str(path.absolute()))
    check_probes(whole.probes, whole.devices)
    chosen = limited(whole, limit)
    listed.refuse_unusable(chosen.devices)
    return chosen


def inventory_if_any(
    inventory: PathLike | None, *, limit: str | None = None, settings: PathLike | None = None, checks: Paths = ()
) -> Inventory:
    """With no devices, if no inventory is named and the current folder has none."""
    if inventory or limit or os.environ.get("SNAPVAL_INVENTORY") or inventory_path(None).exists():
        return read_inventory(inventory, limit=limit, settings=settings, checks=checks)
    return read_settings(settings, checks).apply_to(Inventory(devices=()))


def limited(inventory: Inventory, limit: str | None) -> Inventory:
    if limit is None:
        return inventory
    try:
        chosen = set(select(inventory.devices, limit))
    except InputError as error:
        raise InputError(f"--limit: {error}") from None
    return replace(
        inventory,
        devices=tuple(device for device in inventory.devices if device.name in chosen),
        left_out=(*inventory.left_out, *(device.name for device in inventory.devices if device.name not in chosen)),
    )
