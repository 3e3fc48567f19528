"""One snapshot's InfiniBand ports and cables, by name."""

from functools import cached_property
from typing import NamedTuple, Self

from snapval.fabric import subjects
from snapval.fabric.counters import Counters
from snapval.fabric.infiniband.managed import numbered
from snapval.fabric.infiniband.names import Names
from snapval.fabric.infiniband.presence import detached
from snapval.fabric.infiniband.survey import End, Survey
from snapval.fabric.network import any_up
from snapval.fabric.subjects import Subject
from snapval.state import (
    IB_NODES,
    IB_PORT_SETTINGS,
    IB_PORTS,
    IB_ROUTES,
    UFM,
    IbLink,
    IbPartition,
    IbPort,
    IbPortSettings,
    IbRoutes,
    IbSwitchPort,
)
from snapval.state.infiniband import (
    ACTIVE,
    DISABLED,
    INFINIBAND,
    LANE_GBPS,
    LINK_UP,
    NO_LINK,
    NOMINAL_LANE_GBPS,
    firmware_of,
)

Link = tuple[Subject, ...]
"""Its ends, a switch's first. It has one if the other is not known."""


class Rate(NamedTuple):
    width: int
    speed: str | None

    @classmethod
    def of(cls, row: IbLink | IbSwitchPort) -> "Rate | None":
        return cls(row.width, row.speed) if row.width else None

    @property
    def gbps(self) -> float:
        return self.width * LANE_GBPS.get(self.speed or "", 0)

    def __str__(self) -> str:
        return f"{self.width}X {self.speed or 'at an unknown speed'}"


class Port(NamedTuple):
    end: End
    state: str
    physical: str
    lid: int
    rate: Rate | None = None


