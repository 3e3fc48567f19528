"""snapval in a process of its own, which is signalled at a chosen moment or runs out of disk.

The process is forked from the test's, so that a run costs no imports.
"""

import ctypes
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import traceback
from dataclasses import dataclass
from itertools import count
from tempfile import TemporaryFile

from snapval.cli import main

_CLONE_NEWNS = 0x20000
_STEPS_PER_MOMENT = 300
PAGE = 4096


@dataclass(frozen=True)
class Ended:
    code: int
    """Negative for a signal."""
    stdout: str
    stderr: str


class Child:
    """Runs a command line in a folder. `prepare` is called in the child first, and `finish` last."""

    def __init__(self, line, folder, *prepare, finish=None):
        self._streams = [TemporaryFile("w+"), TemporaryFile("w+")]  # noqa: SIM115
        self.pid = os.fork()
        if self.pid:
            return
        code = 99
        try:
            sys.stdout, sys.stderr = self._streams
            sys.argv = ["snapval", *shlex.split(line)]
            signal.signal(signal.SIGINT, signal.default_int_handler)
            os.chdir(folder)
            for step in prepare:
                step()
            main()
        except SystemExit as stop:
            code = stop.code
            if finish:
                finish()
        except BaseException:
            traceback.print_exc()
        finally:
            for stream in self._streams:
                stream.flush()
            os._exit(code)

    def wait(self):
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        said = []
        for stream in self._streams:
            with stream:
                stream.seek(0)
                said.append(stream.read())
        return Ended(code, *said)


def run(line, folder, *prepare, finish=None):
    return Child(line, folder, *prepare, finish=finish).wait()


def at_each_moment(act, *, inside_statements=True):
    """A step that has `act(number, kind)` called whenever snapval is about to change a file or is writing to SQLite.

    The kind is `file` or `transaction`. SQLite is given a tiny cache, so that it writes to the file in the middle of
    a transaction, as it does for a large fabric.
    """
    numbers = count()

    def on_event(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.remove", "os.rename", "os.mkdir")) and "__pycache__" not in str(arguments[0]):
            act(next(numbers), "file")

    class Watched(sqlite3.Connection):
        writing = False

        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            if inside_statements:
                self.set_progress_handler(self.moment, _STEPS_PER_MOMENT)

        def execute(self, sql, *parameters):
            if self.writing and not self.in_transaction:
                self.writing = False
            if sql.upper().startswith(("BEGIN IMMEDIATE", "VACUUM")):
                super().execute("PRAGMA cache_size = 1")
                self.writing = True
            else:
                self.moment()
            return super().execute(sql, *parameters)

        def moment(self):
            if self.writing:
                act(next(numbers), "transaction")

    def install():
        connect = sqlite3.connect
        sqlite3.connect = lambda name, **options: connect(
            name, **options, factory=Watched if str(name).endswith(".db") else sqlite3.Connection
        )
        sys.addaudithook(on_event)

    return install


def run_with_room(line, folder, room, *prepare):
    """In a private copy of the folder, on a tmpfs with so many bytes free. What is left there is copied back."""
    disk = folder.with_name(f"{folder.name}-disk")
    disk.mkdir()

    def move_to_small_disk():
        if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNS):
            raise OSError(ctypes.get_errno(), "unshare")
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], check=True)
        shutil.copytree(folder, disk, symlinks=True, dirs_exist_ok=True)
        (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
        os.chdir(disk)

    def copy_back():
        shutil.rmtree(folder)
        shutil.copytree(disk, folder, symlinks=True, ignore=shutil.ignore_patterns("filler"))

    return run(line, folder, move_to_small_disk, *prepare, finish=copy_back)
