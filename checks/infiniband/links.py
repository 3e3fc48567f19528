"""InfiniBand links as a layer of adjacencies, and the faults that one snapshot shows in them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from snapval.checks.infiniband import rates
from snapval.checks.infiniband.adapters import RocePorts
from snapval.checks.infiniband.fields import detail_changes, field_change
from snapval.checks.infiniband.lids import DUPLICATE, LID, NO_LID
from snapval.checks.infiniband.wording import STUCK, devices_of, ends, link_facts, link_name, own_table
from snapval.explain import Batch, Check, Observation, Reason, Window, any_of, current, evidence, happened
from snapval.explain.batch import by_other
from snapval.explain.layers import ABSENT_END, Adjacency, EndState, Layer, Wording
from snapval.explain.observation import observed
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import (
    ADDED,
    ADMIN,
    BOUNCED,
    DARK,
    DOWN,
    FASTER,
    GONE,
    JOINED,
    LIT,
    RECABLED,
    REMOVED,
    REPLACED,
    RESTARTED,
    SLOWER,
    UNSTABLE,
    UP,
    Event,
    changed,
)
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.managers import NO_MASTER
from snapval.fabric.infiniband.settings import RECONFIGURED
from snapval.fabric.infiniband.topology import Link
from snapval.result import Evidence, FindingClass, Severity
from snapval.state import IB_LINKS, IB_PORT_SETTINGS, IB_PORTS, IB_SWITCH_PORTS
from snapval.state.infiniband import ACTIVE, DISABLED, LINK_DOWNED, LINK_UP, NO_LINK, NOT_TOLD

UNTRAINED, CONTRADICTED = Event("untrained"), Event("contradicted")

_STUCK = Batch("{what} {is} stuck in Initialize", "link")
_MUTE = Batch("{others} does not answer, and {count} to it {is} stuck in Initialize", "link", by_other)
_SET_BY_THE_MANAGER = {"mtu": "MTU", "lanes": "number of virtual lanes"}
_OTHER_SETTING = Batch("The {label} of {what} changed from {old} to {new}", "link")
_WITHOUT_LINK = Batch("{what} {is} without a link", "InfiniBand port")


class InfiniBandLinks(Layer):
    noun, all_down, all_up = "link", DARK, LIT
    wording = Wording(flap_counter=LINK_DOWNED)

    def ends(self, fabric: Fabric) -> Iterable[Subject]:
        """Without those that are cabled at both times and counted no flap, since nothing happened to them."""
        before, after = self.before.infiniband, self.after.infiniband
        lasting = before.wiring.keys() & after.wiring.keys()
        return [port for port in fabric.infiniband.ports if port not in lasting or after.flap_counts.get(port)]

    def is_up(self, fabric: Fabric, end: Subject) -> bool | None:
        """If a host and its switch disagree about their link, it is down."""
        network = fabric.infiniband
        if not (up := network.is_up(end)) or end in network.wiring:
            return up
        return False not in map(network.is_up, network.link(end))

    def state(self, fabric: Fabric, end: Subject) -> EndState | None:
        if port := fabric.infiniband.ports.get(end):
            return EndState(port.state != NO_LINK, f"{port.state}/{port.physical}", port.physical == DISABLED)
        return None if self.is_up(fabric, end) is None else ABSENT_END

    def adjacency(self, fabric: Fabric, end: Subject) -> Adjacency:
        link = fabric.infiniband.link(end)
        return Adjacency(link, tuple(each.device for each in link), "")

    def title(self, adjacency: Adjacency) -> str:
        return link_name(adjacency.ends)

    def working_at(self, fabric: Fabric, node: str) -> Iterator[tuple[str, Collection[Subject]]]:
        network, after = fabric.infiniband, self.after.infiniband
        ports = sorted(port for port in network.nodes[node] if port in network.cables)
        yield "InfiniBand link", ports
        if fabric is self.before and node in network.switches:
            uplinks = [port for port in ports if network.cables[port].device in network.switches]
            if len(uplinks) < len(ports):
                yield "uplink", uplinks
            # If a switch took the discoverer with it, only the hosts that lost their links show that.
            visible = [port for port in ports if after.is_up(network.cables[port]) is not None]
            if after.is_attached(node) is None and 1 < len(visible) < len(ports):
                yield "visible link", visible

    def flaps(self, adjacency: Adjacency) -> int:
        before, after = self.before.infiniband, self.after.infiniband
        return max(after.flaps(end) or 0 for end in adjacency.ends if before.is_up(end))

    def other_signs_of_a_flap(self, end: Subject) -> list[Evidence]:
        old, new = (getattr(side.infiniband.ports.get(end), "rate", None) for side in (self.before, self.after))
        # A link agrees on its rate only as it comes up.
        agreed_anew = old and new and old != new
        return [evidence(end, "rate", str(old), str(new))] if agreed_anew else []

    def flap_count(self, fabric: Fabric, end: Subject) -> int | None:
        counters = fabric.infiniband.counters(end)
        return counters.counts.get(LINK_DOWNED, 0) if counters else None

    def other_causes(self, adjacency: Adjacency, what: Event, by_hand: bool) -> Reason | None:
        link = adjacency.ends
        if what is BOUNCED:
            boxes = self.after.infiniband.boxes(link)
            return any_of(happened(boxes, RESTARTED, BOUNCED, REPLACED), happened(link, REPLACED, SLOWER, FASTER))
        moved = link if what is UP else (end for end in self.before.infiniband.link(link[0]) if end not in link)
        return happened(moved, RECABLED)

    def amend(self, adjacency: Adjacency, what: Event, observation: Observation) -> None:
        network, link = self.before.infiniband, adjacency.ends
        if what is DOWN:
            observation.severity = _harm_without(network, link)
            observation.hosts = [str(end) for end in link if network.kind(end) == "adapter"]
            if any(network.kind(end) == "sharp" for end in link):
                observation.title = f"The SHARP aggregation node of {link[0].device} is gone from port {link[0].name}"


class Links(Check):
    """A link or a host's RoCE port went down, came up or runs slower. A link flapped, runs narrower or is stuck short
    of Active. A link has another MTU or other virtual lanes. A switch port was disabled, or has other settings."""

    tables = (IB_LINKS, IB_PORTS, IB_SWITCH_PORTS, IB_PORT_SETTINGS)
    layers = (InfiniBandLinks, RocePorts)
    covers = {
        IB_LINKS: (ADDED, REMOVED, "state", "physical", "width", "speed"),
        IB_PORTS: ("state", "physical", "rate"),
        IB_PORT_SETTINGS: (ADDED, REMOVED, "mtu", "lanes"),
        IB_SWITCH_PORTS: (ADDED, REMOVED, "state", "physical", "width", "speed", "mtu", "lanes", "details"),
    }

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        yield from rates.changes(before, after)
        yield from _unused_ports(before, after)
        yield from _managed_ports(window)
        yield from _mtu_and_lanes(before, after)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        network = fabric.infiniband
        found = [*_stuck(network), *_untrained(network), *_contradicted(network), *rates.below_the_usual(network)]
        for fault in found:
            if all(network.baseline.is_up(fact.subject) is None for fact in fault.facts):
                fault.unexplained = FindingClass.UNVERIFIED  # The baseline did not see it, so it may be old.
        found += _without_link(network)
        for fault in found:
            fault.table = own_table(fabric, fault.subject.device)
            yield fault


def _unused_ports(before: InfiniBand, after: InfiniBand) -> Iterator[Observation]:
    """A switch port without a link was disabled or enabled. An adapter's says `disabled` if it only has no cable."""
    for port, new in after.ports.items():
        if new.state == NO_LINK and (old := before.ports.get(port)) and old.state == NO_LINK:
            values = old.physical, new.physical
            if DISABLED in values and NOT_TOLD not in values and after.kind(port) == "switch":
                replaced = subjects.device(port.device).fact(REPLACED)
                yield from field_change(port, ADMIN, "physical state", values, because=replaced)


