"""What the systems built on FRR share. They have its tables, under a version of their own."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from snapval.platforms import frr, linux
from snapval.platforms.frr import device
from snapval.platforms.platform import Outputs, Platform, Reader, Unsupported
from snapval.state import CONFIG, ConfigEntry, Maintenance

SYSTEM_COMMANDS = (linux.UPTIME, linux.CLOCK, device.BGPD_AGE, linux.HOSTNAME)


def built_on_frr(*readers: Reader[Any], **settings: Any) -> Platform:
    """The frr platform with these readers added, or put in place of its own."""
    config = Reader(CONFIG, (device.CONFIG,), _parse_config)
    inherited = (reader for reader in frr.PLATFORM.readers if reader not in frr.SWITCHING)
    by_table = {reader.table: reader for reader in (*inherited, config, *readers)}
    # Vendors change FRR and put hardware below it, so its counters may not prove the same there.
    return replace(frr.PLATFORM, readers=tuple(by_table.values()), counters=None, **settings)


def graceful_shutdown(outputs: Outputs, *, needed: bool) -> list[Maintenance]:
    try:
        return list(device.parse_maintenance(outputs))
    except Unsupported:
        if needed:
            raise
        return []


def _parse_config(outputs: Outputs) -> Iterator[ConfigEntry]:
    # FRR's version changes with the system's, which is the one that a plan names.
    return (entry for entry in device.parse_config(outputs) if not entry.line.startswith("frr version "))
