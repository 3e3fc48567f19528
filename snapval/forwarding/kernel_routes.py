"""Where the kernel's routes differ from zebra's, and zebra's tables corrected to what the kernel has."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

from msgspec.structs import replace as changed

from snapval.fabric import Fabric, Fact, subjects
from snapval.fabric.events import Event
from snapval.fabric.prefixes import route_table
from snapval.fabric.tables import once_per_snapshot
from snapval.forwarding.kernel_rules import overrides
from snapval.state import (
    KERNEL_ROUTES,
    KERNEL_ROUTES6,
    ROUTES,
    ROUTES6,
    DeviceState,
    KernelRoute,
    NextHop,
    Route,
    Snapshot,
    Table,
)
from snapval.state.blocks import Block
from snapval.state.kernel import MANAGEMENT_VRFS, UNNUMBERED_GATEWAY
from snapval.state.pool import Memo, Numbering, Run, join_runs
from snapval.state.routing import DEFAULT_VRF

KERNEL_TABLES = {ROUTES: KERNEL_ROUTES, ROUTES6: KERNEL_ROUTES6}

DIFFERS = Event("differs in the kernel")
_NEVER_FORWARDED = ("127.", "169.254.", "224.", "255.", "::1/")


class Difference(StrEnum):
    """The values are part of findings' ids."""

    MISSING = "missing"
    DISCARDED = "discarded"
    OTHER_NEXT_HOPS = "other next hops"
    NO_NEXT_HOP = "no next hop"
    FEWER_NEXT_HOPS = "fewer next hops"
    NOT_OFFLOADED = "not offloaded"
    UNKNOWN_TO_ZEBRA = "unknown to zebra"


class Disagreement(NamedTuple):
    device: str
    table: Table[Route]
    number: int
    """Of the prefix in zebra's table."""
    difference: Difference
    zebra: Route | None
    kernel: KernelRoute | None
    vrf: str
    prefix: str

    @property
    def fact(self) -> Fact:
        return subjects.prefix(self.device, self.vrf, self.prefix).fact(DIFFERS.of(self.difference))


@once_per_snapshot
def route_disagreements(fabric: Fabric) -> list[Disagreement]:
    snapshot, found = fabric.snapshot, list[Disagreement]()
    for table, kernel_table in KERNEL_TABLES.items():
        if devices := [name for name in snapshot.holders(kernel_table) if snapshot.has(name, table)]:
            tables = _AlignedTables(snapshot, table)
            found += (each for name in devices for each in tables.disagreements(name, _compared_vrfs(fabric, name)))
    return found


def namespace_vrfs(fabric: Fabric, device: str) -> set[str]:
    """The VRFs that zebra has and the kernel's tables do not show, because each is a network namespace."""
    if not any(fabric.has(device, table) for table in KERNEL_TABLES.values()):
        return set()
    return vrfs_in(fabric.snapshot, device, *KERNEL_TABLES) - _kernel_vrfs(fabric)[device]


@lru_cache(maxsize=2)
def as_forwarded(fabric: Fabric) -> Snapshot:
    """The snapshot with the kernel's routes in place of zebra's, where they differ or a policy rule overrides them."""
    snapshot, patches = fabric.snapshot, dict[tuple[str, Table[Route]], dict[int, Route | None]]()
    for each in route_disagreements(fabric):
        if each.difference is not Difference.NOT_OFFLOADED:
            patches.setdefault((each.device, each.table), {})[each.number] = _kernel_as_route(each.zebra, each.kernel)
    for device, route in overrides(fabric):
        if snapshot.has(device, table := route_table(route.prefix)):
            [number] = snapshot.pool[table].shared.numbers([(route.vrf, route.prefix)])
            patches.setdefault((device, table), {})[number] = _kernel_as_route(None, route)
    patched: dict[str, DeviceState] = {}
    for (device, table), routes in patches.items():
        state, numbers = patched.get(device, snapshot.devices[device]), sorted(routes)
        kept = (piece for run in state.readings[table.name].runs for piece in _without(run, numbers))
        runs = join_runs([*kept, *snapshot.pool[table].pack(filter(None, routes.values()))])
        readings = {**state.readings, table.name: replace(state.readings[table.name], runs=runs)}
        patched[device] = replace(state, readings=readings)
    return snapshot.updated(patched) if patched else snapshot


