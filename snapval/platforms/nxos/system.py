"""Version, name, serial number and start time."""

import re
from datetime import UTC, datetime

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import Answer, as_json, ask, ask_if_known
from snapval.platforms.platform import Outputs
from snapval.state import System

VERSION = (*as_json("show version"), Command("show version"))
CLOCK = Command("show clock")

_UPTIME_FIELDS = ("kern_uptm_days", "kern_uptm_hrs", "kern_uptm_mins", "kern_uptm_secs")
_UPTIME_UNITS = (86400, 3600, 60, 1)


def parse_system(outputs: Outputs) -> list[System]:
    answer = ask(outputs, VERSION)
    version, hostname, serial, ages = _from_json(answer) if answer.is_json else _from_text(answer)
    if not version or len(ages) != len(_UPTIME_UNITS):
        raise answer.unreadable("lacks the version or the uptime")
    uptime = sum(int(age) * unit for age, unit in zip(ages, _UPTIME_UNITS, strict=True))
    now = clock(outputs)
    return [
        System(
            # Some releases go on with a remark, as in `10.3(5) [Maintenance Release]`.
            version.split()[0],
            hostname.strip() or None,
            serial or None,
            clock=now,
            uptime=uptime,
            boot_time=None if now is None else now - uptime,
        )
    ]


def _from_json(answer: Answer) -> tuple[str, str, str, list[str]]:
    fields = answer.document
    version = fields.get("nxos_ver_str") or fields.get("sys_ver_str") or fields.get("kickstart_ver_str", "")
    ages = [fields[name] for name in _UPTIME_FIELDS if name in fields]
    return version, str(fields.get("host_name", "")), str(fields.get("proc_board_id", "")), ages


def _from_text(answer: Answer) -> tuple[str, str, str, list[str]]:
    for fields in answer.by_template("show version"):
        return fields["os"], fields["hostname"], fields["serial"], re.findall(r"\d+", fields["uptime"])
    return "", "", "", []


def clock(outputs: Outputs) -> int | None:
    """A zone's name is free text on NX-OS, so local time is taken for UTC. Only differences of it are used."""
    if (answer := ask_if_known(outputs, [CLOCK])) is None:
        return None
    if not (found := re.search(r"(\d\d:\d\d:\d\d)\.\d+ \S+ +\w{3} (\w{3} +\d+ \d{4})", answer.text)):
        raise answer.unreadable("is not a time of day")
    return int(datetime.strptime(f"{found[1]} {found[2]}", "%H:%M:%S %b %d %Y").replace(tzinfo=UTC).timestamp())
