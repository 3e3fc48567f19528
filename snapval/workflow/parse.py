"""The rows in a file of saved output."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from snapval.collect.device import read_table
from snapval.errors import InputError, did_you_mean
from snapval.platforms.commands import NOT_FOUND, Command, Output
from snapval.platforms.platform import Outputs
from snapval.plugins import extended_platform
from snapval.rows import Rows
from snapval.state import Status, Table
from snapval.words import natural
from snapval.workflow.common import PathLike, Paths
from snapval.workflow.inventories import read_settings

_HEXADECIMAL = ("mac", "esi", "segment", "guid")
"""Fields of a fixed width, which sort rightly as text."""


def parse(platform: str, table: str, file: PathLike, *, settings: PathLike | None = None, checks: Paths = ()) -> Rows:
    """The rows in saved output of a table's main command."""
    declared = extended_platform(platform, read_settings(settings, checks).folders)
    readers = {reader.table.name: reader for reader in declared.readers}
    if (reader := readers.get(table)) is None:
        hint = did_you_mean(table, readers) or f"; it has {', '.join(sorted(readers))}"
        raise InputError(f"platform {platform} has no table '{table}'{hint}")
    try:
        saved = _Saved(reader.commands[0], Path(file).read_text(encoding="utf-8-sig", errors="replace").encode())
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    read = read_table(reader, Outputs(saved, declared))
    # The saved command always has an answer, so only another command can be missing.
    if helper := read.reason.partition("the device does not have ")[2]:
        raise InputError(f"{file}: this output has no {table} by itself, and only {helper} can confirm that")
    if read.status is not Status.COLLECTED:
        raise InputError(f"{file}: {read.reason}")
    return Rows.of(reader.table.fields, msgspec.json.decode(msgspec.json.encode(_in_order(reader.table, read.rows))))


def _in_order(table: Table[Any], rows: list[Any]) -> list[Any]:
    """By key, since a parser may group its rows. The order of a configuration or of rules is part of their meaning."""
    if "line" in table.key or "position" in table.fields:
        return rows
    naturally = cache(natural)
    places = [(name, str if name in _HEXADECIMAL else naturally) for name in table.key]
    return sorted(
        rows, key=lambda row: (*(place(str(getattr(row, name))) for name, place in places), msgspec.json.encode(row))
    )


@dataclass(frozen=True)
class _Saved:
    """A session that answers one command with saved output."""

    command: Command
    stdout: bytes

    def run(self, commands: Sequence[Command]) -> list[Output]:
        return [
            Output(self.stdout) if each == self.command else Output(b"", exit_status=NOT_FOUND) for each in commands
        ]
