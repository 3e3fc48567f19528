"""For the MLAG check: each bond should be up on both members."""

from collections.abc import Iterator

from snapval.checks.switch.mlag_agreement import NO_TWIN, known_difference
from snapval.checks.switch.mlag_peers import ALONE, BOND_ADDED, BOND_REMOVED, STARTING, half, pairs
from snapval.checks.switch.ports import brought_up_as_planned, came_up, ends, members, went_down
from snapval.compare import RowChange
from snapval.explain import Batch, FieldChange, Observation, Rule, Window, evidence
from snapval.explain.batch import by_device
from snapval.explain.observation import observed, resolved
from snapval.explain.reasons import Planned, Reason, any_of, device_did, happened
from snapval.fabric import Fabric, Fact, Subject, events, subjects
from snapval.fabric.events import Event
from snapval.result import Severity
from snapval.state import MLAG_BONDS, MlagBond

_SINGLE, _DOWN, _DUAL = Event("mlag single"), Event("mlag down"), Event("mlag dual")
_CONFLICT = Event("mlag conflict:")
_RENAMED = Batch("The bond with MLAG ID {id} on {devices} changed from {old} to {new}")


def _batch(template: str) -> Batch:
    return Batch(template, MLAG_BONDS.noun, by_device)


def _with_its_port_or_pair(change: FieldChange[MlagBond]) -> Reason:
    return happened([change.subject, half(change.subject.device)], events.ADDED if change.after else events.REMOVED)


RULES = (
    Rule(MLAG_BONDS, events.ADDED, event=BOND_ADDED, because=_with_its_port_or_pair),
    Rule(
        MLAG_BONDS,
        events.REMOVED,
        lambda change: Severity.NOTICE if change.row.state == "down" else Severity.DEGRADED,
        event=BOND_REMOVED,
        because=_with_its_port_or_pair,
    ),
    Rule(
        MLAG_BONDS,
        "name",
        title=lambda change: _RENAMED.about(id=change.row.mlag_id, old=change.before, new=change.after),
        words=lambda change: (change.before, change.after),
    ),
)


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
    if "state" in fields:
        yield _new_state(after, bond, row, fields["state"].before)
    for conflict in fields["conflicts"].removed if "conflicts" in fields else ():
        title = _batch("{what} {is} no longer in conflict: {conflict}").about(conflict=conflict)
        yield resolved(bond, _CONFLICT.of(conflict), title)
    if "held_down" in fields:
        yield _held(after, bond, row) if row.held_down else _released(after, bond)


def _faults(fabric: Fabric, bond: Subject, row: MlagBond) -> Iterator[Observation]:
    if row.state != "dual":
        yield (_single if row.state == "single" else _down)(fabric, bond, row)
    for conflict in row.conflicts:
        what, twins = _CONFLICT.of(conflict), _twin(fabric, bond, row)
        title = _batch("{what} {is} in conflict: {conflict}").about(conflict=conflict)
        because = any_of(known_difference(fabric, bond.device, conflict), happened(twins, what))
        yield observed(bond, what, title, Severity.DEGRADED, because)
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
    return happened(bond, *map(_CONFLICT.of, row.conflicts))


def _new_state(after: Fabric, bond: Subject, row: MlagBond, old: str) -> Observation:
    peer = pairs(after).peer_of(bond.device)
    if row.state == "down":
        observation = _down(after, bond, row)
    # A platform that cannot see the peer's half says `dual` also if the bond is up on this member alone.
    elif row.state == "dual" and _twin_state(after, bond, row) != "down":
        because = any_of(
            came_up(after, bond) if old == "down" else None,
            half(bond.device).fact(ALONE.ended),
            device_did([bond.device, *peer], *events.ENTERED_SERVICE),
            happened(_twin(after, bond, row), _DUAL, BOND_ADDED),
        )
        observation = observed(bond, _DUAL, _batch("{what} {is} up on both members"), because=because)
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
        happened(twins, _DOWN, BOND_REMOVED),
        happened(half(bond.device), ALONE),
        happened(map(half, peer), STARTING),
        _conflicts(bond, row),
        bond.fact(NO_TWIN),
        # If the peer's bonds were read, only the state of the twin explains this.
        device_did((each for each in peer if not fabric.has(each, MLAG_BONDS)), *events.LEFT_SERVICE),
        happened(twins, _SINGLE),
    )
    return observed(bond, _SINGLE, _batch("{what} {is} single-homed"), Severity.DEGRADED, because)


def _down(fabric: Fabric, bond: Subject, row: MlagBond) -> Observation:
    twin = _twin_state(fabric, bond, row)
    unused = twin in ("down", None)
    because = any_of(
        went_down(fabric, bond),
        half(bond.device).fact(STARTING),
        _conflicts(bond, row),
        device_did(bond.device, events.DRAINED),
        any_of(bond.fact(BOND_ADDED), device_did(bond.device, events.JOINED)) if unused else None,
    )
    title = _batch("{what} {is} down" if unused else "{what} {is} down, and up on the peer alone")
    was_used = pairs(fabric.other).bonds.get(bond.device, {}).get(row.mlag_id, row).state != "down"
    severity = Severity.OUTAGE if twin == "down" and was_used else Severity.DEGRADED
    return observed(bond, _DOWN, title, severity, because, only_if_new=unused)


def _with_members(fabric: Fabric, bond: Subject, what: Event) -> list[Fact]:
    return [port.fact(what) for port in (bond, *members(fabric, bond))]


def _held(fabric: Fabric, bond: Subject, row: MlagBond) -> Observation:
    member, link = half(bond.device), pairs(fabric).peer_link(bond.device)
    own_doing = device_did(bond.device, events.DRAINED, events.ISOLATED)
    cut_as_planned = (Planned(end.fact(events.DOWN)) for end in (ends(fabric, link) if link else ()))
    observation = observed(
        bond,
        events.HELD,
        _batch("{what} {is} held down: {reasons}").about(reasons=", ".join(row.held_down)),
        Severity.DEGRADED,
        any_of(happened(member, STARTING, events.STOPPED), _conflicts(bond, row), own_doing, member.fact(ALONE)),
        # Draining the peer does not excuse it: this member must then carry the traffic.
        harm_unless=any_of(own_doing, *cut_as_planned),
    )
    observation.facts = _with_members(fabric, bond, events.HELD)
    return observation


def _released(after: Fabric, bond: Subject) -> Observation:
    recovered = happened(half(bond.device), STARTING.ended, ALONE.ended)
    because = any_of(recovered, device_did(bond.device, *events.ENTERED_SERVICE))
    observation = resolved(bond, events.HELD, _batch("{what} {is} no longer held down"), because)
    observation.facts = _with_members(after, bond, events.RELEASED)
    return observation
