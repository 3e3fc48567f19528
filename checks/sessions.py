"""For the BGP check: sessions that went down, came up or were reset, and what each of those can follow from."""

from collections.abc import Iterable, Iterator

from snapval.explain import Observation, Reason, Window, all_of, any_of, evidence, happened
from snapval.explain.paths import GAIN, LOSS, Direction
from snapval.fabric import Fabric, Peering, Subject, subjects
from snapval.fabric.subjects import (
    ADDED,
    BOUNCED,
    CONNECTED,
    DOWN,
    DRAINED,
    ENTERED_SERVICE,
    GONE,
    ISOLATED,
    RECABLED,
    REMOVED,
    RESTARTED,
    STOPPED,
    UNSTABLE,
    UP,
)  # fmt: skip
from snapval.result import Evidence, Severity
from snapval.state import BGP
from snapval.words import count

RENEGOTIATED = "renegotiated"
"""A setting of the session changed, which takes a reset."""


def is_up(fabric: Fabric, end: Subject) -> bool | None:
    if not fabric.has(end.device, BGP):
        return None
    return end in fabric.sessions and fabric.sessions[end].up


def state_changes(window: Window) -> Iterator[Observation]:
    found: dict[tuple[Direction, tuple[Subject, ...]], Peering] = {}
    for change in window.changes(BGP):
        end = subjects.session(change.device, change.row.vrf, change.row.peer)
        if (was := is_up(window.before, end)) != is_up(window.after, end):
            working, broken = (window.before, window.after) if was else (window.after, window.before)
            peering = working.peering(end)
            # A far end that did not do the same now talks to another port, and is no part of this.
            ends = tuple(each for each in peering.ends if is_up(working, each) is not False and not is_up(broken, each))
            found[LOSS if was else GAIN, ends] = peering
    for (direction, ends), peering in found.items():
        yield _went_down(window, peering, ends) if direction is LOSS else _came_up(window, peering, ends)


def resets(window: Window) -> Iterator[Observation]:
    lasting = (end for end, row in window.after.sessions.items() if row.up and is_up(window.before, end))
    for peering in dict.fromkeys(map(window.after.peering, lasting)):
        if times := window.events.resets(peering):
            yield _reset(window, peering, times)


def whole_devices(window: Window, observations: Iterable[Observation]) -> Iterator[Observation]:
    """If all of a node's sessions did the same thing, the cause may be the node."""
    touched = {node for each in observations for node in window.after.peering(each.subject).nodes}
    for node in sorted(touched):
        for what, side, inferred, title in (
            (DOWN, window.before, ISOLATED, "lost all its {}"),
            (UP, window.after, CONNECTED, "established all its {}"),
            (BOUNCED, window.after, BOUNCED, "had all its {} reset"),
        ):
            if peerings := list(filter(side.established, side.peerings_of(node))):
                yield Observation(
                    [subjects.device(node).fact(inferred)],
                    f"{node} {title.format(count(len(peerings), 'BGP session'))}",
                    Severity.NOTICE if what == UP else Severity.DEGRADED,
                    gathers=[peering.ends[0].fact(what) for peering in peerings],
                    repairs=[end.fact(DOWN) for peering in peerings for end in peering.ends if what == UP],
                )


def ports_under(fabric: Fabric, ends: Iterable[Subject]) -> list[Subject]:
    return [port for end in ends if (port := fabric.session_port(end))]


def words_for(ends: Iterable[Subject]) -> list[Subject]:
    return [subjects.word(end.device, end.name) for end in ends]


def nodes_of(peering: Peering) -> list[Subject]:
    return [subjects.device(node) for node in peering.nodes]


def _went_down(window: Window, peering: Peering, ends: tuple[Subject, ...]) -> Observation:
    shut = [end for end in ends if end in window.after.sessions and window.after.sessions[end].shut]
    where = f" on {shut[0].device}" if len(shut) == 1 else ""
    ports = ports_under(window.before, ends)
    # The link that a cable left is no excuse for the session at the end that stayed.
    if ends == peering.ends and any(window.after.is_up(port) and _recabled(window, port) for port in ports):
        ports = []
    return Observation(
        [end.fact(DOWN) for end in ends],
        f"BGP session {peering} {'was shut' if shut else 'went down'}{where}",
        Severity.DEGRADED,
        because=any_of(
            happened(ports, DOWN, REMOVED),
            happened(nodes_of(peering), GONE, STOPPED, ISOLATED, REMOVED),
            happened(nodes_of(peering), DRAINED) if shut else None,
            happened(ends, REMOVED),
            _underlay(window, window.before, ends, LOSS),
        ),
        words=words_for(ends),
        vrfs=[end.scope for end in ends],
        others=peering.nodes,
        evidence=_states(window, ends),
    )


