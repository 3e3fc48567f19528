"""Devices and how to reach them. Nothing here is secret, so a change can store it."""

from typing import Any

from msgspec import Struct


class Device(Struct, frozen=True, kw_only=True):
    name: str
    host: str
    platform: str
    port: int | None = None
    """This and the next three, where None, come from the SSH configuration or else are what `ssh` would use."""
    username: str | None = None
    key_file: str | None = None
    known_hosts: str | None = None
    check_host_key: bool = True
    accept_new_host_key: bool = False
    """Trust a host that known_hosts does not list, and add it there. A changed key is still refused."""
    ssh_config: str | None = None
    """OpenSSH's client configuration: a file, "none", or None for ~/.ssh/config."""
    jump: str | None = None
    """Jump hosts as `ssh -J` takes them, "none", or None for those of the SSH configuration."""
    jump_key_file: str | None = None
    sudo: bool = False
    timeout: float = 300
    """Seconds in which the whole device must have been read."""
    groups: tuple[str, ...] = ()
    read_routes: bool = True
    """False for a device whose route tables are too large to be worth reading, such as a border with full feeds."""
    discover: bool = False
    """An InfiniBand host that also reports its whole subnet."""
    pkeys: bool = False
    """An InfiniBand host that also reports every adapter's partitions."""
    swept_ports: tuple[str, ...] = ()
    """Set by snapval on a discoverer that it picks: the GUIDs of the ports whose subnets need no further sweep."""


class Thresholds(Struct, frozen=True, kw_only=True):
    """How much a live network may do by itself before it counts."""

    hosts: int = 5
    hosts_percent: float = 2
    """Hosts may come, and go, up to `hosts` or this share of the baseline's, whichever is more."""
    errors: int = 10
    """A port may count this many new errors."""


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
