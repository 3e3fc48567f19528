from dataclasses import dataclass

import pytest

import snapval
from snapval.judgement import Judgement
from snapval.state import Pool, Snapshot
from snapval.store import Change, Store
from tests.windows import unpack


@dataclass(frozen=True)
class Baseline:
    change: Change
    snapshot: Snapshot
    judgement: Judgement

    def store_in(self, path, *, replace=False):
        with Store.open(path, create=True) as store:
            store.add_baseline(self.change, self.snapshot, self.judgement, replace=replace)
        return path


@pytest.fixture(scope="session")
def window(tmp_path_factory):
    return unpack("uplink_down", tmp_path_factory.mktemp("window"))


@pytest.fixture(scope="session")
def judged(window):
    """A database with the change CHG1: a baseline, a failed post and a waiver. Tests only read it."""
    db = window / "judged.db"
    snapval.pre("CHG1", inventory=window / "inventory.yaml", replay=window / "pre", db=db)
    (finding,) = snapval.post("CHG1", replay=window / "post", db=db).of_class(snapval.FindingClass.UNINTENDED)
    snapval.accept("CHG1", finding.id, reason="bad optic", by="noc", db=db)
    return db


@pytest.fixture(scope="session")
def baseline(judged):
    with Store.open(judged) as store:
        return Baseline(store.change("CHG1"), store.snapshot("CHG1", 0, Pool()), store.judgement("CHG1", 0))


@pytest.fixture
def db(tmp_path):
    return tmp_path / "snapval.db"
