"""For `snapval ready`: what taking devices out would do to the fabric as it is now."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from snapval.explain import Batch, Check, Observation
from snapval.fabric import Fabric, Service, Subject, service, subjects
from snapval.fabric.pairs import originated, partners
from snapval.fabric.service import WORKING
from snapval.fabric.tiers import is_point_to_point, tiers
from snapval.fabric.wiring import network_of
from snapval.result import Evidence, FindingClass, Severity
from snapval.state import BGP, MLAG
from snapval.state.evpn import HOST_ROUTE, PREFIX_ROUTE
from snapval.state.routing import DEFAULT_VRF, EVPN, IPV4, IPV6
from snapval.words import listing

Joined = Callable[[str, str], bool]

_HOSTS = Batch("{what} {is} on {devices} alone, and will be down", "host")
_PREFIXES = Batch("{what} {is} on {devices} alone, and will be down", "prefix")


class Readiness(Check):
    """Taking the devices out would cut a switch off, leave a pair with no member, or not be hitless."""

    tables = (BGP,)

    def objections(self, fabric: Fabric, devices: Sequence[str], hitless: bool) -> Iterator[Observation]:
        yield from _cut_off(fabric, set(devices))
        yield from _last_of_a_pair(fabric, set(devices))
        yield from _single_homed(fabric, set(devices))
        if hitless:
            yield from _not_graceful(fabric, devices)


def _cut_off(fabric: Fabric, out: set[str]) -> Iterator[Observation]:
    tier = tiers(fabric)
    # What a drained device cannot be relied on to carry is already lost. One that was not read gets the benefit of
    # the doubt here, and makes the answer "cannot tell" as a gap.
    usable = {node for node in fabric.nodes if service(fabric, node) in (*WORKING, Service.UNKNOWN)}
    leaves = [node for node in usable - out if tier[node] == 0 and fabric.in_inventory(node)]
    cabled = {(port.device, node) for node in fabric.nodes for port in fabric.ports_facing(node) if fabric.is_up(port)}
    layers: dict[str, Joined] = {
        "links": lambda a, b: (a, b) in cabled or (b, a) in cabled,
        **{family: _carries(fabric, family) for family in (IPV4, IPV6, EVPN)},
    }
    cut: dict[str, list[str]] = defaultdict(list)
    for layer, joined in layers.items():
        # A drained device still forwards as a last resort, so it counts in what is reachable now.
        now = _reach(fabric, leaves, {node for node in fabric.nodes if tier[node] > 0}, joined)
        then = _reach(fabric, leaves, {node for node in usable - out if tier[node] > 0}, joined)
        losing = [leaf for leaf in leaves if now[leaf] - then[leaf]]
        # The others only lose the way to those that are left with the fewest.
        fewest = min((len(then[leaf]) for leaf in losing), default=0)
        stranded = [leaf for leaf in losing if len(then[leaf]) == fewest]
        for node in usable - out:
            neighbors = {each for each in fabric.neighbors(node) if tier[each] >= 0 and joined(node, each)}
            if fabric.in_inventory(node) and tier[node] >= 0 and neighbors and neighbors <= out:
                stranded.append(node)
        for node in stranded:
            cut[node].append(layer)
    if cut:
        near = {each for node in cut for each in fabric.neighbors(node) if tier[each] > 0} - out
        unfit = [f"{each} is {service(fabric, each)}" for each in near - usable]
        only = "EVPN on " if all(lost == [EVPN] for lost in cut.values()) else ""
        yield Observation(
            [subjects.device(node).fact("cut off") for node in sorted(cut)],
            f"Taking out {listing(out)} would cut off {only}{listing(cut)}: {listing(unfit) or 'no other path works'}",
            Severity.OUTAGE,
            evidence=[
                Evidence(node, "reaches the fabric by", ", ".join(dict.fromkeys(lost)), None)
                for node, lost in cut.items()
            ],
        )


def _carries(fabric: Fabric, family: str) -> Joined:
    return lambda a, b: bool(fabric.carrying(a, b, family))


def _reach(fabric: Fabric, leaves: list[str], transit: set[str], joined: Joined) -> dict[str, frozenset[str]]:
    """For each leaf, the leaves that it reaches. Traffic does not go down through a third leaf and up again."""
    island: dict[str, str] = {}
    for start in sorted(transit):
        waiting = [start]
        while waiting:
            if (node := waiting.pop()) not in island:
                island[node] = start
                waiting += (each for each in fabric.neighbors(node) & transit if joined(node, each))
    on = {
        leaf: frozenset(island[each] for each in fabric.neighbors(leaf) & transit if joined(leaf, each))
        for leaf in leaves
    }
    # A leaf may still get out over the link to its MLAG peer.
    on = {
        leaf: on[leaf].union(
            *(on[each] | {min(leaf, each)} for each in fabric.neighbors(leaf) if each in on and joined(leaf, each))
        )
        for leaf in leaves
    }
    shared = {islands: frozenset(leaf for leaf in leaves if islands & on[leaf]) for islands in set(on.values())}
    return {leaf: shared[on[leaf]] or frozenset([leaf]) for leaf in leaves}


def _last_of_a_pair(fabric: Fabric, out: set[str]) -> Iterator[Observation]:
    mlag = dict(fabric.snapshot.all_rows(MLAG))

    def unfit(partner: str) -> str | None:
        if partner in out:
            return f"{partner} would go too"
        if partner in mlag and mlag[partner].starting:
            return f"{partner} is still in its init-delay"
        state = service(fabric, partner)
        return None if state in (*WORKING, Service.UNKNOWN) else f"{partner} is {state}"

    told: set[str] = set()
    for device in sorted(out):
        reasons = [unfit(partner) for partner in sorted(partners(fabric)[device])]
        if device in mlag and not mlag[device].peer_alive:
            reasons = [*filter(None, reasons)] or ["its MLAG peer is not alive"]
        if reasons and all(reasons) and device not in told and service(fabric, device) in WORKING:
            told |= partners(fabric)[device]
            title = f"{device} is the last working member of its pair: {listing(reasons)}"
            yield Observation([subjects.device(device).fact("last of its pair")], title, Severity.OUTAGE)


def _single_homed(fabric: Fabric, out: set[str]) -> Iterator[Observation]:
    homes: dict[tuple[Batch, str, str], set[str]] = defaultdict(set)
    for device in fabric.snapshot.devices:
        if device in out or service(fabric, device) is Service.SERVING:
            for served in _served_by(fabric, device):
                homes[served].add(device)
    for (batch, item, vrf), devices in homes.items():
        if devices <= out:
            yield Observation(
                [Subject(batch.noun, device, item, vrf).fact("will be down") for device in sorted(devices)],
                batch,
                Severity.OUTAGE,
                unexplained=FindingClass.INTENDED,
                items=[item],
                hosts=[item] if batch is _HOSTS else [],
                prefixes=[item] if batch is _PREFIXES else [],
                vrfs=[vrf] if vrf else [],
                evidence=[Evidence(item, "only on", listing(devices), None)],
            )


def _served_by(fabric: Fabric, device: str) -> Iterator[tuple[Batch, str, str]]:
    for route in originated(fabric, device):
        if route.type in (HOST_ROUTE, PREFIX_ROUTE):
            vrf = min((vni.vrf or "" for vni in fabric.tenant(route.targets)), default="")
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
        if lacking := [end for end in ends if not fabric.sessions[end].graceful_restart]:
            peers = listing(map(fabric.neighbor, lacking))
            title = f"A restart of {device} would not be hitless: graceful restart is not negotiated with {peers}"
            yield Observation([end.fact("not graceful") for end in lacking], title, Severity.DEGRADED)
