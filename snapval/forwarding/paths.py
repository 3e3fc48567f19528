"""One packet's paths, hop by hop."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from snapval.forwarding.model import Forwarding, after_underlay
from snapval.forwarding.steps import Drop, Fate, Router, Step, dropped
from snapval.state.routing import DEFAULT_VRF

MOST_PATHS = 256
"""Kept from each router, and of each ending first. A fabric of three tiers has thousands that differ little."""


class Hop(NamedTuple):
    device: str
    vrf: str
    port: str = ""
    """By which the packet leaves."""
    vtep: str = ""
    """Set while the packet is in a tunnel."""
    vni: int | None = None


class Path(NamedTuple):
    hops: tuple[Hop, ...]
    end: Step

    def after(self, *hops: Hop) -> "Path":
        return Path((*hops, *self.hops), self.end)


class Tracer:
    def __init__(self, model: Forwarding) -> None:
        self._model = model
        self._following: set[tuple[Router, int]] = set()
        self._from = cache(self._find_paths)

    def paths(self, router: Router, destination: int, *, own: bool = False) -> list[Path]:
        """`own` is for a packet that the device itself sends."""
        hop = Hop(*router)
        if not own and self._model.blocked(router) & destination:
            return [Path((hop,), dropped(Drop.NOT_FORWARDING))]
        if (router, destination) in self._following:
            return [Path((hop,), Step(Fate.LOOPED))]
        return self._from(router, destination)

    def through_underlay(self, device: str, step: Step) -> Iterator[tuple[tuple[Hop, ...], Step]]:
        """The hops of a tunnel's packets, and what becomes of its step at the end of them."""
        destination = self._model.destinations.of_address(step.peer)
        for path in self.paths(Router(device, DEFAULT_VRF), destination, own=True):
            assert path.end.fate is not None
            hops = tuple(hop._replace(vtep=step.peer, vni=step.vni) for hop in path.hops)
            # The underlay's path gives the more exact reason for the loss, or the device that was not read.
            ends_there = path.end.fate in (Fate.DROPPED, Fate.UNKNOWN)
            yield hops, path.end if ends_there else after_underlay(step, path.end.fate)

    def _find_paths(self, router: Router, destination: int) -> list[Path]:
        self._following.add((router, destination))
        steps = self._model.tables.match(router, destination).steps
        found = [path for step in steps for path in self._over(router, step, destination)]
        self._following.remove((router, destination))
        return some_of_each_ending(found)

    def _over(self, router: Router, step: Step, destination: int) -> Iterator[Path]:
        if step.drop is Drop.NO_ROUTER_MAC:
            yield Path((Hop(*router),), step)
            return
        ways = self.through_underlay(router.device, step) if step.tunnel else [((Hop(*router, step.port),), step)]
        for hops, arrived in ways:
            if step.tunnel:
                hops = (hops[0]._replace(vrf=router.vrf), *hops[1:])
            if not arrived.to:
                yield Path(hops, arrived)
                continue
            # Of the VTEPs that share an address, the underlay chose one.
            chosen = [far for far in arrived.to if far.device == hops[-1].device] if step.tunnel else []
            for far in chosen or arrived.to:
                before = hops[:-1] if far.device == hops[-1].device else hops
                yield from (path.after(*before) for path in self.paths(far, destination))


def some_of_each_ending(paths: list[Path]) -> list[Path]:
    paths = list(dict.fromkeys(paths))
    if len(paths) <= MOST_PATHS:
        return paths
    firsts = {(path.end.fate, path.end.drop): path for path in reversed(paths)}
    return list(islice(dict.fromkeys((*firsts.values(), *paths)), MOST_PATHS))
