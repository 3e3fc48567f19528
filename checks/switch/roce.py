"""RoCE settings. A lossless fabric is only as lossless as its least switch."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta

from snapval.api import (
    NOTHING,
    Batch,
    Check,
    Fabric,
    Observation,
    RowChange,
    Severity,
    Window,
    any_of,
    by_device,
    evidence,
    happened,
    subjects,
)
from snapval.checks.switch import roce_counters
from snapval.checks.switch.roce_counters import EDITED, is_lossless, settings_of
from snapval.checks.switch.rows import about, altered, device_did, existence, text, words
from snapval.fabric import events
from snapval.fabric.events import ADDED, REMOVED
from snapval.state import LLDP, ROCE, ROCE_COUNTERS
from snapval.state import Roce as Settings
from snapval.words import count, natural

_LABELS = {
    "mode": "mode",
    "pfc_priorities": "PFC priorities",
    "pfc_rx": "PFC receive",
    "pfc_tx": "PFC transmit",
    "congestion_mode": "congestion control",
    "ecn_classes": "ECN classes",
    "ecn_min": "ECN minimum",
    "ecn_max": "ECN maximum",
    "ecn_probability": "ECN probability",
    "trust": "trust",
    "classification": "classification",
    "ets": "ETS",
    "adaptive_routing": "adaptive routing",
    "exceptions": "profile exceptions",
}
_THRESHOLDS = ("ecn_min", "ecn_max", "ecn_probability")
_BY_PLATFORM = ("trust", "classification", "ets", "adaptive_routing", "exceptions")
"""Each vendor has its own defaults for these, so a switch is held only to others of its platform."""
_LISTS = ("classification", "ets", "exceptions")
"""Too long for a title, which gives only the entries that differ."""
_WORDS = ("roce", "qos", "pfc", "priority-flow-control", "ecn", "adaptive-routing")


class Roce(Check):
    """A switch's RoCE settings changed, or differ from most switches' in mode, PFC, ECN, trust, classification, ETS,
    adaptive routing or profile exceptions; or a lossless switch has PFC off, or discarded for want of buffer."""

    tables = (ROCE, ROCE_COUNTERS)
    covers = {
        ROCE: (
            ADDED,
            REMOVED,
            "mode",
            "trust",
            "classification",
            "pfc_priorities",
            "pfc_rx",
            "pfc_tx",
            "congestion_mode",
            "ecn_classes",
            "ecn_min",
            "ecn_max",
            "ecn_probability",
            "ets",
            "adaptive_routing",
            "exceptions",
            "ports",
        ),
        ROCE_COUNTERS: (ADDED, REMOVED),
    }

    mode: str = ""
    """The mode that every switch with RoCE must be in, such as `lossless`. By default, that of most switches."""
    same_thresholds: bool = True
    """Whether ECN thresholds must agree. Switch it off where they are tuned by tier or by port speed."""
    discards: Annotated[int, Meta(ge=0)] = 0
    """How many packets a port of a lossless switch may discard for want of buffer during a change."""

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(ROCE):
            yield from _changes(change)
            yield from _ports(change)
        yield from roce_counters.changes(window, self.discards)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        rows = dict(fabric.snapshot.all_rows(ROCE))
        for name, row in rows.items():
            yield from self._own_faults(name, row)
        yield from self._odd_ones_out(fabric, rows)
        yield from _switched_off(fabric, rows)

    def _own_faults(self, name: str, row: Settings) -> Iterator[Observation]:
        wrong = {}
        if self.mode and row.mode != self.mode.lower():
            wrong["wrong mode"] = f"is {text(row.mode)}, not {text(self.mode.lower())}"
        if is_lossless(row) and (row.pfc_priorities == () or False in (row.pfc_rx, row.pfc_tx)):
            wrong["no PFC"] = "is lossless, but PFC is off"
        switch = settings_of(name)
        for what, ending in wrong.items():
            because = happened(switch, EDITED, "odd one out")
            yield about(
                switch, what, Batch(f"RoCE on {{devices}} {ending}"), Severity.DEGRADED, because, harm_unless=NOTHING
            )

    def _odd_ones_out(self, fabric: Fabric, rows: dict[str, Settings]) -> Iterator[Observation]:
        fields = [field for field in _LABELS if self.same_thresholds or field not in _THRESHOLDS]
        differences: dict[str, dict[str, tuple[Any, Any]]] = defaultdict(dict)
        # Where the fabric is evenly split, the first switch by name stands for the rule.
        names = sorted(rows, key=natural)
        if self.mode:
            names = [name for name in names if rows[name].mode == self.mode.lower()]
        for field in fields:
            groups: dict[str, dict[str, Any]] = defaultdict(dict)
            for name in names:
                # A switch in another mode differs in all that follows from the mode, which need not be said.
                if (value := getattr(rows[name], field)) is not None and "mode" not in differences.get(name, ()):
                    groups[fabric.snapshot.devices[name].platform if field in _BY_PLATFORM else ""][name] = value
            for values in groups.values():
                [(usual, _)] = Counter(values.values()).most_common(1)
                for name in (name for name, value in values.items() if value != usual):
                    differences[name][field] = (values[name], usual)
        # A switch that was left behind is the odd one out because the others changed.
        anywhere = happened(map(settings_of, names), EDITED) if differences else None
        for name, differing in differences.items():
            switch, (field, (own, usual)) = settings_of(name), next(iter(differing.items()))
            if field in _LISTS:
                own, usual = _only(own, usual), _only(usual, own)
            more = f", and in {count(len(differing) - 1, 'more setting')}" if len(differing) > 1 else ""
            how = f"{_LABELS[field]} ({text(own)}, not {text(usual)}){more}"
            yield about(
                switch,
                "odd one out",
                Batch(f"RoCE on {{devices}} differs from the other switches in {how}"),
                Severity.DEGRADED,
                any_of(switch.fact(EDITED), anywhere),
                harm_unless=NOTHING,
                amount=len(differing),
                evidence=[
                    evidence(who, _LABELS[field], None, value)
                    for field, values in differing.items()
                    for who, value in zip((name, "the others"), values, strict=True)
                ],
            )


def _only(entries: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(entry for entry in entries if entry not in others)


def _changes(change: RowChange[Settings]) -> Iterator[Observation]:
    name, switch = change.device, settings_of(change.device)
    edits = []
    if what := existence(change):
        title = Batch(f"RoCE was switched {'on' if change.after else 'off'} on {{devices}}")
        edits.append(about(switch, what, title, Severity.DEGRADED))
    for field in (field for field in _LABELS if field in change.fields):
        if change.fields[field].before is None:
            # A later release may tell of a setting that the earlier did not.
            because = any_of(switch.fact("mode"), device_did(name, "version"))
            yield altered(switch, change, field, f"The RoCE {_LABELS[field]} of {{devices}}", because=because)
            continue
        # What was changed on one switch at one time is one piece of work.
        first = edits[0].facts[0] if edits else None
        edits.append(
            altered(switch, change, field, f"The RoCE {_LABELS[field]} of {{devices}}", "", Severity.DEGRADED, first)
        )
    for observation in edits:
        observation.facts = [*observation.facts, switch.fact(EDITED)]
        observation.words = words(name, *_WORDS)
        yield observation


def _ports(change: RowChange[Settings]) -> Iterator[Observation]:
    """A port with no settings at all differs from none of the rest, so only this shows that it lost them."""
    if difference := change.fields.get("ports"):
        before, after = set(difference.before or ()), set(difference.after or ())
        for names, what, title, severity in (
            (before - after, events.REMOVED, "{what} lost all QoS settings", Severity.DEGRADED),
            (after - before, events.ADDED, "{what} {was} given QoS settings", Severity.NOTICE),
        ):
            for port in (subjects.port(change.device, name) for name in sorted(names)):
                batch = Batch(title, "port", by_device)
                yield about(port, f"qos {what}", batch, severity, port.fact(what), words=words(port.device, port.name))


def _switched_off(fabric: Fabric, rows: dict[str, Settings]) -> Iterator[Observation]:
    """Only where RoCE is the rule: it may be meant for one rack, and a management switch has no part in it."""
    off = [
        name
        for name in fabric.snapshot.holders(ROCE)
        if name not in rows and (not rows.keys().isdisjoint(fabric.neighbors(name)) or not fabric.has(name, LLDP))
    ]
    for name in off if len(off) <= len(rows) else ():
        title = Batch("RoCE is off on {devices}, unlike the other switches")
        switch = settings_of(name)
        yield about(switch, "off", title, Severity.DEGRADED, switch.fact(EDITED), harm_unless=NOTHING)
