"""What the subnet managers run with, and which engine routes each subnet."""

from collections.abc import Iterator, Sequence

from snapval.checks.infiniband.readiness import successors
from snapval.checks.infiniband.wording import changed_links
from snapval.explain import Batch, Check, Observation, Reason, Window, all_of, any_of, current, evidence, happened
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import ADDED, NOT_COMPARED, REMOVED, REPLACED, RESTARTED, VERSION, Event
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.managers import MEMBERSHIP, PROMOTED, Subnet
from snapval.fabric.infiniband.routing_gaps import why_unread
from snapval.fabric.infiniband.settings import (
    ENGINE,
    ENGINES,
    FALLBACK,
    RECONFIGURED,
    SETTING,
    Difference,
    differences,
    has_fallen_back,
    partition_differences,
    unlike,
)
from snapval.result import FindingClass, Severity
from snapval.state import IB_SM_SETTINGS, IbSettings
from snapval.state.infiniband import NO_ENGINE
from snapval.words import listing

UNLIKE_MASTER, NOT_RELOADED = Event("unlike the master"), Event("edited since its start")

_CHANGED = Batch("The {label} of the subnet manager on {devices} changed from {old} to {new}", "manager")
_PARTITION = Batch("Partition {key} changed in the partitions file on {devices}", "manager")


class Settings(Check):
    """Another engine routes the subnet, or one that is not the first choice. A manager has other options or
    partitions than before. A standby's differ from the master's."""

    tables = (IB_SM_SETTINGS,)
    covers = {IB_SM_SETTINGS: (ADDED, REMOVED, *IB_SM_SETTINGS.compared)}

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        for manager, row in after.managers.settings.items():
            if old := before.managers.settings.get(manager):
                yield from _options(manager, old, row)
                yield from _partitions(after, manager, old, row)
        for key, subnet in after.managers.subnets.items():
            earlier = before.managers.subnets[key]
            if (old := before.managers.settings_of_master(earlier)) and (
                new := after.managers.settings_of_master(subnet)
            ):
                yield from _taken_over(before, earlier.masters[0], subnet.masters[0], new)
                if old.engine_in_use and new.engine_in_use and old.engine_in_use != new.engine_in_use:
                    yield _other_engine(after, subnet, old, new)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        managers = fabric.infiniband.managers
        for key, subnet in managers.subnets.items():
            if (row := managers.settings_of_master(subnet)) is None:
                continue
            if has_fallen_back(row) or row.engine_in_use == NO_ENGINE:
                fault = _fallback(subnet, row)
                fault.because, fault.harm_unless = happened(subnet.masters, SETTING.of(ENGINES)), NOTHING
                old = managers.baseline.settings_of_master(managers.baseline.subnets[key])
                if not (old and old.engine_in_use):  # It may be an old fault.
                    fault.unexplained = FindingClass.UNVERIFIED
                yield fault
            master = subnet.masters[0]
            for standby in sorted(subnet.alive.keys() & managers.settings.keys()):
                if found := unlike(row, managers.settings[standby]):
                    title = f"The standby subnet manager on {standby.device} differs from the master on {master.device}"
                    fault = _unlike(standby, master, found, title)
                    edits = (SETTING.of(each.label) for each in found)
                    fault.because, fault.harm_unless = happened([master, standby], *edits), NOTHING
                    yield fault

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterator[Observation]:
        settings = fabric.infiniband.managers.settings
        for master, heir in successors(fabric.infiniband, set(devices)):
            if heir not in settings and fabric.infiniband.managers.alive[heir].priority is None:
                continue  # Only UFM names it, and `ib-sm` says that this is not enough.
            title = f"The subnet manager on {heir.device} would take over from {master.device}"
            rows = {each: settings[each] for each in (master, heir) if each in settings}
            if len(rows) == 2 and (found := unlike(rows[master], rows[heir])):
                yield _unlike(heir, master, found, f"{title} with other settings")
            elif unread := _unread(fabric, heir, master):
                outside = listing(each.device for each in unread if each.device not in fabric.snapshot.devices)
                remedy = f"add {outside} to the inventory" if outside else "allow that"
                yield Observation(
                    [heir.fact(NOT_COMPARED)],
                    f"{title}, but the settings on {listing(each.device for each in unread)} cannot be read: "
                    f"{remedy}, or skip the check ib-sm-settings",
                    unexplained=FindingClass.UNVERIFIED,
                    evidence=[current(each, "settings", why) for each, why in unread.items()],
                )
            elif edited := [each.device for each, row in rows.items() if row.edited]:
                title += f", perhaps with other settings: the file on {listing(edited)} changed after OpenSM started"
                yield Observation([heir.fact(NOT_RELOADED)], title, unexplained=FindingClass.UNVERIFIED)


def _unread(fabric: Fabric, *managers: Subject) -> dict[Subject, str]:
    """Those that did not give their settings, and why.

    Nothing has failed if a recording is from before they were read, or if a manager runs inside a switch, which has
    no command for them. They are then listed as not checked.
    """
    readings = (fabric.snapshot.reading(each.device, IB_SM_SETTINGS) for each in managers)
    if any(each.never_asked for each in readings) or any(
        each.device in fabric.infiniband.switches for each in managers
    ):
        return {}
    rows = {each: fabric.infiniband.managers.settings.get(each) for each in managers}
    return {
        manager: why_unread(fabric.infiniband, manager, row)
        for manager, row in rows.items()
        # UFM, which tells no process, never gives them all.
        if row is None or (row.pid and None in (row.details, row.partitions))
    }


