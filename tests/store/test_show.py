"""`show` makes each cell once for all the rows that share it, and must give what it would give row by row."""

import io

import msgspec
import pytest

import snapval
from snapval.reports.rows import write_rows
from snapval.state import TABLES
from snapval.state.matching import mentions


def written(rows, format):
    write_rows(rows, format, file := io.StringIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("table", "match"),
    [("routes", ()), ("routes", ("swp51", "default")), ("evpn_routes", ("5",)), ("config", ()), ("bgp", ("SWP51",))],
)
def test_it_gives_the_rows_one_by_one_would(judged, baseline, table, match):
    held = [(device, row) for device, row in baseline.snapshot.all_rows(TABLES[table]) if mentions(row, match)]
    wanted = [{"device": device, **msgspec.json.decode(msgspec.json.encode(row))} for device, row in held]
    shown = snapval.show("CHG1@pre", table, match=match, db=judged)
    assert wanted
    assert shown.rows == list(shown) == sorted(wanted, key=lambda row: row["device"])
    for format in ("table", "json", "csv"):
        assert written(shown, format) == written(snapval.Rows.of(shown.columns, shown.rows), format)


def test_a_script_may_edit_one_row(judged):
    hops = [row["next_hops"] for row in snapval.show("CHG1@pre", "routes", db=judged).rows]
    assert len(set(map(id, hops))) == len(hops)
