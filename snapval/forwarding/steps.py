"""What one routing table does with a packet."""

from enum import IntEnum, StrEnum
from functools import cached_property
from typing import NamedTuple

from snapval.state import Route
from snapval.state.bitsets import union


class Router(NamedTuple):
    """One routing table: a VRF on a device."""

    device: str
    vrf: str


class Fate(IntEnum):
    """How one branch of a packet's paths ends. The value is its bit among those of a destination."""

    DELIVERED = 0
    OUTSIDE = 1
    UNKNOWN = 2
    DROPPED = 3
    LOOPED = 4


class Drop(StrEnum):
    """Why a device drops a packet. The values are part of findings' ids."""

    NO_ROUTE = "no route"
    DISCARDED = "discarded"
    TAKEN = "taken"
    DIVERTED = "diverted"
    STRAYED = "strayed"
    NOT_FORWARDING = "not forwarding"
    PORT_NOT_FORWARDING = "port not forwarding"
    NO_ROUTER_MAC = "no router mac"
    WRONG_MAC = "wrong mac"
    NO_NEXT_HOP = "no next hop"
    PORT_DOWN = "port down"
    PEER_DOWN = "peer down"
    NO_VTEP = "no vtep"
    NO_TUNNEL = "no tunnel"
    NO_VNI = "no vni"
    NO_HOST = "no host"
    PORT_BLOCKED = "port blocked"
    DEVICE_DOWN = "device down"
    WRONG_PORT = "wrong port"


WHY = {
    Drop.NO_ROUTE: "it has no route",
    Drop.DISCARDED: "a route discards it",
    Drop.TAKEN: "a new discard route attracts it",
    Drop.DIVERTED: "a new route or address keeps it from its owner",
    Drop.STRAYED: "only a shorter prefix matches, which leads out of the fabric to {peer}",
    Drop.NOT_FORWARDING: "IP forwarding is off",
    Drop.PORT_NOT_FORWARDING: "the route leads to {peer}, where IP forwarding is off",
    Drop.NO_ROUTER_MAC: "it has no working router MAC for VTEP {peer}",
    Drop.WRONG_MAC: "a permanent neighbour entry has the wrong MAC for {peer}",
    Drop.NO_NEXT_HOP: "the route has no next hop that works",
    Drop.PORT_DOWN: "the route leads to {peer}, which is down",
    Drop.PEER_DOWN: "the route leads to {peer}, which is down",
    Drop.NO_VTEP: "the next hop {peer} is no VTEP",
    Drop.NO_TUNNEL: "the VTEP {peer} cannot be reached",
    Drop.NO_VNI: "the VTEP {peer} does not have the VNI",
    Drop.NO_HOST: "no port there has the host",
    Drop.PORT_BLOCKED: "{peer} is blocked, or does not carry the VLAN",
    Drop.DEVICE_DOWN: "the device is down",
    Drop.WRONG_PORT: "the route leads to {peer}, where the adapter is not",
}


class Step(NamedTuple):
    """One ECMP branch. It ends in `fate`, or else goes on to the routers in `to`."""

    fate: Fate | None = None
    to: tuple[Router, ...] = ()
    port: str = ""
    peer: str = ""
    """The neighbour, the VTEP of a tunnel, or what a `drop` is about."""
    drop: Drop | None = None
    tunnel: bool = False
    """It first crosses the underlay to `peer`."""
    vni: int | None = None

    @property
    def why(self) -> str:
        return WHY[self.drop].format(peer=self.peer) if self.drop else ""


def dropped(drop: Drop, peer: str = "") -> Step:
    return Step(Fate.DROPPED, drop=drop, peer=peer)


class Entry(NamedTuple):
    """The destinations that a router treats alike."""

    destinations: int
    steps: tuple[Step, ...]
    route: Route | None = None
    """One of the routes. None for destinations that have no route."""
    exact: bool = False
    """Each destination has a route for its own prefix, and not just a shorter one."""


class Bundle:
    """Some of a router's entries. Every leaf has a tunnel to every other, and they share the bundles of those."""

    def __init__(self, entries: list[Entry], *, tunnels: bool = False) -> None:
        self.entries = entries
        self.tunnels = tunnels
        """All its entries are exact, and all their steps are tunnels."""

    @cached_property
    def destinations(self) -> int:
        return union([entry.destinations for entry in self.entries])

    @cached_property
    def by_step(self) -> dict[Step, int]:
        """The destinations that take each step."""
        found: dict[Step, int] = {}
        for entry in self.entries:
            for step in entry.steps:
                found[step] = found[step] | entry.destinations if step in found else entry.destinations
        return found

    @cached_property
    def vteps(self) -> frozenset[str]:
        return frozenset([step.peer for entry in self.entries for step in entry.steps if step.tunnel])
