"""Each VTEP's table of remote MACs agrees with the type-2 routes that it holds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain

from snapval.explain import Batch, Check, Observation, Window, any_of, current, evidence, happened
from snapval.explain.batch import by_device
from snapval.explain.observation import disagreeing
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import ADDED, DOWN, IMPORT_TARGETS, NAMED, REMOVED, VTEP, Event
from snapval.result import FindingClass, Severity
from snapval.state import EVPN_ROUTES, MACS, REMOTE_MACS, EvpnRoute, RemoteMac
from snapval.state.bitsets import members, of_numbers, of_runs, union
from snapval.state.evpn import HOST_ROUTE
from snapval.state.holdings import Holdings
from snapval.state.pool import Key, Run, Value
from snapval.state.snapshot import values_in

_MISDIRECTED, _MISSING, _STALE = Event("misdirected"), Event("not programmed"), Event("without a route")
_DUPLICATE, _FLAPPING = Event("duplicate"), Event("flapping", past=True)
_MOST_MOVES = 10
"""In one window. Each migration, and each restart of one of a pair of VTEPs, may raise the sequence number."""
_TITLES = {
    _MISDIRECTED: "{devices} sends the frames for {what} to another VTEP or segment than EVPN says",
    _MISSING: "{devices} has an EVPN route but no MAC entry for {what}",
    _STALE: "{devices} has a MAC entry but no EVPN route for {what}",
}
_MOST_IN_FLIGHT = 10
"""How many hosts may come or go on one device between the reading of its MACs and of its routes."""
_DUPLICATES = Batch("Duplicate address detection has marked {what} on {devices}", "host")

Host = tuple[int, str]
"""A VNI and a MAC."""


class RemoteMacs(Check):
    """A remote MAC is missing, is marked as a duplicate, or points at another VTEP or Ethernet segment than its
    type-2 route does. A MAC kept moving between VTEPs.
    """

    tables = (REMOTE_MACS, EVPN_ROUTES, MACS)
    # The table must repeat the type-2 routes, whose changes other checks report.
    covers = {REMOTE_MACS: (ADDED, REMOVED, *REMOTE_MACS.compared)}

    def changes(self, window: Window) -> Iterator[Observation]:
        """A loop or a cloned MAC may move too slowly for duplicate address detection, or that may be off."""
        if not (moved := {mac: each for mac, each in _sequences(window.after).items() if each > _MOST_MOVES}):
            return
        before = _sequences(window.before)
        for mac, sequence in moved.items():
            if (moves := sequence - before.get(mac, sequence)) > _MOST_MOVES:
                shown = evidence(mac, "MAC mobility sequence number", before[mac], sequence)
                yield replace(_flapping(mac), amount=moves, evidence=[shown])

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        snapshot, other = fabric.snapshot, fabric.other.snapshot
        for device, _, run in fabric.runs_where(REMOTE_MACS, lambda row: row.duplicate):
            yield from (duplicate(device, row.vni, row.mac) for row in snapshot.pool[REMOTE_MACS].unpack([run]))
        moving = fabric.runs_where(REMOTE_MACS, lambda row: row.flapping and not row.duplicate)
        for mac in sorted({row.mac for _, _, run in moving for row in snapshot.pool[REMOTE_MACS].unpack([run])}):
            yield replace(_flapping(mac), only_if_new=True)
        devices = [
            device
            for device in snapshot.holders(REMOTE_MACS)
            if fabric.vnis.get(device) and snapshot.has(device, EVPN_ROUTES) and snapshot.has(device, MACS)
            # A baseline of an older release has only local MACs, and cannot say whether a fault is new.
            if other.has(device, REMOTE_MACS) or not other.has(device, MACS)
        ]
        if devices:
            hosts = _Hosts(fabric)
            for device in devices:
                yield from hosts.disagreements(device)


def _sequences(fabric: Fabric) -> dict[str, int]:
    """The highest MAC mobility sequence number of each MAC, in any VNI."""
    snapshot, found = fabric.snapshot, dict[str, int]()
    local = ((row.mac, row.sequence) for _, row in snapshot.all_rows(MACS))
    for mac, sequence in chain(local, snapshot.distinct_values(EVPN_ROUTES, "mac", "sequence")):
        if sequence is not None and sequence > found.get(mac, -1):
            found[mac] = sequence
    return found


def _flapping(mac: str) -> Observation:
    title = Batch("{what} kept moving between VTEPs: look for a loop or a duplicate MAC", "host")
    host, marked = Subject("host", "", mac), subjects.word(subjects.ANY, mac).fact(NAMED)  # As a duplicate.
    return Observation([host.fact(_FLAPPING)], title, Severity.DEGRADED, marked, items=[mac], hosts=[mac])


def duplicate(device: str, vni: int, mac: str) -> Observation:
    """A frozen MAC no longer follows its host, and one that is not frozen is flapping."""
    observation = _about_host(device, (vni, mac), _DUPLICATE, _DUPLICATES, Severity.OUTAGE)
    observation.evidence, observation.reread = [current(f"{device}: {mac}", "duplicate", True)], ()
    observation.words = [subjects.word(subjects.ANY, mac)]
    return observation


def _about_host(device: str, host: Host, event: Event, batch: Batch, severity: Severity) -> Observation:
    vni, mac = host
    fact = Subject("host", device, mac, str(vni)).fact(event)
    return Observation([fact], batch, severity, items=[mac], hosts=[mac], vnis=[vni], reread=[device])


class _Hosts:
    """Every VTEP has rows for every host, which makes millions in a large fabric. So a device is checked only for the
    hosts whose rows it lacks, and for those on which the fabric's rows disagree. Sets of rows are bit masks.
    """

    def __init__(self, fabric: Fabric) -> None:
        self._fabric, snapshot = fabric, fabric.snapshot
        self._routes, self._entries = Holdings(snapshot, EVPN_ROUTES), Holdings(snapshot, REMOTE_MACS)
        self._other_routes = Holdings(fabric.other.snapshot, EVPN_ROUTES)
        self._in_unknown_vni: set[str] = set()
        self._host_of_route: dict[int, Host] = {}
        self._host_of_entry: dict[int, Host] = {}
        self._places: set[tuple[Host, str]] = set()
        """Where any row says that a host is."""
        self._add_routes()
        self._add_entries()
        self._route_masks, self._entry_masks = _by_vni(self._host_of_route), _by_vni(self._host_of_entry)
        routed, entered = set(self._host_of_route.values()), set(self._host_of_entry.values())
        places = Counter([host for host, _ in self._places])
        self._disputed = [host for host in routed if places[host] > 1 or host not in entered]
        # An entry whose route seems to be of another VNI shows that the two ends number the VNI differently.
        macs = {mac for _, mac in routed}
        self._disputed += (host for host in entered - routed if host[1] not in macs)
        is_valid = cache(lambda local: bool(self._routes.pool.row(0, local).via))
        self._learned = cache(lambda block: of_runs(run for run in block.runs if is_valid(run.local)))

    def _add_routes(self) -> None:
        pool, sides = self._routes.pool, (self._fabric.snapshot, self._fabric.other.snapshot)
        held = set[Run]().union(*(side.distinct_runs(EVPN_ROUTES) for side in sides))
        vnis_of: dict[object, list[int]] = {}
        rows = values_in(pool, held, "type", "rd", "tag", "targets", "mac", "esi", "vtep")
        for number, (type_, rd, tag, targets, mac, esi, vtep) in rows:
            if type_ != HOST_ROUTE:
                continue
            if (vnis := vnis_of.get((rd, tag, targets))) is None:
                tenant = self._fabric.tenant_of(pool.row(number, 0))
                vnis = vnis_of[rd, tag, targets] = list({vni.vni for vni in tenant if vni.type == "l2"})
            if len(vnis) == 1:
                host = self._host_of_route[number] = vnis[0], mac
                self._places.add((host, esi or vtep))
            else:
                self._in_unknown_vni.add(mac)

    def _add_entries(self) -> None:
        held = self._fabric.snapshot.distinct_runs(REMOTE_MACS)
        for number, (vni, mac, esi, vtep) in values_in(self._entries.pool, held, "vni", "mac", "esi", "vtep"):
            host = self._host_of_entry[number] = vni, mac
            self._places.add((host, esi or vtep))

    @cached_property
    def _route_numbers(self) -> dict[Host, list[int]]:
        return _grouped((host, number) for number, host in self._host_of_route.items())

    @cached_property
    def _entry_numbers(self) -> dict[Host, list[int]]:
        return _grouped((host, number) for number, host in self._host_of_entry.items())

    @cached_property
    def _places_of(self) -> dict[Host, list[str]]:
        return _grouped(sorted(self._places))

    def disagreements(self, device: str) -> Iterator[Observation]:
        fabric, vnis = self._fabric, self._fabric.vnis[device]
        learned = union(map(self._learned, self._routes.blocks[device]))
        if not learned:  # It has no EVPN session, which is reported, or its tunnels are static.
            return
        programmed = union(block.numbers for block in self._entries.blocks[device])
        routes, entries = (union(masks.get(vni, 0) for vni in vnis) for masks in (self._route_masks, self._entry_masks))
        suspects = {host for host in self._disputed if host[0] in vnis}
        suspects.update(map(self._host_of_route.__getitem__, members(routes & ~learned)))
        suspects.update(map(self._host_of_entry.__getitem__, members(entries & ~programmed)))
        suspects -= {(row.vni, row.mac) for row in fabric.snapshot.rows(device, MACS)}
        # The MAC of an anycast gateway is advertised by others, and stays the device's own.
        ports = map(fabric.interfaces.__getitem__, fabric.ports_of(device))
        own = {mac for row in ports for mac in (row.mac, row.gateway_mac)}
        for host in sorted(suspects):
            if host[1] not in own and host[1] not in self._in_unknown_vni:
                yield from self._compare(device, host)

    def _compare(self, device: str, host: Host) -> Iterator[Observation]:
        fabric, vni = self._fabric, self._fabric.vnis[device][host[0]]
        routes = [route for route in self._routes.rows(device, self._route_numbers[host]) if route.via]
        entries = self._entries.rows(device, self._entry_numbers[host])
        places = sorted(set(map(_place, routes)))
        if entries and routes and _place(entries[0]) not in places:
            event, severity = _MISDIRECTED, Severity.OUTAGE
        # If the other snapshot has the route, its loss is reported, and the host may have aged out a moment ago.
        elif entries and not routes and not self._has_route_at_other_end(device, host):
            event, severity = _STALE, Severity.DEGRADED
        # A route from a VTEP that the device does not have in the VNI was not imported, or is its MLAG peer's.
        elif not entries and any(route.vtep in vni.remote_vteps for route in routes):
            event, severity = _MISSING, Severity.DEGRADED
        else:
            return
        batch = Batch(_TITLES[event], "host", by_device, limit=_MOST_IN_FLIGHT)
        observation = _about_host(device, host, event, batch, severity)
        observation.evidence = disagreeing(
            f"{device}: {host[1]}",
            {"by its route": places, "by its MAC entry": _place(entries[0]) if entries else None},
        )
        owners = [owner for place in self._places_of[host] for owner in fabric.vtep_owners.get(place, ())]
        observation.because = any_of(
            happened(subjects.vni(device, vni.vni), DOWN, IMPORT_TARGETS),
            happened((subjects.vni(owner, vni.vni) for owner in owners), VTEP),
        )
        # The two tables are read one after the other. A single snapshot cannot tell a host that came or went between.
        is_new = event is _MISSING and not self._has_route_at_other_end(device, host)
        if event is not _MISDIRECTED and (is_new or fabric.other is fabric):
            observation.unexplained = FindingClass.BACKGROUND
        yield observation

    def _has_route_at_other_end(self, device: str, host: Host) -> bool:
        """Whether the device has a route for the host in the window's other snapshot."""
        return self._fabric.other is not self._fabric and any(
            route.via for route in self._other_routes.rows(device, self._route_numbers[host])
        )


def _by_vni(hosts: dict[int, Host]) -> dict[int, int]:
    numbers = _grouped((vni, number) for number, (vni, _) in hosts.items())
    return {vni: of_numbers(each) for vni, each in numbers.items()}


def _grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _place(row: EvpnRoute | RemoteMac) -> str:
    return row.esi or row.vtep
