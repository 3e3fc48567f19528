"""What a snapshot does not show of its subnets. A host that failed leaves no gap if another saw the same nodes."""

from collections import defaultdict
from collections.abc import Iterator

from snapval.fabric.infiniband.managers import NO_MASTER, Managers, is_cached
from snapval.fabric.infiniband.topology import Topology
from snapval.fabric.network import BlindSpot
from snapval.fabric.subjects import Fact
from snapval.state import (
    IB_ERRORS,
    IB_FIRMWARE,
    IB_LINKS,
    IB_NODES,
    IB_PKEYS,
    IB_SM,
    IB_TEMPERATURES,
    IB_WARNINGS,
    UFM_ALARMS,
    UFM_UNHEALTHY_PORTS,
    Status,
)
from snapval.state.infiniband import ACTIVE, NO_LINK
from snapval.words import count, listing


def find_blind_spots(network: Topology, managers: Managers) -> Iterator[BlindSpot]:
    failed: dict[str, list[BlindSpot]] = defaultdict(list)
    for spot in _failed_views(network, managers):
        failed[spot.what].append(spot)
    for first, *stand_ins in failed.values():
        others = listing(spot.nodes[0] for spot in stand_ins)
        yield first._replace(reason=f"{first.reason}; likewise {others}") if stand_ins else first
    # A failed discovery is already a finding, as is a source that was not read. What it missed needs no second one.
    then, now = network.baseline.survey.snapshot, network.survey.snapshot
    lacks_a_file = then.attached.intersection(then.holders(IB_NODES)) - now.devices.keys()
    if not (failed or lacks_a_file or network.lost_sources) or network.discovered:
        yield from _unseen_nodes(network)
    yield from _unlisted_ports(network)
    if not failed:
        yield from _undiscovered(network)
        yield from _unread_details(network, managers)


def _failed_views(network: Topology, managers: Managers) -> Iterator[BlindSpot]:
    survey, other = network.survey, network.other.survey
    tables = (
        IB_NODES,
        IB_LINKS,
        IB_SM,
        IB_ERRORS,
        IB_PKEYS,
        IB_FIRMWARE,
        IB_TEMPERATURES,
        IB_WARNINGS,
        UFM_ALARMS,
        UFM_UNHEALTHY_PORTS,
    )
    covered = {table.name: survey.covered_by(table) for table in tables}
    # Hosts on which the tools failed come first, as their reason is more useful than that the tools are missing.
    hosts = sorted(
        survey.snapshot.devices, key=lambda host: survey.snapshot.reading(host, IB_NODES).status is Status.UNSUPPORTED
    )
    for host in hosts:
        state = survey.snapshot.devices[host]
        if IB_NODES.name not in state.readings:
            continue
        adapters = {end.node for end, (owner, _) in survey.own.items() if owner == host}
        subnet = adapters | survey.seen_by(host) | other.seen_by(host)
        lacking = {
            name: reading.reason
            for name in covered
            if (reading := state.readings.get(name)) and reading.status is not Status.COLLECTED
            # With every port down in its only snapshot, nothing says which subnet the host was to report.
            if (
                subnet.isdisjoint(covered[name]) and not (subnet == adapters and _is_dark(network, host, covered[name]))
            )
            or _has_uncovered_card(network, host, covered[name])
        }
        if lacking:
            what = "cannot see its subnet" if IB_NODES.name in lacking else f"did not give {listing(lacking, 3)}"
            yield BlindSpot((host,), what, next(iter(lacking.values())))
        elif gap := survey.counter_gap(host):
            yield BlindSpot((host,), "could not read every port's error counters", gap, _stale(network, managers, host))


def _stale(network: Topology, managers: Managers, host: str) -> tuple[Fact, ...]:
    """Counters are asked for by LID, so the queries follow the routes. Only a master keeps those up to date."""
    ports = (port for port in network.own_ports if port.device == host and network is not network.baseline)
    return tuple(subnet.subject.fact(NO_MASTER) for subnet in map(managers.subnet_of, ports) if subnet.has_no_master)


