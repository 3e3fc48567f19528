"""What hosts say of their own adapters, in InfiniBand mode or in Ethernet mode (RoCE)."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from snapval.checks.infiniband.fields import detail_changes, field_change
from snapval.explain import Batch, Observation, Window, any_of, evidence, happened
from snapval.explain.layers import ABSENT_END, Adjacency, EndState, Layer
from snapval.explain.observation import observed
from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.events import ADDED, DOWN, FASTER, REMOVED, REPLACED, RESTARTED, SLOWER, UP, VERSION, Event, changed
from snapval.result import Severity
from snapval.state import IB_PORTS, IbPort
from snapval.state.infiniband import ACTIVE, INFINIBAND

FIRMWARE, CAPABILITIES, LMC = (changed(IB_PORTS, field) for field in ("firmware", "capabilities", "lmc"))
DUPLICATE_GUID, RENAMED = Event("duplicate GUID"), Event("renamed")
NEW_ADAPTERS = Batch("{what} {is} new hardware: the GUID changed", "adapter")

_GUIDS = {"guid": "port GUID", "node_guid": "node GUID", "system_guid": "system image GUID"}
COVERED = (ADDED, REMOVED, *_GUIDS, "link_layer", "firmware", "lmc", "capabilities", "details")


class RocePorts(Layer):
    """`ibstat` shows neither the far end of such a port nor its flaps."""

    noun = "RoCE port"

    def ends(self, fabric: Fabric) -> Iterable[Subject]:
        return _roce_ports(fabric, self.before)

    def state(self, fabric: Fabric, end: Subject) -> EndState | None:
        if row := fabric.ethernet.roce_ports.get(end):
            return EndState(row.works, f"{row.state}/{row.physical}")
        return ABSENT_END if fabric.has(end.device, IB_PORTS) else None

    def adjacency(self, fabric: Fabric, end: Subject) -> Adjacency:
        return Adjacency((end,), (end.device,), str(end))

    def working_at(self, fabric: Fabric, node: str) -> Iterator[tuple[str, Collection[Subject]]]:
        yield self.noun, [port for port, row in fabric.ethernet.roce_ports.items() if port.device == node and row.works]

    def flap_count(self, fabric: Fabric, end: Subject) -> int | None:
        return None

    def amend(self, adjacency: Adjacency, what: Event, observation: Observation) -> None:
        if what is DOWN:
            observation.severity, observation.hosts = Severity.OUTAGE, [adjacency.name]


def changes(window: Window) -> Iterator[Observation]:
    before, after = (
        _roce_ports(side, window.before) | side.infiniband.own_ports for side in (window.before, window.after)
    )
    for port in sorted(before.keys() | after.keys()):
        old, new = before.get(port), after.get(port)
        if old and new and old.link_layer == new.link_layer:
            yield from _changed(window, port, old, new) if old != new else ()
        elif window.comparison.comparable(port.device, IB_PORTS):
            yield _came_or_went(port, old)


def duplicate_guids(fabric: Fabric) -> Iterator[Observation]:
    """The subnet manager sets up only one of them. A virtual function has GUID 0 until it is given one."""
    holders = defaultdict(list)
    for host, row in fabric.snapshot.all_rows(IB_PORTS):
        if row.linked and int(row.guid, 16):
            holders[row.guid].append(subjects.port(host, row.adapter))
    for guid, ports in holders.items():
        if len(ports) > 1:
            title = f"{' and '.join(map(str, ports))} have the same port GUID, {guid}"
            yield Observation([port.fact(DUPLICATE_GUID) for port in ports], title, Severity.OUTAGE)


def _roce_ports(fabric: Fabric, baseline: Fabric) -> dict[Subject, IbPort]:
    """Without those that were in InfiniBand mode in the baseline, which are reported as having left it."""
    left = {(port.device, row.adapter, row.port) for port, row in baseline.infiniband.own_ports.items()}
    ports = fabric.ethernet.roce_ports.items()
    return {port: row for port, row in ports if (port.device, row.adapter, row.port) not in left}


def _came_or_went(port: Subject, old: IbPort | None) -> Observation:
    mode = "an InfiniBand" if old and old.link_layer == INFINIBAND else "a RoCE"
    return observed(
        port,
        REMOVED if old else ADDED,
        Batch("{what} {is} no longer {mode} port of its host", "adapter").about(mode=mode)
        if old
        else Batch("{what} {was} added", "adapter"),
        Severity.DEGRADED if old and old.works else Severity.NOTICE,
        because=any_of(port.fact(DOWN if old else UP), subjects.device(port.device).fact(REPLACED)),
    )


def _changed(window: Window, port: Subject, old: IbPort, new: IbPort) -> Iterator[Observation]:
    host, roce = subjects.device(port.device), old.link_layer != INFINIBAND
    if old.firmware != new.firmware:
        yield observed(
            port,
            FIRMWARE,
            Batch("The firmware of {what} changed", "adapter"),
            because=any_of(port.fact(REPLACED), host.fact(VERSION)),
            evidence=[evidence(port, "firmware", old.firmware, new.firmware)],
        )
    # Jobs choose adapters by these names, while snapval's own follow the GUID.
    names = f"{old.adapter} port {old.port}", f"{new.adapter} port {new.port}"
    yield from field_change(port, RENAMED, "name", names, Severity.DEGRADED)
    if old.state == new.state == ACTIVE:
        yield from field_change(port, LMC, "LMC", (old.lmc, new.lmc), Severity.DEGRADED)
        if roce:
            what, severity = (SLOWER, Severity.DEGRADED) if new.rate < old.rate else (FASTER, Severity.NOTICE)
            yield from field_change(port, what, "rate", (f"{old.rate:g}", f"{new.rate:g}"), severity)
        # Firmware sets most of the mask. The rest shows which kernel modules are loaded.
        upgraded = happened(port, FIRMWARE, REPLACED)
        yield from field_change(
            port, CAPABILITIES, "capability mask", (old.capabilities, new.capabilities), because=upgraded
        )
    network = window.after.network_of(port)
    if network.baseline.hardware(port) == network.hardware(port):
        # A RoCE port's GUIDs are made from its MAC, and a virtual function may get another at each boot.
        because = host.fact(RESTARTED) if roce else port.fact(DUPLICATE_GUID)
        for field, label in _GUIDS.items():
            values = getattr(old, field), getattr(new, field)
            yield from field_change(port, changed(IB_PORTS, field), label, values, because=because)
        yield from detail_changes(port, (old.details, new.details), same_format=old.firmware == new.firmware)
    elif roce:
        shown = [evidence(port, "GUID", old.system_guid, new.system_guid)]
        yield observed(port, REPLACED, NEW_ADAPTERS, because=host.fact(REPLACED), evidence=shown)
