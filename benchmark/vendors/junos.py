"""What a Junos switch answers to `| display json`, which wraps each value in a list and an object."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from benchmark.clos.fabric import Cable, Path, Port
from benchmark.vendors.view import Announcement, View, address, as_path, link, vlan_of

IP_TABLE = "show route | display json"

_INSTANCE = "default-switch"
_ROUTE_DEPTH = 3

Element = dict[str, Any]


class _Printed(NamedTuple):
    text: str


class _Age(NamedTuple):
    text: str
    seconds: object


def outputs(view: View) -> dict[str, str]:
    switch, evpn = view.switch, view.tenants
    clock = {"date-time": _Age("now", view.fabric.now)}
    booted = {"date-time": _Age("then", view.booted), "time-length": _age(view.uptime)}
    heard = [
        {
            "lldp-local-port-id": _name(near),
            "lldp-remote-system-name": far.switch.name,
            "lldp-remote-port-id": _name(far),
        }
        for near, far in switch.cabled
    ]
    said = {
        "version": {"software-information": {"host-name": switch.name, "junos-version": "23.4R2.13"}},
        "system uptime": {"system-uptime-information": {"current-time": clock, "system-booted-time": booted}},
        "interfaces extensive": {"interface-information": {"physical-interface": list(_interfaces(view))}},
        "lldp neighbors detail": {"lldp-neighbors-information": {"lldp-neighbor-information": heard}},
        "bgp neighbor": {"bgp-information": {"bgp-peer": [_peer(view, cable) for cable in switch.cabled]}},
        "evpn instance extensive": {"evpn-instance-information": {"evpn-instance": [_instance(view)] if evpn else []}},
        "evpn l3-context extensive": {"evpn-l3-context-information": {"evpn-l3-context": list(_contexts(view))}},
        "ethernet-switching table detail": {"l2ng-l2ald-rtb-macdb": {"l2ng-l2ald-mac-entry-vlan": list(_macs(view))}},
        "route": _tables(_brief_tables(view)),
        "route table bgp.evpn.0 detail": _tables(_detailed_table(view)),
    }
    texts = {f"show {command} | display json": f"{_printed(root, 0)}\n" for command, root in said.items()}
    return texts | {"show configuration": _config(view)}


def _printed(value: Any, depth: int) -> str:
    """A value is text, an age, None for a flag, or an element, whose children are each one value or a list."""
    margin = "    " * depth
    if isinstance(value, _Printed):
        return value.text
    if isinstance(value, _Age):
        members = [f'"data" : "{value.text}"', f'"attributes" : {{"junos:seconds" : "{value.seconds}"}}']
    elif not isinstance(value, dict):
        members = ['"data" : [null]' if value is None else f'"data" : "{value}"']
    else:
        members = [f'"attributes" : {{"junos:style" : "{value["style"]}"}}'] if "style" in value else []
        for name, children in value.items():
            if name != "style" and children != []:
                listed = (_printed(each, depth + 1) for each in (children if type(children) is list else [children]))
                members.append(f'"{name}" : [\n' + ", \n".join(listed) + f"\n{margin}    ]")
    return f"{margin}{{\n" + ", \n".join(f"{margin}    {each}" for each in members) + f"\n{margin}}}"


@lru_cache(maxsize=8192)
def _age(seconds: int) -> _Age:
    return _Age(f"{seconds // 86400}d {seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}", seconds)


def _name(port: Port) -> str:
    return f"et-0/0/{port.number}"


def _config(view: View) -> str:
    peers = "".join(
        f"            neighbor {address(far)} {{\n                peer-as {far.switch.asn};\n            }}\n"
        for _, far in view.switch.cabled
    )
    return f"""system {{
    host-name {view.switch.name};
}}
policy-options {{
    policy-statement ECMP {{
        then {{
            load-balance per-packet;
        }}
    }}
}}
routing-options {{
    forwarding-table {{
        export ECMP;
    }}
}}
protocols {{
    bgp {{
        group fabric {{
{peers}        }}
    }}
}}
"""


def _interfaces(view: View) -> Iterator[Element]:
    addresses = {_name(cable.near): (address(cable.near), link(cable)) for cable in view.switch.cabled}
    addresses["lo0"] = view.switch.loopback, ""
    for name in (*map(_name, view.switch.ports), "lo0"):
        unit: Element = {"name": f"{name}.0"}
        if name in addresses:
            own = dict(zip(("ifa-local", "ifa-destination"), addresses[name], strict=True))
            unit["address-family"] = {"address-family-name": "inet", "mtu": 9202, "interface-address": own}
        yield {"name": name, "admin-status": "up", "oper-status": "up", "mtu": 9216, "logical-interface": unit}


def _peer(view: View, cable: Cable) -> Element:
    return {
        "peer-address": f"{address(cable.far)}+179",
        "peer-as": cable.far.switch.asn,
        "local-address": address(cable.near),
        "local-as": view.switch.asn,
        "peer-cfg-rti": "master",
        "peer-state": "Established",
        "flap-count": 0,
        "peer-id": cable.far.switch.loopback,
        "local-id": view.switch.loopback,
        "nlri-type-session": "inet-unicast" + " evpn" * view.has_evpn,
    }


def _instance(view: View) -> Element:
    domains = [{"vlan-id": vlan_of(vni), "domain-id": vni} for vni in view.bridged]
    named = {"evpn-instance-name": _INSTANCE, "evpn-encap-type": "VXLAN", "evpn-router-id": view.switch.loopback}
    return named | {"bridge-domain-status-table": {"bridge-domain": domains}}


def _contexts(view: View) -> Iterator[Element]:
    for tenant in view.tenants:
        yield {
            "context-name": tenant.name,
            "context-vni": tenant.vni,
            "route-distinguisher": f"{view.switch.loopback}:{tenant.vni}",
            "context-router-mac": view.switch.router_mac,
            "context-source-vtep": {"vtep-address": view.switch.loopback},
        }


def _macs(view: View) -> Iterator[Element]:
    for said, paths in view.overlay() if view.tenants else ():
        for host in said.hosts:
            port = f"vtep.{32768 + said.origin.number}" if paths else host.port.replace("swp", "et-0/0/") + ".0"
            yield {
                "style": "extensive",
                "l2ng-l2-mac-address": host.mac,
                "l2ng-l2-mac-routing-instance": _INSTANCE,
                "l2ng-l2-vlan-id": vlan_of(said.vni),
                "l2ng-l2-mac-vlan-name": f"v{vlan_of(said.vni)}",
                "l2ng-l2-mac-logical-interface": port,
                "l2ng-l2-active-source": said.origin.loopback if paths else [],
                "l2ng-l2-mac-entry-flags": "in_hash,in_ifd,in_ifl,in_vlan,in_rtt,kernel,in_ifbd",
                "l2ng-l2-mac-epoch": view.chance.randrange(3),
                "l2ng-l2-mac-sequence-number": 0,
                "l2ng-l2-mac-learn-mask": "0x00000001",
            }


def _tables(by_name: dict[str, list[_Printed]]) -> Element:
    counts = ("destination-count", "total-route-count", "active-route-count")
    tables = [{"table-name": name, **dict.fromkeys(counts, len(rt)), "rt": rt} for name, rt in by_name.items()]
    return {"route-information": {"route-table": tables}}


def _routes(view: View, keys: list[str], paths: list[Path], entries: list[Element], style: str) -> Iterator[_Printed]:
    """The entries have the ages of the paths, in turn."""
    route = {"style": style, "rt-destination": "%s", "rt-entry": entries}
    template = _printed(route, _ROUTE_DEPTH)
    for key, ages in zip(keys, view.ages(paths, len(keys)), strict=True):
        yield _Printed(template % (key, *(part for age in (ages * 2)[: len(entries)] for part in _age(age))))


def _entry(protocol: str, preference: int, *, active: bool = True, **more: object) -> Element:
    marks: Element = {"active-tag": "*", "current-active": None, "last-active": None} if active else {"active-tag": {}}
    named = {name.replace("_", "-"): value for name, value in more.items()}
    return marks | {"protocol-name": protocol, "preference": preference, "age": _Age("%s", "%s"), **named}


def _hops(paths: list[Path]) -> list[Element]:
    first, *others = ({"to": address(far), "via": f"{_name(near)}.0"} for (near, far), _ in paths)
    return [{"selected-next-hop": None, **first}, *others]


def _learned(paths: list[Path], as_paths: list[str]) -> list[Element]:
    """With multipath, the active entry has the next hops of all."""
    usual: Element = {"local_preference": 100, "validation_state": "unverified"}
    return [
        _entry(
            "BGP",
            170,
            active=path is paths[0],
            learned_from=address(path.cable.far),
            as_path=f"{through} I",
            nh=_hops(paths if path is paths[0] else [path]),
            **usual,
        )
        for path, through in zip(paths, as_paths, strict=True)
    ]


def _brief_tables(view: View) -> dict[str, list[_Printed]]:
    """Every EVPN route is in bgp.evpn.0, and on a leaf again in its instance's table."""
    tables: dict[str, list[_Printed]] = defaultdict(list)
    static = [_entry("Static", 5, nh_type="Discard")]
    own = {f"{view.switch.loopback}/32": "lo0"} | {link(cable): _name(cable.near) for cable in view.switch.cabled}
    for prefix, port in own.items():
        tables["inet.0"] += _routes(view, [prefix], [], [_entry("Direct", 0, nh={"via": f"{port}.0"})], "brief")
    for origin, paths, prefixes in view.underlay():
        entries = _learned(paths, [as_path(path, origin) for path in paths]) or static
        tables["inet.0"] += _routes(view, prefixes, paths, entries, "brief")
    for said, paths in view.overlay():
        entries = _learned(paths, [as_path(path, said.origin) for path in paths]) or [_entry("EVPN", 170)]
        routes = list(_routes(view, _keys(said), paths, entries, "brief"))
        tables["bgp.evpn.0"] += routes
        if view.tenants:
            tables[f"{said.tenant.name if said.tenant else _INSTANCE}.evpn.0"] += routes
        if view.tenants and said.tenant:
            entries = [_entry("EVPN", 170, nh=_hops(paths))] if paths else static
            prefixes = [f"{prefix}/24" for prefix in said.prefixes]
            tables[f"{said.tenant.name}.inet.0"] += _routes(view, prefixes, paths, entries, "brief")
    return tables


