"""The part of an inventory that checks read."""

from typing import Protocol

from msgspec import Struct


class Thresholds(Struct, frozen=True, kw_only=True):
    """How much a live network may do by itself before it counts."""

    hosts: int = 5
    hosts_percent: float = 2
    """Hosts may come, and go, up to `hosts` or this share of the baseline's, whichever is more."""
    errors: int = 10
    """A port may count this many new errors."""
    drops_percent: float = 0.01
    """A port may drop this share of its packets."""


class Tolerances(Protocol):
    @property
    def thresholds(self) -> Thresholds: ...
    @property
    def volatile(self) -> tuple[str, ...]: ...
