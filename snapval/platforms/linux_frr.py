"""What the systems built on FRR share. They have its tables, under a version of their own."""

import re
from collections.abc import Iterator
from dataclasses import replace as replace_fields
from typing import Any

from msgspec.structs import replace

from snapval.platforms import frr, linux
from snapval.platforms.frr import device
from snapval.platforms.platform import Outputs, Platform, Reader, Unsupported
from snapval.state import CONFIG, ConfigEntry, Maintenance, System

SYSTEM_COMMANDS = (linux.UPTIME, linux.CLOCK, device.BGPD_AGE, linux.HOSTNAME)


def built_on_frr(*readers: Reader[Any], **settings: Any) -> Platform:
    """The frr platform with these readers added, or put in place of its own."""
    config = Reader(CONFIG, (device.CONFIG,), _parse_config)
    by_table = {reader.table: reader for reader in (*frr.PLATFORM.readers, config, *readers)}
    return replace_fields(frr.PLATFORM, readers=tuple(by_table.values()), **settings)


def system(outputs: Outputs, version: str, serial: str | None) -> System:
    age = re.fullmatch(rb"\s*(\d+)\n", outputs.raw(device.BGPD_AGE).stdout)
    return replace(linux.parse_system(outputs, version), serial=serial, routing_uptime=int(age[1]) if age else None)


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
