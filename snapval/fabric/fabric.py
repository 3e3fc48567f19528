"""One snapshot as a graph of nodes, cables and sessions. Neighbours outside the inventory are part of it."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

from msgspec.structs import replace

from snapval.fabric.clusters import Clusters
from snapval.fabric.directory import Directory
from snapval.fabric.ethernet import Ethernet
from snapval.fabric.infiniband import InfiniBand
from snapval.fabric.network import Network
from snapval.fabric.servers import Servers
from snapval.fabric.subjects import Subject
from snapval.fabric.tables import Tables
from snapval.fabric.wiring import Wiring
from snapval.state import BGP, INTERFACES, LLDP, SYSTEM, BgpSession, EvpnRoute, Snapshot, System, Vni

_MANAGEMENT = re.compile(r"eth0|em0|fxp0|me0|vme|re\d:mgmt-\d+|(mgmt|management).*", re.IGNORECASE)


@dataclass(frozen=True)
class Peering:
    """A BGP session as one thing. It has one end only if the other device's table is not known."""

    ends: tuple[Subject, ...]
    nodes: tuple[str, str]

    def __str__(self) -> str:
        if len(self.ends) == 2:
            return f"{self.ends[0]} - {self.ends[1]}"
        end, neighbor = self.ends[0], self.nodes[1]
        return str(end) if neighbor.endswith(end.name) else f"{end} - {neighbor}"


