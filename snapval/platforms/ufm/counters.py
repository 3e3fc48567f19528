"""The error counters that UFM samples from every port, in its default monitoring session."""

from collections.abc import Iterator

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Unreadable
from snapval.platforms.ufm.replies import read_object
from snapval.platforms.ufm.topology import read_subnet
from snapval.state import IbCounters
from snapval.state.infiniband import (
    ACTIVE,
    ACTIVE_PORT_FAILURES,
    CONGESTION,
    LINK_DOWNED,
    MANAGEMENT_DROPS,
    QUERY_FAILURES,
)

SESSION = Command("/monitoring/session/0/data", fields=Fields(counters="*"))

_NAMES = {
    "LinkDowned": LINK_DOWNED,
    "SymbolErrors": "SymbolErrorCounter",
    "LinkRecovers": "LinkErrorRecoveryCounter",
    "RcvErrors": "PortRcvErrors",
    "RcvRemotePhysErrors": "PortRcvRemotePhysicalErrors",
    "LinkIntegrityErrors": "LocalLinkIntegrityErrors",
    "ExcBufOverrunErrors": "ExcessiveBufferOverrunErrors",
    "XmtDiscards": "PortXmitDiscards",
    "RcvSwRelayErrors": "PortRcvSwitchRelayErrors",
    "XmtConstraintErrors": "PortXmitConstraintErrors",
    "RcvConstraintErrors": "PortRcvConstraintErrors",
    "VL15Dropped": MANAGEMENT_DROPS,
    "XmitWait": CONGESTION,
}
_READ = {prefix + name: name for name in (*_NAMES, "PckOut", "PckIn") for prefix in ("", "Infiniband_")}
_NEEDED = {"LinkDowned", "SymbolErrors", "RcvErrors"}
"""A port without one of these counts as unread."""


def read_counters(outputs: Outputs) -> Iterator[IbCounters]:
    """The reply is by the time of the sample, then by the class of object, then by the port's name."""
    reply = read_object(outputs, SESSION)
    latest = reply[max(reply)]
    if not (isinstance(latest, dict) and (sampled := latest.get("Ports") or latest.get("Port"))):
        raise Unreadable(f"UFM's reply to '{SESSION.text}' has no port's counters")
    unread = 0
    for name, port in outputs.once(read_subnet).ports.items():
        told = sampled.get(name, {}).get("statistics", {})
        values = {_READ[key]: int(told[key]) for key in _READ.keys() & told if isinstance(told[key], (int, float))}
        if not values.keys() >= _NEEDED:
            unread += port.state == ACTIVE
        elif counts := tuple((ours, values[theirs]) for theirs, ours in _NAMES.items() if values.get(theirs)):
            yield IbCounters(port.guid, port.number, counts, True, values.get("PckOut"), values.get("PckIn"))
    if unread:
        yield IbCounters("", 0, ((QUERY_FAILURES, unread), (ACTIVE_PORT_FAILURES, unread)))
