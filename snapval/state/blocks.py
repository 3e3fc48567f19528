"""A device's runs in blocks, of which most are the same on every device.

Each of 2,000 leaves has a route through every other, so a table has millions of runs in all. But two leaves differ in
only a few places. Work that is done once for each distinct block grows with the fabric, and not with its square.
"""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from snapval.state.bitsets import of_runs
from snapval.state.pool import Memo, Run, TablePool

_MOST_BLOCKS = 64
"""Of one device's table. More would make the unshared blocks smaller, and each device's list of blocks longer."""
_FEW_RUNS = 8
"""Up to this many are one block."""


class Block:
    """Neighbouring runs. In one pool, equal blocks are one object."""

    def __init__(self, runs: tuple[Run, ...]) -> None:
        self.runs = runs

    @cached_property
    def locals(self) -> frozenset[int]:
        return frozenset([run.local for run in self.runs])

    @cached_property
    def size(self) -> int:
        return sum([run.stop - run.start for run in self.runs])

    @cached_property
    def numbers(self) -> int:
        """Of its rows, as a bit set."""
        return of_runs(self.runs)

    def has_any(self, start: int, stop: int) -> bool:
        """Of the rows with these numbers, in a table of which a device holds each shared part at most once."""
        index = bisect_left(self.runs, (stop,))
        return index > 0 and self.runs[index - 1].stop > start


_KNOWN: WeakKeyDictionary[TablePool[Any], Memo[tuple[Run, ...], Block]] = WeakKeyDictionary()


def in_blocks(pool: TablePool[Any], runs: tuple[Run, ...]) -> tuple[Block, ...]:
    if pool not in _KNOWN:
        _KNOWN[pool] = Memo(Block)
    return tuple(map(_KNOWN[pool].__getitem__, _cut(runs, len(pool.shared.values))))


def _cut(runs: tuple[Run, ...], rows: int) -> Iterator[tuple[Run, ...]]:
    """At the same row numbers for every device. The width is a power of two, so it seldom changes as a pool grows."""
    width = 1 << (rows // _MOST_BLOCKS if len(runs) > _FEW_RUNS else rows).bit_length()
    first = 0
    while first < len(runs):
        following = bisect_left(runs, ((runs[first].start // width + 1) * width,), first)
        yield runs[first:following]
        first = following