class Fabric(Tables):
    """Topology of one snapshot. Missing neighbours are taken from the other snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self.other: Fabric = self
        self.baseline: Fabric = self
        self.tenant = cache(self._tenant)
        self._outsiders: dict[str, str] = {}

    @classmethod
    def pair(cls, before: Snapshot, after: Snapshot) -> tuple["Fabric", "Fabric"]:
        first, second = cls(before), cls(after)
        first.other, second.other = second, first
        second.baseline = first
        second._outsiders = first._outsiders
        return first, second

    @cached_property
    def directory(self) -> Directory:
        return Directory([self, self.other])

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(self, self.directory, self._outsiders)

    @cached_property
    def servers(self) -> Servers:
        return Servers(self)

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters(self.snapshot, self.other.snapshot)

    def is_server(self, node: str) -> bool:
        return node in self.servers.names

    def in_inventory(self, node: str) -> bool:
        return node in self.snapshot.devices or node in self.other.snapshot.devices

    @cached_property
    def nodes(self) -> list[str]:
        """The nodes of every network."""
        files = self.snapshot.attached | self.other.snapshot.attached
        inventory = [name for side in (self, self.other) for name in side.snapshot.devices if name not in files]
        return list(dict.fromkeys([*inventory, *sorted(self._neighbors), *sorted(self.infiniband.nodes)]))

    @cached_property
    def ethernet_nodes(self) -> list[str]:
        """A server may be among these and on another network too."""
        return [node for node in self.nodes if node in self._neighbors or self.network_of_node(node).routed]

    def neighbors(self, node: str) -> set[str]:
        """Its Ethernet neighbours, through which it could route."""
        return self._neighbors.get(node, set())

    # Networks

    @property
    def networks(self) -> tuple[Network, ...]:
        return (self.ethernet, self.infiniband)

    @cached_property
    def ethernet(self) -> Ethernet:
        baseline = None if self.baseline is self else self.baseline.ethernet
        return Ethernet(self, self, lambda: self.wiring.cables, baseline)

    @cached_property
    def infiniband(self) -> InfiniBand:
        before, after = self.baseline._infiniband_pair
        return before if self.baseline is self else after

    @cached_property
    def systems(self) -> dict[str, System]:
        versions = self.infiniband.firmware_without_bridges()
        rows = self.snapshot.all_rows(SYSTEM)
        own = {name: replace(row, version=versions[name]) if name in versions else row for name, row in rows}
        return self.infiniband.equipment.systems | own

    def network_of(self, port: Subject) -> Network:
        return self.infiniband if self.infiniband.has_port(port) else self.ethernet

    def network_of_node(self, node: str) -> Network:
        """A node that is on both networks is an Ethernet node if its interfaces are read."""
        if node in self.infiniband.nodes and not any(side.has(node, INTERFACES) for side in (self, self.other)):
            return self.infiniband
        return self.ethernet

    def is_up(self, port: Subject) -> bool | None:
        """None if it cannot be seen."""
        return self.network_of(port).is_up(port)

    def capacity(self, port: Subject) -> int | None:
        """In Mbit/s. 0 if the port is down, and None if its speed is not known."""
        return self.network_of(port).capacity(port)

    @cached_property
    def _infiniband_pair(self) -> tuple[InfiniBand, InfiniBand]:
        heard = {row.neighbor for row in self.snapshot.distinct_rows(LLDP)}
        return InfiniBand.pair(self.snapshot, self.other.snapshot, taken=heard)

    # Cables

    @cached_property
    def seen_cables(self) -> dict[Subject, Subject]:
        """For each port of any network that is seen to lead somewhere now, the port at the other end."""
        return {port: far for each in self.networks for port, far in each.cables.items()}

    @cached_property
    def cables(self) -> dict[Subject, Subject]:
        """For each port, where its cable leads now or, failing that, at the other end of the window."""
        return self.other.seen_cables | self.seen_cables

    def link(self, port: Subject) -> tuple[Subject, ...]:
        """The port and, if it is known, the far end of its cable."""
        return (port, self.cables[port]) if port in self.cables else (port,)

    def ports_facing(self, node: str) -> list[Subject]:
        """Other devices' ports that are cabled to the node, management ports aside."""
        facing = self._facing_on_ethernet.get(node, [])
        return sorted({*facing, *more}) if (more := self._facing_on_infiniband.get(node)) else facing

    def is_management(self, port: Subject) -> bool:
        row = self.interfaces.get(port)
        named = any(_MANAGEMENT.fullmatch(name) for name in (port.name, row.master if row else None) if name)
        if named and self.is_server(port.device):  # A server's eth0 may well be its link to the fabric.
            return not self.servers.adapter_of(port) and not any(
                self.in_inventory(far.device) for far in self.link(port)[1:]
            )
        return named and port not in self._session_ports

    # Sessions

    def neighbor(self, end: Subject) -> str:
        return self._witness(end).wiring.neighbor[end]

    def session_port(self, end: Subject) -> Subject | None:
        return self._witness(end).wiring.session_port.get(end)

    def peering(self, end: Subject) -> Peering:
        witness = self._witness(end)
        far = witness.wiring.far_session.get(end)
        elsewhere = witness.other.wiring.far_session.get(end)
        # The far device was not read at this end of the window, but is the same one.
        if far is None and elsewhere and elsewhere.device == self.neighbor(end) and elsewhere not in witness.sessions:
            far = elsewhere
        if far is None:
            return Peering((end,), (end.device, self.neighbor(end)))
        first, second = sorted((end, far))
        return Peering((first, second), (first.device, second.device))

    def peerings_of(self, node: str) -> list[Peering]:
        """Those of both snapshots, so ask `established` which of them work now."""
        return self._peerings.get(node, [])

    def between(self, node: str, neighbor: str) -> list[Peering]:
        return self._between.get(frozenset((node, neighbor)), [])

    def rows(self, peering: Peering) -> list[BgpSession]:
        return [self.sessions[end] for end in peering.ends if end in self.sessions]

    def established(self, peering: Peering) -> bool:
        ends = [end for end in peering.ends if self.has(end.device, BGP)]
        return bool(ends) and all(
            end in self.sessions and self.sessions[end].up and self.neighbor(end) in peering.nodes for end in ends
        )

    def carrying(self, node: str, neighbor: str, family: str) -> list[Peering]:
        """The established sessions between two nodes that carry an address family."""
        working = filter(self.established, self.between(node, neighbor))
        return [peering for peering in working if any(family in row.families for row in self.rows(peering))]

    # The overlay

    def known_vnis(self, device: str) -> dict[int, Vni]:
        """The device's VNIs at either end of the window."""
        return self.other.vnis.get(device, {}) | self.vnis.get(device, {})

    @cached_property
    def vtep_owners(self) -> dict[str, set[str]]:
        """For each VTEP address, the devices that use it. An MLAG pair shares one."""
        owners = defaultdict(set)
        for device in self.nodes:
            for vni in self.known_vnis(device).values():
                if vni.vtep:
                    owners[vni.vtep].add(device)
        return dict(owners)

    def tenant_of(self, route: EvpnRoute) -> tuple[Vni, ...]:
        """The VNI whose device claims the route's distinguisher, or else those that its targets point to."""
        claimed = self._by_rd.get(route.rd, {})
        # The VNIs of a VLAN-aware instance share a distinguisher, and each tags its routes with its number.
        if route.tag in claimed:
            return (claimed[route.tag],)
        return tuple(claimed.values()) if len(claimed) == 1 else self.tenant(route.targets)

    @cached_property
    def _by_rd(self) -> dict[str, dict[int, Vni]]:
        claims: dict[str, dict[int, Vni]] = defaultdict(dict)
        for vni in (vni for side in (self.other, self) for vnis in side.vnis.values() for vni in vnis.values()):
            if vni.rd:
                claims[vni.rd][vni.vni] = Vni(vni.vni, vni.type, vni.vrf)
        return claims

    def _tenant(self, targets: tuple[str, ...]) -> tuple[Vni, ...]:
        """The VNIs that export routes with these targets or, failing that, in whose number an automatic one ends."""
        numbers = [target.rpartition(":")[2] for target in targets]
        exported, automatic = (
            {vni for key in keys for vni in self._exporters.get(key, ())} for keys in (targets, numbers)
        )
        return tuple(exported or automatic)

    @cached_property
    def _exporters(self) -> dict[str, set[Vni]]:
        exporters = defaultdict(set)
        for vni in (vni for side in (self, self.other) for vnis in side.vnis.values() for vni in vnis.values()):
            for key in (*vni.export_targets, str(vni.vni)):
                exporters[key].add(Vni(vni.vni, vni.type, vni.vrf))
        return exporters

    def _witness(self, end: Subject) -> "Fabric":
        """The snapshot with the best evidence of which device is at the other end of a session."""
        here, there = self.sessions.get(end), self.other.sessions.get(end)
        return self.other if here is None or (there is not None and there.up and not here.up) else self

    @cached_property
    def _session_ports(self) -> set[Subject]:
        return {*self.wiring.session_port.values(), *self.other.wiring.session_port.values()}

    @cached_property
    def _facing_on_ethernet(self) -> dict[str, list[Subject]]:
        facing = defaultdict(list)
        for port, far in sorted({**self.other.ethernet.cables, **self.ethernet.cables}.items()):
            if not self.is_management(port) and not (self.in_inventory(far.device) and self.is_management(far)):
                facing[far.device].append(port)
        return facing

    @cached_property
    def _facing_on_infiniband(self) -> dict[str, list[Subject]]:
        facing = defaultdict(list)
        for port, far in (self.other.infiniband.cables | self.infiniband.cables).items():
            facing[far.device].append(port)
        return facing

    @cached_property
    def _between(self) -> dict[frozenset[str], list[Peering]]:
        between = defaultdict(list)
        for peering in dict.fromkeys(map(self.peering, sorted({*self.sessions, *self.other.sessions}))):
            between[frozenset(peering.nodes)].append(peering)
        return between

    @cached_property
    def _peerings(self) -> dict[str, list[Peering]]:
        peerings: dict[str, list[Peering]] = defaultdict(list)
        for nodes, found in self._between.items():
            for node in nodes:
                peerings[node] += found
        return peerings

    @cached_property
    def _neighbors(self) -> dict[str, set[str]]:
        neighbors: dict[str, set[str]] = defaultdict(set)
        cabled = (
            {node, port.device}
            for node, ports in self._facing_on_ethernet.items()
            for port in ports
            if self.network_of(port).routed
        )
        for nodes in (*self._between, *cabled):
            for node in nodes:
                neighbors[node] |= set(nodes) - {node}
        return neighbors
