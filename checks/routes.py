"""The IP routing tables."""

from collections.abc import Iterator
from functools import partial

from snapval.checks.links import for_planned_peers
from snapval.checks.paths import about, path_changes, prefix_changes
from snapval.explain import Batch, Check, Observation, Reason, Window, all_of, any_of, evidence, happened
from snapval.explain.batch import by_device
from snapval.explain.paths import Direction
from snapval.explain.reasons import NOTHING
from snapval.explain.route_changes import RouteChange
from snapval.fabric import Fabric, subjects
from snapval.fabric.events import ADDED, ALTERED, DOWN, MASTER, RECABLED, REMOVED, UP, Event
from snapval.fabric.subjects import ANY
from snapval.result import Severity
from snapval.state import ROUTES, ROUTES6, Route

_UNINSTALLED = Event("not installed")
_ALTERED = Batch("{devices} now has another gateway or protocol for {what}{vrfs}", "prefix", by_device)
_NOT_INSTALLED = Batch("{what}{vrfs} {is} known to {devices} but not installed for forwarding", "prefix", by_device)


class Routes(Check):
    """A prefix was withdrawn or announced, or a device lost or gained a route or one of its next hops.
    As a fault: a route is not installed for forwarding.
    """

    tables = (ROUTES, ROUTES6)
    covers = dict.fromkeys(tables, (ADDED, REMOVED, *ROUTES.local))

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.routes.ip:
            yield from prefix_changes(window, change, partial(_follows_its_interface, change))
            for observation in path_changes(window, change):
                yield _unless_uninstalled(change, observation)
            yield from _altered(change)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        snapshot = fabric.snapshot
        for table in self.tables:
            # A route with no working next hop is dormant, as a static one is while its port is down.
            for device, _, run in fabric.runs_where(table, lambda row: row.next_hops and not row.installed):
                for row in snapshot.pool[table].unpack([run]):
                    yield Observation(
                        [_not_installed(device, row)],
                        _NOT_INSTALLED,
                        Severity.OUTAGE,
                        items=[row.prefix],
                        prefixes=[row.prefix],
                        vrfs=[row.vrf],
                        reread=[device],
                        table=table.name,
                    )


def _not_installed(device: str, row: Route) -> subjects.Fact:
    return subjects.prefix(device, row.vrf, row.prefix).fact(_UNINSTALLED)


def _unless_uninstalled(change: RouteChange[Route], observation: Observation) -> Observation:
    if observation.subject.name:
        observation.because = any_of(observation.because, _not_installed(observation.subject.device, change.rows[0]))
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


def _altered(change: RouteChange[Route]) -> Iterator[Observation]:
    for device in change.group.devices:
        held = change.before.held[device]
        if not held or held != change.after.held[device]:
            continue
        old, new = change.group.before(device)[0], change.group.after(device)[0]
        # A learned route's gateways are compared as neighbours, since an address may change with a cable or a card.
        if old.protocol != new.protocol or (held.originated and old.next_hops != new.next_hops):
            ports = [subjects.port(device, hop.interface) for hop in {*old.next_hops} ^ {*new.next_hops}]
            observation = Observation(
                [change.at(device).fact(ALTERED)],
                _ALTERED,
                because=happened(ports, DOWN, UP, ADDED, REMOVED, RECABLED),
                words=[subjects.word(ANY, prefix) for prefix in change.prefixes],
                evidence=[evidence(f"{device}:{old.prefix}", "route", _described(old), _described(new))],
            )
            yield about(change, observation)


def _described(row: Route) -> str:
    hops = ", ".join(f"{hop.address} {hop.interface}".strip() or "discard" for hop in row.next_hops)
    return f"{row.protocol} via {hops}"
