"""For the route checks: attributes that changed on a route which a device holds both times."""

import re
from collections.abc import Iterator, Set
from functools import partial
from typing import Any

from msgspec.structs import replace

from snapval.checks.routing.paths import about
from snapval.explain import Batch, Observation, Reason, Window, all_of, any_of, evidence, happened
from snapval.explain.likely import likely_causes
from snapval.explain.paths import GAIN, LOSS
from snapval.explain.route_changes import RouteChange
from snapval.fabric import events, subjects
from snapval.fabric.events import PATH_PROBLEM, Event
from snapval.fabric.hops import Held
from snapval.fabric.subjects import ANY
from snapval.result import Severity
from snapval.state import BGP, EvpnRoute, NextHop, Route
from snapval.state.attributes import joined, separated
from snapval.state.evpn import FOREIGN_ORIGIN, NO_VXLAN, NOT_MULTIPATH
from snapval.state.igp import OSPF6
from snapval.state.routing import EVPN, NOT_BALANCED, POLICY_SOURCE, ROUTER_MAC

NOT_OFFLOADED = Event("not offloaded")
ATTRIBUTES = Event("attributes")
_OTHER_AS = Event("through another AS")
DISCARDING = Event("discarding")

_WEIGHT = re.compile(r"weight (\d+)%")
_MISDIRECTING = ("VNI ", "gateway ", "ET:")
"""Attributes that say how to encapsulate a packet, and to whom."""
_UNUSABLE = (
    *("no best path", "not valid", "not installed", "not accepted", "next hop", "removed", "damped", "history"),
    *("a path has VTEP", "a path has router MAC", "a path has route targets"),
)

_EVPN_CHANGED = Batch("On {devices}, {what} changed from {old} to {new}", "EVPN route")
_PATH_PROBLEMS = Batch("{devices} now has a problem with {what}: {new}", "EVPN route")
_IP_CHANGED = Batch("On {devices}, the route to {what}{vrfs} changed from {old} to {new}", "prefix")
_DISCARDS = Batch("{devices} now discards the traffic for {what}{vrfs}", "prefix")
_LEFT_THE_HARDWARE = Batch("{what}{vrfs} {is} not offloaded to the hardware of {devices}: {new}", "prefix")


def evpn_attribute_changes(window: Window, change: RouteChange[EvpnRoute]) -> Iterator[Observation]:
    # `kind` must have all that `_of_evpn_route` asks of the group, apart from the rows' local parts.
    row, variants = change.rows[0], change.group.variants[0]
    # With one row for a key, its shared fields are the same at both times and show nothing.
    differing_rows = variants if len(variants) > 1 else ()
    from_an_upgraded_device = any(map(window.upgraded, change.after.origins))
    kind = EVPN, differing_rows, row.originator == row.rd, from_an_upgraded_device
    return window.routes.unless_quiet(change, kind, partial(_of_evpn_route, window, change))


