"""A device that enters service has no baseline, so it is compared with its siblings."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from snapval.checks.takeovers import takeovers
from snapval.explain import Batch, Check, Observation, Window
from snapval.explain.batch import by_device
from snapval.explain.route_changes import evpn_label
from snapval.fabric import Fabric, Service, Subject, service, subjects
from snapval.fabric.events import UNLIKE_SIBLINGS, Event
from snapval.fabric.hops import Held, Hops
from snapval.fabric.service import OUT_OF_SERVICE
from snapval.fabric.tiers import tiers
from snapval.result import Severity
from snapval.state import EVPN_ROUTES, ROUTES, ROUTES6, EvpnRoute, Route, Table
from snapval.state.evpn import FLOOD_ROUTE, PREFIX_ROUTE
from snapval.state.routing import DEFAULT_VRF, EVPN, IPV4, IPV6
from snapval.words import count, listing, natural

_SHORT_OF_UPLINKS = Event("short of uplinks")
MOST_SIBLINGS = 3
"""What this many siblings all have is taken to be the rule."""

_LACKS = Batch("{devices} is in service without {what}, which its siblings have", "route", by_device)
_WITHHOLDS = Batch(
    "{devices} is in service but gives {others} no path to {what}, as its siblings do", "route", by_device
)

_FAMILIES: tuple[tuple[Table[Any], str], ...] = ((ROUTES, IPV4), (ROUTES6, IPV6), (EVPN_ROUTES, EVPN))


class Newcomers(Check):
    """A device that entered service lacks uplinks or routes that its siblings have, or does not pass them on. Or it
    announces another leaf's prefix, a part of it, or a default route that its siblings do not.
    """

    tables = (ROUTES, ROUTES6, EVPN_ROUTES)

    def changes(self, window: Window) -> Iterator[Observation]:
        before, after = window.before, window.after
        serving = {name for name in after.snapshot.devices if service(after, name) is Service.SERVING}
        newcomers = {name for name in serving if service(before, name) in (*OUT_OF_SERVICE, Service.UNSEEN)}
        if not newcomers:
            return
        tier, hops = tiers(after), Hops(after)
        for name in sorted(newcomers):
            alike = (each for each in serving - newcomers if tier[each] == tier[name])
            siblings = [each for each in alike if _peers(after, each) & _peers(after, name)]
            if service(before, name) not in (Service.DRAINED, Service.STOPPED):
                yield from takeovers(window, name, siblings)
            if siblings:
                newcomer = _Newcomer(window, hops, name, sorted(siblings, key=natural))
                yield from newcomer.uplinks(tier)
                for table, family in _FAMILIES:
                    yield from newcomer.routes(table, family, passes_on=tier[name] > 0)


def _peers(fabric: Fabric, device: str) -> set[str]:
    working = filter(fabric.established, fabric.peerings_of(device))
    return {node for peering in working for node in peering.nodes} - {device}


@dataclass(frozen=True)
class _Newcomer:
    window: Window
    hops: Hops
    name: str
    siblings: list[str]

    def uplinks(self, tier: dict[str, int]) -> Iterator[Observation]:
        """An uplink that never came up shows only by comparison with the siblings, which have more."""
        after = self.window.after
        common = set.intersection(*(_peers(after, each) for each in self.siblings))
        lacking = {node for node in common - _peers(after, self.name) if tier[node] > tier[self.name]}
        idle = [end for end in after.sessions_of(self.name) if not after.sessions[end].up]
        # A session that is down on a working link is the BGP check's to report.
        dark = [port for end in idle if (port := after.session_port(end)) and after.is_up(port) is False]
        if lacking and dark and not any(self.window.before.is_up(port) for port in dark):
            yield Observation(
                [subjects.device(self.name).fact(_SHORT_OF_UPLINKS)],
                f"{self.name} is in service with no link on {listing(dark)}, "
                f"and lacks its siblings' {count(len(lacking), 'uplink')} to {listing(lacking)}",
                Severity.DEGRADED,
            )

    def routes(self, table: Table[Any], family: str, *, passes_on: bool) -> Iterator[Observation]:
        after = self.window.after
        siblings = [each for each in self.siblings if after.has(each, table)][:MOST_SIBLINGS]
        if not siblings or not after.has(self.name, table):
            return
        own, theirs = self._held(self.name, table), [self._held(each, table) for each in siblings]
        feeding = {node for node in after.neighbors(self.name) if after.carrying(self.name, node, family)}
        common = {key: row for key, (row, _) in theirs[0].items() if all(key in held for held in theirs)}
        lacking = [
            row
            for key, row in common.items()
            if key not in own and self._should_have(row, [held[key][1] for held in theirs], feeding)
        ]
        yield from self._observe(_LACKS, table, lacking, Severity.DEGRADED if passes_on else Severity.OUTAGE)
        if passes_on:
            # A route that it learns from the same source as a sibling should be passed on in the same way.
            shared = {key for key in common.keys() & own.keys() if {*own[key][1].via} & {*theirs[0][key][1].via}}
            for node in sorted(feeding):
                rows = self._sent_only_by(siblings[0], node, table)
                withheld = [row for row in rows if (key := table.key_of(row)) in shared and node not in own[key][1].via]
                yield from self._observe(_WITHHOLDS, table, withheld, Severity.DEGRADED, node)

    def _held(self, device: str, table: Table[Any]) -> dict[Hashable, tuple[Route | EvpnRoute, Held]]:
        rows = filter(self._is_lasting, self.window.after.snapshot.rows(device, table))
        return {table.key_of(row): (row, held) for row in rows if (held := self.hops.held(device, [row]))}

    def _is_lasting(self, row: Route | EvpnRoute) -> bool:
        """Hosts come and go between two readings, and no user traffic goes to a spine's loopback."""
        if isinstance(row, EvpnRoute):
            return row.type in (FLOOD_ROUTE, PREFIX_ROUTE)
        of_a_host = row.prefix.endswith(("/32", "/128")) and row.vrf != DEFAULT_VRF
        return not of_a_host and not self.window.routes.is_plumbing(row)

    def _should_have(self, row: Route | EvpnRoute, siblings: list[Held], feeding: set[str]) -> bool:
        after = self.window.after
        learned = [held for held in siblings if not held.originated]
        vteps = {row.vtep} if isinstance(row, EvpnRoute) else {vtep for held in learned for vtep in held.vteps}
        # BGP refuses what comes from the device's own VTEP address or its own AS.
        sources = {owner for vtep in vteps for owner in after.vtep_owners.get(vtep, ())}
        if isinstance(row, Route) and (owner := after.directory.owner(row.prefix.partition("/")[0])):
            sources.add(owner)
        if not learned or self.name in sources or any(self._shares_an_as(source) for source in sources):
            return False
        if isinstance(row, Route) and vteps:
            return any(vni.type == "l3" and vni.vrf == row.vrf for vni in after.vnis.get(self.name, {}).values())
        return all(feeding.intersection(held.via) for held in learned)

    def _shares_an_as(self, device: str) -> bool:
        after = self.window.after
        own, theirs = (
            {after.sessions[end].local_as for end in after.sessions_of(each)} for each in (self.name, device)
        )
        external = any(after.sessions[end].remote_as not in own for end in after.sessions_of(self.name))
        return external and not own.isdisjoint(theirs)

    def _sent_only_by(self, sibling: str, node: str, table: Table[Any]) -> Iterator[Route | EvpnRoute]:
        snapshot = self.window.after.snapshot
        held = ((self.hops.held(node, [row]).via, run) for row, run in snapshot.run_samples(node, table))
        return snapshot.pool[table].unpack(run for via, run in held if sibling in via and self.name not in via)

    def _observe(
        self, batch: Batch, table: Table[Any], rows: list[Route | EvpnRoute], severity: Severity, node: str = ""
    ) -> Iterator[Observation]:
        if labels := {row.prefix if isinstance(row, Route) else evpn_label(row) for row in rows}:
            yield Observation(
                [Subject("routes", self.name, node, table.name).fact(UNLIKE_SIBLINGS)],
                batch,
                severity,
                items=labels,
                others=[node] if node else [],
                prefixes=[label for label in labels if "/" in label],
                vrfs={row.vrf for row in rows if isinstance(row, Route)},
                reread=[self.name, *filter(None, [node])],
                table=table.name,
            )
