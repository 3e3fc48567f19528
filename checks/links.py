"""For the interfaces check: links that went down, came up or flapped."""

from collections.abc import Iterator

from snapval.explain import Observation, Planned, Reason, Window, all_of, any_of, evidence, happened
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.subjects import (
    ADDED,
    BOUNCED,
    DARK,
    DOWN,
    DRAINED,
    GONE,
    HELD,
    JOINED,
    LIT,
    RECABLED,
    RELEASED,
    REMOVED,
    RESTARTED,
    RETURNED,
    UNSTABLE,
    UP,
)  # fmt: skip
from snapval.result import Evidence, Severity
from snapval.state import INTERFACES
from snapval.state.ports import PHYSICAL
from snapval.words import count


def link_name(fabric: Fabric, ends: tuple[Subject, ...]) -> str:
    if len(ends) == 2:
        return f"Link {ends[0]} - {ends[1]}"
    row = fabric.interfaces.get(ends[0])
    return f"{'Port' if row is None or row.kind == PHYSICAL else 'Interface'} {ends[0]}"


def state_changes(window: Window) -> Iterator[Observation]:
    links: dict[tuple[str, tuple[Subject, ...]], None] = {}
    for change in window.changes(INTERFACES):
        port = subjects.port(change.device, change.row.name)
        was, now = window.before.is_up(port), window.after.is_up(port)
        # A virtual interface that came or went has said all by that.
        if was != now and (change.row.kind == PHYSICAL or (change.before and change.after)):
            lit, dark = (window.before, window.after) if was else (window.after, window.before)
            # A far end that did not do the same has had its cable moved, and is no part of this.
            ends = tuple(end for end in lit.link(port) if lit.is_up(end) is not False and not dark.is_up(end))
            links[DOWN if was else UP, _ordered(lit, ends)] = None
    for what, ends in links:
        yield _went_down(window, ends) if what == DOWN else _came_up(window, ends)


def flaps(window: Window) -> Iterator[Observation]:
    before, after = window.before, window.after
    links = dict.fromkeys(
        _ordered(after, after.link(port))
        for port, row in after.interfaces.items()
        if row.kind == PHYSICAL and row.oper == "up" and before.is_up(port)
    )
    for ends in links:
        if times := max(window.events.flaps(end) or 0 for end in ends if before.is_up(end) is not False):
            yield _flapped(window, ends, times)


def whole_devices(window: Window, observations: list[Observation]) -> Iterator[Observation]:
    """If all of a node's links did the same thing, the cause may be the node."""
    for node in sorted({device for observation in observations for device in observation.devices}):
        device = subjects.device(node)
        for what, side, inferred, title in (
            (DOWN, window.before, DARK, "lost all {} to the fabric"),
            (UP, window.after, LIT, "brought up all {} to the fabric"),
            (BOUNCED, window.after, BOUNCED, "had all {} go down and come back"),
        ):
            if ports := [port for port in side.ports_facing(node) if side.is_up(port)]:
                yield Observation(
                    [device.fact(inferred)],
                    f"{node} {title.format('its ' + count(len(ports), 'link'))}",
                    Severity.NOTICE if what == UP else Severity.DEGRADED,
                    gathers=[port.fact(what) for port in ports],
                )


def _ordered(fabric: Fabric, ends: tuple[Subject, ...]) -> tuple[Subject, ...]:
    return tuple(sorted(ends, key=lambda end: (not fabric.in_inventory(end.device), end)))


def _went_down(window: Window, ends: tuple[Subject, ...]) -> Observation:
    before = window.before
    shut = [end for end in ends if _admin(window, end) == ("up", "down")]
    where = f" on {shut[0].device}" if len(shut) == 1 < len(ends) else ""
    nodes = [subjects.device(end.device) for end in ends]
    return Observation(
        [end.fact(DOWN) for end in sorted(ends, key=lambda end: end not in shut)],
        f"{link_name(before, ends)} {'was shut' if shut else 'went down'}{where}",
        Severity.DEGRADED,
        because=any_of(
            happened(nodes, GONE, DARK, REMOVED),
            happened(nodes, DRAINED) if shut else None,
            happened(ends, REMOVED),
            None if shut else happened(ends, HELD),
            happened((far for far in before.link(ends[0]) if far not in ends), RECABLED),
            *(_structure(window, before, end, DOWN, REMOVED) for end in ends),
        ),
        words=_words(ends),
        evidence=_states(window, ends),
    )


