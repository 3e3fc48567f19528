"""Which VLANs each bridge port carries."""

from collections.abc import Iterator
from functools import cache

from snapval.api import (
    NOTHING,
    Batch,
    Check,
    Fabric,
    Observation,
    Reason,
    RowChange,
    Severity,
    Subject,
    Window,
    all_of,
    any_of,
    by_device,
    evidence,
    happened,
    subjects,
)
from snapval.checks.switch import vlan_agreement
from snapval.checks.switch.rows import about, altered, existence, words
from snapval.checks.switch.vlan_sets import DEFAULT_VLAN, as_set, bridging, named, numbers, spelt, vlans_of
from snapval.fabric import events
from snapval.fabric.events import ADDED, REMOVED, Event
from snapval.state import BONDS, LLDP, MLAG_BONDS, VLANS, BridgePort

_MOST_WORDS = 64
"""More VLANs than this at once are written as ranges, and their numbers would only claim lines by chance."""
_MEMBERSHIP = {
    ADDED: Batch("{what} joined a bridge", "port", by_device),
    REMOVED: Batch("{what} left the bridge", "port", by_device),
}
_BLOCKING = {
    True: Batch("Spanning tree now blocks {what}", "port", by_device),
    False: Batch("Spanning tree no longer blocks {what}", "port", by_device),
}


class Vlans(Check):
    """A port's bridge, VLANs, tunnels or spanning-tree state changed, or the two ends of a link or the two halves of
    an MLAG bond carry different VLANs."""

    tables = (VLANS, BONDS, MLAG_BONDS, LLDP)
    covers = {VLANS: (ADDED, REMOVED, "bridge", "untagged", "vlans", "tunnels", "blocking")}

    def changes(self, window: Window) -> Iterator[Observation]:
        story = _Changes(window)
        for change in window.changes(VLANS):
            yield from story.of(change)
        yield from vlan_agreement.moved_cables(window)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        return vlan_agreement.faults(fabric)


