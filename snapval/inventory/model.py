"""The devices, and the settings for judging them. Nothing here is secret, so a change can store it."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from snapval.device import Device
from snapval.thresholds import Thresholds

DEFAULT_SETTINGS = Path("snapval.yaml")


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
    critical: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    thresholds: Thresholds = Thresholds()
    checks: CheckSettings = CheckSettings()
    source: str | None = None
    """The file that it was read from."""
    left_out: tuple[str, ...] = ()
    """The devices that `--limit` took out."""
