"""Things that happen to a fabric, and the traces that they leave in its counters."""

from collections.abc import Iterator
from contextlib import contextmanager

from tests.generated.bgp import underlay_of
from tests.generated.model import Fabric, Neighbor, Port, Router


def settle(fabric: Fabric) -> None:
    """Let links and sessions follow whatever was just changed."""
    fabric.now += 30
    for port in fabric.ports:
        carrier = port.works and (port.far.works if port.far else port.vni is not None)
        port.carrier_changes += carrier != port.carrier
        port.carrier = carrier
    for neighbor in fabric.neighbors:
        if not neighbor.multihop:
            _connect(fabric, neighbor, _across_the_cable(neighbor))
    if between_loopbacks := [neighbor for neighbor in fabric.neighbors if neighbor.multihop]:
        underlay = underlay_of(fabric)
        reaching = {
            (each.router.loopback, each.peer): each
            for each in between_loopbacks
            if each.router in underlay.get(f"{each.peer}/32", {})
        }
        for neighbor in between_loopbacks:
            ends = neighbor.router.loopback, neighbor.peer
            _connect(fabric, neighbor, reaching.get(ends[::-1]) if ends in reaching else None)


def _across_the_cable(neighbor: Neighbor) -> Neighbor | None:
    port = neighbor.port
    if port is None or not port.carrier or neighbor.peer not in (port.name, port.far.address):
        return None
    return next((each for each in port.far.router.neighbors if each.port is port.far), None)


def _connect(fabric: Fabric, neighbor: Neighbor, far: Neighbor | None) -> None:
    if far and not all(end.router.speaks and not end.shut and not end.blocked for end in (neighbor, far)):
        far = None
    if far is neighbor.far:
        return
    neighbor.times_dropped += neighbor.far is not None
    neighbor.far = far
    if far:
        neighbor.times_established += 1
        neighbor.established_at, neighbor.last_heard = fabric.now, far.router


def change(fabric: Fabric, thing: object, **values: object) -> None:
    for name, value in values.items():
        setattr(thing, name, value)
    settle(fabric)


@contextmanager
def unplugged(fabric: Fabric, *ports: Port) -> Iterator[None]:
    for port in ports:
        change(fabric, port, broken=True)
    yield
    for port in ports:
        change(fabric, port, broken=False)


def flap(fabric: Fabric, port: Port) -> None:
    change(fabric, port, broken=True)
    change(fabric, port, broken=False)


def exchange_cables(fabric: Fabric, one: Port, other: Port) -> None:
    """Each port gets the cable that the other had, if it had one."""
    with unplugged(fabric, one, other):
        one.far, other.far = other.far, one.far
        for port in (one, other):
            if port.far:
                port.far.far = port


def restart_routing(fabric: Fabric, router: Router) -> None:
    change(fabric, router, bgpd_runs=False)
    _start_bgpd(fabric, router)


def reboot(fabric: Fabric, router: Router) -> None:
    change(fabric, router, powered=False)
    power_on(fabric, router)


def power_on(fabric: Fabric, router: Router) -> None:
    for port in router.ports.values():
        port.carrier_changes, port.errors = 1, 0
    change(fabric, router, powered=True, bgpd_runs=False, booted_at=fabric.now)
    _start_bgpd(fabric, router)


def _start_bgpd(fabric: Fabric, router: Router) -> None:
    for neighbor in router.neighbors:
        neighbor.times_established, neighbor.times_dropped, neighbor.last_heard = 0, 0, None
    change(fabric, router, bgpd_runs=True, bgpd_started_at=fabric.now, restarts=router.restarts + 1)


def shut_sessions(fabric: Fabric, router: Router, shut: bool) -> None:
    for neighbor in router.neighbors:
        neighbor.shut = shut
    settle(fabric)
