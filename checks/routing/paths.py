"""For the route checks: paths and routes that a device lost or gained, and prefixes that came or went."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from snapval.explain import Batch, Observation, Reason, Window, all_of, any_of, evidence
from snapval.explain.batch import by_culprit, by_device, by_place, literal
from snapval.explain.likely import likely_at_origin, likely_causes_of_path
from snapval.explain.observation import shown
from snapval.explain.paths import GAIN, LOSS, Direction
from snapval.explain.route_changes import RouteChange
from snapval.fabric import Service, service, subjects
from snapval.fabric.events import REROUTED
from snapval.fabric.hops import Held
from snapval.fabric.plumbing import leaves
from snapval.fabric.subjects import ANY
from snapval.forwarding import Fate, Forwarding, Router
from snapval.forwarding.flooding import is_flooded_to
from snapval.result import Evidence, FindingClass, Severity
from snapval.state.bitsets import union
from snapval.words import listing


def _both_ways(observations: Sequence[Observation]) -> str | None:
    """Where the same devices are on both sides of the loss, name the one in the middle if there is one."""
    pairs = {(each.subject.device, origin) for each in observations for origin in each.others}
    if {device for device, _ in pairs}.isdisjoint(origin for _, origin in pairs):
        return None
    nodes = {node for pair in pairs for node in pair}
    if middle := min((node for node in min(pairs) if all(node in pair for pair in pairs)), default=None):
        return f"{literal(middle)} is cut off from {literal(listing(nodes - {middle}))}: {{count}} lost"
    return f"{literal(listing(nodes))} are cut off from one another: {{count}} lost"


_PATHS = {
    LOSS: Batch(
        "{devices} lost the path via {others} to {what}",
        "route",
        by_culprit,
        as_effect="{holders} lost a path to {count}",
    ),
    GAIN: Batch(
        "{devices} gained a path via {others} to {what}",
        "route",
        by_culprit,
        as_effect="{holders} gained a path to {count}",
    ),
}
_ROUTES = {
    LOSS: Batch("{holders} lost {count} altogether", "route", by_device),
    GAIN: Batch("{holders} learned {count}", "route", by_device),
}
_CUT_OFF = Batch("{devices} can no longer reach {what} on {others}", "route", reword=_both_ways)
_REROUTED = Batch("{devices} rerouted {what} via {others}", "route", by_device, as_effect="{holders} rerouted {count}")
_OVERRIDDEN = Batch(
    "{devices} now has {what}{vrfs} as its own, in place of the route that it learned", "prefix", by_place
)
_PREFIXES = {
    LOSS: Batch("{what}{vrfs} {was} withdrawn by {devices}", "prefix", by_place),
    GAIN: Batch("{what}{vrfs} {was} announced by {devices}", "prefix", by_place),
}


def path_changes(window: Window, change: RouteChange[Any]) -> Iterator[Observation]:
    """What each device saw of the change. What the originators did is for the caller to say."""
    for device in change.group.devices:
        old, new = change.before.held[device], change.after.held[device]
        if old == new or old.originated or new.originated:
            continue
        lost, gained = _paths(window, change, device, old, new, LOSS), _paths(window, change, device, new, old, GAIN)
        if lost and gained and {*old.via, *old.vteps}.isdisjoint({*new.via, *new.vteps}):
            yield _rerouted(change, device, lost, gained)
            continue
        yield from (*lost, *gained)
        if not new:
            yield _whole_route(window, change, device, lost, LOSS)
        elif not old:
            yield _whole_route(window, change, device, gained, GAIN)


def prefix_changes(
    window: Window, change: RouteChange[Any], because: Callable[[str, str, Direction], Reason]
) -> Iterator[Observation]:
    """Each prefix that an origin withdrew or announced. `because` is given the origin, the prefix and which."""
    for direction, origins in ((LOSS, change.withdrawn), (GAIN, change.announced)):
        spread, what = direction.spread(change), direction.at_origin
        for origin in origins:
            # An outsider's prefix is also known by the devices at which it enters.
            nodes = [origin, *([] if spread.originates(origin) else spread.receivers[origin]), ANY]
            vrfs = [*change.vrfs, ANY]
            batch, severity = _PREFIXES[direction], Severity.NOTICE
            # The origin used to learn the prefix from somebody else, and no longer sends its traffic there.
            if direction is GAIN and (had := change.before.held.get(origin)) and not had.originated:
                # A further origin that advertises the prefix is anycast. One that does not is a black hole.
                told = origin in change.after.receivers or window.routes.evpn_for(min(change.prefixes))
                batch, severity = _OVERRIDDEN, Severity.OUTAGE if change.serves and not told else Severity.DEGRADED
            for prefix in sorted(change.prefixes):
                facts = [subjects.prefix(node, vrf, prefix).fact(what) for node in nodes for vrf in vrfs]
                sides = ("advertised", None) if direction is LOSS else (None, "advertised")
                yield Observation(
                    [*facts, change.at(origin).fact(what)],
                    batch,
                    _harm_of_withdrawal(window, change, prefix) if direction is LOSS else severity,
                    because=any_of(
                        window.dependencies[direction].origin(change, origin),
                        because(origin, prefix, direction),
                        # A policy that drains a spine may hold back the spine's own addresses too.
                        None if change.serves else subjects.device(origin).fact(direction.of_drain),
                    ),
                    may_follow=partial(likely_at_origin, origin, prefix),
                    words=[subjects.word(ANY, prefix)],
                    items=[prefix],
                    prefixes=[prefix],
                    vrfs=change.vrfs,
                    vnis=change.vnis,
                    reread=[origin],
                    evidence=[evidence(facts[0].subject, "prefix", *sides)],
                    table=change.table.name,
                )


def about(change: RouteChange[Any], observation: Observation) -> Observation:
    """The observation, as one about the change's routes."""
    observation.items, observation.table = change.labels, change.table.name
    observation.prefixes, observation.hosts = change.prefixes, change.hosts
    observation.vrfs, observation.vnis = change.vrfs, change.vnis
    # A binding that ages out or is learned goes or comes whole. One that stays and changes is like any route.
    if change.binding and (
        change.withdrawn or change.announced or not all(change.group.is_held(observation.subject.device))
    ):
        observation.unexplained, observation.severity = FindingClass.BACKGROUND, Severity.NOTICE
    return observation


