"""The fates of all destinations from every router of one snapshot, found together by repeating until none changes."""

from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

from snapval.fabric import Fabric, subjects
from snapval.forwarding.destinations import Destinations
from snapval.forwarding.kernel_routes import as_forwarded
from snapval.forwarding.steps import Bundle, Drop, Entry, Fate, Router, Step
from snapval.forwarding.switches import families_off
from snapval.forwarding.tables import RoutingTables
from snapval.state.bitsets import union
from snapval.state.routing import DEFAULT_VRF

_MOST_ROUNDS = 64
"""A round follows every path at least one hop further."""

_Known = dict[int, dict[int, int]]
"""By the fates of the packets to their VTEPs: the fates of bundles and entries of tunnels, each by its `id`."""


class Forwarding:
    def __init__(self, fabric: Fabric, destinations: Destinations, baseline: "Forwarding | None" = None) -> None:
        self.fabric, self.destinations = fabric, destinations
        self.tables: RoutingTables = RoutingTables(fabric, destinations, baseline.tables if baseline else None)
        self.blocked = cache(self._blocked)
        self.vteps_of = cache(lambda bundle: union(map(destinations.of_address, bundle.vteps)))
        self._endings = [destinations.ending(fate) for fate in Fate]
        self._sent: dict[Router, int] = {}
        """The fates of what a router itself sends, such as a tunnel's packets. That needs no forwarding."""
        self._passed_on: dict[Router, int] = {}

    @classmethod
    def of(cls, fabric: Fabric) -> "Forwarding":
        before, after = _of_window(fabric.baseline)
        return before if fabric is fabric.baseline else after

    def fates(self, router: Router) -> int:
        """Of traffic that arrives at the router. A destination has the bit of each fate that any branch ends in."""
        return self._solved.get(router, self._endings[Fate.UNKNOWN])

    def fates_over(self, router: Router, step: Step) -> int:
        """Of the traffic that the router sends on one branch."""
        assert self._solved is not None
        return self._through_underlay(router, step) if step.tunnel else self._beyond(step)

    def underlay(self, device: str, vtep: str) -> set[Fate]:
        """The fates of the device's VXLAN packets to a VTEP."""
        if not (destination := self.destinations.of_address(vtep)):
            return {Fate.DROPPED}
        fates = self.underlay_of(device) & destination
        return self.destinations.fates_in(fates)

    def _blocked(self, router: Router) -> int:
        """The destinations that the router drops because forwarding is off. Its own addresses are not among them."""
        families = [self.destinations.of_family[family] for family in families_off(self.fabric, router)]
        entries = self.tables.own_entries(router) if families else ()
        own = (entry.destinations for entry in entries if self._is_own(router, entry))
        return union(families) & ~union(own)

    def _is_own(self, router: Router, entry: Entry) -> bool:
        port = self.fabric.interfaces.get(subjects.port(router.device, entry.steps[0].port))
        return entry.steps[0].fate is Fate.DELIVERED and port is not None and port.kind == "loopback"

    @cached_property
    def _solved(self) -> dict[Router, int]:
        """Each fate spreads back from where it happens. A loop is assumed until a path is found to end."""
        routers = list(self._all_routers())
        self._passed_on = dict.fromkeys(routers, self._endings[Fate.LOOPED])
        underlay = [router for router in routers if router.vrf == DEFAULT_VRF]
        tenants = [router for router in routers if router.vrf != DEFAULT_VRF]
        for _ in range(_MOST_ROUNDS):
            # Tunnels need the underlay's final answer.
            if not self._round(underlay) and not self._round(tenants):
                break
        return self._passed_on

    def _all_routers(self) -> Iterator[Router]:
        """With those that a route leads to, though they have no route at all."""
        routers = [router for device in self.fabric.snapshot.devices for router in self.tables.routers(device)]
        bundles = dict.fromkeys(bundle for router in routers for bundle in self.tables.bundles(router))
        distinct = {id(entry.steps): entry.steps for bundle in bundles for entry in bundle.entries}
        led_to = (far for steps in distinct.values() for step in steps for far in step.to)
        return iter(dict.fromkeys((*routers, *led_to)))

    def _round(self, routers: list[Router]) -> bool:
        """Whether anything changed."""
        changed = False
        known: _Known = {}
        for router in routers:
            sent, undelivered = 0, self.underlay_of(router.device) ^ self._endings[Fate.DELIVERED]
            for bundle in self.tables.bundles(router):
                if bundle.tunnels:
                    sent |= self._of_tunnels(router, bundle, known.setdefault(undelivered & self.vteps_of(bundle), {}))
                else:
                    sent |= union([self._of_entry(router, entry) for entry in bundle.entries])
            blocked = self.blocked(router)
            passed_on = sent & ~blocked | blocked & self._endings[Fate.DROPPED] if blocked else sent
            changed = changed or sent != self._sent.get(router)
            self._sent[router], self._passed_on[router] = sent, passed_on
        return changed

    def _of_tunnels(self, router: Router, bundle: Bundle, alike: dict[int, int]) -> int:
        """They have the same fates from all the devices whose packets to those VTEPs have the same."""
        if id(bundle) not in alike:
            for entry in bundle.entries:
                if id(entry) not in alike:
                    alike[id(entry)] = self._of_entry(router, entry)
            alike[id(bundle)] = union([alike[id(entry)] for entry in bundle.entries])
        return alike[id(bundle)]

    def _of_entry(self, router: Router, entry: Entry) -> int:
        fates = 0
        for step in entry.steps:
            fates |= self._through_underlay(router, step) if step.tunnel else self._beyond(step)
        return fates & entry.destinations

    def _beyond(self, step: Step) -> int:
        if step.fate is not None:
            return self._endings[step.fate]
        return union(map(self._passed_on.__getitem__, step.to))

    def _through_underlay(self, router: Router, step: Step) -> int:
        fates = 0
        for fate in self.underlay(router.device, step.peer):
            arrived = after_underlay(step, fate)
            fates |= self._beyond(arrived)
            if fate is Fate.UNKNOWN:
                # It may never arrive, but is certainly lost if the far end would drop it.
                fates |= self._beyond(step) & (self._endings[Fate.DROPPED] | self._endings[Fate.LOOPED])
        return fates

    def underlay_of(self, device: str) -> int:
        """The fates of the device's own packets to every destination."""
        return self._sent.get(Router(device, DEFAULT_VRF), self._endings[Fate.UNKNOWN])


def after_underlay(step: Step, fate: Fate) -> Step:
    """What becomes of a tunnel's step if the packets to its VTEP meet that fate."""
    is_outside = step.fate is Fate.OUTSIDE
    if fate is Fate.DELIVERED:
        return step._replace(fate=Fate.DROPPED, drop=Drop.NO_VTEP) if is_outside else step
    if fate is Fate.DROPPED or (fate is Fate.OUTSIDE and not is_outside):
        return step._replace(fate=Fate.DROPPED, to=(), drop=Drop.NO_TUNNEL)
    return step._replace(fate=fate, to=(), drop=None)


@lru_cache(maxsize=2)
def _of_window(baseline: Fabric) -> tuple[Forwarding, Forwarding]:
    """Both snapshots have the same destinations, so that their fates can be compared."""
    destinations = Destinations([as_forwarded(baseline), as_forwarded(baseline.other)])
    before = Forwarding(baseline, destinations)
    return before, before if baseline.other is baseline else Forwarding(baseline.other, destinations, before)
