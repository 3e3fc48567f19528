"""EVPN multihoming: the Ethernet segments that a switch shares with others."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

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
    any_of,
    by_device,
    evidence,
    happened,
    subjects,
)
from snapval.checks.switch.ports import brought_up_as_planned, came_up, went_down
from snapval.checks.switch.rows import altered, device_did, existence, words
from snapval.fabric import events
from snapval.fabric.events import ADDED, DOWN, REMOVED, UP
from snapval.state import SEGMENTS, Segment

_ALONE, _LOST, _GAINED = "alone", "lost a peer", "gained a peer"


class Multihoming(Check):
    """An EVPN Ethernet segment came, went, changed or is down; has no other switch on it, or one that it does not
    hear from; or has not exactly one designated forwarder."""

    tables = (SEGMENTS,)
    covers = {SEGMENTS: (ADDED, REMOVED, "interface", "up", "peers", "preference")}

    def changes(self, window: Window) -> Iterator[Observation]:
        for change in window.changes(SEGMENTS):
            yield from _changes(window.after, change)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        for rows in _segments(fabric).values():
            working = {name: row for name, row in rows.items() if row.up}
            for name, row in rows.items():
                if not row.up:
                    yield _down(fabric, name, row)
                elif fault := _short_of_peers(fabric, name, row, working):
                    yield fault
            yield from _forwarders(working)


@lru_cache(maxsize=2)
def _segments(fabric: Fabric) -> dict[str, dict[str, Segment]]:
    """By ESI, and then by device."""
    found: dict[str, dict[str, Segment]] = defaultdict(dict)
    for device, row in fabric.snapshot.all_rows(SEGMENTS):
        found[row.esi][device] = row
    return dict(found)


def _subject(device: str, row: Segment) -> Subject:
    return Subject("segment", device, row.esi)


def _about(
    device: str, row: Segment, what: str, ending: str, severity: Severity, because: Reason | None
) -> Observation:
    """A segment is called by its bond, which says more to a person than an ESI does."""
    title = Batch(f"{{what}} {ending}", "multihomed bond", by_device)
    return Observation(
        [_subject(device, row).fact(what)], title, severity, because, items=[f"{device}:{row.interface}"]
    )


def _others(fabric: Fabric, device: str, row: Segment) -> list[str]:
    """The other switches that are on the segment at either end of the window."""
    return sorted({name for side in (fabric, fabric.other) for name in _segments(side).get(row.esi, {})} - {device})


def _changes(after: Fabric, change: RowChange[Segment]) -> Iterator[Observation]:
    name, row, fields = change.device, change.row, change.fields
    segment, bond = _subject(name, row), subjects.port(name, row.interface)
    named = words(name, row.interface, row.esi)
    if what := existence(change):
        severity = Severity.DEGRADED if what == REMOVED and row.up else Severity.NOTICE
        ending = "joined an Ethernet segment" if what == ADDED else "left the Ethernet segment"
        observation = _about(name, row, what, ending, severity, bond.fact(what))
        observation.words = named
        observation.evidence = [evidence(bond, "ESI", *((None, row.esi) if what == ADDED else (row.esi, None)))]
        yield observation
    for field, label in (("interface", "bond"), ("preference", "forwarder preference")):
        if field in fields:
            yield altered(segment, change, field, f"The {label} of {{what}}", "Ethernet segment", words=named)
    if "up" in fields and not row.up:
        yield _down(after, name, row)
    elif "up" in fields:
        because = any_of(came_up(after, bond), device_did(name, *events.ENTERED_SERVICE))
        observation = _about(name, row, UP, "came up", Severity.NOTICE, because)
        observation.repairs = [segment.fact(DOWN)]
        yield observation
    if difference := fields.get("peers"):
        yield from (_peer(after, name, row, vtep, _LOST) for vtep in difference.removed)
        yield from (_peer(after, name, row, vtep, _GAINED) for vtep in difference.added)


def _peer(after: Fabric, name: str, row: Segment, vtep: str, what: str) -> Observation:
    owners = sorted(after.vtep_owners.get(vtep, ()))
    involved = [*(owners or _others(after, name, row)), name]
    segments = [_subject(each, row) for each in involved]
    if what == _LOST:
        because = any_of(happened(segments, DOWN, REMOVED), device_did(involved, *events.LEFT_SERVICE))
        observation = _about(name, row, what, "lost {others} as a peer", Severity.DEGRADED, because)
    else:
        because = any_of(happened(segments, UP, ADDED), device_did(involved, *events.ENTERED_SERVICE))
        observation = _about(name, row, what, "gained {others} as a peer", Severity.NOTICE, because)
        observation.repairs = [observation.subject.fact(_ALONE)]
    observation.others, observation.reread = owners or [vtep], [name]
    return observation


def _down(fabric: Fabric, name: str, row: Segment) -> Observation:
    unused = not row.peers and not any(each.up for each in _segments(fabric)[row.esi].values())
    because = any_of(
        went_down(fabric, subjects.port(name, row.interface)),
        device_did(name, events.DRAINED, events.ISOLATED),
        any_of(_subject(name, row).fact(ADDED), device_did(name, events.JOINED)) if unused else None,
    )
    observation = _about(name, row, DOWN, "{is} down", Severity.DEGRADED, because)
    observation.only_if_new = unused
    return observation


def _short_of_peers(fabric: Fabric, name: str, row: Segment, working: dict[str, Segment]) -> Observation | None:
    unheard = [
        other
        for other in working
        if other != name
        and (vteps := {vni.vtep for vni in fabric.vnis.get(other, {}).values()} - {None})
        and vteps.isdisjoint(row.peers)
    ]
    if row.peers and not unheard:
        return None
    segment, others = _subject(name, row), _others(fabric, name, row)
    theirs = [_subject(other, row) for other in others]
    because = any_of(
        segment.fact(_LOST),
        happened(theirs, DOWN),
        device_did([name, *others], *events.LEFT_SERVICE),
        happened(segment, UP, ADDED),
        happened(theirs, _ALONE),
    )
    ending = "cannot hear {others} on the same segment" if unheard else "{is} single-homed: no other switch is up on it"
    observation = _about(name, row, _ALONE, ending, Severity.DEGRADED, because)
    observation.others, observation.reread = unheard, [name]
    if not getattr(_segments(fabric.other).get(row.esi, {}).get(name), "up", False):
        bond = subjects.port(name, row.interface)
        observation.harm_unless = NOTHING if unheard else brought_up_as_planned(fabric, bond)
    return observation


def _forwarders(working: dict[str, Segment]) -> Iterator[Observation]:
    """With two, the host gets each broadcast twice. Only a segment that was seen whole can be said to have none."""
    elected = [name for name, row in working.items() if row.forwarder]
    whole = all(row.forwarder is not None and len(row.peers) == len(working) - 1 for row in working.values())
    if len(elected) > 1 or (len(working) > 1 and whole and not elected):
        segments = [_subject(name, row) for name, row in working.items()]
        yield Observation(
            [segment.fact("forwarder") for segment in segments],
            Batch(
                f"{{what}}: {'more than one' if elected else 'no'} designated forwarder",
                "Ethernet segment",
                by_device,
            ),
            Severity.DEGRADED,
            because=happened(segments, _ALONE, _LOST),
            items=[str(segments[0])],
            reread=list(working),
        )
