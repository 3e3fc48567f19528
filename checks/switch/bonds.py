"""Bonds, and which of their members carry traffic."""

from collections.abc import Iterator

from snapval.checks.switch.mlag_peers import ALONE, half
from snapval.checks.switch.ports import IDLE, members
from snapval.compare import RowChange
from snapval.explain import Batch, Check, FieldChange, Observation, Rule, Window
from snapval.explain.batch import by_device
from snapval.explain.observation import observed, resolved
from snapval.explain.reasons import Planned, Reason, all_of, any_of, device_did, happened
from snapval.explain.rules import worse_if_less
from snapval.fabric import Fabric, Subject, events, subjects
from snapval.fabric.events import ADDED, REMOVED, Event, changed
from snapval.result import Severity
from snapval.state import BONDS, MLAG, Bond

Change = FieldChange[Bond]

_STANDBY_MODE = "active-backup"
_BOND_ADDED, _BOND_REMOVED, _ON_STANDBY = Event("bond added"), Event("bond removed"), Event("standing by")

_NO_LINK = Batch("{what} {is} without a link", "bond member")
"""One finding for the fabric, as a single snapshot cannot tell which two ports without a link are one cable."""
_LEFT_OUT = Batch("{what} {is} up but left out of the bond: check LACP and the cabling", "bond member", by_device)
_UNUSED = Batch("{what} {is} not carrying traffic", "bond member", by_device)
_STANDING_BY = Batch("{what} went to standby", "bond member", by_device)
_CARRYING = Batch("{what} began to carry traffic", "bond member", by_device)


def _moved(change: Change) -> list[Subject]:
    return [subjects.port(change.subject.device, name) for name in (*change.added, *change.removed)]


def _why_another_partner(change: Change) -> Reason:
    """The far end picks its system MAC when it starts, and a member of an MLAG pair also when it loses its peer."""
    links = [change.window.after.link(member) for member in members(change.window.after, change.subject)]
    far_ends = [end for link in links for end in link[1:]]
    devices = [end.device for end in far_ends]
    return any_of(
        happened((end for link in links for end in link), events.RECABLED, events.REPLACED),
        device_did(devices, events.RESTARTED, events.REPLACED, *events.LEFT_SERVICE, *events.ENTERED_SERVICE),
        happened(map(half, devices), changed(MLAG, "system_mac"), ALONE, ALONE.ended, ADDED, REMOVED),
        happened(far_ends, events.MAC, events.MASTER),
        # A host's reboot is planned as a bounce of its links.
        *(Planned(end.fact(events.BOUNCED)) for link in links for end in link),
        change.subject.fact(changed(BONDS, "mode")),
    )


def _lacp_is_or_was_down(change: Change) -> bool:
    return not all(row and row.active for row in (change.rows.before, change.rows.after))


class Bonds(Check):
    """A bond came, went or changed its mode, members or LACP partner, or a member has no link or is left out by
    LACP."""

    tables = (BONDS,)
    covers = {BONDS: ("active",)}
    rules = (
        Rule(BONDS, ADDED, event=_BOND_ADDED, because=ADDED),
        Rule(
            BONDS,
            REMOVED,
            lambda change: Severity.DEGRADED if change.row.active else Severity.NOTICE,
            event=_BOND_REMOVED,
            because=REMOVED,
        ),
        Rule(BONDS, "mode", Severity.DEGRADED),
        Rule(
            BONDS,
            "members",
            worse_if_less,
            because=lambda change: all_of(happened(port, events.MASTER, ADDED, REMOVED) for port in _moved(change)),
            words=lambda change: (change.row.name, *change.added, *change.removed),
        ),
        Rule(BONDS, "partner", label="The LACP partner", because=_why_another_partner, unless=_lacp_is_or_was_down),
    )

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(BONDS):
            if "active" in change.fields:
                yield from _activity(window.after, subjects.port(change.device, change.row.name), change)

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
    # A member that joined or left is reported by the rule for `members`.
    moved = {*regrouped.added, *regrouped.removed} if regrouped else set()
    siblings = [subjects.port(bond.device, name) for name in row.members]
    # Only one member of such a bond works at a time, and which one depends on whose link came up first.
    flapped = happened(siblings, events.DOWN, events.UP, events.BOUNCED)
    swapped = any_of(flapped, device_did(bond.device, events.RESTARTED)) if row.mode == _STANDBY_MODE else None
    for member in (subjects.port(bond.device, name) for name in difference.removed if name not in moved):
        if _stands_by(after, row, member):
            yield observed(member, _ON_STANDBY, _STANDING_BY, because=swapped)
        else:
            yield _idle(after, row, member)
    for member in (subjects.port(bond.device, name) for name in difference.added if name not in moved):
        link = after.link(member)
        because = any_of(
            happened([*link, bond], events.RELEASED, events.UP),
            device_did((end.device for end in link), events.RETURNED),
            happened(link[1:], IDLE.ended),
            swapped,
            happened(siblings, _ON_STANDBY),
        )
        yield resolved(member, IDLE, _CARRYING, because)


def _idle(fabric: Fabric, row: Bond, member: Subject) -> Observation:
    bond, link = subjects.port(member.device, row.name), fabric.link(member)
    up = fabric.is_up(member)
    shut = any(end in fabric.interfaces and fabric.interfaces[end].admin == "down" for end in (*link, bond))
    unused = not row.active and not up
    return observed(
        member,
        IDLE,
        _LEFT_OUT if up else _NO_LINK if up is False else _UNUSED,
        Severity.DEGRADED,
        any_of(
            happened([*link, bond], events.HELD, events.DOWN),
            device_did((end.device for end in link), events.DRAINED),
            device_did(member.device, events.JOINED) if unused or shut else None,
            bond.fact(_BOND_ADDED) if unused else None,
            bond.fact(changed(BONDS, "mode")),
            happened(link[1:], IDLE),
        ),
        only_if_new=unused or shut,
    )