class _Changes:
    def __init__(self, window: Window) -> None:
        self._window = window
        self._sides = {REMOVED: bridging(window.before), ADDED: bridging(window.after)}
        self._with_a_vni = cache(self._find_with_a_vni)
        self._bridge_ports = cache(self._find_bridge_ports)
        self._rerouted = cache(self._find_rerouted)

    def of(self, change: RowChange[BridgePort]) -> Iterator[Observation]:
        port, fields = subjects.port(change.device, change.row.port), change.fields
        if "blocking" in fields:
            yield self._blocking(port, change)
        moved = self._followed_a_cable(port, change)
        for observation in self._edits(port, change):
            observation.because = any_of(observation.because, moved)
            observation.words = [*observation.words, *words(port.device, port.name)]
            yield observation

    def _edits(self, port: Subject, change: RowChange[BridgePort]) -> Iterator[Observation]:
        fields, old, new = change.fields, vlans_of(change.before), vlans_of(change.after)
        shown = [
            evidence(port, "VLANs", *(spelt(vlans_of(row)) if row else None for row in (change.before, change.after)))
        ]
        if what := existence(change):
            because = any_of(happened(port, what, "master"), self._vnis_did(port.device, old | new, what))
            severity = Severity.DEGRADED if what == REMOVED else Severity.NOTICE
            yield about(port, f"bridge {what}", _MEMBERSHIP[what], severity, because, evidence=shown)
            return
        if "bridge" in fields:
            yield altered(
                port, change, "bridge", "The bridge of {what}", "port", Severity.DEGRADED, port.fact("master")
            )
        told = 0
        if difference := fields.get("untagged"):
            left, joined = as_set([difference.before]), as_set([difference.after])
            steps = (self._vnis_did(port.device, left, REMOVED), self._vnis_did(port.device, joined, ADDED))
            because = all_of(step for step in steps if step)
            yield altered(port, change, "untagged", "The untagged VLAN of {what}", "port", Severity.DEGRADED, because)
            told = left | joined
        for what, vlans in ((REMOVED, old & ~new & ~told), (ADDED, new & ~old & ~told)):
            # A VLAN that came or went with a VNI has its own cause, and must not share a line with one that has none.
            overlaid = vlans & self._with_a_vni(port.device, what)
            for part in filter(None, [*(as_set([number]) for number in numbers(overlaid)), vlans & ~overlaid]):
                yield about(
                    port,
                    "vlans",
                    Batch(f"{{what}} {'lost' if what == REMOVED else 'gained'} {named(part)}", "port"),
                    Severity.DEGRADED if what == REMOVED else Severity.NOTICE,
                    self._vnis_did(port.device, part, what),
                    words=words(port.device, *numbers(part)) if part.bit_count() <= _MOST_WORDS else [],
                    evidence=shown,
                )
        if difference := fields.get("tunnels"):
            for what, tunnels in ((REMOVED, difference.removed), (ADDED, difference.added)):
                yield from (_tunnel(port, vlan, vni, what) for vlan, vni in tunnels)

    def _vnis_did(self, device: str, vlans: int, what: Event) -> Reason | None:
        """That the VNI of each of these VLANs came, or went. The default VLAN is where a port is until it has one."""
        vlans &= ~as_set([DEFAULT_VLAN]) | self._with_a_vni(device, what)
        if not vlans:
            return None
        if vlans & ~self._with_a_vni(device, what):
            return NOTHING
        return all_of(self._sides[what].vnis(device)[number].fact(what) for number in numbers(vlans))

    def _find_with_a_vni(self, device: str, what: Event) -> int:
        """The VLANs whose VNI is there at only one end of the window."""
        lacking = self._window.before if what == ADDED else self._window.after
        held = lacking.vnis.get(device, {})
        return as_set(vlan for vlan, vni in self._sides[what].vnis(device).items() if int(vni.name) not in held)

    def _followed_a_cable(self, port: Subject, change: RowChange[BridgePort]) -> Reason:
        """A port that a cable was moved to may take on the VLANs of the port that it came from, which may lose them."""
        before, new = self._sides[REMOVED].ports, change.after
        far = self._window.after.seen_cables.get(port)
        candidates = (
            [*self._bridge_ports(port.device), *self._window.before.link(far)[1:]]
            if far
            else self._bridge_ports(port.device)
        )
        alike = (
            each
            for each in candidates
            if new and each in before and (before[each].untagged, before[each].vlans) == (new.untagged, new.vlans)
        )
        arrived = all_of([port.fact(events.RECABLED), happened(alike, events.VACATED)])
        return arrived if self._window.after.is_up(port) else port.fact(events.VACATED)

    def _find_bridge_ports(self, device: str) -> list[Subject]:
        return [subjects.port(device, row.port) for row in self._window.before.snapshot.rows(device, VLANS)]

    def _blocking(self, port: Subject, change: RowChange[BridgePort]) -> Observation:
        old, new = change.fields["blocking"].before, change.fields["blocking"].after
        own = happened(port, events.UP) if new else happened(port, events.DOWN, events.UP)
        if not old and not new:
            return altered(port, change, "blocking", "Whether spanning tree blocks {what}", "port", because=own)
        because = any_of(own, self._rerouted(port.device, events.UP if new else events.DOWN))
        severity = Severity.DEGRADED if new else Severity.NOTICE
        shown = [evidence(port, "blocking", old, new)]
        return about(port, "blocking", _BLOCKING[bool(new)], severity, because, evidence=shown)

    def _find_rerouted(self, device: str, what: str) -> Reason:
        """Another way round the loop came up, or went down."""
        return happened(self._bridge_ports(device), what)


def _tunnel(port: Subject, vlan: int, number: int, what: str) -> Observation:
    return about(
        port,
        "tunnels",
        Batch(f"VLAN {vlan} is {'no longer' if what == REMOVED else 'now'} mapped to VNI {number} on {{devices}}"),
        Severity.DEGRADED if what == REMOVED else Severity.NOTICE,
        subjects.vni(port.device, number).fact(what),
        words=words(port.device, number),
        vnis=[number],
    )
