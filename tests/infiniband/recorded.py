"""The recorded InfiniBand windows, unpacked, edited and read."""

import re
import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from snapval.collect.collector import Collector, Watcher
from snapval.collect.recording.replay import Replay
from snapval.inventory import Device, Inventory
from snapval.state import Pool
from tests.judging import Staged

WINDOWS = Path(__file__).parents[2] / "fixtures" / "windows" / "infiniband"


def host(name, **settings):
    return Device(name=name, host=f"{name}.invalid", platform="infiniband", **settings)


HOSTS = (host("gpu02"), host("sm01", discover=True, pkeys=True), host("sm02"))


class Recording:
    def __init__(self, name, folder):
        self.folder = folder
        shutil.unpack_archive(WINDOWS / f"{name}.tar.xz", folder, filter="data")

    def edit(self, pattern, old, new):
        files = [path for path in self.folder.glob(pattern) if old in path.read_text()]
        assert files, f"no {pattern} has {old!r}"
        for path in files:
            path.write_text(path.read_text().replace(old, new))
        return self

    def read(self, devices=HOSTS, sides=("pre", "post"), light=False):
        pool = Pool()
        before, after = (
            Collector(Replay(self.folder / side), pool, Watcher()).snapshot(devices, light=light) for side in sides
        )
        return Staged(before, after, Inventory(devices=tuple(devices)))


@cache
def window(name):
    with TemporaryDirectory() as scratch:
        return Recording(name, Path(scratch)).read()


def objections(result):
    """What stands in the way of a pass, as 'class: title'."""
    classes = ("unintended", "missing", "unverified")
    return [f"{finding.class_}: {finding.title}" for finding in result.findings if finding.class_ in classes]


def assert_objections(result, *patterns):
    found = objections(result)
    assert len(found) == len(patterns), found
    for pattern in patterns:
        assert any(re.match(pattern, each) for each in found), (pattern, found)
    assert (result.verdict == "pass") == (not patterns)
