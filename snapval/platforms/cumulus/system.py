"""The release and the hardware. The release decides which other commands are worth running."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.frr.device import system_running
from snapval.platforms.linux_answers import as_text, first_answer, is_json
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Hardware, Sensor, System

RELEASE = Command("cat /etc/os-release")
EEPROM = Command('PATH="$PATH:/usr/cumulus/bin" decode-syseeprom -j', recorded_as="decode-syseeprom -j")
SENSORS = Command("smonctl -j", privileged=True)
_NVUE_SYSTEM = Command("nv show system -o json")
_NVUE_VERSION = Command("nv show system version -o json")
_NVUE_PLATFORM = Command("nv show platform -o json")
_NCLU_SYSTEM = Command("net show system json")

_KINDS: dict[str, Literal["power", "fan", "temperature", "other"]] = {
    "power": "power",
    "fan": "fan",
    "temp": "temperature",
}


def parse_system(outputs: Outputs) -> list[System]:
    version, described = outputs.once(_release)
    try:
        serial = _hardware(described).serial or parse_hardware(outputs)[0].serial
    except (Unreadable, msgspec.DecodeError):  # That is the hardware table's failure, and not this one's.
        serial = None
    system = system_running(outputs, version, serial)
    return [msgspec.structs.replace(system, hostname=system.hostname or described.get("hostname"))]


def _release(outputs: Outputs) -> tuple[str, dict[str, Any]]:
    """The version, and whatever else came with it."""
    output = first_answer(outputs, RELEASE, _NVUE_SYSTEM, _NCLU_SYSTEM, _NVUE_VERSION)
    if not is_json(output):
        settings = dict(re.findall(r'^(\w+)="?(.*?)"?\n', as_text(output), re.MULTILINE))
        name = settings.get("NAME") or settings.get("DISTRIB_ID")
        version = settings.get("VERSION_ID") or settings.get("DISTRIB_RELEASE")
        if name and "Cumulus" not in name:
            raise Unreadable(f"it runs {name}, not Cumulus Linux; the platform for other Linux with FRR is frr")
        if not (name and version):
            raise Unreadable(f"'{RELEASE.text}' does not name a release")
        return version, {}
    described = msgspec.json.decode(output, type=dict[str, Any])
    if named := _version_in(described):
        return named, described
    # In 5.13 the release moved out of `nv show system`.
    if (moved := outputs.optional(_NVUE_VERSION)) and (named := _version_in(msgspec.json.decode(moved))):
        return named, described
    raise Unreadable("the description of the system does not name a release")


def _version_in(described: dict[str, Any]) -> str | None:
    inner = described.get("version")
    for place in (described, inner if isinstance(inner, dict) else {}):
        for key in ("product-release", "os-version", "build"):
            if number := re.search(r"\d+\.\d+\S*", str(place.get(key, ""))):
                return number[0]
    return None


def older_than(outputs: Outputs, major: int, minor: int) -> bool | None:
    """None if the release is not known, as for the saved output of one command."""
    try:
        version, _ = outputs.once(_release)
    except (Unreadable, msgspec.DecodeError):
        return None
    return tuple(map(int, re.findall(r"\d+", version)[:2])) < (major, minor)


def parse_hardware(outputs: Outputs) -> list[Hardware]:
    output = first_answer(outputs, EEPROM, _NVUE_PLATFORM, _NCLU_SYSTEM)
    hardware = _hardware(msgspec.json.decode(output, type=dict[str, Any]))
    if not (hardware.model or hardware.serial):
        raise Unreadable("the description of the hardware has neither a model nor a serial number")
    return [hardware]


def _hardware(described: dict[str, Any]) -> Hardware:
    eeprom = {name: entry.get("value") for name, entry in (described.get("eeprom") or described).get("tlv", {}).items()}
    model = eeprom.get("Product Name") or described.get("system-type") or described.get("model")
    return Hardware(model, eeprom.get("Serial Number") or described.get("serial-number"))


class _Sensor(Struct):
    name: str
    type: str = ""
    state: str | None = None
    status: object = None
    """A leak sensor may have this in place of a state: 1 while it is dry."""
    input: object = None
    max: object = None


def parse_sensors(outputs: Outputs) -> Iterator[Sensor]:
    for sensor in msgspec.json.decode(outputs.stdout(SENSORS), type=list[_Sensor]):
        state = sensor.state or {"1": "ok", "0": "bad"}.get(str(sensor.status), "unknown")
        kind = _KINDS.get(sensor.type, "other")
        measured = kind in ("fan", "temperature")
        value, maximum = (_number(each) if measured else None for each in (sensor.input, sensor.max))
        yield Sensor(sensor.name, kind, state.lower(), value, maximum)


def _number(value: object) -> float | None:
    return float(str(value)) if re.fullmatch(r"-?\d+(\.\d+)?", str(value)) else None
