"""The rule for what may be taken out now. `ready` reports its answer, and waves are held to it."""

from collections.abc import Sequence

from msgspec.structs import replace

from snapval.explain import Observation
from snapval.fabric import Fabric, Subject, subjects
from snapval.inventory import Inventory
from snapval.judge.predictions import CHECK, predict_now
from snapval.judge.running import run_checks
from snapval.plugins import Broken, checks, is_built_in
from snapval.plugins.catalogue import Entry
from snapval.result import FindingClass, Prediction


def objections(
    fabric: Fabric,
    inventory: Inventory,
    devices: Sequence[str],
    links: Sequence[Subject],
    *,
    hitless: bool,
    min_capacity: float | None,
    only: str | None = None,
) -> tuple[tuple[Prediction, ...], list[Observation]]:
    """What would be lost, and what the checks say against it. `only` names the one check to ask."""
    said = []
    if devices:
        said = run_checks(inventory.checks, lambda check: check.objections(fabric, devices, hitless), only)
    if only not in (None, CHECK):
        return (), said
    predictions, risks = predict_now(fabric, inventory, [*map(subjects.device, devices), *links], min_capacity)
    # A prefix whose loss is an objection is not also listed as acceptable.
    at_risk = {prefix for risk in risks for prefix in risk.prefixes}
    said = [each for each in said if at_risk.isdisjoint(each.prefixes) or each.unexplained is not FindingClass.INTENDED]
    return predictions, [*said, *risks]


def with_all_objections(inventory: Inventory) -> Inventory:
    """Settings that narrow what counts as a fault must not make it look safe to take out a last spine."""
    settings = inventory.checks
    built_in = {name for name, check in checks(settings.folders).items() if _objects(check)}
    skips = tuple(skip for skip in settings.skip if skip.check not in built_in)
    return replace(inventory, checks=replace(settings, only=(), skip=skips))


def _objects(check: Entry) -> bool:
    return not isinstance(check, Broken) and is_built_in(check) and check.defines("objections")
