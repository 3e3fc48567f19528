"""A link cannot be drained if its traffic has no other path, so `pre` refuses such a plan."""

from functools import cache

from snapval.errors import InputError
from snapval.fabric import Fabric
from snapval.forwarding.critical import parse_critical
from snapval.forwarding.forecast import Forecast, Loss
from snapval.inventory import Inventory
from snapval.plan import Plan
from snapval.plan.stages import stages
from snapval.words import listing


def refuse_last_paths(fabric: Fabric, inventory: Inventory, plan: Plan) -> None:
    clauses = (clause for clause in plan.clauses if clause.terms.diverts)
    drains = {promise.subject: clause.text for clause in clauses for promise in clause.terms.promises}
    gains = (promise for clause in plan.clauses if not clause.terms.names_a_loss for promise in clause.promises)
    # Predictions do not see the peers that a plan adds, and those may be the other path.
    if not drains or any(each.subject.kind == "session" and each.field == "present" for each in gains):
        return
    critical = [parse_critical(entry) for entry in inventory.critical]
    forecast = cache(lambda returned: Forecast(fabric, critical, returned))
    stranded = cache(lambda returned, out: _stranded(forecast(returned).without(out)))
    statements = set(drains.values())
    for stage in stages(plan, fabric):
        # What a later restart or bounce would lose is only predicted.
        is_a_drain = not stage.statement or stage.statement in statements
        if is_a_drain and (links := [part for part in stage.out if part in drains]):
            gone = tuple(part for part in stage.out if part not in drains)
            if lost := stranded(stage.returned, (*gone, *links)) - stranded(stage.returned, gone):
                raise InputError(
                    f"statement '{drains[links[-1]]}': it would drain the last path to {listing(lost)}; "
                    "if that loss is intended, use 'shut'"
                )


def _stranded(loss: Loss) -> set[str]:
    return set(loss.cut_off) or {prefix for _, prefix in (*loss.default_routes, *loss.critical)}
