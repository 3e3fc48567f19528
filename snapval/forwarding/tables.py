"""Each router's decision for every destination: longest match, then every ECMP branch."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain

from snapval.fabric import Fabric, subjects
from snapval.fabric.hops import is_own
from snapval.fabric.prefixes import route_table
from snapval.forwarding.destinations import ROUTE_TABLES, Destinations
from snapval.forwarding.kernel import KernelFaults
from snapval.forwarding.kernel_routes import as_forwarded
from snapval.forwarding.next_hops import NextHops, Tunnels
from snapval.forwarding.steps import Bundle, Drop, Entry, Fate, Router, Step, dropped
from snapval.state import CONFIG, NextHop, Route, Table
from snapval.state.bitsets import union
from snapval.state.blocks import Block
from snapval.state.pool import Run

_MOST_RECURSIONS = 4
_PROXY_ARP = re.compile(r"(?!no ).*\bproxy-arp\b.*")
_UNKNOWN = (Step(Fate.UNKNOWN),)


def discards(route: Route) -> bool:
    """Rows that an earlier release stored have no `discard`. A next hop with no address or port shows it."""
    if route.discard is not None:
        return route.discard
    return route.protocol != "connected" and all(
        not hop.address and hop.interface.lower() in ("", "null0") for hop in route.next_hops
    )


class RoutingTables:
    """`baseline` tells a discard route that was always there from one that takes other devices' traffic."""

    def __init__(self, fabric: Fabric, destinations: Destinations, baseline: "RoutingTables | None") -> None:
        self.fabric, self.destinations = fabric, destinations
        self._baseline: RoutingTables | None = baseline
        self._snapshot, self.kernel = as_forwarded(fabric), KernelFaults(fabric, destinations)
        self.next_hops = NextHops(fabric)
        self.bundles, self.routes, self.exact = cache(self._bundles), cache(self._routes), cache(self._exact)
        self._own, self._of_block = cache(self._find_own), cache(self._sort_block)
        self._own_discards, self._went_elsewhere = cache(self._find_own_discards), cache(self._find_went_elsewhere)
        self._sent_on = cache(_sent_on)
        self._sent_to, self._tunnelled = cache(self._find_sent_to), cache(self._find_tunnelled)

    def routers(self, device: str) -> list[Router]:
        return [Router(device, vrf) for vrf in self.routes(device)]

    def _exact(self, router: Router) -> int:
        """The destinations for whose own prefix the router has a route."""
        return union([bundle.destinations for bundle in self._routes_of(router)])

    def entries(self, router: Router, among: int = -1) -> Iterator[Entry]:
        """No destination is in two of them, and each is in one. `among` gives those that have any of these."""
        bundles = (bundle for bundle in self.bundles(router) if among == -1 or bundle.destinations & among)
        entries = chain.from_iterable(bundle.entries for bundle in bundles)
        return entries if among == -1 else (entry for entry in entries if entry.destinations & among)

    def own_entries(self, router: Router) -> Iterator[Entry]:
        """Without the tunnels that it shares with other routers. Some tunnels may still be among them."""
        return _untunnelled(self.bundles(router))

    def match(self, router: Router, destination: int) -> Entry:
        return next(self.entries(router, destination), Entry(0, (dropped(Drop.NO_ROUTE),)))

    @cached_property
    def known(self) -> dict[str, int]:
        """By VRF, the destinations for whose own prefix any device has a route."""
        known: dict[str, int] = defaultdict(int)
        for route, destinations in self._distinct:
            known[route.vrf] |= destinations
        return known

    def _routes(self, device: str) -> dict[str, list[Bundle]]:
        """By VRF, the installed routes. Only those that are all tunnels have their steps yet."""
        by_vrf: dict[str, list[Bundle]] = defaultdict(list)
        tunnels = self.next_hops.tunnels(device)
        for table in ROUTE_TABLES.values():
            alike: dict[str, dict[int, Entry]] = defaultdict(dict)
            for block in self._snapshot.blocks(device, table):
                shared, rest = self._of_block(tunnels, table, block)
                for vrf, bundle in shared.items():
                    by_vrf[vrf].append(bundle)
                for vrf, local, entry in rest:
                    if first := alike[vrf].get(local):
                        entry = Entry(first.destinations | entry.destinations, (), first.route, True)
                    alike[vrf][local] = entry
            for vrf, entries in alike.items():
                by_vrf[vrf].append(Bundle(list(entries.values())))
        return dict(by_vrf)

    def _routes_of(self, router: Router) -> Sequence[Bundle]:
        return self.routes(router.device).get(router.vrf, ())

    def _sort_block(
        self, tunnels: Tunnels, table: Table[Route], block: Block
    ) -> tuple[dict[str, Bundle], list[tuple[str, int, Entry]]]:
        """By VRF, the routes that are all tunnels. Then the rest, each with its VRF and its local part."""
        shared: dict[str, list[Entry]] = defaultdict(list)
        rest = []
        for run in block.runs:
            for vrf, entry in self._tunnelled(tunnels, table, run):
                if entry.steps:
                    shared[vrf].append(entry)
                else:
                    rest.append((vrf, run.local, entry))
        return {vrf: Bundle(entries, tunnels=True) for vrf, entries in shared.items()}, rest

    def _find_tunnelled(self, tunnels: Tunnels, table: Table[Route], run: Run) -> list[tuple[str, Entry]]:
        """Every leaf has a route through every other. Those entries are made once and shared."""
        entries = []
        for route, destinations in self.destinations.of_run(table, run):
            hops = _usable(route)
            shared = all(self.next_hops.is_tunnel(tunnels, hop) for hop, _ in hops) and not discards(route)
            steps = tuple(self._tunnel(tunnels, table, route, hop) for hop, _ in hops if shared)
            if route.installed:
                entries.append((route.vrf, Entry(destinations, steps, route, exact=True)))
        return entries

    def _bundles(self, router: Router) -> list[Bundle]:
        routes, (inner, routed) = self._routes_of(router), self._inner_matches(router)
        bundles = [bundle if bundle.tunnels else Bundle(self._decided(router, bundle.entries)) for bundle in routes]
        entries = self._decided(router, inner)
        for family, table in ROUTE_TABLES.items():
            if rest := self.destinations.of_family[family] & ~routed:
                entries.append(
                    Entry(rest, (dropped(Drop.NO_ROUTE),) if self.fabric.has(router.device, table) else _UNKNOWN)
                )
        return self.kernel.applied(router, [*bundles, Bundle(entries)], self._own_addresses)

    def _decided(self, router: Router, entries: Iterable[Entry]) -> list[Entry]:
        return [each for entry in entries for each in ((entry,) if entry.steps else self._decide(router, entry))]

    def _own_subnets(self, router: Router) -> int:
        routes = _untunnelled(self._routes_of(router))
        return union(each.destinations for each in routes if each.route and each.route.protocol == "connected")

    def _own_addresses(self, router: Router) -> int:
        return self._own_subnets(router) & self.destinations.hosts

    def _inner_matches(self, router: Router) -> tuple[list[Entry], int]:
        """The longest matches of the destinations that have no route of their own, and all that have any route."""
        matches, taken = [], self.exact(router)
        outer = taken & self.destinations.covering
        covering = [
            (*inner, entry)
            for bundle in (self._routes_of(router) if outer else ())
            if bundle.destinations & outer
            for entry in bundle.entries
            if entry.destinations & outer
            for inner in self.destinations.inside(entry.destinations)
        ]
        for _, inside, entry in sorted(covering, key=lambda each: -each[0]):
            if inside := inside & ~taken:
                matches.append(Entry(inside, entry.steps, entry.route))
                taken |= inside
        return matches, taken

    def _decide(self, router: Router, entry: Entry) -> Iterator[Entry]:
        assert entry.route
        if discards(entry.route):
            parts = self._of_discard(router, entry)
        elif neighbor := self._asked_directly(router, entry.route):
            parts = self._without_gateway(entry, neighbor)
        else:
            table = route_table(entry.route.prefix)
            steps = tuple(dict.fromkeys(self._steps(router, table, entry.route, _MOST_RECURSIONS)))
            # A switch takes a dead port out of an ECMP group before its routing does.
            steps = tuple(step for step in steps if step.drop is not Drop.PORT_DOWN) or steps
            parts = [(entry.destinations, steps)]
            leaves = any(step.fate is Fate.OUTSIDE and not step.tunnel for step in steps)
            if entry.exact and leaves and not is_own(entry.route):
                # A node outside the inventory that passes on one of our own prefixes is a spine that was not read.
                ours = entry.destinations & self._originated[router.vrf]
                unread = tuple(
                    step._replace(fate=Fate.UNKNOWN) if step.fate is Fate.OUTSIDE else step for step in steps
                )
                parts = [(ours, unread), (entry.destinations & ~ours, steps)]
            elif entry.exact and (diverted := self._diverted(router, entry.route, entry.destinations, steps[0])):
                parts = [(diverted, (dropped(Drop.DIVERTED),)), (entry.destinations & ~diverted, steps)]
        return (Entry(destinations, steps, entry.route, entry.exact) for destinations, steps in parts if destinations)

    def _diverted(self, router: Router, route: Route, destinations: int, step: Step) -> int:
        """What a new static route or loopback address keeps from the device whose subnet it still is."""
        if not self._baseline or step.fate not in (Fate.DELIVERED, Fate.OUTSIDE) or not is_own(route):
            return 0
        if not (new := destinations & ~self._baseline._own(router)):
            return 0
        if not (new := new & self._may_divert(router, route, step) & self._baseline._went_elsewhere(router)):
            return 0
        owned = shared = 0
        for device in self.fabric.snapshot.devices.keys() - {router.device}:
            subnets = self._own_subnets(Router(device, router.vrf))
            owned, shared = owned | subnets, shared | owned & subnets
        # An address that several devices have already is anycast, and one more takes nothing from them.
        anycast = shared & ~self._vteps if route.protocol == "connected" else 0
        return new & self._with_inner(owned) & ~anycast

    def _may_divert(self, router: Router, route: Route, step: Step) -> int:
        """The destinations that this kind of route cannot lead to, if they are another device's."""
        fabric, port = self.fabric, subjects.port(router.device, step.port)
        if route.protocol in ("static", "kernel"):
            # A subnet may well be sent through a firewall.
            is_exit = step.fate is Fate.OUTSIDE and not fabric.is_management(port)
            return self._vteps if is_exit else self.destinations.all
        # The hosts of a subnet on a port or SVI may be attached to both devices.
        if port not in fabric.interfaces or fabric.interfaces[port].kind not in ("loopback", "dummy"):
            return 0
        # The members of a pair share a VTEP address.
        return ~union(self.destinations.of_prefix(vni.vtep or "") for vni in fabric.known_vnis(router.device).values())

    @cached_property
    def _vteps(self) -> int:
        return union(map(self.destinations.of_prefix, self.fabric.vtep_owners))

    def _find_own(self, router: Router) -> int:
        routes = _untunnelled(self._routes_of(router))
        return union(each.destinations for each in routes if each.route and is_own(each.route))

    def _asked_directly(self, router: Router, route: Route) -> Step | None:
        """The step to the switch on a static route's port, if the route names no gateway."""
        hops = _usable(route)
        if route.protocol not in ("static", "kernel") or len(hops) != 1 or hops[0][0].address:
            return None
        step = self.next_hops.over_link(router, route_table(route.prefix), hops[0][0])
        return step if step.to else None

    def _without_gateway(self, entry: Entry, step: Step) -> list[tuple[int, tuple[Step, ...]]]:
        """The device asks by ARP for the destination itself. A switch answers for others only with proxy ARP."""
        [far] = step.to
        if any(_PROXY_ARP.fullmatch(row.line) for row in self.fabric.snapshot.rows(far.device, CONFIG)):
            return [(entry.destinations, (step,))]
        own = self._own_subnets(far)
        unanswered = dropped(Drop.NO_NEXT_HOP)._replace(port=step.port)
        return [(entry.destinations & own, (step,)), (entry.destinations & ~own, (unanswered,))]

    def _steps(self, router: Router, table: Table[Route], route: Route, recursions: int) -> Iterator[Step]:
        tunnels = self.next_hops.tunnels(router.device)
        if not (hops := _usable(route)):
            yield Step(Fate.DELIVERED) if route.protocol == "connected" else dropped(Drop.NO_NEXT_HOP)
        for hop, vrf in hops:
            if route.protocol == "connected" or (hop.interface and not hop.address):
                leaked = hop.interface != router.vrf and hop.interface in self.routes(router.device)
                yield (
                    Step(to=(Router(router.device, hop.interface),))
                    if leaked
                    else Step(Fate.DELIVERED, port=hop.interface)
                )
            elif not hop.address:
                yield Step(to=(Router(router.device, vrf),)) if vrf != router.vrf else Step(Fate.DELIVERED)
            elif self.next_hops.is_tunnel(tunnels, hop) or self._can_only_be_a_tunnel(router, hop):
                yield self._tunnel(tunnels, table, route, hop)
            elif hop.interface:
                yield self.next_hops.over_link(Router(router.device, vrf), table, hop)
            else:
                yield from self._recursive(Router(router.device, vrf), table, hop, recursions)

    def _can_only_be_a_tunnel(self, router: Router, hop: NextHop) -> bool:
        """Where tunnels have no SVI: a tenant's next hop that has no port, and that no route of its VRF leads to."""
        unnamed = router.vrf in self.next_hops.tunnels(router.device).vrfs_without_svi
        if hop.interface or not unnamed:
            return False
        specific = self.exact(router) & ~self.destinations.default
        return not self._with_inner(specific) & self.destinations.of_address(hop.address)

    def _recursive(self, router: Router, table: Table[Route], hop: NextHop, recursions: int) -> Iterator[Step]:
        """A next hop with no port goes wherever the route to its address does."""
        destination = self.destinations.of_address(hop.address)
        exact = (bundle.entries for bundle in self._routes_of(router) if bundle.destinations & destination)
        matches = next(exact, None) or self._inner_matches(router)[0]
        route = next((each.route for each in matches if each.destinations & destination), None)
        if route is None or not recursions:
            # The device installed it, so it knows a way that its table does not show.
            yield from _UNKNOWN
        elif discards(route):
            yield dropped(Drop.DISCARDED)
        elif route.protocol == "connected":
            port = route.next_hops[0].interface if route.next_hops else ""
            yield self.next_hops.over_link(router, table, NextHop(port, hop.address))
        else:
            yield from self._steps(router, table, route, recursions - 1)

    def _tunnel(self, tunnels: Tunnels, table: Table[Route], route: Route, hop: NextHop) -> Step:
        owners, destination = self.next_hops.vtep_owners(hop.address), self.destinations.of_address(hop.address)
        reached = {owner for owner in owners if len(owners) > 1 and self._sent_to(owner, False) & destination}
        return self.next_hops.over_tunnel(tunnels, table, route, hop, reached)

    def _of_discard(self, router: Router, entry: Entry) -> list[tuple[int, tuple[Step, ...]]]:
        """A discard route by which a device originates a prefix is delivery, for all that is not known to lie
        elsewhere: in a longer prefix, on another device's loopback, or wherever it went at the baseline.
        """
        destinations, advertised = entry.destinations, self._advertised(router)
        advertised |= self._baseline._advertised(router) & self._baseline._own_discards(router) if self._baseline else 0
        advertised &= ~(self._connected[router.vrf] & self.destinations.hosts)
        if entry.exact:
            delivered = destinations & advertised
        else:
            known = self.known[router.vrf] | (self._baseline.known[router.vrf] if self._baseline else 0)
            delivered = destinations & ~known & self._with_inner(self._own_discards(router) & advertised)
        elsewhere = self._baseline._went_elsewhere(router) if self._baseline else 0
        if not entry.exact:
            # A prefix that only other VRFs know shares the fate of the discard route around it.
            own = self._own_discards(router)
            elsewhere |= self._with_inner(own & elsewhere) & ~self._with_inner(own & ~elsewhere)
        taken = delivered & elsewhere
        return [
            (delivered & ~taken, (Step(Fate.DELIVERED),)),
            (taken, (dropped(Drop.TAKEN),)),
            (destinations & ~delivered, (dropped(Drop.DISCARDED),)),
        ]

    def _find_own_discards(self, router: Router) -> int:
        routes = _untunnelled(self._routes_of(router))
        return union(each.destinations for each in routes if each.route and discards(each.route))

    def _find_went_elsewhere(self, router: Router) -> int:
        """What the router sent on by a route of its own. Any new prefix takes something from the default route."""
        sent_on = union(map(self._sent_on, self._routes_of(router)))
        inside = self._with_inner(sent_on & ~self.destinations.default) & ~self.exact(router)
        return sent_on | inside

    def _with_inner(self, destinations: int) -> int:
        return destinations | union(inside for _, inside in self.destinations.inside(destinations))

    def _advertised(self, router: Router) -> int:
        """What others route to the device. Whatever it tells a peer that was not read counts too."""
        fabric = self.fabric
        for end in fabric.sessions_of(router.device):
            unread = not any(fabric.has(fabric.neighbor(end), table) for table in ROUTE_TABLES.values())
            if end.scope == router.vrf and fabric.sessions[end].up and unread:
                return self.destinations.all
        return self._sent_to(router.device, True)

    def _find_sent_to(self, device: str, by_tunnel_too: bool) -> int:
        vteps = set() if by_tunnel_too else {vni.vtep for vni in self.fabric.known_vnis(device).values()}
        return union(filter(None, map(self._by_gateway.get, self.next_hops.addresses_of(device) - vteps)))

    @cached_property
    def _distinct(self) -> list[tuple[Route, int]]:
        return [
            (route, destinations)
            for table in ROUTE_TABLES.values()
            for run in self._snapshot.distinct_runs(table)
            for route, destinations in self.destinations.of_run(table, run)
            if route.installed
        ]

    @cached_property
    def _by_gateway(self) -> dict[str, int]:
        by_gateway: dict[str, int] = defaultdict(int)
        for route, destinations in self._distinct:
            for hop in route.next_hops:
                by_gateway[hop.address] |= destinations
        return by_gateway

    @cached_property
    def _connected(self) -> dict[str, int]:
        connected: dict[str, int] = defaultdict(int)
        for route, destinations in self._distinct:
            connected[route.vrf] |= destinations if route.protocol == "connected" else 0
        return connected

    @cached_property
    def rooted(self) -> dict[str, int]:
        """By VRF, the destinations that some device has of its own, or from outside the inventory."""
        rooted: dict[str, int] = defaultdict(int)
        inside = set().union(*map(self.next_hops.addresses_of, self.fabric.snapshot.devices))
        for route, destinations in self._distinct:
            if is_own(route) or any(hop.address not in inside for hop in route.next_hops):
                rooted[route.vrf] |= destinations
        # The leaf of a host has no route for just its address, only one for its subnet.
        for vrf, subnets in self._connected.items():
            rooted[vrf] |= self._with_inner(subnets) & self.known[vrf]
        return rooted

    @cached_property
    def _originated(self) -> dict[str, int]:
        """By VRF, the destinations that some device has on an interface or as a discard route."""
        originated = defaultdict(int, self._connected)
        for route, destinations in self._distinct:
            originated[route.vrf] |= destinations & ~self.destinations.default if discards(route) else 0
        return originated


def _untunnelled(bundles: Iterable[Bundle]) -> Iterator[Entry]:
    return chain.from_iterable(bundle.entries for bundle in bundles if not bundle.tunnels)


def _sent_on(bundle: Bundle) -> int:
    if bundle.tunnels:
        return bundle.destinations
    routes = ((entry.route, entry.destinations) for entry in bundle.entries if entry.route)
    return union(each for route, each in routes if not discards(route) and any(hop.address for hop in route.next_hops))


def _usable(route: Route) -> list[tuple[NextHop, str]]:
    """The next hops that carry traffic, each with the VRF in which it is resolved."""
    vrfs = route.next_hop_vrfs or [""] * len(route.next_hops)
    pairs = zip(route.next_hops, vrfs, strict=False)
    return [(hop, vrf or route.vrf) for hop, vrf in pairs if hop not in route.unusable]
