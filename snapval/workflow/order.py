"""Which devices of a rolling change go next."""

from snapval.fabric import Fabric
from snapval.fabric.infiniband.ufm_pairs import ufm_pairs
from snapval.fabric.pairs import partners
from snapval.fabric.tiers import tiers
from snapval.plan import compile_plan
from snapval.state import MLAG, Pool
from snapval.store import BASELINE, Store
from snapval.words import natural
from snapval.workflow.common import PathLike, database_path
from snapval.workflow.steps import History


def order(change: str, *, db: PathLike | None = None) -> list[str]:
    """The plan's devices that are not yet done: the highest tier first, and a pair's secondary before its primary."""
    with Store.open(database_path(db)) as store:
        stored, history = store.change(change), History(store, change)
        fabric = Fabric(store.snapshot(change, BASELINE, Pool()))
    tier, roles = tiers(fabric), {device: row.role for device, row in fabric.snapshot.all_rows(MLAG)}
    ufm_masters = {pair.master for pair in ufm_pairs(fabric.snapshot)}
    ufm_partners = {name: set(pair.members) for pair in ufm_pairs(fabric.snapshot) for name in pair.members}

    def place(device: str) -> tuple[int, list[str | int], bool, list[str | int]]:
        pair = min(map(natural, {device, *partners(fabric)[device], *ufm_partners.get(device, ())}))
        return -tier.get(device, 0), pair, roles.get(device) == "primary" or device in ufm_masters, natural(device)

    planned = compile_plan(stored.plan, fabric, stored.inventory).devices
    return sorted(set(planned) - history.done(planned), key=place)
