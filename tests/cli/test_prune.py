import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("judged")


def sql(statement):
    with closing(sqlite3.connect("snapval.db")) as db, db:
        return db.execute(statement).fetchall()


def names():
    return [name for (name,) in sql("SELECT DISTINCT change FROM snapshots ORDER BY 1")]


def test_what_only_a_pruned_change_held_is_gone_from_the_file_and_the_rest_is_whole(run):
    run("pre NEW --from pre")
    rows = sql("SELECT * FROM routes WHERE snapshot = 'NEW@pre'")
    assert sql("SELECT 1 FROM bgp WHERE state != 'established'")
    size = Path("snapval.db").stat().st_size
    assert run("prune CHG1").stdout == "Deleted CHG1\n"
    assert names() == ["NEW"]
    assert Path("snapval.db").stat().st_size < size
    assert b"went down" not in Path("snapval.db").read_bytes()
    assert not sql("SELECT 1 FROM _shared WHERE table_name = 'bgp' AND data NOT LIKE '%\"established\"%'")
    assert sql("SELECT * FROM routes WHERE snapshot = 'NEW@pre'") == rows
    assert [run(f"post NEW --from {side}").exit_code for side in ("quiet", "post")] == [0, 3]


def test_age_is_that_of_the_latest_snapshot(run):
    sql("UPDATE _snapshot SET taken_at = '2020-01-01T00:00:00+00:00' WHERE number = 0")
    assert run("prune --older-than 90d").stdout == "There is nothing to delete.\n"
    sql("UPDATE _snapshot SET taken_at = '2020-01-01T00:00:00+00:00'")
    assert run("prune --older-than 90d --keep 1").stdout == "There is nothing to delete.\n"
    assert run("prune --older-than 90d --dry-run").stdout == "Would delete CHG1\n"
    assert names() == ["CHG1"]
    run("prune --older-than 90d")
    assert [sql(f"SELECT count(*) FROM {table}") for table in ("_change", "_shared", "_local", "_run")] == [[(0,)]] * 4


@pytest.mark.parametrize("arguments", ["", "CHG1 --keep 1", "CHG1 CHG2", "--older-than 90", "--keep -1"])
def test_in_any_doubt_nothing_is_deleted(run, arguments):
    assert run(f"prune {arguments}").exit_code == 2
    assert names() == ["CHG1"]
