"""For `snapval ready`: what taking devices out would do to the fabric as it is now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from snapval.explain import Batch, Check, Observation
from snapval.fabric import Fabric, Service, Subject, service, subjects
from snapval.fabric.events import Event
from snapval.fabric.pairs import originated, segment_of, twins
from snapval.fabric.removal import FORWARDING, RELIABLE, Removal
from snapval.fabric.tiers import is_point_to_point
from snapval.fabric.wiring import network_of
from snapval.forwarding.services import connectivity, not_forwarding
from snapval.result import Evidence, FindingClass, Severity
from snapval.state import BGP, EVPN_ROUTES, MLAG
from snapval.state.evpn import HOST_ROUTE, PREFIX_ROUTE, SEGMENT_ROUTE
from snapval.state.routing import DEFAULT_VRF, EVPN
from snapval.words import listing

_CUT_OFF = Event("cut off")
_LAST_OF_PAIR = Event("last of its pair")
_WILL_BE_DOWN = Event("will be down")
_HITLESS = Event("hitless")
_NOT_GRACEFUL = Event("not graceful")

_HOSTS = Batch("{what} {is} on {devices} alone, and will be down", "host")
_PREFIXES = Batch("{what} {is} on {devices} alone, and will be down", "prefix")


class Readiness(Check):
    """Taking the devices out would cut a switch off, leave a pair with no member, or not be hitless."""

    tables = (BGP,)

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterator[Observation]:
        yield from _cut_off(fabric, set(devices))
        yield from _last_of_a_pair(fabric, set(devices))
        yield from _last_on_a_segment(fabric, set(devices))
        yield from _single_homed(fabric, set(devices))
        if hitless:
            yield from _not_graceful(fabric, devices)


def _cut_off(fabric: Fabric, out: set[str]) -> Iterator[Observation]:
    graph = connectivity(fabric)
    if cut := graph.cut_off(Removal(fabric, map(subjects.device, out))):
        dropping = not_forwarding(fabric)
        near = {each for node in cut for each in fabric.neighbors(node) if graph.tier[each] >= 0}
        unfit = [
            f"{each} has IP forwarding off" if each in dropping else f"{each} is {service(fabric, each)}"
            for each in near - graph.reliable - out
        ]
        only = "EVPN on " if all(layers == [EVPN] for layers in cut.values()) else ""
        yield Observation(
            [subjects.device(node).fact(_CUT_OFF) for node in sorted(cut)],
            f"Taking out {listing(out)} would cut off {only}{listing(cut)}: {listing(unfit) or 'no other path works'}",
            Severity.OUTAGE,
            evidence=[Evidence(node, "reaches the fabric by", ", ".join(cut[node]), None) for node in sorted(cut)],
        )


def _last_of_a_pair(fabric: Fabric, out: set[str]) -> Iterator[Observation]:
    mlag = dict(fabric.snapshot.all_rows(MLAG))
    told: set[str] = set()
    for device in sorted(out):
        reasons = [_why_unfit(fabric, twin, out) for twin in sorted(twins(fabric)[device])]
        if device in mlag and not mlag[device].peer_alive:
            reasons = [*filter(None, reasons)] or ["its MLAG peer is not alive"]
        if reasons and all(reasons) and device not in told and service(fabric, device) in FORWARDING:
            told |= twins(fabric)[device]
            title = f"{device} is the last working member of its pair: {listing(reasons)}"
            yield Observation([subjects.device(device).fact(_LAST_OF_PAIR)], title, Severity.OUTAGE)


def _last_on_a_segment(fabric: Fabric, out: set[str]) -> Iterator[Observation]:
    """A member of a multihomed pair announces each segment for as long as its own link to that host works."""
    routes = list(fabric.snapshot.rows_where(EVPN_ROUTES, "type", SEGMENT_ROUTE))
    announcer = {route.originator: device for device, route in routes if route.originated}
    members: dict[str, set[str]] = defaultdict(set)
    for _, route in routes:
        # A member that was not read, or is outside the inventory, goes by its router ID.
        if route.originated or (route.originator not in announcer and set(route.via) - set(route.stale)):
            members[segment_of(route)].add(announcer.get(route.originator, route.originator))
    orphaned: dict[tuple[str, str], list[str]] = defaultdict(list)
    for segment, devices in members.items():
        if leaving := [device for device in devices & out if service(fabric, device) in FORWARDING]:
            device = min(leaving)
            reasons = [_why_unfit(fabric, each, out) if each in fabric.nodes else None for each in devices - {device}]
            if all(reasons):
                orphaned[device, listing(reasons) or "no other switch announces it"].append(segment)
    for (device, reason), segments in orphaned.items():
        yield Observation(
            [Subject("segment", device, segment).fact(_LAST_OF_PAIR) for segment in sorted(segments)],
            f"{device} is the last working member on Ethernet segment {listing(segments, 2)}: {reason}",
            Severity.OUTAGE,
        )


def _why_unfit(fabric: Fabric, partner: str, out: set[str]) -> str | None:
    if partner in out:
        return f"{partner} would go too"
    if any(pair.starting for pair in fabric.snapshot.rows(partner, MLAG)):
        return f"{partner} is still in its init-delay"
    state = service(fabric, partner)
    return None if state in RELIABLE else f"{partner} is {state}"


def _single_homed(fabric: Fabric, out: set[str]) -> Iterator[Observation]:
    homes: dict[tuple[Batch, str, str], set[str]] = defaultdict(set)
    for device in filter(out.__contains__, fabric.snapshot.devices):
        for served in _served_by(fabric, device):
            homes[served].add(device)
    for (batch, item, vrf), devices in homes.items():
        if out.issuperset(_homes_in_service(fabric).get((batch, item, vrf), ())):
            yield Observation(
                [Subject(batch.noun, device, item, vrf).fact(_WILL_BE_DOWN) for device in sorted(devices)],
                batch,
                Severity.OUTAGE,
                unexplained=FindingClass.INTENDED,
                items=[item],
                hosts=[item] if batch is _HOSTS else [],
                prefixes=[item] if batch is _PREFIXES else [],
                vrfs=[vrf] if vrf else [],
                evidence=[Evidence(item, "only on", listing(devices), None)],
            )


@lru_cache(maxsize=1)
def _homes_in_service(fabric: Fabric) -> dict[tuple[Batch, str, str], list[str]]:
    homes = defaultdict(list)
    for device in fabric.snapshot.devices:
        for served in _served_by(fabric, device) if service(fabric, device) is Service.SERVING else ():
            homes[served].append(device)
    return homes


def _served_by(fabric: Fabric, device: str) -> Iterator[tuple[Batch, str, str]]:
    for route in originated(fabric, device):
        if route.type in (HOST_ROUTE, PREFIX_ROUTE):
            vrf = min((vni.vrf or "" for vni in fabric.tenant_of(route)), default="")
            yield (_HOSTS, route.mac, "") if route.type == HOST_ROUTE else (_PREFIXES, route.ip, vrf)
    # Without an overlay, what hangs on a device is its subnets.
    if not fabric.vnis.get(device):
        for port in fabric.ports_of(device):
            row = fabric.interfaces[port]
            if row.kind != "loopback" and row.oper == "up" and not fabric.is_management(port):
                subnets = (address for address in row.addresses if not is_point_to_point(address))
                yield from ((_PREFIXES, str(network_of(address)), DEFAULT_VRF) for address in subnets)


def _not_graceful(fabric: Fabric, devices: Sequence[str]) -> Iterator[Observation]:
    for device in devices:
        ends = [end for end in fabric.sessions_of(device) if fabric.sessions[end].up]
        if not ends:
            title = f"Whether a restart of {device} would be hitless is unknown: none of its BGP sessions was seen up"
            yield Observation([subjects.device(device).fact(_HITLESS)], title, unexplained=FindingClass.UNVERIFIED)
        elif lacking := [end for end in ends if not fabric.sessions[end].graceful_restart]:
            peers = listing(map(fabric.neighbor, lacking))
            title = f"A restart of {device} would not be hitless: graceful restart is not negotiated with {peers}"
            yield Observation([end.fact(_NOT_GRACEFUL) for end in lacking], title, Severity.DEGRADED)
