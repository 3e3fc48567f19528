"""What would be lost if some parts were taken out. Routing is not simulated: a destination stays reachable while the
graph of links and sessions leads to a device that can deliver it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

from msgspec.structs import replace

from snapval.fabric import Fabric, Subject, subjects
from snapval.fabric.reach import IGP, IGP6, LINKS, Connectivity
from snapval.fabric.removal import Removal
from snapval.fabric.subjects import ANY
from snapval.forwarding.critical import Critical
from snapval.forwarding.exits import Origin
from snapval.forwarding.headroom import Headroom
from snapval.forwarding.hosts import Hosts
from snapval.forwarding.model import Forwarding
from snapval.forwarding.origins import Origins
from snapval.forwarding.services import connectivity, not_forwarding, services
from snapval.forwarding.steps import Router
from snapval.result import Capacity
from snapval.state.routing import DEFAULT_VRF, EVPN, IPV4, IPV6
from snapval.words import natural

VrfPrefix = tuple[str, str]


@dataclass
class Loss:
    cut_off: list[str] = field(default_factory=list)
    prefixes: set[VrfPrefix] = field(default_factory=set)
    """Without the default routes."""
    default_routes: dict[VrfPrefix, list[str]] = field(default_factory=dict)
    critical: dict[VrfPrefix, list[str]] = field(default_factory=dict)
    """Both with the devices that lose each."""
    in_doubt: dict[VrfPrefix, list[str]] = field(default_factory=dict)
    """Default routes and critical prefixes, with the devices that may or may not have a backup route."""
    hosts: set[str] = field(default_factory=set)
    capacity: dict[str, Capacity] = field(default_factory=dict)
    """Of every leaf that stays in service."""


class Forecast:
    """`returning` are devices and ports that are out of service now, and will work again by then."""

    def __init__(self, fabric: Fabric, critical: Sequence[Critical], returning: Sequence[Subject] = ()) -> None:
        self._fabric, self._model, back = fabric, Forwarding.of(fabric), Removal(fabric, returning)
        self._graph = Connectivity(fabric, not_forwarding(fabric), back) if returning else connectivity(fabric)
        self.headroom, self._destinations = Headroom(fabric, self._graph, back), self._model.destinations
        self.capacity_now = self.headroom.left(Removal(fabric, ()))
        routes = {entry: entry.routes(self._model) for entry in critical}
        self.unmatched = [entry for entry in critical if not routes[entry]]
        self._critical = set[VrfPrefix]().union(*routes.values())
        wanted = services(fabric) | self._destinations.default
        for _, prefix in self._critical:
            wanted |= self._destinations.of_prefix(prefix)
        self._origins = Origins(fabric, wanted)
        # A route that is leaked from another VRF goes when that VRF loses it.
        for (vrf, source), leaked in self._origins.leaks.items():
            mine = (prefix for each, prefix in list(self._critical) if each == vrf)
            self._critical.update((source, prefix) for prefix in mine if self._destinations.of_prefix(prefix) & leaked)
        self._prefixes, self._hosts = cache(self._destinations.prefixes), Hosts(fabric)
        self._leaves = [node for node in self._graph.switches if self._graph.tier[node] == 0]

    def without(self, parts: Sequence[Subject]) -> Loss:
        removal, loss = Removal(self._fabric, parts), Loss()
        cut_off = set(self._graph.cut_off(removal, leaves_only=True))
        if self._graph.is_affected_by(removal) or self._fabric.infiniband.nodes:
            loss.capacity = self.headroom.left(removal)
        else:
            loss.capacity = {leaf: each for leaf, each in self.capacity_now.items() if leaf not in removal.devices}
        for leaf, left in loss.capacity.items():
            if not left.percent and self.capacity_now[leaf].percent and leaf in self._fabric.infiniband.nodes:
                cut_off.add(leaf)
            elif leaf in cut_off:
                loss.capacity[leaf] = replace(left, percent=0.0, megabits=left.megabits and 0, uplinks=0)
        loss.cut_off = sorted(cut_off, key=natural)
        self._add_routes(loss, removal, cut_off)
        loss.hosts = self._hosts.lost(removal, cut_off, self._graph.reliable)
        return loss

    def homes(self) -> set[frozenset[str]]:
        """For each prefix and host, the devices in service that it is on."""
        origins = ((each.node for each in found) for found in self._origins.of.values())
        return {frozenset(nodes) & self._graph.reliable for nodes in (*origins, *self._hosts.switches())}

    def _add_routes(self, loss: Loss, removal: Removal, cut_off: set[str]) -> None:
        case = _Case(self._fabric, self._graph, self._origins, removal, self._leaves)
        withdrawn: dict[int, dict[str, list[Subject]]] = defaultdict(lambda: defaultdict(list))
        for part in removal.of_kind("prefix"):
            withdrawn[self._destinations.of_prefix(part.name)][part.name].append(part)
        everything = case.paths_change or withdrawn or case.detached
        touched = removal.devices | {part.device for part in (*removal.ports, *removal.sessions)}
        keys = self._origins.of if everything else {key for node in touched for key in self._by_node.get(node, ())}
        for vrf, destination in keys:
            origins, named = self._origins.of[vrf, destination], withdrawn.get(destination, {})
            groups: list[tuple[list[str] | None, set[str]]] = [
                ([each for each in self._prefixes(destination) if each not in named] if named else None, set())
            ]
            groups += [([each], {part.device for part in named[each] if part.scope in (ANY, vrf)}) for each in named]
            for prefixes, silent in groups:
                left = [each for each in origins if case.survives(each) and silent.isdisjoint((ANY, each.node))]
                if len(left) < len(origins) or case.paths_change or case.detached:
                    named_or_all = self._prefixes(destination) if prefixes is None else prefixes
                    self._add_route(loss, case, cut_off, (vrf, destination), named_or_all, left)

    def _add_route(
        self,
        loss: Loss,
        case: "_Case",
        cut_off: set[str],
        key: tuple[str, int],
        prefixes: list[str],
        left: list[Origin],
    ) -> None:
        vrf, destination = key
        family = IPV4 if destination & self._destinations.of_family[IPV4] else IPV6
        certain = [each for each in left if each.is_certain]
        losers = partial(case.losers, vrf, family, destination)
        routes = {(vrf, prefix) for prefix in prefixes}
        is_default = bool(destination & self._destinations.default)
        if watched := routes if is_default else routes & self._critical:
            if lost := list(losers(left)):
                (loss.default_routes if is_default else loss.critical).update(dict.fromkeys(watched, lost))
            elif any(losers(certain)):
                loss.in_doubt.update({route: [each.node for each in left if not each.is_certain] for route in watched})
            elif not left and not is_default:
                loss.critical.update(dict.fromkeys(watched, lost))
        # A leaf that is cut off is already reported as such.
        if not is_default and (
            all(each.node in cut_off for each in certain) or any(leaf not in cut_off for leaf in losers(certain))
        ):
            loss.prefixes |= routes

    @cached_property
    def _by_node(self) -> dict[str, set[tuple[str, int]]]:
        by_node = defaultdict(set)
        for key, origins in self._origins.of.items():
            for origin in origins:
                by_node[origin.node].add(key)
                by_node[origin.peer].add(key)
        return by_node


class _Case:
    """One removal, for asking who can still reach which origin."""

    def __init__(self, fabric: Fabric, graph: Connectivity, origins: Origins, removal: Removal, leaves: list[str]):
        self._fabric, self._graph, self._origins, self._removal = fabric, graph, origins, removal
        self._leaves = [leaf for leaf in leaves if leaf not in removal.devices]
        vnis = ((part.device, fabric.known_vnis(part.device).get(int(part.name))) for part in removal.of_kind("vni"))
        self.detached = {Router(device, vni.vrf or "") for device, vni in vnis if vni and vni.type == "l3"}
        """The routers that lose their layer-3 VNI."""
        self.paths_change = graph.is_affected_by(removal)
        self._groups = cache(self._find_groups)

    def survives(self, origin: Origin) -> bool:
        removal = self._removal
        if origin.node in removal.devices or origin.peer in removal.devices:
            return False
        if origin.sessions and origin.sessions <= removal.sessions:
            return False
        return subjects.port(origin.node, origin.port) not in removal.ports

    def losers(self, vrf: str, family: str, destination: int, left: list[Origin]) -> Iterator[str]:
        """The leaves that have the route, and would reach none of the origins that are left."""
        graph, all_origins = self._graph, self._origins.of[vrf, destination]
        shared = [each for each in left if each.is_shared and Router(each.node, vrf) not in self.detached]
        were_shared = [each for each in all_origins if each.is_shared]
        # A VTEP outside the inventory is on no graph, and nothing that is taken out here affects it.
        if any(each.node not in graph.bit for each in shared):
            shared_bits = -1
        else:
            shared_bits = graph.bits({each.node for each in shared if each.node in graph.reliable})
        old_bits, own = graph.bits({each.node for each in were_shared}), {each.node for each in left}
        had_own = {each.node for each in all_origins}
        for (usable, broken), leaves in self._groups(vrf, family).items():
            is_stranded = not usable & shared_bits and (len(shared) < len(were_shared) or broken & old_bits)
            for leaf in leaves if is_stranded or had_own - own else ():
                loses = is_stranded or (leaf in had_own and not usable & shared_bits)
                if loses and leaf not in own and self._origins.exact(Router(leaf, vrf)) & destination:
                    yield leaf

    def _find_groups(self, vrf: str, family: str) -> dict[tuple[int, int], list[str]]:
        """The leaves, by the nodes that they can still reach and those that they no longer can."""
        graph, removal = self._graph, self._removal
        in_overlay = vrf != DEFAULT_VRF and any(
            vni.type == "l3" and vni.vrf == vrf for vnis in self._fabric.vnis.values() for vni in vnis.values()
        )
        needed = [(EVPN,), (IGP, IGP6, IPV4, IPV6)] if in_overlay else [(IGP6 if family == IPV6 else IGP, family)]
        groups = defaultdict(list)
        if not self.paths_change:
            removal = Removal(self._fabric, ())
        views = [graph.reach(removal, *layers) for layers in (*needed, (LINKS,))]
        for leaf in self._leaves:
            usable, broken = views[0][0].now[leaf], -1 if Router(leaf, vrf) in self.detached else 0
            for now, then, _ in (view for each in views for view in each):
                broken |= now[leaf] & ~then[leaf]
            groups[usable & ~broken, broken].append(leaf)
        return groups
