"""For the type5 check: which of many wanted routes a device lacks, without unpacking its table."""

from collections.abc import Callable, Hashable, Iterable
from functools import cache, lru_cache
from itertools import chain
from typing import Generic

from snapval.state import Snapshot, Table
from snapval.state.pool import Part
from snapval.state.table import Row

Spans = tuple[tuple[int, int], ...]


class Holdings(Generic[Row]):
    """Rows are known by a key, since platforms differ in how they give the rest of one route."""

    def __init__(
        self,
        snapshot: Snapshot,
        table: Table[Row],
        key: Callable[[Part], Hashable],
        counts: Callable[[Part], bool] = lambda local: True,
    ) -> None:
        """`key` is given a row's shared fields, and `counts` its local ones."""
        pool = snapshot.pool[table]
        self._snapshot, self._table = snapshot, table
        self._keys = list(map(key, pool.shared.values))
        self._counts = list(map(counts, pool.local.values))
        # Most devices have and need the same rows, so the result is cached.
        self._lacking = lru_cache(maxsize=8)(self._subtract)
        self._of_block = cache(lambda block: _joined(run[:2] for run in block.runs if self._counts[run.local]))

    def lacking(self, device: str, wanted: frozenset[Hashable]) -> frozenset[Hashable]:
        return self._lacking(self._spans(device), wanted) if wanted else wanted

    def _spans(self, device: str) -> Spans:
        """Its runs, joined whatever their local parts."""
        return _joined(chain.from_iterable(map(self._of_block, self._snapshot.blocks(device, self._table))))

    def _subtract(self, spans: Spans, wanted: frozenset[Hashable]) -> frozenset[Hashable]:
        return wanted.difference(*(self._keys[start:stop] for start, stop in spans))


def _joined(in_order: Iterable[tuple[int, int]]) -> Spans:
    spans, first, reached = [], 0, 0
    for start, stop in in_order:
        if start > reached:
            spans.append((first, reached))
            first = start
        if stop > reached:
            reached = stop
    return (*spans, (first, reached)) if reached else ()
