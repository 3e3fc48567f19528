"""How the parser of a large table returns its rows without making each of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat, starmap
from typing import Any, Generic

import msgspec
from msgspec.structs import astuple

from snapval.state.pool import Key, Value
from snapval.state.table import Row

_encode = msgspec.msgpack.Encoder().encode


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


def keys_by(work_out: Callable[[Any], Value], entries: Mapping[Key, Any]) -> dict[Value, list[Key]]:
    """The keys of decoded output, by what their entries work out to. Equal entries are worked out once.

    Entries are compared in their encoded form, which is quicker than hashing them, above all with `omit_defaults`.
    """
    groups: dict[Value, list[Key]] = {}
    met: dict[bytes, list[Key]] = {}
    for key, entry in entries.items():
        if (keys := met.get(encoded := _encode(entry))) is None:
            keys = met[encoded] = groups.setdefault(work_out(entry), [])
        keys.append(key)
    return groups


def filled_in(model: Mapping[str, Any], varying: Sequence[str], values: Sequence[Any]) -> Iterable[tuple[Any, ...]]:
    """The model's values once for each of `values`, which takes the place of its varying ones."""
    if not values:
        return ()
    columns = dict(zip(varying, zip(*values, strict=True) if varying[1:] else [values], strict=True))
    return zip(*(columns.get(name) or repeat(value) for name, value in model.items()), strict=False)
