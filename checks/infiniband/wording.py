"""How the InfiniBand checks name a link and state what happened to it."""

from snapval.fabric import Fabric, Fact, Subject, subjects
from snapval.fabric.events import Event
from snapval.fabric.infiniband.topology import Link
from snapval.state import IB_PORTS, IB_SWITCH_PORTS

STUCK, CUT_OFF = Event("stuck"), Event("cut off")


def ends(link: Link) -> str:
    return " - ".join(map(str, link))


def link_name(link: Link) -> str:
    return f"{'Link' if link[1:] else 'Port'} {ends(link)}"


def link_facts(link: Link, what: Event) -> list[Fact]:
    return [end.fact(what) for end in link]


def devices_of(link: Link) -> list[Subject]:
    return [subjects.device(end.device) for end in link]


def own_table(fabric: Fabric, device: str) -> str:
    """The table that tells whether a fault on an inventory device is new, as the device need not be discovered."""
    if not fabric.in_inventory(device):
        return ""
    return (IB_SWITCH_PORTS if device in fabric.infiniband.switches else IB_PORTS).name
