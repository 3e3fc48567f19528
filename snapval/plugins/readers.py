"""Checking a plugin's readers when it is loaded, so that a mistake is reported once and not for every device."""

from typing import Any

from msgspec import inspect

from snapval.platforms.commands import Command
from snapval.platforms.platform import Reader
from snapval.state import BUILT_IN, Table

_UNHASHABLE = (inspect.ListType, inspect.DictType, inspect.SetType)


def refuse_unsound(readers: Any, whose: str) -> None:
    if not is_several(readers, Reader):
        raise TypeError(f"{whose} must be a list of Readers")
    for reader in readers:
        if not isinstance(reader.table, Table):
            raise TypeError(f"a Reader begins with a Table, not {reader.table!r}")
        name = reader.table.name
        if not reader.commands or not is_several(reader.commands, Command):
            raise TypeError(f"the reader of {name} needs a tuple of Commands, as in (Command('uname -r'),)")
        for field in () if name in BUILT_IN else _fields(reader.table):
            options = field.type.types if isinstance(field.type, inspect.UnionType) else [field.type]
            if any(isinstance(each, _UNHASHABLE) for each in options):
                raise TypeError(f"the field {field.name} of {name} is a list, dictionary or set; make it a tuple")


def is_several(value: Any, kind: type) -> bool:
    return isinstance(value, tuple | list) and all(isinstance(each, kind) for each in value)


def _fields(table: Table[Any]) -> tuple[inspect.Field, ...]:
    row = inspect.type_info(table.row)
    return row.fields if isinstance(row, inspect.StructType) else ()
