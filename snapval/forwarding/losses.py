"""Where traffic is lost, and which devices' decisions changed on its way there."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from snapval.forwarding.model import Forwarding, after_underlay
from snapval.forwarding.paths import Tracer
from snapval.forwarding.steps import Drop, Fate, Router, Step, dropped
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
    losses = Losses()
    used_before = cache(lambda router: _by_step(baseline, router) if baseline else {})
    waiting, seen = deque(lost.items()), defaultdict[Router, int](int)
    while waiting:
        router, traffic = waiting.popleft()
        traffic &= ~seen[router]
        seen[router] |= traffic
        if blocked := traffic & model.blocked(router):
            losses.ends[router, dropped(Drop.NOT_FORWARDING)] |= blocked
        for step, failing in _failing_steps(model, router, traffic & ~blocked):
            if (new := failing & ~used_before(router).get(step, 0)) and baseline:
                losses.changed[router] |= new
            underlay = model.underlay(router.device, step.peer) if step.tunnel else ()
            for ending in {after_underlay(step, fate) for fate in underlay} or {step}:
                if ending.to:
                    waiting.extend((far, failing) for far in ending.to)
                elif ending.drop is Drop.NO_TUNNEL and ending != step:
                    losses.tunnelled[router.vrf, step.peer] |= failing
                    # If the underlay lost the VTEP, that is the loss. Otherwise it is a new tunnel that does not work.
                    vtep = model.destinations.of_address(step.peer)
                    losses.ends[router, ending] |= 0 if vtep & lost.get(Router(router.device, DEFAULT_VRF), 0) else new
                elif ending.fate is Fate.DROPPED or (ending.fate is Fate.OUTSIDE and not step.tunnel):
                    losses.ends[router, ending] |= failing
    for router, destination in _loops(model, lost):
        losses.ends[router, Step(Fate.LOOPED)] |= destination
    return losses


def _failing_steps(model: Forwarding, router: Router, traffic: int) -> Iterator[tuple[Step, int]]:
    having = model.destinations.having
    for entry in model.tables.entries(router, traffic) if traffic else ():
        here = entry.destinations & traffic
        for step in entry.steps:
            fates = model.fates_over(router, step)
            # Where nothing is dropped, the loss is that it leaves. A route for just that prefix may well lead out.
            meant = entry.exact and step.fate is Fate.OUTSIDE
            leaving = 0 if meant else having(fates, Fate.OUTSIDE) & ~having(model.fates(router), *_LOST)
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


def _by_step(model: Forwarding, router: Router) -> dict[Step, int]:
    by_step: dict[Step, int] = defaultdict(int)
    for entry in model.tables.entries(router):
        for step in entry.steps:
            by_step[step] |= entry.destinations
    return by_step
