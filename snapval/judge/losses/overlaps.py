"""Finding what went on at a time, among the many thousands of spans of a long watch."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence

from snapval.state.watches import Span


class Overlaps:
    """Spans of about the same length are kept together, in order. That bounds how early one that overlaps can start."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self._shorter_than: dict[int, list[int]] = defaultdict(list)
        for position in sorted(range(len(spans)), key=self._start):
            span = spans[position]
            self._shorter_than[2 ** math.ceil(span.end - span.start).bit_length()].append(position)

    def positions(self, start: float, end: float) -> list[int]:
        """Of the spans that overlap this time, in order."""
        near = []
        for length, positions in self._shorter_than.items():
            first = bisect_left(positions, start - length, key=self._start)
            near += positions[first : bisect_right(positions, end, key=self._start)]
        return sorted(position for position in near if self._spans[position].overlaps(start, end))

    def _start(self, position: int) -> float:
        return self._spans[position].start
