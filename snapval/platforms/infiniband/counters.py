"""Port error counters. They are only read: `-k` and `-K`, which clear them, are never passed."""

import re

from snapval.platforms.commands import Command
from snapval.platforms.infiniband.discovery import last_words
from snapval.platforms.infiniband.vantage import from_port, vantage_ports
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import IbCounters
from snapval.state.infiniband import QUERY_FAILURES, guid_of

# Without --skip-sl it asks the subnet manager for paths first, and gives up if there is none.
IBQUERYERRORS = Command("ibqueryerrors --skip-sl", privileged=True)

_PORT = re.compile(r"^\s*GUID 0x(\w+) port (\d+):(.*)", re.MULTILINE)
_COUNTER = re.compile(r"\[(\w+) == (\d+)")
_FAILURES = re.compile(r"^##\s+(\d+) PMA query failures", re.MULTILINE)


def read_counters(outputs: Outputs) -> list[IbCounters]:
    counters = []
    for port in vantage_ports(outputs):
        command = from_port(IBQUERYERRORS, port)
        output = outputs.raw(command)
        # It exits 1 when it finds a counter, and so does sudo when it refuses.
        found_some = output.exit_status == 1 and output.stdout
        counters += parse_counters(output.stdout.decode(errors="replace") if found_some else outputs.text(command))
    return counters


def parse_counters(text: str) -> list[IbCounters]:
    if "## Summary:" not in text or "## Suppressed:" not in text:
        raise Unreadable(f"'ibqueryerrors' did not reach its summary: {last_words(text)}")
    counters = [
        IbCounters(guid_of(guid), int(port), tuple((name, int(value)) for name, value in _COUNTER.findall(line)))
        for guid, port, line in _PORT.findall(text)
    ]
    return counters + [IbCounters("", 0, ((QUERY_FAILURES, int(number)),)) for number in _FAILURES.findall(text)]
