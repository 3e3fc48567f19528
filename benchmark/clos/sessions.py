"""`show bgp vrf all neighbors json`, and the configuration behind it."""

from collections import Counter
from random import Random
from typing import Any

from benchmark.clos.fabric import LEAF, TENANT, TENANT_VNI, Cable, Fabric, Path, Switch
from benchmark.clos.printing import age, indented

VERSION = "8.4.4"

_FAMILIES = ("ipv4Unicast", "l2VpnEvpn")
_BOTH = "advertisedAndReceived"
_TIMERS = {
    "bgpTimerConfiguredHoldTimeMsecs": 9000,
    "bgpTimerConfiguredKeepAliveIntervalMsecs": 3000,
    "bgpTimerHoldTimeMsecs": 9000,
    "bgpTimerKeepAliveIntervalMsecs": 3000,
    "extendedOptionalParametersLength": False,
    "bgpTimerConfiguredConditionalAdvertisementsSec": 60,
    "minBtwnAdvertisementRunsTimerMsecs": 0,
    "connectRetryTimer": 10,
}


def neighbors(fabric: Fabric, holder: Switch, paths: dict[Switch, list[Path]], chance: Random) -> str:
    accepted: dict[str, Counter[Cable]] = {family: Counter() for family in _FAMILIES}
    sent = {"ipv4Unicast": len(paths) + 1, "l2VpnEvpn": _originated(holder)}
    for origin, held in paths.items():
        sent["l2VpnEvpn"] += (routes := _originated(origin))
        for cable, _ in held:
            accepted["ipv4Unicast"][cable] += 1
            accepted["l2VpnEvpn"][cable] += routes
    default: dict[str, Any] = {"vrfId": 0, "vrfName": "default"}
    for cable in holder.cabled:
        default[cable.near.name] = shown = _neighbor(fabric, cable, chance)
        for family, counters in shown["addressFamilyInfo"].items():
            counters["acceptedPrefixCounter"] = accepted[family][cable]
            if fabric.is_on(cable.far.switch):
                counters |= {"updateGroupId": 1, "subGroupId": 1, "packetQueueLength": 0}
                counters["sentPrefixCounter"] = sent[family]
    tenant = {TENANT: {"vrfId": 1, "vrfName": TENANT}} if holder.tier == LEAF else {}
    return f"{indented({'default': default, **tenant})}\n"


def _originated(switch: Switch) -> int:
    return len(switch.prefixes) + len(switch.hosts) + 2 * sum(map(len, switch.hosts.values()))


