"""Which devices back each other up towards the same hosts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from snapval.fabric.fabric import Fabric
from snapval.fabric.subjects import Subject, port
from snapval.state import EVPN_ROUTES, MLAG, MLAG_BONDS, SEGMENTS, EvpnRoute
from snapval.state.evpn import SEGMENT_ROUTE
from snapval.state.pool import Run


def originated(fabric: Fabric, device: str) -> Iterator[EvpnRoute]:
    return fabric.snapshot.pool[EVPN_ROUTES].unpack(_originated_runs(fabric).get(device, ()))


@lru_cache(maxsize=2)
def _originated_runs(fabric: Fabric) -> dict[str, list[Run]]:
    return fabric.snapshot.runs_where(EVPN_ROUTES, lambda row: row.originated)


def segment_of(route: EvpnRoute) -> str:
    """The ESI of a type-4 route, without the address of the member that announces it."""
    return route.segment.partition(" ")[0]


@lru_cache(maxsize=2)
def twins(fabric: Fabric) -> dict[str, set[str]]:
    """For each device, those that act as one switch with it: they have its MLAG system MAC or its VTEP address."""
    by_mac = defaultdict(set)
    for side in {fabric, fabric.other}:
        for device, pair in side.snapshot.all_rows(MLAG):
            if pair.system_mac:
                by_mac[pair.system_mac].add(device)
    pairs = [pair for devices in by_mac.values() for pair in _pairs_among(fabric, devices)]
    return _each_with_the_others([*pairs, *fabric.vtep_owners.values()])


def _pairs_among(fabric: Fabric, devices: set[str]) -> list[set[str]]:
    """A vPC system MAC is made from the domain's number, which many pairs may use. Their cables tell them apart."""
    cabled = [{device, port.device} for device in devices for port in fabric.ports_facing(device)]
    pairs = [pair for pair in cabled if pair <= devices]
    return [*pairs, devices.difference(*pairs)] if len(devices) > 2 else [devices]


@lru_cache(maxsize=2)
def partners(fabric: Fabric) -> dict[str, set[str]]:
    """For each device, its twins and those with which it shares an Ethernet segment."""
    by_segment = defaultdict(set)
    for side in {fabric, fabric.other}:
        for device in side.snapshot.holders(EVPN_ROUTES):
            for route in originated(side, device):
                if route.type == SEGMENT_ROUTE:
                    by_segment[segment_of(route)].add(device)
    pairs = ({device, *others} for device, others in twins(fabric).items())
    return _each_with_the_others([*by_segment.values(), *pairs])


def other_halves(fabric: Fabric, bond: Subject) -> list[Subject]:
    """The bonds of other devices that lead to the same host: by MLAG, or by an Ethernet segment."""
    rows = fabric.snapshot.rows
    ids = {row.mlag_id for row in rows(bond.device, MLAG_BONDS) if row.name == bond.name}
    by_mlag = [
        port(twin, row.name)
        for twin in twins(fabric)[bond.device]
        for row in rows(twin, MLAG_BONDS)
        if row.mlag_id in ids
    ]
    by_segment = (half for halves in segment_bonds(fabric) if bond in halves for half in halves if half != bond)
    return sorted({*by_mlag, *by_segment})


@lru_cache(maxsize=2)
def segment_bonds(fabric: Fabric) -> list[list[Subject]]:
    """For each Ethernet segment, the bonds that are on it."""
    by_esi = defaultdict(list)
    for device, row in fabric.snapshot.all_rows(SEGMENTS):
        by_esi[row.esi].append(port(device, row.interface))
    return [sorted(bonds) for bonds in by_esi.values()]


def _each_with_the_others(groups: Iterable[set[str]]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for devices in groups:
        for device in devices:
            found[device] |= devices - {device}
    return found
