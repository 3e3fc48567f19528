"""LIDs. They are not part of a port's identity, but running jobs cache them."""

from collections import defaultdict
from collections.abc import Iterator

from snapval.explain import Batch, Check, Observation, Window, any_of, evidence
from snapval.explain.observation import observed
from snapval.fabric import Fabric, Subject
from snapval.fabric.events import REPLACED, Event, changed
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.infiniband.managers import port_of
from snapval.result import Severity
from snapval.state import IB_LINKS, IB_PORTS, IB_SM
from snapval.state.infiniband import ACTIVE, is_unicast
from snapval.words import listing

LID, NO_LID, DUPLICATE = changed(IB_LINKS, "lid"), Event("no LID"), Event("duplicate LID")

_REASSIGNED = Batch("LIDs were reassigned on {what}", "node")
_LOST = Batch("{what} {is} active, but no longer has a LID", "node")


class Lids(Check):
    """Switches or adapters have other LIDs, as one finding; or an active port lost its LID, or two nodes share one."""

    tables = (IB_LINKS,)
    covers = {IB_LINKS: ("lid",), IB_PORTS: ("lid",), IB_SM: ("lid",)}

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before.infiniband, window.after.infiniband
        differing = {after.unit_of[port]: (port, old, new) for port, old, new in _lids(before, after) if old != new}
        for unit, (port, old, new) in differing.items():
            lost = not is_unicast(new)
            if is_unicast(old) and (not lost or after.ports[port].state == ACTIVE):
                yield observed(
                    unit,
                    NO_LID if lost else LID,
                    _LOST if lost else _REASSIGNED,
                    Severity.OUTAGE if lost else Severity.DEGRADED,
                    because=None if lost else any_of(unit.fact(DUPLICATE), unit.fact(REPLACED)),
                    evidence=[evidence(unit, "LID", old, new)],
                )

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        network = fabric.infiniband
        ports = network.ports.items()
        active = ((port, row) for port, row in ports if row.state == ACTIVE and row.end in network.survey.links)
        holders: dict[tuple[Subject, int], dict[str, Subject]] = defaultdict(dict)
        for unit, lid, node in dict.fromkeys((network.unit_of[port], row.lid, row.end.node) for port, row in active):
            if is_unicast(lid):
                holders[network.managers.subnet_key(unit), lid][node] = unit
        for (_, lid), nodes in holders.items():
            if len(nodes) > 1:
                facts = [unit.fact(DUPLICATE) for unit in sorted(nodes.values())]
                yield Observation(facts, f"{listing(nodes.values())} have the same LID, {lid}", Severity.OUTAGE)


def _lids(before: InfiniBand, after: InfiniBand) -> Iterator[tuple[Subject, int, int]]:
    """Each port's LID before and after: by the manager that runs on it, by its host, and by discovery."""
    for manager, row in after.managers.alive.items():
        if (old := before.managers.alive.get(manager)) and port_of(manager) in after.ports:
            yield port_of(manager), old.lid, row.lid
    for port in before.own_ports.keys() & after.own_ports.keys():
        yield port, before.own_ports[port].lid, after.own_ports[port].lid
    for port, new in after.ports.items():
        # A managed switch does not give its LID.
        if port in before.ports and (new.end in after.survey.links or port in after.own_ports):
            yield port, before.ports[port].lid, new.lid
