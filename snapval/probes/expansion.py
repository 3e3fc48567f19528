"""From probes to the pings that each device sends. Their number grows in step with the members and the links."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from ipaddress import ip_address

from msgspec.structs import replace

from snapval.errors import InputError
from snapval.fabric import Fabric, Subject, subjects
from snapval.forwarding import Forwarding, Router
from snapval.forwarding.trace import to_address
from snapval.inventory import Inventory
from snapval.inventory.probes import Between, PingBetween, PingFrom, Probe, parse_probe
from snapval.probes.addresses import USUAL_MTU, Address, Addresses
from snapval.probes.sending import pinger_of
from snapval.probes.tracing import NextHops
from snapval.state import PINGS, VNIS, Ping
from snapval.state.probes import Sent, header_bytes
from snapval.state.routing import DEFAULT_VRF

FEWEST_DISTANCES, MOST_DISTANCES = 2, 8
"""A member pings those at so many distances ahead of it and behind it in the group: one for each of its uplinks."""
VXLAN_BYTES = 50


def expand(fabric: Fabric, inventory: Inventory, *, strict: bool = False) -> list[Sent]:
    """With `strict`, a probe of VTEPs is refused if the fabric has too few."""
    expansion = _Expansion(fabric, inventory)
    found: dict[tuple[str, object], Sent] = {}
    for probe in map(parse_probe, inventory.probes):
        for device, ping in expansion.of(probe, strict=strict):
            found.setdefault((device, PINGS.key_of(ping)), (device, replace(ping, probe=probe.text)))
    return list(found.values())


def members(probe: Probe, fabric: Fabric, inventory: Inventory) -> list[str]:
    """The devices of a probe that were read. Any other is a gap already."""
    try:
        names = probe.names(inventory.devices)
    except InputError:  # It was checked before --limit, or another inventory, took its devices away.
        return []
    if names is None:
        having = {device for owners in fabric.vtep_owners.values() for device in owners}
        names = tuple(device.name for device in inventory.devices if device.name in having)
    return list(filter(fabric.snapshot.reached, names))


def partners(group: Sequence[Address], distances: int) -> Iterator[tuple[Address, Address]]:
    """Each pair comes in both directions. The distances are spread, so that the flows leave the rack and the pod."""
    half = len(group) // 2
    chosen = sorted({1 + step * (half - 1) // (distances - 1) for step in range(distances)}) if half else []
    for index, member in enumerate(group):
        others = (group[(index + sign * distance) % len(group)] for distance in chosen for sign in (1, -1))
        yield from ((member, other) for other in dict.fromkeys(others) if other.device != member.device)


class _Expansion:
    def __init__(self, fabric: Fabric, inventory: Inventory) -> None:
        self._fabric, self._inventory = fabric, inventory
        self._devices = {device.name: device for device in inventory.devices}
        self._addresses = Addresses(fabric)

    def of(self, probe: Probe, *, strict: bool) -> Iterator[Sent]:
        names = members(probe, self._fabric, self._inventory)
        too_few = len(names) < (2 if isinstance(probe, Between) else 1)
        if strict and too_few and probe.names(self._inventory.devices) is None and self._knows_all_vteps():
            raise InputError(f"probe '{probe.text}': the fabric has too few VTEPs; name a group in their place")
        if isinstance(probe, PingFrom):
            yield from self._named(probe, names)
        elif isinstance(probe, PingBetween) and names[1:]:
            yield from self._between(names, probe.vrf)

    def _knows_all_vteps(self) -> bool:
        readings = (self._fabric.snapshot.reading(name, VNIS) for name in self._devices)
        return not any(each.status == "failed" for each in readings)

    def _named(self, probe: PingFrom, names: Sequence[str]) -> Iterator[Sent]:
        ping = Ping(probe.target, probe.vrf or DEFAULT_VRF, probe.source, size=probe.size)
        try:
            peer = probe.peer(self._inventory.devices)
        except InputError:
            return
        if peer is None:
            owner = self._addresses.owner(ping.target, ping.vrf)
            ping = replace(ping, peer=owner.device if owner else "")
        elif found := self._ends(peer, DEFAULT_VRF if self._fabric.is_server(peer) else ping.vrf):
            ping = replace(ping, target=found[0].ip, peer=peer)
        else:
            ping = replace(ping, target=peer, peer=peer, error=_no_address(peer, ping.vrf))
        for name in (name for name in names if name != peer):
            # A switch would otherwise send from a link's address, to which the other may have no route.
            own = self._ends(name, ping.vrf) if peer and not ping.source and not self._fabric.is_server(name) else ()
            yield name, replace(ping, source=own[0].ip) if own and _same_family(own[0].ip, ping.target) else ping

    def _ends(self, device: str, vrf: str) -> list[Address]:
        if self._fabric.is_server(device):
            return self._addresses.rails(device, vrf, self._devices[device].host)
        return self._addresses.of(device, vrf)[:1]

    def _between(self, names: Sequence[str], named_vrf: str) -> Iterator[Sent]:
        vrf = named_vrf or DEFAULT_VRF
        ends = {name: self._ends(name, vrf) for name in names}
        switches = [ends[name][0] for name in names if ends[name] and not self._fabric.is_server(name)]
        servers = {name: ends[name] for name in names if self._fabric.is_server(name)}
        paired = set()
        for sent in (*self._among_switches(switches, with_tenants=not named_vrf), *self._among_servers(servers)):
            paired.add(sent[0])
            yield sent
        for name in (name for name in names if name not in paired):
            error = "no other member is on the same network" if ends[name] else _no_address(name, vrf)
            yield name, Ping("the other members", vrf, kind="pair", error=error)

    def _among_servers(self, servers: Mapping[str, Sequence[Address]]) -> Iterator[Sent]:
        """A rail is a subnet that servers share or, where each port is routed, the ports in the same position."""
        sharing = defaultdict(set)
        for each in (each for addresses in servers.values() for each in addresses):
            sharing[each.subnet].add(each.device)
        rails: dict[object, list[Address]] = defaultdict(list)
        for addresses in servers.values():
            for position, each in enumerate(addresses):
                is_flat = len(sharing[each.subnet]) == len(servers)
                rails[each.subnet if is_flat else (position, ":" in each.ip)].append(each)
        for rail in rails.values():
            for one, other in partners(rail, FEWEST_DISTANCES):
                mtus = (self._addresses.mtu(subjects.port(each.device, each.port)) for each in (one, other))
                yield from _both_sizes(one.device, _pair(one, other), _least(mtus))

    def _among_switches(self, group: Sequence[Address], *, with_tenants: bool) -> Iterator[Sent]:
        model = Forwarding.of(self._fabric)
        uplinks = {one.device: _egress(model, one, other.ip) for one, other in partners(group, FEWEST_DISTANCES)}
        distances = min(max([FEWEST_DISTANCES, *map(len, uplinks.values())]), MOST_DISTANCES)
        mtus = {name: _least(map(self._addresses.mtu, ports)) for name, ports in uplinks.items()}
        pairs = [(one, other) for one, other in partners(group, distances) if _same_family(one.ip, other.ip)]
        for one, other in pairs:
            mtu = min(mtus.get(each.device, USUAL_MTU) for each in (one, other))
            yield from _both_sizes(one.device, _pair(one, other), mtu)
        for tenant in self._tenants([each.device for each in group]) if with_tenants else ():
            for one, other in partners(tenant, distances):
                inner = (self._tunnel_mtu(each) for each in (one, other))
                outer = (mtus.get(each.device, USUAL_MTU) - VXLAN_BYTES for each in (one, other))
                yield from _both_sizes(one.device, replace(_pair(one, other), kind="tenant"), min(*inner, *outer))
        yield from self._links(_ports_crossed(model, pairs))

    def _tunnel_mtu(self, address: Address) -> int:
        vnis = (vni for vni in self._fabric.known_vnis(address.device).values() if vni.vrf == address.vrf)
        ports = (name for vni in vnis if vni.type == "l3" for name in (vni.svi, vni.interface) if name)
        return _least(self._addresses.mtu(subjects.port(address.device, name)) for name in ports)

    def _tenants(self, names: Sequence[str]) -> Iterator[list[Address]]:
        """As few VRFs as take in every member that can be pinged through a VXLAN tunnel."""
        groups: dict[str, list[Address]] = defaultdict(list)
        for name in names:
            for vrf in sorted({vni.vrf or "" for vni in self._fabric.known_vnis(name).values() if vni.type == "l3"}):
                groups[vrf] += [each for each in self._addresses.of(name, vrf) if ":" not in each.ip][:1]
        waiting = set(names)
        for group in sorted(groups.values(), key=len, reverse=True):
            if any(each.device in waiting for each in group):
                around = zip(group, [*group[1:], *group[:1]], [*group[-1:], *group[:-1]], strict=True)
                advertised = [one for one, *others in around if any(self._tunnels(each, one) for each in others)]
                if advertised[1:]:
                    waiting -= {each.device for each in advertised}
                    yield advertised

    def _tunnels(self, one: Address, other: Address) -> bool:
        """Only the tunnel's far end counts. The spines on the way may not have been read, as with `--limit`."""
        branches = to_address(self._fabric, Router(one.device, one.vrf), other.ip).branches
        return any(other.device in self._fabric.vtep_owners.get(each.hops[0].vtep or "", ()) for each in branches)

    def _links(self, ports: Iterable[Subject]) -> Iterator[Sent]:
        """A next hop answers over the link that it is on, so these cover each link in both directions."""
        fabric, hops = self._fabric, NextHops(self._fabric)
        choices: dict[frozenset[Subject], list[Sent]] = defaultdict(list)
        for port in sorted(ports):
            far, pinger = fabric.cables.get(port), pinger_of(self._devices[port.device])
            for address in sorted(hops.on(port)):
                given = ip_address(address.partition("%")[0])
                if pinger and (not given.is_link_local or (given.version == 6 and pinger.link_local)):
                    peer = far.device if far else fabric.directory.owner(address) or ""
                    ping = Ping(str(given), port=port.name, kind="link", peer=peer)
                    choices[frozenset(fabric.link(port))].append((port.device, ping))
        for link, either in choices.items():
            # The end with more links sends. It can pace itself, and would be flooded if all the others sent to it.
            device, ping = max(either, key=lambda sent: len(fabric.neighbors(sent[0])))
            yield from _both_sizes(device, ping, _least(map(self._addresses.mtu, link)))


