"""The release, the hardware, and whether traffic is shifted away."""

import re

from snapval.platforms import linux_frr
from snapval.platforms.commands import Command
from snapval.platforms.frr.device import system_running
from snapval.platforms.linux_answers import as_text
from snapval.platforms.platform import Outputs, Unreadable
from snapval.platforms.sonic import database
from snapval.state import Hardware, Maintenance, System

VERSION = Command("show version")
TRAFFIC_SHIFT = database.table("BGP_DEVICE_GLOBAL")


def parse_system(outputs: Outputs) -> list[System]:
    facts = _facts(outputs)
    return [system_running(outputs, facts["SONiC Software Version"], facts.get("Serial Number"))]


def parse_hardware(outputs: Outputs) -> list[Hardware]:
    # The platform is the one name for the model that every release gives and that no setting changes.
    facts = _facts(outputs)
    return [Hardware(facts["Platform"], facts.get("Serial Number"))]


def _facts(outputs: Outputs) -> dict[str, str]:
    text = as_text(outputs.stdout(VERSION))
    facts = {name: value.strip() for name, value in re.findall(r"^[ \t]*(\w[\w -]*): *(.*)\n", text, re.MULTILINE)}
    # The uptime follows all that is read here.
    if not facts.keys() >= {"SONiC Software Version", "Platform", "Uptime"}:
        raise Unreadable(f"'{VERSION.text}' is cut short, or is not SONiC's")
    return {name: value for name, value in facts.items() if value not in ("", "N/A", "None")}


def parse_maintenance(outputs: Outputs) -> list[Maintenance]:
    shifted = database.entries(outputs, TRAFFIC_SHIFT).get("STATE", {}).get("tsa_enabled") == "true"
    shift = [Maintenance("traffic shift away (TSA)")] if shifted else []
    return shift + linux_frr.graceful_shutdown(outputs, needed=not shifted)
