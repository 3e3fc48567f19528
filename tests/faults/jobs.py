"""Each kind of work that writes, and what may be found after it was cut short."""

import json
import shutil
import sqlite3
from contextlib import chdir, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlite_utils import Migrations

from snapval.collect import device
from snapval.collect.recording.replay import Replay
from snapval.inventory import Device
from snapval.store import database, schema
from tests.cli.conftest import invoke
from tests.faults.children import run
from tests.windows import unpack

DEVICES = ("leaf1", "spine1")
DB = "snapval.db"


def be_a_later_release():
    later = Migrations("snapval")
    later._migrations = list(schema.migrations._migrations)

    @later(name="999_later")
    def _rewrite(db):
        db.execute("CREATE TABLE _later AS SELECT * FROM _shared")
        db.execute("UPDATE _shared SET data = data || ' '")
        db.execute("CREATE INDEX _later_data ON _later (data)")

    database.migrations = later


@dataclass(frozen=True)
class Job:
    line: str
    start: str = "used"
    """The folder that it starts from."""
    prepare: tuple = ()


JOBS = {
    "first pre": Job("pre A --from ../pre -i ../inventory.yaml", start="empty"),
    "pre": Job("pre C --from ../moved -i ../inventory.yaml"),
    "pre --replace": Job("pre A --replace --from ../moved -i ../inventory.yaml"),
    "pre --retry": Job("pre B --retry --from ../moved -i ../inventory.yaml"),
    "post": Job("post A --from ../moved --json -"),
    "prune": Job("prune A"),
    "migration": Job("list", prepare=(be_a_later_release,)),
    "--record": Job("pre --dry-run --from ../post -i ../inventory.yaml --record recording"),
    "report": Job("report A --html report.html --json report.json"),
}


def stage(root):
    """`used` has a change A with a post, a baseline B that lacks spine1, a recording and two reports."""
    unpack("uplink_down", root)
    shutil.copytree(unpack("cable_moved", root / "other") / "post", root / "moved")
    shutil.copytree(root / "pre" / "leaf1", root / "gap" / "leaf1")
    devices = {name: {"host": f"{name}.invalid", "platform": "frr"} for name in DEVICES}
    (root / "inventory.yaml").write_text(json.dumps({"devices": devices}))
    for name in ("empty", "used"):
        (root / name).mkdir()
    with chdir(root / "used"):
        assert invoke("pre A --from ../pre -i ../inventory.yaml --record recording").exit_code == 0
        assert invoke("pre B --from ../gap -i ../inventory.yaml").exit_code == 4
        assert invoke("post A --from ../post --html report.html").exit_code == 3
        assert invoke("report A@pre --html report.html --json report.json").exit_code == 0
    return root


class Trial:
    """A job, with what there is before it and after a run that nothing disturbs."""

    def __init__(self, job, root):
        self.job, self._root, self._copies = job, root, []
        self.before = found_in(root / job.start)
        self.code = self.run(folder := self.fresh()).code
        self.after = found_in(folder)
        assert self.after != self.before

    def fresh(self):
        self._copies.append(TemporaryDirectory(dir=self._root))
        return shutil.copytree(self._root / self.job.start, Path(self._copies[-1].name), dirs_exist_ok=True)

    def run(self, folder, *prepare):
        return run(self.job.line, folder, *self.job.prepare, *prepare)

    def assert_recovers(self, folder):
        """Nothing is half done, and running the job again completes it."""
        left = found_in(folder)
        for part in ("database", "report.html", "report.json"):
            assert left[part] in (self.before[part], self.after[part]), part
        assert any(all(left[name] in (None, whole[name]) for name in DEVICES) for whole in (self.before, self.after)), (
            "a recording that is partial, or a mixture of two, would be replayed"
        )
        if left != self.after:
            again = self.run(folder)
            assert (again.code, found_in(folder) == self.after) == (self.code, True), again.stderr


def found_in(folder):
    reports = {name: path.read_bytes() for name in ("report.html", "report.json") if (path := folder / name).exists()}
    recorded = {name: _replayed(folder / "recording", name) for name in DEVICES}
    return {"database": _contents(folder), "report.html": None, "report.json": None, **reports, **recorded}


def _replayed(recording, name):
    read = device.read_device(Device(name=name, host=name, platform="frr"), device.Job(Replay(recording)))
    return None if read.unreachable else [(each.status, each.rows) for each in read.tables]


def _contents(folder):
    """All but times of day. From a copy, so that it is left to snapval to recover from a journal."""
    with TemporaryDirectory() as scratch:
        for path in folder.glob(f"{DB}*"):
            shutil.copy(path, scratch)
        with closing(sqlite3.connect(Path(scratch, DB))) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("PRAGMA foreign_key_check").fetchall() == []
            names = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'view'")]
            views = {
                name: sorted(map(repr, db.execute(f"SELECT * FROM {name}"))) for name in names if name != "snapshots"
            }
            later = db.execute("SELECT name FROM sqlite_master WHERE name LIKE '_later%'").fetchall()
            return views, later