def _egress(model: Forwarding, start: Address, target: str) -> set[Subject]:
    entry = model.tables.match(Router(start.device, start.vrf), model.destinations.of_address(target))
    return {subjects.port(start.device, step.port) for step in entry.steps if step.port}


def _ports_crossed(model: Forwarding, pairs: Iterable[tuple[Address, Address]]) -> set[Subject]:
    """By which the packets leave each device on every ECMP path, short of a tunnel."""
    waiting = [(Router(one.device, one.vrf), model.destinations.of_address(other.ip)) for one, other in pairs]
    seen, ports = set(waiting), set()
    while waiting:
        router, destination = waiting.pop()
        steps = model.tables.match(router, destination).steps if router.vrf == DEFAULT_VRF else ()
        for step in (step for step in steps if step.to and not step.tunnel):
            ports.add(subjects.port(router.device, step.port))
            waiting += (onward := {(far, destination) for far in step.to} - seen)
            seen |= onward
    return ports


def _pair(one: Address, other: Address) -> Ping:
    return Ping(other.ip, one.vrf, one.ip, kind="pair", peer=other.device)


def _both_sizes(device: str, ping: Ping, mtu: int) -> list[Sent]:
    return [(device, ping), (device, replace(ping, size=min(mtu, 65_000) - header_bytes(ping.target)))]


def _least(mtus: Iterable[int | None]) -> int:
    return min(filter(None, mtus), default=USUAL_MTU)


def _same_family(one: str, other: str) -> bool:
    return (":" in one) == (":" in other)


def _no_address(device: str, vrf: str) -> str:
    return f"{device} has no address of its own" + ("" if vrf == DEFAULT_VRF else f" in vrf {vrf}")
