"""Bonds, and which of their members carry traffic."""

from collections.abc import Iterator

from snapval.api import (
    Batch,
    Check,
    Fabric,
    Observation,
    RowChange,
    Severity,
    Subject,
    Window,
    all_of,
    any_of,
    by_device,
    happened,
    subjects,
)
from snapval.checks.switch.ports import ACTIVE, IDLE
from snapval.checks.switch.rows import about, altered, device_did, existence, put_right, words
from snapval.fabric import events
from snapval.fabric.events import ADDED, REMOVED
from snapval.state import BONDS, Bond

_STANDBY_MODE = "active-backup"

_EXISTENCE = {what: Batch(f"{{what}} {{was}} {what}", "bond", by_device) for what in (events.ADDED, events.REMOVED)}
_NO_LINK = Batch("{what} {is} without a link", "bond member")
"""One finding for the fabric, as a single snapshot cannot tell which two dark ports are one cable."""
_LEFT_OUT = Batch("{what} {is} up but left out of the bond: check LACP and the cabling", "bond member", by_device)
_UNUSED = Batch("{what} {is} not carrying traffic", "bond member", by_device)
_STANDING_BY = Batch("{what} went to standby", "bond member", by_device)
_CARRYING = Batch("{what} began to carry traffic", "bond member", by_device)


class Bonds(Check):
    """A bond came, went or changed its mode or members, or a member has no link or is left out by LACP."""

    tables = (BONDS,)
    covers = {BONDS: (ADDED, REMOVED, "mode", "members", "active")}

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(BONDS):
            bond = subjects.port(change.device, change.row.name)
            named = words(bond.device, bond.name)
            if what := existence(change):
                severity = Severity.DEGRADED if change.before and change.before.active else Severity.NOTICE
                yield about(bond, f"bond {what}", _EXISTENCE[what], severity, bond.fact(what), words=named)
            if "mode" in change.fields:
                yield altered(bond, change, "mode", "The mode of {what}", "bond", Severity.DEGRADED, words=named)
            if difference := change.fields.get("members"):
                moved = [subjects.port(bond.device, name) for name in (*difference.added, *difference.removed)]
                yield altered(
                    bond,
                    change,
                    "members",
                    "The members of {what}",
                    "bond",
                    Severity.DEGRADED if difference.removed else Severity.NOTICE,
                    all_of(happened(port, "master", events.ADDED, events.REMOVED) for port in moved),
                    words=[*named, *words(bond.device, *(port.name for port in moved))],
                )
            if "active" in change.fields:
                yield from _activity(window.after, bond, change)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for device, row in fabric.snapshot.all_rows(BONDS):
            for name in row.members:
                member = subjects.port(device, name)
                if name not in row.active and not _stands_by(fabric, row, member):
                    yield _idle(fabric, row, member)


def _stands_by(fabric: Fabric, row: Bond, member: Subject) -> bool:
    return row.mode == _STANDBY_MODE and bool(row.active) and fabric.is_up(member) is not False


def _activity(after: Fabric, bond: Subject, change: RowChange[Bond]) -> Iterator[Observation]:
    row, difference = change.row, change.fields["active"]
    regrouped = change.fields.get("members")
    # A member that joined or left has said all by that.
    told = {*regrouped.added, *regrouped.removed} if regrouped else set()
    siblings = [subjects.port(bond.device, name) for name in row.members]
    # Only one member of such a bond works at a time, and which one depends on whose link came up first.
    swapped = (
        any_of(
            happened(siblings, events.DOWN, events.UP, events.BOUNCED),
            device_did(bond.device, events.RESTARTED),
        )
        if row.mode == _STANDBY_MODE
        else None
    )
    for member in (subjects.port(bond.device, name) for name in difference.removed if name not in told):
        if _stands_by(after, row, member):
            yield about(member, "standing by", _STANDING_BY, because=swapped)
        else:
            yield _idle(after, row, member)
    for member in (subjects.port(bond.device, name) for name in difference.added if name not in told):
        link = after.link(member)
        because = any_of(
            happened([*link, bond], events.RELEASED, events.UP),
            device_did((end.device for end in link), events.RETURNED),
            happened(link[1:], ACTIVE),
            swapped,
            happened(siblings, "standing by"),
        )
        yield put_right([member.fact(IDLE)], _CARRYING, because)


def _idle(fabric: Fabric, row: Bond, member: Subject) -> Observation:
    bond, link = subjects.port(member.device, row.name), fabric.link(member)
    lit = fabric.is_up(member)
    shut = any(end in fabric.interfaces and fabric.interfaces[end].admin == "down" for end in (*link, bond))
    unused = not row.active and not lit
    return about(
        member,
        IDLE,
        _LEFT_OUT if lit else _NO_LINK if lit is False else _UNUSED,
        Severity.DEGRADED,
        any_of(
            happened([*link, bond], events.HELD, events.DOWN),
            device_did((end.device for end in link), events.DRAINED),
            device_did(member.device, events.JOINED) if unused or shut else None,
            bond.fact("bond added") if unused else None,
            happened(bond, "mode"),
            happened(link[1:], IDLE),
        ),
        only_if_new=unused or shut,
    )
