"""What a device is and how it is set up."""

from msgspec import Struct

from snapval.state.table import Table


class System(Struct, frozen=True):
    version: str | None
    hostname: str | None = None
    serial: str | None = None
    clock: int | None = None
    """The device's own time, in seconds since the epoch."""
    uptime: int | None = None
    boot_time: int | None = None
    routing_uptime: int | None = None
    """Seconds since the routing daemon started, where the platform can tell."""
    details: str | None = None
    kernel: str | None = None
    """Where it is upgraded apart from `version`."""


class Maintenance(Struct, frozen=True):
    """A setting that steers traffic away from the whole device. A device in service has no row."""

    mode: str
    config_blocks: tuple[str, ...] = ()
    """The first lines of the blocks that the device itself wrote into its configuration for this mode."""


class ConfigEntry(Struct, frozen=True):
    """One line of the running configuration, under the lines that enclose it."""

    block: tuple[str, ...]
    line: str
    list_name: str | None = None
    """The list in its block that it belongs to, if the order of that list decides behaviour."""
    position: int | None = None
    """Its place in that list, from 1. Only the order is compared, since one new line shifts all that follow."""


SYSTEM = Table(
    "system", System, key=(), uncompared=("clock", "uptime", "boot_time", "routing_uptime"), about=("device",)
)
MAINTENANCE = Table("maintenance", Maintenance, key=("mode",), uncompared=("config_blocks",))
CONFIG = Table("config", ConfigEntry, key=("block", "line"), uncompared=("list_name", "position"))