def _paths(
    window: Window, change: RouteChange[Any], device: str, having: Held, lacking: Held, direction: Direction
) -> list[Observation]:
    neighbors, vteps = _more_paths(having, lacking)
    if not neighbors and not vteps:
        return []
    dependencies = window.dependencies[direction]
    reasons = {neighbor: dependencies.path(change, device, neighbor, paths) for neighbor, paths in neighbors}
    for vtep in vteps:
        owners = "/".join(sorted(window.after.vtep_owners.get(vtep, [vtep])))
        reasons[owners] = dependencies.tunnel(change, device, vtep)
    old, new = (having, lacking) if direction is LOSS else (lacking, having)
    found = []
    for neighbor, because in reasons.items():
        observation = Observation(
            (change.at(device, neighbor).fact(direction.at_holder),),
            _PATHS[direction],
            Severity.DEGRADED if direction is LOSS and lacking else Severity.NOTICE,
            because=because,
            may_follow=partial(likely_causes_of_path, change, device, neighbor),
            others=(neighbor,),
            reread=(device, *direction.spread(change).origins),
            evidence=(Evidence(f"{device}: {change.summary}", "via", _shown(old), _shown(new)),),
        )
        # A host that appears between the readings of two devices is on one and not yet on the other.
        if direction is GAIN and change.only_hosts:
            observation.unexplained = FindingClass.BACKGROUND
        found.append(about(change, observation))
    return found


@lru_cache(maxsize=4096)
def _more_paths(having: Held, lacking: Held) -> tuple[list[tuple[str, int]], list[str]]:
    """By neighbour, and the VTEPs. A device holds thousands of routes over the same few."""
    return list((Counter(having.via) - Counter(lacking.via)).items()), sorted({*having.vteps} - {*lacking.vteps})


@lru_cache(maxsize=4096)
def _shown(held: Held) -> str | None:
    return shown(held.via + held.vteps or None)


def _whole_route(
    window: Window, change: RouteChange[Any], device: str, paths: list[Observation], direction: Direction
) -> Observation:
    observation = Observation(
        [change.at(device).fact(direction.at_holder)],
        _ROUTES[direction],
        because=all_of(path.facts[0] for path in paths),
    )
    remaining = [origin for origin in change.before.origins if origin not in change.withdrawn]
    if (direction is LOSS and change.serves and remaining and _goes_as_before(window, change, device)) or (
        direction is LOSS
        and remaining
        and change.only_hosts
        and is_flooded_to(window.after, device, remaining, change.vnis)
    ):
        observation.severity = Severity.DEGRADED
    elif direction is LOSS and change.before.held[device].vteps:
        # A tenant route goes with its EVPN route, and the harm of losing that is judged here too.
        observation.severity = Severity.OUTAGE if _still_offered(window, change, device) else Severity.NOTICE
    elif direction is LOSS and change.serves and remaining and device in leaves(window.before) and not change.binding:
        out_of_service = window.dependencies[LOSS].service
        observation.title, observation.severity, observation.others = _CUT_OFF, Severity.OUTAGE, remaining
        observation.harm_unless = any_of(out_of_service(device), all_of(map(out_of_service, remaining)))
    return about(change, observation)


