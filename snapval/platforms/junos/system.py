"""Version, identity and start times."""

import re

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.junos.replies import Element, document, first_answer, if_known, roots, show
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import System
from snapval.state.details import encode_details


def _text_document(output: bytes) -> Element:
    """Lines such as `Model: qfx5100`, by their labels. All other lines are packages and headings."""
    labelled = Element()
    for line in output.decode(errors="replace").splitlines(keepends=True):
        pair = re.match(r"(\w+): +(\S+)\s", line)
        labelled.setdefault(pair[1] if pair else "packages", []).append(pair[2] if pair else line)
    return labelled


_FIELDS = Fields(
    document=document,
    entries="*-information multi-routing-engine-results.*.*-information",
    columns="host-name junos-version os-version serial-number product-model hardware-model",
    counters="current-time system-booted-time protocols-started-time uptime-information",
    noise={
        "follows the version or the model": "package-information os-name product-name",
        "the ports show which members are present": "multi-routing-engine-results.*.re-name",
        "told by the configuration": "last-configured-time",
        "NTP takes minutes to synchronise after a boot": "time-source",
    },
)
_TEXT_FIELDS = Fields(
    document=_text_document, columns="Hostname Junos Model", noise={"follows the version": "packages Family"}
)
INFORMATION = show("system information", fields=_FIELDS)
VERSION = (*show("version", fields=_FIELDS), *INFORMATION, Command("show version", fields=_TEXT_FIELDS))
UPTIME = show("system uptime", fields=_FIELDS)

# Before Junos named its version, only its packages did.
_PACKAGE = re.compile(r"JUNOS .*\[(\d\d\.\d[^\]]*)\]")


def parse_system(outputs: Outputs) -> list[System]:
    command, answer = first_answer(outputs, VERSION)
    if answer.lstrip().startswith("{"):
        members = roots(command, answer, "software-information", "system-information")
        versions, hostname = list(map(_version, members)), members[0].text("host-name")
        models = [member.text("product-model") or member.text("hardware-model") for member in members]
    else:
        labelled = _text_document(answer.encode())
        versions = labelled.texts("Junos") or _PACKAGE.findall(answer)[:1]
        hostname, models = labelled.text("Hostname"), labelled.texts("Model")
    if not versions or not all(versions):
        raise Unreadable(f"'{command.text}' does not name a version of Junos")
    clocks = if_known(outputs, UPTIME, "system-uptime-information")
    master = max(clocks, key=lambda member: "protocols-started-time" in member)
    system = System(
        # All the versions in a Virtual Chassis are listed, so that a half-done upgrade does not pass.
        version=", ".join(sorted(set(versions))),
        hostname=hostname or None,
        serial=if_known(outputs, INFORMATION, "system-information")[0].text("serial-number") or None,
        clock=master.number("current-time", "date-time"),
        uptime=master.number("system-booted-time", "time-length"),
        boot_time=master.number("system-booted-time", "date-time"),
        routing_uptime=master.number("protocols-started-time", "time-length"),
        details=encode_details({"model": ", ".join(sorted(set(models))).lower()}) if any(models) else None,
    )
    return [system]


def _version(member: Element) -> str:
    comments = "\n".join(package.text("comment") for package in member.every("package-information"))
    return member.text("junos-version") or member.text("os-version") or next(iter(_PACKAGE.findall(comments)), "")
