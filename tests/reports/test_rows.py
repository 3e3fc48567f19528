import csv
import io
import itertools
import json

import pytest

from snapval.reports.rows import write_rows
from snapval.rows import Rows

COLUMNS = ["name", "mtu", "up", "hops"]
ROWS = [
    {"name": "swp1", "mtu": 9216, "up": True, "hops": [{"via": "10.0.0.1", "weight": 1}, "swp2"]},
    {"name": "東京\x1b", "mtu": None, "up": False, "hops": []},
]


def written(rows, columns, format):
    file = io.StringIO()
    write_rows(Rows.of(columns, rows), format, file)
    return file.getvalue()


def test_a_table_is_aligned_and_harmless():
    assert written(ROWS, COLUMNS, "table").splitlines() == [
        "name      mtu   up     hops",
        "swp1      9216  true   (via=10.0.0.1, weight=1), swp2",
        "東京\\x1b  -     false  -",
    ]


def test_a_table_never_cuts_a_value():
    assert written([{"line": "x" * 5000}], ["line"], "table") == f"line\n{'x' * 5000}\n"


@pytest.mark.parametrize("rows", [ROWS, []])
def test_json_is_a_list_of_the_rows(rows):
    assert json.loads(written(rows, COLUMNS, "json")) == rows


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-A1", "'-A1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1", "' =1"),
        (["=1", "2"], "'=1, 2"),
        ('a,"b"\n=1', 'a,"b" =1'),
        (-1, "-1"),
    ],
)
def test_csv_holds_no_formula(value, cell):
    assert list(csv.reader(io.StringIO(written([{"x": value}], ["x"], "csv")))) == [["x"], [cell]]


def test_rows_are_written_as_they_come():
    class Full(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    def endless(makers, sample=False):
        return [] if sample else itertools.repeat([make("a") for make in makers])

    for format in ("table", "json", "csv"):
        with pytest.raises(BrokenPipeError):
            write_rows(Rows(["x"], endless), format, Full())


def test_a_lone_empty_cell_is_still_a_row():
    assert written([{"x": None}], ["x"], "csv") == 'x\n""\n'
