"""Restarts of devices, links and sessions between two snapshots, read from counters and start times."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cache

from snapval.fabric import Fabric, Subject
from snapval.fabric.network import Network
from snapval.state import BGP

BOOT_JITTER = 5
SESSION_JITTER = 2
"""Seconds by which start times move between two readings, though nothing happened."""


class Restart(StrEnum):
    REBOOT = "rebooted"
    ROUTING = "restarted its routing"
    DAEMON = "restarted its subnet manager"
    LINKS = "had all its links go down and come back"
    """The only sign that a node without an uptime restarted. It could also be work on the cables."""
    NONE = "did not restart"
    UNKNOWN = "may have restarted"


class Restarts:
    def __init__(self, before: Fabric, after: Fabric) -> None:
        self._before, self._after = before, after
        self.restart = cache(self._restart)

    def restarted(self, device: str) -> bool:
        return self.restart(device) in (Restart.REBOOT, Restart.ROUTING)

    def rebooted(self, device: str) -> bool | None:
        old, new = self._before.systems.get(device), self._after.systems.get(device)
        if not old or not new or old.uptime is None or new.uptime is None:
            members = (side.clusters.nodes.get(device) for side in (self._before, self._after))
            boots = [member.row.boot_id for member in members if member and member.row.boot_id]
            return boots[0] != boots[1] if boots[1:] else None
        return self._started_again(device, old.uptime, new.uptime)

    def kept_its_links(self, device: str) -> bool:
        """Whether only its routing restarted. A restart of the switching driver takes every link down."""
        if self.restart(device) is not Restart.ROUTING or self.rebooted(device) is not False:
            return False
        ports = self._after.ports_facing(device)
        return any(self._before.is_up(port) and self._after.is_up(port) and self.flaps(port) == 0 for port in ports)

    def clock_went_back(self, device: str) -> bool:
        old, new = self._before.systems.get(device), self._after.systems.get(device)
        return bool(old and new and old.clock and new.clock and new.clock < old.clock - SESSION_JITTER)

    def flaps(self, port: Subject) -> int | None:
        """How often a link that is up at both times went down between them. None if neither end can tell."""
        counts = [count for end in self._before.link(port) if (count := self._flaps_at(end)) is not None]
        return max(counts, default=None)

    def resets(self, ends: Iterable[Subject]) -> int:
        """How often a session that is established at both times was set up again."""
        return max((max(self._reestablished(end) or 0, self._moved(end)) for end in ends), default=0)

    def began_again(self, device: str, age_before: int, age_after: int) -> bool:
        """Whether an adjacency of these ages came up inside the window. Ages are read a little after the clock."""
        old, new = self._before.systems.get(device), self._after.systems.get(device)
        if age_after < age_before or not old or not new:
            return age_after < age_before
        times = (old.uptime, new.uptime) if self.rebooted(device) is False else (old.clock, new.clock)
        if times[0] is None or times[1] is None:
            return False
        elapsed = times[1] - times[0]
        return age_after <= elapsed + SESSION_JITTER and age_after + BOOT_JITTER < age_before + elapsed

    def _restart(self, device: str) -> Restart:
        if self.clock_went_back(device):  # An earlier state has a smaller uptime too.
            return Restart.UNKNOWN
        if rebooted := self.rebooted(device):
            return Restart.REBOOT
        if self._after.is_server(device) or self._is_only_a_node(device):
            return Restart.UNKNOWN if rebooted is None else Restart.NONE
        if not (network := self._after.network_of_node(device)).routed:
            seen = self._restart_by_links(device, network)
            # A managed switch gives its uptime, which says more than its links do.
            return Restart.NONE if rebooted is False and seen is not Restart.DAEMON else seen
        old, new = self._before.systems.get(device), self._after.systems.get(device)
        if old and new and old.routing_uptime is not None and new.routing_uptime is not None:
            return (
                Restart.ROUTING if self._started_again(device, old.routing_uptime, new.routing_uptime) else Restart.NONE
            )
        if self._before.has(device, BGP) and self._after.has(device, BGP):
            return self._restart_by_sessions(device, rebooted)
        return Restart.UNKNOWN

    def _is_only_a_node(self, device: str) -> bool:
        return device in self._after.clusters.nodes and not self._after.in_inventory(device)

    def _restart_by_links(self, device: str, network: Network) -> Restart:
        if daemon := network.daemon_restarted(device):
            return Restart.DAEMON
        if self._lost_every_link(device, network):
            return Restart.LINKS
        kept_one = 0 in self._flaps_of(device, network).values()
        return Restart.NONE if kept_one and daemon is False else Restart.UNKNOWN

    def _lost_every_link(self, device: str, network: Network) -> bool:
        """Switches that restart together clear both counters of a link between them. So such a link may count
        nothing, if all the other links of both switches did.
        """
        together = [device]
        for node in together:
            flaps = self._flaps_of(node, network)
            if None in flaps.values() or not any(flaps.values()):
                return False
            for far in {self._after.cables[port].device for port in flaps if not flaps[port]}.difference(together):
                if self.rebooted(far) is False or not self._after.infiniband.switches >= {node, far}:
                    return False
                together.append(far)
        return True

    def _flaps_of(self, node: str, network: Network) -> dict[Subject, int | None]:
        lasting = (port for port in network.nodes[node] if self._before.is_up(port) and self._after.is_up(port))
        return {port: self.flaps(port) for port in lasting if port in self._after.cables}

    def _started_again(self, device: str, age_before: int, age_after: int) -> bool:
        """Whether something started after the first snapshot. A corrected clock does not count."""
        old, new = self._before.systems[device].clock, self._after.systems[device].clock
        if age_after < age_before:
            return True
        if old is None or new is None:
            return False
        start_moved = (new - age_after) - (old - age_before)
        return start_moved > BOOT_JITTER and new - age_after >= old - BOOT_JITTER

    def _restart_by_sessions(self, device: str, rebooted: bool | None) -> Restart:
        """A daemon that restarts resets every session and its counters. `clear bgp` keeps the counters."""
        before, after = self._before, self._after
        ends = [end for end in before.sessions_of(device) if before.sessions[end].times_established]
        lasting = [end for end in ends if end in after.sessions]
        if any(after.sessions[end].up and before.sessions[end].up and not self._was_reset(end) for end in lasting):
            return Restart.NONE
        if any(map(self._counts_afresh, lasting)):
            return Restart.ROUTING
        # If every peer restarted too, there is no counter to compare this device's with.
        witnessed = any(self._kept_count(far) for end in lasting for far in before.peering(end).ends if far != end)
        return Restart.NONE if witnessed and rebooted is not None else Restart.UNKNOWN

    def _was_reset(self, end: Subject) -> bool:
        return self.resets(self._before.peering(end).ends) > 0

    def _kept_count(self, end: Subject) -> bool:
        count = self._reestablished(end)
        return count is not None and count >= self._moved(end)

    def _counts_afresh(self, end: Subject) -> bool:
        count = self._reestablished(end)
        due = self.resets(self._before.peering(end).ends) if self._after.sessions[end].up else 0
        return count is not None and count < due

    def _reestablished(self, end: Subject) -> int | None:
        old, new = self._before.sessions.get(end), self._after.sessions.get(end)
        if not old or not new or old.times_established is None or new.times_established is None:
            return None
        return new.times_established - old.times_established

    def _moved(self, end: Subject) -> bool:
        """Whether the session's start time moved, by the device's clock with any step of that clock taken out."""
        old, new = self._before.sessions.get(end), self._after.sessions.get(end)
        if not old or not new or old.established_at is None or new.established_at is None:
            return False
        moved, step = new.established_at - old.established_at, self._clock_step(end.device)
        # A start time computed from an age is off by the command's delay, but never moves into the window.
        system = self._before.systems.get(end.device)
        if system and system.clock is not None and new.established_at - min(step, 0) < system.clock - SESSION_JITTER:
            return False
        return min(abs(moved), abs(moved - step)) > SESSION_JITTER

    def _clock_step(self, device: str) -> int:
        old, new = self._before.systems.get(device), self._after.systems.get(device)
        if not old or not new or old.boot_time is None or new.boot_time is None or self.rebooted(device):
            return 0
        return new.boot_time - old.boot_time

    def _flaps_at(self, port: Subject) -> int | None:
        return self._after.network_of(port).flaps(port, rebooted=bool(self.rebooted(port.device)))
