"""What a program on a device writes, kept within bounds whatever the device sends."""

import secrets
import threading
import time
import zlib
from bisect import bisect_left

from snapval.collect import limits
from snapval.collect.faults import Fault, NoAccess

GZIP_FOLLOWS = f"snapval-gzip-{secrets.token_hex(12)}"
"""In a program's stdout, all that comes after this word is compressed. No data can guess it."""

CHUNK = 1 << 20
MOST_STDERR = 16 << 20
SMALL = 8 << 20
"""No output waits for room to grow this far."""


class Room:
    """The memory that all outputs under way share.

    When it is full, one of them may go on to its own limit and the others wait, which holds back their devices.
    So however many devices flood, they take twice MOST_OUTPUT and a little.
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
            while sum(self._held.values()) > limits.MOST_OUTPUT and self._favoured not in (None, holder):
                self._changed.wait()
            if sum(self._held.values()) > limits.MOST_OUTPUT:
                self._favoured = holder

    def leave(self, holder: object) -> None:
        with self._changed:
            self._held.pop(holder, None)
            if self._favoured is holder:
                self._favoured = None
            self._changed.notify_all()


room = Room()


class Transcript:
    """All that a program wrote, and when it arrived."""

    def __init__(self, stderr: bytes = b"", *, earlier: int = 0) -> None:
        """`earlier` is the number of bytes that the device has already sent."""
        self._earlier = earlier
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
        if not keep:  # A traceback would hold on to it.
            self.stdout = bytearray()
        room.leave(self)

    def time_at(self, length: int) -> float:
        """When stdout reached this length."""
        return self._arrivals[bisect_left(self._arrivals, (length, 0))][1]

    def _keep(self, piece: bytes) -> None:
        size = len(self.stdout) + len(piece)
        if self._earlier + size > limits.MOST_OUTPUT:
            raise NoAccess(Fault.FLOOD, limits.too_much_output())
        room.grow(self, size)
        self.stdout += piece
        self._arrivals.append((size, time.time()))
