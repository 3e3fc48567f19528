"""Worker processes, since parsing holds the interpreter and so gains nothing from threads."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any, ParamSpec, TypeVar, cast

from snapval.errors import SnapvalError

P = ParamSpec("P")
T = TypeVar("T")

MOST_PROCESSES = 8
"""Each holds one device's output and rows."""
_TRIES = 2


class Processes:
    """Started by the first call. Unlike the standard library's, loky's neither fork nor run the user's script again."""

    def __init__(self) -> None:
        self._executor: Any = None
        self._closed = False
        self._lock = threading.Lock()

    def call(self, function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """Wait for the result. The death of a worker takes all calls under way with it, so each is made once more."""
        for _ in range(_TRIES):
            executor = self._running()
            try:
                return cast(T, executor.submit(function, *arguments, **options).result())
            except BrokenExecutor:
                with self._lock:
                    if self._executor is executor:
                        self._executor = None
        raise SnapvalError("a worker process was killed, and so was the next; the machine may be out of memory")

    def close(self) -> None:
        with self._lock:
            executor, self._executor, self._closed = self._executor, None, True
        if executor:
            executor.shutdown(kill_workers=True)

    def _running(self) -> Any:
        from loky import ProcessPoolExecutor, cpu_count  # type: ignore[import-untyped]

        with self._lock:
            if self._closed:
                raise CancelledError
            if self._executor is None:
                count = min(cpu_count(), MOST_PROCESSES)
                self._executor = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(os.getpid(),))
            return self._executor


def _start_worker(parent: int) -> None:
    # Ctrl-C reaches every process of the job, and is the parent's to take.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A device is a million objects that die together, and looking among them for cycles would take a third of the time.
    gc.set_threshold(1_000_000)
    # What a plugin's parser prints must not get into a report on standard output.
    sys.stdout = sys.stderr
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot tell its workers."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
