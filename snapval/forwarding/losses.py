"""Where traffic is lost, and which devices' decisions changed on its way there."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from snapval.forwarding.model import Forwarding, after_underlay
from snapval.forwarding.paths import Tracer
from snapval.forwarding.steps import Bundle, Drop, Fate, Router, Step, dropped
from snapval.state.bitsets import union
from snapval.state.routing import DEFAULT_VRF

Traffic = Mapping[Router, int]
"""Destinations, by the router at which their traffic enters the fabric."""

_LOST = (Fate.DROPPED, Fate.LOOPED)


@dataclass
class Losses:
    ends: dict[tuple[Router, Step], int] = field(default_factory=lambda: defaultdict(int))
    """The destinations that are lost at each step."""
    changed: dict[Router, int] = field(default_factory=lambda: defaultdict(int))
    """The routers on the way that send lost traffic where they did not before, nearest to the sources first."""
    tunnelled: dict[tuple[str, str], int] = field(default_factory=lambda: defaultdict(int))
    """By VRF and VTEP, the destinations that are lost because the underlay loses that VTEP's packets."""


def newly_lost(before: Forwarding, after: Forwarding, sources: Iterable[Router]) -> Traffic:
    """Traffic that some branch now drops, loops or sends out of the fabric, where none did before."""
    having, lost = after.destinations.having, {}
    for router in sources:
        if (old := before.fates(router)) != (new := after.fates(router)):
            delivered = having(old, Fate.DELIVERED)
            now_lost = having(new, *_LOST) & ~having(old, *_LOST)
            now_lost |= delivered & having(new, Fate.OUTSIDE) & ~having(old, Fate.OUTSIDE)
            # Leave out prefixes that are only in other VRFs, or are announced though no device has them.
            lost[router] = now_lost & (before.tables.rooted[router.vrf] | after.tables.rooted[router.vrf])
    return lost


def black_holes(model: Forwarding, sources: Iterable[Router]) -> Traffic:
    """Traffic that is dropped or looped, though its source has learned a route for just that prefix."""
    lost, vteps = {}, union(map(model.destinations.of_prefix, model.fabric.vtep_owners))
    for router in sources:
        if failing := model.destinations.having(model.fates(router), *_LOST) & model.tables.exact(router):
            entries = model.tables.entries(router, failing)
            # A discard route of the source's own was put there on purpose, unless it is for a VTEP.
            meant = sum(each.destinations for each in entries if each.steps[0].drop is Drop.DISCARDED)
            # BGP may be told to announce a network that no device has. That is one way to originate an aggregate.
            lost[router] = failing & ~(meant & ~vteps) & model.tables.rooted[router.vrf]
    return lost


def locate(model: Forwarding, lost: Traffic, baseline: Forwarding | None = None) -> Losses:
    """Follow the lost traffic along the branches that lose it."""
    losses = _Search(model, lost, baseline).run()
    for router, destination in _loops(model, lost):
        losses.ends[router, Step(Fate.LOOPED)] |= destination
    return losses


class _Search:
    def __init__(self, model: Forwarding, lost: Traffic, baseline: Forwarding | None) -> None:
        self._model, self._lost, self._baseline = model, lost, baseline
        self._losses, self._waiting = Losses(), deque(lost.items())
        self._followed: set[Hashable] = set()

    def run(self) -> Losses:
        model, seen = self._model, defaultdict[Router, int](int)
        while self._waiting:
            router, traffic = self._waiting.popleft()
            if not (traffic := traffic & ~seen[router]):
                continue
            seen[router] |= traffic
            if blocked := traffic & model.blocked(router):
                self._losses.ends[router, dropped(Drop.NOT_FORWARDING)] |= blocked
                traffic &= ~blocked
            for bundle in model.tables.bundles(router):
                if here := traffic & bundle.destinations:
                    self._follow_bundle(router, bundle, here)
        return self._losses

    def _follow_bundle(self, router: Router, bundle: Bundle, traffic: int) -> None:
        """Tunnels that were not at fault on one leaf are not followed again from another that is in the same case."""
        model, bundles = self._model, self._baseline.tables.bundles(router) if self._baseline else ()
        former = tuple(each for each in bundles if each.destinations & traffic)
        vteps, underlay = model.vteps_of(bundle), Router(router.device, DEFAULT_VRF)
        to_vteps = model.underlay_of(router.device) & vteps, self._lost.get(underlay, 0) & vteps
        if (case := (bundle, former, traffic, model.fates(router) & traffic, to_vteps)) in self._followed:
            return
        at_fault = False
        for step, failing in _failing_steps(model, router, bundle, traffic):
            at_fault |= self._follow(
                router, step, failing, failing & ~union(each.by_step.get(step, 0) for each in former)
            )
        if bundle.tunnels and not at_fault:
            self._followed.add(case)

    def _follow(self, router: Router, step: Step, failing: int, new: int) -> bool:
        """Whether it adds to the losses of the router itself. `new` did not take this step at the baseline."""
        model, losses, ending_here = self._model, self._losses, dict[Step, int]()
        if is_changed := bool(new and self._baseline):
            losses.changed[router] |= new
        underlay = model.underlay(router.device, step.peer) if step.tunnel else ()
        for ending in {after_underlay(step, fate) for fate in underlay} or {step}:
            if ending.to:
                self._waiting.extend((far, failing) for far in ending.to)
            elif ending.drop is Drop.NO_TUNNEL and ending != step:
                losses.tunnelled[router.vrf, step.peer] |= failing
                # If the underlay lost the VTEP, that is the loss. Otherwise it is a new tunnel that does not work.
                vtep = model.destinations.of_address(step.peer)
                if new and not vtep & self._lost.get(Router(router.device, DEFAULT_VRF), 0):
                    ending_here[ending] = new
            elif ending.fate is Fate.DROPPED or (ending.fate is Fate.OUTSIDE and not step.tunnel):
                ending_here[ending] = failing
        for ending, traffic in ending_here.items():
            losses.ends[router, ending] |= traffic
        return is_changed or bool(ending_here)


def _failing_steps(model: Forwarding, router: Router, bundle: Bundle, traffic: int) -> Iterator[tuple[Step, int]]:
    having = model.destinations.having
    kept = ~having(model.fates(router), *_LOST)
    for entry in bundle.entries:
        for step in entry.steps if (here := entry.destinations & traffic) else ():
            fates = model.fates_over(router, step)
            # Where nothing is dropped, the loss is that it leaves. A route for just that prefix may well lead out.
            meant = entry.exact and step.fate is Fate.OUTSIDE
            leaving = 0 if meant else having(fates, Fate.OUTSIDE) & kept
            if failing := here & (having(fates, *_LOST) | leaving):
                yield step, failing


def _loops(model: Forwarding, lost: Traffic) -> Iterator[tuple[Router, int]]:
    """For each destination that loops, the routers that it goes round. A loop in the underlay is that of the VTEP."""
    found = 0
    for source, traffic in sorted(lost.items(), key=lambda item: item[0].vrf != DEFAULT_VRF):
        looping = traffic & model.destinations.having(model.fates(source), Fate.LOOPED) & ~found
        found |= looping
        for destination in model.destinations.each(looping):
            for hops, end in Tracer(model).paths(source, destination):
                routers = [Router(hop.device, hop.vrf) for hop in hops]
                told = hops[-1].vtep and model.destinations.of_address(hops[-1].vtep) & found
                if end.fate is Fate.LOOPED and not told:
                    yield from ((router, destination) for router in routers[routers.index(routers[-1]) :])
