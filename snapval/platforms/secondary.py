"""The tables that a verdict can do without, for `Platform.secondary`.

Models, releases and roles refuse their commands in many ways, or answer in forms that we have not seen. Parsers let
such a table fail like any other, and `judge/gaps.py` decides whether that is a gap.
"""

import re
from collections.abc import Callable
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

_Sign = Callable[[state.Snapshot, str], bool]
"""Whether a device shows that it uses a feature."""


def _configured(words: str) -> _Sign:
    def sign(snapshot: state.Snapshot, device: str) -> bool:
        rows = (row for table in CONFIGURATIONS for row in snapshot.rows(device, table))
        lines = (" ".join((*row.block, row.line)) for row in rows if not row.line.startswith(("no ", "description ")))
        return any(map(re.compile(words).search, lines))

    return sign


def _has_bond(snapshot: state.Snapshot, device: str) -> bool:
    return any(row.kind == "bond" for row in snapshot.rows(device, state.INTERFACES))


def _has_layer2_vni(snapshot: state.Snapshot, device: str) -> bool:
    return any(row.type == "l2" for row in snapshot.rows(device, state.VNIS))


def _has_roce_profile(snapshot: state.Snapshot, device: str) -> bool:
    return any(snapshot.rows(device, state.ROCE))


_BRIDGING = _has_layer2_vni, _configured(r"switchport (access|trunk)|ethernet-switching|\bvlan-id")
_LOSSLESS = _has_roce_profile, _configured(r"priority-flow-control|congestion-notification-profile")
_SIGNS: dict[str, tuple[_Sign, ...]] = {
    state.BFD_SESSIONS.name: (_configured(r"\bbfd\b"),),
    state.BONDS.name: (_has_bond, _configured(r"channel-group|802\.3ad")),
    state.SEGMENTS.name: (_configured(r"ethernet-segment|\besi\b"),),
    state.VLANS.name: _BRIDGING,
    state.MACS.name: _BRIDGING,
    state.REMOTE_MACS.name: (_has_layer2_vni,),
    state.ROCE_PORTS.name: _LOSSLESS,
    state.ROCE_COUNTERS.name: _LOSSLESS,
    state.PAUSE_STORMS.name: _LOSSLESS,
}


def traffic_depends_on(snapshot: state.Snapshot, device: str, table: str) -> bool:
    """Whether the device's other tables show that it uses the feature which this one describes."""
    return any(sign(snapshot, device) for sign in _SIGNS.get(table, ()))
