"""Which two switches are an MLAG pair, even if they disagree on the settings that should say so."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from snapval.checks.switch.ports import members
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import Event
from snapval.state import MLAG, MLAG_BONDS, MlagBond, MlagPair

ALONE, STARTING, SKEWED = Event("alone"), Event("starting"), Event("skewed")
"""Of a member: it has lost its peer; it is in its init-delay; it runs another version than its peer."""
BOND_ADDED, BOND_REMOVED = Event("mlag added"), Event("mlag removed")


def half(device: str) -> Subject:
    """A device as a member of its pair."""
    return Subject("mlag", device)


class Pairs:
    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self.rows: dict[str, MlagPair] = dict(fabric.snapshot.all_rows(MLAG))
        self._known = dict(fabric.other.snapshot.all_rows(MLAG)) | self.rows

    def peer_of(self, device: str) -> list[str]:
        """Its peer, or an empty list if that is not known."""
        return [self._peers[device]] if device in self._peers else []

    def each(self) -> Iterator[tuple[str, str]]:
        """The pairs of which both members were read, each once."""
        for one, other in self._peers.items():
            if one < other and one in self.rows and other in self.rows:
                yield one, other

    def peer_link(self, device: str) -> Subject | None:
        name = self._known[device].peer_link if device in self._known else None
        return subjects.port(device, name) if name else None

    @cached_property
    def bonds(self) -> dict[str, dict[int, MlagBond]]:
        """Only of the devices that gave the table."""
        snapshot = self._fabric.snapshot
        return {
            device: {row.mlag_id: row for row in snapshot.rows(device, MLAG_BONDS)}
            for device in snapshot.holders(MLAG_BONDS)
        }

    def twin_bonds(self) -> Iterator[tuple[Subject, Subject]]:
        """The two halves of each MLAG bond that both members have."""
        for one, other in self.each():
            theirs = self.bonds.get(other, {})
            for number, row in self.bonds.get(one, {}).items():
                if number in theirs:
                    yield subjects.port(one, row.name), subjects.port(other, theirs[number].name)

    @cached_property
    def _peers(self) -> dict[str, str]:
        """The best evidence first. All pairs may share a system MAC, so it counts only if just two have it."""
        peers: dict[str, str] = {}
        for group in (
            *self._by_cable(),
            *self._sharing("system_mac"),
            *self._sharing("anycast_vtep"),
            *self._fabric.vtep_owners.values(),
            *self._by_backup_address(),
        ):
            if len(group) == 2 and peers.keys().isdisjoint(group):
                one, other = group
                peers |= {one: other, other: one}
        return peers

    def _by_cable(self) -> Iterator[set[str]]:
        cables = self._fabric.cables
        for device in self._known:
            if link := self.peer_link(device):
                ports = (link, *members(self._fabric, link))
                yield {device, *(cables[port].device for port in ports if port in cables)}

    def _sharing(self, field: str) -> list[set[str]]:
        groups = defaultdict(set)
        for side in (self._fabric.other, self._fabric):
            for device, row in side.snapshot.all_rows(MLAG):
                if value := getattr(row, field):
                    groups[value].add(device)
        return list(groups.values())

    def _by_backup_address(self) -> Iterator[set[str]]:
        for device, row in self._known.items():
            if (owner := self._fabric.directory.owner(row.backup_address or "")) in self._known:
                yield {device, str(owner)}


@lru_cache(maxsize=2)
def pairs(fabric: Fabric) -> Pairs:
    return Pairs(fabric)
