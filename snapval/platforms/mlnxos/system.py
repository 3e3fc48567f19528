"""Version, identity and uptime."""

import re

import msgspec

from snapval.platforms.commands import Command
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import System

VERSION = Command("show version")
VERSION_JSON = Command("show version | json-print")
HOSTS = Command("show hosts")

_SECONDS = {"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_UPTIME = re.compile(r"(?:\d+[ywdhm] +)*[\d.]+s")


def fields(text: str) -> dict[str, str]:
    """Lines of `Name : value`."""
    pairs = (line.partition(":") for line in text.splitlines())
    return {name.strip(): value.strip() for name, colon, value in pairs if colon}


def parse_system(outputs: Outputs) -> list[System]:
    try:
        command, text = VERSION, outputs.text(VERSION)
    except Unsupported:
        command, text = VERSION_JSON, outputs.text(VERSION_JSON)
    said = msgspec.json.decode(text, type=dict[str, str]) if text.lstrip().startswith("{") else fields(text)
    # The uptime comes after the release and ends in its seconds, so it shows that the release is whole.
    if not said.get("Product release") or not _UPTIME.fullmatch(said.get("Uptime", "")):
        raise Unreadable(f"'{command.text}' does not give a release and an uptime")
    uptime = int(sum(float(part[:-1]) * _SECONDS[part[-1]] for part in said["Uptime"].split()))
    # The time of the answer stands in for the switch's clock. It shows a reboot that the uptime has since outgrown.
    answered = outputs.raw(command).time
    clock = None if answered is None else int(answered)
    serial = said.get("System serial num", "").strip('\\"')
    system = System(
        version=said["Product release"],
        hostname=fields((outputs.optional(HOSTS) or b"").decode(errors="replace")).get("Hostname"),
        serial=serial if serial not in ("", "N/A") else None,
        clock=clock,
        uptime=uptime,
        boot_time=None if clock is None else clock - uptime,
    )
    return [system]
