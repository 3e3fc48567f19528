"""The device itself: version and start time, and maintenance mode."""

from collections.abc import Iterator

from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Maintenance, System

VERSION = Command("show version | json")
HOSTNAME = Command("show hostname | json")
MAINTENANCE = Command("show maintenance | json")

_WHOLE_DEVICE = "System"


class _Version(Struct, rename="camel"):
    version: str
    serial_number: str = ""
    bootup_timestamp: float | None = None
    uptime: float | None = None

    @property
    def clock(self) -> float | None:
        return None if self.bootup_timestamp is None or self.uptime is None else self.bootup_timestamp + self.uptime


class _Hostname(Struct):
    hostname: str


class _Unit(Struct):
    state: str


class _Maintenance(Struct):
    units: dict[str, _Unit]


def parse_system(outputs: Outputs) -> Iterator[System]:
    said = document(outputs, VERSION, _Version)
    yield System(
        version=said.version.partition(" ")[0],  # cEOS adds "(engineering build)".
        hostname=document(outputs, HOSTNAME, _Hostname).hostname if outputs.optional(HOSTNAME) is not None else None,
        serial=said.serial_number or None,
        clock=_whole(said.clock),
        uptime=_whole(said.uptime),
        boot_time=_whole(said.bootup_timestamp),
    )


def clock_at(outputs: Outputs, command: Command) -> float | None:
    """The device's own time when it answered a command, for the ages in that answer."""
    try:
        clock = document(outputs, VERSION, _Version).clock
    except (Unreadable, ValueError):  # That is the system table's failure, and not the caller's.
        return None
    then, now = outputs.raw(VERSION).time, outputs.raw(command).time
    return clock + now - then if clock and then and now else clock


def parse_maintenance(outputs: Outputs) -> Iterator[Maintenance]:
    unit = document(outputs, MAINTENANCE, _Maintenance).units.get(_WHOLE_DEVICE)
    if unit and unit.state == "underMaintenance":
        yield Maintenance("maintenance mode")
    elif unit and unit.state != "active":
        # It is neither drained nor back, and may stay so while traffic is above its threshold.
        raise Unreadable(f"the device is still entering or leaving maintenance mode ({unit.state})")


def _whole(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds)
