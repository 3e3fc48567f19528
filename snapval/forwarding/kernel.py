"""What the kernel's state changes in the model, beyond routes, and which of it explains a loss."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from snapval.fabric import Fabric, Fact, Subject, subjects
from snapval.forwarding.destinations import Destinations
from snapval.forwarding.kernel_fdb import FdbDifference, Kind, fdb_disagreements
from snapval.forwarding.kernel_neighbors import WrongNeighbor, wrong_neighbors
from snapval.forwarding.kernel_routes import route_disagreements
from snapval.forwarding.kernel_rules import overrides, policy_changed
from snapval.forwarding.router_macs import misdirected_router_macs, missing_router_macs
from snapval.forwarding.steps import Bundle, Drop, Entry, Fate, Router, Step
from snapval.forwarding.switches import ports_off, switched_off
from snapval.state.kernel import UNNUMBERED_GATEWAY
from snapval.state.routing import DEFAULT_VRF, IPV4, IPV6


class KernelFaults:
    def __init__(self, fabric: Fabric, destinations: Destinations) -> None:
        self._fabric, self._destinations = fabric, destinations
        self._leads_to_closed_svi = cache(self._find_closed_svi)

    def applied(self, router: Router, bundles: list[Bundle], own: Callable[[Router], int]) -> list[Bundle]:
        """The entries, with a drop for each step that lacks the right MAC or ends at a port that does not forward.

        `own` gives a router's own addresses, which it takes on any port.
        """
        if not self._closed and router.device not in self._router_macs and not self._wrong_macs:
            return bundles
        return [self._with_faults(router, bundle, own) for bundle in bundles]

    def _with_faults(self, router: Router, bundle: Bundle, own: Callable[[Router], int]) -> Bundle:
        has_macs = bundle.vteps.isdisjoint(self._without_mac.get(router.device, ()))
        if bundle.tunnels and has_macs and not self._leads_to_closed_svi(bundle):
            return bundle
        return Bundle([part for entry in bundle.entries for part in self._split(router, entry, own)])

    def _find_closed_svi(self, tunnels: Bundle) -> bool:
        return any(self._closed_svi(step) for entry in tunnels.entries for step in entry.steps if step.to)

    def causes(self, router: Router, step: Step, prefixes: Iterable[str]) -> Iterator[Fact]:
        """The disagreements that explain why the router loses these prefixes' traffic at that step."""
        if step.drop is Drop.NOT_FORWARDING:
            yield from (switched_off(subjects.device(router.device), family) for family in (IPV4, IPV6))
            return
        if step.drop is Drop.PORT_NOT_FORWARDING:
            yield switched_off(subjects.port(*step.peer.split(":", 1)), IPV4)
        if step.drop is Drop.WRONG_MAC:
            yield from (each.fact for each in self._wrong_macs[subjects.port(router.device, step.port)])
        if step.drop is Drop.NO_ROUTER_MAC:
            lacking = self._router_macs[router.device]
            yield from filter(None, (lacking.get((step.vni, step.peer, family)) for family in (IPV4, IPV6)))
        places = [(router.vrf, prefix) for prefix in prefixes] + [(DEFAULT_VRF, step.peer)] * step.tunnel
        for vrf, prefix in places if self._by_prefix else ():
            for each in (prefix, f"{prefix}/32", *self._destinations.enclosing(prefix)):
                yield from self._by_prefix.get((vrf, each), ())

    def causes_of_unused(self, port: Subject) -> Iterator[Fact]:
        """Those that explain why no traffic leaves by the port."""
        if far := self._closed.get(port):
            yield switched_off(far, IPV4)
        yield from self._by_port.get(port, ())
        yield from (each.fact for each in self._wrong_macs.get(port, ()))
        yield policy_changed(port.device)

    def _split(self, router: Router, entry: Entry, own: Callable[[Router], int]) -> Iterator[Entry]:
        family = IPV4 if entry.destinations & self._destinations.of_family[IPV4] else IPV6
        steps = tuple(
            self._with_mac(router, entry, self._with_router_mac(router, step, family)) for step in entry.steps
        )
        parts = [(entry.destinations, steps)]
        for at, step in enumerate(steps):
            if step.to and (far := self._closed_end(router, step)):
                lost = self._destinations.of_family[IPV4] & ~own(step.to[0])
                drop = step._replace(
                    fate=Fate.DROPPED, to=(), drop=Drop.PORT_NOT_FORWARDING, peer=str(far), tunnel=False
                )
                dropping = [(each & lost, (*steps[:at], drop, *steps[at + 1 :])) for each, steps in parts]
                parts = [part for part in (*dropping, *((each & ~lost, steps) for each, steps in parts)) if part[0]]
        return (entry._replace(destinations=destinations, steps=steps) for destinations, steps in parts)

    def _with_router_mac(self, router: Router, step: Step, family: str) -> Step:
        if step.tunnel and not step.drop and (step.vni, step.peer, family) in self._router_macs.get(router.device, ()):
            return step._replace(fate=Fate.DROPPED, to=(), drop=Drop.NO_ROUTER_MAC)
        return step

    def _with_mac(self, router: Router, entry: Entry, step: Step) -> Step:
        wrong = {each.entry.address for each in self._wrong_macs.get(subjects.port(router.device, step.port), ())}
        if not wrong or not entry.route or step.drop:
            return step
        gateways = {hop.address for hop in entry.route.next_hops if hop.interface in ("", step.port)}
        if "." in entry.route.prefix and any(":" in each for each in gateways):
            gateways.add(UNNUMBERED_GATEWAY)
        return step._replace(fate=Fate.DROPPED, to=(), drop=Drop.WRONG_MAC) if wrong & gateways else step

    @cached_property
    def _wrong_macs(self) -> dict[Subject, list[WrongNeighbor]]:
        """By port. Those of VTEPs are among the router MACs."""
        found = defaultdict(list)
        for each in wrong_neighbors(self._fabric):
            if each.vni is None:
                found[subjects.port(each.device, each.entry.interface)].append(each)
        return dict(found)

    def _closed_end(self, router: Router, step: Step) -> Subject | None:
        return self._closed_svi(step) if step.tunnel else self._closed.get(subjects.port(router.device, step.port))

    def _closed_svi(self, step: Step) -> Subject | None:
        vni = self._fabric.vnis.get(step.to[0].device, {}).get(step.vni or 0)
        svi = subjects.port(step.to[0].device, vni.svi or "") if vni else None
        return self._closed.get(svi) if svi else None

    @cached_property
    def _closed(self) -> dict[Subject, Subject]:
        """The ports that do not forward IPv4, by the neighbour's port that leads there, or an SVI by itself."""
        fabric, found = self._fabric, {}
        for port in (port for port, families in ports_off(fabric).items() if IPV4 in families):
            ends = (end for end in fabric.sessions_of(port.device) if fabric.session_port(end) == port)
            far_ends = filter(None, map(fabric.wiring.far_session.get, ends))
            is_svi = any(vni.svi == port.name for vni in fabric.vnis.get(port.device, {}).values() if vni.type == "l3")
            for near in filter(
                None, (port if is_svi else fabric.cables.get(port), *map(fabric.session_port, far_ends))
            ):
                found[near] = port
        return found

    @cached_property
    def _router_macs(self) -> dict[str, dict[tuple[int | None, str, str], Fact]]:
        """By device, and by VNI, VTEP and address family: the fault that keeps traffic out of that tunnel."""
        found: dict[str, dict[tuple[int | None, str, str], Fact]] = defaultdict(dict)
        for entry in fdb_disagreements(self._fabric):
            if entry.kind is Kind.ROUTER_MAC and entry.difference is not FdbDifference.FLOODED:
                found[entry.device] |= {(entry.vni, entry.zebra[0], family): entry.fact for family in (IPV4, IPV6)}
        for wrong in misdirected_router_macs(self._fabric):
            tunnels = ((wrong.vni, vtep, family) for vtep in wrong.owners for family in (IPV4, IPV6))
            found[wrong.device] |= dict.fromkeys(tunnels, wrong.fact)
        for neighbor in (each for each in wrong_neighbors(self._fabric) if each.vni):
            address = neighbor.entry.address
            tunnel = neighbor.vni, address.removeprefix("::ffff:"), IPV6 if ":" in address else IPV4
            found[neighbor.device][tunnel] = neighbor.fact
        for each in missing_router_macs(self._fabric):
            found[each.device][each.vni, each.vtep, each.family] = each.fact
        return dict(found)

    @cached_property
    def _without_mac(self) -> dict[str, set[str]]:
        """By device, the VTEPs in `_router_macs`."""
        return {device: {vtep for _, vtep, _ in tunnels} for device, tunnels in self._router_macs.items()}

    @cached_property
    def _by_prefix(self) -> dict[tuple[str, str], list[Fact]]:
        found = defaultdict(list)
        for each in route_disagreements(self._fabric):
            found[each.vrf, each.prefix].append(each.fact)
        for device, route in (*overrides(self._fabric), *overrides(self._fabric.other)):
            found[route.vrf, route.prefix].append(policy_changed(device))
        return found

    @cached_property
    def _by_port(self) -> dict[Subject, list[Fact]]:
        found = defaultdict(list)
        for each in route_disagreements(self._fabric):
            for hop in each.zebra.next_hops if each.zebra else ():
                found[subjects.port(each.device, hop.interface)].append(each.fact)
        return found
