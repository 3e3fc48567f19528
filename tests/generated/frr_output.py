"""What FRR says of a router's sessions, routes and VNIs, in the shapes of FRR 8.4."""

from collections import Counter

from tests.generated.bgp import EvpnRoute, Path, Routing, hosts_of, learned_in_tenant
from tests.generated.linux_output import bridge_of
from tests.generated.model import DEFAULT, EVPN, IPV4, TENANT, TENANT_VNI, Fabric, Neighbor, Router


def neighbors(fabric: Fabric, routing: Routing, router: Router) -> dict:
    accepted = Counter(
        (path.via, family)
        for family, table in ((IPV4, routing.underlay), (EVPN, routing.overlay))
        for held in table.values()
        for path in held.get(router, ())
    )
    accepted.update((neighbor, IPV4) for neighbor in learned_in_tenant(router).values())
    return {
        vrf: {"vrfId": number, "vrfName": vrf}
        | {each.peer: _neighbor(fabric, each, accepted) for each in router.neighbors if each.vrf == vrf}
        for number, vrf in enumerate([DEFAULT, TENANT] if router.vtep else [DEFAULT])
    }


def _neighbor(fabric: Fabric, neighbor: Neighbor, accepted: Counter) -> dict:
    far, heard, port = neighbor.far, neighbor.last_heard, neighbor.port
    trying = not neighbor.shut and (port is None or port.carrier)
    shown = {
        "remoteAs": heard.asn if heard else 0,
        "localAs": neighbor.router.asn,
        # FRR keeps the ID of a peer that it cannot call, and forgets it once it tries again.
        "remoteRouterId": heard.loopback if heard and (far or not trying) else "0.0.0.0",
        "localRouterId": neighbor.router.loopback,
        "bgpState": "Established" if far else "Active" if trying else "Idle",
        "bgpTimerHoldTimeMsecs": 9000,
        "addressFamilyInfo": {
            family: {"acceptedPrefixCounter": accepted[neighbor, family]} for family in sorted(neighbor.families)
        },
        "connectionsEstablished": neighbor.times_established,
        "connectionsDropped": neighbor.times_dropped,
    }
    if neighbor.peer.startswith("swp"):
        shown["bgpNeighborAddr"] = port.far.link_local if port.carrier else "none"
    if neighbor.shut:
        shown["adminShutDown"] = True
    if heard and fabric.shape.hostname_capability:
        shown["hostname"] = fabric.hostname(heard)
    return shown | (_established(fabric, neighbor) if far else {})


def _established(fabric: Fabric, neighbor: Neighbor) -> dict:
    ours, theirs = neighbor.families, neighbor.far.families
    offered = {family: {"advertised" if family in ours else "received": True} for family in sorted(ours ^ theirs)}
    agreed = {family: {"advertisedAndReceived": True} for family in sorted(ours & theirs)}
    return {
        "bgpTimerUpMsec": 1000 * (fabric.now - neighbor.established_at),
        # FRR works the epoch out from two clocks, so it wobbles by a second.
        "bgpTimerUpEstablishedEpoch": neighbor.established_at + (fabric.now + neighbor.router.number) % 2,
        "neighborCapabilities": {
            "multiprotocolExtensions": offered | agreed,
            "gracefulRestart": "advertisedAndReceived",
        },
        "gracefulRestartInfo": {
            "endOfRibRecv": dict.fromkeys(agreed, True),
            "localGrMode": "Helper*",
            "remoteGrMode": "Helper",
        },
        "hostLocal": neighbor.local_address,
        "hostForeign": neighbor.far.local_address,
    }


def evpn_routes(routing: Routing, router: Router) -> dict:
    table: dict = {}
    held = {route: paths[router] for route, paths in routing.overlay.items() if router in paths}
    for route, paths in held.items():
        distinguisher, key = _distinguisher(route.origin, route.vni), _key(route)
        shown = [[_path(route, path, best=path is paths[0] and path.valid)] for path in paths]
        table.setdefault(distinguisher, {"rd": distinguisher})[key] = {"prefix": key, "paths": shown}
    return table | {"numPrefix": len(held), "numPaths": sum(map(len, held.values()))}


def _distinguisher(leaf: Router, vni: int) -> str:
    """The number is handed out in the order in which bgpd met the VNIs, which a restart may change."""
    met = [TENANT_VNI, *leaf.bridges] if leaf.restarts % 2 else [*leaf.bridges[:2], TENANT_VNI, *leaf.bridges[2:]]
    return f"{leaf.loopback}:{2 + met.index(vni)}"


def _key(route: EvpnRoute) -> str:
    if route.type == 2:
        return f"[2]:[0]:[48]:[{route.mac}]" + (f":[32]:[{route.ip}]" if route.ip else "")
    address, _, length = route.ip.partition("/")
    return f"[{route.type}]:[0]:[{length or 32}]:[{address}]"


