"""Rows on their way from a worker to the pool: a line of JSON for each part.

All workers send their rows to one coordinator. It recognises a repeated line by its bytes, so it decodes each route
of a fabric once, and not once for each switch that has it.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain, filterfalse, groupby, repeat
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
    local, lengths = [], []
    for part, stretch in groupby(rows, table.local_part):
        local.append(part)
        lengths.append(len(list(stretch)))
    shared = _ENCODER.encode_lines(map(table.shared_part, rows))
    return CompactRows(shared, _ENCODER.encode_lines(local), lengths)


class Intake:
    """Puts compact rows into a pool."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._lines = Memo(partial(_lines_of, pool))

    def runs(self, table: Table[Any], rows: CompactRows) -> tuple[Run, ...]:
        """Raises msgspec.ValidationError if a value is not of its field's type, and TypeError if it is unhashable."""
        shared, local = self._lines[table]
        stretches = map(repeat, local.numbers(rows.local), rows.lengths)
        return self._pool[table].runs_of(shared.numbers(rows.shared), chain.from_iterable(stretches))


class _Lines:
    """The number of each line that has been seen, for one part of one table."""

    def __init__(self, numbering: Numbering, decoder: msgspec.json.Decoder[Any]) -> None:
        self._numbering, self._decode = numbering, decoder.decode
        self._known: dict[bytes, int] = {}

    def numbers(self, text: bytes) -> list[int]:
        lines, known = text.splitlines(), self._known
        with suppress(KeyError):
            return list(map(known.__getitem__, lines))
        new = list(filterfalse(known.__contains__, lines))
        if max(map(len, new)) > LARGEST_ROW:
            raise msgspec.ValidationError(f"it is over {LARGEST_ROW >> 20} MiB")
        known.update(zip(new, self._numbering.numbers(map(astuple, map(self._decode, new))), strict=True))
        return list(map(known.__getitem__, lines))


def _lines_of(pool: Pool, table: Table[Any]) -> tuple[_Lines, _Lines]:
    parts = pool[table]
    return _Lines(parts.shared, _decoder(table, table.shared)), _Lines(parts.local, _decoder(table, table.rest))


@cache
def _decoder(table: Table[Any], fields: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    typed = [(each.name, each.type) for each in msgspec.structs.fields(table.row) if each.name in fields]
    return msgspec.json.Decoder(msgspec.defstruct(table.name, typed, array_like=True))