def _without(run: Run, numbers: list[int]) -> Iterator[Run]:
    inner = numbers[bisect_left(numbers, run.start) : bisect_left(numbers, run.stop)]
    return (
        Run(last + 1, stop, run.local) for last, stop in pairwise([run.start - 1, *inner, run.stop]) if stop > last + 1
    )


def _kernel_as_route(zebra: Route | None, kernel: KernelRoute | None) -> Route | None:
    if kernel is None:
        return None
    route = zebra or Route(kernel.vrf, kernel.prefix, "kernel")
    hops = tuple(_as_in_zebra(hop, route) for hop in kernel.next_hops or () if hop not in kernel.dead)
    protocol = "connected" if kernel.type == "local" else "kernel" if route.protocol == "connected" else route.protocol
    return changed(route, protocol=protocol, next_hops=hops, discard=kernel.discard, next_hop_vrfs=(), unusable=())


def _compared_vrfs(fabric: Fabric, device: str) -> frozenset[str]:
    vrfs = _kernel_vrfs(fabric)[device]
    return frozenset(vrf for vrf in vrfs if vrf.lower() not in MANAGEMENT_VRFS and not vrf.startswith("table "))


@once_per_snapshot
def _kernel_vrfs(fabric: Fabric) -> dict[str, set[str]]:
    found = {
        name: {DEFAULT_VRF, *vrfs_in(fabric.snapshot, name, *KERNEL_TABLES.values())}
        for name in fabric.snapshot.devices
    }
    for port, row in fabric.interfaces.items():
        if row.kind == "vrf":
            found[port.device].add(port.name)
    return found


def vrfs_in(snapshot: Snapshot, device: str, *tables: Table[Any]) -> set[str]:
    """A run may reach across several VRFs."""
    found: set[str] = set()
    for table in tables:
        prefixes = snapshot.pool[table].shared
        found.update(*map(_vrfs_of_blocks(prefixes, len(prefixes.values)).__getitem__, snapshot.blocks(device, table)))
    return found


@lru_cache(maxsize=8)
def _vrfs_of_blocks(prefixes: Numbering, count: int) -> Memo[Block, set[str]]:
    edges = _vrf_edges(prefixes, count)

    def vrfs_of(block: Block) -> set[str]:
        spans = _split(block.runs[0].start, block.runs[-1].stop, edges)
        return {prefixes.values[start][0] for start, stop in spans if block.has_any(start, stop)}

    return Memo(vrfs_of)


@lru_cache(maxsize=8)
def _vrf_edges(prefixes: Numbering, count: int) -> list[int]:
    """The numbers at which another VRF begins. A numbering grows, so `count` is part of the cache's key."""
    return [at for at in range(1, count) if prefixes.values[at][0] != prefixes.values[at - 1][0]]


class _Piece(NamedTuple):
    """Part of a run, in zebra's numbering. Two are equal if they forward the same prefixes in the same way."""

    start: int
    stop: int
    forwarding: int


class _PiecesInView:
    """One device's pieces at a time. The next device has mostly the same blocks, and only the others are exchanged."""

    def __init__(self) -> None:
        self.pieces: dict[_Piece, int] = {}
        self._blocks: dict[int, dict[_Piece, int]] = {}

    def show(self, blocks: list[dict[_Piece, int]]) -> set[_Piece]:
        """Returns the pieces that may have come or gone."""
        old, new, touched = self._blocks, {id(block): block for block in blocks}, set[_Piece]()
        for key in old.keys() - new.keys():
            touched.update(old[key])
            for piece in old[key]:
                del self.pieces[piece]
        for key in new.keys() - old.keys():
            touched.update(new[key])
            self.pieces.update(new[key])
        self._blocks = new
        return touched


