"""A table of devices, as a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from snapval.errors import InputError
from snapval.inventory import netbox, values
from snapval.inventory.files import Mistake, tidy
from snapval.inventory.listing import Host, Listing, Setting, list_hosts, renamed
from snapval.inventory.platform_names import platform_name

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADINGS = 100
_COMMENT = "#"
_COMMENT_ROW = re.compile(r"#(?!N/A$|[A-Z/0]+[!?]$)")
"""`#N/A` and `#REF!` are formulas that failed, in a row that was meant to be a device."""


class _Headings(NamedTuple):
    line: int
    separator: str
    cells: list[str]


def has_headings(text: str) -> bool:
    return _headings(text) is not None


def read_csv(text: str, path: Path) -> Listing:
    if not (headings := _headings(text)):
        raise Mistake("no row has the headings 'name' and 'platform'; the first row should name the columns", 1)
    known = ["name", *values.device_readers(path.parent), "groups"]
    from_netbox = netbox.is_export([values.plain_key(cell) for cell in headings.cells])
    if from_netbox:
        known += [*netbox.ADDRESS_COLUMNS, *netbox.GROUP_COLUMNS]
    keys = _keys(headings, known, skip_unknown=from_netbox)
    _refuse_devices_above(text, headings, keys)
    rows = (row for row in _rows(text, headings) if row[1] != headings.cells)
    hosts = [_host(cells, keys, line, from_netbox) for line, cells in islice(rows, values.MOST_DEVICES + 1)]
    if from_netbox:
        return list_hosts(renamed(hosts), path, path.parent, netbox.NO_PLATFORM)
    return list_hosts(hosts, path, path.parent, "give it one in the column 'platform'")


def _headings(text: str) -> _Headings | None:
    """The first row with `name` and another key, which also shows the separator. Titles and `sep=;` lie above it."""
    others = {*values.device_readers(Path()), "groups", *netbox.ADDRESS_COLUMNS}
    for number, line in enumerate(islice(io.StringIO(text), _LINES_ABOVE_HEADINGS), start=1):
        for separator in _SEPARATORS:
            cells = _cells(line, separator)
            keys = {values.plain_key(cell) for cell in cells}
            if "name" in keys and keys & others:
                return _Headings(number, separator, cells)
    return None


def _refuse_devices_above(text: str, headings: _Headings, keys: list[str]) -> None:
    """Sorting a sheet moves its headings down. The devices above them must not be skipped as titles."""
    for number, line in enumerate(islice(io.StringIO(text), headings.line - 1), start=1):
        given = dict(zip(keys, _cells(line, headings.separator), strict=False))
        try:
            values.name(given.get("name", ""))
            platform_name(given.get("platform", ""))
        except InputError:
            continue
        raise Mistake(f"this device is above the headings, which are on line {headings.line}; move them up", number)


def _keys(headings: _Headings, known: Collection[str], *, skip_unknown: bool) -> list[str]:
    """Each column's key: empty for one with no heading, and `#` for one that holds comments."""
    keys: list[str] = []
    for cell in headings.cells:
        if skip_unknown and values.plain_key(cell) not in known:
            keys.append(_COMMENT)
            continue
        try:
            key = cell[:1] if cell[:1] in ("", _COMMENT) else values.key_among(cell, known)
        except InputError as error:
            advice = " (to keep a column of your own, start its heading with #)" if "unknown" in str(error) else ""
            raise Mistake(f"column {len(keys) + 1}: {error}{advice}", headings.line) from None
        if key in known and key in keys:
            raise Mistake(f"the column {key!r} appears twice", headings.line)
        keys.append(key)
    return keys


def _rows(text: str, headings: _Headings) -> Iterator[tuple[int, list[str]]]:
    """The rows below the headings that are neither blank nor comments, each with the line that it starts on."""
    below = islice(io.StringIO(text), headings.line, None)
    # Only a strict reader notices a quote that is never closed, which would swallow every row below it.
    reader = csv.reader(below, delimiter=headings.separator, skipinitialspace=True, strict=True)
    line = headings.line + 1
    try:
        for row in reader:
            cells = [_cell(cell) for cell in row]
            is_comment = cells and _COMMENT_ROW.match(cells[0]) and not headings.cells[0].startswith(_COMMENT)
            if any(cells) and not is_comment:
                yield line, cells
            line = headings.line + reader.line_num + 1
    except csv.Error as error:
        raise Mistake(f"not valid CSV, most likely for a quote that is not closed: {error}", line) from None


def _host(cells: list[str], keys: list[str], line: int, from_netbox: bool) -> Host:
    given = {}
    for column, (key, cell) in enumerate(zip_longest(keys, cells), start=1):
        if cell and not key:
            raise Mistake(f"column {column} has a value but no heading; quote a cell that holds the separator", line)
        if cell and key != _COMMENT:
            given[key] = cell
    try:
        groups = values.group_names(given.pop("groups", ""))
    except InputError as error:
        raise Mistake(f"groups: {error}", line) from None
    if from_netbox:
        return netbox.host(given, groups, line)
    if not (name := given.pop("name", None)):
        raise Mistake("this row has no name", line)
    if "host" in given:  # Address management tools export an address with its prefix length.
        given["host"] = re.sub(r"^([\d.]+|[\da-fA-F]*:[\da-fA-F:]+)/\d{1,3}$", r"\1", given["host"])
    return Host(name, groups, [Setting(key, text, key) for key, text in given.items()], line)


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    return [_cell(cell) for cell in row]


def _cell(text: str) -> str:
    """`="010"` and `'010` are how a spreadsheet is made to keep text as it is."""
    return tidy(re.sub(r"""^=?"(.*)"$|^'(.*?)'?$""", r"\1\2", tidy(text)))
