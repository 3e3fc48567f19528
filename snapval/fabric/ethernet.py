"""Ethernet as a network of the fabric: the switches' interfaces, and the RoCE ports of hosts."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Self

from snapval.fabric import subjects
from snapval.fabric.counters import Counters
from snapval.fabric.network import Network
from snapval.fabric.subjects import Subject
from snapval.fabric.tables import Tables
from snapval.fabric.tiers import Graph, ethernet_tiers
from snapval.state import IB_PORTS, IbPort
from snapval.state.infiniband import INFINIBAND
from snapval.state.ports import PHYSICAL

ERROR_COUNTER, OTHER_ERRORS, DROP_COUNTER = "errors", "CRC errors and collisions", "drops"
_ALL_ONES = (2**32 - 1, 2**64 - 1)


class Ethernet(Network):
    name, routed, hardware_id = "ethernet", True, "MAC"

    def __init__(
        self, tables: Tables, graph: Graph, cables: Callable[[], Mapping[Subject, Subject]], baseline: Self | None
    ) -> None:
        self._tables, self._graph, self._cables = tables, graph, cables
        self.baseline = baseline or self

    @cached_property
    def nodes(self) -> dict[str, set[Subject]]:
        nodes: dict[str, set[Subject]] = {node: set() for node in self._graph.ethernet_nodes}
        for side in (self._graph, self._graph.other):
            for port in side.interfaces:
                nodes.setdefault(port.device, set()).add(port)
        for port in (*self.roce_ports, *self.baseline.roce_ports):
            nodes.setdefault(port.device, set()).add(port)
        return nodes

    @property
    def cables(self) -> Mapping[Subject, Subject]:
        return self._cables()

    @cached_property
    def roce_ports(self) -> dict[Subject, IbPort]:
        """The ports in Ethernet mode that `ibstat` lists, named as those in InfiniBand mode are."""
        rows = list(self._tables.snapshot.all_rows(IB_PORTS))
        numbered = {(host, row.adapter) for host, row in rows if row.port > 1}
        return {
            subjects.port(host, f"{row.adapter}/{row.port}" if (host, row.adapter) in numbered else row.adapter): row
            for host, row in rows
            if row.link_layer != INFINIBAND
        }

    def is_up(self, port: Subject) -> bool | None:
        if port in self.roce_ports:
            return self.roce_ports[port].works
        if port in self.baseline.roce_ports:
            return False if self._tables.has(port.device, IB_PORTS) else None
        return self._tables.interface_is_up(port)

    def capacity(self, port: Subject) -> int | None:
        """A bond that gives no speed has that of its working members, and a subinterface that of its parent."""
        if not (up := self.is_up(port)):
            return None if up is None else 0
        if port in self.roce_ports:
            return round(1000 * self.roce_ports[port].rate)
        rows = self._tables.interfaces
        speeds = [rows[each].speed for each in self._tables.beneath(port) if self.is_up(each)]
        return rows[port].speed or (sum(filter(None, speeds)) if speeds and all(speeds) else None)

    def hardware(self, port: Subject) -> str | None:
        if port in self.roce_ports:
            return self.roce_ports[port].system_guid
        row = self._tables.interfaces.get(port)
        return row.mac if row else None

    def counters(self, port: Subject) -> Counters | None:
        if (row := self._tables.interfaces.get(port)) is None:
            return None
        given = {
            ERROR_COUNTER: row.errors,
            DROP_COUNTER: row.drops,
            "overruns": row.overruns,
            OTHER_ERRORS: row.other_errors,
        }
        counts = {name: value for name, value in given.items() if value is not None}
        saturated = [name for name, value in counts.items() if value in _ALL_ONES]
        return Counters(counts, row.packets, saturated, unread=given.keys() - counts.keys())

    def flaps(self, port: Subject, *, rebooted: bool = False) -> int | None:
        old, new = self.baseline._tables.interfaces.get(port), self._tables.interfaces.get(port)
        if not old or not new or old.carrier_changes is None or new.carrier_changes is None:
            return None
        changes = new.carrier_changes - old.carrier_changes
        # A counter starts again at a reboot, so what it shows then says only that the link went down.
        if rebooted:
            return max(1, changes // 2)
        return None if changes < 0 else (changes + 1) // 2

    def not_checked(self) -> Iterator[tuple[str, str, str]]:
        """A counter that only one snapshot has is a gap, which the check of errors reports."""
        for port, new in self._tables.interfaces.items():
            old = self.baseline._tables.interfaces.get(port)
            if old and new.kind == PHYSICAL and old.oper == new.oper == "up":
                for name in (ERROR_COUNTER, DROP_COUNTER):
                    if getattr(old, name) is None and getattr(new, name) is None:
                        yield f"new {name}", "the device does not give that counter for some ports", port.device

    def tiers(self) -> dict[str, int]:
        return self._tiers

    @cached_property
    def _tiers(self) -> dict[str, int]:
        return ethernet_tiers(self._graph)
