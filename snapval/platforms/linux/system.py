"""The uptime, clock and host name."""

import re

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields, one_value
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import System

UPTIME = Command("cat /proc/uptime", fields=Fields(counters="uptime", document=one_value("uptime")))
CLOCK = Command("date +%s", fields=Fields(counters="clock", document=one_value("clock")))
HOSTNAME = Command("hostname", fields=Fields(columns="hostname", document=one_value("hostname")))


def parse_system(outputs: Outputs, version: str | None) -> System:
    uptime = _number(outputs, UPTIME, rb"(\d+)\.\d+ \d+\.\d+")
    clock = _number(outputs, CLOCK, rb"(\d+)\r?\n")
    hostname = _match(outputs, HOSTNAME, rb"(.*?)\r?\n")
    boot_time = clock - uptime if clock is not None and uptime is not None else None
    return System(
        version,
        hostname.decode(errors="replace") if hostname else None,
        clock=clock,
        uptime=uptime,
        boot_time=boot_time,
    )


def _number(outputs: Outputs, command: Command, pattern: bytes) -> int | None:
    digits = _match(outputs, command, pattern)
    return None if digits is None else int(digits)


def _match(outputs: Outputs, command: Command, pattern: bytes) -> bytes | None:
    """The pattern's group. Each pattern goes on past it, so that a value cut short is not taken for another."""
    if (output := outputs.optional(command)) is None:
        return None
    if not (match := re.match(pattern, output)):
        raise Unreadable(f"'{command.text}' printed something unexpected")
    return match[1]
