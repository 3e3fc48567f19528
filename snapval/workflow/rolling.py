"""What a rolling pipeline asks between steps: which device is next, and whether it may go."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from snapval.collect.collector import Watcher
from snapval.fabric import Fabric
from snapval.fabric.pairs import partners
from snapval.fabric.tiers import tiers
from snapval.inventory import Inventory
from snapval.judge.standing import readiness
from snapval.plan import Scope, compile_plan
from snapval.result import Result
from snapval.state import MLAG, Pool, Snapshot
from snapval.store import BASELINE, Change, Store
from snapval.words import natural
from snapval.workflow.common import (
    FRESH,
    PathLike,
    Paths,
    collector_for,
    database_path,
    inventory_path,
    limited,
    now,
    read_inventory,
)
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
    limit: str | None = None,
    settings: PathLike | None = None,
    checks: Paths = (),
    replay: PathLike | None = None,
    record: PathLike | None = None,
    scheduler: str | None = None,
    db: PathLike | None = None,
    watcher: Watcher | None = None,
) -> Result:
    """Whether the devices can be taken out now: `pass` is go, `fail` is no-go, `inconclusive` is cannot tell."""
    watcher, pool = watcher or Watcher(), Pool()
    fleet = current_fleet(inventory, limit, settings, checks, db, watcher)
    remembered, baseline = _baseline_under_way(db, pool)
    collector = collector_for(fleet, pool, watcher, replay=replay, record=record, scheduler=scheduler)
    snapshot = collector.snapshot(fleet.devices)
    # A device that is down cannot say whose partner it is, but the baseline remembers.
    same_fabric = baseline is not None and remembered is not None and remembered.devices == fleet.devices
    fabric = Fabric.pair(baseline, snapshot)[1] if baseline and same_fabric else Fabric(snapshot)
    names = Scope(fabric, fleet).devices(devices if isinstance(devices, str) else ",".join(devices))
    return readiness(fabric, fleet, names, hitless=hitless)


def current_fleet(
    inventory: PathLike | None,
    limit: str | None,
    settings: PathLike | None,
    checks: Paths,
    db: PathLike | None,
    watcher: Watcher,
) -> Inventory:
    """The inventory that is named or at hand or, failing that, the one of the change under way."""
    is_given = inventory or settings or checks or os.environ.get("SNAPVAL_INVENTORY") or inventory_path(None).exists()
    if not is_given:
        with _change_under_way(db) as found:
            if found:
                watcher.note("Taking the inventory of the newest change.")
                return limited(found[1].inventory, limit)
    return read_inventory(inventory, limit=limit, settings=settings, checks=checks)


def _baseline_under_way(db: PathLike | None, pool: Pool) -> tuple[Inventory | None, Snapshot | None]:
    with _change_under_way(db) as found:
        return (found[1].inventory, found[0].snapshot(found[1].name, BASELINE, pool)) if found else (None, None)


@contextmanager
def _change_under_way(db: PathLike | None) -> Iterator[tuple[Store, Change] | None]:
    if not (path := database_path(db)).exists():
        yield None
        return
    with Store.open(path) as store:
        fresh = [entry for entry in store.changes()[:1] if now() - entry.started_at <= FRESH]
        yield (store, store.change(fresh[0].name)) if fresh else None
