"""EVPN multihoming: the Ethernet segments that a switch shares with others."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from snapval.checks.switch.ports import brought_up_as_planned, came_up, went_down
from snapval.compare import RowChange
from snapval.explain import Batch, Check, FieldChange, Observation, Rule, Window, evidence
from snapval.explain.batch import by_device
from snapval.explain.observation import observed
from snapval.explain.reasons import NOTHING, Reason, any_of, device_did, happened
from snapval.fabric import Fabric, Subject, events, subjects
from snapval.fabric.events import ADDED, DOWN, REMOVED, UP, Event, changed
from snapval.result import Severity
from snapval.state import SEGMENTS, Segment

Change = FieldChange[Segment]

_ALONE, _LOST, _GAINED = Event("alone"), Event("lost a peer"), Event("gained a peer")
_BAD_ELECTION, _ELECTED = Event("forwarder"), Event("forwarder moved")
_UNHEARD = "{what} cannot hear {others} on the same segment"
_SINGLE_HOMED = "{what} {is} single-homed: no other switch is up on it"
_FORWARDERS = Batch("{what}: {number} designated forwarder", SEGMENTS.noun, by_device)


def _words(change: Change) -> tuple[str, str]:
    return change.row.interface, change.row.esi


def _why_another_forwarder(change: Change) -> Reason:
    """There is an election whenever a switch joins or leaves the segment."""
    names = [change.subject.device, *_others(change.window.after, change.subject.device, change.row)]
    segments = [_subject(name, change.row) for name in names]
    return any_of(
        happened(segments, DOWN, UP, ADDED, REMOVED, _LOST, _GAINED, changed(SEGMENTS, "preference"), _BAD_ELECTION),
        device_did(names, events.RESTARTED, *events.LEFT_SERVICE, *events.ENTERED_SERVICE),
    )


class Multihoming(Check):
    """An EVPN Ethernet segment came, went, changed or is down; has no other switch on it, or one that it does not
    hear from; or has not exactly one designated forwarder."""

    tables = (SEGMENTS,)
    covers = {SEGMENTS: (ADDED, REMOVED, "up", "peers")}
    rules = (
        Rule(SEGMENTS, "interface", label="The bond", words=_words),
        Rule(
            SEGMENTS,
            "problems",
            lambda change: Severity.DEGRADED if change.added else Severity.NOTICE,
            label="The problems",
            words=_words,
        ),
        Rule(SEGMENTS, "preference", label="The forwarder preference", words=_words),
        Rule(
            SEGMENTS,
            "forwarder",
            title=Batch("The designated forwarder of {what} changed", SEGMENTS.noun),
            event=_ELECTED,
            because=_why_another_forwarder,
            words=(),
        ),
    )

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
    device: str, row: Segment, what: Event, template: str, severity: Severity, because: Reason | None, **fields: Any
) -> Observation:
    """Titles name a segment by its bond, which is easier to recognise than an ESI."""
    title, bond = Batch(template, "multihomed bond", by_device), f"{device}:{row.interface}"
    return observed(_subject(device, row), what, title, severity, because, items=[bond], **fields)


def _others(fabric: Fabric, device: str, row: Segment) -> list[str]:
    """The other switches that are on the segment at either end of the window."""
    return sorted({name for side in (fabric, fabric.other) for name in _segments(side).get(row.esi, {})} - {device})


def _changes(after: Fabric, change: RowChange[Segment]) -> Iterator[Observation]:
    name, row, fields = change.device, change.row, change.fields
    segment, bond = _subject(name, row), subjects.port(name, row.interface)
    if not change.before or not change.after:
        what, esi = (ADDED, (None, row.esi)) if change.after else (REMOVED, (row.esi, None))
        severity = Severity.DEGRADED if change.before and row.up else Severity.NOTICE
        title = "{what} joined an Ethernet segment" if change.after else "{what} left the Ethernet segment"
        named, values = subjects.words(name, row.interface, row.esi), [evidence(bond, "ESI", *esi)]
        yield _about(name, row, what, title, severity, bond.fact(what), words=named, evidence=values)
    if "up" in fields and not row.up:
        yield _down(after, name, row)
    elif "up" in fields:
        because = any_of(came_up(after, bond), device_did(name, *events.ENTERED_SERVICE))
        yield _about(name, row, UP, "{what} came up", Severity.NOTICE, because, repairs=[segment.fact(DOWN)])
    if difference := fields.get("peers"):
        yield from (_peer(after, name, row, vtep, _LOST) for vtep in difference.removed)
        yield from (_peer(after, name, row, vtep, _GAINED) for vtep in difference.added)


def _peer(after: Fabric, name: str, row: Segment, vtep: str, what: Event) -> Observation:
    owners = sorted(after.vtep_owners.get(vtep, ()))
    involved = [*(owners or _others(after, name, row)), name]
    segments = [_subject(each, row) for each in involved]
    if what == _LOST:
        because = any_of(happened(segments, DOWN, REMOVED), device_did(involved, *events.LEFT_SERVICE))
        observation = _about(name, row, what, "{what} lost {others} as a peer", Severity.DEGRADED, because)
    else:
        because = any_of(happened(segments, UP, ADDED), device_did(involved, *events.ENTERED_SERVICE))
        observation = _about(name, row, what, "{what} gained {others} as a peer", Severity.NOTICE, because)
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
    return _about(name, row, DOWN, "{what} {is} down", Severity.DEGRADED, because, only_if_new=unused)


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
    title = _UNHEARD if unheard else _SINGLE_HOMED
    observation = _about(name, row, _ALONE, title, Severity.DEGRADED, because, others=unheard, reread=[name])
    if not getattr(_segments(fabric.other).get(row.esi, {}).get(name), "up", False):
        bond = subjects.port(name, row.interface)
        observation.harm_unless = NOTHING if unheard else brought_up_as_planned(fabric, bond)
    return observation


def _forwarders(working: dict[str, Segment]) -> Iterator[Observation]:
    """With two, the host gets each broadcast twice. That there is none is known only if all its switches were read."""
    elected = [name for name, row in working.items() if row.forwarder]
    whole = all(row.forwarder is not None and len(row.peers) == len(working) - 1 for row in working.values())
    if len(elected) > 1 or (len(working) > 1 and whole and not elected):
        segments = [_subject(name, row) for name, row in working.items()]
        yield Observation(
            [segment.fact(_BAD_ELECTION) for segment in segments],
            _FORWARDERS.about(number="more than one" if elected else "no"),
            Severity.DEGRADED,
            because=happened(segments, _ALONE, _LOST),
            items=[str(segments[0])],
            reread=list(working),
        )
