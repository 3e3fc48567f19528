"""Switches that left or joined, new hardware, and adapter firmware."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from snapval.checks.infiniband import adapters, readiness
from snapval.checks.infiniband.fields import detail_changes, field_change
from snapval.checks.infiniband.wording import CUT_OFF
from snapval.explain import Batch, Check, Observation, Planned, Reason, Window, all_of, any_of, evidence, happened
from snapval.explain.batch import MOST_NAMED
from snapval.explain.observation import observed
from snapval.explain.reasons import NOTHING
from snapval.explain.rules import Rule
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import ADDED, DARK, DOWN, GONE, JOINED, REMOVED, REPLACED, Event, changed
from snapval.fabric.infiniband import InfiniBand
from snapval.result import Severity
from snapval.state import IB_CHIPS, IB_NODES, IB_PORTS, SYSTEM
from snapval.state.infiniband import ACTIVE
from snapval.words import listing

KIND, DESCRIPTION, PORT_COUNT, PORT_GUID = (
    changed(IB_NODES, field) for field in ("kind", "description", "port_count", "port_guids")
)
_DESCRIPTIONS = Batch("The description of {what} changed", "node")


class Nodes(Check):
    """A switch left, joined or was cut off. A switch or adapter is new hardware, or has another description, firmware
    or other settings. Two ports share a GUID."""

    tables = (IB_NODES, IB_PORTS)
    rules = tuple(
        Rule(IB_CHIPS, what, because=lambda change: change.device.fact(REPLACED)) for what in (ADDED, REMOVED)
    )
    covers = {
        IB_NODES: (ADDED, REMOVED, "kind", "description", "port_count", "port_guids", "lmc", "details"),
        IB_PORTS: adapters.COVERED,
    }

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        yield from _switches(before, after, GONE)
        yield from _switches(after, before, JOINED)
        yield from _split(before, after)
        yield from _new_hardware(before, after, _with_new_serial(window))
        yield from _changed_nodes(before, after)
        yield from adapters.changes(window)

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        return adapters.duplicate_guids(fabric)

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterator[Observation]:
        return readiness.cut_off(fabric.infiniband, set(devices))


def _switches(present_in: InfiniBand, absent_from: InfiniBand, what: Event) -> Iterator[Observation]:
    absent = {unit.device for unit in absent_from.detached if unit.kind == "device"}
    for switch in sorted(absent):
        neighbors = {present_in.cables[port].device for port in present_in.nodes[switch] if port in present_in.cables}
        neighbors &= present_in.switches
        device = subjects.device(switch)
        observation = Observation([device.fact(what)], f"InfiniBand switch {switch} joined the subnet")
        if what == GONE:
            observation.title = (
                f"InfiniBand switch {switch} is gone from the subnet: its neighbours have lost every link to it"
            )
            observation.severity = Severity.OUTAGE if _serves_hosts(present_in, switch) else Severity.DEGRADED
            # A switch that was reached only through others is lost with them. A plan for those does not excuse it.
            if neighbors <= absent:
                observation.because = happened(map(subjects.device, sorted(neighbors)), GONE)
                observation.harm_unless = NOTHING
            else:
                observation.because = _all_cables_shut(present_in, switch)
        observation.evidence = [evidence(switch, "attached", what == GONE, what != GONE)]
        yield observation


def _all_cables_shut(network: InfiniBand, switch: str) -> Reason:
    """A plan that shuts every link of a switch accounts for the loss of the switch."""
    ports = sorted(network.nodes[switch] & network.cables.keys())
    return all_of(any_of(*(Planned(end.fact(DOWN)) for end in network.link(port))) for port in ports)


def _split(before: InfiniBand, after: InfiniBand) -> Iterator[Observation]:
    """If each part of a split subnet has a discoverer, every node is still seen. Only the lost links show the split."""
    pieces: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    whole = before.joined_switches
    for switch, first in after.joined_switches.items():
        if switch in whole:
            pieces[whole[switch]][first].append(switch)
    for parts in pieces.values():
        rest, *others = sorted(parts.values(), key=len, reverse=True)
        for part in others:
            ports = sorted(port for switch in part for port in before.nodes[switch] if port in before.cables)
            outside = before.switches - set(part)
            cut = [port for port in ports if before.cables[port].device in outside]
            devices = [subjects.device(switch) for switch in part]
            yield Observation(
                [device.fact(CUT_OFF) for device in devices],
                f"The subnet has split: {listing(part, 3)} cannot reach {listing(rest, 3)}",
                Severity.OUTAGE,
                because=any_of(happened(devices, DARK), happened(cut, DOWN)),
                harm_unless=NOTHING,
            )


def _serves_hosts(network: InfiniBand, switch: str) -> bool:
    return any(
        network.kind(network.cables[port]) == "adapter" for port in network.nodes[switch] & network.cables.keys()
    )


def _with_new_serial(window: Window) -> set[str]:
    """The system check reports these as new hardware."""
    serials = ((change.device, change.fields.get("serial")) for change in window.changes(SYSTEM))
    return {device for device, serial in serials if serial and serial.before and serial.after}


def _new_hardware(before: InfiniBand, after: InfiniBand, reported: set[str]) -> Iterator[Observation]:
    replaced: dict[Subject, tuple[str, str]] = {
        after.unit_of[port]: (old, row.end.node)
        for port, row in after.ports.items()
        if (old := before.hardware(port)) and old != row.end.node
    }
    for unit, (old, new) in replaced.items():
        shown = [evidence(unit, "GUID", old, new)]
        if unit.kind == "device":
            title = f"InfiniBand switch {unit} is new hardware: its GUID changed from {old} to {new}"
            if unit.device not in reported:
                yield Observation([unit.fact(REPLACED)], title, evidence=shown)
        else:
            because = subjects.device(unit.device).fact(REPLACED)
            yield observed(unit, REPLACED, adapters.NEW_ADAPTERS, because=because, evidence=shown)


def _changed_nodes(before: InfiniBand, after: InfiniBand) -> Iterator[Observation]:
    """Of the same hardware at both times. Names follow GUIDs, so a new description renames nothing."""
    nodes = before.survey.nodes
    differing = {guid for guid, new in after.survey.nodes.items() if nodes.get(guid, new) != new}
    many_renamed = (
        sum(nodes[guid].description != after.survey.nodes[guid].description for guid in differing) > MOST_NAMED
    )
    ports = defaultdict(list)
    for port, row in after.ports.items():
        if row.end.node in differing:
            ports[row.end.node].append(port)
    for guid, own in sorted(ports.items()):
        old, new, unit = nodes[guid], after.survey.nodes[guid], after.unit_of[min(own)]
        device = subjects.device(unit.device)
        renamed = device.fact(changed(SYSTEM, "hostname"))
        descriptions = old.description, new.description
        for change in field_change(unit, DESCRIPTION, "description", descriptions, because=renamed):
            change.title = _DESCRIPTIONS if many_renamed else change.title
            yield change
        yield from field_change(unit, KIND, "kind", (old.kind, new.kind), Severity.DEGRADED)
        fewer = Severity.DEGRADED if new.port_count < old.port_count else Severity.NOTICE
        yield from field_change(unit, PORT_COUNT, "number of ports", (old.port_count, new.port_count), fewer)
        for number, port_guid in new.port_guids:
            yield from field_change(unit, PORT_GUID, "port GUID", (dict(old.port_guids).get(number), port_guid))
        # The subnet manager sets the LMC as it makes a port active.
        if any(port in before.ports and before.ports[port].state == after.ports[port].state == ACTIVE for port in own):
            yield from field_change(unit, adapters.LMC, "LMC", (old.lmc, new.lmc), Severity.DEGRADED)
        yield from detail_changes(unit, (old.details, new.details), same_format=False)
