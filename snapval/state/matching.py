"""Which rows mention a name: the filter of `snapval show --match`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter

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
        places = sorted(set(chain(*self._by_word.get(names[0].lower(), ())))) if names else range(len(self._rows))
        return [row for row in map(self._rows.__getitem__, places) if mentions(row, names[1:])]

    @cached_property
    def _by_word(self) -> dict[str, list[list[int]]]:
        """For each value that has the word, the places of its rows. Most values of a column are in many rows."""
        index, numbers = defaultdict(list), list(range(len(self._rows)))
        for field in self._rows[0].__struct_fields__ if self._rows else ():
            places = defaultdict(list)
            for place, value in zip(numbers, map(attrgetter(field), self._rows), strict=True):
                places[value].append(place)
            for value, own in places.items():
                for word in _words(value):
                    index[word].append(own)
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
