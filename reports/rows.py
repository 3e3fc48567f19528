"""Rows of a table as aligned text, JSON or CSV, for `show`, `list` and `parse`."""

import csv
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from shutil import get_terminal_size
from textwrap import fill
from types import SimpleNamespace
from typing import TextIO

from snapval.errors import InputError
from snapval.reports.text import encodable, plain
from snapval.rows import Rows

Row = Mapping[str, object]

_FORMULA_STARTS = ("=", "+", "-", "@")
_PIECES_AT_ONCE = 256


def write_rows(rows: Rows, format: str, file: TextIO) -> None:
    """Write the rows as "table", "json" or "csv", as they come."""
    formats = {"table": _as_table, "json": _as_json, "csv": _as_csv}
    if format not in formats:
        raise InputError(f"unknown format '{format}'; the formats are {', '.join(formats)}")
    pieces = formats[format](rows)
    while text := "".join(islice(pieces, _PIECES_AT_ONCE)):
        file.write(encodable(text, file.encoding))


def write_catalogue(rows: Sequence[Row], file: TextIO) -> None:
    """The checks, whose descriptions are too long for the columns of a table."""
    margin = max(len(str(row["check"])) for row in rows) + 2
    width = max(get_terminal_size().columns if file.isatty() else 120, margin + 30)
    for row in rows:
        settings = f" Settings: {row['settings']}." if row["settings"] else ""
        text = plain(f"{row['reports']}{settings} ({row['in']})")
        lines = fill(text, width, initial_indent=plain(str(row["check"])).ljust(margin), subsequent_indent=" " * margin)
        file.write(encodable(lines, file.encoding) + "\n")


def _as_table(rows: Rows) -> Iterator[str]:
    # Padded here because rich's tables are slow with many rows, and fold or cut what does not fit.
    headings = list(map(plain, rows.columns))
    seen = [{_width(heading)} for heading in headings]
    for _ in rows.cells([partial(_measure, each) for each in seen], sample=True):
        pass  # Making the cells has measured them.
    widths = list(map(max, seen))
    lines = chain([list(map(_padded, widths, headings))], rows.cells([partial(_padded, each) for each in widths]))
    return map("{}\n".format, map(str.rstrip, map("  ".join, lines)))


def _measure(widths: set[int], value: object) -> None:
    widths.add(_width(_table_cell(value)))


def _padded(width: int, value: object) -> str:
    text = _table_cell(value)
    return text + " " * (width - _width(text))


def _table_cell(value: object) -> str:
    return plain(_cell(value)) or "-"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _as_json(rows: Rows) -> Iterator[str]:
    """One row a line."""
    members = rows.cells([partial(_member, json.dumps(column)) for column in rows.columns])
    lines = map(", ".join, members)
    if (first := next(lines, None)) is None:
        return iter(["[]\n"])
    return chain([f"[\n  {{{first}}}"], map(",\n  {%s}".__mod__, lines), ["\n]\n"])


def _member(name: str, value: object) -> str:
    return f"{name}: {json.dumps(value)}"


def _as_csv(rows: Rows) -> Iterator[str]:
    # Each cell is quoted by itself, since most are written many times. `writerow` returns what `write` does.
    line_of = csv.writer(SimpleNamespace(write=str), lineterminator="").writerow
    empty = "" if rows.columns[1:] else '""'  # A blank line would be no row.

    def quoted(value: object) -> str:
        text = _csv_cell(value)
        return str(line_of([text]) if text else empty)

    lines = chain([list(map(quoted, rows.columns))], rows.cells([quoted] * len(rows.columns)))
    return map("{}\n".format, map(",".join, lines))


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
