"""Running the probes, after the tables that say what they stand for have been read."""

from collections.abc import Collection
from dataclasses import replace as with_fields

from msgspec.structs import replace

from snapval.collect.collector import Collector
from snapval.fabric import Fabric
from snapval.inventory import Inventory
from snapval.platforms.linux.ping import AT_ONCE
from snapval.probes import sending
from snapval.probes.expansion import expand
from snapval.state import PINGS, Ping, Reading, Snapshot, Status
from snapval.state.probes import Sent


def with_probes(
    snapshot: Snapshot,
    collector: Collector,
    inventory: Inventory,
    baseline: Snapshot | None = None,
    only: Collection[str] | None = None,
) -> Snapshot:
    """The snapshot with what the probes found. With `only`, just those devices send."""
    return with_pings(snapshot, collector, inventory, pings_due(snapshot, inventory, baseline, only))


def pings_due(
    snapshot: Snapshot, inventory: Inventory, baseline: Snapshot | None, only: Collection[str] | None = None
) -> dict[str, list[Ping]]:
    """By the device that sends them."""
    if not inventory.probes:
        return {}
    # Only a first snapshot can show that a probe is mistaken. Later, the work may have taken its devices away.
    found = expand(Fabric(snapshot), inventory, strict=baseline is None and only is None and not inventory.left_out)
    names = [
        each.name for each in inventory.devices if snapshot.reached(each.name) and (only is None or each.name in only)
    ]
    pings: dict[str, list[Ping]] = {name: [] for name in names}
    for name, ping in pings_as_at(baseline, found) if baseline else found:
        if name in pings and ping.probe in inventory.probes:
            pings[name].append(ping)
    return pings


def with_pings(
    snapshot: Snapshot, collector: Collector, inventory: Inventory, pings: dict[str, list[Ping]]
) -> Snapshot:
    if not pings:
        return snapshot
    readers = {}
    for position, device in enumerate(each for each in inventory.devices if pings.get(each.name)):
        own = pings[device.name]
        # Each begins elsewhere in its list, or all spines would ping the same leaf at once.
        start = position * AT_ONCE % len(own)
        patient = replace(device, timeout=device.timeout + len(own) * sending.SECONDS_FOR_A_PING)
        readers[patient] = (sending.reader(device, own[start:] + own[:start]),)
    # One that has nothing to send now may have later, which must not read as a table that it lacked.
    idle = {name: snapshot.devices[name] for name in pings if not pings[name]}
    empty = {PINGS.name: Reading(Status.COLLECTED)}
    snapshot = snapshot.updated(
        {name: with_fields(state, readings={**state.readings, **empty}) for name, state in idle.items()}
    )
    return collector.add(snapshot, readers, activity="Probing")


def pings_as_at(baseline: Snapshot, now: list[Sent]) -> list[Sent]:
    """The pings of the baseline, even to a device that has gone, and new ones only for devices that had none."""
    old = [(name, ping) for name, ping in baseline.all_rows(PINGS) if ping.sent or not _has_no_target(ping)]
    known = {(ping.probe, end) for name, ping in old for end in (name, ping.peer)}
    senders = {(ping.probe, name) for name, ping in old}

    def is_new(name: str, ping: Ping) -> bool:
        ends = ((ping.probe, end) for end in (name, ping.peer) if end)
        return not known.issuperset(ends) or (ping.kind != "link" and (ping.probe, name) not in senders)

    again = [(name, replace(ping, sent=0, received=0, first_hop="", error="")) for name, ping in old]
    return again + [sent for sent in now if is_new(*sent)]


def _has_no_target(ping: Ping) -> bool:
    return ping.target == ping.peer or (ping.kind == "pair" and not ping.peer)
