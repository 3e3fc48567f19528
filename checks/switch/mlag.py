"""MLAG pairs, as each member sees its own."""

from collections.abc import Iterator

from snapval.api import (
    Batch,
    Check,
    Fabric,
    Observation,
    RowChange,
    Rule,
    Severity,
    Subject,
    Window,
    all_of,
    any_of,
    evidence,
    happened,
)
from snapval.checks.switch import mlag_agreement, mlag_bonds, mlag_ports
from snapval.checks.switch.mlag_peers import ALONE, STARTING, STOPPED, half, pairs
from snapval.checks.switch.ports import came_up, went_down
from snapval.checks.switch.rows import about, altered, device_did, existence, over, put_right, text, words
from snapval.fabric import events
from snapval.fabric.events import ADDED, REMOVED, TO_BE_UPGRADED
from snapval.state import BONDS, INTERFACES, MLAG, MLAG_BONDS, VLANS, MlagPair, Status

_NO_BACKUP = "without a backup path"
_GONE = (*events.LEFT_SERVICE, events.REMOVED)
_WORDS = ("mlag", "clag", "vpc")
_ROLES = Batch("The MLAG role of {devices} changed")
_SETTINGS = {
    "system_mac": "system MAC",
    "priority": "priority",
    "peer_link": "peer link",
    "backup_address": "backup address",
    "anycast_vtep": "anycast VTEP",
}


class Mlag(Check):
    """An MLAG or vPC pair changed, lost its peer or backup path, or has a bond that is single, in conflict or held
    down; or its members differ in version, system MAC, anycast VTEP, bonds, MTUs or VLAN interfaces."""

    tables = (MLAG, MLAG_BONDS, BONDS, VLANS, INTERFACES)
    covers = {
        MLAG: (
            ADDED,
            REMOVED,
            "system_mac",
            "role",
            "peer_alive",
            "starting",
            "priority",
            "peer_link",
            "backup_address",
            "backup_active",
            "anycast_vtep",
            "conflicts",
        ),
        MLAG_BONDS: (ADDED, REMOVED, "name", "state", "conflicts", "held_down"),
    }
    rules = (
        Rule(
            MLAG,
            "problems",
            lambda change: Severity.DEGRADED if change.added else Severity.NOTICE,
            title="What MLAG reports as wrong on {devices} changed from {old} to {new}",
        ),
    )

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(MLAG):
            if what := existence(change):
                yield _came_or_went(window.after, change.device, what)
            else:
                yield from _settings(window.after, change)
                yield from _states(window.after, change)
        yield from mlag_bonds.changes(window)
        yield from mlag_ports.changes(window)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for name in fabric.snapshot.devices:
            if (reading := fabric.snapshot.reading(name, MLAG)).status is Status.STOPPED:
                shown = [evidence(name, "answer", None, reading.reason)]
                yield about(half(name), STOPPED, f"MLAG has stopped on {name}", Severity.DEGRADED, evidence=shown)
        for name, row in pairs(fabric).rows.items():
            if not row.peer_alive:
                yield _alone(fabric, name)
            if row.starting:
                yield about(half(name), STARTING, f"{name} is still in its MLAG init-delay", Severity.DEGRADED)
            if row.backup_active is False:
                yield _no_backup(fabric, name, row)
            yield from (_conflict(fabric, name, conflict) for conflict in row.conflicts)
        yield from mlag_bonds.faults(fabric)
        yield from mlag_agreement.faults(fabric)


def _came_or_went(after: Fabric, name: str, what: str) -> Observation:
    title = f"{name} {'joined an' if what == events.ADDED else 'left its'} MLAG pair"
    because = device_did(pairs(after).peer_of(name), events.JOINED if what == events.ADDED else events.REMOVED)
    return about(half(name), what, title, Severity.DEGRADED, because, words=words(name, *_WORDS))


