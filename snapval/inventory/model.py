"""Devices and how to reach them. Nothing here is secret, so a change can store it."""

from msgspec import Struct


class Device(Struct, frozen=True, kw_only=True):
    name: str
    host: str
    platform: str
    port: int = 22
    username: str | None = None
    key_file: str | None = None
    known_hosts: str | None = None
    check_host_key: bool = True
    sudo: bool = False
    timeout: float = 300
    """Seconds in which the whole device must have been read."""
    groups: tuple[str, ...] = ()
    discover: bool = False
    """An InfiniBand host that also reports its whole subnet."""
    pkeys: bool = False
    """An InfiniBand host that also reports every adapter's partitions."""


class Thresholds(Struct, frozen=True, kw_only=True):
    """How much a live network may do by itself before it counts."""

    hosts: int = 5
    hosts_percent: float = 2
    """Hosts may come, and go, up to `hosts` or this share of the baseline's, whichever is more."""
    errors: int = 10
    """A port may count this many new errors."""


class Inventory(Struct, frozen=True, kw_only=True):
    devices: tuple[Device, ...]
    volatile: tuple[str, ...] = ()
    thresholds: Thresholds = Thresholds()