class Topology:
    """`baseline` is the topology before the window, and `other` the one at the window's other end."""

    other: Self
    baseline: Self

    def __init__(self: Self, survey: Survey, names: Names) -> None:
        self.survey, self.names = survey, names
        self.other = self.baseline = self

    # What this snapshot shows

    @cached_property
    def own_ports(self) -> dict[Subject, IbPort]:
        return {self.names.port(end): row for end, (_, row) in self.survey.own.items()}

    @cached_property
    def private_ports(self) -> set[Subject]:
        """The ports that lead to a server's own NVLink subnet, and so connect it to nothing else."""
        return {self.names.port(end) for ends in self.survey.private for end in ends}

    def firmware_without_bridges(self) -> dict[str, str]:
        """The version of each host that has an NVLink bridge, whose own firmware is upgraded apart from the rest."""
        adapters: dict[str, list[IbPort]] = {port.device: [] for port in self.private_ports}
        for port, row in self.own_ports.items():
            if port.device in adapters and port not in self.private_ports:
                adapters[port.device].append(row)
        return {host: version for host, rows in adapters.items() if (version := firmware_of(rows))}

    @cached_property
    def switch_ports(self) -> dict[Subject, tuple[End, IbSwitchPort]]:
        """What managed switches say of their own ports."""
        surveys = (self.other.survey, self.survey)
        nodes = {self.names[guid].device: node for survey in surveys for guid, node in survey.nodes.items()}
        found = {}
        for device, rows in self.survey.managed.ports.items():
            if device not in self.names.chassis.values():
                node = nodes.get(device)
                ports = [
                    (str(number), number, row) for number, row in numbered(rows, node.port_count if node else None)
                ]
                # The ports of a chassis that nobody discovered go by their names on the front panel.
                for name, number, row in ports or ([] if node else [(row.name, 0, row) for row in rows]):
                    found[subjects.port(device, name)] = End(node.guid if node else device, number), row
        return found

    @cached_property
    def ports(self) -> dict[Subject, Port]:
        ports = {
            self.names.port(end): Port(end, row.state, row.physical, row.lid, Rate.of(row))
            for end, row in self.survey.links.items()
        }
        told = {
            self.names.port(end): Port(end, row.state, row.physical, row.lid)
            for end, (_, row) in self.survey.own.items()
        } | {
            name: Port(end, row.state, row.physical, 0, Rate.of(row)) for name, (end, row) in self.switch_ports.items()
        }
        for name, own in told.items():
            port = ports.setdefault(name, own)
            # The device and the subnet were asked at different moments. The worse answer counts.
            if own.state != ACTIVE and port.state != NO_LINK:
                ports[name] = port._replace(state=own.state, physical=own.physical)
            elif own.physical != LINK_UP and (port.physical == LINK_UP or own.physical == DISABLED):
                ports[name] = port._replace(physical=own.physical)
        return ports

    @cached_property
    def wiring(self) -> dict[Subject, Subject]:
        """`cables`, and the links between switches and their own SHARP nodes."""
        named = ((self.names.port(end), self.names.port(far)) for end, far in self.survey.cables.items())
        return {port: far for port, far in named if self._has_link(port) and self._has_link(far)}

    @cached_property
    def links(self) -> list[Link]:
        """Every link that is up, once."""
        return list(dict.fromkeys(self.link(port) for port in self.ports if self._has_link(port)))

    def link(self, port: Subject) -> Link:
        """Where the far end cannot be seen, it is taken to be the one at the window's other end."""
        far = self.wiring.get(port)
        if far is None and (far := self.other.wiring.get(port)) in self.wiring:
            far = None
        if far is None:
            return (port,)
        in_order = (self.kind(port) != "switch", port) <= (self.kind(far) != "switch", far)
        return (port, far) if in_order else (far, port)

    def boxes(self, link: Link) -> list[Subject]:
        """The devices at its ends, and the chassis of those that are chips."""
        names = (name for end in link for name in (end.device, self.names.chassis.get(end.device)))
        return [subjects.device(name) for name in names if name]

    def rate(self, link: Link) -> Rate | None:
        rates = [row.rate for end in link if (row := self.ports.get(end)) and row.rate]
        if rates and rates[0] == rates[-1]:
            return rates[0]
        return min(rates, key=lambda rate: (rate.gbps, rate.width), default=None)

    def capacity(self, port: Subject) -> int | None:
        if not (up := self.is_up(port)):
            return None if up is None else 0
        if (rate := self.rate(self.link(port))) and rate.speed in NOMINAL_LANE_GBPS:
            return round(1000 * rate.width * NOMINAL_LANE_GBPS[rate.speed])
        return round(1000 * self.own_ports[port].rate) if port in self.own_ports else None

    def counters(self, port: Subject) -> Counters | None:
        return self.survey.counters(end) if (end := self._end(port)) else None

    @cached_property
    def management_ports(self) -> dict[Subject, End]:
        """Port 0 of each switch, which has counters but no link."""
        ends = (End(guid, 0) for guid, node in self.survey.nodes.items() if node.kind == "switch")
        return {self.names.port(end): end for end in ends}

    @cached_property
    def counting(self) -> set[Subject]:
        """The ports with an error counter above zero."""
        return {port for port, row in self.ports.items() if row.end in self.survey.counter_rows}

    def partitions(self, port: Subject) -> dict[str, IbPartition] | None:
        return self.survey.partitions.get(self.ports[port].end) if port in self.ports else None

    @cached_property
    def routes(self) -> dict[str, IbRoutes]:
        """The forwarding table of each switch that gave one."""
        rows = self.survey.snapshot.distinct_rows(IB_ROUTES)
        return {self.names[row.guid].device: row for row in rows if self.survey.kind(row.guid) == "switch"}

    @cached_property
    def port_settings(self) -> dict[Subject, IbPortSettings]:
        """Of each active port. One end of a link speaks for the other."""
        rows = self.survey.snapshot.distinct_rows(IB_PORT_SETTINGS)
        own = {self.names.port(end): row for row in rows if (end := self.survey.end(row.guid, row.port))}
        return {self.wiring[port]: row for port, row in own.items() if port in self.wiring} | own

    # What both ends of the window know

    def kind(self, port: Subject) -> str:
        return self._kinds.get(port) or self.other._kinds[port]

    @cached_property
    def _kinds(self) -> dict[Subject, str]:
        kinds = {port: self.survey.kind(row.end.node) for port, row in self.ports.items()}
        return kinds | dict.fromkeys(self.switch_ports, "switch")

    @cached_property
    def unit_of(self) -> dict[Subject, Subject]:
        """For each port, what comes and goes as a whole with it: its switch, or else the port itself."""
        return {
            port: subjects.device(port.device) if self.kind(port) == "switch" else port
            for port in (*self.ports, *self.other.ports)
        }

    @cached_property
    def switches(self) -> set[str]:
        return {unit.device for unit in self.unit_of.values() if unit.kind == "device"}

    @cached_property
    def discovered(self) -> set[Subject]:
        return {self.unit_of[port] for port, row in self.ports.items() if row.end in self.survey.links}

    @cached_property
    def lost_sources(self) -> list[str]:
        """Those that gave the subnet at the window's other end, if none was read now and nothing stands in."""
        sources = list(self.other.survey.snapshot.holders(IB_NODES))
        return [] if self.discovered or any(map(self.survey.snapshot.reached, sources)) else sources

    @cached_property
    def detached(self) -> set[Subject]:
        dead_ends = {port for port in self.ports if port in self.wiring or not self._has_link(port)}
        gone = detached(self.other.wiring, self.unit_of, self.discovered, dead_ends)
        lost_by_host = (port for port in self.other.own_ports if self.survey.snapshot.has(port.device, IB_PORTS))
        return gone | {port for port in lost_by_host if port not in self.ports}

    # Nodes and ports

    @cached_property
    def nodes(self) -> dict[str, set[Subject]]:
        snapshots = (self.survey.snapshot, self.other.survey.snapshot)
        hosts = (
            name for each in snapshots for name, state in each.devices.items() if state.platform in (INFINIBAND, UFM)
        )
        nodes: dict[str, set[Subject]] = {name: set() for name in (*hosts, *self.names.chassis.values())}
        for port in self.unit_of:
            nodes.setdefault(port.device, set()).add(port)
        return nodes

    @cached_property
    def cables(self) -> dict[Subject, Subject]:
        return {port: far for port, far in self.wiring.items() if "sharp" not in (self.kind(port), self.kind(far))}

    def is_up(self, port: Subject) -> bool | None:
        if port in self.ports:
            return self._has_link(port)
        return False if self.unit_of[port] in self.detached else None

    def is_attached(self, node: str) -> bool | None:
        chips = (chip for chip, chassis in self.names.chassis.items() if chassis == node)
        ports = {port for each in (node, *chips) for port in self.nodes.get(each, ())}
        return any_up(map(self.is_up, ports - self.private_ports or ports))

    def hardware(self, port: Subject) -> str | None:
        end = self._end(port)
        return end.node if end else None

    def _end(self, port: Subject) -> End | None:
        return self.ports[port].end if port in self.ports else self.management_ports.get(port)

    def _has_link(self, port: Subject) -> bool:
        return port in self.ports and self.ports[port].state != NO_LINK
