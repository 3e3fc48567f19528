"""Hosts are in one place, and their addresses have one MAC."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cache

from snapval.api import Batch, Event, Fabric, FindingClass, Observation, Severity, Subject
from snapval.checks.agreement.overlay import OverlayCheck, overlay_of
from snapval.explain import current
from snapval.fabric.pairs import originated, partners
from snapval.state import EVPN_ROUTES, SEGMENTS, EvpnRoute
from snapval.state.evpn import HOST_ROUTE

_CONTESTED = Event("contested")
_VIRTUAL_ROUTERS = ("00:00:5e:00:01:", "00:00:5e:00:02:")

Claims = dict[tuple[Hashable, str], list[tuple[str, EvpnRoute]]]
"""For a MAC or an address in one broadcast domain, who originates a route for it."""


class Type2(OverlayCheck):
    """A host's MAC is advertised from two places, or its address with two MACs. MLAG pairs, multihomed hosts and
    gateways are not counted.
    """

    tables = (EVPN_ROUTES,)

    moving: int = 10
    """How many hosts may be caught in mid-move at the end of a window, and so be in two places, as background."""

    def __post_init__(self) -> None:
        if self.moving < 0:
            raise ValueError(f"moving: {self.moving} is below 0")

    def faults(self, fabric: Fabric) -> Iterator[Observation]:
        own = {address.partition("/")[0] for row in fabric.interfaces.values() for address in row.addresses}
        macs, addresses = _claims(fabric, own)
        gateways = {row.mac for (_, ip), claims in addresses.items() if ip in own for _, row in claims}
        in_two_places = Batch("{what} {is} advertised from more than one place: {others}", "host", limit=self.moving)
        with_two_macs = Batch("{what} {is} bound to more than one MAC, on {others}", "address", limit=self.moving)
        for (_, mac), claims in macs.items():
            is_host = len(claims) > 1 and mac not in gateways and not mac.startswith(_VIRTUAL_ROUTERS)
            if is_host and not _in_one_place(fabric, claims):
                yield _conflict(fabric, mac, claims, in_two_places)
        for (_, ip), claims in addresses.items():
            if len(claims) > 1 and len({row.mac for _, row in claims} - gateways) > 1:
                yield _conflict(fabric, ip, claims, with_two_macs)


def _claims(fabric: Fabric, own: set[str]) -> tuple[Claims, Claims]:
    """On what may be contested, and on the devices' `own` addresses."""

    @cache
    def segment(device: str, targets: tuple[str, ...]) -> Hashable:
        vnis = frozenset(vni.vni for vni in fabric.tenant(targets) if vni.type == "l2")
        return overlay_of(fabric).domain(device), vnis or targets

    macs: Claims = defaultdict(list)
    addresses: Claims = defaultdict(list)
    routes = [
        (device, row)
        for device in fabric.snapshot.holders(EVPN_ROUTES)
        for row in originated(fabric, device)
        if row.type == HOST_ROUTE
    ]
    # Nearly every MAC comes from one device, and nearly every address from one route. Those contest nothing.
    devices = Counter(mac for mac, _ in {(row.mac, device) for device, row in routes})
    bindings = Counter([row.ip for _, row in routes])
    for device, row in routes:
        if devices[row.mac] > 1:
            macs[(segment(device, row.targets), row.tag), row.mac].append((device, row))
        if row.ip and (bindings[row.ip] > 1 or row.ip in own):
            addresses[(segment(device, row.targets), row.tag), row.ip].append((device, row))
    return macs, addresses


def _in_one_place(fabric: Fabric, claims: list[tuple[str, EvpnRoute]]) -> bool:
    first, *rest = sorted({device for device, _ in claims})
    if not rest or len({row.vtep or device for device, row in claims}) == 1:
        return True
    if partners(fabric).get(first, set()).issuperset(rest):
        return True
    segments = ({row.esi for row in fabric.snapshot.rows(device, SEGMENTS)} for device in (first, *rest))
    return bool(set.intersection(*segments))


def _conflict(fabric: Fabric, name: str, claims: list[tuple[str, EvpnRoute]], batch: Batch) -> Observation:
    devices = sorted({device for device, _ in claims})
    vnis = sorted({vni.vni for vni in fabric.tenant(claims[0][1].targets) if vni.type == "l2"})
    # A host that moves gets a higher sequence number. With equal ones, neither VTEP has heard of a move.
    sequences = {row.sequence for _, row in claims}
    may_be_moving = fabric.other is not fabric and (len(sequences) > 1 or None in sequences)
    return Observation(
        [Subject("host", device, name, ",".join(map(str, vnis))).fact(_CONTESTED) for device in devices],
        batch,
        Severity.DEGRADED,
        # Devices are read one after another, so a host that moves during a window may be seen at both ends of its move.
        unexplained=FindingClass.BACKGROUND if may_be_moving else FindingClass.UNINTENDED,
        items=[name],
        others=devices,
        hosts={row.mac for _, row in claims},
        vnis=vnis,
        reread=devices,
        evidence=[current(device, "advertises", f"{row.mac} {row.ip}".strip()) for device, row in claims],
    )
