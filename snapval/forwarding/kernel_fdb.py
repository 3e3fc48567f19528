"""Where the kernel's FDB differs from zebra's remote MACs, router MACs and flood lists."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from operator import xor
from typing import Any, NamedTuple

from snapval.fabric import Fabric, Fact, Subject, subjects
from snapval.forwarding.kernel_routes import DIFFERS
from snapval.state import EVPN_ROUTES, KERNEL_FDB, MACS, REMOTE_MACS, ROUTER_MACS, KernelMac, Table, Vni
from snapval.state.bitsets import members, of_numbers, of_runs, union
from snapval.state.evpn import AUTO_DISCOVERY_ROUTE, FLOOD_ROUTE, WHOLE_SEGMENT
from snapval.state.holdings import Holdings
from snapval.state.kernel import FLOOD_MAC


class Kind(StrEnum):
    HOST = "host"
    ROUTER_MAC = "router mac"
    FLOOD_ENTRY = "flood entry"


class FdbDifference(StrEnum):
    """The values are part of findings' ids."""

    MISSING = "missing"
    MISDIRECTED = "misdirected"
    FLOODED = "flooded"
    FEWER_VTEPS = "fewer VTEPs"
    UNKNOWN_TO_ZEBRA = "unknown to zebra"


class FdbDisagreement(NamedTuple):
    device: str
    vni: int
    kind: Kind
    name: str
    """The MAC, or the VTEP of a flood entry."""
    difference: FdbDifference
    zebra: tuple[str, ...]
    kernel: tuple[str, ...]
    """Where each sends it: to VTEPs, or to a port."""

    @property
    def fact(self) -> Fact:
        return Subject(self.kind, self.device, self.name, str(self.vni)).fact(DIFFERS.of(self.difference))


@lru_cache(maxsize=2)
def fdb_disagreements(fabric: Fabric) -> list[FdbDisagreement]:
    devices = [device for device in fabric.snapshot.holders(KERNEL_FDB) if fabric.vnis.get(device)]
    if not devices:
        return []
    tables = _AlignedTables(fabric)
    return [each for device in devices for each in tables.disagreements(device)]


def in_kernel(fabric: Fabric, device: str, vni: Vni, mac: str, vteps: list[str]) -> tuple[list[str] | None, list[str]]:
    """Zebra's VTEPs for a MAC and its flood list, as the kernel has them. None if the frames enter no tunnel."""
    known: list[str] | None = vteps
    flooded = set(vni.remote_vteps)
    for each in (each for each in fdb_disagreements(fabric) if (each.device, each.vni) == (device, vni.vni)):
        if each.kind is Kind.FLOOD_ENTRY:
            flooded ^= {each.name}
        elif each.name == mac:
            known = [place for place in each.kernel if subjects.port(device, place) not in fabric.interfaces]
            known = None if each.difference is FdbDifference.MISDIRECTED and not known else known
    return known, sorted(flooded)


def namespace_vnis(fabric: Fabric, device: str) -> set[int]:
    """Those whose VXLAN device lies in another network namespace. Only zebra lists it, and without a UDP port."""
    vnis = fabric.vnis.get(device, {}).values() if fabric.has(device, KERNEL_FDB) else ()
    tunnels = ((vni, fabric.interfaces.get(subjects.port(device, vni.interface or ""))) for vni in vnis)
    return {vni.vni for vni, tunnel in tunnels if vni.interface and (tunnel is None or tunnel.udp_port is None)}


