"""Tracking convergence during `post --wait`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from snapval.result import Finding
from snapval.words import duration

PREFIX_DRIFT = 0.01
"""The share by which the count of received prefixes may move in a fabric that has settled."""
RECENT = 60.0
"""An improvement is recent if it came in this many last seconds, or in the last third of a shorter wait."""


@dataclass(frozen=True)
class Poll:
    """What one poll saw."""

    outstanding: Sequence[Finding]
    prefixes: int
    """Received, over all sessions."""
    times_established: int
    """How often sessions on the plan's devices were established, which shows a flap between two polls."""

    @property
    def state(self) -> Hashable:
        return frozenset(finding.id for finding in self.outstanding), self.times_established


class Trend:
    """Whether the fabric has stopped changing and, if it is not as planned, whether it is improving."""

    def __init__(self, started: float) -> None:
        self.steady_since = started
        self._started = started
        self._steady: Poll | None = None
        self._improved_at: float | None = None
        self._sizes: dict[str, tuple[int, int]] = {}

    def add(self, poll: Poll, now: float) -> None:
        self._measure("poll", poll.outstanding, now)
        if (earlier := self._steady) and self.is_steady(poll):
            return
        if earlier and poll.prefixes > earlier.prefixes * (1 + PREFIX_DRIFT):
            self._improved_at = now
        self._steady, self.steady_since = poll, now

    def add_full(self, outstanding: Sequence[Finding], now: float) -> None:
        self._measure("full", outstanding, now)

    def is_steady(self, poll: Poll) -> bool:
        """Compares with the first poll of the steady period, so that a slow trickle of routes adds up."""
        if (earlier := self._steady) is None or poll.state != earlier.state:
            return False
        return abs(poll.prefixes - earlier.prefixes) <= PREFIX_DRIFT * earlier.prefixes

    def outlook(self, outstanding: Sequence[Finding], now: float) -> str:
        first = outstanding[0].title
        what = f"{first} (and {len(outstanding) - 1:,} more)" if outstanding[1:] else first
        idle = now - (self._started if self._improved_at is None else self._improved_at)
        if self._improved_at is not None and idle <= min(RECENT, (now - self._started) / 3):
            return f"Outstanding: {what}. It was still improving, so a longer wait may pass."
        return f"Outstanding: {what}. It is stuck: nothing improved in the last {duration(idle)}."

    def _measure(self, kind: str, outstanding: Sequence[Finding], now: float) -> None:
        """Polls and full snapshots see different things, so each is compared with its own kind."""
        extent = sum(each.effects_total + each.impact.prefixes + each.impact.hosts for each in outstanding)
        size = len(outstanding), extent
        if size < self._sizes.get(kind, size):
            self._improved_at = now
        self._sizes[kind] = size
