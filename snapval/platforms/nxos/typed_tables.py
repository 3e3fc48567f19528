"""Types for NX-OS's large tables in JSON, so that only the fields that are compared are decoded."""

from collections.abc import Iterable
from typing import Any, Literal

from msgspec import UNSET, defstruct, field

from snapval.platforms.nxos.answers import listed


def row_type(names: Iterable[str]) -> Any:
    """Equal rows have equal hashes. `msgspec.to_builtins` gives a row's fields as they were printed."""
    fields = [(name.replace("-", "_"), Any, field(name=name, default=UNSET)) for name in names]
    return defstruct("Row", fields, frozen=True, gc=False)


def holder_type(table: str, row: Any, **members: str) -> Any:
    """An object whose `table` has such rows. `members` gives the printed name of each other field. Any may be None."""
    rows = defstruct(
        table, [("rows", _one_or_many(row), field(name=f"ROW_{table}", default=()))], frozen=True, gc=False
    )
    others = ((name, Any, field(name=printed, default=None)) for name, printed in members.items())
    return defstruct(
        table, [("table", _one_or_many(rows), field(name=f"TABLE_{table}", default=None)), *others], gc=False
    )


def _one_or_many(kind: Any) -> Any:
    return kind | tuple[kind, ...] | Literal[""] | None


def typed_rows(table: Any) -> list[Any]:
    return [row for each in listed(table) for row in listed(each.rows)]
