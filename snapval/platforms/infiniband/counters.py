"""Port error counters. They are only read: `-k` and `-K`, which clear them, are never passed."""

import re
from collections import Counter
from itertools import starmap
from sys import intern
from typing import Any

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.infiniband.discovery import last_words
from snapval.platforms.infiniband.vantage import from_port, links_by_port, views
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import IbCounters
from snapval.state.infiniband import ACTIVE, ACTIVE_PORT_FAILURES, NODES_MISSED, QUERY_FAILURES, guid_of

_PORT = re.compile(r"^\s*GUID 0x(\w+) port (\d+):(.*)", re.MULTILINE)
"""A switch's line for `port ALL` is left out. It only adds up the others."""
# Only a 64-bit error counter is followed by a rounded value in brackets.
_COUNTER = re.compile(r"\[(\w+) == (\d+)( \()?")
_TRAFFIC = ("Data", "Pkts")
_THRESHOLD = re.compile(r"\[(\w+) = ([1-9]\d*)\]")
_NODES_CHECKED = re.compile(r"## Summary: (\d+) nodes checked")
_FAILURES = re.compile(r"^##\s+(\d+) PMA query failures", re.MULTILINE)
_FAILED_LID = re.compile(r"query failed on .*, Lid (\d+)")


def _document(output: bytes) -> list[dict[str, Any]]:
    ports = _PORT.findall(output.decode(errors="replace"))
    return [{"guid": guid, "port": port, "counters": _COUNTER.findall(line)} for guid, port, line in ports]


_FIELDS = Fields(counters="guid port counters", document=_document)
# --skip-sl: otherwise it asks the subnet manager for paths first, and gives up if there is none.
# --data: the traffic counters come in the same replies, so they cost no query.
# --threshold-file: otherwise the site's error_thresholds file hides small counts.
IBQUERYERRORS = Command(
    "ibqueryerrors --skip-sl --data --threshold-file /dev/null",
    privileged=True,
    recorded_as="ibqueryerrors --skip-sl",
    fields=_FIELDS,
)


def read_counters(outputs: Outputs) -> list[IbCounters]:
    rows: list[IbCounters] = []
    unread: Counter[str] = Counter()
    targets = [(view.port, len(view.nodes)) for view in outputs.once(views)] if outputs.device else [(None, 0)]
    for port, node_count in targets:
        command = from_port(IBQUERYERRORS, port)
        output = outputs.raw(command)
        # It exits 1 when it finds a counter, and so does sudo when it refuses.
        found_some = output.exit_status == 1 and output.stdout
        text = output.stdout.decode(errors="replace") if found_some else outputs.text(command)
        summary = _summary(text)
        rows += starmap(_port_counters, _PORT.findall(text))
        # It makes a discovery of its own, and says nothing of a node that this missed.
        unread[NODES_MISSED] += max(0, node_count - sum(map(int, _NODES_CHECKED.findall(summary))))
        unread[QUERY_FAILURES] += sum(map(int, _FAILURES.findall(summary)))
        if port and (failed := _FAILED_LID.findall(output.stderr + text)):
            active = {link.lid for link in outputs.once(links_by_port)[port] if link.state == ACTIVE}
            unread[ACTIVE_PORT_FAILURES] += sum(int(lid) in active for lid in failed)
    return [*rows, IbCounters("", 0, tuple((+unread).items()))] if unread.total() else rows


def _summary(text: str) -> str:
    """Raises Unreadable unless it shows that a counter which is not listed is zero."""
    summary = text[text.rfind("## Summary:") :]
    if "## Suppressed:" not in summary:
        raise Unreadable(f"'ibqueryerrors' did not reach its summary: {last_words(text)}")
    if "Data Counters for" in text:
        raise Unreadable("'ibqueryerrors' was run with --counters, which shows no error counter")
    hidden = [f"{name} up to {limit}" for name, limit in _THRESHOLD.findall(summary)]
    hidden += summary.partition("## Suppressed:")[2].partition("\n")[0].split()
    if hidden:
        raise Unreadable(f"'ibqueryerrors' hid {', '.join(hidden)}; record again with '{IBQUERYERRORS.text}'")
    return summary


def _port_counters(guid: str, port: str, line: str) -> IbCounters:
    errors, traffic, extended = [], {}, False
    for name, value, rounded in _COUNTER.findall(line):
        if name.endswith(_TRAFFIC):
            traffic[name] = int(value)
        else:
            errors.append((intern(name), int(value)))
            extended |= bool(rounded)
    sent, received = (traffic.get("PortXmitPkts", 0), traffic.get("PortRcvPkts", 0)) if traffic else (None, None)
    return IbCounters(guid_of(guid), int(port), tuple(errors), extended, sent, received)
