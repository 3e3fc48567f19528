"""What a path to a route depends on: the session it came over, and the neighbour's own paths, back to the origin.

Losing a path and gaining one are mirror images. A loss is explained from where the routes were before, by things
going down; a gain from where they are after, by things coming up.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from snapval.explain.reasons import NOTHING, Reason, all_of, any_of, at_least, happened
from snapval.explain.route_changes import RouteChange, RouteChanges
from snapval.explain.underlay import IgpPaths, adjacency_changed
from snapval.fabric import Fabric, Service, Subject, events, service, subjects
from snapval.fabric.events import Event
from snapval.fabric.spread import Spread
from snapval.fabric.wiring import network_of
from snapval.state import EvpnRoute
from snapval.state.routing import DEFAULT_VRF, EVPN


@dataclass(frozen=True, eq=False)
class Direction:
    at_origin: Event
    at_holder: Event
    of_link: tuple[Event, ...]
    of_device: tuple[Event, ...]
    of_drain: Event

    def family(self, family: str) -> Event:
        """What happens to a session that stops, or starts, carrying an address family."""
        return self.at_holder.of(family)

    def spread(self, change: RouteChange[Any]) -> Spread:
        return change.before if self is LOSS else change.after


LOSS = Direction(events.WITHDRAWN, events.LOST, (events.DOWN, events.REMOVED), events.LEFT_SERVICE, events.DRAINED)
GAIN = Direction(events.ANNOUNCED, events.GAINED, (events.UP, events.ADDED), events.ENTERED_SERVICE, events.RETURNED)


class Dependencies:
    """The reasons for one direction. They are shared between the observations, so each is weighed only once."""

    def __init__(self, routes: RouteChanges, fabric: Fabric, direction: Direction) -> None:
        self._routes, self._fabric, self._direction = routes, fabric, direction
        self._upstreams: dict[tuple[RouteChange[Any], str, str], Reason] = {}
        self.service, self._own_links = cache(self._service), cache(self._find_own_links)
        self._carriers, self._ports_to = cache(self._find_carriers), cache(self._find_ports_to)
        self._igp = IgpPaths(fabric, lost=direction is LOSS)
        self.steered = self._igp.steered

    def path(self, change: RouteChange[Any], device: str, neighbor: str, paths: int) -> Reason:
        """Why a device would lose, or gain, that many paths through a neighbour."""
        row = change.rows[0]
        return any_of(
            self._carriers(device, neighbor, change.family, paths),
            self._upstream(change, neighbor, device),
            self.service(device),
            self._own_links(change),
            self.steered(change, device),
            # BGP holds an EVPN route invalid while its VTEP cannot be reached.
            self.reach(device, row.vtep) if isinstance(row, EvpnRoute) else None,
        )

    def tunnel(self, change: RouteChange[Any], device: str, vtep: str) -> Reason:
        """Why a tenant route would lose, or gain, a remote VTEP as its next hop."""
        direction = self._direction
        sources = self._routes.evpn_for(change.rows[0].prefix)
        tenants = [vni for vni in self._fabric.known_vnis(device).values() if vni.type == "l3"]
        return any_of(
            *(each.at(device).fact(direction.at_holder) for each in sources if _leads_to(each, device, vtep)),
            happened((each.at(device) for each in sources), events.ALTERED),
            self.reach(device, vtep),
            all_of(subjects.device(owner).fact(direction.of_drain) for owner in self._fabric.vtep_owners.get(vtep, ())),
            happened(
                (subjects.vni(device, vni.vni) for vni in tenants if vni.vrf in change.vrfs),
                *direction.of_link,
                events.IMPORT_TARGETS,
            ),
            self.service(device),
        )

    def origin(self, change: RouteChange[Any], node: str) -> Reason:
        """Why an origin would start or stop, as far as that can be said of any route."""
        spread = self._direction.spread(change)
        other = change.after if spread is change.before else change.before
        if node in spread.held and node in other.held:
            # A drain changes paths, not what is originated. It only makes neighbours prefer another origin.
            outbid = other.originates(node) and bool(other.receivers)
            halted = service(other.fabric, node) is Service.STOPPED
            return self.service(node) if outbid or halted else self._entries(change, node)
        return any_of(self.service(node), self._entries(change, node), self._igp.at(node, change.family))

    def _entries(self, change: RouteChange[Any], node: str) -> Reason:
        """An outsider's routes go with the sessions over which they came in."""
        spread = self._direction.spread(change)
        if spread.originates(node):
            return NOTHING
        entries = (
            any_of(
                self._carriers(device, node, change.family, spread.held[device].via.count(node)), self.service(device)
            )
            for device in spread.receivers[node]
        )
        return all_of(entries)

    def reach(self, device: str, address: str, vrf: str = DEFAULT_VRF) -> Reason | None:
        """That the device lost, or gained, its route to a loopback."""
        change = self._routes.route_to(address, vrf)
        if change is None:
            return None
        # A route of the device's own, such as a discard route, takes the place of the one that it learned.
        held = self._direction.spread(change).held.get(device)
        own = (events.ANNOUNCED if self._direction is LOSS else events.WITHDRAWN,) if held and held.via else ()
        return happened(change.at(device), self._direction.at_holder, *own)

    def _find_own_links(self, change: RouteChange[Any]) -> Reason | None:
        """An IGP gives a link's subnet the link's cost, so the routes to it change with its drain or adjacency."""
        if change.serves:
            return None
        fabric, ports = self._fabric, dict[str, list[Subject]]()
        for port in (port for origin in change.before.origins for port in fabric.ports_of(origin)):
            for address in fabric.interfaces[port].addresses:
                ports.setdefault(str(network_of(address)), []).append(port)
        links = (ports.get(each, ()) for each in change.prefixes)
        return all_of(
            any_of(happened(each, events.DRAINED, events.RETURNED), adjacency_changed(each)) for each in links
        )

    def _service(self, node: str) -> Reason:
        return happened(subjects.device(node), *self._direction.of_device)

    def _find_carriers(self, device: str, neighbor: str, family: str, paths: int) -> Reason:
        """That as many sessions, or links, between the two went or were drained as paths went."""
        fabric, drained = self._fabric, self._direction.of_drain
        sessions = fabric.carrying(device, neighbor, family)
        ports = {fabric.session_port(end) for each in sessions for end in each.ends if end.device == device}
        ports.update(self._ports_to(device).get(neighbor, ()) if family != EVPN else ())
        by_drain = at_least(paths, (port.fact(drained) for port in sorted(filter(None, ports))))
        return any_of(self._lost_carriers(device, neighbor, family, paths), by_drain)

    def _find_ports_to(self, device: str) -> dict[str, set[Subject]]:
        """By neighbour, with the bonds and subinterfaces on them."""
        fabric, found = self._fabric, dict[str, set[Subject]]()
        for port in fabric.ports_of(device):
            for far in (far for each in (port, *fabric.beneath(port)) for far in fabric.link(each)[1:]):
                found.setdefault(far.device, set()).add(port)
        return found

    def _lost_carriers(self, device: str, neighbor: str, family: str, paths: int) -> Reason:
        fabric, direction = self._fabric, self._direction
        sessions = fabric.carrying(device, neighbor, family)
        # A cable that only changed ports takes one session away and brings another, and explains no path.
        if sessions and len(fabric.other.carrying(device, neighbor, family)) >= len(sessions):
            by_session: Reason = NOTHING
        else:
            whats = (*direction.of_link, direction.family(family), events.RECABLED)
            by_session = at_least(min(paths, len(sessions)), (happened(each.ends, *whats) for each in sessions))
        if family == EVPN:
            return by_session
        # Routes of an IGP, and those that resolve through one, hang on its adjacencies and on the link itself.
        by_session = any_of(by_session, self._igp.between(device, neighbor, family, paths))
        ports = [port for port in fabric.ports_facing(neighbor) if port.device == device]
        if sum(map(bool, map(fabric.other.is_up, ports))) >= sum(map(bool, map(fabric.is_up, ports))):
            return by_session
        return any_of(by_session, at_least(paths, (happened(port, *direction.of_link) for port in ports)))

    def _upstream(self, change: RouteChange[Any], node: str, asker: str) -> Reason:
        """That a node stopped, or started, offering the routes."""
        spread = self._direction.spread(change)
        held = spread.held.get(node)
        # A node does not offer a path back to where it came from.
        key = change, node, asker if held and asker in held.via else ""
        if key not in self._upstreams:
            self._upstreams[key] = NOTHING  # Set before the recursion, so that a loop of paths explains nothing.
            if node in spread.origins:
                own = any_of(
                    change.at(node).fact(self._direction.at_origin), self._igp.no_longer_announced(change, node)
                )
            elif held:
                own = any_of(
                    happened(change.at(node), self._direction.at_holder, events.REROUTED, events.PREFERENCE),
                    self._every_path(change, node, [each for each in held.via if each != asker]),
                )
            else:
                own = self._guess(change, node)
            self._upstreams[key] = any_of(own, self.service(node))
        return self._upstreams[key]

    def _every_path(self, change: RouteChange[Any], node: str, via: list[str]) -> Reason:
        return all_of(
            any_of(self._carriers(node, each, change.family, via.count(each)), self._upstream(change, each, node))
            for each in dict.fromkeys(via)
        )

    def _guess(self, change: RouteChange[Any], node: str) -> Reason:
        """For an unread node: its routes come from a peer that was read, or through other unread nodes."""
        spread, fabric = self._direction.spread(change), self._fabric
        if nearest := [origin for origin in spread.origins if fabric.between(node, origin)] or spread.feeders(node):
            return self._every_path(change, node, nearest)
        unread = [
            (origin, each)
            for origin in spread.origins
            for each in sorted(fabric.neighbors(origin))
            if each not in spread.held
        ]
        return any_of(
            all_of(self._upstream(change, origin, node) for origin in spread.origins),
            *(any_of(self._carriers(origin, each, change.family, 1), self.service(each)) for origin, each in unread),
        )


def _leads_to(change: RouteChange[EvpnRoute], device: str, vtep: str) -> bool:
    return any(row.vtep == vtep for row in (*change.group.before(device), *change.group.after(device)))
