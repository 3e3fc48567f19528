"""Limits on what a plan or a setting may excuse. Lost service passes only if a statement names the loss."""

from collections.abc import Callable, Collection, Sequence

from snapval.explain import Observation
from snapval.explain.fold import Folded, Intent
from snapval.plan.terms import Allowance
from snapval.result import Severity

NAME_THE_LOSS = (
    "'allow' does not excuse lost service. "
    "If the loss is intended, name it with 'withdraw', 'remove' or 'shut', or waive it with 'snapval accept'"
)


def is_outage(observation: Observation) -> bool:
    return observation.severity is Severity.OUTAGE


def applies_to(allowance: Allowance, cause: Observation, check: str) -> bool:
    if allowance.check is None:
        return bool(cause.devices) and allowance.devices.issuperset(cause.devices)
    return allowance.check in (check, cause.check) and not allowance.devices.isdisjoint(cause.devices)


def within_limit(allowance: Allowance, observations: Sequence[Observation]) -> bool:
    """Whether a cause and all its effects are mild enough to be allowed."""
    if any(each.severity.rank > allowance.at_most.rank for each in observations):
        return False
    # A device that is removed may lose its own service. It may not cut off the devices that stay.
    harm = (each for each in observations if is_outage(each) and each.harm_unless is not None)
    return all(allowance.devices.issuperset(each.devices) for each in harm)


def unnamed_losses(
    folded: Folded, naming: Collection[Intent], fold_with_those: Callable[[], Folded]
) -> list[Observation]:
    """Outages that follow from planned work, though only the statements in `naming` say that something is lost."""
    others = (observations for intent, observations in folded.planned.items() if intent not in naming)
    # Harm with `harm_unless` is under a statement only if that condition already holds.
    outages = [each for observations in others for each in observations if is_outage(each) and not each.harm_unless]
    if not outages or not naming:
        return outages
    # An effect is folded under the first statement that predicts it, and a later one may name it.
    named = {each for observations in fold_with_those().planned.values() for each in observations}
    return [each for each in outages if each not in named]