def _of_evpn_route(window: Window, change: RouteChange[EvpnRoute], device: str) -> Iterator[Observation]:
    old, new = change.group.before(device), change.group.after(device)
    if not old or not new:
        return
    held, now_held = change.before.held[device], change.after.held[device]
    same_paths = held == now_held
    if (was := _advertised(old)) != (now := _advertised(new)):
        severity = _outage_if_any(was ^ now, _MISDIRECTING)
        observation = _observe(change, device, ATTRIBUTES, _EVPN_CHANGED, was, now, severity)
        observation.because = _advertised_differently(change, device)
        yield observation
    was, now = ({each for row in rows for each in separated(row.path_problems)} for rows in (old, new))
    # Where devices share a route distinguisher, a new path may rightly lead to another VTEP.
    if now - was and (same_paths or new[0].originator != new[0].rd):
        severity = _outage_if_any(now - was, _UNUSABLE)
        observation = _observe(change, device, PATH_PROBLEM, _PATH_PROBLEMS, set(), now - was, severity)
        observation.because = happened(_upstream(change, device), PATH_PROBLEM, ATTRIBUTES, events.ALTERED)
        observation.reread = [device]
        yield observation
    if strange := _strange_transit(window, old[0], new[0], now_held):
        was, now = {f"AS path through {old[0].transit_as or 'no AS'}"}, {f"AS path through {' '.join(strange)}"}
        yield _observe(change, device, _OTHER_AS, _EVPN_CHANGED, was, now, Severity.DEGRADED)
    if (same_paths or _only_lost_paths(held, now_held)) and (was := _preference(old)) != (now := _preference(new)):
        # Releases differ in whether they mark paths as multipath, and pass the encapsulation on.
        upgraded = any(window.upgraded(node) for node in (device, *now_held.via, *change.after.origins))
        unsure = {each for each in (NOT_MULTIPATH, NO_VXLAN) if upgraded or each not in now}
        # The lost paths are reported, and their attributes went with them.
        if (now - was if not same_paths else was ^ now) - unsure:
            severity = Severity.NOTICE if {NO_VXLAN, FOREIGN_ORIGIN}.isdisjoint(now - was) else Severity.DEGRADED
            observation = _observe(
                change, device, events.PREFERENCE, _EVPN_CHANGED, was - unsure, now - unsure, severity
            )
            observation.because = _follows_the_paths(window, change, device)
            yield observation


def _strange_transit(window: Window, old: EvpnRoute, new: EvpnRoute, held: Held) -> list[str]:
    """The new numbers in an AS path that kept its length. Which of the fabric's own it has is only a tie-break."""
    fabric = window.after
    if old.transit_as is None or new.transit_as in (None, old.transit_as) or old.as_path_length != new.as_path_length:
        return []
    if old.via != new.via or not all(fabric.has(node, BGP) for node in held.via):
        return []
    rows = [fabric.sessions[end] for node in held.via for end in fabric.sessions_of(node)]
    known = {str(number) for row in rows for number in (row.local_as, row.remote_as)}
    return sorted({*(new.transit_as or "").split()} - {*old.transit_as.split()} - known)


def ip_attribute_changes(window: Window, change: RouteChange[Route]) -> Iterator[Observation]:
    return window.routes.unless_quiet(change, ATTRIBUTES, partial(_of_ip_route, window, change))


def _of_ip_route(window: Window, change: RouteChange[Route], device: str) -> Iterator[Observation]:
    held, now_held = change.before.held[device], change.after.held[device]
    if not held or not now_held:
        return
    old, new = change.group.before(device)[0], change.group.after(device)[0]
    if new.hardware not in (old.hardware, "offloaded") and (new.hardware or old.hardware == "offloaded"):
        state = {new.hardware or "in software only"}
        observation = _observe(change, device, NOT_OFFLOADED, _LEFT_THE_HARDWARE, set(), state, Severity.DEGRADED)
        observation.facts = [*observation.facts, not_offloaded(device, new)]
        observation.reread = [device]
        yield observation
    # With other paths or another protocol it is another route, and that is reported.
    if _only_lost_paths(held, now_held) and (lasting := _with_only(old, new.next_hops)):
        old, held = lasting, now_held
    elif _only_lost_paths(now_held, held) and (lasting := _with_only(new, old.next_hops)):
        new, now_held = lasting, held
    if held != now_held or old.protocol != new.protocol or (held.originated and old.next_hops != new.next_hops):
        return
    was, now = _forwarding(old, new), _forwarding(new, old)
    if window.upgraded(device) and not any(each.startswith(POLICY_SOURCE) for each in was):
        now = {each for each in now if not each.startswith(POLICY_SOURCE)}
    if new.discard and old.discard is False:
        yield _observe(change, device, DISCARDING, _DISCARDS, {"forward"}, {"discard"}, Severity.OUTAGE)
    elif was != now:
        observation = _observe(change, device, ATTRIBUTES, _IP_CHANGED, was, now, Severity.DEGRADED)
        if all(each.startswith(ROUTER_MAC) for each in was ^ now):
            observation.because = _follows_the_vteps(window, change, device, old, new)
        yield observation
    if (was := _costs(old, new)) != (now := _costs(new, old)):
        observation = _observe(change, device, events.PREFERENCE, _IP_CHANGED, was, now)
        observation.may_follow = partial(likely_causes, change, device)
        observation.because = _follows_the_paths(window, change, device)
        yield observation


