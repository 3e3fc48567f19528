"""What a rolling pipeline asks between steps: which device is next, and whether it may go."""

import os
from collections.abc import Iterable

from snapval.collect.collector import Watcher
from snapval.fabric import Fabric
from snapval.fabric.pairs import partners
from snapval.fabric.tiers import tiers
from snapval.inventory import Inventory
from snapval.judge.standing import readiness
from snapval.plan import Scope, compile_plan
from snapval.result import Result
from snapval.state import MLAG, Pool, Snapshot
from snapval.store import BASELINE, Store
from snapval.words import natural
from snapval.workflow.common import FRESH, PathLike, collector_for, database_path, inventory_path, now, read_inventory
from snapval.workflow.steps import History


def order(change: str, *, db: PathLike | None = None) -> list[str]:
    """The plan's devices that are not yet done: the highest tier first, and a pair's secondary before its primary."""
    with Store.open(database_path(db)) as store:
        stored, history = store.change(change), History(store, change)
        fabric = Fabric(store.snapshot(change, BASELINE, Pool()))
    tier, roles = tiers(fabric), {device: row.role for device, row in fabric.snapshot.all_rows(MLAG)}

    def place(device: str) -> tuple[int, list[str | int], bool, list[str | int]]:
        pair = min(map(natural, {device, *partners(fabric)[device]}))
        return -tier.get(device, 0), pair, roles.get(device) == "primary", natural(device)

    planned = compile_plan(stored.plan, fabric, stored.inventory).devices
    return sorted(set(planned) - history.done(planned), key=place)


def ready(
    devices: str | Iterable[str],
    *,
    hitless: bool = False,
    inventory: PathLike | None = None,
    replay: PathLike | None = None,
    record: PathLike | None = None,
    db: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Result:
    """Whether the devices can be taken out now: `pass` is go, `fail` is no-go, `inconclusive` is cannot tell."""
    watcher, pool = watcher or Watcher(), Pool()
    remembered, baseline = _change_under_way(db, pool)
    if remembered and not (inventory or os.environ.get("SNAPVAL_INVENTORY") or inventory_path(None).exists()):
        watcher.note("Taking the inventory of the newest change.")
        fleet = remembered
    else:
        fleet = read_inventory(inventory)
    snapshot = collector_for(replay, record, pool, watcher).snapshot(fleet.devices)
    # A device that is down cannot say whose partner it is, but the baseline remembers.
    same_fabric = baseline is not None and remembered is not None and remembered.devices == fleet.devices
    fabric = Fabric.pair(baseline, snapshot)[1] if baseline and same_fabric else Fabric(snapshot)
    names = Scope(fabric, fleet).devices(devices if isinstance(devices, str) else ",".join(devices))
    return readiness(fabric, fleet, names, hitless=hitless)


def _change_under_way(db: PathLike | None, pool: Pool) -> tuple[Inventory | None, Snapshot | None]:
    if not (path := database_path(db)).exists():
        return None, None
    with Store.open(path) as store:
        for entry in store.changes()[:1]:
            if now() - entry.started_at <= FRESH:
                return store.change(entry.name).inventory, store.snapshot(entry.name, BASELINE, pool)
    return None, None
