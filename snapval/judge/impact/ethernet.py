"""What became of the traffic between Ethernet leaves, in each VRF and each bridged VNI."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial, reduce

from snapval.explain import Observation, Window
from snapval.fabric import Fabric, subjects
from snapval.fabric.tiers import tiers
from snapval.forwarding import Fate, Forwarding, Router
from snapval.forwarding.capacity import megabits, uplinks_in_use
from snapval.forwarding.paths import Tracer
from snapval.forwarding.services import services
from snapval.forwarding.steps import Entry
from snapval.forwarding.trace import summary, to_mac
from snapval.judge.excuses import is_outage
from snapval.judge.findings import Draft
from snapval.judge.impact.capacity import is_down
from snapval.judge.impact.matrix import Example, Network, Row
from snapval.reach import OUTSIDE
from snapval.result import FindingClass
from snapval.state import INTERFACES, MACS, ROUTES, VNIS
from snapval.state.bitsets import members, of_numbers, union
from snapval.state.routing import DEFAULT_VRF
from snapval.words import natural

_ALL = -1
_NO_NEW_LOSS = (FindingClass.BACKGROUND, FindingClass.PREEXISTING, FindingClass.RESOLVED)
_WORKING, _FAILING = (Fate.DELIVERED, Fate.OUTSIDE), (Fate.DROPPED, Fate.LOOPED)


class _Owners:
    """From destinations to the leaves that have them."""

    def __init__(self, destinations: Mapping[int, int]) -> None:
        self.of = {leaf: own for leaf, own in destinations.items() if own}
        self._all = shared = 0
        for own in self.of.values():
            self._all, shared = self._all | own, shared | self._all & own
        self.alone = {leaf: own & ~shared for leaf, own in self.of.items()}
        self._half = self._all.bit_count() // 2
        self._find = cache(self._leaves)

    def row(self, source: int, destinations: Row) -> Row:
        if not any(destinations):
            return destinations
        # A leaf's own destinations say nothing. Made like the rest, they let leaves share one answer.
        own = self.alone.get(source, 0)
        parts = (part & self._all for part in destinations)
        return self._find(Row(*(part | own if part.bit_count() > self._half else part & ~own for part in parts)))

    def _leaves(self, destinations: Row) -> Row:
        # A subnet that it shares may live on elsewhere, though the leaf is wholly lost.
        lost = [leaf for leaf, own in self.of.items() if not (self.alone[leaf] or own) & ~destinations.lost]
        parts = destinations.lost | destinations.partly, destinations.unknown, destinations.weakened
        return Row(of_numbers(lost), *map(self._having, parts))

    def _having(self, destinations: int) -> int:
        """A shared subnet counts against all its leaves only if none of them has lost something of its own."""
        if not destinations:
            return 0
        found = [leaf for leaf, own in self.alone.items() if own & destinations]
        if shared := destinations & ~union(self.of[leaf] for leaf in found):
            found += (leaf for leaf, own in self.of.items() if own & shared)
        return of_numbers(found)


class Ethernet:
    def __init__(self, window: Window, drafts: Sequence[Draft]) -> None:
        self._window, self._drafts = window, drafts
        before, after = self._sides = window.before, window.after
        self._old, self._new = Forwarding.of(before), Forwarding.of(after)
        tier = tiers(before)
        switches = (each for each in before.snapshot.devices if tier.get(each) == 0 and not before.is_server(each))
        routed = (each for each in switches if before.network_of_node(each).routed and not is_down(before, each))
        self._leaves = sorted(routed, key=natural)
        self._names, self._outside = [*self._leaves, OUTSIDE], len(self._leaves)
        self._numbers = {name: number for number, name in enumerate(self._leaves)}
        self._down = self._where(partial(is_down, after))
        self._unread = self._where(lambda name: not all(side.has(name, ROUTES) for side in self._sides)) & ~self._down
        self._weak = self._where(self._has_less_capacity)
        self._owners, self._changes = cache(self._find_owners), cache(self._find_changes)
        self._tunnels, self._borders = cache(self._find_tunnels), cache(self._find_borders)

    def networks(self) -> Iterator[Network]:
        in_vrf: dict[str, list[int]] = defaultdict(list)
        for number, name in enumerate(self._leaves):
            known = self._old.tables.routes(name) or self._new.tables.routes(name) or [DEFAULT_VRF]
            for vrf in known:
                in_vrf[vrf].append(number)
        for vrf in sorted(in_vrf, key=lambda name: (name == DEFAULT_VRF, natural(name))):
            yield self._vrf(vrf, in_vrf[vrf])
        yield from self._vnis()

    def _where(self, test: Callable[[str], bool]) -> int:
        return of_numbers([number for number, name in enumerate(self._leaves) if test(name)])

    def _has_less_capacity(self, name: str) -> bool:
        old, new = (uplinks_in_use(side).get(name, {}) for side in self._sides)
        was, now = megabits(old), megabits(new)
        return self._window.after.has(name, ROUTES) and (
            len(new) < len(old) if was is None or now is None else now < was
        )

    def _at_either_end(self, source: int, lost: int, unknown: int) -> Row:
        """What holds for all the traffic of a leaf, whether it sends or receives."""
        parts = (self._down | lost, 0, (self._unread | unknown) & ~lost, self._weak)
        return Row(*(_ALL if leaves >> source & 1 else leaves for leaves in parts))

    # Routed traffic

    def _vrf(self, vrf: str, leaves: list[int]) -> Network:
        rows, vteps = {}, self._vteps_in(vrf)
        for source in leaves:
            row = self._at_either_end(source, 0, 0)
            if any(changes := self._changes(source, vrf)):
                row = row.joined(self._owners(vrf).row(source, changes))
            if vteps >> source & 1 and any(tunnels := self._tunnels(source)):
                row = row.joined(tunnels.within(vteps))
            if row.weakened and row.weakened & self._borders(vrf):
                row = row.joined(Row(weakened=1 << self._outside))
            rows[source] = row
        targets = of_numbers(leaves)
        if any(map(any, rows.values())) and self._outside in self._owners(vrf).of:
            targets |= 1 << self._outside
        return Network([f"VRF {vrf}"], self._names, rows, targets, partial(self._routed_example, vrf))

    def _find_changes(self, source: int, vrf: str) -> Row:
        """As a row of destinations, not yet of leaves."""
        router, having = Router(self._leaves[source], vrf), self._new.destinations.having
        if (self._down | self._unread) >> source & 1:
            return Row()
        old, new = self._old.fates(router), self._new.fates(router)
        if vrf not in self._new.tables.routes(router.device):
            new = self._new.destinations.ending(Fate.DROPPED)
        unknown = having(old | new, Fate.UNKNOWN) & self._old.tables.known.get(vrf, 0) & services(self._window.after)
        narrower = self._narrower(router) if vrf == DEFAULT_VRF else 0
        unrouted = self._judged_lost.get(vrf, 0)
        unrouted &= self._old.tables.exact(router) & ~self._new.tables.exact(router)
        if old == new:
            return Row(0, unrouted, unknown, narrower)
        inside, worked = having(old, Fate.DELIVERED) & ~having(old, Fate.OUTSIDE), having(old, *_WORKING)
        failing = having(new, *_FAILING) & ~having(old, *_FAILING) | inside & having(new, Fate.OUTSIDE)
        failing &= worked & self._wanted
        alive = having(new, Fate.DELIVERED, Fate.UNKNOWN) | having(new, Fate.OUTSIDE) & ~inside
        return Row(failing & ~alive, failing & alive | unrouted, unknown, narrower)

    def _narrower(self, router: Router) -> int:
        """The destinations that have fewer ECMP branches than they had."""
        if not self._window.routes.ip_changes_on(router.device):
            return 0
        old, new = widths = defaultdict[int, int](int), defaultdict[int, int](int)
        for model, by_width in zip((self._old, self._new), widths, strict=True):
            for entry in model.tables.entries(router):
                by_width[len(entry.steps)] |= entry.destinations
        return self._wanted & union(old[was] & new[now] for was in old for now in new if now < was)

    @cached_property
    def _outages(self) -> list[Observation]:
        drafts = (draft for draft in self._drafts if draft.class_ not in _NO_NEW_LOSS)
        return [each for draft in drafts for each in draft.observations if is_outage(each)]

    @cached_property
    def _judged_lost(self) -> dict[str, int]:
        """By VRF. A default route may still lead out to a peer that no longer has the prefix, as the checks know."""
        prefixes: dict[str, set[str]] = defaultdict(set)
        for each in self._outages:
            for vrf in each.vrfs:
                prefixes[vrf].update(each.prefixes)
        where = self._new.destinations.where
        return {vrf: where(lost.__contains__) & self._wanted for vrf, lost in prefixes.items() if lost}

    @cached_property
    def _wanted(self) -> int:
        """The destinations of user traffic, but for those that come and go by themselves."""
        calm, rest = set[str](), set[str]()
        for draft in self._drafts:
            for each in draft.observations:
                (calm if draft.class_ is FindingClass.BACKGROUND else rest).update(each.prefixes)
        calm -= rest
        wanted = services(self._window.after)
        return wanted & self._new.destinations.where(lambda prefix: prefix not in calm) if calm else wanted

    def _find_owners(self, vrf: str) -> _Owners:
        """A leaf has what it delivered itself at the baseline. What any leaf sent out of the fabric is outside."""
        tables, having = self._old.tables, self._old.destinations.having
        owned, leaving = {}, 0
        wanted = services(self._window.after) & tables.known.get(vrf, 0)
        for number, name in enumerate(self._leaves):
            if vrf in tables.routes(name):
                router = Router(name, vrf)
                own = (each for each in tables.own_entries(router) if each.steps[0].fate is Fate.DELIVERED)
                owned[number] = wanted & union(each.destinations for each in own if each.exact or _is_subnet(each))
                leaving |= self._old.fates(router)
        owned[self._outside] = wanted & having(leaving, Fate.OUTSIDE) & ~union(owned.values())
        return _Owners(owned)

    def _find_borders(self, vrf: str) -> int:
        def is_border(name: str) -> bool:
            entries = self._old.tables.own_entries(Router(name, vrf)) if vrf in self._old.tables.routes(name) else ()
            return any(each.steps[0].fate is Fate.OUTSIDE and not each.steps[0].tunnel for each in entries)

        return self._where(is_border)

    def _routed_example(self, vrf: str, source: int, target: int) -> Example | None:
        changes, theirs = self._changes(source, vrf), self._owners(vrf).of.get(target, 0)
        lost = theirs & (changes.lost | changes.partly) or theirs
        lost = lost & self._owners(vrf).alone.get(target, 0) or lost
        if not lost or self._down >> source & 1:
            return None
        # Destinations are numbered in the order of the output, which must not choose the example.
        prefix = min(self._old.destinations.prefixes(lost))
        destination, router = self._old.destinations.of_prefix(prefix), Router(self._leaves[source], vrf)
        if vrf not in self._new.tables.routes(router.device):
            return None
        before, after = (summary(Tracer(model).paths(router, destination)) for model in (self._old, self._new))
        return prefix, before, after

    # Tunnels, and bridged traffic

    @cached_property
    def _vteps(self) -> _Owners:
        addresses: dict[int, int] = defaultdict(int)
        for address, owners in self._window.before.vtep_owners.items():
            # A leaf that has moved to a new address is reached there.
            for name in owners & self._window.after.vtep_owners.get(address, set()) & self._numbers.keys():
                vnis = self._window.after.vnis.get(name)
                if not vnis or any(vni.vtep == address for vni in vnis.values()):
                    addresses[self._numbers[name]] |= self._old.destinations.of_address(address)
        return _Owners(addresses)

    def _find_tunnels(self, source: int) -> Row:
        changes = self._changes(source, DEFAULT_VRF)
        return self._vteps.row(source, changes) if any(changes) else changes

    def _vteps_in(self, vrf: str) -> int:
        return self._by_tenant.get(vrf, 0) if vrf != DEFAULT_VRF else 0

    @cached_property
    def _by_tenant(self) -> dict[str | int, int]:
        """The leaves that had a tunnel for each VRF, and for each bridged VNI."""
        found: dict[str | int, list[int]] = defaultdict(list)
        before = self._window.before
        for number, name in enumerate(self._leaves):
            for vni in before.known_vnis(name).values():
                if not before.has(name, VNIS) or _bridges(before, name, vni.vni):
                    found[vni.vni if vni.type == "l2" else vni.vrf or ""].append(number)
        return {tenant: of_numbers(leaves) for tenant, leaves in found.items()}

    def _vnis(self) -> Iterator[Network]:
        after, hosts = self._window.after, self._lost_hosts()
        unread = self._where(lambda name: not all(side.has(name, VNIS) for side in self._sides)) & ~self._down
        disturbed = self._down | self._unread | unread | self._weak
        disturbed |= self._where(lambda name: any(self._tunnels(self._numbers[name])))
        broken: dict[int, int] = defaultdict(int)
        for number in members(self._where(self._has_changed_vnis) & ~unread & ~self._down):
            name = self._leaves[number]
            for vni in self._window.before.vnis.get(name, {}):
                broken[vni] |= 0 if _bridges(after, name, vni) else 1 << number
        alike: dict[tuple[int, int, tuple[tuple[int, int, str], ...]], list[int]] = defaultdict(list)
        for vni in sorted(each for each in self._by_tenant if isinstance(each, int)):
            alike[self._by_tenant[vni], broken[vni] & self._by_tenant[vni], tuple(hosts.get(vni, ()))].append(vni)
        for (leaves, lost, cut_off), vnis in alike.items():
            rows = dict.fromkeys(members(leaves), Row())
            for source in rows if lost or cut_off or leaves & disturbed else ():
                partly = union(1 << target for sources, target, _ in cut_off if sources >> source & 1)
                # A host that its own leaf has lost sends nothing either.
                partly |= union(_ALL for sources, target, _ in cut_off if (sources, target) == (_ALL, source))
                parts = self._at_either_end(source, lost, unread), self._tunnels(source), Row(partly=partly)
                rows[source] = reduce(Row.joined, filter(any, parts), Row())
            example = partial(self._bridged_example, vnis[0], {target: mac for _, target, mac in cut_off})
            yield Network([f"VNI {vni}" for vni in vnis], self._names, rows, leaves, example)

    def _has_changed_vnis(self, name: str) -> bool:
        before, after = (side.snapshot for side in self._sides)
        return any(before.reading(name, table).runs != after.reading(name, table).runs for table in (VNIS, INTERFACES))

    def _lost_hosts(self) -> dict[int, list[tuple[int, int, str]]]:
        """By VNI: the leaves that lost a host, the leaf that had it, and its MAC. The checks have judged which."""
        losers: dict[str, list[Observation]] = defaultdict(list)
        for each in self._outages:
            for mac in each.hosts:
                losers[mac].append(each)
        found: dict[int, dict[tuple[int, int], str]] = defaultdict(dict)
        for target, name in enumerate(self._leaves) if losers else ():
            for row in self._window.before.snapshot.rows(name, MACS):
                outages = [each for each in losers.get(row.mac, ()) if not each.vnis or row.vni in each.vnis]
                sources = of_numbers([self._numbers[d] for each in outages for d in each.devices if d in self._numbers])
                if sources:
                    found[row.vni].setdefault((_ALL if sources >> target & 1 else sources, target), row.mac)
        return {vni: [(*pair, mac) for pair, mac in pairs.items()] for vni, pairs in found.items()}

    def _bridged_example(self, vni: int, lost: Mapping[int, str], source: int, target: int) -> Example | None:
        hosts = (row.mac for row in self._window.before.snapshot.rows(self._leaves[target], MACS) if row.vni == vni)
        if not (mac := lost.get(target) or next(hosts, None)):
            return None
        before, after = (to_mac(side, self._leaves[source], vni, mac) for side in self._sides)
        return mac, before, after


def _bridges(fabric: Fabric, device: str, number: int) -> bool:
    vni = fabric.vnis.get(device, {}).get(number)
    tunnel = fabric.interfaces.get(subjects.port(device, vni.interface or "")) if vni else None
    return vni is not None and vni.state != "down" and not (tunnel and tunnel.oper == "down")


def _is_subnet(entry: Entry) -> bool:
    """It holds the hosts' own routes, which other leaves have."""
    return entry.route is not None and entry.route.protocol == "connected"
