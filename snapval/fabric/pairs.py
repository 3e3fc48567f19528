"""Which devices back each other up towards the same hosts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from snapval.fabric.fabric import Fabric
from snapval.state import EVPN_ROUTES, MLAG, EvpnRoute
from snapval.state.evpn import SEGMENT_ROUTE


def originated(fabric: Fabric, device: str) -> Iterator[EvpnRoute]:
    snapshot = fabric.snapshot
    runs = [run for row, run in snapshot.run_samples(device, EVPN_ROUTES) if row.originated]
    return snapshot.pool[EVPN_ROUTES].unpack(runs)


@lru_cache(maxsize=2)
def partners(fabric: Fabric) -> dict[str, set[str]]:
    """For each device, those with its MLAG system MAC, its VTEP address or one of its Ethernet segments."""
    sharing: dict[str, set[str]] = defaultdict(set, {vtep: set(owners) for vtep, owners in fabric.vtep_owners.items()})
    for side in {fabric, fabric.other}:
        for device, pair in side.snapshot.all_rows(MLAG):
            sharing[pair.system_mac].add(device)
        for device in side.snapshot.holders(EVPN_ROUTES):
            for route in originated(side, device):
                if route.type == SEGMENT_ROUTE:
                    sharing[route.segment.split()[0]].add(device)
    found: dict[str, set[str]] = defaultdict(set)
    for devices in sharing.values():
        for device in devices:
            found[device] |= devices - {device}
    return found
