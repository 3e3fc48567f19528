"""How much output one device, and all devices together, may send."""

import os
import resource
import threading
from contextlib import suppress
from pathlib import Path

from snapval.collect.faults import Fault, NoAccess

_COPIES = 6
"""Output is copied as it is split and passed to a worker, and two devices may reach the limit at once."""
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _available_memory() -> int:
    """Bytes that this process may use: the least of the machine's, the container's and `ulimit`'s."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limit for limit in limits if limit > 0)


MOST_OUTPUT = min(1 << 30, _available_memory() // _COPIES)
"""Bytes, for all of a device's commands together. 100,000 EVPN routes are about 160 MB."""
SMALL = 8 << 20
"""Output up to this size never waits for memory."""
LONGEST_REASON = 1000
"""Characters of an error message, which may quote the output."""


def check_size(size: int) -> None:
    if size > MOST_OUTPUT:
        why = "" if MOST_OUTPUT == 1 << 30 else ", which is the most that fits in the memory available to snapval"
        raise NoAccess(Fault.FLOOD, f"the device sent over {MOST_OUTPUT >> 20:,} MiB of output{why}")


class SharedMemory:
    """The memory for all output that is being received.

    When it is full, one transfer may continue up to its own limit while the others wait.
    So any number of flooding devices use about twice MOST_OUTPUT.
    """

    def __init__(self) -> None:
        self._held: dict[object, int] = {}
        self._favoured: object = None
        self._changed = threading.Condition()

    def grow(self, holder: object, size: int) -> None:
        if size <= SMALL:
            return
        with self._changed:
            self._held[holder] = size
            while sum(self._held.values()) > MOST_OUTPUT and self._favoured not in (None, holder):
                self._changed.wait()
            if sum(self._held.values()) > MOST_OUTPUT:
                self._favoured = holder

    def leave(self, holder: object) -> None:
        with self._changed:
            self._held.pop(holder, None)
            if self._favoured is holder:
                self._favoured = None
            self._changed.notify_all()


memory = SharedMemory()
