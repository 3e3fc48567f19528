"""Receiving a program's output, within the limits on its size."""

import secrets
import time
import zlib
from bisect import bisect_left
from collections.abc import Iterator

from snapval.collect import limits
from snapval.collect.faults import Fault, NoAccess

GZIP_FOLLOWS = f"snapval-gzip-{secrets.token_hex(12)}"
"""In a program's stdout, everything after this random word is compressed."""

CHUNK = 1 << 20
MOST_STDERR = 16 << 20


class Transcript:
    """All that a program wrote, and when it arrived."""

    def __init__(self, stderr: bytes = b"") -> None:
        self.stdout = bytearray()
        self.stderr = bytearray(stderr)
        self._unpacker: zlib._Decompress | None = None
        self._arrivals: list[tuple[int, float]] = []

    def add(self, chunk: bytes) -> None:
        if self._unpacker is None:
            start = max(len(self.stdout) - len(GZIP_FOLLOWS), 0)
            self._keep(chunk)
            if (found := self.stdout.find(GZIP_FOLLOWS.encode(), start)) < 0:
                return
            chunk = bytes(self.stdout[found + len(GZIP_FOLLOWS) :])
            del self.stdout[found:]
            self._arrivals = [(min(length, found), when) for length, when in self._arrivals]
            self._unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            # A piece at a time, since a chunk can unpack to a thousand times its size.
            while not self._unpacker.eof and (piece := self._unpacker.decompress(chunk, CHUNK)):
                self._keep(piece)
                chunk = self._unpacker.unconsumed_tail
        except zlib.error:
            raise NoAccess(Fault.SHELL, "the device's gzip damaged the output") from None

    def add_stderr(self, chunk: bytes) -> None:
        self.stderr += chunk
        if len(self.stderr) > MOST_STDERR:
            raise NoAccess(Fault.FLOOD, f"the device sent over {MOST_STDERR >> 20} MiB of error messages")

    def finish(self, *, keep: bool) -> None:
        if not keep:  # Otherwise a traceback would keep it in memory.
            self.stdout = bytearray()
        limits.memory.leave(self)

    def time_at(self, length: int) -> float:
        """When stdout reached this length."""
        return self._arrivals[bisect_left(self._arrivals, (length, 0))][1]

    def _keep(self, piece: bytes) -> None:
        size = len(self.stdout) + len(piece)
        limits.check_size(size)
        limits.memory.grow(self, size)
        self.stdout += piece
        self._arrivals.append((size, time.time()))


def positions(text: bytes | bytearray, marker: bytes) -> Iterator[int]:
    """Where a random marker starts. A regular expression would have to be compiled for each, and searches slower."""
    start = 0
    while (found := text.find(marker, start)) >= 0:
        yield found
        start = found + len(marker)
