"""A router's `show running-config`. Addresses and bridges are the kernel's business, and are not in it."""

from tests.generated.model import DEFAULT, EVPN, IPV4, TENANT, TENANT_VNI, Fabric, Neighbor, Router


def running_config(fabric: Fabric, router: Router) -> str:
    lines = ["Building configuration...", "", "Current configuration:", "!", f"frr version {router.version}"]
    lines += ["frr defaults datacenter", f"hostname {fabric.hostname(router)}", *router.extra_config, "!"]
    lines += [f"ip route {prefix} blackhole" for prefix in fabric.static_routes(router, DEFAULT)]
    if router.vtep:
        statics = [f" ip route {prefix} blackhole" for prefix in fabric.static_routes(router, TENANT)]
        lines += [f"vrf {TENANT}", f" vni {TENANT_VNI}", *statics, "exit-vrf", "!"]
    if router.bgpd_runs:
        lines += _default_instance(router) + (_tenant_instance(router) if router.vtep else [])
    return "\n".join([*lines, "end", ""])


def _default_instance(router: Router) -> list[str]:
    neighbors = [each for each in router.neighbors if each.vrf == DEFAULT]
    ipv4 = [f"network {prefix}" for prefix in router.prefixes[DEFAULT]]
    ipv4 += [f"no neighbor {each.peer} activate" for each in neighbors if IPV4 not in each.families]
    evpn = [f"neighbor {each.peer} activate" for each in neighbors if EVPN in each.families]
    return [
        f"router bgp {router.asn}",
        f" bgp router-id {router.loopback}",
        *([" bgp graceful-shutdown"] if router.graceful_shutdown else []),
        " bgp bestpath as-path multipath-relax",
        *(line for each in neighbors for line in _neighbor(each)),
        *_family("ipv4 unicast", ipv4),
        *_family("l2vpn evpn", evpn + (["advertise-all-vni"] if router.vtep else [])),
        "exit",
        "!",
    ]


def _tenant_instance(router: Router) -> list[str]:
    return [
        f"router bgp {router.asn} vrf {TENANT}",
        f" bgp router-id {router.loopback}",
        *(line for each in router.neighbors if each.vrf == TENANT for line in _neighbor(each)),
        *_family("ipv4 unicast", ["redistribute static"]),
        *_family("l2vpn evpn", ["advertise ipv4 unicast"]),
        "exit",
        "!",
    ]


def _neighbor(neighbor: Neighbor) -> list[str]:
    settings = ["interface remote-as external" if neighbor.peer.startswith("swp") else "remote-as external"]
    settings += ["shutdown"] if neighbor.shut else []
    settings += ["ebgp-multihop 5", "update-source lo"] if neighbor.multihop else []
    return [f" neighbor {neighbor.peer} {setting}" for setting in settings]


def _family(name: str, lines: list[str]) -> list[str]:
    return [" !", f" address-family {name}", *(f"  {line}" for line in lines), " exit-address-family"]
