"""Routes that could take over, though nobody uses them now. No table lists them, so they are inferred from type-5
routes, the configuration and the sessions' counts of prefixes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from snapval.fabric import Fabric, Subject
from snapval.fabric.pairs import originated
from snapval.forwarding.exits import Exits, Kind, Origin
from snapval.forwarding.model import Forwarding
from snapval.forwarding.steps import Fate, Router
from snapval.state import CONFIG, EVPN_ROUTES
from snapval.state.bitsets import union
from snapval.state.evpn import PREFIX_ROUTE
from snapval.state.routing import DEFAULT_VRF, EVPN

_STATIC = re.compile(r"ip(?:v6)? route (?:vrf (\S+) )?(\S+/\d+) (?:\S+ )?([\da-f:.]*[:.][\da-f:.]+)\b(?:.* vrf (\S+))?")
_ANNOUNCES = re.compile(r"\bredistribute (\w+)|\bnetwork (\S+)|\b(default-originate|default-information originate)")


class Standbys:
    def __init__(self, fabric: Fabric, exits: Exits, wanted: int) -> None:
        self._fabric, self._tables = fabric, Forwarding.of(fabric).tables
        self._destinations = self._tables.destinations
        self._exits, self._wanted = exits, wanted
        self.passes_filters = cache(self._find_whether_filters_pass)

    def advertised(self, router: Router, destinations: int, protocol: str) -> int:
        """Which of its routes a device offers to the others, though none of them prefers it now."""
        if not (destinations := destinations & self._wanted & self._exits.in_demand[router.vrf]):
            return 0
        if self.has_tunnel(router) and self._fabric.has(router.device, EVPN_ROUTES):
            return destinations & self._in_evpn(router)
        # No table shows the less preferred paths of plain BGP. It passes on what it has learned.
        return destinations if protocol == "bgp" else destinations & self._redistributed(router, protocol)

    def _find_whether_filters_pass(self, router: Router) -> bool | None:
        """Whether a border's outbound policy lets through the routes that nobody uses now. None if it cannot be told.
        Its neighbours say how many prefixes they accept from it, and so how many they hold unused.
        """
        fabric, answers = self._fabric, set[bool | None]()
        learned = (entry.destinations for entry, step in self._exits.at[router] if step.fate is Fate.OUTSIDE)
        spare = union(learned) & self._exits.in_demand[router.vrf] & ~self._exits.attracted[router]
        for end in fabric.sessions_of(router.device):
            row, far = fabric.sessions[end], fabric.wiring.far_session.get(end)
            if not (far and row.up and row.vrf == router.vrf and spare & self._exits.families_of(end)):
                continue
            if row.policies is not None and not any(" out " in policy for policy in row.policies):
                answers.add(True)
            elif fabric.sessions[far].prefixes_received is None:
                answers.add(None)
            else:
                # Every leaf may send back some of what it has learned from the other spines.
                alike = (
                    each
                    for each in fabric.sessions_of(far.device)
                    if self._exits.families_of(each) == self._exits.families_of(far)
                )
                usual = min((self._unused(each) for each in alike if each != far), default=0)
                unused = self._unused(far) - max(usual, 0)
                answers.add(unused > 0 and (unused >= self._count(spare & self._exits.families_of(end)) or None))
        return True if not answers or answers == {True} else False if answers == {False} else None

    def hidden_origins(self, router: Router) -> Iterator[tuple[Origin, int]]:
        """A standby may prefer the other border's route to its own, which its routing table then does not show."""
        own = union(entry.destinations for entry, _ in self._exits.at[router])
        if not (candidates := self._sent_outside[router.vrf] & self._exits.exact(router) & ~own):
            return
        fabric = self._fabric
        for end in fabric.sessions_of(router.device):
            row, peer, port = fabric.sessions[end], fabric.neighbor(end), fabric.session_port(end)
            if not row.up or row.vrf != router.vrf or EVPN in row.families or self._exits.is_unread_switch(peer):
                continue
            # If the peer sends as many unused prefixes as there are candidates, they are those.
            possible = candidates & self._exits.families_of(end)
            if (unused := self._unused(end) - self._usually_unused(router.vrf, possible)) > 0:
                certain = unused >= self._count(possible)
                standby = Origin(router.device, Kind.ROUTED, port.name if port else "", peer, frozenset([end]))
                yield standby._replace(is_certain=certain), possible
        for prefix, port_name in self._floating_statics(router):
            offered = self._destinations.of_prefix(prefix) & candidates
            offered &= self._redistributed(router, "static") if offered else 0
            yield Origin(router.device, port=port_name), offered

    def has_tunnel(self, router: Router) -> bool:
        return router.vrf in self._tables.next_hops.tunnels(router.device).by_vrf

    def _in_evpn(self, router: Router) -> int:
        """The prefixes of the router's type-5 routes that have reached another leaf."""
        fabric = self._fabric
        own = {
            (route.rd, route.ip)
            for route in originated(fabric, router.device)
            if route.type == PREFIX_ROUTE and any(vni.vrf == router.vrf for vni in fabric.tenant_of(route))
        }
        others = self._exits.leaves - {router.device}
        heard = (route for route in fabric.snapshot.distinct_rows(EVPN_ROUTES, others) if (route.rd, route.ip) in own)
        return union(self._destinations.of_prefix(route.ip) for route in heard) if own else 0

    def _redistributed(self, router: Router, protocol: str) -> int:
        found = 0
        for row in self._fabric.snapshot.rows(router.device, CONFIG):
            named = re.search(r"\bvrf (\S+)", " ".join(row.block))
            if (line := _ANNOUNCES.search(row.line)) and (named[1] if named else DEFAULT_VRF) == router.vrf:
                if line[1] in (protocol, "direct" if protocol == "connected" else protocol):
                    return self._destinations.all
                found |= self._destinations.default if line[3] else self._destinations.of_prefix(line[2] or "")
        return found

    @cached_property
    def _sent_outside(self) -> dict[str, int]:
        """By VRF, the destinations that some device sends out of the fabric."""
        outside: dict[str, int] = defaultdict(int)
        for router, exits in self._exits.at.items():
            for entry, step in exits:
                outside[router.vrf] |= entry.destinations if step.fate is Fate.OUTSIDE else 0
        return outside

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
            (row.prefixes_received or 0)
            - self._count(used & self._exits.families_of(end))
            - sum(run.stop - run.start for run in runs)
        )

    def _usually_unused(self, vrf: str, destinations: int) -> int:
        """That number for the borders in use. An upstream may also send the subnet of its link, for example."""
        in_use = {
            end
            for router in self._borders
            for entry, step in self._exits.at[router]
            if router.vrf == vrf and entry.destinations & destinations
            for end in self._exits.sessions(router, entry, step)
        }
        return max(0, min(map(self._unused, in_use), default=0))

    def _count(self, destinations: int) -> int:
        return len(self._destinations.prefixes(destinations))

    @cached_property
    def _borders(self) -> list[Router]:
        return [
            router for router, exits in self._exits.at.items() if any(step.fate is Fate.OUTSIDE for _, step in exits)
        ]

    def _floating_statics(self, router: Router) -> Iterator[tuple[str, str]]:
        """The prefix and port of each static route whose gateway is on a working link and outside the inventory."""
        fabric = self._fabric
        for row in fabric.snapshot.rows(router.device, CONFIG):
            if not (route := _STATIC.match(row.line)):
                continue
            vrf = route[1] or route[4] or (row.block[0].split()[-1] if row.block else DEFAULT_VRF)
            if vrf == router.vrf and not fabric.directory.owner(route[3]):
                gateway = self._destinations.of_address(route[3])
                for entry, step in self._exits.at[router]:
                    if entry.destinations & gateway and entry.route and entry.route.protocol == "connected":
                        yield route[2], step.port
