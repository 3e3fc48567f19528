"""Hosts, by their type-2 routes. They come, go and move by themselves, so this check decides what is background."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from snapval.checks.evpn import follows_its_vni
from snapval.checks.paths import about
from snapval.explain import Batch, Check, Observation, Window, any_of, evidence, happened
from snapval.explain.batch import by_other
from snapval.explain.paths import GAIN, LOSS, Direction
from snapval.explain.route_changes import RouteChange
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import ADDED, MASTER, REMOVED, Event
from snapval.result import FindingClass, Severity
from snapval.state import EVPN_ROUTES, MACS, EvpnRoute
from snapval.state.evpn import HOST_ROUTE

_HOST_MOVED = Event("moved")
_BINDINGS = {
    LOSS: Batch("{count} aged out on {devices}", "MAC/IP binding"),
    GAIN: Batch("{count} {was} learned on {devices}", "MAC/IP binding"),
}
_MOVED = Batch("{what} moved from {others} to {devices}", "host")
_ALL_GONE = Batch(
    "Every host {others} is gone: {count} on {devices}", "host", by_other, as_effect="{count} went from {devices}"
)

Host = tuple[str, tuple[str, ...]]
"""A MAC in a tenant. The tenant is the numbers of its route targets, whose AS differs from leaf to leaf."""


class Hosts(Check):
    """Hosts went or came beyond the threshold, or all those of a VTEP or a VNI went. Less is background."""

    tables = (EVPN_ROUTES, MACS)
    covers = {MACS: (ADDED, REMOVED, "port")}

    def changes(self, window: Window) -> Iterator[Observation]:
        changes = [change for change in window.routes.evpn if change.rows[0].type == HOST_ROUTE]
        events = [
            _Event(change, origin, direction)
            for change in changes
            for direction, origins in ((LOSS, change.withdrawn), (GAIN, change.announced))
            for origin in origins
        ]
        census = _Census(window, [event for event in events if not event.change.binding])
        for event in events:
            if event.change.binding:
                yield _bindings(window, event)
            else:
                yield from (census.observe(event, row) for row in event.change.rows)


@dataclass(frozen=True)
class _Event:
    change: RouteChange[EvpnRoute]
    origin: str
    direction: Direction


def _bindings(window: Window, event: _Event) -> Observation:
    change, origin, direction = event.change, event.origin, event.direction
    macs = (Subject("host", origin, row.mac) for row in change.rows)
    observation = Observation(
        [change.at(origin).fact(direction.at_origin)],
        _BINDINGS[direction],
        because=any_of(follows_its_vni(window, change, origin, direction), happened(macs, direction.at_origin)),
    )
    return about(change, observation)


def _host(row: EvpnRoute) -> Host:
    return row.mac, tuple(sorted(target.rpartition(":")[2] for target in row.targets))


class _Census:
    def __init__(self, window: Window, events: list[_Event]) -> None:
        self._window = window
        self._origins: dict[tuple[Direction, Host], list[str]] = defaultdict(list)
        for event in events:
            for row in event.change.rows:
                self._origins[event.direction, _host(row)].append(event.origin)
        self._went = [
            (event.origin, row)
            for event in events
            for row in event.change.rows
            if event.direction is LOSS and (GAIN, _host(row)) not in self._origins
        ]

    def observe(self, event: _Event, row: EvpnRoute) -> Observation:
        window, change, origin, direction = self._window, event.change, event.origin, event.direction
        subject = Subject("host", origin, row.mac)
        ports = self._ports[direction].get((origin, row.mac), [])
        observation = Observation(
            [subject.fact(direction.at_origin), change.at(origin).fact(direction.at_origin)],
            self._churn[direction],
            because=any_of(
                follows_its_vni(window, change, origin, direction), happened(ports, *direction.of_link, MASTER)
            ),
            unexplained=FindingClass.BACKGROUND,
            items=[row.mac],
            hosts=[row.mac],
            vnis=change.vnis,
            vrfs=change.vrfs,
            evidence=[evidence(row.mac, "on", *((origin, None) if direction is LOSS else (None, origin)))],
        )
        left, arrived = self._origins.get((LOSS, _host(row))), self._origins.get((GAIN, _host(row)))
        if left and arrived:
            # Both halves of a move read as the arrival.
            observation.title, observation.others = _MOVED, left
            observation.facts = [Subject("host", arrived[0], row.mac).fact(_HOST_MOVED), *observation.facts]
            observation.evidence = [evidence(row.mac, "on", left, arrived)]
        elif direction is LOSS:
            observation.severity = Severity.DEGRADED if _host(row) in self._remaining else Severity.OUTAGE
            if emptied := self._emptied(origin, row):
                observation.title, observation.others = _ALL_GONE, [emptied]
                observation.unexplained = FindingClass.UNINTENDED
        return observation

    def _emptied(self, origin: str, row: EvpnRoute) -> str | None:
        """The VTEP or VNI that lost all its hosts, if one did. After a restart, silent ones take time to return."""
        if self._window.events.restarted(origin):
            return None
        tenant = _host(row)[1]
        vnis = [str(vni.vni) for vni in self._window.before.tenant_of(row) if vni.type == "l2"]
        name = f"in VNI {min(vnis, default='/'.join(tenant))}"
        for place, label in (
            ((row.originator, ()), "of the VTEP"),
            (("", tenant), name),
            ((row.originator, tenant), name),
        ):
            if len(self._went_from[place]) > 1 and place not in self._populated:
                return label
        return None

    @cached_property
    def _went_from(self) -> dict[tuple[str, tuple[str, ...]], set[str]]:
        went = defaultdict(set)
        for _, row in self._went:
            for place in _places(row):
                went[place].add(row.mac)
        return went

    @cached_property
    def _populated(self) -> set[tuple[str, tuple[str, ...]]]:
        return {place for row in _host_routes(self._window.after) for place in _places(row)}

    @cached_property
    def _remaining(self) -> set[Host]:
        return set(map(_host, _host_routes(self._window.after)))

    @cached_property
    def _churn(self) -> dict[Direction, Batch]:
        thresholds = self._window.thresholds
        hosts = len({row.mac for row in _host_routes(self._window.before)})
        limit = max(thresholds.hosts, math.floor(hosts * thresholds.hosts_percent / 100))
        return {
            LOSS: Batch("{what} went from {devices}", "host", limit=limit),
            GAIN: Batch("{what} appeared on {devices}", "host", limit=limit),
        }

    @cached_property
    def _ports(self) -> dict[Direction, dict[tuple[str, str], list[Subject]]]:
        ports: dict[Direction, dict[tuple[str, str], list[Subject]]] = {
            LOSS: defaultdict(list),
            GAIN: defaultdict(list),
        }
        for change in self._window.changes(MACS):
            for direction, row in ((LOSS, change.before), (GAIN, change.after)):
                if row:
                    ports[direction][change.device, row.mac].append(subjects.port(change.device, row.port))
        return ports


def _host_routes(fabric: Fabric) -> Iterator[EvpnRoute]:
    return (row for row in fabric.snapshot.distinct_rows(EVPN_ROUTES) if row.type == HOST_ROUTE)


def _places(row: EvpnRoute) -> list[tuple[str, tuple[str, ...]]]:
    """Its VTEP, its VNI, and its VNI on its VTEP."""
    tenant = _host(row)[1]
    return [(row.originator, ()), ("", tenant), (row.originator, tenant)]
