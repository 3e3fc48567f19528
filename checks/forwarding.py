"""Traffic that is dropped, looped or sent out of the fabric, and capacity that is lost."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from snapval.checks.routing.route_attributes import ATTRIBUTES, DISCARDING, hop_name
from snapval.checks.routing.routes import HOP_UNUSABLE
from snapval.checks.switch.ports import IDLE
from snapval.explain import (
    Batch,
    Check,
    Observation,
    Planned,
    Reason,
    Window,
    all_of,
    any_of,
    current,
    evidence,
    happened,
)
from snapval.explain.likely import forwarding_off
from snapval.explain.paths import LOSS
from snapval.explain.reasons import NOTHING
from snapval.explain.route_changes import RouteChange
from snapval.fabric import Fabric, Subject, events, subjects
from snapval.fabric.events import Event
from snapval.fabric.plumbing import host_prefix
from snapval.fabric.subjects import ANY
from snapval.forwarding import Drop, Fate, Forwarding, Router, Step
from snapval.forwarding.capacity import Uplinks, for_family, megabits, share_text, uplinks_in_use
from snapval.forwarding.losses import Losses, black_holes, locate, newly_lost
from snapval.forwarding.services import services, sources
from snapval.forwarding.steps import WHY
from snapval.forwarding.switches import families_off
from snapval.result import Severity
from snapval.state import ROUTES, ROUTES6
from snapval.state.routing import DEFAULT_VRF, IPV4, IPV6
from snapval.words import listing

_LESS_CAPACITY = Event("less capacity")
_ROUTE_EVENTS = (
    events.ANNOUNCED,
    events.WITHDRAWN,
    DISCARDING,
    events.ALTERED,
    ATTRIBUTES,
    events.REROUTED,
    events.LOST,
    events.GAINED,
)

_DROPPED = {
    drop: Batch("Traffic to {what}{vrfs} is dropped at {devices}: " + why, "prefix") for drop, why in WHY.items()
}
_LOOPS = Batch("Traffic to {what}{vrfs} loops through {devices}", "prefix")
_LEAVES = Batch("Traffic to {what}{vrfs} now leaves the fabric at {devices}", "prefix")
_CAPACITY = Batch("{holders} {has} {share} to the fabric{scope}", "device")


class Reachability(Check):
    """Traffic from a leaf that was delivered is dropped or looped on any ECMP branch, or a switch has less capacity
    to the fabric. As a fault: traffic for a prefix that a leaf has learned is dropped or looped on the way.
    """

    tables = (ROUTES, ROUTES6)

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = Forwarding.of(window.before), Forwarding.of(window.after)
        lasting = sorted({*sources(window.before)} & {*sources(window.after)})
        # A leaf that has lost the route itself is reported by the routes check.
        lost = {
            router: traffic & services(window.after) & _still_routed(before, after, router)
            for router, traffic in newly_lost(before, after, lasting).items()
        }
        losses = locate(after, lost, before)
        decisions = _Decisions(window, losses)
        senders = cache(lambda traffic: sorted({router.device for router, each in lost.items() if each & traffic}))
        for (router, step), traffic in losses.ends.items():
            yield from _Loss(window, after, losses, router, step).observe(traffic, senders(traffic), decisions)
        yield from _capacity(window)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        model = Forwarding.of(fabric)
        for (router, step), traffic in _black_holes(fabric).items():
            # The vxlan check reports a VNI that is missing or down.
            if traffic and step.fate is not Fate.OUTSIDE and step.drop is not Drop.NO_VNI:
                fault = _observation(model, router, step, model.destinations.prefixes(traffic))
                in_kernel = model.tables.kernel.causes(router, step, fault.prefixes)
                fault.because, fault.harm_unless = (
                    any_of(*in_kernel, _local_causes(fabric, router, step, traffic)),
                    NOTHING,
                )
                yield fault


def _black_holes(fabric: Fabric) -> dict[tuple[Router, Step], int]:
    """After a window, only the old ones and those of new prefixes. `changes` reports the rest, with their causes."""
    model, baseline = Forwarding.of(fabric), fabric.baseline
    lasting = sorted({*sources(fabric)} & {*sources(baseline)})
    lost = {router: traffic & services(fabric) for router, traffic in black_holes(model, lasting).items()}
    ends = locate(model, lost).ends
    if fabric is baseline or not ends:
        return ends
    old, known = _black_holes(baseline), Forwarding.of(baseline).tables.known
    return {end: traffic & (old.get(end, 0) | ~known[end[0].vrf]) for end, traffic in ends.items()}


def _still_routed(before: Forwarding, after: Forwarding, router: Router) -> int:
    unrouted = sum(each.destinations for each in after.tables.own_entries(router) if each.route is None)
    return ~(before.tables.exact(router) & ~after.tables.exact(router) | unrouted)


def _observation(model: Forwarding, router: Router, step: Step, prefixes: list[str]) -> Observation:
    title = _DROPPED[step.drop] if step.drop else _LOOPS if step.fate is Fate.LOOPED else _LEAVES
    how = step.drop or Fate(step.fate or 0).name.lower()
    off = families_off(model.fabric, router).values() if step.drop is Drop.NOT_FORWARDING else ()
    owners = [model.fabric.vtep_owners.get(prefix.partition("/")[0]) for prefix in prefixes]
    vteps = [
        f"{prefix.partition('/')[0]} ({listing(each)})" for prefix, each in zip(prefixes, owners, strict=True) if each
    ]
    if only_vteps := len(vteps) == len(prefixes) and router.vrf == DEFAULT_VRF:
        title = replace(title, noun="VTEP")
    addresses = (each for each in prefixes if each.endswith(("/32", "/128")))
    # One switch stops all traffic, so the prefixes go with the VTEPs.
    with_the_rest = step.drop is Drop.NOT_FORWARDING and not only_vteps
    return Observation(
        [
            Subject("traffic", router.device, "", router.vrf).fact(events.DROPS.of(how)),
            # A session between loopbacks waits for this.
            *(subjects.prefix(ANY, router.vrf, each).fact(events.DROPS) for each in addresses),
        ],
        title.about(peer=step.peer) if step.drop and step.peer else title,
        Severity.OUTAGE,
        may_follow=partial(forwarding_off, router.device) if with_the_rest else None,
        words=[subjects.word(router.device, word) for line in off for word in line.split()[2:3]],
        items=vteps if only_vteps else prefixes,
        prefixes=prefixes,
        vrfs=[router.vrf],
        reread=[router.device],
        evidence=[current(f"{router.device}: {min(prefixes)}", "traffic", step.why or how)],
        table=(ROUTES6 if ":" in min(prefixes) else ROUTES).name,
    )


def _local_causes(fabric: Fabric, router: Router, step: Step, traffic: int) -> Reason:
    """What makes the step itself fail, whichever route leads to it."""
    peers = sorted(Forwarding.of(fabric).tables.next_hops.vtep_owners(step.peer)) if step.tunnel else [step.peer]
    vnis = [subjects.vni(peer, step.vni) for peer in peers if step.vni]
    tenants = (vni for vni in fabric.known_vnis(router.device).values() if vni.type == "l3" and vni.vrf == router.vrf)
    own = [subjects.vni(router.device, vni.vni) for vni in tenants]
    route = Forwarding.of(fabric).tables.match(router, traffic).route
    prefix = subjects.prefix(router.device, router.vrf, route.prefix if route else "")
    return any_of(
        *(prefix.fact(HOP_UNUSABLE.of(hop_name(hop))) for hop in (route.unusable if route else ())),
        happened(subjects.port(router.device, step.port), events.DOWN, events.REMOVED),
        happened(vnis, events.DOWN, events.REMOVED, events.VRF, events.VTEP),
        happened(own, events.DOWN, events.REMOVED, events.VRF),
        subjects.prefix(router.device, DEFAULT_VRF, host_prefix(step.peer)).fact(events.NOT_INSTALLED),
        happened(map(subjects.device, (router.device, *peers)), *events.LEFT_SERVICE),
    )


class _Decisions:
    """What changed in the routes that lost traffic follows. It may be lost at every leaf, for the same reasons."""

    def __init__(self, window: Window, losses: Losses) -> None:
        self._window, self._losses = window, losses
        self._before, self._after = Forwarding.of(window.before), Forwarding.of(window.after)
        self._on_the_way = cache(self._find_on_the_way)

    def behind(self, router: Router, prefix: str) -> list[Reason]:
        """At the first device on its way first, up to the router that loses it."""
        routers, reasons = self._on_the_way(prefix)
        # A route that was taken away leaves no new step behind.
        return reasons if router in routers else [*reasons, *self._at(router, prefix)]

    def _find_on_the_way(self, prefix: str) -> tuple[set[Router], list[Reason]]:
        destination = self._after.destinations.of_prefix(prefix)
        routers = [router for router, traffic in self._losses.changed.items() if traffic & destination]
        return set(routers), [reason for router in routers for reason in self._at(router, prefix)]

    def _at(self, router: Router, prefix: str) -> Iterator[Reason]:
        destination, routes = self._after.destinations.of_prefix(prefix), self._window.routes
        entries = (side.tables.match(router, destination) for side in (self._after, self._before))
        followed = (self._prefix_of(router, entry.exact, prefix) for entry in entries if entry.route)
        for each in filter(None, (routes.ip_for(router.vrf, found) for found in dict.fromkeys(followed) if found)):
            yield happened(each.at(router.device), *_ROUTE_EVENTS)
            paths = (each.at(router.device, via) for via in _neighbors(each, router.device))
            yield happened(paths, events.GAINED, events.LOST)

    def _prefix_of(self, router: Router, exact: bool, prefix: str) -> str | None:
        """The prefix itself, or the longest around it whose route changed on that router."""
        around = [prefix] if exact else self._after.destinations.enclosing(prefix)
        changes = ((each, self._window.routes.ip_for(router.vrf, each)) for each in around)
        return next((each for each, change in changes if change and router.device in change.group.devices), None)


class _Loss:
    """The traffic that is lost at one step."""

    def __init__(self, window: Window, model: Forwarding, losses: Losses, router: Router, step: Step) -> None:
        self._window, self._model, self._losses, self._router, self._step = window, model, losses, router, step

    def observe(self, traffic: int, senders: list[str], decisions: _Decisions) -> Iterator[Observation]:
        window, destinations = self._window, self._model.destinations
        by_change: dict[RouteChange[Any] | None, list[str]] = defaultdict(list)
        for prefix in destinations.prefixes(traffic):
            by_change[window.routes.ip_for(self._router.vrf, prefix)].append(prefix)
        for change, prefixes in by_change.items():
            observation = _observation(self._model, self._router, self._step, prefixes)
            observation.because = any_of(
                *self._model.tables.kernel.causes(self._router, self._step, prefixes),
                *decisions.behind(self._router, prefixes[0]),
                _local_causes(window.after, self._router, self._step, traffic),
            )
            observation.harm_unless = any_of(all_of(map(self._left_service, senders)), self._named(change, prefixes))
            observation.others, observation.reread = senders, [self._router.device, *senders]
            self._add_tenants(observation, prefixes)
            yield observation

    def _named(self, change: RouteChange[Any] | None, prefixes: list[str]) -> Reason | None:
        """That the prefixes went from all their origins, or that the plan has this device announce them."""
        if change is None:
            return None
        if self._step.drop in (Drop.TAKEN, Drop.DIVERTED):
            here = (subjects.prefix(self._router.device, self._router.vrf, prefix) for prefix in prefixes)
            return all_of(_announced_as_planned(each) for each in here)
        origins = change.before.origins
        return all_of(any_of(change.at(each).fact(events.WITHDRAWN), self._left_service(each)) for each in origins)

    def _left_service(self, device: str) -> Reason:
        return self._window.dependencies[LOSS].service(device)

    def _add_tenants(self, observation: Observation, prefixes: list[str]) -> None:
        """Losing a VTEP's address also loses all that is reached through that VTEP."""
        addresses = {prefix.partition("/")[0] for prefix in prefixes} if self._router.vrf == DEFAULT_VRF else set()
        behind = {vrf: traffic for (vrf, vtep), traffic in self._losses.tunnelled.items() if vtep in addresses}
        owners = (owner for address in addresses for owner in self._window.after.vtep_owners.get(address, ()))
        observation.vnis = {number for owner in owners for number in self._window.after.known_vnis(owner)}
        tenants = (prefix for traffic in behind.values() for prefix in self._model.destinations.prefixes(traffic))
        observation.prefixes = [*prefixes, *tenants]


