"""A healthy fabric of a given shape."""

from tests.generated.events import settle
from tests.generated.model import DEFAULT, EVPN, IPV4, TENANT, Fabric, Neighbor, Port, Router, Shape

HOST_VNIS = (10010, 10020)
ANYCAST_VTEP = "10.0.1.1"
_FIRST_UPLINK, _FIRST_OUTSIDE_PORT = 51, 41


def build(shape: Shape) -> Fabric:
    fabric = Fabric(shape)
    pods = shape.tiers - 1
    leaves = [_leaf(shape, index) for index in range(shape.leaves)]
    # Three tiers have two pods, each with its own two spines.
    spines = [_spine(shape, index) for index in range(shape.spines if pods == 1 else 4)]
    cores = [
        Router(f"core{index + 1}", "core", 31 + index, 65300 + (0 if shape.shared_spine_asn else index))
        for index in range(2 if pods == 2 else 0)
    ]
    fabric.routers = [*leaves, *spines, *cores]
    for router in fabric.routers:
        router.prefixes[DEFAULT] += dict.fromkeys(f"{each}/32" for each in (router.loopback, router.vtep) if each)
    for index, leaf in enumerate(leaves):
        pod = index * pods // len(leaves)
        for spine in spines if pods == 1 else spines[2 * pod : 2 * pod + 2]:
            _join(fabric, leaf, spine, cables=2 if shape.parallel_links else 1)
    for spine in spines:
        for core in cores:
            _join(fabric, spine, core, cables=1)
    if shape.outside_peer_vrf:
        border = cable_outside_router(fabric, leaves[-1], shape.outside_peer_vrf)
        peer_over(border, {IPV4})
    settle(fabric)
    for neighbor in fabric.neighbors:
        neighbor.times_established += shape.earlier_resets
        neighbor.times_dropped += shape.earlier_resets
    return fabric


def _leaf(shape: Shape, index: int) -> Router:
    paired = shape.anycast_pair and index < 2
    leaf = Router(f"leaf{index + 1}", "leaf", 11 + index, 65101 + index, site=11 if paired else 11 + index)
    leaf.vtep = ANYCAST_VTEP if paired else leaf.loopback
    leaf.bridges, leaf.vnis = list(HOST_VNIS), list(HOST_VNIS)
    # One prefix of its own, and one that it shares with the leaf beside it.
    leaf.prefixes[TENANT] += [f"172.16.{leaf.site}.0/24", f"172.20.{index // 2}.0/24"]
    for number, vni in enumerate(HOST_VNIS, start=1):
        leaf.add_port(number, vni=vni, mtu=1500)
    return leaf


def _spine(shape: Shape, index: int) -> Router:
    pod = index // 2 if shape.tiers == 3 else 0
    asn = 65200 + (pod if shape.shared_spine_asn else index)
    return Router(f"spine{index + 1}", "spine", 21 + index, asn, listed=index >= shape.unlisted_spines)


def _join(fabric: Fabric, lower: Router, upper: Router, cables: int) -> None:
    shape = fabric.shape
    for _ in range(cables):
        subnet = f"10.2.{lower.number}.{{}}" if shape.numbered else None
        uplink = _cable(_next_port(lower, _FIRST_UPLINK), _next_port(upper, 1), subnet)
        peer_over(uplink, {IPV4} if shape.loopback_overlay else {IPV4, EVPN})
    if shape.loopback_overlay:
        lower.neighbors.append(Neighbor(lower, upper.loopback, {EVPN}, multihop=True))
        upper.neighbors.append(Neighbor(upper, lower.loopback, {EVPN}, multihop=True))


def _next_port(router: Router, first: int) -> Port:
    return router.add_port(next(number for number in range(first, 99) if f"swp{number}" not in router.ports))


def _cable(near: Port, far: Port, subnet: str | None) -> Port:
    near.far, far.far = far, near
    if subnet:
        even = 2 * int(near.name[3:])
        near.address, far.address = subnet.format(even), subnet.format(even + 1)
    return near


def cable_outside_router(fabric: Fabric, leaf: Router, vrf: str) -> Port:
    """Somebody else's router, with two prefixes to offer. Returns the leaf's port; no session is configured yet."""
    count = len(fabric.having_role("outside"))
    outside = Router(f"wan{count + 1}", "outside", 41 + count, 64500 + count, listed=False)
    outside.prefixes[vrf] += [f"198.18.{2 * count}.0/24", f"198.18.{2 * count + 1}.0/24"]
    fabric.routers.append(outside)
    port = _cable(_next_port(leaf, _FIRST_OUTSIDE_PORT), outside.add_port(1), "198.51.100.{}")
    port.vrf = port.far.vrf = vrf
    return port


def peer_over(port: Port, families: set[str]) -> None:
    for end in (port, port.far):
        end.router.neighbors.append(Neighbor(end.router, end.far.address or end.name, set(families), end.vrf))
