"""`show` makes each cell once for all the rows that share it, and must give what it would give row by row."""

import io
import pickle
import shutil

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


def test_a_reader_that_stops_halfway_needs_the_database_no_more(judged, db):
    wanted = snapval.show("CHG1@1", "routes", db=judged).rows
    rows = iter(snapval.show("CHG1@1", "routes", db=shutil.copy(judged, db)))
    first = next(rows)
    snapval.prune("CHG1", db=db)
    assert [first, *rows] == wanted


def test_it_prints_and_pickles_as_plain_rows(judged):
    shown = snapval.show("CHG1@1", "system", db=judged)
    assert repr(shown.rows) in repr(shown)
    assert pickle.loads(pickled := pickle.dumps(shown)) == shown
    assert b"snapval.state" not in pickled