def _announced_as_planned(prefix: Subject) -> Reason:
    places = (prefix._replace(device=device, scope=vrf) for device in (prefix.device, "") for vrf in (prefix.scope, ""))
    return any_of(*(Planned(place.fact(events.ANNOUNCED)) for place in places))


def _neighbors(change: RouteChange[Any], device: str) -> list[str]:
    held = (side.held[device] for side in (change.before, change.after) if device in side.held)
    owners = change.after.fabric.vtep_owners
    return sorted(
        {
            name
            for each in held
            for name in (*each.via, *("/".join(sorted(owners.get(vtep, [vtep]))) for vtep in each.vteps))
        }
    )


def _capacity(window: Window) -> Iterator[Observation]:
    before, after = uplinks_in_use(window.before), uplinks_in_use(window.after)
    for device in sorted(before.keys() & after.keys()):
        # A setting of one address family takes an uplink from that family alone.
        views = {"": (before[device], after[device])}
        for family, name in ((IPV4, "IPv4"), (IPV6, "IPv6")):
            views[f" for {name}"] = for_family(before[device], family), for_family(after[device], family)
        # With none left, the device is reported as cut off or out of service.
        less = [(scope, whole, left) for scope, (whole, left) in views.items() if left and _is_less(left, whole)]
        for scope, whole, left in less[:1]:
            changed = [port for port, uplink in whole.items() if left.get(port) != uplink]
            yield Observation(
                [subjects.device(device).fact(_LESS_CAPACITY)],
                _CAPACITY.about(share=share_text(left, whole), scope=scope),
                Severity.DEGRADED,
                because=any_of(*(_why_unused(window, port, whole[port].neighbor) for port in changed)),
                items=[device],
                reread=[device],
                evidence=[
                    evidence(device, "uplinks in use", *(sorted(port.name for port in each) for each in (whole, left)))
                ],
            )


def _is_less(left: Uplinks, whole: Uplinks) -> bool:
    now, before = megabits(left), megabits(whole)
    return len(left) < len(whole) if now is None or before is None else now < before


def _why_unused(window: Window, port: Subject, neighbor: str) -> Reason:
    paths = (
        change.at(port.device, via) for change in window.routes.ip_changes_on(port.device) for via in (neighbor, "")
    )
    return any_of(
        happened([port, *window.before.beneath(port)], events.DOWN, events.REMOVED, events.SPEED, events.MASTER),
        happened(window.before.beneath(port), IDLE),
        happened(subjects.device(neighbor), *events.LEFT_SERVICE),
        happened(paths, events.LOST, events.REROUTED, events.WITHDRAWN),
        *Forwarding.of(window.after).tables.kernel.causes_of_unused(port),
    )
