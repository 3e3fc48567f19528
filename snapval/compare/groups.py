"""A table that the whole fabric shares, compared at once.

When a spine fails, every route changes on every switch, but in only a few ways. Rows that each device holds alike,
before and after, form one group, and a check reasons about the group once.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import accumulate, chain, compress, pairwise
from operator import itemgetter
from typing import Generic, NamedTuple

from snapval.state import Snapshot
from snapval.state.blocks import Block
from snapval.state.holdings import Holdings
from snapval.state.pool import Memo, Run, TablePool
from snapval.state.table import Row, Table

Locals = tuple[int | None, ...]
"""For each of a key's rows, the local part with which a device holds it, or None if it does not."""


class Holding(NamedTuple):
    """How one device holds a group's rows. It holds those of many groups in the same way."""

    device: str
    before: Locals
    after: Locals

    @property
    def is_held(self) -> tuple[bool, bool]:
        """Before, and after."""
        return self.before.count(None) < len(self.before), self.after.count(None) < len(self.after)


@dataclass(frozen=True, eq=False)
class RowGroup(Generic[Row]):
    """Rows that changed in the same way. `before` and `after` show how a device holds the first, and so all."""

    variants: Sequence[tuple[int, ...]]
    """For each key, the numbers of the distinct rows that have it."""
    devices: Mapping[str, Holding]
    """The devices, read both times, on which they changed. They are sorted."""
    sides: tuple[Holdings[Row], Holdings[Row]]

    def __len__(self) -> int:
        return len(self.variants)

    def before(self, device: str) -> list[Row]:
        return self.sides[0].rows(device, self.variants[0])

    def after(self, device: str) -> list[Row]:
        return self.sides[1].rows(device, self.variants[0])

    def is_held(self, device: str) -> tuple[bool, bool]:
        """Before, and after."""
        return _holding(self.sides, device, self.variants[0]).is_held

    @property
    def rows(self) -> list[Row]:
        """One row for each key. Only its shared fields mean anything."""
        row = self.sides[0].pool.row
        return [row(numbers[0], 0) for numbers in self.variants]

    def split(self, by: Callable[[list[Row]], Hashable]) -> Iterator["RowGroup[Row]"]:
        """Smaller groups, told apart by something about each key's rows."""
        parts: dict[Hashable, list[tuple[int, ...]]] = defaultdict(list)
        for numbers in self.variants:
            parts[by([self.sides[0].pool.row(number, 0) for number in numbers])].append(numbers)
        return (replace(self, variants=part) for part in parts.values())


def changed_groups(before: Snapshot, after: Snapshot, table: Table[Row]) -> list[RowGroup[Row]]:
    old, new = Holdings(before, table), Holdings(after, table)
    touched = sorted(device for device, runs in old.runs.items() if new.runs.get(device, runs) != runs)
    if not touched:
        return []
    # Between two neighbouring edges, every device holds every row alike in both snapshots.
    distinct = before.distinct_runs(table) | after.distinct_runs(table)
    edges = sorted({edge for run in distinct for edge in run[:2]})
    index = {edge: position for position, edge in enumerate(edges)}
    changed_on: dict[int, dict[str, Holding]] = defaultdict(dict)
    for device in touched:
        for start, stop, holding in _unequal_spans(old, new, device):
            for span in range(index[start], index[stop]):
                changed_on[span][device] = holding
    prints = _fingerprints((old, new), index)
    groups: dict[tuple[int, ...], list[tuple[int, ...]]] = defaultdict(list)
    devices: dict[tuple[int, ...], dict[str, Holding]] = {}
    # A span that no device holds belongs to another snapshot in the pool.
    for numbers, spans in _variants(old.pool, edges, [span for span, held in enumerate(prints) if held], changed_on):
        held_as = tuple(prints[span] for span in spans)
        groups[held_as].append(numbers)
        if held_as in devices:
            continue
        if len(spans) == 1:
            devices[held_as] = changed_on[spans[0]]
        else:
            names = sorted(set[str]().union(*(changed_on.get(span, ()) for span in spans)))
            devices[held_as] = {name: _holding((old, new), name, numbers) for name in names}
    return [RowGroup(variants, devices[held_as], (old, new)) for held_as, variants in groups.items()]


def _holding(sides: tuple[Holdings[Row], Holdings[Row]], device: str, numbers: tuple[int, ...]) -> Holding:
    old, new = sides
    return Holding(device, old.locals(device, numbers), new.locals(device, numbers))


def _unequal_spans(old: Holdings[Row], new: Holdings[Row], device: str) -> Iterator[tuple[int, int, Holding]]:
    old_blocks, new_blocks = set(old.blocks[device]), set(new.blocks[device])
    was, now = _runs_in(old_blocks - new_blocks), _runs_in(new_blocks - old_blocks)
    # From each edge on, a side has this local part. Where a run ends another may begin.
    olds, news = (
        {run.stop: None for run in runs} | {run.start: run.local for run in runs} for runs in (was - now, now - was)
    )
    holdings = Memo[Locals, Holding](lambda pair: Holding(device, pair[:1], pair[1:]))
    before: int | None = None
    after: int | None = None
    for start, stop in pairwise(sorted(olds.keys() | news.keys())):
        before, after = olds.get(start, before), news.get(start, after)
        if before != after:
            yield start, stop, holdings[before, after]


def _runs_in(blocks: Iterable[Block]) -> set[Run]:
    return set(chain.from_iterable(block.runs for block in blocks))


def _fingerprints(sides: Iterable[Holdings[Row]], index: dict[int, int]) -> list[int]:
    """For each span, a long number that is the same for spans that are held alike, and 0 if nobody holds it.

    It is the sum of a hash of each holding, which one pass over the ends of the runs keeps up to date. That hash is the
    device's times the local part's, so the devices that have the same block are added up first.
    """
    of_holders: dict[Block, int] = defaultdict(int)
    for side, holdings in enumerate(sides):
        for device, blocks in holdings.blocks.items():
            of_device = _hash(f"{side} {device}")
            for block in blocks:
                of_holders[block] += of_device
    steps, of_local = [0] * len(index), Memo[int, int](lambda local: _hash(f"local {local}"))
    for block, holders in of_holders.items():
        for start, stop, local in block.runs:
            mark = holders * of_local[local]
            steps[index[start]] += mark
            steps[index[stop]] -= mark
    return list(accumulate(steps))


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=16).digest())


def _variants(
    pool: TablePool[Row], edges: list[int], spans: list[int], changed: Collection[int]
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """For each key that has a row in a changed span, the numbers of its rows and the spans that they lie in."""
    # The empty slice is the key of a table that has none.
    key_of = itemgetter(*map(pool.table.shared.index, pool.table.key), slice(0))
    values = pool.shared.values
    wanted = {key for span in changed for key in map(key_of, values[edges[span] : edges[span + 1]])}
    by_key: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
    for span in spans:
        start, stop = edges[span], edges[span + 1]
        for number in compress(range(start, stop), map(wanted.__contains__, map(key_of, values[start:stop]))):
            by_key[key_of(values[number])].append((number, span))
    for found in by_key.values():
        numbers, in_spans = zip(*found, strict=True)
        yield numbers, in_spans
