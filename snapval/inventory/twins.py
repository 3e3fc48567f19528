"""Two names for one device, as a spreadsheet's fill-down makes them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from snapval.inventory.model import Device
from snapval.state import INTERFACES, SYSTEM, Snapshot
from snapval.words import listing


def twins_notes(devices: Iterable[Device]) -> Iterator[str]:
    """A note and no refusal: a gateway may tell devices apart by what an inventory does not show."""
    names = defaultdict(list)
    for each in devices:
        way_in = (each.host.lower(), each.port or 22, each.jump, each.ssh_config, each.username, each.key_file)
        names[way_in, each.platform].append(each.name)
    if twins := [name for alike in names.values() if len(alike) > 1 for name in alike]:
        yield f"{listing(twins)} share an address and a login, so one device was probably read under several names."


def answering_alike(snapshot: Snapshot) -> list[list[str]]:
    """By hostname and MAC addresses, since DNS or the SSH configuration can lead two addresses to one device."""
    macs = defaultdict(set)
    for name, interface in snapshot.all_rows(INTERFACES):
        macs[name].add(interface.mac)
    names = defaultdict(list)
    for name, system in snapshot.all_rows(SYSTEM):
        if system.hostname and any(macs[name]):
            names[system.hostname, frozenset(macs[name])].append(name)
    return [alike for alike in names.values() if len(alike) > 1]
