"""What a snapshot does not show of routes and of the managers' settings.

What the baseline had and a later snapshot lacks is a gap, and so is a command that failed. The rest is not checked.
"""

from collections import defaultdict
from collections.abc import Iterator

from snapval.fabric.infiniband.managers import Managers
from snapval.fabric.infiniband.topology import Topology
from snapval.fabric.infiniband.ufm_views import ufms
from snapval.fabric.network import BlindSpot
from snapval.fabric.subjects import Subject
from snapval.state import IB_LINKS, IB_PORT_SETTINGS, IB_ROUTES, IB_SM_SETTINGS, IbSettings, Status, Table
from snapval.state.infiniband import ACTIVE, LANE_ENGINES
from snapval.state.table import Row

_ENGINE = "the routing engine in use"


def routing_gaps(network: Topology, managers: Managers) -> Iterator[BlindSpot]:
    yield from _unread_routes(network)
    if network is network.baseline:
        return
    for manager in managers.baseline.settings.keys() & managers.alive.keys():
        old, new = managers.baseline.settings[manager], managers.settings.get(manager)
        if old.pid is None and ufms(network.survey.snapshot):
            continue  # UFM tells only the master's, and is a gap itself if it does not.
        if new is None or any(
            getattr(old, name) is not None and getattr(new, name) is None for name in ("lmc", "partitions")
        ):
            yield BlindSpot(
                (manager.device,), "did not give its subnet manager's settings", why_unread(network, manager, new)
            )
    for key, subnet in managers.subnets.items():
        old_row, row = (
            managers.baseline.settings_of_master(managers.baseline.subnets[key]),
            managers.settings_of_master(subnet),
        )
        if old_row and old_row.engine_in_use and row and not row.engine_in_use:
            yield BlindSpot(
                (subnet.masters[0].device,), f"did not give {_ENGINE}", why_unread(network, subnet.masters[0], row)
            )
    # With no master to ask, a large subnet's ports are not read. The lost master is the finding.
    lacking = {port for port in _without_settings(network) if port in network.baseline.port_settings}
    if lacking := {port for port in lacking if not managers.subnet_of(port).has_no_master}:
        reason = _reason(network, IB_PORT_SETTINGS) or "the master's list of ports was not whole"
        yield BlindSpot(tuple(sorted({port.device for port in lacking})), "did not give MTUs and virtual lanes", reason)


def _unread_routes(network: Topology) -> Iterator[BlindSpot]:
    snapshot = network.survey.snapshot
    unread = defaultdict(list)
    missing = {guid for guid, node in network.survey.nodes.items() if node.kind == "switch"}
    missing = {guid for guid in missing if network.names[guid].device not in network.routes}
    for host in snapshot.holders(IB_LINKS) if missing else ():
        reading = snapshot.reading(host, IB_ROUTES)
        is_older = network is network.baseline and IB_ROUTES.name not in snapshot.devices[host].readings
        if reading.never_asked or is_older:
            continue
        for guid in sorted(missing & network.survey.seen_by(host)):
            switch = network.names[guid].device
            if reading.status is not Status.UNSUPPORTED or switch in network.other.routes:
                unread[reading.reason or "'dump_fts' left it out, or it did not answer"].append(switch)
                missing.remove(guid)
    for reason, switches in unread.items():
        yield BlindSpot(tuple(sorted(switches)), "did not give a forwarding table", reason)


def routing_not_checked(network: Topology, managers: Managers) -> Iterator[tuple[str, str, str]]:
    snapshot = network.survey.snapshot
    for host in snapshot.holders(IB_LINKS):
        for table in (IB_ROUTES, IB_PORT_SETTINGS):
            if table.name in snapshot.devices[host].readings and not snapshot.has(host, table):
                yield table.name, snapshot.reading(host, table).reason, host
    for switch, table_row in network.routes.items():
        if len(table_row.ports) // 2 <= table_row.top:
            yield f"routes to LID {table_row.top}", "dump_fts leaves out a highest LID that is a multiple of 64", switch
    for port in _without_settings(network) if snapshot.holders(IB_PORT_SETTINGS) else ():
        yield "MTUs and virtual lanes", "the master's list of ports was not whole", port.device
    for subnet in (each for each in managers.subnets.values() if not each.is_private):
        for manager in subnet.alive:
            row = managers.settings.get(manager)
            if row is None or row.details is None:
                yield "the subnet manager's settings", why_unread(network, manager, row), manager.device
            elif row.partitions is None:
                yield "the partitions file", why_unread(network, manager, row), manager.device
            if row and row.edited:
                yield "the options in use", "the options file changed after OpenSM started", manager.device
            if (
                network is not network.baseline
                and manager in managers.baseline.alive
                and managers.restarted(manager) is None
            ):
                reason = "its process was not seen, and its activity count may have caught up"
                yield "a restart of the subnet manager", reason, manager.device
            if row and manager in subnet.masters:
                yield from ((what, why, manager.device) for what, why in _of_the_engine(network, manager, row))


def _of_the_engine(network: Topology, master: Subject, row: IbSettings) -> Iterator[tuple[str, str]]:
    if row.engine_in_use is None:
        yield _ENGINE, why_unread(network, master, row)
    elif row.engine_in_use.lower() in LANE_ENGINES:
        yield "credit loops", f"{row.engine_in_use} avoids them with virtual lanes, whose mapping is not read"
    if row.adaptive_routing or (row.engine_in_use or "").startswith("ar_"):
        yield "the other paths of adaptive routing", "the forwarding tables have only the static path"


def _without_settings(network: Topology) -> Iterator[Subject]:
    """One end of each active link whose MTU was not read."""
    for port, far in network.wiring.items():
        if (
            port < far
            and port not in network.port_settings
            and network.ports[port].state == network.ports[far].state == ACTIVE
        ):
            yield port


def why_unread(network: Topology, manager: Subject, row: IbSettings | None) -> str:
    if row:
        return row.unread or "its source does not tell"
    snapshot = network.survey.snapshot
    if manager.device not in snapshot.devices:
        return "its host is not in the inventory"
    return snapshot.reading(manager.device, IB_SM_SETTINGS).reason or "no OpenSM process was found for its port"


def _reason(network: Topology, table: Table[Row]) -> str:
    snapshot = network.survey.snapshot
    return next(filter(None, (snapshot.reading(host, table).reason for host in snapshot.holders(IB_LINKS))), "")
