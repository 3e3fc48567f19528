"""For the overlay's checks: the VTEPs in each VNI, and which of them should exchange routes."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

from snapval.api import Check, Fabric, Fact, Reason, Subject, any_of, happened, subjects
from snapval.explain.paths import LOSS
from snapval.fabric import Service, events, service
from snapval.fabric.events import NOT_JOINED_UP, UNDELIVERED, UNLIKE_SIBLINGS, Event
from snapval.state import BGP, EVPN_ROUTES, ROUTES, ROUTES6, Vni
from snapval.state.routing import EVPN

MISTARGETED = Event("mistargeted")
"""Of a VNI whose route targets do not match those on other VTEPs."""
UNLIKE_IN_TYPE = Event("unlike in type")

_OUTSIDE = ""


class OverlayCheck(Check):
    def idle(self, fabric: Fabric) -> str | None:
        return None if any(fabric.vnis.values()) else "no device has a VNI"


class Overlay:
    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric

    def domain(self, device: str) -> str:
        """A name shared by the devices that EVPN sessions join. Two fabrics in one inventory need not agree."""
        return self._domains.get(device, _OUTSIDE)

    @cached_property
    def members(self) -> dict[tuple[str, int], dict[str, Vni]]:
        """By domain and VNI."""
        members: dict[tuple[str, int], dict[str, Vni]] = defaultdict(dict)
        for device, vnis in self._fabric.vnis.items():
            domain = self.domain(device)
            for number, row in vnis.items():
                members[domain, number][device] = row
        return dict(members)

    @cached_property
    def serving(self) -> set[str]:
        """The VTEPs that are in service."""
        fabric = self._fabric
        return {device for device, vnis in fabric.vnis.items() if vnis and service(fabric, device) is Service.SERVING}

    @cached_property
    def speaking(self) -> set[str]:
        """The devices with an established EVPN session."""
        return {end.device for end, row in self._fabric.sessions.items() if row.up and EVPN in row.families}

    def is_down(self, device: str, row: Vni) -> bool:
        """FRR gives a layer-2 VNI no state, but BGP forgets the route targets of one that is down."""
        tunnel = self._fabric.interfaces.get(subjects.port(device, row.interface or ""))
        forgotten = row.type == "l2" and bool(row.advertised) and not row.export_targets and not row.remote_vteps
        if row.state == "down" or forgotten:
            return True
        if tunnel is None:
            return False
        bridge = self._fabric.interfaces.get(subjects.port(device, tunnel.master or ""))
        return tunnel.oper == "down" or (bridge is not None and bridge.admin == "down")

    def takes_part(self, device: str, row: Vni) -> bool:
        """Whether it should exchange routes with the other VTEPs in the VNI."""
        able = device in self.serving and device in self.speaking
        return able and row.advertised is not False and not self.is_down(device, row)

    @cached_property
    def _domains(self) -> dict[str, str]:
        joined = defaultdict(set)
        for side in {self._fabric, self._fabric.other}:
            for end, row in side.sessions.items():
                if EVPN in (*row.families, *row.configured_families):
                    # A peer that was not read may connect any devices, so all such peers count as one.
                    far = node if side.has(node := side.neighbor(end), BGP) else _OUTSIDE
                    joined[end.device].add(far)
                    joined[far].add(end.device)
        domains: dict[str, str] = {}
        for first in sorted(joined):
            waiting = [first]
            while waiting:
                if (node := waiting.pop()) not in domains:
                    domains[node] = first
                    waiting += joined[node]
        return domains


overlay_of = lru_cache(maxsize=2)(Overlay)


def device_facts(devices: Iterable[str], what: Event) -> list[Fact]:
    """With these facts, a fault is not taken for new or resolved just because a device was drained or not read."""
    return [subjects.device(device).fact(what) for device in devices]


def without_evpn(fabric: Fabric, device: str) -> Reason:
    """That a session of the device is down, or does not carry EVPN."""
    return happened(fabric.sessions_of(device), events.DOWN, events.REMOVED, LOSS.family(EVPN))


def found_short(devices: Iterable[str], number: int) -> Reason:
    """That a check on changes found one of these devices, or its VNI, to be new and short of routes."""
    vnis = [subjects.vni(device, number) for device in devices]
    tables = [Subject("routes", vni.device, "", each.name) for vni in vnis for each in (EVPN_ROUTES, ROUTES, ROUTES6)]
    return any_of(happened(vnis, NOT_JOINED_UP, UNDELIVERED), happened(tables, UNLIKE_SIBLINGS))


def kept_apart(fabric: Fabric, device: str, others: Iterable[str], number: int) -> Reason:
    """Why a device would lack the routes of others in a VNI. Only the first few of the others are looked at."""
    devices = [device, *sorted(others)[:3]]
    return any_of(
        happened((subjects.vni(each, number) for each in devices), MISTARGETED, UNLIKE_IN_TYPE),
        found_short(devices, number),
        *(without_evpn(fabric, each) for each in devices),
    )
