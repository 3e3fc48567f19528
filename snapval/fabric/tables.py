"""A snapshot's small tables, indexed by subject."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

from snapval import state
from snapval.fabric import subjects
from snapval.fabric.subjects import Subject
from snapval.state import BgpSession, Interface, LldpNeighbor, Snapshot, System, Vni
from snapval.state.pool import Run
from snapval.state.ports import PHYSICAL
from snapval.state.table import Row, Table

Source = TypeVar("Source", bound="Tables")
Value = TypeVar("Value")


def once_per_snapshot(work_out: Callable[[Source], Value]) -> Callable[[Source], Value]:
    """For what does not depend on the window's other snapshot. A verdict may make several fabrics of one snapshot."""

    @wraps(work_out)
    def shared(tables: Source) -> Value:
        derived = tables.snapshot.derived
        if work_out not in derived:
            derived[work_out] = work_out(tables)
        return cast(Value, derived[work_out])

    return shared


class Tables:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def has(self, device: str, table: Table[Any]) -> bool:
        return self.snapshot.has(device, table)

    def runs_where(self, table: Table[Row], test: Callable[[Row], object]) -> Iterator[tuple[str, Row, Run]]:
        """Each device's runs whose local part passes the test, with their first row. A part is tested only once."""
        pool = self.snapshot.pool[table]
        for device, runs in self.snapshot.runs_where(table, test).items():
            yield from ((device, pool.row(run.start, run.local), run) for run in runs)

    @cached_property
    def systems(self) -> dict[str, System]:
        return dict(self.snapshot.all_rows(state.SYSTEM))

    @cached_property
    @once_per_snapshot
    def interfaces(self) -> dict[Subject, Interface]:
        return {subjects.port(device, row.name): row for device, row in self.snapshot.all_rows(state.INTERFACES)}

    @cached_property
    @once_per_snapshot
    def sessions(self) -> dict[Subject, BgpSession]:
        return {subjects.session(device, row.vrf, row.peer): row for device, row in self.snapshot.all_rows(state.BGP)}

    @cached_property
    @once_per_snapshot
    def lldp(self) -> dict[Subject, list[LldpNeighbor]]:
        neighbors = defaultdict(list)
        for device, row in self.snapshot.all_rows(state.LLDP):
            neighbors[subjects.port(device, row.port)].append(row)
        return dict(neighbors)

    @cached_property
    @once_per_snapshot
    def vnis(self) -> dict[str, dict[int, Vni]]:
        return {
            device: {row.vni: row for row in self.snapshot.rows(device, state.VNIS)}
            for device in self.snapshot.holders(state.VNIS)
        }

    def ports_of(self, device: str) -> list[Subject]:
        return self._by_device.get((device, "port"), [])

    def sessions_of(self, device: str) -> list[Subject]:
        return self._by_device.get((device, "session"), [])

    def interface_is_up(self, port: Subject) -> bool | None:
        """None if the device's interfaces were not read."""
        if not self.has(port.device, state.INTERFACES) or not port.name:
            return None
        return port in self.interfaces and self.interfaces[port].oper == "up"

    def members(self, port: Subject) -> list[Subject]:
        """The interfaces whose master this one is."""
        return self._members.get(port, [])

    def beneath(self, port: Subject) -> Iterator[Subject]:
        """The physical ports that an interface stands on: itself, a bond's members, a VLAN's parent's."""
        waiting, seen = [port], set()
        while waiting:
            if (each := waiting.pop()) in seen or (row := self.interfaces.get(each)) is None:
                continue
            seen.add(each)
            if row.kind == PHYSICAL:
                yield each
            waiting += self.members(each) + ([subjects.port(each.device, row.parent)] if row.parent else [])

    @cached_property
    @once_per_snapshot
    def _by_device(self) -> dict[tuple[str, str], list[Subject]]:
        index = defaultdict(list)
        for subject in (*self.interfaces, *self.sessions):
            index[subject.device, subject.kind].append(subject)
        return index

    @cached_property
    @once_per_snapshot
    def _members(self) -> dict[Subject, list[Subject]]:
        members = defaultdict(list)
        for port, row in self.interfaces.items():
            if row.master:
                members[subjects.port(port.device, row.master)].append(port)
        return members
