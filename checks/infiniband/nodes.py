"""Switches that left or joined, new hardware, and adapter firmware."""

from collections.abc import Iterator, Sequence

from snapval.checks.infiniband import readiness
from snapval.explain import Batch, Check, Observation, Window, any_of, evidence, happened
from snapval.explain.reasons import NOTHING
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.subjects import ADDED, DOWN, GONE, JOINED, REMOVED, REPLACED, UP
from snapval.result import Severity
from snapval.state import IB_NODES, IB_PORTS

_NEW_ADAPTERS = Batch("{what} {is} new hardware: the GUID changed", "adapter")
_ADDED = Batch("{what} {was} added", "adapter")
_REMOVED = Batch("{what} {is} no longer an InfiniBand port of its host", "adapter")


class Nodes(Check):
    """A switch left or joined the subnet, a switch or adapter is new hardware, or an adapter's firmware changed."""

    tables = (IB_NODES, IB_PORTS)

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        yield from _switches(before, after, GONE)
        yield from _switches(after, before, JOINED)
        yield from _new_hardware(before, after)
        yield from _own_adapters(before, after)

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterator[Observation]:
        return readiness.cut_off(fabric.infiniband, set(devices))


def _switches(holding: InfiniBand, lacking: InfiniBand, what: str) -> Iterator[Observation]:
    absent = {unit.device for unit in lacking.detached if unit.kind == "device"}
    for switch in sorted(absent):
        neighbors = {holding.cables[port].device for port in holding.nodes[switch] if port in holding.cables}
        neighbors &= holding.switches
        device = subjects.device(switch)
        observation = Observation([device.fact(what)], f"InfiniBand switch {switch} joined the subnet")
        if what == GONE:
            observation.title = (
                f"InfiniBand switch {switch} is gone from the subnet: its neighbours have lost every link to it"
            )
            observation.severity = Severity.OUTAGE if _serves_hosts(holding, switch) else Severity.DEGRADED
            # A switch that was reached only through others goes with them, but no plan for those excuses it.
            if neighbors <= absent:
                observation.because = happened(map(subjects.device, sorted(neighbors)), GONE)
                observation.harm_unless = NOTHING
        observation.evidence = [evidence(switch, "attached", what == GONE, what != GONE)]
        yield observation


def _serves_hosts(network: InfiniBand, switch: str) -> bool:
    return any(
        network.kind(network.cables[port]) == "adapter" for port in network.nodes[switch] & network.cables.keys()
    )


def _new_hardware(before: InfiniBand, after: InfiniBand) -> Iterator[Observation]:
    replaced: dict[Subject, tuple[str, str]] = {
        after.unit_of[port]: (old, row.end.node)
        for port, row in after.ports.items()
        if (old := before.hardware(port)) and old != row.end.node
    }
    for unit, (old, new) in replaced.items():
        shown = [evidence(unit, "GUID", old, new)]
        if unit.kind == "device":
            title = f"InfiniBand switch {unit} is new hardware: its GUID changed from {old} to {new}"
            yield Observation([unit.fact(REPLACED)], title, evidence=shown)
        else:
            because = subjects.device(unit.device).fact(REPLACED)
            yield Observation([unit.fact(REPLACED)], _NEW_ADAPTERS, because=because, items=[str(unit)], evidence=shown)


def _own_adapters(before: InfiniBand, after: InfiniBand) -> Iterator[Observation]:
    for port in sorted(before.own_ports.keys() | after.own_ports.keys()):
        old, new = before.own_ports.get(port), after.own_ports.get(port)
        host = subjects.device(port.device)
        if old and new and old.firmware != new.firmware:
            yield Observation(
                [port.fact("firmware")],
                Batch("The firmware of {what} changed", "adapter"),
                because=any_of(port.fact(REPLACED), host.fact("version")),
                items=[str(port)],
                evidence=[evidence(port, "firmware", old.firmware, new.firmware)],
            )
        elif not (old and new) and all(side.survey.snapshot.has(port.device, IB_PORTS) for side in (before, after)):
            yield Observation(
                [port.fact(REMOVED if old else ADDED)],
                _REMOVED if old else _ADDED,
                because=any_of(port.fact(DOWN if old else UP), host.fact(REPLACED)),
                items=[str(port)],
            )
