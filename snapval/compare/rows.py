"""One device's table before and after: rows are matched by key, and DeepDiff says how a pair differs."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, compress, zip_longest
from typing import Any, Generic

from snapval.state.details import DETAILS, UNDECLARED, decode_details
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
    details: Mapping[str, Difference] = field(default_factory=dict)
    """The differences in the row's `details`. A value is None where the device did not print it."""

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
    both = list(before), list(after)
    keys = _keys_of_unequal(table, both)
    for side, rows in enumerate(both if keys else ()):
        for row in compress(rows, map(keys.__contains__, map(table.key_of, rows))):
            sides[table.key_of(row)][side].append(row)
    for olds, news in sides.values():
        for old, new in zip_longest(_unmatched(table, olds, news), _unmatched(table, news, olds)):
            change = RowChange(device, old, new) if old is None or new is None else _changed(table, device, old, new)
            if old is None or new is None or change.fields or change.details:
                yield change


def _keys_of_unequal(table: Table[Row], both: tuple[list[Row], list[Row]]) -> set[Hashable]:
    """Most rows differ at most in their counters."""
    old, new = values = [list(map(table.compared_values, rows)) for rows in both]
    if old == new:
        return set()
    unequal = {each for each, _ in Counter(old).items() ^ Counter(new).items()}
    return set(map(table.key_of, compress(chain(*both), map(unequal.__contains__, chain(*values)))))


def _unmatched(table: Table[Row], rows: list[Row], others: list[Row]) -> list[Row]:
    """The rows with no equal in their compared fields. Each row can match only one other."""
    spare = list(map(table.compared_values, others))
    unmatched = []
    for row in rows:
        if (values := table.compared_values(row)) in spare:
            spare.remove(values)
        else:
            unmatched.append(row)
    return unmatched


def _changed(table: Table[Row], device: str, before: Row, after: Row) -> RowChange[Row]:
    pairs = ((name, getattr(before, name), getattr(after, name)) for name in table.compared)
    unequal = {name: (old, new) for name, old, new in pairs if old != new}
    details = changed_details(*unequal.pop(DETAILS)) if table.has_details and DETAILS in unequal else {}
    return RowChange(device, before, after, _describe(tuple(unequal.items())), details)


@lru_cache(maxsize=4096)
def changed_details(before: str | None, after: str | None) -> Mapping[str, Difference]:
    """A word that nobody declared counts only if both have it, since devices print many as history.

    A flag that is set counts also when it comes or goes, since that is how most devices print a fault.
    """
    printed = decode_details(before), decode_details(after)
    old, new = ({name.removeprefix(UNDECLARED): _hashable(value) for name, value in each.items()} for each in printed)
    telling = (name for each in printed for name, value in each.items() if name[:1] != UNDECLARED or value is True)
    names = sorted((old.keys() & new.keys()) | {name.removeprefix(UNDECLARED) for name in telling})
    pairs = ((name, (old.get(name), new.get(name))) for name in names)
    return _describe(tuple((name, pair) for name, pair in pairs if _as_set(pair[0]) != _as_set(pair[1])))


@lru_cache(maxsize=65536)
def _describe(unequal: tuple[tuple[str, tuple[Any, Any]], ...]) -> Mapping[str, Difference]:
    """DeepDiff costs half a millisecond a row, so it sees only unequal fields, and each set of them only once."""
    if not unequal:
        return {}
    from deepdiff import DeepDiff  # Slow to import, and a quiet window never needs it.

    before, after = ({name: _as_set(pair[side]) for name, pair in unequal} for side in (0, 1))
    members: dict[tuple[str, str], list[Any]] = defaultdict(list)
    # At its default threshold DeepDiff reports a much-changed mapping as one value and loses the detail.
    for kind, levels in DeepDiff(before, after, view="tree", threshold_to_diff_deeper=0).items():
        for level in levels:
            name = level.path(output_format="list")[0]
            members[name, kind].append(level.t2 if kind == "set_item_added" else level.t1)
    return {
        name: Difference(
            *pair, _in_order(members[name, "set_item_added"]), _in_order(members[name, "set_item_removed"])
        )
        for name, pair in unequal
    }


def _in_order(values: list[Any]) -> tuple[Any, ...]:
    return tuple(sorted(values, key=lambda value: (type(value).__name__, value)))


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _as_set(value: Any) -> Any:
    return set(value) if isinstance(value, tuple) else value
