"""How the parser of a large table returns its rows without making each of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat, starmap
from typing import Any, Generic

from msgspec.structs import astuple

from snapval.state.table import Row


class Alike(Generic[Row]):
    """Rows in groups. Those of a group differ only in the `varying` fields, which must be shared ones.

        routes = Alike[Route]("prefix")
        routes.add(Route(vrf, "", "bgp", next_hops=hops), ["10.1.0.0/24", "10.2.0.0/24"])

    A group costs about as much as one row, all the way to the pool. Iterating gives the rows themselves.
    """

    def __init__(self, *varying: str) -> None:
        self.varying = varying
        self.groups: dict[Row, list[Any]] = defaultdict(list)
        """For each model row, the values of the varying field, or a tuple of values if several vary."""

    def add(self, model: Row, values: Iterable[Any]) -> None:
        """What the model has in the varying fields is ignored. Equal models make one group."""
        self.groups[model] += values

    def __len__(self) -> int:
        return sum(map(len, self.groups.values()))

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(starmap(self._rows, self.groups.items()))

    def _rows(self, model: Row, values: Sequence[Any]) -> Iterator[Row]:
        fields = dict(zip(model.__struct_fields__, astuple(model), strict=True))
        return starmap(type(model), filled_in(fields, self.varying, values))


def filled_in(model: Mapping[str, Any], varying: Sequence[str], values: Sequence[Any]) -> Iterable[tuple[Any, ...]]:
    """The model's values once for each of `values`, which takes the place of its varying ones."""
    if not values:
        return ()
    columns = dict(zip(varying, zip(*values, strict=True) if varying[1:] else [values], strict=True))
    return zip(*(columns.get(name) or repeat(value) for name, value in model.items()), strict=False)