def _options(manager: Subject, old: IbSettings, new: IbSettings) -> Iterator[Observation]:
    # Another release has other options.
    upgraded = bool(old.version and new.version and old.version != new.version)
    # UFM, which tells no process, gives only some of them.
    for each in differences(old, new, same_format=not upgraded and bool(old.pid and new.pid)):
        yield Observation(
            [manager.fact(SETTING.of(each.label)), manager.fact(RECONFIGURED)],
            _CHANGED.about(label=each.label, old=each.one, new=each.other),
            Severity.NOTICE if each.is_detail else Severity.DEGRADED,
            items=[manager.device],
            evidence=[evidence(manager, each.label, each.one, each.other)],
        )
    if upgraded:
        title = _CHANGED.about(label="version", old=old.version, new=new.version)
        because = subjects.device(manager.device).fact(VERSION)
        yield Observation([manager.fact(VERSION), manager.fact(RECONFIGURED)], title, because=because)


def _partitions(after: InfiniBand, manager: Subject, old: IbSettings, new: IbSettings) -> Iterator[Observation]:
    for key, lost, gained in partition_differences(old, new):
        words = lost | gained
        if key not in dict(old.partitions or ()) or key not in dict(new.partitions or ()):
            # A partition comes and goes with its flags, and with the manager's own membership.
            words = {word for word in words if word.startswith(("0x", "ALL"))}
        yield Observation(
            [manager.fact(SETTING.of(f"partition {key}"))],
            _PARTITION.about(key=key),
            Severity.DEGRADED if lost else Severity.NOTICE,
            because=all_of(_took_effect(after, key, word.partition("=")[0]) for word in sorted(words)),
            items=[manager.device],
            evidence=[evidence(manager, f"partition {key}", sorted(lost)[:8], sorted(gained)[:8])],
        )


def _took_effect(after: InfiniBand, key: str, member: str) -> Reason:
    """The line of a port whose membership changed tells nothing more than that change does."""
    end = after.survey.ends.get(member) or after.baseline.survey.ends.get(member)
    events = (MEMBERSHIP.of(key, how) for how in (None, "full", "limited"))
    return happened(after.names.port(end), REPLACED, *events) if end else NOTHING


def _taken_over(before: InfiniBand, former: Subject, master: Subject, row: IbSettings) -> Iterator[Observation]:
    """What was changed on the new master during the window is reported as that."""
    settings = before.managers.settings
    edited = {each.label for each in unlike(settings.get(master, row), row)}
    if found := [each for each in unlike(settings[former], row) if each.label not in edited and former != master]:
        observation = _unlike(
            master, former, found, f"{master.device} took over from {former.device} with other settings"
        )
        also = [former.fact(UNLIKE_MASTER.of(each.label)) for each in found]
        observation.facts = [*observation.facts, *also]
        observation.because, observation.harm_unless = master.fact(PROMOTED), NOTHING
        yield observation


def _unlike(manager: Subject, master: Subject, found: list[Difference], title: str) -> Observation:
    return Observation(
        [manager.fact(UNLIKE_MASTER.of(each.label)) for each in found],
        f"{title}: {listing((each.label for each in found), 3)}",
        Severity.DEGRADED,
        amount=len(found),
        others=[master.device],
        evidence=[current(manager, each.label, f"{each.other}; on {master.device}: {each.one}") for each in found],
    )


def _fallback(subnet: Subnet, row: IbSettings) -> Observation:
    master, first = subnet.masters[0], [*(row.engines or ()), "its default"][0]
    title = f"The subnet manager on {master.device} fell back from {first} to {row.engine_in_use}"
    if row.engine_in_use == NO_ENGINE:
        title = f"No routing engine of the subnet manager on {master.device} could route the subnet"
    elif row.edited:
        title = f"The subnet manager on {master.device} routes with {row.engine_in_use}, though it is set to {first}"
    return Observation(
        [each.fact(FALLBACK.of(row.engine_in_use)) for each in (master, subnet.subject)],
        title,
        Severity.DEGRADED,
        evidence=[current(master, "engine in use", row.engine_in_use)],
    )


def _other_engine(after: InfiniBand, subnet: Subnet, old: IbSettings, new: IbSettings) -> Observation:
    master = subnet.masters[0]
    if has_fallen_back(new) or new.engine_in_use == NO_ENGINE:
        observation = _fallback(subnet, new)
    else:
        title = f"The subnet manager on {master.device} routes with {new.engine_in_use}, was {old.engine_in_use}"
        observation = Observation([], title, Severity.DEGRADED)
    observation.facts = [*observation.facts, master.fact(ENGINE.of(new.engine_in_use)), subnet.subject.fact(ENGINE)]
    observation.evidence = [evidence(master, "engine in use", old.engine_in_use, new.engine_in_use)]
    observation.because = any_of(
        happened(master, SETTING.of(ENGINES), UNLIKE_MASTER.of(ENGINES)),
        changed_links(after, subnet),
        happened(master, RECONFIGURED, RESTARTED, PROMOTED),
    )
    if has_fallen_back(old) and not has_fallen_back(new) and old.engines == new.engines:
        observation.repairs = [subnet.subject.fact(FALLBACK.of(old.engine_in_use))]
    else:
        # Work that the plan names may be the cause. It is no excuse, unless the plan names the engine too.
        observation.harm_unless = NOTHING
    return observation