def _came_up(window: Window, ends: tuple[Subject, ...]) -> Observation:
    after = window.after
    enabled = any(_admin(window, end) == ("down", "up") for end in ends)
    nodes = [subjects.device(end.device) for end in ends]
    return Observation(
        [end.fact(UP) for end in ends],
        f"{link_name(after, ends)} {'was enabled' if enabled else 'came up'}",
        because=any_of(
            happened(nodes, JOINED, LIT),
            happened(nodes, RETURNED) if enabled else None,
            happened(ends, ADDED, RECABLED),
            None if enabled else happened(ends, RELEASED),
            *(_structure(window, after, end, UP, ADDED) for end in ends),
        ),
        repairs=[] if enabled else [end.fact(DOWN) for end in ends],
        words=_words(ends),
        evidence=_states(window, ends),
    )


def _flapped(window: Window, ends: tuple[Subject, ...], times: int) -> Observation:
    name = link_name(window.after, ends)
    counters = [
        evidence(
            end, "carrier changes", *(side.interfaces[end].carrier_changes for side in (window.before, window.after))
        )
        for end in ends
        if end in window.before.interfaces and end in window.after.interfaces
    ]
    if window.events.is_excessive(times, tuple(end.device for end in ends)):
        title = f"{name} is unstable: it went down and came back {times} times"
        return Observation(
            [end.fact(UNSTABLE) for end in ends], title, Severity.DEGRADED, amount=times, evidence=counters
        )
    masters = [
        subjects.port(end.device, row.master)
        for end in ends
        if (row := window.after.interfaces.get(end)) and row.master
    ]
    return Observation(
        [end.fact(BOUNCED) for end in ends],
        f"{name} went down and came back" + (f" {times} times" if times > 1 else ""),
        Severity.NOTICE if window.after.is_management(ends[0]) else Severity.DEGRADED,
        because=any_of(
            happened((subjects.device(end.device) for end in ends), RESTARTED, BOUNCED),
            happened(ends, RECABLED, "speed", "mtu"),
            happened(masters, BOUNCED),
        ),
        amount=times,
        evidence=counters,
    )


def _structure(window: Window, fabric: Fabric, port: Subject, state: str, existence: str) -> Reason | None:
    """An interface follows what it stands on, and a bond that is shut takes its members with it."""
    if (row := fabric.interfaces.get(port)) is None:
        return None
    master = subjects.port(port.device, row.master or "")
    by_hand = len(set(_admin(window, port))) > 1
    members = [member for member in fabric.members(port) if fabric.is_up(member)]
    return any_of(
        happened(subjects.port(port.device, row.parent), state, existence) if row.parent else None,
        master.fact(state) if len(set(_admin(window, master))) > 1 else None,
        None if by_hand else all_of(happened(member, state, existence, "master") for member in members),
        # One tunnel may carry many VNIs, and is then still needed when one of them goes.
        all_of(vni.fact(existence) for vni in vnis_of(fabric, port)) if row.kind != PHYSICAL else None,
        for_planned_peers(fabric, port, existence),
    )


def for_planned_peers(fabric: Fabric, port: Subject, existence: str) -> Reason | None:
    """That the plan adds, or removes, every peer on a routed port. The port is theirs, and may come or go with them."""
    if port not in fabric.interfaces or fabric.interfaces[port].kind not in (PHYSICAL, "bond"):
        return None
    peers = [end for end in fabric.sessions_of(port.device) if fabric.session_port(end) == port]
    return all_of(Planned(end.fact(existence)) for end in peers)


def vnis_of(fabric: Fabric, port: Subject) -> list[Subject]:
    """The VNIs that an interface exists for: as their tunnel, their gateway or, for a layer-3 VNI, their VRF."""
    return [
        subjects.vni(port.device, vni.vni)
        for vni in fabric.known_vnis(port.device).values()
        if port.name in (vni.interface, vni.svi, vni.vrf if vni.type == "l3" else None)
    ]


def _admin(window: Window, port: Subject) -> tuple[str, ...]:
    """Before and after, or nothing if the interface was not there both times."""
    rows = [side.interfaces.get(port) for side in (window.before, window.after)]
    return tuple(row.admin for row in rows if row) if all(rows) else ()


def _words(ends: tuple[Subject, ...]) -> list[Subject]:
    return [subjects.word(end.device, end.name) for end in ends if end.name]


def _states(window: Window, ends: tuple[Subject, ...]) -> list[Evidence]:
    def state(fabric: Fabric, end: Subject) -> str | None:
        row = fabric.interfaces.get(end)
        return None if row is None else "shut" if row.admin == "down" else row.oper

    compared = [end for end in ends if end.name and window.comparison.comparable(end.device, INTERFACES)]
    return [evidence(end, "state", state(window.before, end), state(window.after, end)) for end in compared]
