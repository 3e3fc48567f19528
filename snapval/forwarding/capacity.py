"""How much a switch can send towards the rest of the fabric."""

from functools import lru_cache
from typing import NamedTuple

from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.tiers import tiers
from snapval.forwarding.model import Forwarding
from snapval.forwarding.services import services
from snapval.forwarding.steps import Fate


class Uplink(NamedTuple):
    neighbor: str
    speed: int | None
    """Mbit/s."""


Uplinks = dict[Subject, Uplink]


@lru_cache(maxsize=2)
def uplinks_in_use(fabric: Fabric) -> dict[str, Uplinks]:
    """For each device, the ports to a higher tier that its routes use for any service. A link that is up and carries
    nothing is no capacity.
    """
    model, tier, wanted = Forwarding.of(fabric), tiers(fabric), services(fabric)
    found: dict[str, Uplinks] = {}
    for device in fabric.snapshot.devices:
        for router in model.tables.routers(device):
            uplinks = found.setdefault(device, {})
            direct = (each for each in model.tables.entries(router) if not each.steps[0].tunnel)
            for step in {
                step for entry in direct if entry.exact and entry.destinations & wanted for step in entry.steps
            }:
                if step.port and step.fate is not Fate.DROPPED and tier.get(step.peer, -1) > tier[device]:
                    port = subjects.port(device, step.port)
                    uplinks[port] = Uplink(step.peer, _speed(fabric, port))
    return found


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


def _speed(fabric: Fabric, port: Subject) -> int | None:
    members = (fabric.interfaces[each] for each in fabric.beneath(port))
    own = fabric.interfaces[port].speed if port in fabric.interfaces else None
    return sum(row.speed or 0 for row in members if row.oper == "up") or own
