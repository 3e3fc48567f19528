"""The subnet managers of one snapshot, and which subnet each belongs to."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from snapval.fabric.events import Event, changed
from snapval.fabric.infiniband.survey import islands
from snapval.fabric.infiniband.topology import Topology
from snapval.fabric.subjects import Subject
from snapval.state import IB_PKEYS, IB_SM, IB_SM_SETTINGS, IbManager, IbSettings
from snapval.state.infiniband import MASTER, SILENT, STANDBY

# What happens to managers and subnets, besides going down, coming up and restarting.
PROMOTED, DEMOTED, PRIORITY = Event("promoted"), Event("demoted"), changed(IB_SM, "priority")
NO_MASTER = Event("no master")
MEMBERSHIP = changed(IB_PKEYS, "membership")
"""Of a partition, which the manager sets: `MEMBERSHIP.of(key, "full")`, or `None` for a port that left it."""
_START_TOLERANCE = 2
"""Seconds. A process's start is worked out from two readings that are each rounded."""


def port_of(manager: Subject) -> Subject:
    return manager._replace(kind="port")


def is_cached(row: IbManager) -> bool:
    """The row is the master's record of a manager that was not asked itself. UFM's rows have no priority."""
    return row.state != SILENT and row.activity is None and row.priority is not None


@dataclass
class Subnet:
    """It has the same members in both snapshots, even if it has split in between."""

    units: list[Subject] = field(default_factory=list)
    alive: dict[Subject, IbManager] = field(default_factory=dict)
    silent: set[Subject] = field(default_factory=set)
    """On the master's list, or flagged by their own port, yet not answering."""
    askers: set[Subject] = field(default_factory=set)
    answered: set[Subject] = field(default_factory=set)
    """The ports whose query some manager answered."""
    answers: dict[Subject, set[tuple[str, int | None]]] = field(default_factory=dict)
    """Each state and priority that a manager reported to any of those ports."""
    on_record: dict[Subject, tuple[str, int | None]] = field(default_factory=dict)
    """What the master's list says of each."""
    listed: bool = False
    has_no_master: bool = False
    """It was asked, and no master answered."""
    is_private: bool = False
    """It is one server's own NVLink subnet."""

    @property
    def subject(self) -> Subject:
        return Subject("subnet", "", str(self.units[0]) if self.units else "")

    @property
    def masters(self) -> list[Subject]:
        return sorted(manager for manager, row in self.alive.items() if row.state == MASTER)


