"""Rows of a table as aligned text, JSON or CSV, for `show`, `list` and `parse`."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from shutil import get_terminal_size
from textwrap import fill
from typing import TextIO

from rich.cells import cell_len

from snapval.errors import InputError
from snapval.reports.text import encodable, plain

Row = Mapping[str, object]

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_rows(rows: Iterable[Row], columns: Sequence[str], format: str, file: TextIO) -> None:
    """Write the named columns of each row as "table", "json" or "csv". A column that a row lacks is empty."""
    writers = {"table": _write_table, "json": _write_json, "csv": _write_csv}
    if format not in writers:
        raise InputError(f"unknown format '{format}'; the formats are {', '.join(writers)}")
    writers[format](rows, columns, file)


def write_catalogue(rows: Sequence[Row], file: TextIO) -> None:
    """The checks, whose descriptions are too long for the columns of a table."""
    margin = max(len(str(row["check"])) for row in rows) + 2
    width = max(get_terminal_size().columns if file.isatty() else 120, margin + 30)
    for row in rows:
        settings = f" Settings: {row['settings']}." if row["settings"] else ""
        text = plain(f"{row['reports']}{settings} ({row['in']})")
        lines = fill(text, width, initial_indent=plain(str(row["check"])).ljust(margin), subsequent_indent=" " * margin)
        file.write(encodable(lines, file.encoding) + "\n")


def _write_table(rows: Iterable[Row], columns: Sequence[str], file: TextIO) -> None:
    # Padded here because rich's tables are slow with many rows, and fold or cut what does not fit.
    lines = [[plain(column) for column in columns]]
    lines += [[plain(_cell(row.get(column))) or "-" for column in columns] for row in rows]
    widths = [max(map(_width, cells)) for cells in zip(*lines, strict=True)]
    for cells in lines:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True))
        file.write(encodable("  ".join(padded).rstrip(), file.encoding) + "\n")


def _write_json(rows: Iterable[Row], columns: Sequence[str], file: TextIO) -> None:
    """One row a line, written as it comes."""
    started = False
    for row in rows:
        file.write((",\n  " if started else "[\n  ") + json.dumps({column: row.get(column) for column in columns}))
        started = True
    file.write("\n]\n" if started else "[]\n")


def _write_csv(rows: Iterable[Row], columns: Sequence[str], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    writer.writerows([encodable(_csv_cell(row.get(column)), file.encoding) for column in columns] for row in rows)


def _csv_cell(value: object) -> str:
    """A leading apostrophe stops a spreadsheet from running text as a formula. Numbers stay numbers."""
    text = plain(_cell(value))
    if not isinstance(value, int | float) and text.lstrip().startswith(_FORMULA_STARTS):
        return "'" + text
    return text


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | tuple):
        return ", ".join(map(_nested_cell, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}={_nested_cell(item)}" for key, item in value.items())
    return str(value)


def _nested_cell(value: object) -> str:
    return f"({_cell(value)})" if isinstance(value, list | tuple | dict) else _cell(value)


def _width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)
