"""Version, identity and start times."""

import re

from snapval.platforms.commands import Command
from snapval.platforms.junos.replies import Element, first_answer, if_known, roots, show
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import System

INFORMATION = show("system information")
VERSION = (*show("version"), *INFORMATION, Command("show version"))
UPTIME = show("system uptime")

# Before Junos named its version, only its packages did.
_PACKAGE = re.compile(r"JUNOS .*\[(\d\d\.\d[^\]]*)\]")


def parse_system(outputs: Outputs) -> list[System]:
    command, answer = first_answer(outputs, VERSION)
    if answer.lstrip().startswith("{"):
        members = roots(command, answer, "software-information", "system-information")
        versions, hostname = list(map(_version, members)), members[0].text("host-name")
    else:
        versions = re.findall(r"^Junos: +(\S+)\s", answer, re.MULTILINE) or _PACKAGE.findall(answer)[:1]
        hostname = next(iter(re.findall(r"^Hostname: +(\S+)\s", answer, re.MULTILINE)), "")
    if not versions or not all(versions):
        raise Unreadable(f"'{command.text}' does not name a version of Junos")
    clocks = if_known(outputs, UPTIME, "system-uptime-information")
    master = max(clocks, key=lambda member: "protocols-started-time" in member)
    system = System(
        # A Virtual Chassis whose members differ runs none of their versions, so a half-done upgrade does not pass.
        version=", ".join(sorted(set(versions))),
        hostname=hostname or None,
        serial=if_known(outputs, INFORMATION, "system-information")[0].text("serial-number") or None,
        clock=master.seconds("current-time", "date-time"),
        uptime=master.seconds("system-booted-time", "time-length"),
        boot_time=master.seconds("system-booted-time", "date-time"),
        routing_uptime=master.seconds("protocols-started-time", "time-length"),
    )
    return [system]


def _version(member: Element) -> str:
    comments = "\n".join(package.text("comment") for package in member.every("package-information"))
    return member.text("junos-version") or member.text("os-version") or next(iter(_PACKAGE.findall(comments)), "")
