"""A table that the whole fabric shares, compared at once.

When a spine fails, every route changes on every switch, but in only a few ways. Rows that each device holds alike,
before and after, form one group, and a check reasons about the group once.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import accumulate, pairwise
from operator import itemgetter, xor
from typing import Generic

from snapval.state import Snapshot
from snapval.state.holdings import Holdings
from snapval.state.pool import Run, TablePool
from snapval.state.table import Row, Table


@dataclass(frozen=True, eq=False)
class RowGroup(Generic[Row]):
    """Rows that changed in the same way. `before` and `after` show how a device holds the first, and so all."""

    variants: Sequence[tuple[int, ...]]
    """For each key, the numbers of the distinct rows that have it."""
    devices: Sequence[str]
    """The devices, read both times, on which they changed."""
    sides: tuple[Holdings[Row], Holdings[Row]]

    def __len__(self) -> int:
        return len(self.variants)

    def before(self, device: str) -> list[Row]:
        return self.sides[0].rows(device, self.variants[0])

    def after(self, device: str) -> list[Row]:
        return self.sides[1].rows(device, self.variants[0])

    def is_held(self, device: str) -> tuple[bool, bool]:
        """Before, and after."""
        was, now = (any(side.local(device, each) is not None for each in self.variants[0]) for side in self.sides)
        return was, now

    @property
    def rows(self) -> list[Row]:
        """One row for each key. Only its shared fields mean anything."""
        return [self.sides[0].pool.row(numbers[0], 0) for numbers in self.variants]

    def split(self, by: Callable[[list[Row]], Hashable]) -> Iterator["RowGroup[Row]"]:
        """Smaller groups, told apart by something about each key's rows."""
        parts: dict[Hashable, list[tuple[int, ...]]] = defaultdict(list)
        for numbers in self.variants:
            parts[by([self.sides[0].pool.row(number, 0) for number in numbers])].append(numbers)
        return (RowGroup(part, self.devices, self.sides) for part in parts.values())


def changed_groups(before: Snapshot, after: Snapshot, table: Table[Row]) -> list[RowGroup[Row]]:
    old, new = Holdings(before, table), Holdings(after, table)
    touched = [device for device, runs in old.runs.items() if new.runs.get(device, runs) != runs]
    if not touched:
        return []
    # Between two neighbouring edges, every device holds every row alike in both snapshots.
    distinct: set[Run] = set().union(*old.runs.values(), *new.runs.values())
    edges = sorted({edge for run in distinct for edge in run[:2]})
    index = {edge: position for position, edge in enumerate(edges)}
    changed_on: dict[int, set[str]] = defaultdict(set)
    for device in touched:
        for start, stop in _unequal_spans(old, new, device):
            for span in range(index[start], index[stop]):
                changed_on[span].add(device)
    prints = _fingerprints((old, new), index)
    groups: dict[tuple[int, ...], list[tuple[int, ...]]] = defaultdict(list)
    devices: dict[tuple[int, ...], list[str]] = {}
    # A span that no device holds belongs to another snapshot in the pool.
    for numbers, spans in _variants(old.pool, edges, [span for span, held in enumerate(prints) if held]):
        if any(span in changed_on for span in spans):
            held_as = tuple(prints[span] for span in spans)
            groups[held_as].append(numbers)
            if held_as not in devices:
                devices[held_as] = sorted(set().union(*(changed_on.get(span, ()) for span in spans)))
    return [RowGroup(variants, devices[held_as], (old, new)) for held_as, variants in groups.items()]


def _unequal_spans(old: Holdings[Row], new: Holdings[Row], device: str) -> Iterator[tuple[int, int]]:
    unequal = set(old.runs[device]) ^ set(new.runs[device])
    for start, stop in pairwise(sorted({edge for run in unequal for edge in run[:2]})):
        if old.local(device, start) != new.local(device, start):
            yield start, stop


def _fingerprints(sides: Iterable[Holdings[Row]], index: dict[int, int]) -> list[int]:
    """For each span, a long number that is the same for spans that are held alike, and 0 if nobody holds it.

    It is the XOR of a hash of each holding, which one pass over the ends of the runs keeps up to date.
    """
    steps = [0] * len(index)
    for side, holdings in enumerate(sides):
        # Hashing each run afresh would be most of the cost of a comparison.
        of_local = [_hash(f"local {local}") for local in range(len(holdings.pool.local.values))]
        for device, runs in holdings.runs.items():
            of_device = _hash(f"{side} {device}")
            for start, stop, local in runs:
                mark = of_device * of_local[local]
                steps[index[start]] ^= mark
                steps[index[stop]] ^= mark
    return list(accumulate(steps, xor))


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=16).digest())


def _variants(
    pool: TablePool[Row], edges: list[int], spans: list[int]
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """For each key, the numbers of its rows and the spans that they lie in."""
    # The empty slice is the key of a table that has none.
    key_of = itemgetter(*map(pool.table.shared.index, pool.table.key), slice(0))
    values = pool.shared.values
    by_key: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
    for span in spans:
        for number in range(edges[span], edges[span + 1]):
            by_key[key_of(values[number])].append((number, span))
    for found in by_key.values():
        numbers, in_spans = zip(*found, strict=True)
        yield numbers, in_spans
