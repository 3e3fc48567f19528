"""The devices, and the settings for judging them. Nothing here is secret, so a change can store it."""

from typing import Any

from msgspec import Struct

from snapval.device import Device


class Thresholds(Struct, frozen=True, kw_only=True):
    """How much a live network may do by itself before it counts."""

    hosts: int = 5
    hosts_percent: float = 2
    """Hosts may come, and go, up to `hosts` or this share of the baseline's, whichever is more."""
    errors: int = 10
    """A port may count this many new errors."""
    drops_percent: float = 0.01
    """A port may drop this share of its packets."""


class Skip(Struct, frozen=True):
    check: str
    devices: tuple[str, ...] = ()
    """Everywhere, if there are none."""


class CheckSettings(Struct, frozen=True, kw_only=True):
    """Which checks there are, which of them count, and how each is set."""

    folders: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    """The checks, other than snapval's own, that there were at the baseline."""
    only: tuple[str, ...] = ()
    skip: tuple[Skip, ...] = ()
    options: dict[str, dict[str, Any]] = {}


class Inventory(Struct, frozen=True, kw_only=True):
    devices: tuple[Device, ...]
    volatile: tuple[str, ...] = ()
    thresholds: Thresholds = Thresholds()
    checks: CheckSettings = CheckSettings()
    source: str | None = None
    """The file that it was read from."""
    left_out: tuple[str, ...] = ()
    """The devices that `--limit` took out."""
