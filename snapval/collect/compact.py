"""Rows on their way from a worker to the pool: a line of JSON for each part.

All workers send their rows to one coordinator. It recognises a repeated line by its bytes, so it decodes each route
of a fabric once, and not once for each switch that has it.
"""

from collections.abc import Sequence
from functools import cache
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import astuple

from snapval.state.pool import Memo, Numbering, Pool, Run
from snapval.state.table import Table

_ENCODER = msgspec.json.Encoder()
LARGEST_ROW = 16 << 20
"""Bytes. Without a limit, one huge value would go on into the database and every report."""


class CompactRows(NamedTuple):
    shared: bytes = b""
    local: bytes = b""
    """A line for each stretch of rows that have the same local part."""
    lengths: Sequence[int] = ()
    """Of those stretches."""


def compact(table: Table[Any], rows: Sequence[Any]) -> CompactRows:
    if wrong_types := [kind.__name__ for kind in set(map(type, rows)) if not issubclass(kind, table.row)]:
        raise TypeError(f"a {min(wrong_types)} is not a {table.row.__name__}")
    width, values = len(table.shared), list(map(table.stored_values, rows))
    local, lengths = [], []
    for part, stretch in groupby(map(itemgetter(slice(width, None)), values)):
        local.append(part)
        lengths.append(len(list(stretch)))
    shared = _ENCODER.encode_lines(map(itemgetter(slice(width)), values))
    return CompactRows(shared, _ENCODER.encode_lines(local), lengths)


class Intake:
    """Puts compact rows into a pool."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._numbers = Memo(self._numbers_of)

    def runs(self, table: Table[Any], rows: CompactRows) -> tuple[Run, ...]:
        """Raises msgspec.ValidationError if a value is not of its field's type, and TypeError if it is unhashable."""
        shared, local = self._numbers[table]
        stretches = map(repeat, map(local.__getitem__, rows.local.splitlines()), rows.lengths)
        numbers = map(shared.__getitem__, rows.shared.splitlines())
        return self._pool[table].runs_of(numbers, chain.from_iterable(stretches))

    def _numbers_of(self, table: Table[Any]) -> tuple[Memo[bytes, int], Memo[bytes, int]]:
        pool = self._pool[table]
        return _by_line(pool.shared, table, table.shared), _by_line(pool.local, table, table.rest)


def _by_line(numbering: Numbering, table: Table[Any], fields: tuple[str, ...]) -> Memo[bytes, int]:
    decode = _decoder(table, fields).decode

    def number(line: bytes) -> int:
        if len(line) > LARGEST_ROW:
            raise msgspec.ValidationError(f"it is over {LARGEST_ROW >> 20} MiB")
        return numbering.number(astuple(decode(line)))

    return Memo(number)


@cache
def _decoder(table: Table[Any], fields: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    typed = [(each.name, each.type) for each in msgspec.structs.fields(table.row) if each.name in fields]
    return msgspec.json.Decoder(msgspec.defstruct(table.name, typed, array_like=True))
