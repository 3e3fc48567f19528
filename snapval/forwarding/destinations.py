"""Destinations: the prefixes that every device treats alike, in both snapshots, are one destination.

A set of destinations is an integer with a group of bits for each, one bit for each `Fate`. One operation on such
integers answers a question for all destinations at once, so no work is done for each pair of prefix and device.
"""

import socket
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import accumulate, pairwise
from operator import xor
from typing import NamedTuple

from snapval.forwarding.steps import Fate
from snapval.state import ROUTES, ROUTES6, Route, Snapshot, Table
from snapval.state.pool import Run
from snapval.state.routing import IPV4, IPV6

ROUTE_TABLES = {IPV4: ROUTES, IPV6: ROUTES6}

_FATES = tuple(Fate)
_WIDTH = len(Fate)
_GROUP = (1 << _WIDTH) - 1


_Network = tuple[int, int, int]
"""The bits of its family, its first address and its length. A prefix sorts just before those inside it.

A named tuple would take as long to make as all the rest that is done for a prefix.
"""


class _Spans(NamedTuple):
    """Stretches of a table's rows that lie in one VRF and that every device holds alike."""

    edges: list[int]
    vrf_edges: list[int]
    up_to: list[int]
    """The XOR of the destinations of all spans before each edge."""


class Destinations:
    def __init__(self, snapshots: Sequence[Snapshot]) -> None:
        self._pool = snapshots[0].pool
        places: dict[str, list[Hashable]] = defaultdict(list)
        edges = {table: self._cut(snapshots, table, places) for table in ROUTE_TABLES.values()}
        self._prefixes: list[list[str]] = []
        self._parents: list[int | None] = []
        self._numbers: dict[_Network, int] = {}
        self._texts: dict[_Network, str] = {}
        self.default = self.hosts = self.hidden = 0
        """The default routes, the single addresses, and the prefixes all of whose addresses lie in longer ones."""
        self.of_family = {IPV4: 0, IPV6: 0}
        of_span = self._classify(places)
        self.all = (1 << _WIDTH * len(self._prefixes)) - 1
        self._lowest_bits = self.all // _GROUP
        self._spans = {
            table: _Spans(cuts, vrf_cuts, list(accumulate((of_span[table, edge] for edge in cuts), xor, initial=0)))
            for table, (cuts, vrf_cuts) in edges.items()
        }
        self._lengths = sorted({(bits, length) for bits, _, length in self._numbers}, reverse=True)
        self._inside: dict[int, int] = defaultdict(int)
        for number, parent in reversed(list(enumerate(self._parents))):
            if parent is not None:
                self._inside[parent] |= _one(number) | self._inside.get(number, 0)
        self.covering = sum(map(_one, self._inside))
        """The destinations that have others inside them."""
        self.of_run, self.inside, self.of_address = cache(self._of_run), cache(self._find_inside), cache(self._find)

    def ending(self, fate: Fate) -> int:
        """All destinations, with only that fate's bit."""
        return self._lowest_bits << fate

    def having(self, fates: int, *wanted: Fate) -> int:
        """The destinations that have any of the wanted fates."""
        found = 0
        for fate in wanted:
            found |= fates >> fate
        return (found & self._lowest_bits) * _GROUP

    @staticmethod
    def fates_in(one: int) -> set[Fate]:
        """Of bits that are all of one destination."""
        bits = one >> (max(one.bit_length(), 1) - 1) // _WIDTH * _WIDTH
        return {fate for fate in _FATES if bits >> fate & 1}

    def prefixes(self, destinations: int) -> list[str]:
        return [prefix for number in self._members(destinations) for prefix in self._prefixes[number]]

    def each(self, destinations: int) -> Iterator[int]:
        return map(_one, self._members(destinations))

    def where(self, test: Callable[[str], bool]) -> int:
        """The destinations any of whose prefixes passes the test."""
        return sum(_one(number) for number, prefixes in enumerate(self._prefixes) if any(map(test, prefixes)))

    def of_prefix(self, prefix: str) -> int:
        network = _parse(prefix)
        return _one(self._numbers[network]) if network and network in self._numbers else 0

    def within(self, prefix: str) -> list[str]:
        """The known prefixes that this one holds, itself included."""
        if not (outer := _parse(prefix)):
            return []
        bits, first, length = outer
        beyond = bits, first + (1 << bits - length), 0
        return [text for network, text in self._texts.items() if outer <= network < beyond]

    def enclosing(self, prefix: str) -> list[str]:
        """The known prefixes that hold this one, the longest first."""
        inner = _parse(prefix)
        return [self._texts[network] for network in self._around(inner) if network != inner] if inner else []

    def _around(self, inner: _Network) -> Iterator[_Network]:
        own_bits, first, own_length = inner
        for bits, length in self._lengths:
            network = bits, first >> (bits - length) << (bits - length), length
            if bits == own_bits and length <= own_length and network in self._numbers:
                yield network

    def _find(self, address: str) -> int:
        """The destination of the longest prefix that holds the address. 0 if none does."""
        host = _parse(address)
        return next((_one(self._numbers[network]) for network in self._around(host)), 0) if host else 0

    def _of_run(self, table: Table[Route], run: Run) -> list[tuple[Route, int]]:
        """For each VRF in the run, a route and the destinations."""
        edges, vrf_edges, up_to = self._spans[table]
        cuts = [run.start, *vrf_edges[bisect_right(vrf_edges, run.start) : bisect_left(vrf_edges, run.stop)], run.stop]
        return [
            (
                self._pool[table].row(start, run.local),
                up_to[bisect_left(edges, start)] ^ up_to[bisect_left(edges, stop)],
            )
            for start, stop in pairwise(cuts)
        ]

    def _find_inside(self, destinations: int) -> list[tuple[int, int]]:
        """The destinations that lie inside these, by how many prefixes enclose the one that they lie in."""
        by_depth: dict[int, int] = defaultdict(int)
        for number in self._members(destinations & self.covering):
            by_depth[self._depth(number)] |= self._inside[number]
        return list(by_depth.items())

    def _depth(self, number: int) -> int:
        parent = self._parents[number]
        return 0 if parent is None else 1 + self._depth(parent)

    @staticmethod
    def _members(destinations: int) -> Iterator[int]:
        while destinations:
            number = (destinations.bit_length() - 1) // _WIDTH
            destinations &= (1 << _WIDTH * number) - 1
            yield number

    def _cut(
        self, snapshots: Sequence[Snapshot], table: Table[Route], places: dict[str, list[Hashable]]
    ) -> tuple[list[int], list[int]]:
        """The edges of the table's spans and of its VRFs. Each prefix is noted in `places` with its spans."""
        rows = self._pool[table].shared.values
        runs = set[Run]().union(*(each.distinct_runs(table) for each in snapshots))
        vrf_edges = [number for number in range(1, len(rows)) if rows[number][0] != rows[number - 1][0]]
        edges = sorted({*vrf_edges, *(edge for run in runs for edge in run[:2])})
        opened: dict[int, int] = defaultdict(int)
        for run in runs:
            opened[run.start] += 1
            opened[run.stop] -= 1
        for (start, stop), holders in zip(pairwise(edges), accumulate(map(opened.__getitem__, edges)), strict=False):
            # A span that no device holds belongs to another snapshot in the pool.
            for _, prefix in rows[start:stop] if holders else ():
                places[prefix].append((table, start))
        return edges, vrf_edges

    def _classify(self, places: dict[str, list[Hashable]]) -> dict[Hashable, int]:
        """Prefixes are one destination if they are in the same spans and inside the same destination."""
        networks: dict[_Network, list[str]] = defaultdict(list)
        for prefix in places:
            if network := _parse(prefix):
                networks[network].append(prefix)
        in_order = sorted(networks)
        numbers: dict[Hashable, int] = {}
        of_span: dict[Hashable, int] = defaultdict(int)
        for network, parent, uncovered in zip(in_order, *_nest(in_order), strict=True):
            (bits, _, length), (text, *other_spellings) = network, networks[network]
            spans = places[text]
            for each in other_spellings:
                spans = spans + places[each]
            above = self._numbers[parent] if parent else None
            kind = tuple(spans), above, not uncovered, length == bits
            number = self._numbers[network] = numbers.setdefault(kind, len(numbers))
            if number == len(self._prefixes):
                self._prefixes.append([])
                self._parents.append(above)
                self.of_family[IPV4 if bits == 32 else IPV6] |= _one(number)
                self.hidden |= 0 if uncovered else _one(number)
                self.default |= 0 if length else _one(number)
                self.hosts |= _one(number) if length == bits else 0
                for span in spans:
                    of_span[span] |= _one(number)
            self._texts[network] = text
            self._prefixes[number].append(text)
        return of_span


def _nest(in_order: list[_Network]) -> tuple[list[_Network | None], list[int]]:
    """For each prefix, the one that it lies directly inside, and how many of its addresses lie in no longer one."""
    parents: list[_Network | None] = []
    uncovered: list[int] = []
    enclosing: list[tuple[_Network, int]] = []  # The first network beyond each, and its place.
    for place, network in enumerate(in_order):
        bits, first, length = network
        while enclosing and network >= enclosing[-1][0]:
            enclosing.pop()
        uncovered.append(size := 1 << bits - length)
        parents.append(in_order[enclosing[-1][1]] if enclosing else None)
        if enclosing:
            uncovered[enclosing[-1][1]] -= size
        enclosing.append(((bits, first + size, 0), place))
    return parents, uncovered


def _one(number: int) -> int:
    return _GROUP << _WIDTH * number


def _parse(text: str) -> _Network | None:
    """A prefix or an address; None if it is neither. `ipaddress` takes ten times as long."""
    address, _, length = text.partition("/")
    try:
        packed = socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
        bits = 8 * len(packed)
        spare = bits - int(length or bits)
        return bits, int.from_bytes(packed) >> spare << spare, bits - spare
    except (OSError, ValueError):
        return None
