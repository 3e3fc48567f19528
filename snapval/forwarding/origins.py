"""For each destination, the devices that can deliver its traffic or send it out of the fabric."""

from collections import defaultdict

from snapval.fabric import Fabric
from snapval.forwarding.exits import Exits, Kind, Origin
from snapval.forwarding.model import Forwarding
from snapval.forwarding.standbys import Standbys
from snapval.forwarding.steps import Fate, Router
from snapval.forwarding.tables import discards


class Origins:
    def __init__(self, fabric: Fabric, wanted: int) -> None:
        self._fabric, self._destinations, self._exits = fabric, Forwarding.of(fabric).destinations, Exits(fabric)
        self._standbys = Standbys(fabric, self._exits, wanted)
        self.exact, self.leaks = self._exits.exact, self._exits.leaks
        self._found = defaultdict(int, self._exits.remote)
        for router in self._exits.routers:
            self._add_own(router)
            for origin, destinations in self._standbys.hidden_origins(router):
                self._found[router.vrf, origin] |= destinations
        self.of: dict[tuple[str, int], list[Origin]] = defaultdict(list)
        """By VRF and destination."""
        for (vrf, origin), destinations in self._found.items():
            for destination in self._destinations.each(destinations & wanted):
                self.of[vrf, destination].append(origin)
        for key, origins in self.of.items():
            best = min((each.kind for each in origins if each.is_shared and each.is_certain), default=Kind.UNREAD)
            self.of[key] = [each for each in origins if each.kind <= best]

    def _add_own(self, router: Router) -> None:
        default, attracted = self._destinations.default, self._exits.attracted[router]
        has_way_out = any(step.fate is Fate.OUTSIDE for _, step in self._exits.at[router])
        without_route = Origin(router.device, Kind.AGGREGATE if has_way_out else Kind.ANNOUNCED)
        for entry, step in self._exits.at[router]:
            assert entry.route
            shared = attracted | self._standbys.advertised(
                router, entry.destinations & ~attracted, entry.route.protocol
            )
            sessions = self._exits.sessions(router, entry, step) if entry.route.protocol == "bgp" else ()
            origin = Origin(router.device, Kind.ROUTED, step.port, step.peer, frozenset(sessions))
            routed = entry.destinations & ~default if discards(entry.route) else entry.destinations
            doubtful = 0
            if entry.route.protocol == "bgp" and shared & ~attracted and not self._standbys.has_tunnel(router):
                passes = self._standbys.passes_filters(router)
                shared, doubtful = attracted if passes is False else shared, ~attracted if passes is None else 0
            self._found[router.vrf, origin] |= routed & shared & ~doubtful
            self._found[router.vrf, origin._replace(is_certain=False)] |= routed & shared & doubtful
            self._found[router.vrf, origin._replace(is_shared=False)] |= routed & ~shared
            self._found[router.vrf, without_route] |= entry.destinations & ~routed & shared
        # BGP can announce a prefix for which the device has no route.
        unrouted = attracted & ~self._exits.exact(router)
        self._found[router.vrf, Origin(router.device)] |= unrouted & ~default
        self._found[router.vrf, without_route] |= unrouted & default
        for end in self._fabric.sessions_of(router.device) if has_way_out else ():
            row = self._fabric.sessions[end]
            if row.up and row.vrf == router.vrf and self._fabric.in_inventory(self._fabric.neighbor(end)):
                for family, destinations in self._destinations.of_family.items():
                    if f"{family} default-originate" in (row.family_options or ()):
                        self._found[router.vrf, without_route] |= default & destinations