def _outage_if_any(attributes: Set[str], beginnings: tuple[str, ...]) -> Severity:
    return Severity.OUTAGE if any(each.startswith(beginnings) for each in attributes) else Severity.DEGRADED


def _only_lost_paths(old: Held, new: Held) -> bool:
    """The paths that remain, as after a drain, should then be as they were."""
    return bool(new.via) and {*new.via} < {*old.via}


def _with_only(row: Route, hops: tuple[NextHop, ...]) -> Route | None:
    """The route without its other next hops."""
    if not {*hops} <= {*row.next_hops}:
        return None
    kept = [row.next_hops.index(hop) for hop in hops]
    vrfs = tuple(row.next_hop_vrfs[at] for at in kept) if row.next_hop_vrfs else ()
    attributes = tuple(row.next_hop_attributes[at] for at in kept) if row.next_hop_attributes else ()
    return replace(row, next_hops=hops, next_hop_vrfs=vrfs, next_hop_attributes=_reweighed(attributes))


def _reweighed(attributes: tuple[str, ...]) -> tuple[str, ...]:
    """A weight is a share of the heaviest next hop's, which may be one that went."""
    found = [_WEIGHT.search(each) for each in attributes]
    if not attributes or not all(found):
        return attributes
    weights = [int(each[1]) for each in found if each]
    shares = (weight / (max(weights) or 1) for weight in weights)
    rest = ({each for each in separated(text) if not _WEIGHT.match(each)} for text in attributes)
    return tuple(
        joined(own | ({f"weight {share:.0%}"} if share < 1 else set())) for own, share in zip(rest, shares, strict=True)
    )


def not_offloaded(device: str, row: Route) -> subjects.Fact:
    return subjects.Subject("hardware routes", device, row.hardware).fact(NOT_OFFLOADED)


def _observe(
    change: RouteChange[Any],
    device: str,
    event: Event,
    batch: Batch,
    was: Set[str],
    now: Set[str],
    severity: Severity = Severity.NOTICE,
) -> Observation:
    old, new = joined(was - now), joined(now - was)
    observation = Observation(
        [change.at(device).fact(event)],
        batch.about(old=old or "the defaults", new=new or "the defaults"),
        severity,
        words=[subjects.word(ANY, prefix) for prefix in change.prefixes],
        evidence=[evidence(f"{device}: {change.summary}", event.name, old or None, new or None)],
    )
    return about(change, observation)


def _advertised(rows: list[EvpnRoute]) -> set[str]:
    return {each for row in rows for each in separated(row.attributes)} | {f"ESI {row.esi}" for row in rows if row.esi}


def _preference(rows: list[EvpnRoute]) -> set[str]:
    lengths = {f"AS path length {row.as_path_length}" for row in rows if row.as_path_length is not None}
    return lengths.union(*(separated(row.preference) for row in rows))


def _forwarding(row: Route, other: Route) -> set[str]:
    """How the route forwards, apart from its choice of next hops."""
    found = separated(row.attributes) | {each for each in _of_hops(row, other) if not each.startswith("weight ")}
    found.discard(NOT_BALANCED)  # It comes and goes with the second next hop, and is reported as a fault.
    found |= {f"next hop in vrf {vrf}" for vrf in row.next_hop_vrfs if vrf}
    found |= {f"distance {row.distance}"} if row.distance is not None else set()
    return found | ({"discard"} if row.discard and other.discard is not None else set())