class _AlignedTables:
    """The two tables number their prefixes separately, but in much the same order. So a run of the kernel's is a few
    runs of zebra's, and only the runs that are not in both are looked into.
    """

    def __init__(self, snapshot: Snapshot, table: Table[Route]) -> None:
        self._snapshot, self._table = snapshot, table
        self._zebra, self._kernel = snapshot.pool[table], snapshot.pool[KERNEL_TABLES[table]]
        self._numbers = numbers = self._zebra.shared.numbers(self._kernel.shared.values)
        self._vrf_edges = _vrf_edges(self._zebra.shared, len(self._zebra.shared.values))
        self._breaks = [at for at in range(1, len(numbers)) if numbers[at] != numbers[at - 1] + 1]
        self._ways = Numbering()
        """Of forwarding. A number is much quicker to compare than next hops."""
        self._difference = cache(self._difference_of)
        # Most blocks and runs are on all devices or on one, and the latter are not worth keeping.
        self._pieces, self._of_run = lru_cache(maxsize=1024)(self._pieces_of), lru_cache(maxsize=32_768)(self._cut)
        self._in_view = _PiecesInView(), _PiecesInView()
        self._unequal: set[_Piece] = set()

    def disagreements(self, device: str, vrfs: frozenset[str]) -> Iterator[Disagreement]:
        tables: list[Table[Any]] = [self._table, KERNEL_TABLES[self._table]]
        for view, table in zip(self._in_view, tables, strict=True):
            blocks = self._snapshot.blocks(device, table)
            self._unequal |= view.show([self._pieces(block, vrfs, table is not self._table) for block in blocks])
        zebra, kernel = (view.pieces for view in self._in_view)
        self._unequal = (zebra.keys() & self._unequal) ^ (kernel.keys() & self._unequal)
        only_zebra, only_kernel = sorted(zebra.keys() & self._unequal), sorted(kernel.keys() & self._unequal)
        edges = sorted({edge for piece in (*only_zebra, *only_kernel) for edge in piece[:2]})
        for start, stop in pairwise(edges):
            ours, theirs = _local_at(only_zebra, zebra, start), _local_at(only_kernel, kernel, start)
            if difference := self._difference(ours, theirs):
                yield from self._each_prefix(device, range(start, stop), difference, ours, theirs)

    def _each_prefix(
        self, device: str, numbers: range, difference: Difference, ours: int | None, theirs: int | None
    ) -> Iterator[Disagreement]:
        for number in numbers:
            vrf, prefix = self._zebra.shared.values[number]
            zebra = None if ours is None else self._zebra.row(number, ours)
            kernel = None if theirs is None else KernelRoute(vrf, prefix, *self._kernel.local.values[theirs])
            if not prefix.startswith(_NEVER_FORWARDED):
                yield Disagreement(device, self._table, number, difference, zebra, kernel, vrf, prefix)

    def _pieces_of(self, block: Block, vrfs: frozenset[str], of_kernel: bool) -> dict[_Piece, int]:
        return dict(chain.from_iterable([self._of_run(run, vrfs, of_kernel) for run in block.runs]))

    def _cut(self, run: Run, vrfs: frozenset[str], of_kernel: bool) -> list[tuple[_Piece, int]]:
        """The run's pieces that lie in these VRFs, each with its local part."""
        spans = [(run.start, run.stop)]
        if of_kernel:
            spans = [(self._numbers[a], self._numbers[a] + b - a) for a, b in _split(*spans[0], self._breaks)]
        forwarding = (self._of_kernel if of_kernel else self._of_zebra)[run.local]
        return [
            (_Piece(start, stop, forwarding), run.local)
            for span in spans
            for start, stop in _split(*span, self._vrf_edges)
            if self._zebra.shared.values[start][0] in vrfs
        ]

    @cached_property
    def _of_zebra(self) -> list[int]:
        routes = (Route("", "", *values) for values in self._zebra.local.values)
        return self._ways.numbers(_way(route, sound=not route.unusable) for route in routes)

    @cached_property
    def _of_kernel(self) -> list[int]:
        routes = (KernelRoute("", "", *values) for values in self._kernel.local.values)
        return self._ways.numbers(_way(route, sound=not route.dead and route.hardware != "failed") for route in routes)

    def _difference_of(self, ours: int | None, theirs: int | None) -> Difference | None:
        return _difference(
            None if ours is None else Route("", "", *self._zebra.local.values[ours]),
            None if theirs is None else KernelRoute("", "", *self._kernel.local.values[theirs]),
        )