def _keys(said: Announcement) -> list[str]:
    keys = [f"2:{said.rd}::{said.vni}::{host.mac}/304 MAC/IP" for host in said.hosts]
    keys += [f"2:{said.rd}::{said.vni}::{host.mac}::{host.ip}/304 MAC/IP" for host in said.hosts]
    keys += [] if said.tenant else [f"3:{said.rd}::{said.vni}::{said.origin.loopback}/248 IM"]
    return keys + [f"5:{said.rd}::0::{prefix}::24/248" for prefix in said.prefixes]


def _detailed_table(view: View) -> dict[str, list[_Printed]]:
    tables: dict[str, list[_Printed]] = defaultdict(list)
    for said, paths in view.overlay():
        extended = [f"target:1:{said.vni}", "encapsulation:vxlan(0x8)"]
        told: Element = {
            "route_distinguisher": said.rd,
            "nhh": {"nh-type": "Indirect", "nh-index": 0, "nh-address": hex(said.origin.number << 12)},
            "protocol_nh": {"to": said.origin.loopback, "indirect-nh": "0x2 no-forward INH Session ID: 0"},
            "communities": {
                "extended-community": extended + [f"router-mac:{said.origin.router_mac}"] * bool(said.tenant)
            },
            "route_label": said.vni,
        }
        entries = [
            _entry(
                "BGP",
                170,
                active=path is paths[0],
                gateway=address(path.cable.far),
                rt_entry_state="Active Ext" if path is paths[0] else "NotBest Ext",
                local_as=view.switch.asn,
                peer_as=path.cable.far.switch.asn,
                validation_state="unverified",
                task_name=f"BGP_{path.cable.far.switch.asn}.{address(path.cable.far)}",
                as_path=f"AS path: {as_path(path, said.origin)} I",
                bgp_rt_flag="Accepted",
                local_preference=100,
                peer_id=path.cable.far.switch.loopback,
                **told,
            )
            for path in paths
        ]
        tables["bgp.evpn.0"] += _routes(view, _keys(said), paths, entries or [_entry("EVPN", 170, **told)], "detail")
    return tables
