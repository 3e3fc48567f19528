"""Worker processes, because parsing holds the GIL and gains nothing from threads.

This module imports nothing of snapval, so that a command can start them before its own imports.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

MOST_PROCESSES = 8
"""Each holds one device's output and rows."""
WORTH_PROCESSES = 48 << 20
"""Bytes from all devices together. Less than this is parsed in about the time that processes take to start."""

_KEEPING_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
"""glibc otherwise gives one device's memory back to the kernel, and the next one pays for each page again."""

_started_early: list["Processes"] = []


class Killed(Exception):
    """A call killed its process twice."""


class Processes:
    """Started by the first call. Unlike the standard library's, loky's neither fork nor run the user's script again."""

    def __init__(self) -> None:
        self._executors: dict[int, Any] = {}
        """By their number of processes."""
        self._closed = False
        self._lock = threading.Lock()
        self._alone = threading.Lock()

    def call(self, function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """Wait for the result. Raises Killed if this call kills its process.

        The death of one process ends all calls under way. Each is repeated alone, which shows the one that caused it.
        """
        call = partial(function, *arguments, **options)
        with suppress(BrokenExecutor):
            return self._run(call, MOST_PROCESSES)
        with self._alone, suppress(BrokenExecutor):
            return self._run(call, 1)
        raise Killed

    def start(self) -> None:
        """Ahead of the first call, and without waiting for them."""
        self._executor(MOST_PROCESSES).submit(int)

    def close(self) -> None:
        with self._lock:
            executors, self._executors, self._closed = self._executors, {}, True
        for executor in executors.values():
            executor.shutdown(kill_workers=True)

    def _executor(self, most: int) -> Any:
        from loky import ProcessPoolExecutor, cpu_count  # type: ignore[import-untyped]

        with self._lock:
            if self._closed:
                raise CancelledError
            if most not in self._executors:
                count = min(cpu_count(), most)
                self._executors[most] = ProcessPoolExecutor(
                    count, initializer=_start_worker, initargs=(os.getpid(),), env=_KEEPING_MEMORY
                )
            return self._executors[most]

    def _run(self, call: Callable[[], T], most: int) -> T:
        executor = self._executor(most)
        try:
            return cast(T, executor.submit(call).result())
        except BrokenExecutor:
            with self._lock:
                if self._executors.get(most) is executor:
                    del self._executors[most]
            raise


def take_processes() -> Processes:
    """The caller closes them."""
    return _started_early.pop() if _started_early else Processes()


@contextmanager
def started_early(recording: Path) -> Iterator[None]:
    """If the recording is large, workers get ready while the command does its imports and loads the baseline."""
    processes = Processes()
    try:
        with suppress(OSError):  # Whoever reads the recording reports that.
            totals = accumulate(each.stat().st_size for each in recording.glob("*/*"))
            if any(total > WORTH_PROCESSES for total in totals):
                processes.start()
                _started_early.append(processes)
        yield
    finally:
        _started_early.clear()
        processes.close()


def _start_worker(parent: int) -> None:
    # Ctrl-C reaches every process of the job, but only the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A device's rows are a million objects with no cycles. Searching them for cycles would take a third of the time.
    gc.set_threshold(1_000_000)
    # What a plugin's parser prints must not get into a report on standard output.
    sys.stdout = sys.stderr
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    import_module("snapval.collect.workers.local")


def _end_with(parent: int) -> None:
    """Exit when the parent has gone. A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
