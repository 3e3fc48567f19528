"""Where the routes in use lead: to a subnet, a discard route, another VRF or a router outside."""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, cached_property
from typing import NamedTuple

from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.tiers import tiers
from snapval.forwarding.model import Forwarding
from snapval.forwarding.steps import Entry, Fate, Router, Step
from snapval.state.bitsets import union


class Kind(IntEnum):
    """The best first. Only a destination's origins of its best kind can stand in for each other."""

    ROUTED = 0
    """It has the subnet, or a route out of the fabric."""
    AGGREGATE = 1
    """It announces a default route that it does not have, and has other routes out of the fabric."""
    ANNOUNCED = 2
    """It announces a default route, and has no way out."""
    UNREAD = 3
    """A spine whose tables were not read. It may only pass the route on."""


class Origin(NamedTuple):
    node: str
    kind: Kind = Kind.ROUTED
    port: str = ""
    peer: str = ""
    sessions: frozenset[Subject] = frozenset()
    """The route is learned over these, and needs one of them."""
    is_shared: bool = True
    """Other devices can use it."""
    is_certain: bool = True


class Exits:
    def __init__(self, fabric: Fabric) -> None:
        self._fabric, self._tables = fabric, Forwarding.of(fabric).tables
        self._destinations = self._tables.destinations
        self._tier, self.exact = tiers(fabric), cache(self._tables.exact)
        self.leaves = {node for node, tier in self._tier.items() if tier == 0}
        self.routers = [router for device in fabric.snapshot.devices for router in self._tables.routers(device)]
        self.at: dict[Router, list[tuple[Entry, Step]]] = defaultdict(list)
        """The routes of each router that lead to no other device of the inventory."""
        self.attracted: dict[Router, int] = defaultdict(int)
        """The destinations that other devices route to each router."""
        self.remote: dict[tuple[str, Origin], int] = defaultdict(int)
        """By VRF, the origins that are known only from other devices' routes."""
        self.leaks: dict[tuple[str, str], int] = defaultdict(int)
        """The destinations that one VRF takes from another."""
        self._follow_routes()

    def _follow_routes(self) -> None:
        # Leaves share their entries for tunnels, and most bundles of them.
        seen: set[tuple[str, int]] = set()

        def is_new(vrf: str, part: object) -> bool:
            known = len(seen)
            seen.add((vrf, id(part)))
            return len(seen) > known

        for router in self.routers:
            bundles = (bundle for bundle in self._tables.bundles(router) if is_new(router.vrf, bundle))
            for entry in (entry for bundle in bundles for entry in bundle.entries):
                for step in entry.steps if entry.exact and is_new(router.vrf, entry) else ():
                    self._follow(router, entry, step)

    def _follow(self, router: Router, entry: Entry, step: Step) -> None:
        for far in step.to:
            if far.device != router.device:
                self.attracted[far] |= entry.destinations
            if far.vrf != router.vrf:
                self.leaks[router.vrf, far.vrf] |= entry.destinations
                if far.device == router.device:
                    self.at[router].append((entry, step))
                else:
                    self.remote[router.vrf, Origin(far.device)] |= entry.destinations
        if step.to or step.fate is Fate.DROPPED or self._fabric.is_management(subjects.port(router.device, step.port)):
            return
        if step.tunnel:
            for owner in self._tables.next_hops.vtep_owners(step.peer) or [self._outsider_with(step.peer)]:
                self.remote[router.vrf, Origin(owner)] |= entry.destinations
        elif self.is_unread_switch(step.peer):
            kind = Kind.UNREAD if self._tier[step.peer] > 0 else Kind.ROUTED
            self.remote[router.vrf, Origin(step.peer, kind)] |= entry.destinations
        else:
            self.at[router].append((entry, step))

    def _outsider_with(self, vtep: str) -> str:
        fabric = self._fabric
        return next((fabric.neighbor(end) for end, row in fabric.sessions.items() if row.router_id == vtep), vtep)

    def is_unread_switch(self, node: str) -> bool:
        """One outside the inventory is a spine if most leaves are attached to it, and otherwise an upstream router."""
        attached = self._fabric.neighbors(node) & self.leaves
        return self._fabric.in_inventory(node) or 2 * len(attached) > max(len(self.leaves), 4)

    def sessions(self, router: Router, entry: Entry, step: Step) -> Iterator[Subject]:
        fabric = self._fabric
        for peering in filter(fabric.established, fabric.between(router.device, step.peer)):
            for end in (end for end in peering.ends if end.device == router.device and end in fabric.sessions):
                port = fabric.session_port(end)
                if (port.name == step.port if port else end.scope == router.vrf) and self.families_of(
                    end
                ) & entry.destinations:
                    yield end

    def families_of(self, end: Subject) -> int:
        """The destinations in the families of a session."""
        families = self._fabric.sessions[end].families
        return union(self._destinations.of_family.get(family, 0) for family in families)

    @cached_property
    def in_demand(self) -> dict[str, int]:
        """By VRF, the destinations that any device routes to another."""
        demand: dict[str, int] = defaultdict(int)
        for router, destinations in self.attracted.items():
            demand[router.vrf] |= destinations
        return demand
