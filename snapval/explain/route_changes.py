"""The routes that changed, in groups that changed alike, each with its originators and its paths."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import filterfalse
from typing import Any, Generic, TypeVar

from snapval.compare import Comparison, RowGroup
from snapval.compare.groups import Holding, Locals
from snapval.explain.inbound import InboundFilters
from snapval.explain.volatile import Volatile
from snapval.fabric import Fabric, Subject
from snapval.fabric.hops import Held, Hops, is_own
from snapval.fabric.plumbing import host_prefix, plumbing
from snapval.fabric.spread import HeldOnDemand, Spread
from snapval.state import EVPN_ROUTES, ROUTES, ROUTES6, EvpnRoute, Route, Table, Vni
from snapval.state.evpn import HOST_ROUTE, PREFIX_ROUTE
from snapval.state.pool import TablePool
from snapval.state.routing import DEFAULT_VRF, EVPN, IPV4, IPV6

R = TypeVar("R", EvpnRoute, Route)
T = TypeVar("T")


@dataclass(eq=False)
class RouteChange(Generic[R]):
    name: str
    table: Table[R]
    family: str
    group: RowGroup[R]
    rows: list[R]
    before: Spread
    after: Spread
    labels: frozenset[str]
    prefixes: frozenset[str] = frozenset()
    hosts: frozenset[str] = frozenset()
    vrfs: tuple[str, ...] = ()
    vnis: tuple[int, ...] = ()
    binding: bool = False
    """They only tie an address to a MAC that has a route of its own, and age out like ARP entries."""
    serves: bool = True
    """They carry users' traffic, unlike a spine's loopback or a link's subnet."""

    @cached_property
    def withdrawn(self) -> list[str]:
        return self.before.withdrawn_origins(self.after, self.family)

    @cached_property
    def announced(self) -> list[str]:
        return self.after.withdrawn_origins(self.before, self.family)

    @cached_property
    def only_hosts(self) -> bool:
        return all(isinstance(row, EvpnRoute) and row.type == HOST_ROUTE for row in self.rows)

    @cached_property
    def summary(self) -> str:
        return min(self.labels) + (f" and {len(self.labels) - 1:,} more" if len(self.labels) > 1 else "")

    def either_via(self, node: str) -> set[str]:
        """The neighbours through which the node holds the routes, before or after."""
        return {each for side in (self.before, self.after) if (held := side.held.get(node)) for each in held.via}

    def at(self, node: str, via: str = "") -> Subject:
        """These routes on that node, or its path to them through one neighbour."""
        return tuple.__new__(Subject, ("routes", node, via, self.name))


