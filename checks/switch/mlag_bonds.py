"""For the MLAG check: each bond should be up on both members."""

from collections.abc import Iterator

from snapval.api import (
    Batch,
    Fabric,
    Fact,
    Observation,
    Planned,
    Reason,
    RowChange,
    Severity,
    Subject,
    Window,
    any_of,
    by_device,
    evidence,
    happened,
    subjects,
)
from snapval.checks.switch.mlag_agreement import NO_TWIN, known_difference
from snapval.checks.switch.mlag_peers import ALONE, STARTING, STOPPED, half, pairs
from snapval.checks.switch.ports import brought_up_as_planned, came_up, ends, members, went_down
from snapval.checks.switch.rows import about, altered, device_did, existence, over, put_right, text, words
from snapval.fabric import events
from snapval.state import MLAG_BONDS, MlagBond

_NOUN = "MLAG bond"
_SINGLE, _DOWN, _DUAL, _IN_CONFLICT = "mlag single", "mlag down", "mlag dual", "mlag conflict"
_CAME, _WENT = f"mlag {events.ADDED}", f"mlag {events.REMOVED}"


def _batch(template: str) -> Batch:
    return Batch(template, _NOUN, by_device)


def changes(window: Window) -> Iterator[Observation]:
    for change in window.changes(MLAG_BONDS):
        for observation in _changes(window.after, change):
            observation.table = MLAG_BONDS.name
            yield observation


def faults(fabric: Fabric) -> Iterator[Observation]:
    for device, rows in pairs(fabric).bonds.items():
        for row in rows.values():
            for observation in _faults(fabric, subjects.port(device, row.name), row):
                observation.table = MLAG_BONDS.name
                yield observation


def _changes(after: Fabric, change: RowChange[MlagBond]) -> Iterator[Observation]:
    row, fields = change.row, change.fields
    bond = subjects.port(change.device, row.name)
    named = words(bond.device, bond.name)
    if what := existence(change):
        severity = Severity.DEGRADED if change.before and row.state != "down" else Severity.NOTICE
        because = happened([bond, half(bond.device)], what)
        shown = [evidence(bond, "MLAG ID", *((row.mlag_id, None) if change.before else (None, row.mlag_id)))]
        yield about(
            bond, f"mlag {what}", _batch(f"{{what}} {{was}} {what}"), severity, because, words=named, evidence=shown
        )
    if "name" in fields:
        opening = f"The bond with MLAG ID {row.mlag_id} on {{devices}}"
        yield altered(bond, change, "name", opening, words=[*named, *words(bond.device, fields["name"].before)])
    if "state" in fields:
        yield _new_state(after, bond, row, fields["state"].before)
    for conflict in fields["conflicts"].removed if "conflicts" in fields else ():
        title = _batch(f"{{what}} {{is}} no longer in conflict: {text(conflict)}")
        yield put_right([bond.fact(f"{_IN_CONFLICT}: {conflict}")], title)
    if "held_down" in fields:
        yield _held(after, bond, row) if row.held_down else _released(after, bond)


def _faults(fabric: Fabric, bond: Subject, row: MlagBond) -> Iterator[Observation]:
    if row.state != "dual":
        yield (_single if row.state == "single" else _down)(fabric, bond, row)
    for conflict in row.conflicts:
        twins = _twin(fabric, bond, row)
        what = f"{_IN_CONFLICT}: {conflict}"
        title = _batch(f"{{what}} {{is}} in conflict: {text(conflict)}")
        because = any_of(known_difference(fabric, bond.device, conflict), happened(twins, what))
        yield about(bond, what, title, Severity.DEGRADED, because)
    if row.held_down:
        yield _held(fabric, bond, row)


def _twin(fabric: Fabric, bond: Subject, row: MlagBond) -> list[Subject]:
    """The other half, by its name at either end of the window."""
    sides = (pairs(fabric), pairs(fabric.other))
    found = (
        (peer, side.bonds.get(peer, {}).get(row.mlag_id)) for peer in sides[0].peer_of(bond.device) for side in sides
    )
    return list(dict.fromkeys(subjects.port(peer, twin.name) for peer, twin in found if twin))


def _twin_state(fabric: Fabric, bond: Subject, row: MlagBond) -> str | None:
    found = pairs(fabric)
    twins = (found.bonds.get(peer, {}).get(row.mlag_id) for peer in found.peer_of(bond.device))
    return next((twin.state for twin in twins if twin), None)


