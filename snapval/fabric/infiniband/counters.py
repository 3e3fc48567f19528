"""How far a port's counters rose, allowing for those that were cleared and those that can count no further."""

from typing import NamedTuple

from snapval.fabric.infiniband.topology import Topology
from snapval.fabric.subjects import Subject

LINK_DOWNED, CONGESTION = "LinkDownedCounter", "PortXmitWait"
PHYSICAL_LIMITS = {
    "SymbolErrorCounter": 0xFFFF,
    "LinkErrorRecoveryCounter": 0xFF,
    "PortRcvErrors": 0xFFFF,
    "PortRcvRemotePhysicalErrors": 0xFFFF,
    "LocalLinkIntegrityErrors": 0xF,
    "ExcessiveBufferOverrunErrors": 0xF,
}
"""The counters of damaged signals, each with the value at which it sticks."""
DISCARD_LIMITS = {
    "PortXmitDiscards": 0xFFFF,
    "PortRcvSwitchRelayErrors": 0xFFFF,
    "VL15Dropped": 0xFFFF,
    "PortXmitConstraintErrors": 0xFF,
    "PortRcvConstraintErrors": 0xFF,
}
# PortXmitWait is left out: it counts no error, and ordinary load fills its 32 bits within minutes.
_LIMITS = {**PHYSICAL_LIMITS, **DISCARD_LIMITS, LINK_DOWNED: 0xFF}


class Rise(NamedTuple):
    by_counter: dict[str, int]
    cleared: bool


def saturated(network: Topology, port: Subject) -> list[str]:
    """The port's error counters that can count no further."""
    row = network.survey.counter_rows.get(network.ports[port].end) if port in network.ports else None
    return [name for name, value in row.counters if _LIMITS.get(name) == value] if row and not row.extended else []


def rise(before: Topology, after: Topology, port: Subject) -> Rise | None:
    """None unless the counters were read both times. New hardware was switched on in the window, at nought."""
    old, new = before.counters(port), after.counters(port)
    if old is None or new is None:
        return None
    if before.hardware(port) != after.hardware(port):
        old = {}
    # Counters can be cleared one by one, so only one that fell is known to count from nought.
    fell = {name for name, value in old.items() if new.get(name, 0) < value}
    risen = {name: value - (0 if name in fell else old.get(name, 0)) for name, value in new.items()}
    return Rise({name: amount for name, amount in risen.items() if amount}, bool(fell))


def flaps(before: Topology, after: Topology, port: Subject, *, cleared_everywhere: bool) -> int | None:
    if (risen := rise(before, after, port)) is None or before.hardware(port) != after.hardware(port):
        return None
    if times := risen.by_counter.get(LINK_DOWNED):
        return times
    # A link agrees on its width and speed only as it comes up.
    if (old := before.ports[port].rate) and (new := after.ports[port].rate) and old != new:
        return 1
    stuck = LINK_DOWNED in saturated(after, port)
    return None if risen.cleared or stuck or cleared_everywhere else 0


def all_cleared(before: Topology, after: Topology) -> bool:
    """Whether every port that could show a clearing does. Those that were at nought were then cleared too."""
    rises = {port: risen for port in before.ports if before.counters(port) and (risen := rise(before, after, port))}
    # A switch that restarts clears its own.
    return len({port.device for port in rises}) > 1 and all(risen.cleared for risen in rises.values())
