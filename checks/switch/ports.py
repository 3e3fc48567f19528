"""The links of a bond, and the events on them that explain its state."""

from functools import lru_cache

from snapval.explain.reasons import Planned, Reason, all_of, any_of, device_did, happened
from snapval.fabric import Fabric, Subject, events, subjects
from snapval.fabric.events import Event
from snapval.state import BONDS

IDLE = Event("idle in its bond")


def members(fabric: Fabric, bond: Subject) -> list[Subject]:
    """Its ports at either end of the window. Not every platform names the bond in its members' own rows."""
    found = {port for side in (fabric, fabric.other) for port in side.beneath(bond)}
    for side in {fabric, fabric.other}:
        found.update(_members_by_bond(side).get(bond, ()))
    return sorted(found - {bond})


@lru_cache(maxsize=2)
def _members_by_bond(fabric: Fabric) -> dict[Subject, list[Subject]]:
    return {
        subjects.port(device, row.name): [subjects.port(device, name) for name in row.members]
        for device, row in fabric.snapshot.all_rows(BONDS)
    }


def ends(fabric: Fabric, bond: Subject) -> list[Subject]:
    """The bond, its members and the far ends of their cables."""
    return [*fabric.link(bond), *(end for member in members(fabric, bond) for end in fabric.link(member))]


def went_down(fabric: Fabric, bond: Subject) -> Reason:
    """The bond itself went down, or every member that worked did."""
    working = [member for member in members(fabric, bond) if fabric.other is fabric or fabric.other.is_up(member)]
    lost = (happened(member, events.DOWN, IDLE, events.REMOVED) for member in working)
    return any_of(happened(bond, events.HELD, events.DOWN, events.REMOVED), all_of(lost))


def came_up(fabric: Fabric, bond: Subject) -> Reason:
    return happened([bond, *members(fabric, bond)], events.RELEASED, events.UP, IDLE.ended, events.ADDED)


def brought_up_as_planned(fabric: Fabric, bond: Subject) -> Reason:
    """The plan names this link or its switch. A plan that names only the host promises all of the host's links."""
    named = (Planned(end.fact(events.UP)) for end in ends(fabric, bond))
    return any_of(*named, device_did(bond.device, *events.ENTERED_SERVICE))