def _goes_as_before(window: Window, change: RouteChange[Any], device: str) -> bool:
    """Whether the traffic for the lost routes still arrives, by a shorter prefix or by another origin's route."""
    if not change.vrfs or change.prefixes != change.labels or device not in leaves(window.before):
        return False
    before, after = Forwarding.of(window.before), Forwarding.of(window.after)
    traffic = _destinations(after, change.prefixes)
    for router in (Router(device, vrf) for vrf in change.vrfs):
        old, new = before.fates(router) & traffic, after.fates(router) & traffic
        if old != new or after.destinations.having(new, Fate.DROPPED, Fate.LOOPED, Fate.UNKNOWN):
            return False
    return bool(traffic)


@lru_cache(maxsize=16)
def _destinations(model: Forwarding, prefixes: frozenset[str]) -> int:
    """The empty set, unless the model knows every one of the prefixes."""
    each = [model.destinations.of_prefix(prefix) for prefix in prefixes]
    return union(each) if all(each) else 0


def _still_offered(window: Window, change: RouteChange[Any], device: str) -> bool:
    sources = window.routes.evpn_for(change.rows[0].prefix)
    return not sources or any(source.after.held.get(device) for source in sources)


def _rerouted(change: RouteChange[Any], device: str, lost: list[Observation], gained: list[Observation]) -> Observation:
    """Either the old paths failed and these took over, or better ones came and pushed the old ones out."""
    causes = (lost, gained) if _may_be_better(change, device) else (lost,)
    observation = Observation(
        [change.at(device).fact(REROUTED)],
        _REROUTED,
        Severity.DEGRADED,
        because=any_of(*(all_of(each.because for each in paths if each.because) for paths in causes)),
        may_follow=lost[0].may_follow,
        others=[each.others[0] for each in gained],
        reread=lost[0].reread,
        evidence=lost[0].evidence,
    )
    return about(change, observation)


def _may_be_better(change: RouteChange[Any], device: str) -> bool:
    """A new path that is only as good as the old ones joins them. It pushes none out."""
    before, after = change.before, change.after
    old = before.held[device]
    last_resort = any(service(before.fabric, node) is Service.DRAINED for node in (device, *old.via))
    nearer = after.distances.get(device, math.inf) < before.distances.get(device, 0)
    # Distances are guesses among spines that were not read, and a route to one of those carries no service.
    guessed = not change.serves and not all(node in before.held for node in old.via)
    return last_resort or nearer or guessed or bool(old.vteps) or not {*after.origins} <= {*before.origins}


def _harm_of_withdrawal(window: Window, change: RouteChange[Any], prefix: str) -> Severity:
    if not change.serves:
        return Severity.NOTICE
    was_heard = any(not change.before.originates(device) for device in change.before.holders)
    if not was_heard or window.routes.is_advertised(change, prefix):
        return Severity.DEGRADED
    still_arrives = change.vrfs and all(_only_filtered(window, vrf, prefix) for vrf in change.vrfs)
    return Severity.DEGRADED if still_arrives else Severity.OUTAGE


def _only_filtered(window: Window, vrf: str, prefix: str) -> bool:
    """Whether we began to drop what a peer still sends, and a shorter prefix takes all the traffic to that peer."""
    filters = [each for each in window.routes.inbound.behind(vrf, prefix) if each.drops and each.is_certain]
    if not filters or (change := window.routes.ip_for(vrf, prefix)) is None:
        return False
    models = Forwarding.of(window.before), Forwarding.of(window.after)
    traffic = models[1].destinations.of_prefix(prefix)
    for router in (Router(each.end.device, vrf) for each in filters):
        if not traffic or len({model.tables.match(router, traffic).steps for model in models}) > 1:
            return False
    having = [device for device in change.before.holders if device in leaves(window.before)]
    return bool(having) and all(_goes_as_before(window, change, device) for device in having)
