"""How much output one device may send."""

import os
import resource
from contextlib import suppress
from pathlib import Path

_COPIES = 6
"""Output is copied as it is split and passed to a worker, and two devices may reach the limit at once."""
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _memory() -> int:
    """Bytes that this process may use: the least of the machine's, the container's and `ulimit`'s."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for file in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limit for limit in limits if limit > 0)


MOST_OUTPUT = min(1 << 30, _memory() // _COPIES)
"""Bytes, for all of a device's commands together. 100,000 EVPN routes are about 160 MB."""


def too_much_output() -> str:
    why = "" if MOST_OUTPUT == 1 << 30 else ", which is the most that fits in the memory available to snapval"
    return f"the device sent over {MOST_OUTPUT >> 20:,} MiB of output{why}"