def _way(route: Route | KernelRoute, *, sound: bool) -> tuple[object]:
    """A route that is not sound equals no other, and so is looked into."""
    return (object() if not sound else "discard" if route.discard else route.next_hops,)


def _split(start: int, stop: int, edges: list[int]) -> Iterator[tuple[int, int]]:
    return pairwise([start, *edges[bisect_right(edges, start) : bisect_left(edges, stop)], stop])


def _local_at(pieces: list[_Piece], locals_: dict[_Piece, int], number: int) -> int | None:
    index = bisect_right(pieces, number, key=lambda piece: piece.start) - 1
    return locals_[pieces[index]] if index >= 0 and number < pieces[index].stop else None


def _difference(zebra: Route | None, kernel: KernelRoute | None) -> Difference | None:
    if kernel and _follows_from_an_address(zebra, kernel):
        return None
    if zebra is None:
        return Difference.UNKNOWN_TO_ZEBRA if kernel else None
    # The routes check reports those that zebra itself doubts.
    if not zebra.installed or zebra.hardware == "queued" or "table " in zebra.attributes:
        return None
    usable = {*zebra.next_hops} - {*zebra.unusable}
    if kernel is None:
        return Difference.MISSING if usable else None
    if kernel.discard or zebra.discard:
        if kernel.discard == zebra.discard:
            return None
        return Difference.DISCARDED if kernel.discard else Difference.OTHER_NEXT_HOPS
    if kernel.type == "local":
        return None if zebra.protocol in ("connected", "kernel") else Difference.OTHER_NEXT_HOPS
    if kernel.next_hops is not None:
        alive = {_as_in_zebra(hop, zebra) for hop in kernel.next_hops if hop not in kernel.dead}
        if not alive <= {*zebra.next_hops}:
            return Difference.OTHER_NEXT_HOPS
        if not usable <= alive:
            return Difference.FEWER_NEXT_HOPS if alive else Difference.NO_NEXT_HOP
    return Difference.NOT_OFFLOADED if kernel.hardware == "failed" != zebra.hardware else None


def _follows_from_an_address(zebra: Route | None, kernel: KernelRoute) -> bool:
    """zebra takes these from the interfaces, and of two interfaces on one subnet it may name the other."""
    if kernel.protocol != "kernel" or any(hop.address for hop in kernel.next_hops or ()):
        return False
    is_connected = zebra.protocol == "connected" if zebra else not kernel.discard
    return is_connected or kernel.type == "local" or bool(kernel.dead)


def _as_in_zebra(hop: NextHop, zebra: Route) -> NextHop:
    for each in () if hop in zebra.next_hops else zebra.next_hops:
        unnumbered = hop.address == UNNUMBERED_GATEWAY and ":" in each.address
        # zebra does not read the IPv6 gateway of an IPv4 route that somebody else added.
        unread = zebra.protocol == "kernel" and not each.address and ":" in hop.address
        same_port = each.interface == hop.interface and (unnumbered or unread)
        if same_port or (not each.interface and each.address == hop.address):
            return each
    return hop