def _costs(row: Route, other: Route) -> set[str]:
    """What the routing protocol works out from the paths further on."""
    weights = {each for each in _of_hops(row, other) if each.startswith("weight ")}
    return weights | ({f"metric {row.metric}"} if row.metric is not None else set())


def _of_hops(row: Route, other: Route) -> Iterator[str]:
    # After a cable or a card was changed, the same attributes are on next hops with other names.
    named = row.next_hops == other.next_hops and len(row.next_hops) > 1
    for hop, text in zip(row.next_hops, row.next_hop_attributes, strict=False):
        yield from (f"{each} via {hop_name(hop)}" if named else each for each in separated(text))


def hop_name(hop: NextHop) -> str:
    return f"{hop.address} {hop.interface}".strip() or "discard"


def _upstream(change: RouteChange[Any], device: str) -> list[subjects.Subject]:
    """The same routes on the neighbours that they came from, and at their origins."""
    return [change.at(node) for node in (*change.after.held[device].via, *change.after.origins) if node != device]


def _advertised_differently(change: RouteChange[EvpnRoute], device: str) -> Reason:
    if not change.after.held[device].originated:
        return happened(_upstream(change, device), ATTRIBUTES)
    # A host that moves to another port of its leaf may enter or leave an Ethernet segment.
    moved = [subjects.Subject("host", device, row.mac).fact(events.MOVED_TO_PORT) for row in change.rows if row.mac]
    return all_of(moved if change.only_hosts else ())


def _follows_the_paths(window: Window, change: RouteChange[Any], device: str) -> Reason:
    """A route's cost changes with a drain, and with the paths between the device and the origin."""
    held = change.after.held[device]
    nodes = dict.fromkeys((device, *held.via, *change.after.origins))
    ports = (port for node in (device, *held.via) for port in window.after.ports_of(node))
    sources = window.routes.evpn_for(min(change.prefixes)) if held.vteps else ()
    return any_of(
        happened(_upstream(change, device), events.PREFERENCE),
        happened((source.at(device) for source in sources), events.PREFERENCE),
        happened(map(subjects.device, nodes), events.DRAINED, events.RETURNED),
        *(window.dependencies[way].path(change, device, node, 1) for way in (LOSS, GAIN) for node in held.via),
        happened(
            (change.at(node, each) for node in held.via for each in change.either_via(node)),
            events.LOST,
            events.GAINED,
        ),
        # Releases of FRR differ in the cost that OSPFv3 gives a loopback.
        happened(map(subjects.device, change.after.origins), events.VERSION) if _is_ospf6(change, device) else None,
        # An IGP's metric follows the costs and speeds of links.
        *(window.dependencies[way].steered(change, device) for way in (LOSS, GAIN)),
        happened(ports, events.SLOWER, events.FASTER) if change.family != EVPN else None,
    )


def _is_ospf6(change: RouteChange[Any], device: str) -> bool:
    return change.family != EVPN and change.group.after(device)[0].igp == OSPF6


def _follows_the_vteps(window: Window, change: RouteChange[Route], device: str, old: Route, new: Route) -> Reason:
    """A VTEP has the router MAC of each switch that is behind it and announces the prefix."""
    was, now = (set(zip(row.next_hops, row.next_hop_attributes, strict=False)) for row in (old, new))
    sides = window.before, window.after
    owners = {name for hop, _ in was ^ now for side in sides for name in side.vtep_owners.get(hop.address, ())}
    sources = ([source.at(device) for source in window.routes.evpn_for(prefix)] for prefix in change.prefixes)
    return any_of(
        happened(map(subjects.device, sorted(owners)), events.REPLACED, *events.LEFT_SERVICE, *events.ENTERED_SERVICE),
        all_of(happened(each, LOSS.at_holder, GAIN.at_holder, events.ALTERED) for each in sources),
    )