def _came_up(window: Window, peering: Peering, ends: tuple[Subject, ...]) -> Observation:
    was_shut = any(window.before.sessions[end].shut for end in ends if end in window.before.sessions)
    return Observation(
        [end.fact(UP) for end in ends],
        f"BGP session {peering} {'was enabled' if was_shut else 'came up'}",
        because=any_of(
            happened(ports_under(window.after, ends), UP, ADDED, RECABLED),
            happened(nodes_of(peering), *ENTERED_SERVICE),
            happened(ends, ADDED),
            _underlay(window, window.after, ends, GAIN),
        ),
        repairs=[] if was_shut else [end.fact(DOWN) for end in ends],
        words=words_for(ends),
        vrfs=[end.scope for end in ends],
        others=peering.nodes,
        evidence=_states(window, ends),
    )


def _reset(window: Window, peering: Peering, times: int) -> Observation:
    after = window.after
    interfaces = ports_under(after, peering.ends)
    ports = [*interfaces, *(port for interface in interfaces for port in after.beneath(interface))]
    unstable = window.events.is_excessive(times, peering.nodes)
    because = happened(ports, UNSTABLE)
    if not unstable:
        because = any_of(
            happened(ports, BOUNCED, RECABLED, UNSTABLE),
            happened(nodes_of(peering), RESTARTED, BOUNCED, "router id"),
            happened(peering.ends, RENEGOTIATED, RECABLED),
            None if ports else _underlay_bounced(after, peering),
        )
    return Observation(
        [end.fact(UNSTABLE if unstable else BOUNCED) for end in peering.ends],
        f"BGP session {peering} was reset" + (f" {times} times" if times > 1 else ""),
        Severity.DEGRADED,
        because=because,
        amount=times,
        vrfs=[end.scope for end in peering.ends],
        others=peering.nodes,
        evidence=[
            evidence(end, "times established", old.times_established, after.sessions[end].times_established)
            for end in peering.ends
            if (old := window.before.sessions.get(end)) and end in after.sessions
        ],
    )


def _recabled(window: Window, port: Subject) -> bool:
    old, new = window.before.wiring.cables.get(port), window.after.wiring.cables.get(port)
    return old is not None and new is not None and old != new and bool(new.name)


def _underlay(window: Window, fabric: Fabric, ends: tuple[Subject, ...], direction: Direction) -> Reason:
    """A session between loopbacks needs a route to the far one."""
    dependencies = window.dependencies[direction]
    multihop = [end for end in ends if fabric.session_port(end) is None]
    return any_of(*(dependencies.reach(end.device, end.name, end.scope) for end in multihop))


def _underlay_bounced(fabric: Fabric, peering: Peering) -> Reason:
    """A session between loopbacks is reset if the two were cut off from each other, or one of them from all."""
    near, far = peering.nodes
    direct = [port for port in fabric.ports_facing(far) if port.device == near]
    underlay = [each for each in fabric.between(near, far) if ports_under(fabric, each.ends)]

    def all_bounced(ports: list[Subject]) -> Reason:
        return all_of(
            any_of(happened(port, BOUNCED, UNSTABLE, DOWN), happened(subjects.device(port.device), RESTARTED))
            for port in ports
        )

    return any_of(
        all_of(happened(port, BOUNCED, UNSTABLE, RECABLED) for port in direct),
        all_of(happened(each.ends, BOUNCED, UNSTABLE) for each in underlay),
        *(all_bounced(fabric.ports_facing(node)) for node in peering.nodes),
    )


def _states(window: Window, ends: tuple[Subject, ...]) -> list[Evidence]:
    def state(fabric: Fabric, end: Subject) -> str | None:
        row = fabric.sessions.get(end)
        return None if row is None else "shut" if row.shut else row.state

    compared = [end for end in ends if window.comparison.comparable(end.device, BGP)]
    return [evidence(end, "state", state(window.before, end), state(window.after, end)) for end in compared]
