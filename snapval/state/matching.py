"""Which rows mention a name: the filter of `snapval show --match`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import astuple


def mentions(row: Struct | tuple[object, ...], names: Iterable[str]) -> bool:
    """Whether each name is a whole value of the row, or a whole word of one. So `swp1` is not in `swp10`."""
    wanted = {name.lower() for name in names}
    return not wanted or wanted.issubset(_words(row))


class RowIndex:
    """For asking the same rows about many names."""

    def __init__(self, rows: Iterable[Struct]) -> None:
        self._rows = list(rows)

    def mentioning(self, names: Sequence[str]) -> list[Struct]:
        rows = self._by_word.get(names[0].lower(), []) if names else self._rows
        return [row for row in rows if mentions(row, names[1:])]

    @cached_property
    def _by_word(self) -> dict[str, list[Struct]]:
        index = defaultdict(list)
        for row in self._rows:
            for word in set(_words(row)):
                index[word].append(row)
        return index


def _words(value: object) -> Iterator[str]:
    if isinstance(value, Struct):
        value = astuple(value)
    if isinstance(value, tuple | list):
        for each in value:
            yield from _words(each)
    elif value is not None:
        yield (text := str(value).lower())
        yield from text.split()