def _managed_ports(window: Window) -> Iterator[Observation]:
    before, after = window.before.infiniband, window.after.infiniband
    for port, (_, new) in after.switch_ports.items():
        if port not in before.switch_ports or (old := before.switch_ports[port][1]) == new:
            continue
        for field, label in _SET_BY_THE_MANAGER.items() if old.state == new.state == ACTIVE else ():
            was, now = getattr(old, field), getattr(new, field)
            severity = Severity.DEGRADED if (now or 0) < (was or 0) else Severity.NOTICE
            yield from field_change(port, changed(IB_SWITCH_PORTS, field), label, (was, now), severity)
        same_format = old.state == new.state and not window.upgraded(port.device)
        replaced = subjects.device(port.device).fact(REPLACED)
        yield from detail_changes(port, (old.details, new.details), same_format=same_format, because=replaced)


def _mtu_and_lanes(before: InfiniBand, after: InfiniBand) -> Iterator[Observation]:
    differing = (port for port, new in after.port_settings.items() if before.port_settings.get(port, new) != new)
    for link in dict.fromkeys(after.link(port) for port in differing if port in after.ports and after.is_up(port)):
        pairs = [
            (old, new)
            for end in link
            if (old := before.port_settings.get(end)) and (new := after.port_settings.get(end))
        ]
        # A managed switch reports its own.
        if not pairs or any(end in before.switch_ports and end in after.switch_ports for end in link):
            continue
        for field, label in _SET_BY_THE_MANAGER.items():
            values = ((getattr(old, field), getattr(new, field)) for old, new in pairs)
            for was, now in [(was, now) for was, now in values if was and now and was != now][:1]:
                managers = after.managers.subnet_of(link[0]).masters
                yield Observation(
                    link_facts(link, changed(IB_PORT_SETTINGS, field)),
                    _OTHER_SETTING.about(label=label, old=was, new=now),
                    Severity.DEGRADED if now < was else Severity.NOTICE,
                    because=any_of(happened(managers, RECONFIGURED), happened(link, REPLACED, RECABLED)),
                    harm_unless=NOTHING if now < was else None,
                    items=[ends(link)],
                    evidence=[evidence(link[0], label, was, now)],
                    table=IB_PORT_SETTINGS.name,
                )


