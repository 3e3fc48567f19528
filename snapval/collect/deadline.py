"""One time limit for all that is done with a device."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from snapval.platforms.commands import Unreachable

T = TypeVar("T")


class Deadline:
    """A watchdog over blocking steps.

    Socket timeouts are not enough: they restart with every byte, and name lookups, the agent and several of
    paramiko's waits have none. So each step runs on a thread of its own, which is abandoned when time is up.
    Closing the connection then lets that thread end.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def run(self, doing: str, step: Callable[[], T]) -> T:
        """Return or raise what `step` does, or raise Unreachable when time is up."""
        outcome: Future[T] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(step())
            except BaseException as error:
                outcome.set_exception(error)

        remaining = self._end - time.monotonic()
        if remaining > 0:
            threading.Thread(target=attempt, name=doing, daemon=True).start()
            wait([outcome], remaining)
        if not outcome.done():
            raise Unreachable(f"the deadline of {self._seconds:g} s (its 'timeout') passed while {doing}")
        return outcome.result()
