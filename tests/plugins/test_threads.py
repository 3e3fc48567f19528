"""Each device is read in a thread of its own, and that thread may be the first to need its platform."""

import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import EntryPoint
from threading import Event
from types import SimpleNamespace

from snapval import platforms

PLUGIN = """
import overlap
from snapval.api import Platform

overlap.look()
PLATFORM = Platform(())
"""


def test_platforms_are_imported_one_at_a_time(tmp_path, monkeypatch):
    """Python gives up with an ImportError if two threads import modules that need each other."""
    names, inside, overlapped = ["one_os", "other_os"], [], Event()

    def look():
        inside.append(None)
        if inside[1:]:
            overlapped.set()
        overlapped.wait(0.1)
        inside.pop()

    for name in names:
        (tmp_path / f"{name}.py").write_text(PLUGIN)
        monkeypatch.setitem(platforms._registered(), name, EntryPoint(name, f"{name}:PLATFORM", "snapval.platforms"))
    monkeypatch.setitem(sys.modules, "overlap", SimpleNamespace(look=look))
    monkeypatch.syspath_prepend(tmp_path)
    with ThreadPoolExecutor(2) as executor:
        assert all(executor.map(platforms.find_platform, names))
    assert not overlapped.is_set()
