"""One snapshot's InfiniBand ports and cables, by name."""

from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from snapval.fabric import subjects
from snapval.fabric.counters import Counters
from snapval.fabric.infiniband.managed import numbered
from snapval.fabric.infiniband.names import Names
from snapval.fabric.infiniband.presence import detached
from snapval.fabric.infiniband.survey import End, Survey, islands, saturated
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

    @staticmethod
    def of(row: IbLink | IbSwitchPort) -> "Rate | None":
        return _rate(row.width, row.speed) if row.width else None

    @property
    def gbps(self) -> float:
        return self.width * LANE_GBPS.get(self.speed or "", 0)

    def __str__(self) -> str:
        return f"{self.width}X {self.speed or 'at an unknown speed'}"


_rate = cache(Rate)


class Port(Struct, frozen=True, gc=False):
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
                ports[name] = replace(port, state=own.state, physical=own.physical)
            elif own.physical != LINK_UP and (port.physical == LINK_UP or own.physical == DISABLED):
                ports[name] = replace(port, physical=own.physical)
        return ports

    @cached_property
    def wiring(self) -> dict[Subject, Subject]:
        """`cables`, and the links between switches and their own SHARP nodes."""
        linked = {row.end: port for port, row in self.ports.items() if row.state != NO_LINK}
        cables = self.survey.cables.items()
        return {port: far for one, other in cables if (port := linked.get(one)) and (far := linked.get(other))}

    @cached_property
    def links(self) -> list[Link]:
        """Every link that is up, once."""
        return list(dict.fromkeys(self.link(port) for port, row in self.ports.items() if row.state != NO_LINK))

    def link(self, port: Subject) -> Link:
        """Where the far end cannot be seen, it is taken to be the one at the window's other end."""
        return self._links.get(port) or (port,)

    @cached_property
    def _links(self) -> dict[Subject, Link]:
        wiring, kinds = self.wiring, self._kinds
        earlier = {port: far for port, far in self.other.wiring.items() if port not in wiring and far not in wiring}
        links: dict[Subject, Link] = {}
        for port, far in chain(wiring.items(), earlier.items()):
            in_order = (kinds[port] != "switch", port) <= (kinds[far] != "switch", far)
            links[port] = (port, far) if in_order else (far, port)
        return links

    def boxes(self, link: Link) -> list[Subject]:
        """The devices at its ends, and the chassis of those that are chips."""
        names = (name for end in link for name in (end.device, self.names.chassis.get(end.device)))
        return [subjects.device(name) for name in names if name]

    def rate(self, link: Link) -> Rate | None:
        """The slower, if its ends disagree."""
        near, far = self._rates.get(link[0]), self._rates.get(link[-1])
        return min(near, far, key=lambda rate: (rate.gbps, rate.width)) if near and far and near != far else near or far

    @cached_property
    def _rates(self) -> dict[Subject, Rate]:
        return {port: row.rate for port, row in self.ports.items() if row.rate}

    @cached_property
    def working(self) -> set[Subject]:
        """The ports whose links carry data. One that is only initialised does not."""
        active = {port for port, row in self.ports.items() if row.state == ACTIVE and row.physical == LINK_UP}
        return {port for port in active if active.issuperset(self.link(port))}

    @cached_property
    def joined_switches(self) -> dict[str, str]:
        """For each discovered switch, the first switch that cables join it to."""
        switches = sorted(unit.device for unit in self.discovered if unit.kind == "device")
        return islands(switches, ((port.device, far.device) for port, far in self.cables.items()))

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

    @cached_property
    def saturated(self) -> list[Subject]:
        """The ports with a counter that can count no further."""
        ends = (end for end, row in self.survey.counter_rows.items() if saturated(row))
        return [port for port in map(self.names.port, ends) if port in self.ports]

    def partitions(self, port: Subject) -> dict[str, IbPartition] | None:
        return self.survey.partitions.get(row.end) if (row := self.ports.get(port)) else None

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
        return self._kinds[port]

    @cached_property
    def _kinds(self) -> dict[Subject, str]:
        return self._own_kinds if self.other is self else self.other._own_kinds | self._own_kinds

    @cached_property
    def _own_kinds(self) -> dict[Subject, str]:
        kinds = {port: self.survey.kind(row.end.node) for port, row in self.ports.items()}
        kinds.update(dict.fromkeys(self.switch_ports, "switch"))
        return kinds

    @cached_property
    def unit_of(self) -> dict[Subject, Subject]:
        """For each port, what comes and goes as a whole with it: its switch, or else the port itself."""
        switch, kinds = cache(subjects.device), self._own_kinds | self._kinds
        return {port: switch(port.device) if kind == "switch" else port for port, kind in kinds.items()}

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
        gone = detached(self.other.wiring, self.unit_of, self.discovered, self._is_dead_end)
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
        sharp = {port for port, kind in self._kinds.items() if kind == "sharp"}
        return {port: far for port, far in self.wiring.items() if port not in sharp and far not in sharp}

    def is_up(self, port: Subject) -> bool | None:
        if row := self.ports.get(port):
            return row.state != NO_LINK
        return False if self.unit_of[port] in self.detached else None

    def is_attached(self, node: str) -> bool | None:
        chips = (chip for chip, chassis in self.names.chassis.items() if chassis == node)
        ports = {port for each in (node, *chips) for port in self.nodes.get(each, ())}
        return any_up(map(self.is_up, ports - self.private_ports or ports))

    def hardware(self, port: Subject) -> str | None:
        end = self._end(port)
        return end.node if end else None

    def _end(self, port: Subject) -> End | None:
        return row.end if (row := self.ports.get(port)) else self.management_ports.get(port)

    def _is_dead_end(self, port: Subject) -> bool:
        return port in self.ports and (port in self.wiring or not self.is_up(port))
