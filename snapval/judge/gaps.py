"""What could not be seen. A gap is an observation like any other, so the plan may predict it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from snapval.compare.releases import is_from_earlier_release, unstored_fields
from snapval.explain import Batch, Observation, Reason, any_of, happened
from snapval.explain.batch import MOST_NAMED
from snapval.fabric import Fabric, Service, service, subjects
from snapval.fabric.border import Border
from snapval.fabric.events import ABSENT, GONE, JOINED, STOPPED, UNSEEN, Event
from snapval.forwarding.kernel_fdb import namespace_vnis
from snapval.forwarding.kernel_routes import namespace_vrfs
from snapval.judge.attachments import files_left_out, unreadable_files
from snapval.judge.probes import probes_not_run
from snapval.judge.selection import Selection
from snapval.platforms.secondary import traffic_depends_on
from snapval.result import DeviceSummary, Evidence, FindingClass, NotChecked
from snapval.state import (
    BANDWIDTH_PROBE,
    BORDER_PEERS,
    EVPN_ROUTES,
    FILES,
    IB_NODES,
    TABLES,
    BorderPeer,
    Reading,
    Status,
)
from snapval.state.border import MOST_LISTED
from snapval.state.routing import EVPN
from snapval.state.snapshot import CUT_OFF, FAILED_MARK, UNRECORDED_MARK, LeftOut
from snapval.words import listing

CHECK = "collection"
BEFORE, AFTER = "before the window", "after the window"

_UNREACHABLE, _IN_DOUBT = Event("unreachable"), Event("in doubt")
_UNREAD, _PARTLY_READ, _BLIND_SPOT = Event("unread"), Event("partly read"), Event("blind spot")
_TITLES = {
    _UNREACHABLE: "could not be read",
    _IN_DOUBT: "could not be verified",
    _UNREAD: "did not give {lacking}",
    _PARTLY_READ: "gave only part of {lacking}",
    _BLIND_SPOT: "{lacking}",
}


@dataclass(eq=False, kw_only=True)
class _Gap(Observation):
    batch: Batch
    """Its title if there are many like it."""


@dataclass(frozen=True)
class Coverage:
    gaps: list[Observation]
    not_checked: list[NotChecked]
    devices: list[DeviceSummary]


def coverage(sides: Mapping[str, Fabric], selection: Selection) -> Coverage:
    """`sides` maps a phrase such as "before the window" to the snapshot taken then."""
    fabrics = list(sides.values())
    names = list(
        dict.fromkeys(
            name for fabric in fabrics for name in fabric.snapshot.devices if name not in (FILES, BANDWIDTH_PROBE)
        )
    )
    gaps: list[_Gap] = []
    skipped: dict[tuple[str, str], list[str]] = defaultdict(list)
    never_asked: dict[tuple[str, str], list[str]] = defaultdict(list)
    devices = []
    for name in names:
        reached = {when: fabric for when, fabric in sides.items() if fabric.snapshot.reached(name)}
        found = list(_unreachable(name, {when: fabric for when, fabric in sides.items() if when not in reached}))
        for when, fabric in reached.items():
            if doubt := fabric.snapshot.devices[name].doubt:
                found.append(_gap(name, _IN_DOUBT, when, doubt))
        unread: dict[str, dict[str, Reading]] = defaultdict(dict)
        for table in _tables(name, fabrics):
            readings = {when: _reading(fabric, name, table) for when, fabric in reached.items()}
            lacking = {when: each for when, each in readings.items() if each.status is not Status.COLLECTED}
            if not lacking:
                continue
            if reason := _never_understood(name, table, reached, lacking, selection):
                skipped[table, reason].append(name)
                continue
            if reasons := [each.reason for each in lacking.values() if each.never_asked]:
                lacking = {when: each for when, each in lacking.items() if each.status is Status.FAILED}
                if not lacking:
                    never_asked[table, reasons[0]].append(name)
                    continue
            required = any(selection.requires(each.snapshot.devices[name].platform, table) for each in reached.values())
            is_new = table in TABLES and TABLES[table].optional and list(lacking) == [BEFORE]
            excused = is_new or _is_advisory(table)
            never_had = (excused or len(lacking) == len(readings)) and _lacks_feature(name, table, reached, lacking)
            if not required and (never_had or selection.is_unused(name, table)):
                skipped[table, next(iter(lacking.values())).reason].append(name)
            else:
                for when, reading in lacking.items():
                    unread[when][table] = reading
        found += (_unread(name, when, sides[when], tables) for when, tables in unread.items())
        for unseen_part in _in_namespaces(name, fabrics[-1]):
            skipped[unseen_part].append(name)
        for unseen_part in _at_the_border(name, list(reached.values())):
            skipped[unseen_part].append(name)
        unanswered, never_answered = _missing_helpers(name, reached, selection)
        for when, tables_of in unanswered.items():
            # A stopped daemon explains both missing tables and missing helpers, so it is one gap.
            if not any(each.status is Status.STOPPED for each in unread.get(when, {}).values()):
                found.append(_partly_read(name, when, tables_of))
        for table, commands in never_answered.items():
            unrecorded = {each.removesuffix(UNRECORDED_MARK) for each in commands if each.endswith(UNRECORDED_MARK)}
            if lacked := {each.removesuffix(FAILED_MARK) for each in commands if not each.endswith(UNRECORDED_MARK)}:
                skipped[f"part of {table}", f"the device does not answer {_quoted(lacked)}"].append(name)
            if unrecorded:
                skipped[f"part of {table}", f"the recording is older than {_quoted(unrecorded)}"].append(name)
        if any(name in fabric.systems and fabric.systems[name].uptime is None for fabric in fabrics):
            skipped["reboots", "the device does not give its uptime"].append(name)
        gaps += found
        devices.append(_summary(name, fabrics, has_gaps=bool(found)))
    skipped |= _in_groups(never_asked)
    for network in fabrics[-1].networks:
        hosts = [name for name in names if name in network.nodes and fabrics[-1].network_of_node(name) is network]
        asked = {table for fabric in fabrics for state in fabric.snapshot.devices.values() for table in state.readings}
        for table in set(network.pooled_tables) - set(network.optional_tables) - asked if hosts else ():
            skipped[table, "no host was asked for it"] += hosts
        for what, reason, node in sorted({*network.unread(), *(network.not_checked() if fabrics[1:] else ())}):
            skipped[what, reason].append(node)
    for (table, fields), holders in unstored_fields(*(fabric.snapshot for fabric in fabrics)).items():
        skipped[f"part of {table}", f"an earlier release did not store {listing(fields, 12)}"] += holders
    not_checked = [NotChecked(what, reason, tuple(on)) for (what, reason), on in sorted(skipped.items())]
    unseen = [gap for when, fabric in sides.items() for gap in _blind_spots(when, fabric)]
    doubted = {name for gap in unseen for name in gap.devices}
    devices = [
        replace(each, status="partly verified") if each.name in doubted and each.status == "verified" else each
        for each in devices
    ]
    return Coverage(
        [*_with_titles(gaps), *unseen, *unreadable_files(sides), *selection.idle_named_checks(fabrics[-1])],
        [*files_left_out(sides), *probes_not_run(sides, selection.inventory), *selection.not_checked(), *not_checked],
        devices,
    )


def _blind_spots(when: str, fabric: Fabric) -> Iterator[_Gap]:
    for spot in (spot for network in fabric.networks for spot in network.blind_spots()):
        because = any_of(*spot.because) if spot.because else None
        gap = _gap(listing(spot.nodes), _BLIND_SPOT, when, spot.reason, because, spot.what)
        gap.facts = [subjects.device(node).fact(gap.facts[0].what) for node in spot.nodes]
        yield gap


def _tables(name: str, fabrics: Sequence[Fabric]) -> list[str]:
    states = [fabric.snapshot.devices[name] for fabric in fabrics if name in fabric.snapshot.devices]
    pooled = {table for network in fabrics[0].networks for table in network.pooled_tables}
    readings = (each for state in states for each in state.readings.items())
    return sorted({table for table, reading in readings if not isinstance(reading, LeftOut)} - pooled)


def _is_advisory(table: str) -> bool:
    return table in TABLES and TABLES[table].advisory


def _reading(fabric: Fabric, name: str, table: str) -> Reading:
    state = fabric.snapshot.devices[name]
    return state.readings.get(table) or Reading(Status.UNSUPPORTED, "it was not collected")


def _in_groups(skipped: dict[tuple[str, str], list[str]]) -> dict[tuple[str, str], list[str]]:
    """One entry for the tables that the same devices lack for the same reason."""
    groups = defaultdict(list)
    for (table, reason), devices in skipped.items():
        groups[reason, tuple(devices)].append(table)
    return {(listing(tables, len(tables)), reason): list(devices) for (reason, devices), tables in groups.items()}


def _in_namespaces(name: str, fabric: Fabric) -> Iterator[tuple[str, str]]:
    reason = "it is in another network namespace"
    yield from ((f"the kernel's routes in vrf {vrf}", reason) for vrf in namespace_vrfs(fabric, name))
    yield from ((f"the kernel's FDB of VNI {vni}", reason) for vni in namespace_vnis(fabric, name))


def _at_the_border(name: str, fabrics: Sequence[Fabric]) -> set[tuple[str, str]]:
    found = set()
    for fabric in fabrics:
        if BORDER_PEERS.name not in fabric.snapshot.devices[name].readings:
            ends = (end for end in fabric.sessions_of(name) if fabric.sessions[end].up)
            if not all(fabric.in_inventory(fabric.neighbor(end)) for end in ends):
                found.add(("the routes sent to outside peers", "they were not read, so only counts were compared"))
        for row in fabric.snapshot.rows(name, BORDER_PEERS):
            if not row.listed:
                reason = f"the device sends over {MOST_LISTED:,} to outside peers, so only counts were compared"
                found.add((f"the {row.family} routes sent to {row.peer}", reason))
            elif _is_the_first(row, fabrics[0], name):
                found.add((f"the {row.family} routes sent to {row.peer}", "the baseline has no peer to compare with"))
            elif row.communities != "sent":
                reason = "the device does not show them as sent, so the policy that sets them was compared"
                what = "some communities" if row.as_sent else "the attributes of routes"
                found.add((f"{what} sent to outside peers", reason))
    return found


def _is_the_first(peer: BorderPeer, baseline: Fabric, name: str) -> bool:
    """Whether it is a new outside peer, in a VRF that had none."""
    had = any((row.vrf, row.family) == (peer.vrf, peer.family) for row in Border.of(baseline).peers.values())
    return not had and subjects.session(name, peer.vrf, peer.peer) not in baseline.sessions


def _never_understood(
    name: str, table: str, reached: Mapping[str, Fabric], lacking: Mapping[str, Reading], selection: Selection
) -> str | None:
    """Why a secondary table failed, if the device answered in full and no other try would do better.

    One snapshot that has the table shows that it can be read, unless an upgrade brought it. No table is secondary on
    a device whose traffic depends on it.
    """
    failures = [each.reason for each in lacking.values() if each.status is Status.FAILED]
    if not failures or any(CUT_OFF in reason for reason in failures):
        return None
    if not all(selection.is_secondary(each.snapshot.devices[name].platform, table) for each in reached.values()):
        return None
    if any(traffic_depends_on(each.snapshot, name, table) for each in reached.values()):
        return None
    versions = {each.systems[name].version for each in reached.values() if name in each.systems}
    upgraded = list(lacking) == [BEFORE] and len(versions) > 1
    return failures[0] if upgraded or len(lacking) == len(reached) else None


def _lacks_feature(name: str, table: str, reached: Mapping[str, Fabric], readings: Mapping[str, Reading]) -> bool:
    """Whether a table that neither snapshot has is missing because the device does not have the feature."""
    if any(reading.status is Status.FAILED for reading in readings.values()):
        return False
    families = (fabric.sessions[end].families for fabric in reached.values() for end in fabric.sessions_of(name))
    return table != EVPN_ROUTES.name or not any(EVPN in each for each in families)


def _unreachable(name: str, sides: Mapping[str, Fabric]) -> Iterator[_Gap]:
    device = subjects.device(name)
    for when, fabric in sides.items():
        state = fabric.snapshot.devices.get(name)
        reason = state.unreachable if state else "it was not in the inventory"
        if not state and name in fabric.other.snapshot.attached:
            if fabric.other.snapshot.has(name, IB_NODES) and fabric.infiniband.discovered:
                continue  # Another source stands in, and the network says what that one lacks.
            reason = "no such file was attached"
        because: Reason | None = {
            Service.GONE: happened(device, GONE, JOINED, ABSENT),
            Service.UNSEEN: happened(device, JOINED, UNSEEN),
        }.get(service(fabric, name))
        if name in fabric.infiniband.lost_sources:
            because = None  # This gap also stands for the subnet that went unseen, which no plan excuses.
        yield _gap(name, _UNREACHABLE, when, reason or "", because)


def _unread(name: str, when: str, fabric: Fabric, readings: Mapping[str, Reading]) -> _Gap:
    stopped = service(fabric, name) is Service.STOPPED and all(
        reading.status is Status.STOPPED for reading in readings.values()
    )
    because = happened(subjects.device(name), STOPPED, ABSENT) if stopped else None
    reason = next(iter(readings.values())).reason
    gap = _gap(name, _UNREAD, when, reason, because, listing(readings, 3))
    gap.evidence = [
        _as_evidence(name, table, f"{each.status}: {each.reason}", when) for table, each in readings.items()
    ]
    return gap


def _missing_helpers(
    name: str, reached: Mapping[str, Fabric], selection: Selection
) -> tuple[dict[str, dict[str, set[str]]], dict[str, set[str]]]:
    """Helper commands missing from one snapshot (by snapshot and table), and from both or never asked (by table)."""
    unanswered: dict[str, dict[str, set[str]]] = defaultdict(dict)
    never_answered = {}
    for table in _tables(name, list(reached.values())) if reached else ():
        readings = {when: _reading(fabric, name, table) for when, fabric in reached.items()}
        if any(each.status is not Status.COLLECTED for each in readings.values()):
            continue
        platforms = (fabric.snapshot.devices[name].platform for fabric in reached.values())
        if selection.is_unused(name, table) and not any(selection.requires(each, table) for each in platforms):
            continue
        # A snapshot that does not list its missing commands is assumed to lack the same as the other.
        known = {when: set(each.without) for when, each in readings.items() if each.without is not None}
        always = set.intersection(*known.values()) if known else set()
        always = {command for command in always if not command.endswith(FAILED_MARK)}
        always = always.union(*known.values()) if _is_advisory(table) else always
        always |= _never_asked_helpers(name, reached, set().union(*known.values()), selection)
        if always:
            never_answered[table] = always
        for when, commands in known.items():
            if commands - always:
                unanswered[when][table] = {each.removesuffix(FAILED_MARK) for each in commands - always}
    return unanswered, never_answered


def _never_asked_helpers(name: str, reached: Mapping[str, Fabric], lacking: set[str], selection: Selection) -> set[str]:
    """Those of the lacking commands that are newer than one of the snapshots."""
    newer = {each.removesuffix(UNRECORDED_MARK) for each in lacking if each.endswith(UNRECORDED_MARK)}
    for state in (fabric.snapshot.devices[name] for fabric in reached.values() if lacking):
        newer |= selection.added_commands(state.platform) if is_from_earlier_release(state) else set()
    return {each for each in lacking if each.removesuffix(UNRECORDED_MARK) in newer}


def _partly_read(name: str, when: str, commands_of: Mapping[str, set[str]]) -> _Gap:
    reason = f"it did not answer {_quoted(set().union(*commands_of.values()))}"
    return _gap(name, _PARTLY_READ, when, reason, None, listing(commands_of, 3))


def _quoted(commands: Iterable[str]) -> str:
    return listing((f"'{command}'" for command in sorted(commands)), 6)


def _as_evidence(name: str, what: str, text: str, when: str) -> Evidence:
    return Evidence(name, what, text if when == BEFORE else None, None if when == BEFORE else text, compared=False)


def _gap(name: str, event: Event, when: str, reason: str, because: Reason | None = None, lacking: str = "") -> _Gap:
    """Waiting cannot fill a gap in the baseline."""
    what = f"{_TITLES[event].format(lacking=lacking)} {when}".strip()
    return _Gap(
        [subjects.device(name).fact(event.of(lacking, when, past=when == BEFORE))],
        f"{name} {what}: {reason}",
        because=because,
        unexplained=FindingClass.UNVERIFIED,
        items=[name],
        evidence=[_as_evidence(name, "reading", reason, when)],
        check=CHECK,
        batch=Batch("{devices} {gap}", "device").about(gap=what),
    )


def _with_titles(gaps: list[_Gap]) -> list[_Gap]:
    """A few gaps each give their reason. Many of one kind are one finding."""
    alike = Counter(gap.facts[0].what for gap in gaps)
    for gap in gaps:
        if alike[gap.facts[0].what] > MOST_NAMED or len(gaps) > 2 * MOST_NAMED:
            gap.title = gap.batch
    return gaps


def _summary(name: str, fabrics: Sequence[Fabric], *, has_gaps: bool) -> DeviceSummary:
    last = fabrics[-1]
    versions = [getattr(fabric.systems.get(name), "version", None) for fabric in fabrics]
    platform = next(fabric.snapshot.devices[name].platform for fabric in fabrics if name in fabric.snapshot.devices)
    summary = DeviceSummary(name, platform, "verified", versions[0], versions[1] if versions[1:] else None)
    if not last.snapshot.reached(name):
        return replace(summary, status="absent" if service(last, name) is Service.GONE else "unreachable")
    # A device that joined has no baseline, and needs none.
    joined = service(fabrics[0], name) in (Service.GONE, Service.UNSEEN)
    return replace(summary, status="partly verified") if has_gaps and not joined else summary
