"""`show bgp l2vpn evpn route json`, which FRR prints on one line."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from benchmark.clos.fabric import TENANT_VNI, Fabric, Path, Switch

_BATCH = 64
"""Routes that arrived together, and so have their paths in the same order and the same one best."""


class _Route(NamedTuple):
    opening: str
    fields: str
    """Those that each of its paths repeats."""


class _Distinguisher(NamedTuple):
    leaf: Switch
    rd: str
    origin: str
    sent_communities: str
    own_communities: str
    batches: list[list[_Route]]


class EvpnTable:
    """What all switches have in common is worded once."""

    def __init__(self, fabric: Fabric) -> None:
        self._distinguishers = [each for leaf in fabric.leaves for each in _distinguishers(leaf)]

    def of(self, holder: Switch, paths: dict[Switch, list[Path]], chance: Random) -> str:
        members = []
        route_count = path_count = 0
        for each in self._distinguishers:
            if each.leaf is holder:
                endings = [_ending(each, 32768, "(unspec)", "", each.own_communities, holder)]
            else:
                endings = [_received(each, path) for path in paths.get(each.leaf, ())]
            if endings:
                routes: list[str] = []
                for batch in each.batches:
                    around = _around_fields(endings, chance)
                    routes += [opening + fields.join(around) for opening, fields in batch]
                members.append(f'"{each.rd}":{{"rd":"{each.rd}",{",".join(routes)}}},')
                route_count += len(routes)
                path_count += len(routes) * len(endings)
        return f'{{{"".join(members)}"numPrefix":{route_count},"numPaths":{path_count}}}\n'


def _received(each: _Distinguisher, path: Path) -> str:
    peer = path.cable.far
    return _ending(each, 0, peer.link_local, f"{path.transit}{each.leaf.asn}", each.sent_communities, peer.switch)


def _ending(each: _Distinguisher, weight: int, peer: str, as_path: str, communities: str, sender: Switch) -> str:
    metric = '"metric":0,' if each.origin == "incomplete" and " " not in as_path else ""
    return (
        f'{metric}"weight":{weight},"peerId":"{peer}","path":"{as_path}","origin":"{each.origin}",'
        f'"extendedCommunity":{{"string":"{communities}"}},'
        f'"nexthops":[{{"ip":"{each.leaf.loopback}","hostname":"{sender.name}","afi":"ipv4","used":true}}]}}]'
    )


def _around_fields(endings: list[str], chance: Random) -> list[str]:
    """A route's paths, cut wherever its own fields go."""
    count, luck = len(endings), chance.getrandbits(16)
    reason = "First path received" if count == 1 else "Older Path" if luck & 256 else "Router ID"
    around = [""]
    for place in range(count):
        best = f'"bestpath":true,"selectionReason":"{reason}",' if place == (luck >> 9) % count else ""
        around[-1] += f'{"," if place else ""}[{{"valid":true,{best}"pathFrom":"external",'
        around.append(endings[(place + luck) % count])
    around[-1] += "]}"
    return around


def _distinguishers(leaf: Switch) -> Iterator[_Distinguisher]:
    for vni, hosts in leaf.hosts.items():
        routes = []
        for mac, ip, _ in hosts:
            key, fields = f"[2]:[0]:[48]:[{mac}]", f'"routeType":2,"ethTag":0,"macLen":48,"mac":"{mac}",'
            routes += [_route(key, fields), _route(f"{key}:[32]:[{ip}]", f'{fields}"ipLen":32,"ip":"{ip}",')]
        yield _distinguisher(leaf, vni, "IGP", "", [*routes, _addressed(3, leaf.loopback, 32)])
    prefixes = [_addressed(5, prefix, 24) for prefix in leaf.prefixes]
    yield _distinguisher(leaf, TENANT_VNI, "incomplete", f" Rmac:{leaf.router_mac}", prefixes)


def _distinguisher(leaf: Switch, vni: int, origin: str, router_mac: str, routes: list[_Route]) -> _Distinguisher:
    target = route_target(leaf, vni)
    batches = [routes[start : start + _BATCH] for start in range(0, len(routes), _BATCH)]
    sent, own = f"RT:{target} ET:8{router_mac}", f"ET:8 RT:{target}{router_mac}"
    return _Distinguisher(leaf, leaf.distinguisher(vni), origin, sent, own, batches)


def route_target(leaf: Switch, vni: int) -> str:
    """An automatic one has room for only the low half of a four-byte AS."""
    return f"{leaf.asn & 0xFFFF}:{vni}"


def _addressed(kind: int, ip: str, length: int) -> _Route:
    return _route(f"[{kind}]:[0]:[{length}]:[{ip}]", f'"routeType":{kind},"ethTag":0,"ipLen":{length},"ip":"{ip}",')


def _route(key: str, fields: str) -> _Route:
    return _Route(f'"{key}":{{"prefix":"{key}","prefixLen":352,"paths":[', fields)