class Managers:
    def __init__(self, network: Topology, baseline: Managers | None) -> None:
        self._network = network
        self.baseline = baseline or self
        private = [sorted(map(network.names.port, ends)) for ends in network.survey.private]
        # The keys come from both ends of the window, unless a private subnet is one only at this end.
        shared = baseline and network.survey.private == network.baseline.survey.private
        self._key: dict[Subject, Subject] = self.baseline._key if shared else self._subnet_keys(private)
        self.subnets: dict[Subject, Subnet] = defaultdict(Subnet)
        for unit, key in self._key.items():
            self.subnets[key].units.append(unit)
        answers = (row for _, row in network.survey.snapshot.all_rows(IB_SM))
        for row in sorted(answers, key=is_cached):
            self._enter(row)
        self.alive = {manager: row for subnet in self.subnets.values() for manager, row in subnet.alive.items()}
        # Where several sources tell of one manager, its own host knows the most.
        told = sorted(
            (row for _, row in network.survey.snapshot.all_rows(IB_SM_SETTINGS)), key=lambda row: bool(row.pid)
        )
        settings = {self._unit(network, row.guid)._replace(kind="manager"): row for row in told}
        self.settings = {manager: row for manager, row in settings.items() if manager in self.alive}
        for subnet in self.subnets.values():
            subnet.silent -= self.alive.keys()
            # A virtual function may be unable to query, so no answer counts only for a port known to be on a subnet.
            subnet.has_no_master = bool(subnet.askers) and not subnet.masters and len(subnet.units) > 1
        for ports in private:
            subnet = self.subnet_of(ports[0])
            subnet.is_private = True
            # `ibstat` shows whether the manager runs, even where `sminfo` may not be used.
            own = [network.own_ports[port] for port in ports if port in network.own_ports]
            subnet.has_no_master |= bool(own) and not any(row.runs_sm for row in own)

    def _subnet_keys(self, private: list[list[Subject]]) -> dict[Subject, Subject]:
        """For each unit, the first of its subnet."""
        network = self._network
        units, edges = network.unit_of, [(ports[0], port) for ports in private for port in ports]
        sides = dict.fromkeys((network.baseline, network.baseline.other))
        for side in sides:
            rows = (row for _, row in side.survey.snapshot.all_rows(IB_SM) if row.guid)
            edges += ((self._unit(side, row.asked_from), self._unit(side, row.guid)) for row in rows)
        members = sorted({*units.values(), *(unit for edge in edges for unit in edge)})
        cables = (cable for side in sides for cable in side.wiring.items())
        return islands(members, chain(edges, ((units[port], units[far]) for port, far in cables)))

    def subnet_of(self, subject: Subject) -> Subnet:
        """Of a port, a manager or a switch."""
        return self.subnets.get(self.subnet_key(subject)) or Subnet()

    def subnet_key(self, subject: Subject) -> Subject:
        port = port_of(subject) if subject.name else subject._replace(kind="device")
        unit = port._replace(kind="device", name="") if port in self._network.management_ports else port
        return self._key.get(self._network.unit_of.get(unit, unit), unit)

    def is_alive(self, manager: Subject) -> bool | None:
        """None if that is not known."""
        if manager in self.alive:
            return True
        subnet, port = self.subnet_of(manager), port_of(manager)
        own = self._network.own_ports.get(port)
        unplugged = port in self._network.unit_of and self._network.is_up(port) is False
        gone = (
            subnet.listed or manager in subnet.silent or subnet.has_no_master or unplugged or (own and not own.runs_sm)
        )
        return False if gone else None

    def settings_of_master(self, subnet: Subnet) -> IbSettings | None:
        return self.settings.get(subnet.masters[0]) if len(subnet.masters) == 1 else None

    def restarted(self, manager: Subject) -> bool | None:
        """None if its process was not seen both times. An activity count may have passed its old value again."""
        old, new = self.baseline.alive.get(manager), self.alive.get(manager)
        if old and new and old.activity is not None and new.activity is not None and new.activity < old.activity:
            return True
        was, now = self.baseline.settings.get(manager), self.settings.get(manager)
        if not (was and was.started and was.read_at and now and now.started):
            return None
        # After a reboot it may have the same process id. A clock that was corrected moves both starts.
        return was.pid != now.pid or now.started > max(was.read_at, was.started + _START_TOLERANCE)

    def _enter(self, row: IbManager) -> None:
        asker = self._unit(self._network, row.asked_from)
        subnet = self.subnet_of(asker)
        subnet.askers.add(asker)
        subnet.listed |= row.listed
        if not row.guid:
            return
        manager = self._unit(self._network, row.guid)._replace(kind="manager")
        if row.state == SILENT:
            subnet.silent.add(manager)
        elif is_cached(row):
            if manager not in subnet.silent:
                subnet.alive.setdefault(manager, row)
        else:
            subnet.answered.add(asker)
            subnet.answers.setdefault(manager, set()).add((row.state, row.priority))
            # The master asks a manager that has just started, and may not ask again until its next heavy sweep.
            if row.on_record and (row.on_record[0], row.state) != ("discovering", STANDBY):
                subnet.on_record[manager] = row.on_record
            if manager not in subnet.alive or row.listed:
                subnet.alive[manager] = row

    @staticmethod
    def _unit(side: Topology, guid: str) -> Subject:
        """The adapter port or the switch with that port GUID."""
        end = side.survey.ends.get(guid) or side.other.survey.ends.get(guid)
        if end is None:
            return Subject("device", guid)
        return side.names.port(end) if end.number else Subject("device", side.names[end.node].device)
