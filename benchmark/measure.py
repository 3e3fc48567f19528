"""What a command costs, with all the processes that it starts."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

_SAMPLE_SECONDS = 0.1
_SAMPLES_PER_SEARCH = 5
"""Finding the children means reading every process of the machine."""


class WrongResult(Exception):
    """A figure means nothing unless the work was done right."""


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    memory: int = 0
    """The peak of the resident sizes added up, which counts shared pages more than once."""

    def __add__(self, later: "Cost") -> "Cost":
        return Cost(self.cpu + later.cpu, self.wall + later.wall, max(self.memory, later.memory))

    def times(self, factor: float) -> "Cost":
        return Cost(self.cpu * factor, self.wall * factor, self.memory)

    def __str__(self) -> str:
        return f"{seconds(self.wall)} wall, {seconds(self.cpu)} CPU"


def seconds(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1}f} s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{0 if size >= 1e8 else 1}f} MB"


def measure(argv: Sequence[object], folder: Path, exit_status: int = 0) -> tuple[Cost, str]:
    """The cost, and the standard output."""
    words = list(map(str, argv))
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        with subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr) as child:
            sampler = _Sampler(child.pid)
            sampler.start()
            try:
                _, status, usage = os.wait4(child.pid, 0)
                wall = time.perf_counter() - started
                child.returncode = os.waitstatus_to_exitcode(status)
            finally:
                sampler.ended.set()
                sampler.join()
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode != exit_status:
            said = (stdout.read() + stderr.read())[-3000:]
            raise WrongResult(f"{' '.join(words)[:300]} exited {child.returncode}, not {exit_status}:\n{said}")
        # The kernel's sum lacks processes that nobody waited for, and the samples lack each one's last moments.
        cpu = max(usage.ru_utime + usage.ru_stime, sum(sampler.cpu.values()))
        return Cost(cpu, wall, sampler.peak), stdout.read()


def snapval(folder: Path, *arguments: object, exit_status: int = 0, wrapper: Sequence[str] = ()) -> Cost:
    argv = [*wrapper, sys.executable, "-m", "snapval", *arguments, "--db", "snapval.db"]
    return measure(argv, folder, exit_status)[0]


class _Sampler(threading.Thread):
    def __init__(self, pid: int) -> None:
        super().__init__()
        self._root = psutil.Process(pid)
        self.ended = threading.Event()
        self.cpu: dict[int, float] = {}
        self.peak = 0

    def run(self) -> None:
        family: list[psutil.Process] = []
        for sample in count():
            if self.ended.wait(_SAMPLE_SECONDS):
                return
            if sample % _SAMPLES_PER_SEARCH == 0:
                with suppress(psutil.NoSuchProcess):
                    family = [self._root, *self._root.children(recursive=True)]
            resident = 0
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    resident += process.memory_info().rss
                    self.cpu[process.pid] = sum(process.cpu_times()[:2])
            self.peak = max(self.peak, resident)
