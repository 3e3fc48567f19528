"""The tables that a verdict can do without, for `Platform.secondary`.

Models, releases and roles refuse their commands in many ways, or answer in forms that we have not seen. Parsers let
such a table fail like any other, and `judge/gaps.py` decides whether that is a gap.
"""

import re
from typing import Any

from snapval import state
from snapval.state.configuration import CONFIGURATIONS

OF_EVERY_SWITCH: tuple[state.Table[Any], ...] = (
    state.HARDWARE,
    state.SENSORS,
    state.NTP,
    state.TRANSCEIVERS,
    state.LINK_QUALITY,
    state.ROCE_PORTS,
    state.PAUSE_STORMS,
    state.DROP_REASONS,
    state.ASIC_TABLES,
    state.CORE_FILES,
    state.DISKS,
    state.UNSAVED_CONFIG,
    state.REVISIONS,
)
OF_A_COMMAND_LINE: tuple[state.Table[Any], ...] = (
    *OF_EVERY_SWITCH,
    state.BFD_SESSIONS,
    state.BONDS,
    state.VLANS,
    state.SEGMENTS,
    state.MACS,
    state.REMOTE_MACS,
    state.ROCE_COUNTERS,
)
"""A Linux switch takes most of these from FRR and the kernel, whose answers are known."""

_BRIDGING = r"switchport (access|trunk)|ethernet-switching|\bvlan-id"
_LOSSLESS = r"priority-flow-control|congestion-notification-profile"
_CONFIGURED_BY = {
    state.BFD_SESSIONS.name: r"\bbfd\b",
    state.BONDS.name: r"channel-group|802\.3ad",
    state.SEGMENTS.name: r"ethernet-segment|\besi\b",
    state.VLANS.name: _BRIDGING,
    state.MACS.name: _BRIDGING,
    state.ROCE_PORTS.name: _LOSSLESS,
    state.ROCE_COUNTERS.name: _LOSSLESS,
    state.PAUSE_STORMS.name: _LOSSLESS,
}


def traffic_depends_on(snapshot: state.Snapshot, device: str, table: str) -> bool:
    """Whether the device's other tables show that it uses the feature which this one describes."""
    if table == state.BONDS.name:
        in_use = any(row.kind == "bond" for row in snapshot.rows(device, state.INTERFACES))
    elif table in (state.VLANS.name, state.MACS.name, state.REMOTE_MACS.name):
        in_use = any(row.type == "l2" for row in snapshot.rows(device, state.VNIS))
    else:
        in_use = _CONFIGURED_BY.get(table) == _LOSSLESS and any(snapshot.rows(device, state.ROCE))
    return in_use or (table in _CONFIGURED_BY and _is_configured(snapshot, device, _CONFIGURED_BY[table]))


def _is_configured(snapshot: state.Snapshot, device: str, words: str) -> bool:
    rows = (row for table in CONFIGURATIONS for row in snapshot.rows(device, table))
    lines = (" ".join((*row.block, row.line)) for row in rows if not row.line.startswith(("no ", "description ")))
    return any(map(re.compile(words).search, lines))
