"""The IP routing tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from snapval.checks.ethernet.links import for_planned_peers
from snapval.checks.routing.paths import about, path_changes, prefix_changes
from snapval.checks.routing.route_attributes import hop_name, ip_attribute_changes, not_offloaded
from snapval.explain import Batch, Check, Observation, Reason, Window, all_of, any_of, evidence, happened
from snapval.explain.batch import by_device, by_place
from snapval.explain.paths import Direction
from snapval.explain.reasons import NOTHING
from snapval.explain.route_changes import RouteChange
from snapval.fabric import Fabric, subjects
from snapval.fabric.events import ADDED, ALTERED, DOWN, MASTER, NOT_INSTALLED, RECABLED, REMOVED, UP, WITHDRAWN, Event
from snapval.fabric.hops import is_own
from snapval.fabric.plumbing import host_prefix
from snapval.fabric.subjects import ANY
from snapval.result import Severity
from snapval.state import ROUTES, ROUTES6, Route, Table
from snapval.state.routing import NOT_BALANCED

HOP_UNUSABLE = Event("unusable")
_UNBALANCED = Event("no load balancing")
_UNUSABLE = Batch(
    "On {devices}, next hop {others} for {what}{vrfs} is not in the FIB or has no link", "prefix", by_device
)
_NOT_OFFLOADED = Batch("{what}{vrfs} {is} not offloaded to the hardware of {devices}: {state}", "prefix")
_ALTERED = Batch("{devices} now has another gateway or protocol for {what}{vrfs}", "prefix", by_device)
_UNINSTALLED = Batch("{what}{vrfs} {is} known to {devices} but not installed for forwarding", "prefix", by_device)
_FILTERED = {
    (True, True): Batch("{devices} now filters out {what}{vrfs} from {others}", "prefix", by_place),
    (True, False): Batch("{devices} no longer accepts {what}{vrfs} from {others}", "prefix", by_place),
    (False, True): Batch("{devices} no longer filters out {what}{vrfs} from {others}", "prefix", by_place),
    (False, False): Batch("{devices} now accepts {what}{vrfs} from {others}", "prefix", by_place),
}
"""By whether the prefix went, and whether the filter is known to be the cause."""


class Routes(Check):
    """A prefix was withdrawn or announced, a device lost or gained a route or one of its next hops, or a route's
    attributes changed. As a fault: a route or a next hop is not installed for forwarding, or load balancing is off.
    """

    tables = (ROUTES, ROUTES6)
    covers = dict.fromkeys(tables, (ADDED, REMOVED, *ROUTES.local))

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.routes.ip:
            for observation in prefix_changes(window, change, partial(_follows_its_interface, change)):
                yield _if_filtered(window, change, observation)
            for observation in path_changes(window, change):
                yield _unless_uninstalled(change, observation)
            yield from window.routes.unless_quiet(change, ALTERED, partial(_altered, window, change))
            yield from ip_attribute_changes(window, change)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        snapshot = fabric.snapshot
        for table in self.tables:
            # A route with no working next hop is dormant, as a static one is while its port is down.
            for device, _, run in fabric.runs_where(table, lambda row: row.next_hops and not row.installed):
                for row in snapshot.pool[table].unpack([run]):
                    if _is_its_own_address(fabric, device, row):
                        continue
                    yield Observation(
                        [_not_installed(device, row)],
                        _UNINSTALLED,
                        Severity.OUTAGE,
                        items=[row.prefix],
                        prefixes=[row.prefix],
                        vrfs=[row.vrf],
                        reread=[device],
                        table=table.name,
                    )
            yield from _unusable_next_hops(fabric, table)
            yield from _waiting_for_hardware(fabric, table)
        yield from _unbalanced(fabric)


def _unbalanced(fabric: Fabric) -> Iterator[Observation]:
    runs = (
        run for table in Routes.tables for run in fabric.runs_where(table, lambda row: NOT_BALANCED in row.attributes)
    )
    for device in sorted({device for device, _, _ in runs}):
        yield Observation(
            [subjects.device(device).fact(_UNBALANCED)],
            Batch("Load balancing is off on {devices}: of equal next hops, only one is used", "device"),
            Severity.DEGRADED,
            words=subjects.words(device, "load-balance", "forwarding-table"),
        )


def _is_its_own_address(fabric: Fabric, device: str, row: Route) -> bool:
    """OSPF makes a host route of a loopback's address. The device's local route takes its place."""
    ports = (fabric.interfaces.get(subjects.port(device, hop.interface)) for hop in row.next_hops)
    addresses = (each for port in ports if port for each in (*port.addresses, *(port.ipv6_addresses or ())))
    return any(host_prefix(each.partition("/")[0]) == row.prefix for each in addresses)


def _held_where(
    fabric: Fabric, table: Table[Route], test: Callable[[Route], object]
) -> Iterator[tuple[str, Route, list[Route]]]:
    """By device, the routes that pass the test and are held alike: the first of them, and all."""
    runs = defaultdict(list)
    for device, _, run in fabric.runs_where(table, test):
        runs[device, run.local].append(run)
    for (device, _), alike in runs.items():
        rows = list(fabric.snapshot.pool[table].unpack(alike))
        yield device, rows[0], rows


def _about_routes(observation: Observation, table: Table[Route], rows: list[Route]) -> Observation:
    observation.items = observation.prefixes = {row.prefix for row in rows}
    observation.vrfs, observation.table = {row.vrf for row in rows}, table.name
    observation.reread = [observation.subject.device]
    return observation


def _unusable_next_hops(fabric: Fabric, table: Table[Route]) -> Iterator[Observation]:
    for device, route, rows in _held_where(fabric, table, lambda row: row.installed and row.unusable):
        for hop in route.unusable:
            port = subjects.port(device, hop.interface)
            # The kernel keeps connected and static routes on a port that has no link, and the port is reported.
            if fabric.is_up(port) is False and port in fabric.interfaces and is_own(route):
                continue
            for row in rows:
                observation = Observation(
                    [subjects.prefix(device, row.vrf, row.prefix).fact(HOP_UNUSABLE.of(hop_name(hop)))],
                    _UNUSABLE,
                    Severity.OUTAGE if route.unusable == route.next_hops else Severity.DEGRADED,
                    because=happened(port, DOWN),
                    others=[hop.interface or hop_name(hop)],
                )
                yield _about_routes(observation, table, [row])


def _waiting_for_hardware(fabric: Fabric, table: Table[Route]) -> Iterator[Observation]:
    held = _held_where(fabric, table, lambda row: row.installed and row.hardware in ("queued", "failed"))
    for device, route, rows in held:
        observation = Observation(
            [not_offloaded(device, route)],
            _NOT_OFFLOADED.about(state=route.hardware),
            Severity.DEGRADED,
            # Some releases of SONiC leave routes marked as queued though the hardware has them.
            only_if_new=route.hardware == "queued",
        )
        yield _about_routes(observation, table, rows)


def _not_installed(device: str, row: Route) -> subjects.Fact:
    return subjects.prefix(device, row.vrf, row.prefix).fact(NOT_INSTALLED)


def _unless_uninstalled(change: RouteChange[Route], observation: Observation) -> Observation:
    if observation.subject.name:
        observation.because = any_of(observation.because, _not_installed(observation.subject.device, change.rows[0]))
    return observation


def _if_filtered(window: Window, change: RouteChange[Route], observation: Observation) -> Observation:
    """An outside peer is not said to have withdrawn or announced what our own filter dropped or let in."""
    peer, lost = observation.subject, observation.facts[0].what == WITHDRAWN
    receivers = (change.before if lost else change.after).receivers.get(peer.device, ())
    filters = [
        each
        for each in window.routes.inbound.behind(change.vrfs[0], peer.name)
        if each.drops == lost and each.end.device in receivers and window.after.neighbor(each.end) == peer.device
    ]
    if filters:
        here = [peer._replace(device=each.end.device).fact(observation.facts[0].what) for each in filters]
        observation.facts = list(dict.fromkeys((*here, *observation.facts)))
        observation.title, observation.others = _FILTERED[lost, filters[0].is_certain], [peer.device]
    return observation


def _follows_its_interface(change: RouteChange[Route], origin: str, prefix: str, direction: Direction) -> Reason:
    spread = direction.spread(change)
    rows = change.group.before(origin) if spread is change.before else change.group.after(origin)
    interfaces = [subjects.port(origin, hop.interface) for row in rows for hop in row.next_hops if hop.interface]
    fabric = spread.fabric
    tenants = [vni for vni in fabric.known_vnis(origin).values() if vni.type == "l3" and vni.vrf in change.vrfs]
    return any_of(
        all_of(happened(interface, *direction.of_link, MASTER) for interface in interfaces),
        all_of(for_planned_peers(fabric, interface, direction.of_link[1]) or NOTHING for interface in interfaces)
        if rows and rows[0].protocol == "connected"
        else None,
        # A VRF that comes or goes with its VNI takes its own routes along.
        happened((subjects.vni(origin, vni.vni) for vni in tenants), direction.of_link[1])
        if not _has_vrf(fabric.other, origin, change.vrfs[0])
        else None,
    )


def _has_vrf(fabric: Fabric, device: str, vrf: str) -> bool:
    return any(row.vrf == vrf for row in fabric.snapshot.distinct_rows(ROUTES, [device]))


def _altered(window: Window, change: RouteChange[Route], device: str) -> Iterator[Observation]:
    held, now_held = change.before.held[device], change.after.held[device]
    if not held or not now_held:
        return
    old, new = change.group.before(device)[0], change.group.after(device)[0]
    if held != now_held:
        # The paths that came or went are reported. Those that stay, as after a drain, must be as they were.
        old, new = _on_the_ports_of(new, old), _on_the_ports_of(old, new)
        if not {*held.via} & {*now_held.via} or not 0 < len(old.next_hops) == len(new.next_hops):
            return
    moved = old.next_hops != new.next_hops and (held.originated or _left_a_gateway(window.after, device, old, new))
    if old.protocol != new.protocol or moved:
        ports = [subjects.port(device, hop.interface) for hop in {*old.next_hops} ^ {*new.next_hops}]
        observation = Observation(
            [change.at(device).fact(ALTERED)],
            _ALTERED,
            because=happened(ports, DOWN, UP, ADDED, REMOVED, RECABLED),
            words=[subjects.word(ANY, prefix) for prefix in change.prefixes],
            evidence=[evidence(f"{device}:{old.prefix}", "route", _described(old), _described(new))],
        )
        yield about(change, observation)


def _on_the_ports_of(other: Route, row: Route) -> Route:
    ports = {hop.interface for hop in other.next_hops} - {""}
    return replace(row, next_hops=tuple(hop for hop in row.next_hops if hop.interface in ports))


def _left_a_gateway(fabric: Fabric, device: str, old: Route, new: Route) -> bool:
    """Whether a learned route left an address that its neighbour still has. A new card brings a new address."""
    left = {hop.address for hop in old.next_hops if hop not in new.next_hops}
    sessions = (fabric.sessions[end] for end in fabric.sessions_of(device))
    return any(session.up and not left.isdisjoint((session.address, session.peer)) for session in sessions) or any(
        address.partition("/")[0] in left
        for node in fabric.neighbors(device)
        for port in fabric.ports_of(node)
        for address in fabric.interfaces[port].addresses
    )


def _described(row: Route) -> str:
    hops = ", ".join(map(hop_name, row.next_hops))
    return f"{row.protocol} via {hops}"
