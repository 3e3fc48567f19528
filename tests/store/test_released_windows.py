"""What a build of each schema wrote with `releasing.py`: a rolling change, a waived one on InfiniBand, recordings."""

import shutil

import pytest

import snapval
from snapval.reports import FORMATS
from tests.store.releasing import RELEASED
from tests.store.sql import query, restore


@pytest.fixture(scope="module", params=sorted(path.name for path in RELEASED.glob("*.tar.xz")))
def db(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(RELEASED / request.param, folder, filter="data")
    return restore((folder / "dump.sql").read_text(), folder / "snapval.db")


def said(result):
    """A later release may find more that was wrong all along, but no other change."""
    return result.verdict, {(each.id, each.class_) for each in result.findings if each.class_ != "preexisting"}


def test_a_rolling_change_goes_on_from_its_step(db):
    stored = snapval.report("ROLL@1", db=db)
    assert (stored.verdict, [step.devices for step in stored.steps]) == ("pass", [("spine1",)])
    assert said(snapval.post("ROLL", done="spine1", replay=db.parent / "ROLL" / "post", db=db)) == said(stored)
    assert snapval.order("ROLL", db=db) == ["spine2"]


def test_a_waiver_holds_for_a_new_post(db):
    stored = snapval.report("IB@1", db=db)
    assert (stored.verdict, [waiver.reason for waiver in stored.waivers]) == ("pass", ["cable on order"])
    assert all("cable on order" in snapval.render(stored, name) for name in FORMATS)
    assert snapval.diff("IB@pre", "IB@1", db=db).verdict == "fail"
    assert said(snapval.post("IB", replay=db.parent / "IB" / "post", db=db)) == said(stored)


def test_every_row_survives_and_the_file_is_sound(db):
    for snapshot, table in (("ROLL@1", "evpn_routes"), ("IB@pre", "ib_links")):
        rows = snapval.show(snapshot, table, db=db).rows
        assert query(db, f"SELECT count(*) FROM {table} WHERE snapshot = '{snapshot}'") == [(len(rows),)] != [(0,)]
    assert (query(db, "PRAGMA integrity_check"), query(db, "PRAGMA foreign_key_check")) == ([("ok",)], [])
