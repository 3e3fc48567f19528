"""Whose traffic counts: from the leaves, to all but the fabric's own addresses."""

from functools import lru_cache

from snapval.fabric import Fabric, Service, service
from snapval.fabric.plumbing import host_prefix, leaves, plumbing
from snapval.fabric.reach import Connectivity
from snapval.forwarding.model import Forwarding
from snapval.forwarding.steps import Router
from snapval.forwarding.switches import ports_off
from snapval.state.routing import DEFAULT_VRF, IPV4


@lru_cache(maxsize=2)
def services(fabric: Fabric) -> int:
    """The destinations of user traffic: not a spine's loopback or a link's subnet."""
    destinations, own = Forwarding.of(fabric).destinations, plumbing(fabric.baseline)
    vteps = set(map(host_prefix, fabric.vtep_owners))
    return destinations.where(lambda prefix: prefix not in own or prefix in vteps) & ~destinations.hidden


def sources(fabric: Fabric) -> list[Router]:
    """The routing tables of the leaves that carry traffic."""
    tables, working = Forwarding.of(fabric).tables, (Service.SERVING, Service.DRAINED)
    devices = (each for each in fabric.snapshot.devices if each in leaves(fabric.baseline))
    return [router for device in devices if service(fabric, device) in working for router in tables.routers(device)]


def not_forwarding(fabric: Fabric) -> set[str]:
    """The devices above the leaves that drop traffic for which they have routes, since forwarding is off."""
    model = Forwarding.of(fabric)
    routers = (Router(device, DEFAULT_VRF) for device in fabric.snapshot.devices if device not in leaves(fabric))
    wholly = {each.device for each in routers if model.blocked(each) & model.tables.exact(each) & services(fabric)}
    on_a_port = {port.device for port, families in ports_off(fabric).items() if IPV4 in families}
    return wholly | (on_a_port - leaves(fabric))


@lru_cache(maxsize=1)
def connectivity(fabric: Fabric) -> Connectivity:
    """Of the fabric as it is, in which a device that does not forward is no way round."""
    return Connectivity(fabric, not_forwarding(fabric))
