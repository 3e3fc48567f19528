"""Links that went down, came up, flapped or are stuck."""

from collections import Counter
from collections.abc import Iterator

from snapval.checks.infiniband import rates
from snapval.checks.infiniband.wording import FASTER, SLOWER, STUCK, devices_of, ends, link_facts, link_name, own_table
from snapval.explain import Batch, Check, Observation, Window, any_of, evidence, happened
from snapval.explain.batch import group_by
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import (
    ADDED,
    BOUNCED,
    DARK,
    DOWN,
    GONE,
    JOINED,
    LIT,
    RECABLED,
    REMOVED,
    REPLACED,
    RESTARTED,
    UNSTABLE,
    UP,
)
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.counters import LINK_DOWNED
from snapval.fabric.infiniband.managers import NO_MASTER
from snapval.fabric.infiniband.topology import Link
from snapval.result import Evidence, FindingClass, Severity
from snapval.state import IB_LINKS, IB_PORTS, IB_SWITCH_PORTS
from snapval.state.infiniband import ACTIVE, NO_LINK
from snapval.words import count

_STUCK = Batch("{what} {is} stuck in Initialize", "link")
_MUTE = Batch(
    "{others} does not answer, and {count} to it {is} stuck in Initialize",
    "link",
    lambda observations: group_by(observations, lambda each: each.others[0]),
)
_WITHOUT_LINK = Batch("{what} {is} without a link", "InfiniBand port")


class Links(Check):
    """A link went down, came up or flapped, runs narrower or slower, or is stuck short of Active."""

    tables = (IB_LINKS, IB_PORTS, IB_SWITCH_PORTS)
    covers = {
        IB_LINKS: (ADDED, REMOVED, "state", "physical", "lid", "width", "speed", "peer_guid", "peer_port"),
        IB_PORTS: (
            ADDED,
            REMOVED,
            "guid",
            "node_guid",
            "system_guid",
            "state",
            "physical",
            "rate",
            "firmware",
            "link_layer",
            "lid",
            "sm_lid",
            "runs_sm",
        ),
        IB_SWITCH_PORTS: (ADDED, REMOVED, "state", "physical", "width", "speed"),
    }

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        found = [
            *(_went_down(before, after, link) for link in _only_in(before, after)),
            *(_came_up(before, after, link) for link in _only_in(after, before)),
            *_flaps(window),
        ]
        yield from found
        for node in sorted({device for observation in found for device in observation.devices}):
            yield from _whole_node(before, after, node)
        yield from rates.changes(before, after)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        network = fabric.infiniband
        found = [*_stuck(network), *rates.below_the_usual(network)]
        for fault in found:
            if all(network.baseline.is_up(fact.subject) is None for fact in fault.facts):
                fault.unexplained = FindingClass.UNVERIFIED  # It may be as old as the baseline, which did not see it.
        found += _without_link(network)
        for fault in found:
            fault.table = own_table(fabric, fault.subject.device)
            yield fault


def _without_link(network: InfiniBand) -> Iterator[Observation]:
    """Many adapters have a spare port. A host's last one is not spare, and nor is one that most hosts use."""
    linked = [port for port, row in network.own_ports.items() if row.state != NO_LINK]
    attached = {port.device for port in linked if port not in network.private_ports}
    in_use = Counter(port.name for port in linked)
    fitted = Counter(port.name for port in network.own_ports)
    for port, row in network.own_ports.items():
        if row.state == NO_LINK:
            spare = port.device in attached and 2 * in_use[port.name] <= fitted[port.name]
            yield Observation(
                [port.fact(DOWN)],
                _WITHOUT_LINK,
                because=any_of(subjects.device(port.device).fact(JOINED), port.fact("added")),
                only_if_new=spare and port not in network.private_ports,
                items=[str(port)],
            )


def _only_in(lit: InfiniBand, dark: InfiniBand) -> Iterator[Link]:
    for link in lit.links:
        if any(dark.is_up(end) is False for end in link):
            # An end that has another cable in it was moved, and is no part of this.
            yield tuple(end for end in link if end not in dark.wiring)


def _went_down(before: InfiniBand, after: InfiniBand, link: Link) -> Observation:
    shut = any(end in after.ports and after.ports[end].physical == "disabled" for end in link)
    title = f"{link_name(link)} {'was shut' if shut else 'went down'}"
    if any(before.kind(end) == "sharp" for end in link):
        title = f"The SHARP aggregation node of {link[0].device} is gone from port {link[0].name}"
    return Observation(
        link_facts(link, DOWN),
        title,
        _harm_without(before, link),
        because=any_of(
            happened(devices_of(link), GONE, DARK, REMOVED),
            happened(_moved_away(before, link), RECABLED),
        ),
        hosts=[str(end) for end in link if before.kind(end) == "adapter"],
        evidence=_states(before, after, link),
    )