def _conflicts(bond: Subject, row: MlagBond) -> Reason:
    return happened(bond, *(f"{_IN_CONFLICT}: {conflict}" for conflict in row.conflicts))


def _new_state(after: Fabric, bond: Subject, row: MlagBond, old: str) -> Observation:
    peer = pairs(after).peer_of(bond.device)
    if row.state == "down":
        observation = _down(after, bond, row)
    # Not every platform sees the peer's leg, and then it says `dual` of a bond that is up on this member alone.
    elif row.state == "dual" and _twin_state(after, bond, row) != "down":
        because = any_of(
            came_up(after, bond) if old == "down" else None,
            over(half(bond.device).fact(ALONE)),
            device_did([bond.device, *peer], *events.ENTERED_SERVICE),
            happened(_twin(after, bond, row), _DUAL, _CAME),
        )
        observation = about(bond, _DUAL, _batch("{what} {is} up on both members"), because=because)
        observation.repairs = [bond.fact(_SINGLE), bond.fact(_DOWN)]
    else:
        observation = _single(after, bond, row)
        if old == "down":
            observation.because = came_up(after, bond)
            observation.harm_unless = brought_up_as_planned(after, bond)
    observation.evidence = [evidence(bond, "MLAG state", old, row.state)]
    return observation


def _single(fabric: Fabric, bond: Subject, row: MlagBond) -> Observation:
    twins, peer = _twin(fabric, bond, row), pairs(fabric).peer_of(bond.device)
    because = any_of(
        happened(twins, _DOWN, _WENT),
        happened(half(bond.device), ALONE),
        happened(map(half, peer), STARTING),
        _conflicts(bond, row),
        bond.fact(NO_TWIN),
        # A peer that gave its bonds has said what became of this one, whatever was done to the peer.
        device_did((each for each in peer if not fabric.has(each, MLAG_BONDS)), *events.LEFT_SERVICE),
        happened(twins, _SINGLE),
    )
    return about(bond, _SINGLE, _batch("{what} {is} single-homed"), Severity.DEGRADED, because)


def _down(fabric: Fabric, bond: Subject, row: MlagBond) -> Observation:
    twin = _twin_state(fabric, bond, row)
    unused = twin in ("down", None)
    because = any_of(
        went_down(fabric, bond),
        half(bond.device).fact(STARTING),
        _conflicts(bond, row),
        device_did(bond.device, events.DRAINED),
        any_of(bond.fact(_CAME), device_did(bond.device, events.JOINED)) if unused else None,
    )
    title = _batch("{what} {is} down" if unused else "{what} {is} down, and up on the peer alone")
    was_used = pairs(fabric.other).bonds.get(bond.device, {}).get(row.mlag_id, row).state != "down"
    severity = Severity.OUTAGE if twin == "down" and was_used else Severity.DEGRADED
    return about(bond, _DOWN, title, severity, because, only_if_new=unused)


def _with_members(fabric: Fabric, bond: Subject, what: str) -> list[Fact]:
    return [port.fact(what) for port in (bond, *members(fabric, bond))]


def _held(fabric: Fabric, bond: Subject, row: MlagBond) -> Observation:
    member, link = half(bond.device), pairs(fabric).peer_link(bond.device)
    own_doing = device_did(bond.device, events.DRAINED, events.ISOLATED)
    cut_as_planned = (Planned(end.fact(events.DOWN)) for end in (ends(fabric, link) if link else ()))
    observation = about(
        bond,
        events.HELD,
        _batch(f"{{what}} {{is}} held down: {text(row.held_down)}"),
        Severity.DEGRADED,
        any_of(happened(member, STARTING, STOPPED), _conflicts(bond, row), own_doing, member.fact(ALONE)),
        # With the peer taken out, this member is the one that must go on working.
        harm_unless=any_of(own_doing, *cut_as_planned),
    )
    observation.facts = _with_members(fabric, bond, events.HELD)
    return observation


def _released(after: Fabric, bond: Subject) -> Observation:
    member = half(bond.device)
    because = any_of(
        over(member.fact(STARTING)), over(member.fact(ALONE)), device_did(bond.device, *events.ENTERED_SERVICE)
    )
    observation = put_right([bond.fact(events.HELD)], _batch("{what} {is} no longer held down"), because)
    observation.facts = _with_members(after, bond, events.RELEASED)
    return observation
