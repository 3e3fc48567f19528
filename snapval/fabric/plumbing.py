"""Infrastructure prefixes, such as link subnets. No user traffic goes to them."""

from collections.abc import Iterator
from functools import lru_cache

from snapval.fabric.fabric import Fabric
from snapval.fabric.tiers import is_point_to_point, tiers
from snapval.fabric.wiring import network_of


def host_prefix(address: str) -> str:
    return f"{address}/{128 if ':' in address else 32}"


@lru_cache(maxsize=2)
def leaves(fabric: Fabric) -> set[str]:
    return {node for node, tier in tiers(fabric).items() if tier <= 0}


@lru_cache(maxsize=2)
def plumbing(fabric: Fabric) -> set[str]:
    """The subnets of links and the addresses of spines, at either end of the window."""
    return {prefix for side in {fabric, fabric.other} for prefix in _plumbing_of(side, leaves(fabric))}


def _plumbing_of(fabric: Fabric, leaves: set[str]) -> Iterator[str]:
    for port, row in fabric.interfaces.items():
        of_a_spine = port.device not in leaves
        links = (address for address in row.addresses if row.kind != "loopback" and is_point_to_point(address))
        yield from (str(network_of(address)) for address in (row.addresses if of_a_spine else links))
    for end, session in fabric.sessions.items():
        if session.router_id and fabric.neighbor(end) not in leaves:
            yield host_prefix(session.router_id)
