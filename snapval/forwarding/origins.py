"""Where each destination's traffic ends or leaves the fabric, and which other devices could take over."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, cached_property, reduce
from operator import or_
from typing import NamedTuple

from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.pairs import originated
from snapval.fabric.tiers import tiers
from snapval.forwarding.model import Forwarding
from snapval.forwarding.steps import Entry, Fate, Router, Step
from snapval.forwarding.tables import discards
from snapval.state import CONFIG, EVPN_ROUTES
from snapval.state.evpn import PREFIX_ROUTE
from snapval.state.routing import DEFAULT_VRF, EVPN

_STATIC = re.compile(r"ip(?:v6)? route (?:vrf (\S+) )?(\S+/\d+) (?:\S+ )?([\da-f:.]*[:.][\da-f:.]+)\b(?:.* vrf (\S+))?")
_ANNOUNCES = re.compile(r"\bredistribute (\w+)|\bnetwork (\S+)|\b(default-originate|default-information originate)")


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


class Origins:
    def __init__(self, fabric: Fabric, wanted: int) -> None:
        self._fabric, self._model, self._tier = fabric, Forwarding.of(fabric), tiers(fabric)
        self._tables, self._destinations, self._wanted = self._model.tables, self._model.destinations, wanted
        self._leaves = {node for node, tier in self._tier.items() if tier == 0}
        self.exact, self._passes_filters = cache(self._tables.exact), cache(self._find_whether_filters_pass)
        self.routers = [router for device in fabric.snapshot.devices for router in self._tables.routers(device)]
        self.leaks: dict[tuple[str, str], int] = defaultdict(int)
        """The destinations that one VRF takes from another."""
        self._attracted: dict[Router, int] = defaultdict(int)
        self._found: dict[tuple[str, Origin], int] = defaultdict(int)
        self._exits: dict[Router, list[tuple[Entry, Step]]] = defaultdict(list)
        self._follow_routes()
        for router in self.routers:
            self._add_own(router)
        outside = self._sent_outside()
        for router in self.routers:
            self._add_standby(router, outside[router.vrf])
        self.of: dict[tuple[str, int], list[Origin]] = defaultdict(list)
        """By VRF and destination."""
        for (vrf, origin), destinations in self._found.items():
            for destination in self._destinations.each(destinations & wanted):
                self.of[vrf, destination].append(origin)
        for key, origins in self.of.items():
            best = min((each.kind for each in origins if each.is_shared and each.is_certain), default=Kind.UNREAD)
            self.of[key] = [each for each in origins if each.kind <= best]

    def _follow_routes(self) -> None:
        seen = set()
        for router in self.routers:
            for entry in self._tables.entries(router):
                # Leaves share their entries for tunnels.
                if entry.exact and (key := (router.vrf, id(entry))) not in seen:
                    seen.add(key)
                    for step in entry.steps:
                        self._follow(router, entry, step)

    def _follow(self, router: Router, entry: Entry, step: Step) -> None:
        for far in step.to:
            if far.device != router.device:
                self._attracted[far] |= entry.destinations
            if far.vrf != router.vrf:
                self.leaks[router.vrf, far.vrf] |= entry.destinations
                if far.device == router.device:
                    self._exits[router].append((entry, step))
                else:
                    self._found[router.vrf, Origin(far.device)] |= entry.destinations
        if step.to or step.fate is Fate.DROPPED or self._fabric.is_management(subjects.port(router.device, step.port)):
            return
        if step.tunnel:
            for owner in self._tables.next_hops.vtep_owners(step.peer) or [self._outsider_with(step.peer)]:
                self._found[router.vrf, Origin(owner)] |= entry.destinations
        elif self._is_unread_switch(step.peer):
            kind = Kind.UNREAD if self._tier[step.peer] > 0 else Kind.ROUTED
            self._found[router.vrf, Origin(step.peer, kind)] |= entry.destinations
        else:
            self._exits[router].append((entry, step))

    def _outsider_with(self, vtep: str) -> str:
        fabric = self._fabric
        return next((fabric.neighbor(end) for end, row in fabric.sessions.items() if row.router_id == vtep), vtep)

    def _is_unread_switch(self, node: str) -> bool:
        """One outside the inventory is a spine if most leaves are attached to it, and otherwise an upstream router."""
        attached = self._fabric.neighbors(node) & self._leaves
        return self._fabric.in_inventory(node) or 2 * len(attached) > max(len(self._leaves), 4)

    def _add_own(self, router: Router) -> None:
        default, attracted = self._destinations.default, self._attracted[router]
        has_way_out = any(step.fate is Fate.OUTSIDE for _, step in self._exits[router])
        without_route = Origin(router.device, Kind.AGGREGATE if has_way_out else Kind.ANNOUNCED)
        for entry, step in self._exits[router]:
            assert entry.route
            shared = attracted | self._advertised(router, entry.destinations & ~attracted, entry.route.protocol)
            sessions = self._sessions(router, entry, step) if entry.route.protocol == "bgp" else ()
            origin = Origin(router.device, Kind.ROUTED, step.port, step.peer, frozenset(sessions))
            routed = entry.destinations & ~default if discards(entry.route) else entry.destinations
            doubtful = 0
            if entry.route.protocol == "bgp" and shared & ~attracted and not self._has_tunnel(router):
                passes = self._passes_filters(router)
                shared, doubtful = attracted if passes is False else shared, ~attracted if passes is None else 0
            self._found[router.vrf, origin] |= routed & shared & ~doubtful
            self._found[router.vrf, origin._replace(is_certain=False)] |= routed & shared & doubtful
            self._found[router.vrf, origin._replace(is_shared=False)] |= routed & ~shared
            self._found[router.vrf, without_route] |= entry.destinations & ~routed & shared
        # BGP can announce a prefix for which the device has no route.
        unrouted = attracted & ~self.exact(router)
        self._found[router.vrf, Origin(router.device)] |= unrouted & ~default
        self._found[router.vrf, without_route] |= unrouted & default
        for end in self._fabric.sessions_of(router.device) if has_way_out else ():
            row = self._fabric.sessions[end]
            if row.up and row.vrf == router.vrf and self._fabric.in_inventory(self._fabric.neighbor(end)):
                for family, destinations in self._destinations.of_family.items():
                    if f"{family} default-originate" in (row.family_options or ()):
                        self._found[router.vrf, without_route] |= default & destinations

    def _sessions(self, router: Router, entry: Entry, step: Step) -> Iterator[Subject]:
        fabric = self._fabric
        for peering in filter(fabric.established, fabric.between(router.device, step.peer)):
            for end in (end for end in peering.ends if end.device == router.device and end in fabric.sessions):
                port = fabric.session_port(end)
                if (port.name == step.port if port else end.scope == router.vrf) and self._of(end) & entry.destinations:
                    yield end

    def _of(self, end: Subject) -> int:
        """The destinations in the families of a session."""
        families = self._fabric.sessions[end].families
        return reduce(or_, (self._destinations.of_family.get(family, 0) for family in families), 0)

    def _advertised(self, router: Router, destinations: int, protocol: str) -> int:
        """Which of its routes a device offers to the others, though none of them prefers it now."""
        if not (destinations := destinations & self._wanted & self._demand[router.vrf]):
            return 0
        if self._has_tunnel(router) and self._fabric.has(router.device, EVPN_ROUTES):
            return destinations & self._in_evpn(router)
        # No table shows the less preferred paths of plain BGP. It passes on what it has learned.
        return destinations if protocol == "bgp" else destinations & self._redistributed(router, protocol)

    @cached_property
    def _demand(self) -> dict[str, int]:
        """By VRF, the destinations that any device routes to another."""
        demand: dict[str, int] = defaultdict(int)
        for router, destinations in self._attracted.items():
            demand[router.vrf] |= destinations
        return demand

    def _find_whether_filters_pass(self, router: Router) -> bool | None:
        """Whether a border's outbound policy lets through the routes that nobody uses now. None if it cannot be told.
        Its neighbours say how many prefixes they accept from it, and so how many they hold unused.
        """
        fabric, answers = self._fabric, set[bool | None]()
        learned = (entry.destinations for entry, step in self._exits[router] if step.fate is Fate.OUTSIDE)
        spare = reduce(or_, learned, 0) & self._demand[router.vrf] & ~self._attracted[router]
        for end in fabric.sessions_of(router.device):
            row, far = fabric.sessions[end], fabric.wiring.far_session.get(end)
            if not (far and row.up and row.vrf == router.vrf and spare & self._of(end)):
                continue
            if row.policies is not None and not any(" out " in policy for policy in row.policies):
                answers.add(True)
            elif fabric.sessions[far].prefixes_received is None:
                answers.add(None)
            else:
                # Every leaf may send back some of what it has learned from the other spines.
                alike = (each for each in fabric.sessions_of(far.device) if self._of(each) == self._of(far))
                usual = min((self._unused(each) for each in alike if each != far), default=0)
                unused = self._unused(far) - max(usual, 0)
                answers.add(unused > 0 and (unused >= self._count(spare & self._of(end)) or None))
        return True if not answers or answers == {True} else False if answers == {False} else None

    def _count(self, destinations: int) -> int:
        return len(self._destinations.prefixes(destinations))

    def _has_tunnel(self, router: Router) -> bool:
        return any(vrf == router.vrf for _, vrf, _ in self._tables.next_hops.tunnels(router.device))

    def _in_evpn(self, router: Router) -> int:
        """The prefixes of the router's type-5 routes that have reached another leaf."""
        fabric = self._fabric
        own = {
            (route.rd, route.ip)
            for route in originated(fabric, router.device)
            if route.type == PREFIX_ROUTE and any(vni.vrf == router.vrf for vni in fabric.tenant_of(route))
        }
        others = self._leaves - {router.device}
        heard = (route for route in fabric.snapshot.distinct_rows(EVPN_ROUTES, others) if (route.rd, route.ip) in own)
        return reduce(or_, (self._destinations.of_prefix(route.ip) for route in heard), 0) if own else 0

    def _redistributed(self, router: Router, protocol: str) -> int:
        found = 0
        for row in self._fabric.snapshot.rows(router.device, CONFIG):
            named = re.search(r"\bvrf (\S+)", " ".join(row.block))
            if (line := _ANNOUNCES.search(row.line)) and (named[1] if named else DEFAULT_VRF) == router.vrf:
                if line[1] in (protocol, "direct" if protocol == "connected" else protocol):
                    return self._destinations.all
                found |= self._destinations.default if line[3] else self._destinations.of_prefix(line[2] or "")
        return found

    def _sent_outside(self) -> dict[str, int]:
        """By VRF, the destinations that some device sends out of the fabric."""
        outside: dict[str, int] = defaultdict(int)
        for router, exits in self._exits.items():
            for entry, step in exits:
                outside[router.vrf] |= entry.destinations if step.fate is Fate.OUTSIDE else 0
        return outside

    def _add_standby(self, router: Router, outside: int) -> None:
        """A standby may prefer the other border's route to its own, which its routing table then does not show."""
        own = reduce(or_, (entry.destinations for entry, _ in self._exits[router]), 0)
        if not (candidates := outside & self.exact(router) & ~own):
            return
        fabric = self._fabric
        for end in fabric.sessions_of(router.device):
            row, peer, port = fabric.sessions[end], fabric.neighbor(end), fabric.session_port(end)
            if not row.up or row.vrf != router.vrf or EVPN in row.families or self._is_unread_switch(peer):
                continue
            # If the peer sends as many unused prefixes as there are candidates, they are those.
            possible = candidates & self._of(end)
            if (unused := self._unused(end) - self._usually_unused(router.vrf, possible)) > 0:
                certain = unused >= self._count(possible)
                standby = Origin(router.device, Kind.ROUTED, port.name if port else "", peer, frozenset([end]))
                self._found[router.vrf, standby._replace(is_certain=certain)] |= possible
        for prefix, port_name in self._floating_statics(router):
            offered = self._destinations.of_prefix(prefix) & candidates
            offered &= self._redistributed(router, "static") if offered else 0
            self._found[router.vrf, Origin(router.device, port=port_name)] |= offered

    def _unused(self, end: Subject) -> int:
        """How many of the prefixes that a peer sends are not routed to it."""
        fabric, used = self._fabric, 0
        peer, port = fabric.neighbor(end), fabric.session_port(end)
        for entry in self._tables.entries(Router(end.device, end.scope)):
            to_peer = any(step.peer == peer and (not port or step.port == port.name) for step in entry.steps)
            used |= (
                entry.destinations if to_peer and entry.exact and entry.route and entry.route.protocol == "bgp" else 0
            )
        row, samples = fabric.sessions[end], fabric.snapshot.run_samples(end.device, EVPN_ROUTES)
        runs = (run for route, run in samples if EVPN in row.families and {row.peer, row.address} & {*route.via})
        return (
            (row.prefixes_received or 0) - self._count(used & self._of(end)) - sum(run.stop - run.start for run in runs)
        )

    def _usually_unused(self, vrf: str, destinations: int) -> int:
        """That number for the borders in use. An upstream may also send the subnet of its link, for example."""
        in_use = {
            end
            for router in self._borders
            for entry, step in self._exits[router]
            if router.vrf == vrf and entry.destinations & destinations
            for end in self._sessions(router, entry, step)
        }
        return max(0, min(map(self._unused, in_use), default=0))

    @cached_property
    def _borders(self) -> list[Router]:
        return [router for router, exits in self._exits.items() if any(step.fate is Fate.OUTSIDE for _, step in exits)]

    def _floating_statics(self, router: Router) -> Iterator[tuple[str, str]]:
        """The prefix and port of each static route whose gateway is on a working link and outside the inventory."""
        fabric = self._fabric
        for row in fabric.snapshot.rows(router.device, CONFIG):
            if not (route := _STATIC.match(row.line)):
                continue
            vrf = route[1] or route[4] or (row.block[0].split()[-1] if row.block else DEFAULT_VRF)
            if vrf == router.vrf and not fabric.directory.owner(route[3]):
                gateway = self._destinations.of_address(route[3])
                for entry, step in self._exits[router]:
                    if entry.destinations & gateway and entry.route and entry.route.protocol == "connected":
                        yield route[2], step.port