def _settings(after: Fabric, change: RowChange[MlagPair]) -> Iterator[Observation]:
    name = change.device
    both = [name, *pairs(after).peer_of(name)]
    reasons = {
        # Some platforms derive it from a member's own MAC.
        "system_mac": device_did(both, events.REPLACED),
        # The way to upgrade a pair is to hand the primary role over by priority, and to restore that at the end.
        "priority": all_of([device_did(both, TO_BE_UPGRADED), device_did(both, "version")]),
    }
    for field, label in _SETTINGS.items():
        if difference := change.fields.get(field):
            values = (difference.before, difference.after)
            named = ("priority", "clagd-priority") if field == "priority" else values
            opening = f"The MLAG {label} of {{devices}}"
            yield altered(half(name), change, field, opening, because=reasons.get(field), words=words(name, *named))
    if difference := change.fields.get("role"):
        halves = [half(each) for each in both]
        because = any_of(
            happened(halves, "priority", ALONE, over(half(name).fact(ALONE)).what, events.ADDED),
            device_did(both, events.RESTARTED, *events.LEFT_SERVICE, *events.ENTERED_SERVICE),
        )
        shown = [evidence(name, "role", difference.before, difference.after)]
        yield about(half(name), "role", _ROLES, because=because, evidence=shown)


def _states(after: Fabric, change: RowChange[MlagPair]) -> Iterator[Observation]:
    """A state that went wrong is one of the faults. Here is what came right, or is no longer said."""
    name, row, fields = change.device, change.row, change.fields
    member, peer, link = half(name), pairs(after).peer_of(name), pairs(after).peer_link(name)
    back = any_of(device_did([*peer, name], *events.ENTERED_SERVICE), came_up(after, link) if link else None)
    if "peer_alive" in fields and row.peer_alive:
        yield put_right([member.fact(ALONE)], Batch("The MLAG peer of {devices} is back"), back)
    if "starting" in fields and not row.starting:
        yield put_right([member.fact(STARTING)], Batch("The MLAG init-delay is over on {devices}"))
    if "backup_active" in fields and row.backup_active is not False:
        if fields["backup_active"].before is False and row.backup_active:
            because = any_of(member.fact("backup_address"), back, happened(_backup_ports(after, name), events.UP))
            yield put_right([member.fact(_NO_BACKUP)], Batch("The MLAG backup path of {devices} works"), because)
        else:
            opening = "Whether the MLAG backup path of {devices} works"
            yield altered(member, change, "backup_active", opening, because=member.fact("backup_address"))
    for conflict in fields["conflicts"].removed if "conflicts" in fields else ():
        title = Batch(f"MLAG on {{devices}} no longer reports a conflict: {text(conflict)}")
        yield put_right([member.fact(f"conflict: {conflict}")], title)


def _alone(fabric: Fabric, name: str) -> Observation:
    peer, link = pairs(fabric).peer_of(name), pairs(fabric).peer_link(name)
    halves = [half(each) for each in peer]
    because = any_of(
        device_did(peer, *_GONE),
        happened(halves, STOPPED, events.REMOVED),
        went_down(fabric, link) if link else None,
        happened(halves, ALONE),
        device_did(name, events.DRAINED),
    )
    return about(half(name), ALONE, f"{name} has lost its MLAG peer", Severity.DEGRADED, because)


def _backup_ports(fabric: Fabric, name: str) -> list[Subject]:
    """The two ports that have the pair's backup addresses."""
    found = pairs(fabric)
    ports = (
        fabric.directory.port_with(other, found.rows[one].backup_address)
        for peer in found.peer_of(name)
        for one, other in ((name, peer), (peer, name))
        if one in found.rows
    )
    return [port for port in ports if port]


def _no_backup(fabric: Fabric, name: str, row: MlagPair) -> Observation:
    member, peer = half(name), pairs(fabric).peer_of(name)
    halves = [half(each) for each in peer]
    because = any_of(
        happened(member, "backup_address", mlag_agreement.STRAY_BACKUP),
        # It often runs between loopbacks, and then needs the routing of both.
        device_did([*peer, name], *_GONE),
        happened(halves, STOPPED, STARTING, events.REMOVED),
        member.fact(STARTING),
        happened(_backup_ports(fabric, name), events.DOWN),
        happened(halves, _NO_BACKUP),
        None if peer else member.fact(ALONE),
    )
    where = f"at the backup address {row.backup_address}" if row.backup_address else "by any backup path"
    title = f"{name} cannot reach its MLAG peer {where}"
    return about(member, _NO_BACKUP, title, Severity.DEGRADED, because)


def _conflict(fabric: Fabric, name: str, conflict: str) -> Observation:
    title = Batch(f"MLAG on {{devices}} reports a conflict with the peer: {text(conflict)}")
    because = mlag_agreement.known_difference(fabric, name, conflict)
    return about(half(name), f"conflict: {conflict}", title, Severity.DEGRADED, because)
