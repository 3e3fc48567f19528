"""Finding inventory names that lead to the wrong device, through a typing mistake, DNS or the SSH configuration."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from snapval.fabric.directory import short_name
from snapval.state import BGP, IB_CHIPS, IB_PORTS, INTERFACES, LLDP, MLAG, SYSTEM, DeviceState, Snapshot
from snapval.words import listing


@dataclass(frozen=True)
class _Identity:
    hostname: str
    hardware: frozenset[str]
    """The best identifiers that the device gives: GUIDs, or else MAC addresses, serial number or router IDs."""
    details: tuple[frozenset[str], ...]
    """Serial number, router IDs and IP addresses. They tell apart virtual machines that were cloned from one image."""
    cabling: frozenset[object]

    @classmethod
    def of(cls, snapshot: Snapshot, name: str) -> "_Identity":
        system, interfaces = next(snapshot.rows(name, SYSTEM), None), list(snapshot.rows(name, INTERFACES))
        guids = _known(row.guid for row in snapshot.rows(name, IB_PORTS))
        guids |= _known(row.guid for row in snapshot.rows(name, IB_CHIPS))
        macs = _known(row.mac for row in interfaces) - {row.system_mac for row in snapshot.rows(name, MLAG)}
        serial = _known([system.serial] if system else [])
        router_ids = _known(row.local_router_id for row in snapshot.rows(name, BGP))
        return cls(
            short_name(system.hostname or "") if system else "",
            guids or macs or serial or router_ids,
            (serial, router_ids, _known(address for row in interfaces for address in row.addresses)),
            frozenset((row.port, row.neighbor_port, row.chassis_id) for row in snapshot.rows(name, LLDP)),
        )

    @property
    def key(self) -> tuple[str, frozenset[str]]:
        return self.hostname, self.hardware

    def is_called(self, name: str) -> bool:
        return self.hostname == short_name(name)

    def matches(self, other: "_Identity") -> bool:
        differs = any(own and its and own != its for own, its in zip(self.details, other.details, strict=True))
        cabled_apart = self.cabling and other.cabling and self.cabling.isdisjoint(other.cabling)
        return self.key == other.key and not differs and not cabled_apart


def without_wrong_devices(snapshot: Snapshot, baseline: Snapshot | None = None) -> Snapshot:
    """A name that led to another device becomes unreachable, because its own device was not read."""
    wrong = wrong_devices(snapshot, baseline)
    return snapshot.updated({name: DeviceState(snapshot.devices[name].platform, why) for name, why in wrong.items()})


def wrong_devices(snapshot: Snapshot, baseline: Snapshot | None = None) -> dict[str, str]:
    """The names that led to another device, each with the reason."""
    now, wrong = _identities(snapshot), {}
    earlier = _identities(baseline) if baseline else {}
    confirmed = set()
    for name, owners in _matches(now, earlier):
        if name in owners:
            confirmed.add(name)
        else:
            wrong[name] = f"it leads to the device that was {listing(owners)} at the baseline"
    rest = {name: identity for name, identity in now.items() if name not in wrong}
    for name, names in _matches(rest, rest):
        owners = [each for each in names if each in confirmed or now[each].is_called(each)]
        if (others := set(names) - {name}) and owners != [name]:
            wrong[name] = f"it leads to the same device as {listing(others)}"
    return dict(_misnamed(snapshot.devices, now, earlier)) | wrong


def _misnamed(
    names: Iterable[str], now: Mapping[str, _Identity], earlier: Mapping[str, _Identity]
) -> Iterator[tuple[str, str]]:
    """Names whose device has the hostname of another entry, as when two addresses are swapped from the start."""
    # A hostname that its own entry also has is a default or a duplicate, and says nothing.
    unclaimed = set(map(short_name, names)) - {now[name].hostname for name in now if now[name].is_called(name)}
    for name, identity in now.items():
        renamed = name in earlier and earlier[name].hardware == identity.hardware
        if identity.hostname in unclaimed and not renamed:
            yield name, f"it leads to the device whose hostname is {identity.hostname}"


def is_another_device(one: Snapshot, other: Snapshot, name: str) -> bool:
    """Whether two readings of a name contradict each other in hostname or serial number."""
    first, second = _Identity.of(one, name), _Identity.of(other, name)
    pairs = ((first.hostname, second.hostname), (first.details[0], second.details[0]))
    return any(own and its and own != its for own, its in pairs)


def _identities(snapshot: Snapshot) -> dict[str, _Identity]:
    return {name: identity for name in snapshot.devices if (identity := _Identity.of(snapshot, name)).hardware}


def _matches(these: Mapping[str, _Identity], those: Mapping[str, _Identity]) -> Iterator[tuple[str, list[str]]]:
    by_key = defaultdict(list)
    for name, identity in those.items():
        by_key[identity.key].append(name)
    for name, identity in these.items():
        if matching := [each for each in by_key[identity.key] if identity.matches(those[each])]:
            yield name, matching


def _known(identifiers: Iterable[str | None]) -> frozenset[str]:
    """Without those that are missing or all zeros."""
    return frozenset(each for each in identifiers if each and each.strip("0x:."))
