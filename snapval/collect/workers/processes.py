"""Worker processes, because parsing holds the GIL and gains nothing from threads."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar, cast

from snapval.platforms.commands import Unreachable

P = ParamSpec("P")
T = TypeVar("T")

MOST_PROCESSES = 8
"""Each holds one device's output and rows."""


class Processes:
    """Started by the first call. Unlike the standard library's, loky's neither fork nor run the user's script again."""

    def __init__(self) -> None:
        self._executors: dict[int, Any] = {}
        """By their number of processes."""
        self._closed = False
        self._lock = threading.Lock()
        self._alone = threading.Lock()

    def call(self, function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """Wait for the result. Raises Unreachable if this call kills its process.

        The death of one process ends all calls under way. Each is repeated alone, which shows the one that caused it.
        """
        call = partial(function, *arguments, **options)
        with suppress(BrokenExecutor):
            return self._run(call, MOST_PROCESSES)
        with self._alone, suppress(BrokenExecutor):
            return self._run(call, 1)
        raise Unreachable("the process that parsed its output was killed twice; the output may be too large for memory")

    def close(self) -> None:
        with self._lock:
            executors, self._executors, self._closed = self._executors, {}, True
        for executor in executors.values():
            executor.shutdown(kill_workers=True)

    def _run(self, call: Callable[[], T], most: int) -> T:
        from loky import ProcessPoolExecutor, cpu_count  # type: ignore[import-untyped]

        with self._lock:
            if self._closed:
                raise CancelledError
            if most not in self._executors:
                count = min(cpu_count(), most)
                self._executors[most] = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(),))
            executor = self._executors[most]
        try:
            return cast(T, executor.submit(call).result())
        except BrokenExecutor:
            with self._lock:
                if self._executors.get(most) is executor:
                    del self._executors[most]
            raise


def _start_worker(parent: int) -> None:
    # Ctrl-C reaches every process of the job, but only the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A device's rows are a million objects with no cycles. Searching them for cycles would take a third of the time.
    gc.set_threshold(1_000_000)
    # What a plugin's parser prints must not get into a report on standard output.
    sys.stdout = sys.stderr
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """Exit when the parent has gone. A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