class _AlignedTables:
    """Sets of rows are bit masks. Only the rows of zebra's that have no equal in the kernel's are looked into."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric, self._snapshot = fabric, fabric.snapshot
        self._fdb = Holdings(fabric.snapshot, KERNEL_FDB)
        self._numbers: dict[tuple[int, str], list[int]] = defaultdict(list)
        self._flood_vteps: dict[int, set[str]] = defaultdict(set)
        rows, floods = self._fdb.pool.shared.values, []
        for number, (vni, mac, vtep, _) in enumerate(rows):
            self._numbers[vni, mac].append(number)
            if mac == FLOOD_MAC:
                self._flood_vteps[vni].add(vtep)
                floods.append(number)
        self._floods = of_numbers(floods)
        self._bridged = {number for number, values in enumerate(self._fdb.pool.local.values) if values == ("",)}
        self._compared: list[tuple[Kind, Table[Any], dict[int, int]]] = [
            (Kind.HOST, REMOTE_MACS, self._equals(REMOTE_MACS, map(self._as_remote_mac, rows))),
            (Kind.ROUTER_MAC, ROUTER_MACS, self._equals(ROUTER_MACS, (row[:3] for row in rows))),
        ]

    def disagreements(self, device: str) -> Iterator[FdbDisagreement]:
        hidden, runs = namespace_vnis(self._fabric, device), self._fdb.runs[device]
        vnis = {n: vni for n, vni in self._fabric.vnis[device].items() if n not in hidden and self._works(device, vni)}
        for kind, table, up_to in self._compared:
            equal = union(up_to[run.start] ^ up_to[run.stop] for run in runs if run.local in self._bridged)
            for number in members(of_runs(self._snapshot.reading(device, table).runs) & ~equal):
                vni, mac, vtep, *esi = self._snapshot.pool[table].shared.values[number]
                if vni in vnis:
                    yield from self._of_mac(device, kind, vni, mac, vtep, "".join(esi))
        for host in self._snapshot.rows(device, MACS):
            for entry in self._entries(device, host.vni, host.mac) if (host.vni, host.mac) in self._numbers else ():
                if entry.bridge_port == "" and entry.vtep and host.vni in vnis:
                    places = (host.port,), (entry.vtep,)
                    yield FdbDisagreement(device, host.vni, Kind.HOST, host.mac, FdbDifference.MISDIRECTED, *places)
        lacking: dict[int, set[str]] = defaultdict(set)
        for number in members(self._floods & ~of_runs(runs)):
            row = self._fdb.pool.row(number, 0)
            lacking[row.vni].add(row.vtep)
        for vni in vnis.values():
            yield from self._of_flood_list(device, vni, lacking[vni.vni])

    def _works(self, device: str, vni: Vni) -> bool:
        """The kernel drops the entries of a VXLAN device that is down."""
        return vni.state == "up" and bool(self._fabric.is_up(subjects.port(device, vni.interface or "")))

    def _equals(self, table: Table[Any], rows: Iterable[tuple[Any, ...]]) -> dict[int, int]:
        """For each edge of a run of the kernel's, the XOR of the bits of zebra's rows that equal those before it."""
        numbers = list(map(self._snapshot.pool[table].shared.find, rows))
        edges = sorted({edge for run in self._snapshot.distinct_runs(KERNEL_FDB) for edge in run[:2]})
        spans = (of_numbers([each for each in numbers[a:b] if each is not None]) for a, b in pairwise(edges))
        return dict(zip(edges, accumulate(spans, xor, initial=0), strict=False))

    def _as_remote_mac(self, row: tuple[Any, ...]) -> tuple[Any, ...]:
        vni, mac, vtep, group = row
        esi = self._segment_of.get((vni, mac), "") if group else ""
        return vni, mac, vtep, esi if esi and {*group} == self._advertising(esi, None)[0] else ""

    def _entries(self, device: str, vni: int, mac: str) -> list[KernelMac]:
        return self._fdb.rows(device, self._numbers.get((vni, mac), ()))

    def _of_mac(self, device: str, kind: Kind, vni: int, mac: str, vtep: str, esi: str) -> Iterator[FdbDisagreement]:
        allowed, needed = self._advertising(esi, device) if esi else ({vtep}, {vtep})
        entries = self._entries(device, vni, mac)
        vteps = {each for entry in entries for each in entry.group or [entry.vtep]} - {""}
        if port := next((entry.bridge_port for entry in entries if entry.bridge_port), None):
            difference, vteps = FdbDifference.MISDIRECTED, {port}
        elif any(entry.group is None for entry in entries) or (entries and not allowed):
            return
        elif not entries:
            # zebra programs a host on a segment only while some VTEP is active there.
            if not needed:
                return
            difference = FdbDifference.MISSING
        elif not vteps or not vteps <= allowed:
            difference = FdbDifference.MISDIRECTED
        elif not needed <= vteps:
            difference = FdbDifference.FEWER_VTEPS
        elif entries[0].bridge_port is None:
            difference = FdbDifference.FLOODED
        else:
            return
        yield FdbDisagreement(device, vni, kind, mac, difference, tuple(sorted(allowed)), tuple(sorted(vteps)))

    def _of_flood_list(self, device: str, vni: Vni, lacking: set[str]) -> Iterator[FdbDisagreement]:
        # With no remote VTEP in zebra, the entries may be static.
        if vni.type != "l2" or vni.flooding not in (None, "head-end") or not vni.remote_vteps:
            return
        flooded = self._flood_vteps[vni.vni] - lacking
        about = device, vni.vni, Kind.FLOOD_ENTRY
        for vtep in sorted({*vni.remote_vteps} - flooded):
            # zebra also lists a VTEP that has hosts in the VNI and asks for no flooded traffic.
            if not self._snapshot.has(device, EVPN_ROUTES) or (vni.vni, vtep) in self._asking_for_floods:
                yield FdbDisagreement(*about, vtep, FdbDifference.MISSING, (vtep,), ())
        for vtep in sorted(flooded.difference(vni.remote_vteps)):
            yield FdbDisagreement(*about, vtep, FdbDifference.UNKNOWN_TO_ZEBRA, (), (vtep,))

    def _advertising(self, esi: str, device: str | None) -> tuple[set[str], set[str]]:
        """The VTEPs that have any type-1 route for the segment, and those that have both kinds, which are active."""
        pool, numbers = self._routes.pool, self._segment_routes.get(esi, ())
        if device is None:
            routes = [pool.row(number, 0) for number in numbers]
        else:
            routes = [route for route in self._routes.rows(device, numbers) if route.via and not route.originated]
        whole, per_vni = ({each.vtep for each in routes if (each.tag == WHOLE_SEGMENT) is x} for x in (True, False))
        return whole | per_vni, whole & per_vni

    @cached_property
    def _routes(self) -> Holdings[Any]:
        return Holdings(self._snapshot, EVPN_ROUTES)

    @cached_property
    def _segment_routes(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for number in members(of_runs(self._snapshot.distinct_runs(EVPN_ROUTES))):
            if (route := self._routes.pool.row(number, 0)).type == AUTO_DISCOVERY_ROUTE:
                found[route.segment].append(number)
        return found

    @cached_property
    def _segment_of(self) -> dict[tuple[int, str], str]:
        return {(row.vni, row.mac): row.esi for row in self._snapshot.distinct_rows(REMOTE_MACS) if row.esi}

    @cached_property
    def _asking_for_floods(self) -> set[tuple[int, str]]:
        routes = (route for route in self._snapshot.distinct_rows(EVPN_ROUTES) if route.type == FLOOD_ROUTE)
        return {(vni.vni, route.ip) for route in routes for vni in self._fabric.tenant_of(route)}
