"""Rows on their way from a worker to the pool: a line of JSON for each part, or for each group of parts.

All workers send their rows to one coordinator. It recognises a repeated line by its bytes, so it decodes each route
of a fabric once, and not once for each switch that has it.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, filterfalse, groupby, repeat
from types import GenericAlias
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, astuple

from snapval.state.alike import Alike, filled_in
from snapval.state.pool import Memo, Numbering, Pool, Run, Span, spans_of
from snapval.state.table import Table

_ENCODER = msgspec.json.Encoder()
LARGEST_ROW = 16 << 20
"""Bytes. Without a limit, one huge value would go on into the database and every report."""
_LARGEST_GROUP = 4096
"""Rows in a line, which keeps it far below LARGEST_ROW."""
_REMEMBERED_GROUPS = 32 << 20
"""Bytes, for each table. Unlike single rows, groups may differ on every device."""


class CompactRows(NamedTuple):
    shared: bytes = b""
    """A line for each row. If any fields are `varying`, a line for each group: its model and their values."""
    local: bytes = b""
    """A line for each stretch of those lines that have the same local part."""
    lengths: Sequence[int] = ()
    """Of those stretches."""
    varying: tuple[str, ...] = ()


def compact(table: Table[Any], rows: Collection[Any] | Alike[Any]) -> CompactRows:
    if not isinstance(rows, Alike):
        return _compact(table, rows, map(table.shared_part, rows))
    if unshared := set(rows.varying) - set(table.shared):
        raise TypeError(f"{min(unshared)} is not a shared field")
    models, values = list(rows.groups), list(rows.groups.values())
    if not all(values) or max(map(len, values), default=0) > _LARGEST_GROUP:
        pieces = list(_in_pieces(rows))
        models, values = [model for model, _ in pieces], [piece for _, piece in pieces]
    return _compact(table, models, zip(map(table.shared_part, models), values, strict=True), rows.varying)


def _in_pieces(rows: Alike[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """None is empty, or the pool would have a local part that no row has."""
    for model, values in rows.groups.items():
        yield from ((model, values[at : at + _LARGEST_GROUP]) for at in range(0, len(values), _LARGEST_GROUP))


def _compact(
    table: Table[Any], rows: Collection[Any], shared: Iterable[object], varying: tuple[str, ...] = ()
) -> CompactRows:
    if wrong_types := [kind.__name__ for kind in set(map(type, rows)) if not issubclass(kind, table.row)]:
        raise TypeError(f"a {min(wrong_types)} is not a {table.row.__name__}")
    local, lengths = [], []
    for part, stretch in groupby(rows, table.local_part):
        local.append(part)
        lengths.append(len(list(stretch)))
    return CompactRows(_ENCODER.encode_lines(shared), _ENCODER.encode_lines(local), lengths, varying)


class Intake:
    """Puts compact rows into a pool."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._shared: Memo[Table[Any], _Parts] = Memo(lambda table: _Parts(pool[table].shared, table, table.shared))
        self._local: Memo[Table[Any], _Parts] = Memo(lambda table: _Parts(pool[table].local, table, table.rest))
        self._groups: Memo[tuple[Table[Any], tuple[str, ...]], _Groups] = Memo(
            lambda key: _Groups(pool[key[0]].shared, *key)
        )

    def runs(self, table: Table[Any], rows: CompactRows) -> tuple[Run, ...]:
        """Raises msgspec.ValidationError if a value is not of its field's type, and TypeError if it is unhashable."""
        local = chain.from_iterable(map(repeat, self._local[table].numbers(rows.local), rows.lengths))
        if rows.varying:
            return self._pool[table].runs_of_spans(self._groups[table, rows.varying].spans(rows.shared), local)
        return self._pool[table].runs_of(self._shared[table].numbers(rows.shared), local)


class _Parts:
    """The number of each line that has been seen, for one part of one table."""

    def __init__(self, numbering: Numbering, table: Table[Any], fields: tuple[str, ...]) -> None:
        self._numbering, self._decode = numbering, _decoder(_part_type(table, fields)).decode
        self._known: dict[bytes, int] = {}

    def numbers(self, text: bytes) -> list[int]:
        lines, known = text.splitlines(), self._known
        with suppress(KeyError):
            return list(map(known.__getitem__, lines))
        new = _new(lines, known)
        known.update(zip(new, self._numbering.numbers(map(astuple, map(self._decode, new))), strict=True))
        return list(map(known.__getitem__, lines))


class _Groups:
    """The numbers of the shared parts in each line that has been seen."""

    def __init__(self, numbering: Numbering, table: Table[Any], varying: tuple[str, ...]) -> None:
        types = tuple(map(_types(table).__getitem__, varying))
        values = GenericAlias(list, GenericAlias(tuple, types) if types[1:] else types)
        self._decode = _decoder(GenericAlias(tuple, (_part_type(table, table.shared), values))).decode
        self._numbering, self._varying = numbering, varying
        self._known: dict[bytes, tuple[Span, ...]] = {}
        self._size = 0

    def spans(self, text: bytes) -> list[tuple[Span, ...]]:
        if self._size > _REMEMBERED_GROUPS:
            self._known, self._size = {}, 0
        lines = text.splitlines()
        for line in _new(lines, self._known):
            model, values = self._decode(line)
            self._known[line] = spans_of(self._numbering.numbers(filled_in(asdict(model), self._varying, values)))
            self._size += len(line)
        return list(map(self._known.__getitem__, lines))


def _new(lines: list[bytes], known: dict[bytes, Any]) -> list[bytes]:
    new = list(filterfalse(known.__contains__, lines))
    if max(map(len, new), default=0) > LARGEST_ROW:
        raise msgspec.ValidationError(f"it is over {LARGEST_ROW >> 20} MiB")
    return new


@cache
def _types(table: Table[Any]) -> dict[str, Any]:
    return {each.name: each.type for each in msgspec.structs.fields(table.row)}


@cache
def _part_type(table: Table[Any], fields: tuple[str, ...]) -> type[msgspec.Struct]:
    return msgspec.defstruct(table.name, [(name, _types(table)[name]) for name in fields], array_like=True)


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)
