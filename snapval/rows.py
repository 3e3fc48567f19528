"""Rows for people and scripts, as `show`, `list`, `checks` and `parse` give them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol, Self, TypeVar

import msgspec

from snapval.garbage import without_collecting

Cell = TypeVar("Cell")


class Cells(Protocol):
    """Rows that are made when they are asked for, so that millions need not be in memory at once."""

    def __call__(self, makers: Sequence[Callable[[Any], Cell]], *, sample: bool = False) -> Iterable[Sequence[Cell]]:
        """Each row, with each value turned into a cell by its column's maker. Rows may share a cell.

        With `sample`, rows that have no new value may be left out.
        """


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Iterating gives the same dictionaries as `rows`, one at a time, without keeping them."""

    columns: Sequence[str]
    cells: Cells
    unread: Sequence[str] = ()
    """For each device whose rows are missing, the reason."""

    @classmethod
    def of(cls, columns: Sequence[str], rows: Sequence[Mapping[str, Any]], unread: Sequence[str] = ()) -> Self:
        return cls(columns, partial(_cells_of, columns, rows), unread)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        with without_collecting():
            return list(self)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        # Each cell is a member of a JSON object. Decoding each row anew means that no two rows share a list.
        members = self.cells([partial(_member, column) for column in self.columns])
        return map(msgspec.json.decode, map(b"{%b}".__mod__, map(b",".join, members)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows) and self._contents() == other._contents()

    def __repr__(self) -> str:
        return "Rows(columns={!r}, rows={!r}, unread={!r})".format(*self._contents())

    def __reduce__(self) -> tuple[object, ...]:
        """A copy or a pickle holds plain rows, so another process needs no plugin to read it."""
        return self.of, self._contents()

    def _contents(self) -> tuple[object, ...]:
        return tuple(self.columns), self.rows, tuple(self.unread)


def _member(column: str, value: object) -> bytes:
    return msgspec.json.encode({column: value})[1:-1]


def _cells_of(
    columns: Sequence[str],
    rows: Sequence[Mapping[str, Any]],
    makers: Sequence[Callable[[Any], Cell]],
    *,
    sample: bool = False,
) -> Iterator[list[Cell]]:
    return ([make(row.get(column)) for column, make in zip(columns, makers, strict=True)] for row in rows)