def _path(route: EvpnRoute, path: Path, best: bool) -> dict:
    communities = [f"RT:{route.origin.asn}:{route.vni}", "ET:8"]
    communities += [f"Rmac:{route.origin.router_mac}"] if route.type == 5 else []
    flags = {"valid": path.valid, "bestpath": best, "stale": bool(path.via and path.via.stale)}
    return {
        **{flag: True for flag, raised in flags.items() if raised},
        **({"mac": route.mac} if route.mac else {}),
        **({"locPrf": 0} if path.draining else {}),
        "pathFrom": "external",
        "weight": 0 if path.via else 32768,
        "peerId": path.via.far.local_address if path.via else "(unspec)",
        "path": " ".join(map(str, path.as_path)),
        "extendedCommunity": {"string": " ".join(communities if path.via else communities[::-1])},
        "nexthops": [{"ip": route.origin.vtep, "afi": "ipv4"}],
    }


def ip_routes(fabric: Fabric, routing: Routing, router: Router) -> list[dict]:
    """One document for each VRF."""
    tables: dict[str, dict] = {DEFAULT: {}, TENANT: {}}

    def install(vrf: str, prefix: str, protocol: str, hops: list[dict]) -> None:
        hops = [{"active": (prefix, hop.get("interfaceName")) not in router.inactive_hops} | hop for hop in hops]
        entry = {"protocol": protocol, "vrfName": vrf, "selected": True, "installed": True, "nexthops": hops}
        tables[vrf].setdefault(prefix, [entry])

    for vrf, prefix, interface in _connected(router):
        install(vrf, prefix, "connected", [{"interfaceName": interface}])
    for vrf in tables:
        for prefix in fabric.static_routes(router, vrf):
            install(vrf, prefix, "static", [{"blackhole": True}])
    for prefix in routing.underlay:
        if hops := routing.next_hops(router, prefix):
            install(DEFAULT, prefix, "bgp", [_hop(each) for each in hops])
    for prefix, neighbor in learned_in_tenant(router).items():
        install(TENANT, prefix, "bgp", [_hop(neighbor)])
    for prefix, origins in routing.tenant_routes(router).items():
        vteps = dict.fromkeys(origin.vtep for origin in origins)
        install(TENANT, prefix, "bgp", [{"ip": vtep, "interfaceName": bridge_of(TENANT_VNI)} for vtep in vteps])
    return [table for table in tables.values() if table]


def _connected(router: Router) -> list[tuple[str, str, str]]:
    routes = [(DEFAULT, f"{address}/32", "lo") for address in (router.loopback, router.vtep) if address]
    routes += [(DEFAULT, "192.0.2.0/24", "eth0")]
    routes += [(DEFAULT, f"10.1.{vni % 100}.0/24", bridge_of(vni)) for vni in router.bridges]
    for port in router.ports.values():
        if port.address and port.carrier:
            network, _, last = port.address.rpartition(".")
            routes.append((port.vrf, f"{network}.{int(last) & ~1}/31", port.name))
    return routes


def _hop(neighbor: Neighbor) -> dict:
    return {"ip": neighbor.far.local_address, "interfaceName": neighbor.port.name}


def zebra_vnis(routing: Routing, leaf: Router) -> list[dict]:
    floods = dict.fromkeys((route.vni, route.ip) for route, _ in routing.imported[leaf] if route.type == 3)
    bridged = [
        {"vni": vni, "type": "L2", "vrf": DEFAULT, "vtepIp": leaf.vtep}
        | {"vxlanInterface": f"vni{vni}", "sviInterface": bridge_of(vni)}
        | {"numRemoteVteps": [vtep for flooded, vtep in floods if flooded == vni]}
        for vni in leaf.vnis
    ]
    routed = {"vni": TENANT_VNI, "type": "L3", "vrf": TENANT, "localVtepIp": leaf.vtep, "state": "Up"}
    return [*bridged, routed | {"vxlanIntf": f"vni{TENANT_VNI}", "sviIntf": bridge_of(TENANT_VNI)}]


def bgp_vnis(router: Router) -> dict:
    vnis = [*router.vnis, TENANT_VNI] if router.vtep else []
    return {"numVnis": len(vnis)} | {
        str(vni): {"vni": vni, "inKernel": "True", "rd": _distinguisher(router, vni)}
        | {"importRTs": [f"{router.asn}:{vni}"], "exportRTs": [f"{router.asn}:{vni}"]}
        for vni in vnis
    }


def macs(routing: Routing, leaf: Router) -> dict:
    known: dict[int, dict] = {vni: {} for vni in leaf.vnis}
    for route, _ in routing.imported[leaf]:
        if route.type == 2 and route.vni in known:
            known[route.vni][route.mac] = {"type": "remote", "remoteVtep": route.origin.vtep}
    for vni, port, mac, _ in hosts_of(leaf):
        known[vni][mac] = {"type": "local", "intf": port}
    return {str(vni): {"numMacs": len(entries), "macs": entries} for vni, entries in known.items()}


def router_macs(routing: Routing, leaf: Router) -> dict:
    held = {
        mac: {"routerMac": mac, "vtepIp": vtep}
        for vtep, mac in routing.router_macs(leaf).items()
        if vtep not in leaf.lost_router_macs
    }
    return {str(TENANT_VNI): {"numRmacs": len(held), **held}}
