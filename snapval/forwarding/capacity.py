"""How much a switch can send towards the rest of the fabric."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.tiers import tiers
from snapval.forwarding.model import Forwarding
from snapval.forwarding.services import services
from snapval.forwarding.steps import Fate
from snapval.state import BONDS


class Uplink(NamedTuple):
    neighbor: str
    speed: int | None
    """Mbit/s."""
    families: frozenset[str]
    """The address families whose routes use it."""


Uplinks = dict[Subject, Uplink]


@lru_cache(maxsize=2)
def uplinks_in_use(fabric: Fabric) -> dict[str, Uplinks]:
    """For each device, the ports to a higher tier that its routes use for any service. A link that is up and carries
    nothing is no capacity.
    """
    model, tier, wanted = Forwarding.of(fabric), tiers(fabric), services(fabric)
    found: dict[str, Uplinks] = {}
    for device in fabric.snapshot.devices:
        carried: dict[tuple[str, str], int] = defaultdict(int)
        for entry in (each for router in model.tables.routers(device) for each in model.tables.own_entries(router)):
            for step in entry.steps if entry.exact and not entry.steps[0].tunnel else ():
                if step.port and step.fate is not Fate.DROPPED and tier.get(step.peer, -1) > tier[device]:
                    carried[step.port, step.peer] |= entry.destinations
        for (name, neighbor), destinations in carried.items():
            port, of_family = subjects.port(device, name), model.destinations.of_family
            if families := frozenset(family for family in of_family if destinations & wanted & of_family[family]):
                found.setdefault(device, {})[port] = Uplink(neighbor, _speed(fabric, port), families)
    return found


def for_family(uplinks: Uplinks, family: str) -> Uplinks:
    return {port: uplink for port, uplink in uplinks.items() if family in uplink.families}


def megabits(uplinks: Uplinks) -> int | None:
    """None if any speed is not known."""
    speeds = [uplink.speed for uplink in uplinks.values()]
    return sum(filter(None, speeds)) if all(speeds) else None


def share_text(left: Uplinks, whole: Uplinks) -> str:
    """`100 of 200 Gb/s`, or `1 of 2 uplinks` where speeds are not known."""
    now, before = megabits(left), megabits(whole)
    if now is None or before is None:
        return f"{len(left)} of {len(whole)} uplinks"
    return f"{now / 1000:,g} of {before / 1000:,g} Gb/s"


def idle_members(fabric: Fabric, device: str) -> set[str]:
    """The ports that their bond does not use, such as those that LACP left out."""
    return {name for bond in fabric.snapshot.rows(device, BONDS) for name in bond.members if name not in bond.active}


def _speed(fabric: Fabric, port: Subject) -> int | None:
    # A baseline from before bonds were read counts their idle members, and so must the other side.
    idle = idle_members(fabric, port.device) if fabric.other.has(port.device, BONDS) else set()
    members = (fabric.interfaces[each] for each in fabric.beneath(port) if each.name not in idle)
    own = fabric.interfaces[port].speed if port in fabric.interfaces else None
    return sum(row.speed or 0 for row in members if row.oper == "up") or own
