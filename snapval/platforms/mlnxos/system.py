"""Version, identity and uptime."""

import re

import msgspec

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import System

_SECONDS = {"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_UPTIME = re.compile(r"(?:\d+[ywdhm] +)*[\d.]+s")


def fields(text: str) -> dict[str, str]:
    """Lines of `Name : value`."""
    pairs = (line.partition(":") for line in text.splitlines())
    return {name.strip(): value.strip() for name, colon, value in pairs if colon}


def _document(output: bytes) -> dict[str, str]:
    text = output.decode(errors="replace")
    return msgspec.json.decode(text, type=dict[str, str]) if text.lstrip().startswith("{") else fields(text)


_VERSION_FIELDS = Fields(
    columns="Product?release System?serial?num",
    details="Host?ID System?UUID Number?of?CPUs",
    counters="Uptime",
    noise={
        "goes with the release": "Product?name Product?model Build?* Built?by Target?* Version?summary",
        "load": "CPU?load?averages System?memory Swap",
    },
    document=_document,
)
_HOSTS_FIELDS = Fields(
    columns="Hostname",
    noise={"name resolution on the management network": "Name?server* Domain?name* Static?* IP* Automatically?map*"},
    document=_document,
)
VERSION = Command("show version", fields=_VERSION_FIELDS)
VERSION_JSON = Command("show version | json-print", fields=_VERSION_FIELDS)
HOSTS = Command("show hosts", fields=_HOSTS_FIELDS)


def parse_system(outputs: Outputs) -> list[System]:
    try:
        command, said = VERSION, _document(outputs.stdout(VERSION))
    except Unsupported:
        command, said = VERSION_JSON, _document(outputs.stdout(VERSION_JSON))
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
        hostname=_document(outputs.optional(HOSTS) or b"").get("Hostname"),
        serial=serial if serial not in ("", "N/A") else None,
        clock=clock,
        uptime=uptime,
        boot_time=None if clock is None else clock - uptime,
        details=_VERSION_FIELDS.details(said),
    )
    return [system]
