"""What a fabric is made of: routers, ports, cables and BGP neighbours. Nothing here knows snapval."""

from dataclasses import dataclass, field
from typing import Literal

IPV4, EVPN = "ipv4Unicast", "l2VpnEvpn"
DEFAULT, TENANT = "default", "red"
TENANT_VNI = 50001
START = 1_800_000_000
DOMAIN = ".dc1.example.net"


@dataclass(frozen=True)
class Shape:
    """The ways in which one healthy fabric differs from another."""

    tiers: int = 2
    spines: int = 2
    leaves: int = 2
    shared_spine_asn: bool = True
    numbered: bool = False
    loopback_overlay: bool = False
    parallel_links: bool = False
    lldp: bool = True
    fqdn_in: Literal["devices", "inventory"] | None = None
    hostname_capability: bool = True
    anycast_pair: bool = False
    outside_peer_vrf: str | None = None
    unlisted_spines: int = 0
    import_check: bool = True
    """A `network` line needs a route behind it. FRR's datacenter defaults turn this off."""
    has_ps: bool = True
    earlier_resets: int = 0


@dataclass(eq=False)
class Port:
    router: "Router" = field(repr=False)
    name: str
    far: "Port | None" = field(default=None, repr=False)
    address: str | None = None
    """One end of a /31."""
    vrf: str = DEFAULT
    vni: int | None = None
    """Set on a port that has a host behind it."""
    shut: bool = False
    broken: bool = False
    mtu: int = 9216
    speed: int = 100_000
    replacements: int = 0
    carrier: bool = False
    carrier_changes: int = 0
    errors: int = 0

    @property
    def mac(self) -> str:
        return f"02:00:00:{self.replacements:02x}:{self.router.number:02x}:{int(self.name[3:]):02x}"

    @property
    def link_local(self) -> str:
        return f"fe80::ff:fe{self.replacements:02x}:{self.router.number:x}{int(self.name[3:]):02x}"

    @property
    def works(self) -> bool:
        return self.router.powered and not self.shut and not self.broken


@dataclass(eq=False)
class Neighbor:
    """One end of a BGP session: what is configured, and what the router remembers of it."""

    router: "Router" = field(repr=False)
    peer: str
    """A port's name if the session is unnumbered, else the far address."""
    families: set[str]
    vrf: str = DEFAULT
    multihop: bool = False
    shut: bool = False
    blocked: bool = False
    """Something outside the configuration keeps TCP from connecting."""
    stale: bool = False
    far: "Neighbor | None" = field(default=None, repr=False)
    """The other end, while the session is established."""
    last_heard: "Router | None" = field(default=None, repr=False)
    established_at: int = 0
    times_established: int = 0
    times_dropped: int = 0

    @property
    def port(self) -> Port | None:
        if self.multihop:
            return None
        ports = self.router.ports.values()
        return next((port for port in ports if self.peer in (port.name, other_end_of(port.address))), None)

    @property
    def local_address(self) -> str:
        port = self.port
        return self.router.loopback if port is None else port.address or port.link_local


@dataclass(eq=False)
class Router:
    name: str
    role: Literal["leaf", "spine", "core", "outside"]
    number: int
    asn: int
    listed: bool = True
    """It is in the inventory."""
    site: int = 0
    """Which VTEP and hosts it has. The two leaves of an anycast pair have the same."""
    vtep: str | None = None
    ports: dict[str, Port] = field(default_factory=dict, repr=False)
    neighbors: list[Neighbor] = field(default_factory=list, repr=False)
    bridges: list[int] = field(default_factory=list)
    vnis: list[int] = field(default_factory=list)
    prefixes: dict[str, list[str]] = field(default_factory=lambda: {DEFAULT: [], TENANT: []})
    version: str = "8.4.4"
    extra_config: list[str] = field(default_factory=list)
    graceful_shutdown: bool = False
    powered: bool = True
    bgpd_runs: bool = True
    booted_at: int = START - 900_000
    bgpd_started_at: int = START - 899_990
    restarts: int = 0
    replacements: int = 0
    # These faults leave no trace in the configuration, so that only their effects can give them away.
    refused_prefixes: set[str] = field(default_factory=set)
    withheld_prefixes: set[str] = field(default_factory=set)
    inactive_hops: set[tuple[str, str]] = field(default_factory=set)
    lost_router_macs: set[str] = field(default_factory=set)

    @property
    def loopback(self) -> str:
        return f"10.0.0.{self.number}"

    @property
    def management(self) -> str:
        return f"192.0.2.{self.number}"

    @property
    def speaks(self) -> bool:
        return self.powered and self.bgpd_runs

    @property
    def router_mac(self) -> str:
        """An anycast pair's is configured, so it outlives the hardware."""
        hardware = self.replacements if self.vtep == self.loopback else 0
        return f"02:99:00:{hardware:02x}:00:{self.site:02x}"

    def add_port(self, number: int, **settings) -> Port:
        port = self.ports[f"swp{number}"] = Port(self, f"swp{number}", **settings)
        return port


@dataclass
class Fabric:
    shape: Shape
    routers: list[Router] = field(default_factory=list)
    now: int = START

    def having_role(self, *roles: str) -> list[Router]:
        return [router for router in self.routers if router.role in roles]

    @property
    def listed(self) -> list[Router]:
        return [router for router in self.routers if router.listed]

    @property
    def ports(self) -> list[Port]:
        return [port for router in self.routers for port in router.ports.values()]

    @property
    def neighbors(self) -> list[Neighbor]:
        return [neighbor for router in self.routers for neighbor in router.neighbors]

    def static_routes(self, router: Router, vrf: str) -> list[str]:
        """The prefixes that the router holds as blackhole routes in order to advertise them."""
        if vrf == DEFAULT and not self.shape.import_check:
            return []
        return [prefix for prefix in router.prefixes[vrf] if not prefix.endswith("/32")]

    def hostname(self, router: Router) -> str:
        return router.name + (DOMAIN if self.shape.fqdn_in == "devices" else "")

    def label(self, what: Router | Port) -> str:
        """As the inventory and the plan spell it."""
        if isinstance(what, Port):
            return f"{self.label(what.router)}:{what.name}"
        return what.name + (DOMAIN if self.shape.fqdn_in == "inventory" else "")


def other_end_of(address: str | None) -> str | None:
    if address is None:
        return None
    network, _, last = address.rpartition(".")
    return f"{network}.{int(last) ^ 1}"
