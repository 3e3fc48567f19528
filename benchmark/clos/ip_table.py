"""`show ip route vrf all json` and its IPv6 twin: a document for each VRF."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from benchmark.clos.fabric import TENANT, TENANT_BRIDGE, Cable, Fabric, Path, Switch
from benchmark.clos.ports import TENANT_BRIDGE_INDEX, bridges, port_index
from benchmark.clos.printing import age, braced, indented, member

_DISTANCES = {"connected": 0, "kernel": 0, "bgp": 20}
_BLACKHOLE = {"flags": 3, "fib": True, "unreachable": True, "blackhole": True, "active": True}


def ipv4_routes(fabric: Fabric, holder: Switch, paths: dict[Switch, list[Path]]) -> str:
    tables = [list(_underlay(fabric, holder, paths)), list(_tenant(fabric, holder)) if holder.prefixes else []]
    return "".join(f"{braced(table)}\n" for table in tables if table)


def ipv6_routes(fabric: Fabric, holder: Switch) -> str:
    """An unnumbered fabric has only the link-local network, once for each port."""
    since = age(fabric.now - fabric.routing_since(holder))
    entries = [
        _entry(
            "fe80::/64", 64, "connected", "default", 10 + port.number, since, [_attached(port.name, port_index(port))]
        )
        for port in holder.ports
        if port.far is None or fabric.is_on(port.far.switch)
    ]
    return f"{indented({'fe80::/64': entries})}\n"


def _underlay(fabric: Fabric, holder: Switch, paths: dict[Switch, list[Path]]) -> Iterator[str]:
    started = fabric.routing_since(holder)
    templates: dict[tuple[Cable, ...], str] = {}
    for origin in fabric.switches:
        if origin is holder:
            yield _connected(f"{holder.loopback}/32", "lo", 1, fabric.now - started)
        elif origin in paths:
            cables = tuple(path.cable for path in paths[origin])
            if cables not in templates:
                hops = list(map(_over, cables))
                templates[cables] = _template(32, "bgp", "default", 100 + holder.number % 50 + len(templates), hops)
            since = max(started, fabric.routing_since(origin), *(fabric.routing_since(far.switch) for _, far in cables))
            yield templates[cables].replace("AGE", age(fabric.now - since)).replace("NETWORK", origin.loopback)
    for bridge in bridges(holder):
        yield _connected(f"{bridge.network}/13", bridge.name, bridge.ifindex, fabric.now - started)
    yield _connected("198.18.0.0/16", "eth0", 2, fabric.now - started)


def _tenant(fabric: Fabric, holder: Switch) -> Iterator[str]:
    started = fabric.routing_since(holder)
    for leaf in fabric.leaves:
        template = _own_prefix() if leaf is holder else _through_vtep().replace("VTEP", leaf.loopback)
        group = 300 + (leaf.number * 31 + holder.number * 17) % 4000
        since = max(started, fabric.routing_since(leaf))
        around = template.replace("AGE", age(fabric.now - since)).replace('"GROUP"', str(group)).split("NETWORK")
        yield from (prefix.join(around) for prefix in leaf.prefixes)


@cache
def _own_prefix() -> str:
    return _template(24, "kernel", TENANT, "GROUP", [_BLACKHOLE])


@cache
def _through_vtep() -> str:
    hop = {"flags": 267, "fib": True, "ip": "VTEP", "afi": "ipv4", "interfaceIndex": TENANT_BRIDGE_INDEX}
    hop |= {"interfaceName": TENANT_BRIDGE, "active": True, "onLink": True, "weight": 1}
    return _template(24, "bgp", TENANT, "GROUP", [hop])


def _connected(prefix: str, interface: str, index: int, seconds: int) -> str:
    length, hops = int(prefix.partition("/")[2]), [_attached(interface, index)]
    return member(prefix, [_entry(prefix, length, "connected", "default", 10 + index, age(seconds), hops)])


def _attached(interface: str, index: int) -> dict[str, Any]:
    hop = {"flags": 3, "fib": True, "directlyConnected": True}
    return hop | {"interfaceIndex": index, "interfaceName": interface, "active": True}


def _over(cable: Cable) -> dict[str, Any]:
    hop = {"flags": 3, "fib": True, "ip": cable.far.link_local, "afi": "ipv6", "interfaceIndex": port_index(cable.near)}
    return hop | {"interfaceName": cable.near.name, "active": True, "weight": 1}


def _template(length: int, protocol: str, vrf: str, group: int | str, hops: list[dict[str, Any]]) -> str:
    prefix = f"NETWORK/{length}"
    return member(prefix, [_entry(prefix, length, protocol, vrf, group, "AGE", hops)])


def _entry(
    prefix: str, length: int, protocol: str, vrf: str, group: int | str, since: str, hops: list[dict[str, Any]]
) -> dict[str, Any]:
    return {
        "prefix": prefix,
        "prefixLen": length,
        "protocol": protocol,
        "vrfId": int(vrf == TENANT),
        "vrfName": vrf,
        "selected": True,
        "destSelected": True,
        "distance": _DISTANCES[protocol],
        "metric": 0,
        "installed": True,
        "table": 254,
        "internalStatus": 16,
        "internalFlags": 8,
        "internalNextHopNum": len(hops),
        "internalNextHopActiveNum": len(hops),
        "nexthopGroupId": group,
        "installedNexthopGroupId": group,
        "uptime": since,
        "nexthops": hops,
    }
