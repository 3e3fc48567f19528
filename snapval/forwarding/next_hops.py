"""Where a route's next hop leads: to a neighbour's routing table, into a tunnel, or out of the inventory."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

from snapval.fabric import Fabric, Service, Subject, service, subjects
from snapval.fabric.hops import Hops
from snapval.forwarding.steps import Drop, Fate, Router, Step, dropped
from snapval.state import INTERFACES, VNIS, NextHop, Route, Table, Vni
from snapval.state.routing import DEFAULT_VRF


class Tunnels:
    """The numbers of a device's layer-3 VNIs. Leaves that have the same share this object, and so their steps."""

    def __init__(self, vnis: Iterable[tuple[str | None, str | None, int]]) -> None:
        self.by_svi: dict[str | None, list[int]] = {}
        self.by_vrf: dict[str | None, list[int]] = {}
        self.vrfs_without_svi: set[str | None] = set()
        for svi, vrf, number in vnis:
            self.by_svi.setdefault(svi, []).append(number)
            self.by_vrf.setdefault(vrf, []).append(number)
            if not svi:
                self.vrfs_without_svi.add(vrf)


class NextHops:
    def __init__(self, fabric: Fabric) -> None:
        self._fabric, self._hops = fabric, Hops(fabric)
        self.addresses_of = cache(self._addresses_of)
        self.service = cache(lambda node: service(fabric, node))
        self.tunnels, self.over_link = cache(self._tunnels), cache(self._over_link)
        self._shared_tunnels, self._working_vnis = cache(Tunnels), cache(self._find_working_vnis)

    def is_tunnel(self, tunnels: Tunnels, hop: NextHop) -> bool:
        # Some platforms name no SVI. Their next hops are known by the address alone.
        named = bool(hop.interface) and hop.interface in tunnels.by_svi
        unnamed = bool(tunnels.vrfs_without_svi) and hop.address in self._fabric.vtep_owners
        return bool(hop.address) and (named or unnamed)

    def over_tunnel(self, tunnels: Tunnels, table: Table[Route], route: Route, hop: NextHop, reached: set[str]) -> Step:
        """`reached` are the devices to which the underlay sends traffic for this VTEP, where several share it."""
        vrf, number = route.vrf, _vni_of(tunnels, route, hop)
        step = Step(peer=hop.address, tunnel=True, vni=number)
        if not (owners := self.vtep_owners(hop.address)):
            return step._replace(fate=Fate.OUTSIDE)
        routers = []
        for owner in sorted(owners & reached or owners):
            if self.service(owner) is Service.GONE:
                continue
            if not self._fabric.has(owner, table) or not self._fabric.has(owner, VNIS):
                return step._replace(fate=Fate.UNKNOWN)
            if (far := self._far_vni(owner, number, vrf)) is None:
                drop = Drop.NO_VNI if self._has_tunnels(owner) else Drop.NO_VTEP
                return step._replace(fate=Fate.DROPPED, drop=drop)
            routers.append(Router(owner, far.vrf or vrf))
        return step._replace(to=tuple(routers)) if routers else step._replace(fate=Fate.DROPPED, drop=Drop.NO_TUNNEL)

    def vtep_owners(self, address: str) -> set[str]:
        """A VTEP also takes VXLAN that is sent to its other addresses, as a member of an MLAG pair does."""
        owner = self._fabric.directory.owner(address)
        return self._fabric.vtep_owners.get(address) or ({owner} if owner else set())

    def _addresses_of(self, device: str) -> set[str]:
        """All by which another device's route may lead to it."""
        fabric = self._fabric
        ports = [fabric.interfaces[port] for port in fabric.ports_of(device)]
        own = {address.partition("/")[0] for port in ports for address in (*port.addresses, port.link_local or "")}
        own |= {fabric.sessions[end].local_address or "" for end in fabric.sessions_of(device)}
        return (own | {vni.vtep or "" for vni in fabric.known_vnis(device).values()}) - {""}

    def _tunnels(self, device: str) -> Tunnels:
        vnis = self._fabric.known_vnis(device).values()
        return self._shared_tunnels(frozenset((vni.svi, vni.vrf, vni.vni) for vni in vnis if vni.type == "l3"))

    def _has_tunnels(self, device: str) -> bool:
        kinds = (self._fabric.interfaces[port].kind for port in self._fabric.ports_of(device))
        return bool(self._fabric.known_vnis(device)) or "vxlan" in kinds

    def _far_vni(self, device: str, number: int | None, vrf: str) -> Vni | None:
        """By its number or, where each leaf has its own number for a tenant, by its VRF."""
        by_number, by_vrf = self._working_vnis(device)
        return by_number.get(number) or by_vrf.get(vrf)

    def _find_working_vnis(self, device: str) -> tuple[dict[int | None, Vni], dict[str | None, Vni]]:
        working = [vni for vni in self._fabric.vnis[device].values() if vni.type == "l3" and vni.state == "up"]
        return {vni.vni: vni for vni in working}, {vni.vrf: vni for vni in reversed(working)}

    def _over_link(self, router: Router, table: Table[Route], hop: NextHop) -> Step:
        fabric, port = self._fabric, subjects.port(router.device, hop.interface)
        if port in fabric.interfaces and not fabric.is_up(port):
            return dropped(Drop.PORT_DOWN, hop.interface)._replace(port=hop.interface)
        neighbor = self._hops.neighbor(router.device, hop)
        step = Step(port=hop.interface, peer=neighbor)
        if not fabric.in_inventory(neighbor) or neighbor == router.device or fabric.is_management(port):
            return step._replace(fate=Fate.OUTSIDE)
        if fabric.has(neighbor, table):
            return step._replace(to=(Router(neighbor, self._far_vrf(router, hop, neighbor)),))
        if self.service(neighbor) is Service.GONE:
            return step._replace(fate=Fate.DROPPED, drop=Drop.PEER_DOWN)
        return step._replace(fate=Fate.UNKNOWN)

    def _far_vrf(self, router: Router, hop: NextHop, neighbor: str) -> str:
        """That of the far end of the session or, with none, of the neighbour's port."""
        fabric = self._fabric
        for end in self._sessions[router.device].get(hop.address or hop.interface, ()):
            if end.scope == router.vrf and (far := fabric.wiring.far_session.get(end)):
                return far.scope
        far_port = fabric.directory.port_with(neighbor, hop.address)
        if far_port in fabric.interfaces and fabric.has(neighbor, INTERFACES):
            master = subjects.port(neighbor, fabric.interfaces[far_port].master or "")
            # Some platforms name a port's VRF as its master, and list no interface for it.
            if master.name and (master not in fabric.interfaces or fabric.interfaces[master].kind == "vrf"):
                return master.name
        has_vrf = any(end.scope == router.vrf for end in fabric.sessions_of(neighbor))
        return router.vrf if has_vrf or self._routes_vrf(neighbor, router.vrf) else DEFAULT_VRF

    def _routes_vrf(self, device: str, vrf: str) -> bool:
        return vrf in self.tunnels(device).by_vrf

    @cached_property
    def _sessions(self) -> dict[str, dict[str, list[Subject]]]:
        """By device, and by the peer's address or port."""
        sessions: dict[str, dict[str, list[Subject]]] = defaultdict(dict)
        for end, row in self._fabric.sessions.items():
            for key in {row.peer, row.address or row.peer}:
                sessions[end.device].setdefault(key, []).append(end)
        return sessions


def _vni_of(tunnels: Tunnels, route: Route, hop: NextHop) -> int | None:
    """The one that the next hop names, or else that of its SVI. Where all VNIs share an interface, that of the VRF."""
    attributes = dict(zip(route.next_hops, route.next_hop_attributes, strict=False)).get(hop, "")
    if named := re.search(r"\bVNI (\d+)", attributes):
        return int(named[1])
    of_svi = tunnels.by_svi.get(hop.interface, ())
    return of_svi[0] if len(of_svi) == 1 else min(tunnels.by_vrf.get(route.vrf, ()), default=None)