def _neighbor(fabric: Fabric, cable: Cable, chance: Random) -> dict[str, Any]:
    near, far = cable.near.switch, cable.far.switch
    up = fabric.is_on(far)
    seconds = fabric.now - max(fabric.routing_since(near), fabric.routing_since(far)) - 2
    counts = {"opens": 1, "notifications": 0, "updates": seconds // 97, "keepalives": seconds // 3, "routeRefresh": 0}
    counts |= {"capability": 0, "total": sum(counts.values())}
    ended = dict.fromkeys(_FAMILIES, True) if up else {}
    overlay = {"unchangedNextHopPropogatedToNbr": True, **({"advertiseAllVnis": True} if near.tier == LEAF else {})}
    family = {"peerGroupMember": "fabric", "commAttriSentToNbr": "extendedAndStandard"}
    return {
        "bgpNeighborAddr": cable.far.link_local if up else "none",
        "remoteAs": far.asn,
        "localAs": near.asn,
        "nbrExternalLink": True,
        "localRole": "undefined",
        "remoteRole": "undefined",
        "hostname": far.name,
        "peerGroup": "fabric",
        "bgpVersion": 4,
        "remoteRouterId": far.loopback,
        "localRouterId": near.loopback,
        "bgpState": "Established" if up else "Idle",
        **(_established(fabric, cable, seconds, chance) if up else {}),
        "bgpTimerLastRead": chance.randrange(3) * 1000,
        "bgpTimerLastWrite": chance.randrange(3) * 1000,
        "bgpInUpdateElapsedTimeMsecs": chance.randrange(600) * 1000,
        **_TIMERS,
        "gracefulRestartInfo": {
            "endOfRibSend": ended,
            "endOfRibRecv": ended,
            "localGrMode": "Helper*",
            "remoteGrMode": "Helper" if up else "NotApplicable",
            "rBit": up,
            "nBit": up,
            "timers": {"configuredRestartTimer": 120, "receivedRestartTimer": 120},
        },
        "messageStats": {"depthInq": 0, "depthOutq": 0}
        | {f"{kind}{way}": count for kind, count in counts.items() for way in ("Sent", "Recv")},
        "addressFamilyInfo": {"ipv4Unicast": family, "l2VpnEvpn": family | overlay},
        "connectionsEstablished": 1 + fabric.has_restarted(far),
        "connectionsDropped": int(fabric.has_restarted(far) or not up),
        "lastResetTimerMsecs": seconds * 1000,
        "lastResetDueTo": "Waiting for peer OPEN",
        "lastResetCode": 32,
        "externalBgpNbrMaxHopsAway": 1,
        "hostLocal": cable.near.link_local,
        "portLocal": 32768 + (fabric.now - seconds) % 28000,
        "hostForeign": cable.far.link_local,
        "portForeign": 179,
        "nexthop": near.loopback,
        "nexthopGlobal": cable.near.link_local,
        "nexthopLocal": cable.near.link_local,
        "bgpConnection": "sharedNetwork",
        "readThread": "on" if up else "off",
        "writeThread": "on" if up else "off",
    }


def _established(fabric: Fabric, cable: Cable, seconds: int, chance: Random) -> dict[str, Any]:
    names = {"advHostName": cable.near.switch.name, "rcvHostName": cable.far.switch.name}
    return {
        "bgpTimerUpMsec": seconds * 1000,
        "bgpTimerUpString": age(seconds),
        # FRR works the epoch out from two clocks, so it wobbles by a second.
        "bgpTimerUpEstablishedEpoch": fabric.now - seconds + chance.randrange(2),
        "estimatedRttInMsecs": chance.randrange(1, 9),
        "neighborCapabilities": {
            **dict.fromkeys(("4byteAs", "extendedMessage", "extendedNexthop", "enhancedRouteRefresh"), _BOTH),
            "addPath": {family: {"rxAdvertisedAndReceived": True} for family in _FAMILIES},
            "longLivedGracefulRestart": _BOTH,
            "routeRefresh": "advertisedAndReceivedOldNew",
            "multiprotocolExtensions": {family: {_BOTH: True} for family in _FAMILIES},
            "hostName": names | {"advDomainName": "n/a", "rcvDomainName": "n/a"},
            "gracefulRestart": _BOTH,
            "gracefulRestartRemoteTimerMsecs": 120000,
            "addressFamiliesByPeer": "none",
        },
    }


def running_config(switch: Switch) -> str:
    is_leaf = switch.tier == LEAF
    peers = [cable.near.name for cable in switch.cabled]
    lines = ["Building configuration...", "", "Current configuration:", "!", f"frr version {VERSION}"]
    lines += ["frr defaults datacenter", f"hostname {switch.name}", "service integrated-vtysh-config", "!"]
    if is_leaf:
        lines += [f"vrf {TENANT}", f" vni {TENANT_VNI}", f" netns /run/netns/{TENANT}", "exit-vrf", "!"]
    settings = ["bgp bestpath as-path multipath-relax", "neighbor fabric peer-group"]
    settings += [
        "neighbor fabric remote-as external",
        *(f"neighbor {peer} interface peer-group fabric" for peer in peers),
    ]
    evpn = [f"neighbor {peer} activate" for peer in peers] + (["advertise-all-vni"] if is_leaf else [])
    lines += _instance(switch, "", settings, [f"network {switch.loopback}/32"], evpn)
    if is_leaf:
        lines += _instance(switch, f" vrf {TENANT}", [], ["redistribute kernel"], ["advertise ipv4 unicast"])
    return "\n".join([*lines, "end", ""])


def _instance(switch: Switch, vrf: str, settings: list[str], ipv4: list[str], evpn: list[str]) -> list[str]:
    lines = [f"router bgp {switch.asn}{vrf}", f" bgp router-id {switch.loopback}", *(f" {line}" for line in settings)]
    for family, members in (("ipv4 unicast", ipv4), ("l2vpn evpn", evpn)):
        lines += [" !", f" address-family {family}", *(f"  {line}" for line in members), " exit-address-family"]
    return [*lines, "exit", "!"]