def _harm_without(network: InfiniBand, link: Link) -> Severity:
    """An adapter's port has an address of its own, and no other link leads to it."""
    return Severity.OUTAGE if any(network.kind(end) == "adapter" for end in link) else Severity.DEGRADED


def _came_up(before: InfiniBand, after: InfiniBand, link: Link) -> Observation:
    return Observation(
        link_facts(link, UP),
        f"{link_name(link)} came up",
        because=any_of(happened(devices_of(link), JOINED, LIT), happened(link, RECABLED)),
        repairs=link_facts(link, DOWN),
        evidence=_states(before, after, link),
    )


def _moved_away(before: InfiniBand, link: Link) -> list[Subject]:
    return [end for end in before.link(link[0]) if end not in link]


def _flaps(window: Window) -> Iterator[Observation]:
    before, after = window.before.infiniband, window.after.infiniband
    for link in after.links:
        counts = {end: after.flaps(end) or 0 for end in link if before.is_up(end)}
        if not (times := max(counts.values(), default=0)):
            continue
        shown = [
            evidence(end, LINK_DOWNED, *((side.counters(end) or {}).get(LINK_DOWNED, 0) for side in (before, after)))
            for end in counts
        ]
        if window.events.is_excessive(times, tuple(end.device for end in link)):
            title = f"{link_name(link)} is unstable: it went down and came back {times} times"
            yield Observation(link_facts(link, UNSTABLE), title, Severity.DEGRADED, amount=times, evidence=shown)
            continue
        yield Observation(
            link_facts(link, BOUNCED),
            f"{link_name(link)} went down and came back" + (f" {times} times" if times > 1 else ""),
            Severity.DEGRADED,
            because=any_of(
                happened(after.boxes(link), RESTARTED, BOUNCED, REPLACED),
                happened(link, RECABLED, REPLACED, SLOWER, FASTER),
            ),
            amount=times,
            evidence=shown,
        )


def _whole_node(before: InfiniBand, after: InfiniBand, node: str) -> Iterator[Observation]:
    """If all of a node's links did the same thing, or all of a leaf's uplinks, the cause may be the node."""
    for what, side, inferred, title in (
        (DOWN, before, DARK, "lost all its {}"),
        (UP, after, LIT, "brought up all its {}"),
        (BOUNCED, after, BOUNCED, "had all its {} go down and come back"),
    ):
        ports = [port for port in side.nodes[node] if port in side.cables]
        uplinks = [port for port in ports if side.cables[port].device in side.switches]
        sets = {"InfiniBand link": ports}
        if what == DOWN and node in side.switches and len(uplinks) < len(ports):
            sets["uplink"] = uplinks
        # A switch that took the discoverer with it shows only in the hosts that it left without a link.
        visible = [port for port in ports if after.is_up(side.cables[port]) is not None]
        if what == DOWN and node in side.switches and after.is_attached(node) is None and 1 < len(visible) < len(ports):
            sets["visible link"] = visible
        for noun, members in sets.items():
            if members:
                yield Observation(
                    [subjects.device(node).fact(inferred)],
                    f"{node} {title.format(count(len(members), noun))}",
                    Severity.NOTICE if what == UP else Severity.DEGRADED,
                    gathers=[port.fact(what) for port in sorted(members)],
                )


def _stuck(network: InfiniBand) -> Iterator[Observation]:
    for link in network.links:
        states = {end: network.ports[end].state for end in link if end in network.ports}
        if set(states.values()) <= {ACTIVE, NO_LINK}:
            continue
        mute = [end.device for end in link if end not in states and end.device in network.switches]
        subnet = network.managers.subnet_of(link[0])
        yield Observation(
            link_facts(link, STUCK),
            _MUTE if mute else _STUCK,
            _harm_without(network, link),
            because=any_of(subnet.subject.fact(NO_MASTER), happened(devices_of(link), GONE, DARK)),
            items=[ends(link)],
            others=mute,
            evidence=[Evidence(str(end), "state", None, state) for end, state in states.items()],
        )


def _states(before: InfiniBand, after: InfiniBand, link: Link) -> list[Evidence]:
    def state(network: InfiniBand, end: Subject) -> str | None:
        port = network.ports.get(end)
        return f"{port.state}/{port.physical}" if port else None

    return [evidence(end, "state", state(before, end), state(after, end)) for end in link]
