"""One device's table before and after: rows are matched by key, and DeepDiff says how a pair differs."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from typing import Any, Generic

from msgspec.structs import astuple

from snapval.state.table import Row, Table


@dataclass(frozen=True)
class Difference:
    """How one field differs. For a field that holds several values, also which of them came and went."""

    before: Any
    after: Any
    added: tuple[Any, ...] = ()
    removed: tuple[Any, ...] = ()


@dataclass(frozen=True)
class RowChange(Generic[Row]):
    """`before` is None for a row that was added, and `after` for one that was removed."""

    device: str
    before: Row | None
    after: Row | None
    fields: Mapping[str, Difference] = field(default_factory=dict)

    @property
    def row(self) -> Row:
        """The row as it was last seen."""
        row = self.after or self.before
        assert row is not None
        return row


def changed_rows(
    table: Table[Row], device: str, before: Iterable[Row], after: Iterable[Row]
) -> Iterator[RowChange[Row]]:
    # A key should name one row. If it names several, none of them may hide another.
    sides: dict[Hashable, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((before, after)):
        for row in rows:
            sides[table.key_of(row)][side].append(row)
    for olds, news in sides.values():
        for old, new in zip_longest(_unmatched(table, olds, news), _unmatched(table, news, olds)):
            if old is None or new is None:
                yield RowChange(device, old, new)
            elif fields := differences(table, old, new):
                yield RowChange(device, old, new, fields)


def _unmatched(table: Table[Row], rows: list[Row], others: list[Row]) -> list[Row]:
    """The rows that no other equals in its compared fields, each of which can stand in for one row only."""
    width = len(table.compared)
    spare = [astuple(row)[:width] for row in others]
    unmatched = []
    for row in rows:
        if (values := astuple(row)[:width]) in spare:
            spare.remove(values)
        else:
            unmatched.append(row)
    return unmatched


def differences(table: Table[Row], before: Row, after: Row) -> Mapping[str, Difference]:
    """DeepDiff costs half a millisecond a row, so it sees only unequal fields, and each set of them only once."""
    pairs = ((name, getattr(before, name), getattr(after, name)) for name in table.compared)
    unequal = tuple(pair for pair in pairs if pair[1] != pair[2])
    return _describe(unequal) if unequal else {}


@lru_cache(maxsize=65536)
def _describe(unequal: tuple[tuple[str, Any, Any], ...]) -> Mapping[str, Difference]:
    from deepdiff import DeepDiff  # Slow to import, and a quiet window never needs it.

    before = {name: _as_set(old) for name, old, _ in unequal}
    after = {name: _as_set(new) for name, _, new in unequal}
    members: dict[tuple[str, str], list[Any]] = defaultdict(list)
    # At its default threshold DeepDiff reports a much-changed mapping as one value and loses the detail.
    for kind, levels in DeepDiff(before, after, view="tree", threshold_to_diff_deeper=0).items():
        for level in levels:
            name = level.path(output_format="list")[0]
            members[name, kind].append(level.t2 if kind == "set_item_added" else level.t1)
    return {
        name: Difference(
            old, new, tuple(sorted(members[name, "set_item_added"])), tuple(sorted(members[name, "set_item_removed"]))
        )
        for name, old, new in unequal
    }


def _as_set(value: Any) -> Any:
    return set(value) if isinstance(value, tuple) else value
