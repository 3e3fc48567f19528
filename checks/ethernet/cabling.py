"""Who is at the other end of each cable."""

from collections.abc import Iterator

from snapval.explain import Batch, Check, Observation, Planned, Reason, Window, any_of, evidence, happened
from snapval.explain.batch import by_culprit, by_other
from snapval.explain.rules import FieldChange, Rule, unknown_at_one_end, worse_if_less
from snapval.fabric import Subject, events, subjects
from snapval.fabric.directory import usable_name
from snapval.fabric.events import Event, changed
from snapval.fabric.wiring import same_end
from snapval.result import Severity
from snapval.state import LLDP, SYSTEM, LldpNeighbor
from snapval.words import listing

_FELL_SILENT = Event("silent")
_HEARD_ELSEWHERE = Event("heard elsewhere")
_MOVED = Batch("{what} {was} moved", "cable", by_other)
_SILENT = Batch("LLDP no longer hears {others} on {what}", "port", by_culprit)


def _far_mtu_changed(change: FieldChange[LldpNeighbor]) -> Reason:
    return happened(change.window.after.link(change.subject)[1:], events.MTU)


class Cabling(Check):
    """A cable leads to another port or device than before, or LLDP hears another neighbour on it, or none."""

    tables = (LLDP,)
    covers = {LLDP: (events.ADDED, events.REMOVED)}
    rules = (
        Rule(
            LLDP,
            "max_frame_size",
            worse_if_less,
            label="The maximum frame size",
            because=_far_mtu_changed,
            unless=unknown_at_one_end,
        ),
    )

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.wiring.cables, window.after.wiring.cables
        moved = [port for port, far in before.items() if port in after and not same_end(far, after[port])]
        # Either end may report a move. The one that still faces the same device tells it best.
        moved.sort(key=lambda port: (before[port].device != after[port].device, port))
        told = set()
        for port in moved:
            if port not in told:
                told.add(after[port])
                yield _moved(window, port, before[port], after[port])
        yield from _heard_elsewhere(window, set(moved) | told)
        for port, far in before.items():
            heard_before, listening = port in window.before.lldp, window.after.has(port.device, LLDP)
            silent = port not in after or port not in window.after.lldp
            if heard_before and listening and silent and window.after.is_up(port):
                yield _fell_silent(port, far, still_cabled=port in after)


def _moved(window: Window, port: Subject, old: Subject, new: Subject) -> Observation:
    # A server announces its ports by MAC, so a new card looks like another port.
    new_card = old.device == new.device and not window.after.in_inventory(new.device)
    return Observation(
        [port.fact(events.RECABLED), new.fact(events.RECABLED)],
        _MOVED,
        because=happened([port, old, subjects.device(old.device)], events.REPLACED) if new_card else None,
        words=[subjects.word(end.device, end.name) for end in (port, old, new) if end.name],
        items=[f"{port} - {new} (was {old})"],
        others=[new.device],
        evidence=[evidence(port, "leads to", old, new)],
    )


def _heard_elsewhere(window: Window, moved: set[Subject]) -> Iterator[Observation]:
    """The cables are taken from BGP where it knows them, so LLDP may have changed where no cable did."""
    for port in sorted({subjects.port(each.device, each.row.port) for each in window.changes(LLDP)} - moved):
        old, new = window.before.wiring.heard_on(port), window.after.wiring.heard_on(port)
        cable = window.after.wiring.cables.get(port)
        if old and new and cable and not same_end(old, new) and not same_end(cable, new):
            yield Observation(
                [port.fact(_HEARD_ELSEWHERE)],
                f"LLDP on {port} now hears {new}, though BGP still leads to {cable}",
                because=happened([old, new], events.RECABLED),
                others=[new.device],
                evidence=[evidence(port, "LLDP neighbour", old, new)],
            )
        elif old and cable and same_end(old, cable):
            yield from _announced_differently(window, port, cable)


def _announced_differently(window: Window, port: Subject, far: Subject) -> Iterator[Observation]:
    """The cable leads where it did, and its far end gives another name for itself or for its port."""
    sides = (side.lldp.get(port, ()) for side in (window.before, window.after))
    old, new = ({(usable_name(row.neighbor) or "", row.neighbor_port) for row in rows} for rows in sides)
    # A daemon that starts before the host has its name announces "localhost".
    if not all(name for name, _ in old | new):
        old, new = ({("", name) for _, name in side} for side in (old, new))
    if old and new and old != new and window.after.in_inventory(far.device):
        was, now = (listing(f"{name or far.device}:{at}" for name, at in side) for side in (old, new))
        device = subjects.device(far.device)
        yield Observation(
            [port.fact(_HEARD_ELSEWHERE)],
            f"LLDP on {port} now hears {now}, not {was}",
            because=any_of(
                happened(far, events.DESCRIPTION, events.MAC, events.RECABLED),
                happened(device, changed(SYSTEM, "hostname"), events.REPLACED),
                # Settings and releases differ in how they name a port.
                happened(device, events.VERSION) if window.after.wiring.heard_on(port) == far else None,
                Planned(device.fact(events.CONFIGURED)),
            ),
            others=[far.device],
            evidence=[evidence(port, "LLDP neighbour", was, now)],
        )


def _fell_silent(port: Subject, far: Subject, *, still_cabled: bool) -> Observation:
    """LLDP may take half a minute to speak on a link that has just come back."""
    return Observation(
        [port.fact(_FELL_SILENT)],
        _SILENT,
        Severity.NOTICE,
        because=any_of(
            happened(subjects.device(far.device), *events.LEFT_SERVICE, events.REMOVED),
            happened(far, events.DOWN, events.RECABLED),
            happened([port, far], events.BOUNCED) if still_cabled else None,
        ),
        reread=[port.device],
        items=[str(port)],
        others=[far.device],
        evidence=[evidence(port, "LLDP neighbour", far, None)],
    )
