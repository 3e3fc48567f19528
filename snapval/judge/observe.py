"""Sorting the faults of two snapshots into new, old and resolved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from snapval.explain import Check, Observation, Window
from snapval.explain.adjacencies import adjacency_changes
from snapval.explain.fold import fold
from snapval.fabric import Fabric, Fact, Service, service
from snapval.inventory.model import CheckSettings
from snapval.judge.changed_rows import changed_rows
from snapval.judge.running import run_checks
from snapval.plugins import working_checks
from snapval.result import FindingClass
from snapval.state import TABLES


@dataclass
class Observed:
    news: list[Observation] = field(default_factory=list)
    """What happened in the window, and is to be explained."""
    standing: list[Observation] = field(default_factory=list)
    """Faults that the baseline already had, whether they last or not. They explain nothing."""


def faults_of(fabric: Fabric, settings: CheckSettings) -> list[Observation]:
    """The faults of a baseline."""
    faults = run_checks(settings, lambda check: check.faults(fabric))
    return [each if _is_gap(each) else replace(each, unexplained=FindingClass.PREEXISTING) for each in faults]


def under_their_causes(faults: Sequence[Observation]) -> dict[Observation, list[Observation]]:
    """Old faults, folded among those of their own class as `snapval check` would fold them."""
    # A fault that a healthy fabric may have must not hide a real one.
    folded: dict[Observation, list[Observation]] = {each: [] for each in faults if each.only_if_new}
    faults = [each for each in faults if not each.only_if_new]
    for class_ in dict.fromkeys(each.unexplained for each in faults):
        # Harm folds only under another fault, as it did when both were new.
        as_new = class_ if class_ is FindingClass.UNVERIFIED else FindingClass.UNINTENDED
        old = {replace(each, unexplained=as_new): each for each in faults if each.unexplained is class_}
        causes = fold(list(old), {}, {}).unplanned
        folded |= {old[cause]: [old[each] for each in effects] for cause, effects in causes.items()}
    return folded


def observe(window: Window, settings: CheckSettings) -> Observed:
    sound = working_checks(settings.folders)
    changes = [*run_checks(settings, partial(_changes, window)), *changed_rows(window, sound)]
    old_faults = faults_of(window.before, settings)
    old = {fact: fault for fault in old_faults if not _is_gap(fault) for fact in fault.facts}
    for change in changes:
        if change.repairs and any(fact in old for fact in change.repairs):
            change.unexplained = FindingClass.RESOLVED
    observed = Observed([*changes, *filter(_is_gap, old_faults)])
    faults = run_checks(settings, lambda check: check.faults(window.after))
    told = {fact for change in changes for fact in change.facts} if faults else set()
    lasting: set[Fact] = set()
    for fault in faults:
        lasting.update(fault.facts)
        if not _is_gap(fault) and not told.isdisjoint(fault.facts):
            continue
        if any(fact in old and fault.amount <= old[fact].amount for fact in fault.facts):
            observed.standing.append(replace(fault, unexplained=FindingClass.PREEXISTING))
        elif _had_baseline(window, fault):
            observed.news.append(fault)
        else:
            observed.news.append(replace(fault, unexplained=FindingClass.UNVERIFIED))
    changed = {fact.subject for change in changes if old and not change.gathers for fact in change.facts}
    for fault in dict.fromkeys(old.values()):
        over = lasting.isdisjoint(fault.facts) and changed.isdisjoint(fact.subject for fact in fault.facts)
        if over and not _unread(window.after, fault) and not _lost_sight(window, fault):
            observed.standing.append(replace(fault, unexplained=FindingClass.RESOLVED))
    return observed


def _changes(window: Window, check: Check) -> Iterator[Observation]:
    for layer in check.layers:
        yield from adjacency_changes(layer(window))
    yield from check.changes(window)


def _is_gap(observation: Observation) -> bool:
    return observation.unexplained is FindingClass.UNVERIFIED


def _unread(fabric: Fabric, fault: Observation) -> list[str]:
    """A fault that compares two devices is known to be there, or not, only if both were read."""
    table = TABLES.get(fault.table)
    holders = fault.others if table and table.reported else fault.devices
    return [name for name in holders if table and fabric.in_inventory(name) and not fabric.has(name, table)]


def _lost_sight(window: Window, fault: Observation) -> bool:
    """Whether a device that the fault is on, or was compared with, is now missing a table or is unseen."""
    before, after = window.before, window.after
    return any(after.infiniband.lost_sight_of(fact.subject) for fact in fault.facts) or any(
        before.has(name, table) and not after.has(name, table)
        for name in {*fault.devices, *fault.others}
        for table in TABLES.values()
    )


def _had_baseline(window: Window, fault: Observation) -> bool:
    """Whether the fault is known to be new. On a device that was not there or not running, any fault is."""
    absent = (Service.GONE, Service.UNSEEN, Service.STOPPED)
    # The fault was found without those that give the table at neither end, as an InfiniBand host gives no links.
    needed = set(_unread(window.before, fault)) - set(_unread(window.after, fault))
    return all(service(window.before, name) in absent for name in needed)