def _has_uncovered_card(network: Topology, host: str, covered: set[str]) -> bool:
    """A host may be on several subnets. A virtual function is never discovered, so its card counts instead."""
    ports = [
        row for port, row in network.own_ports.items() if port.device == host and port not in network.private_ports
    ]
    cards = {(row.system_guid, row.sm_lid) for row in ports if row.linked}
    return bool(cards - {(row.system_guid, row.sm_lid) for row in ports if row.node_guid in covered})


def _is_dark(network: Topology, host: str, seen_by_others: set[str]) -> bool:
    return bool(seen_by_others) and network.is_attached(host) is False


def _unseen_nodes(network: Topology) -> Iterator[BlindSpot]:
    mute = [port for port, row in network.ports.items() if row.end in network.survey.links and row.state != NO_LINK]
    mute = [port for port in mute if network.ports[port].end not in network.survey.cables]
    # What is new after the window needs no baseline, and is reported as new.
    expected = network.baseline.discovered
    unseen = [unit for unit in expected if unit not in network.discovered and unit not in network.detached]
    if switches := sorted(unit.device for unit in unseen if unit.kind == "device"):
        nodes, behind = tuple(switches), len(unseen) - len(switches)
    else:
        nodes, behind = tuple(sorted({unit.device for unit in unseen})), 0
    reason = f"nothing answers behind {listing(mute, 3)}" if mute else "no host that was read has a way there"
    if nodes:
        adapters = f"; {count(behind, 'adapter')} unseen too" if behind else ""
        yield BlindSpot(nodes, "could not be seen", reason + adapters)
    elif mute:
        yield BlindSpot(tuple(sorted({port.device for port in mute})), "could be seen only in part", reason)


def _unlisted_ports(network: Topology) -> Iterator[BlindSpot]:
    """A switch's list of ports has no total, and nothing else shows that it stopped early."""
    lost = network.baseline.switch_ports.keys() - network.ports.keys()
    for switch in sorted({port.device for port in lost} & network.survey.managed.ports.keys()):
        names = (network.baseline.switch_ports[port][1].name for port in lost if port.device == switch)
        yield BlindSpot((switch,), "did not list all its ports", f"it left out {listing(names, 3)}")


def _undiscovered(network: Topology) -> Iterator[BlindSpot]:
    """The baseline has no discovery, because every host was unreachable or had no link."""
    survey, other = network.survey, network.other.survey
    if not survey.nodes and other.nodes and network is network.baseline and not network.lost_sources:
        hosts = {host for host, _ in other.own.values()} or other.snapshot.holders(IB_NODES)
        yield BlindSpot(tuple(sorted(hosts)), "did not discover the subnet", "no host could be asked")


def _unread_details(network: Topology, managers: Managers) -> Iterator[BlindSpot]:
    for subnet in managers.subnets.values():
        if not subnet.listed and subnet.masters and not network.discovered.isdisjoint(subnet.units):
            yield BlindSpot((subnet.masters[0].device,), "did not list the subnet's managers", "'saquery' failed")
    if unasked := sorted({manager.device for manager, row in managers.alive.items() if is_cached(row)}):
        yield BlindSpot(tuple(unasked), "could not be asked as a subnet manager", "only the master's list shows it")
    for manager in managers.baseline.alive:
        # On a discovered subnet, this is already reported as a missing list or as unseen nodes.
        undiscovered = network.baseline.discovered.isdisjoint(managers.subnet_of(manager).units)
        if undiscovered and managers.is_alive(manager) is None:
            yield BlindSpot((manager.device,), "could not be asked as a subnet manager", "no host could run 'sminfo'")
    asked = network.survey.covered_by(IB_PKEYS)
    unanswered: dict[str, list[str]] = defaultdict(list)
    for port, row in network.ports.items():
        due = row.end.node in asked or network.baseline.partitions(port) is not None
        able = row.state == ACTIVE and row.end in network.survey.links and network.kind(port) == "adapter"
        if due and able and network.partitions(port) is None:
            unanswered[port.device].append(str(port))
    if unanswered:
        ports = listing((port for each in unanswered.values() for port in each), 3)
        yield BlindSpot(tuple(sorted(unanswered)), "did not give partitions", f"no answer from {ports}")
