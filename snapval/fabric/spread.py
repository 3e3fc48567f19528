"""Which devices hold a route and through whom, and so where it comes from."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from snapval.fabric.fabric import Fabric
from snapval.fabric.hops import Held
from snapval.state.routing import EVPN


class HeldOnDemand(Mapping[str, Held]):
    """Computed per device on demand, since most changes touch few devices of a large fabric."""

    def __init__(self, devices: Collection[str], look: Callable[[str], Held]) -> None:
        self._devices, self._look = devices, look
        self._seen: dict[str, Held] = {}

    def __getitem__(self, device: str) -> Held:
        if (held := self._seen.get(device)) is None:
            if device not in self._devices:
                raise KeyError(device)
            held = self._seen[device] = self._look(device)
        return held

    def get(self, device: str, default: Any = None) -> Any:
        return self[device] if device in self._devices else default

    def __contains__(self, device: object) -> bool:
        return device in self._devices

    def __iter__(self) -> Iterator[str]:
        return iter(self._devices)

    def __len__(self) -> int:
        return len(self._devices)


@dataclass(frozen=True, eq=False)
class Spread:
    """Where a group of routes is at one end of the window."""

    fabric: Fabric
    held: Mapping[str, Held]
    """For every device whose table was read, also those that do not hold the routes."""
    originators: Sequence[str]
    is_relayed: Callable[[], bool] = lambda: True
    """Whether any device has the routes from a neighbour. Most of a tenant's are only reached through tunnels."""

    @cached_property
    def origins(self) -> list[str]:
        """The devices that originate the routes or, if none does, the nodes from which they enter the inventory."""
        if self.originators:
            return list(self.originators)
        sources = sorted(node for node in self.receivers if not self.held.get(node))
        # A spine that was not read may only be passing on what a leaf gave it.
        return [node for node in sources if node in self.held or not self.feeders(node)] or sources

    @cached_property
    def holders(self) -> list[str]:
        return [device for device, held in self.held.items() if held]

    @cached_property
    def receivers(self) -> dict[str, list[str]]:
        """For each node, the devices that have the routes from it."""
        receivers = defaultdict(list)
        for device, held in self.held.items() if self.is_relayed() else ():
            for node in dict.fromkeys(held.via):
                receivers[node].append(device)
        return dict(receivers)

    def feeders(self, node: str) -> list[str]:
        """The peers that a node whose table was not read can have the routes from."""
        peers = (
            each
            for each in sorted(self.fabric.neighbors(node))
            if any(map(self.fabric.established, self.fabric.between(node, each)))
        )
        # A device may advertise a prefix that it has no route for, and then only its receivers show that it does.
        having = (peer for peer in peers if peer in self.held and (self.held[peer] or peer in self.receivers))
        return [peer for peer in having if node not in self.held[peer].via]

    @cached_property
    def distances(self) -> dict[str, int]:
        """How many hops each node is from the nearest origin, along the paths that are in use."""
        distances = dict.fromkeys(self.origins, 0)
        frontier = list(distances)
        for node in frontier:
            unread = (each for each in self.fabric.neighbors(node) if each not in self.held and each in self.receivers)
            for receiver in (*self.receivers.get(node, ()), *unread):
                if receiver not in distances:
                    distances[receiver] = distances[node] + 1
                    frontier.append(receiver)
        return distances

    def originates(self, node: str) -> bool:
        return node in self.originators

    def withdrawn_origins(self, other: "Spread", family: str) -> list[str]:
        """The origins in this snapshot that no longer originate the route in the other."""
        return [node for node in self.origins if self._withdrew(node, other, family)]

    def _withdrew(self, node: str, other: "Spread", family: str) -> bool:
        if not self.originates(node) or node not in other.held:
            return not other.holders
        if not other.originates(node):
            return True
        if family == EVPN or other._is_passed_on_by(node):
            return False
        # An IP route stays in its origin's table when it is no longer advertised. Only the neighbours can tell.
        listening = (
            device in other.held and other.fabric.carrying(device, node, family)
            for device in self.receivers.get(node, ())
        )
        return any(listening)

    def _is_passed_on_by(self, node: str) -> bool:
        # Try its neighbours first: they nearly always give the answer.
        nearby = (self.held.get(each) for each in self.fabric.neighbors(node))
        return any(held and node in held.via for held in nearby) or node in self.receivers