class RouteChanges:
    def __init__(self, before: Fabric, after: Fabric, comparison: Comparison, volatile: Volatile) -> None:
        self._before, self._after = before, after
        self._comparison, self._volatile = comparison, volatile
        self.inbound = InboundFilters(before, after)
        self._hops = Hops(before), Hops(after)
        self._held, self.route_to = cache(self._find_held), cache(self._route_to)
        self._relayed = [cache(hops.relayed) for hops in self._hops]
        self._quiet: dict[Hashable, set[Holding]] = defaultdict(set)
        self._originators = cache(lambda holdings: holdings.holders_where(is_own))

    @cached_property
    def evpn(self) -> list[RouteChange[EvpnRoute]]:
        changes: list[RouteChange[EvpnRoute]] = []
        for whole in self._comparison.groups(EVPN_ROUTES):
            before, after = spreads = self._spreads(whole)
            # Where only paths changed, all of a VTEP's routes have the same cause. On a large fabric it is too slow to
            # explain them once for each type and tenant.
            same_origins = not before.withdrawn_origins(after, EVPN) and not after.withdrawn_origins(before, EVPN)
            for group in whole.split(self._evpn_flow if same_origins else self._evpn_kind):
                rows = group.rows
                labels = frozenset(map(evpn_label, rows))
                change = RouteChange(f"evpn {len(changes)}", EVPN_ROUTES, EVPN, group, rows, *spreads, labels)
                vnis = {vni for tenant in set(map(self._before.tenant_of, rows)) for vni in tenant}
                change.vnis, change.vrfs = tuple(sorted({vni.vni for vni in vnis})), _vrfs(vnis)
                change.binding = all(map(self._is_binding, rows))
                change.prefixes = frozenset(row.ip for row in rows if row.type == PREFIX_ROUTE)
                hosts = (row for row in rows if row.type == HOST_ROUTE and not self._is_binding(row))
                change.hosts = frozenset(row.mac for row in hosts)
                changes.append(change)
        return changes

    @cached_property
    def ip(self) -> list[RouteChange[Route]]:
        changes: list[RouteChange[Route]] = []
        for table, family in ((ROUTES, IPV4), (ROUTES6, IPV6)):
            for whole in self._comparison.groups(table):
                spreads = self._spreads(whole)
                for group in whole.split(self._ip_kind):
                    rows = group.rows
                    prefixes = frozenset(row.prefix for row in rows)
                    change = RouteChange(f"ip {len(changes)}", table, family, group, rows, *spreads, prefixes)
                    change.prefixes, change.vrfs = prefixes, (rows[0].vrf,)
                    change.serves = not self.is_plumbing(rows[0])
                    changes.append(change)
        return changes

    def evpn_for(self, prefix: str) -> Collection[RouteChange[EvpnRoute]]:
        """The changed EVPN routes from which a tenant route to that prefix could have been made."""
        return self._evpn_by_address.get(prefix, {}).keys()

    def floods_of(self, vtep: str) -> Collection[RouteChange[EvpnRoute]]:
        """The changed type-3 routes of a VTEP."""
        return self._evpn_by_address.get(vtep, {}).keys()

    def ip_for(self, vrf: str, prefix: str) -> RouteChange[Route] | None:
        return self._ip_by_prefix.get((vrf, prefix))

    def ip_changes_on(self, device: str) -> list[RouteChange[Route]]:
        return self._ip_by_device.get(device, [])

    def _route_to(self, address: str, vrf: str = DEFAULT_VRF) -> RouteChange[Route] | None:
        """The change to the host route for a loopback or a VTEP, if it changed."""
        return self.ip_for(vrf, host_prefix(address))

    def unless_quiet(self, change: RouteChange[Any], kind: Hashable, look: Callable[[str], Iterable[T]]) -> Iterator[T]:
        """What `look` finds on each device on which the routes changed.

        Whether it finds anything must depend only on `kind`, the device and the rows' local parts. A device that loses
        an uplink holds thousands of groups alike, and if one of them shows nothing the rest are passed over.
        """
        quiet = self._quiet[kind, change.table]
        for holding in filterfalse(quiet.__contains__, change.group.devices.values()):
            if found := list(look(holding.device)):
                yield from found
            else:
                quiet.add(holding)

    def is_advertised(self, change: RouteChange[Any], prefix: str) -> bool:
        """Whether the fabric still has the prefix from somebody, after the window."""
        if change.family != EVPN:
            return bool(change.after.receivers) or any(held.vteps for held in change.after.held.values())
        tenants = (_vrfs(self._before.tenant_of(row)) for row in self._type5.get(prefix, ()))
        return any(not vrfs or not change.vrfs or {*vrfs} & {*change.vrfs} for vrfs in tenants)

    def _spreads(self, group: RowGroup[R]) -> tuple[Spread, Spread]:
        return self._spread(self._before, 0, group), self._spread(self._after, 1, group)

    def _spread(self, fabric: Fabric, side: int, group: RowGroup[R]) -> Spread:
        holdings, numbers = group.sides[side], group.variants[0]
        own = self._originators(holdings)

        def look(device: str) -> Held:
            known = group.devices.get(device)
            locals_ = (known.after if side else known.before) if known else holdings.locals(device, numbers)
            return self._held(side, holdings.pool, device, locals_)

        def is_relayed() -> bool:
            return any(self._relayed[side](holdings) >> each & 1 for each in numbers)

        originators = list(dict.fromkeys(device for each in numbers for device in own.get(each, ())))
        return Spread(fabric, HeldOnDemand(holdings.runs, look), originators, is_relayed)

    def _find_held(self, side: int, pool: TablePool[Any], device: str, locals_: Locals) -> Held:
        return self._hops[side].held(device, [pool.row(0, local) for local in locals_ if local is not None])

    def _evpn_flow(self, variants: list[EvpnRoute]) -> Hashable:
        row = variants[0]
        # A volatile entry names a VRF, and must not come to cover the same prefix in another.
        if variants[1:] or (row.type == PREFIX_ROUTE and self._volatile.entries):
            return self._evpn_kind(variants)
        return row.originator, row.vtep

    def _evpn_kind(self, variants: list[EvpnRoute]) -> Hashable:
        row = variants[0]
        tenant = self._before.tenant_of(row)
        vrfs = _vrfs(tenant)
        volatile = self._volatile.for_prefix(vrfs, row.ip) if row.type == PREFIX_ROUTE else None
        attributes = tuple((each.vtep, each.router_mac, each.esi, each.attributes) for each in variants)
        return row.originator, row.type, row.targets, tenant, attributes, self._is_binding(row), volatile

    def _ip_kind(self, variants: list[Route]) -> Hashable:
        row = variants[0]
        volatile = self._volatile.for_prefix([row.vrf], row.prefix)
        filtering = self.inbound.behind(row.vrf, row.prefix)
        return row.vrf, self.is_plumbing(row), tuple(self.evpn_for(row.prefix)), volatile, filtering

    def _is_binding(self, row: EvpnRoute) -> bool:
        return row.type == HOST_ROUTE and bool(row.ip) and (row.originator, row.mac) in self._bare_macs

    def is_plumbing(self, row: Route) -> bool:
        return row.vrf == DEFAULT_VRF and row.prefix in plumbing(self._before)

    @cached_property
    def _bare_macs(self) -> set[tuple[str, str]]:
        sides = (side.snapshot for side in (self._before, self._after))
        rows = (row for side in sides for row in side.distinct_values(EVPN_ROUTES, "originator", "mac", "type", "ip"))
        return {(originator, mac) for originator, mac, type_, ip in rows if type_ == HOST_ROUTE and not ip}

    @cached_property
    def _type5(self) -> dict[str, list[EvpnRoute]]:
        rows = defaultdict(list)
        for row in self._after.snapshot.distinct_rows(EVPN_ROUTES):
            if row.type == PREFIX_ROUTE:
                rows[row.ip].append(row)
        return rows

    @cached_property
    def _evpn_by_address(self) -> dict[str, dict[RouteChange[EvpnRoute], None]]:
        index: dict[str, dict[RouteChange[EvpnRoute], None]] = defaultdict(dict)
        for change in self.evpn:
            for row in change.rows:
                if row.ip:
                    index[host_prefix(row.ip) if row.type == HOST_ROUTE else row.ip][change] = None
        return index

    @cached_property
    def _ip_by_device(self) -> dict[str, list[RouteChange[Route]]]:
        index = defaultdict(list)
        for change in self.ip:
            for device in change.group.devices:
                index[device].append(change)
        return index

    @cached_property
    def _ip_by_prefix(self) -> dict[tuple[str, str], RouteChange[Route]]:
        return {(row.vrf, row.prefix): change for change in self.ip for row in change.rows}


def evpn_label(row: EvpnRoute) -> str:
    if row.type == PREFIX_ROUTE:
        return row.ip
    if row.type == HOST_ROUTE:
        return f"{row.mac} {row.ip}".strip()
    return f"type-{row.type} {row.ip or row.segment} for {' '.join(row.targets) or 'no target'}"


def _vrfs(vnis: Collection[Vni]) -> tuple[str, ...]:
    return tuple(sorted({vni.vrf for vni in vnis if vni.vrf}))