def _without_link(network: InfiniBand) -> Iterator[Observation]:
    """A host's port without a link is a fault, unless the host has another and most hosts do not use this one."""
    linked = [port for port, row in network.own_ports.items() if row.state != NO_LINK]
    attached = {port.device for port in linked if port not in network.private_ports}
    in_use = Counter(port.name for port in linked)
    fitted = Counter(port.name for port in network.own_ports)
    for port, row in network.own_ports.items():
        if row.state == NO_LINK:
            spare = port.device in attached and 2 * in_use[port.name] <= fitted[port.name]
            yield observed(
                port,
                DOWN,
                _WITHOUT_LINK,
                because=any_of(subjects.device(port.device).fact(JOINED), port.fact(ADDED)),
                only_if_new=spare and port not in network.private_ports,
            )


def _harm_without(network: InfiniBand, link: Link) -> Severity:
    """An adapter's port has an address of its own, and no other link leads to it."""
    return Severity.OUTAGE if any(network.kind(end) == "adapter" for end in link) else Severity.DEGRADED


def _untrained(network: InfiniBand) -> Iterator[Observation]:
    """A link that is recovering from errors stays Active for a while, but carries nothing."""
    odd = {
        network.link(port): row
        for port, row in network.ports.items()
        if row.state == ACTIVE and row.physical != LINK_UP
    }
    for link, row in odd.items():
        title = f"{link_name(link)} is active, but its physical state is {row.physical}"
        yield Observation(
            link_facts(link, UNTRAINED), title, _harm_without(network, link), because=happened(link, DOWN)
        )


def _contradicted(network: InfiniBand) -> Iterator[Observation]:
    """The port changed between the two sweeps, or one of them was given a wrong answer."""
    for end, row in network.survey.links.items():
        if row.contradiction:
            link = network.link(port := network.names.port(end))
            units = [network.unit_of[each] for each in link if each in network.unit_of]
            yield observed(
                port,
                CONTRADICTED,
                Batch("ibnetdiscover and iblinkinfo disagree about {what}", "port"),
                Severity.DEGRADED,
                any_of(happened(link, SLOWER, FASTER, RECABLED, UNSTABLE), happened(units, LID, NO_LID, DUPLICATE)),
                harm_unless=NOTHING,
                reread=network.survey.snapshot.holders(IB_LINKS),
                evidence=[current(port, "by ibnetdiscover", row.contradiction)],
            )


def _stuck(network: InfiniBand) -> Iterator[Observation]:
    stuck = (port for port, row in network.ports.items() if row.state not in (ACTIVE, NO_LINK))
    for link in dict.fromkeys(map(network.link, stuck)):
        states = {end: network.ports[end].state for end in link if end in network.ports}
        mute = [end.device for end in link if end not in states and end.device in network.switches]
        subnet = network.managers.subnet_of(link[0])
        yield Observation(
            link_facts(link, STUCK),
            _MUTE if mute else _STUCK,
            _harm_without(network, link),
            because=any_of(subnet.subject.fact(NO_MASTER), happened(devices_of(link), GONE, DARK)),
            items=[ends(link)],
            others=mute,
            evidence=[current(end, "state", state) for end, state in states.items()],
        )
