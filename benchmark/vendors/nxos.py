"""What an NX-OS switch answers: `json native` on one line, and the EVPN table as text, listed and in detail."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import Any

import msgspec

from benchmark.clos.fabric import Path, Port
from benchmark.vendors.view import Announcement, View, address, as_path, dotted, link, vlan_of

IP_TABLE = "show ip route vrf all | json native"
EVPN_TEXTS = ("show bgp l2vpn evpn", "show bgp l2vpn evpn detail")

_TITLE = "BGP routing table information for VRF default, address family L2VPN EVPN\n"
_COLUMNS = "   Network            Next Hop            Metric     LocPrf     Weight Path\n"

Entry = dict[str, Any]


def outputs(view: View) -> dict[str, str]:
    switch, config = view.switch, _config(view)
    days, hours, minutes, seconds = _units(view.uptime)
    up = {"state": "up", "admin_state": "up", "eth_mtu": "9216"}
    addresses = {"loopback0": (switch.loopback, 32)} | {_name(near): (address(near), 31) for near, _ in switch.cabled}
    svis = [
        {"interface": f"Vlan{tenant.vlan}", "svi_admin_state": "up", "svi_line_proto": "up", "svi_mtu": "9216"}
        for tenant in view.tenants
    ]
    routed = [
        {"intf-name": port, "vrf-name-out": "default", "prefix": ip, "masklen": length}
        for port, (ip, length) in addresses.items()
    ]
    routed += [{"intf-name": f"Vlan{tenant.vlan}", "vrf-name-out": tenant.name} for tenant in view.tenants]
    ports = [{"interface": name, **up} for name in (*map(_name, switch.ports), "loopback0")]
    documents = {
        "show version | json native": {
            "nxos_ver_str": "10.3(5)",
            "host_name": switch.name,
            "proc_board_id": switch.name.upper(),
            "chassis_id": "Nexus9000 C9336C-FX2 Chassis",
            **{"kern_uptm_days": days, "kern_uptm_hrs": hours, "kern_uptm_mins": minutes, "kern_uptm_secs": seconds},
        },
        "show interface | json": _table("interface", [*ports, *svis]),
        "show ip interface vrf all | json native": _table("intf", routed),
        **_sessions(view),
        **(_tunnels(view) if view.tenants else {}),
        IP_TABLE: _ip_routes(view),
    }
    heard = [
        f"Chassis id: {dotted(far.switch.router_mac)}\nPort id: {_name(far)}\nLocal Port id: {_name(near)}\n"
        f"System Name: {far.switch.name}\n"
        for near, far in switch.cabled
    ]
    return {
        "show clock": time.strftime("%H:%M:%S.000 UTC %a %b %d %Y\n", time.gmtime(view.fabric.now)),
        "show system mode": "System Mode: Normal\n",
        "show running-config": config,
        "show startup-config": config,
        "show lldp neighbors detail": "\n".join([*heard, f"Total entries displayed: {len(heard)}\n"]),
        "show ipv6 route vrf all | json native": "",
        **dict(zip(EVPN_TEXTS, _evpn_texts(view) if view.has_evpn else ("", ""), strict=True)),
        **{command: f"{msgspec.json.encode(each).decode()}\n" for command, each in documents.items()},
    }


def _table(name: str, rows: Iterable[Entry]) -> Entry:
    return {f"TABLE_{name}": {f"ROW_{name}": list(rows)}}


def _name(port: Port) -> str:
    return f"Ethernet1/{port.number}"


def _units(seconds: int) -> tuple[int, int, int, int]:
    return seconds // 86400, seconds // 3600 % 24, seconds // 60 % 60, seconds % 60


@lru_cache(maxsize=8192)
def _age(seconds: int) -> str:
    return "P{}DT{}H{}M{}S".format(*_units(seconds))


def _config(view: View) -> str:
    lines = [f"hostname {view.switch.name}", "feature bgp", "feature lldp"]
    if view.tenants:
        lines += ["feature nv overlay", "interface nve1", *(f"  member vni {vni}" for vni in view.bridged)]
        lines += [f"  member vni {tenant.vni} associate-vrf" for tenant in view.tenants]
    for near, far in view.switch.cabled:
        lines += [f"interface {_name(near)}", f"  description {far.switch.name}", f"  ip address {address(near)}/31"]
    lines += ["line vty", f"router bgp {view.switch.asn}"]
    for _, far in view.switch.cabled:
        lines += [f"  neighbor {address(far)}", f"    remote-as {far.switch.asn}"]
    return "\n".join([*lines, ""])


def _sessions(view: View) -> dict[str, Entry]:
    families, cables = ["IPv4 Unicast", *["L2VPN EVPN"] * view.has_evpn], view.switch.cabled
    agreed = _table("saf", ({"af-name": name, "af-advertised": "true", "af-recvd": "true"} for name in families))
    counts = _table("persaf", ({"per-af-name": name, "pfxrecvd": "1", "pfxsent": "1"} for name in families))
    neighbors = [
        {
            "neighbor": address(cable.far),
            "vrf": "default",
            "remoteas": str(cable.far.switch.asn),
            "remote-id": cable.far.switch.loopback,
            "state": "Established",
            "elapsedtime": _age(view.session_age(cable)),
            "holdtime": "180",
            "connsestablished": "1",
            "localaddr": address(cable.near),
            **_table("af", [agreed]),
            **_table("peraf", [counts]),
        }
        for cable in cables
    ]
    peers = [
        {"neighborid": address(far), "neighboras": str(far.switch.asn), "state": "Established"} for _, far in cables
    ]
    by_family = _table("af", [_table("saf", ({"af-name": name, **_table("neighbor", peers)} for name in families))])
    process = {"vrf-name-out": "default", "vrf-router-id": view.switch.loopback, "vrf-local-as": str(view.switch.asn)}
    return {
        "show bgp all neighbors vrf all | json native": _table("neighbor", neighbors),
        "show bgp all summary vrf all | json native": _table("vrf", [process | by_family]),
    }


def _tunnels(view: View) -> dict[str, Entry]:
    up = {"if-name": "nve1", "vni-state": "Up"}
    vnis = [up | {"vni": vni, "mcast": "UnicastBGP", "type": f"L2 [{vlan_of(vni)}]"} for vni in view.bridged]
    vnis += [up | {"vni": t.vni, "mcast": "n/a", "type": f"L3 [{t.name}]", "vlan-bd": t.vlan} for t in view.tenants]
    shared = ",".join(str(each["vni"]) for each in vnis)
    peers = (
        {"peer-ip": leaf.loopback, "peer-state": "Up", "cp-vni": shared, "router-mac": dotted(leaf.router_mac)}
        for leaf in view.other_vteps
    )
    macs = (
        {
            "disp_mac_addr": dotted(host.mac),
            "disp_type": "dynamic",
            "disp_vlan": str(vlan_of(said.vni)),
            "disp_is_static": "disabled",
            "disp_age": "0",
            "disp_is_secure": "disabled",
            "disp_is_ntfy": "disabled",
            "disp_port": f"nve1({said.origin.loopback})" if paths else host.port.replace("swp", "Ethernet1/"),
        }
        for said, paths in view.overlay()
        for host in said.hosts
    )
    return {
        "show nve vni all detail | json native": _table("nve_vni", vnis),
        "show nve interface nve 1 | json native": _table("nve_if", [{"primary-ip": view.switch.loopback}]),
        "show nve peers detail | json native": _table("nve_peers", peers),
        "show mac address-table | json native": _table("mac_address", macs),
    }


def _routes(view: View, prefixes: list[str], paths: list[Path], hops: list[Entry]) -> Iterator[Entry]:
    hops = hops or [{"ifname": "Null0", "pref": 1, "metric": 0, "clientname": "static"}]
    for prefix, ages in zip(prefixes, view.ages(paths, len(prefixes)), strict=True):
        listed = (hop | {"uptime": _age(age), "ubest": "true"} for hop, age in zip(hops, ages, strict=True))
        yield {"ipprefix": prefix, "ucast-nhops": len(hops), "mcast-nhops": 0, "attached": "false"} | _table(
            "path", listed
        )


def _ip_routes(view: View) -> Entry:
    tables: dict[str, list[Entry]] = defaultdict(list)
    own = [(f"{view.switch.loopback}/32", view.switch.loopback, "Lo0")]
    own += [(link(cable), address(cable.near), f"Eth1/{cable.near.number}") for cable in view.switch.cabled]
    for prefix, ip, port in own:
        direct = {"ipnexthop": ip, "ifname": port, "pref": 0, "metric": 0, "clientname": "direct"}
        tables["default"] += _routes(view, [prefix], [], [direct])
    bgp = {"pref": 20, "metric": 0, "clientname": f"bgp-{view.switch.asn}", "type": "external"}
    for _, paths, prefixes in view.underlay():
        hops = [{"ipnexthop": address(far), **bgp, "tag": far.switch.asn} for (_, far), _ in paths]
        tables["default"] += _routes(view, prefixes, paths, hops)
    for said, paths in view.overlay():
        if said.tenant and view.tenants:
            hop = {"ipnexthop": said.origin.loopback, "nexthop-vrf-name": "default", **bgp}
            hops = [hop | {"segid": said.vni, "tunnelid": hex(said.origin.number), "encap": "VXLAN"}] if paths else []
            tables[said.tenant.name] += _routes(view, [f"{prefix}/24" for prefix in said.prefixes], paths[:1], hops)
    families = {vrf: _table("addrf", [{"addrf": "ipv4", **_table("prefix", routes)}]) for vrf, routes in tables.items()}
    return _table("vrf", ({"vrf-name-out": vrf, **family} for vrf, family in families.items()))


def _evpn_texts(view: View) -> tuple[str, str]:
    """A leaf lists each learned route again under its own RD for that VNI."""
    by_heading: dict[str, list[tuple[Announcement, list[Path], bool]]] = defaultdict(list)
    for said, paths in view.overlay():
        if paths:
            by_heading[said.rd].append((said, paths, False))
        if view.tenants:
            heading = f"{view.switch.loopback}:{said.vni}    (L{3 if said.tenant else 2}VNI {said.vni})"
            by_heading[heading].append((said, paths[:1], bool(paths)))
    listing = [_TITLE, f"BGP table version is 9, Local Router ID is {view.switch.loopback}\n\n", _COLUMNS]
    detail, versions = [_TITLE], count(view.chance.randrange(1000))
    for heading, parts in by_heading.items():
        listing.append(f"Route Distinguisher: {heading}\n")
        detail.append(listing[-1])
        for said, paths, is_copy in parts:
            listed, detailed = _listed(said, paths), _detailed(view, said, paths, is_copy=is_copy)
            for key in _keys(said):
                listing.append(listed.replace("KEY", key))
                detail.append(f"BGP routing table entry for {key}, version {next(versions)}\n")
                detail.append(detailed.replace("KEY", key))
        listing.append("\n")
    return "".join(listing), "".join(detail)


def _keys(said: Announcement) -> Iterator[str]:
    for host in said.hosts:
        yield f"[2]:[0]:[0]:[48]:[{dotted(host.mac)}]:[0]:[0.0.0.0]/216"
    for host in said.hosts:
        yield f"[2]:[0]:[0]:[48]:[{dotted(host.mac)}]:[32]:[{host.ip}]/248"
    if not said.tenant:
        yield f"[3]:[0]:[32]:[{said.origin.loopback}]/88"
    yield from (f"[5]:[0]:[0]:[24]:[{prefix}]/224" for prefix in said.prefixes)


def _listed(said: Announcement, paths: list[Path]) -> str:
    rows = [f"{said.origin.loopback:44}0 {as_path(path, said.origin)} i\n" for path in paths]
    first, *others = rows or [f"{said.origin.loopback:34}100      32768 i\n"]
    return f"*>{'e' if paths else 'l'}KEY\n{'':22}{first}" + "".join(f"{'* e':22}{row}" for row in others)


def _detailed(view: View, said: Announcement, paths: list[Path], *, is_copy: bool) -> str:
    installed = "is in l2rib/evpn" if is_copy and not said.tenant else "is not in l2rib/evpn"
    text = f"Paths: ({len(paths) or 1} available, best #1)\n"
    text += f"Flags: (0x000202) (high32 00000000) on xmit-list, {installed}, is not in HW\n\n  Advertised path-id 1\n"
    router_mac = f" Router MAC:{dotted(said.origin.router_mac)}" if said.tenant else ""
    for place, path in enumerate(paths or [None]):
        choice = "not best reason: newer EBGP path" if place else "is best path"
        text += f"  Path type: {'external' if path else 'local'}, path is valid, {choice}, no labeled nexthop\n"
        if is_copy:
            text += f"             Imported from {said.rd}:KEY\n"
        elif path and view.tenants and not place:
            text += "             Imported to 1 destination(s)\n"
        came = (
            f"{as_path(path, said.origin)} , path sourced external to AS" if path else "NONE, path locally originated"
        )
        peer = f"{address(path.cable.far)} ({path.cable.far.switch.loopback})" if path else "0.0.0.0 (0.0.0.0)"
        text += f"""  AS-Path: {came}
    {said.origin.loopback} (metric 0) from {peer}
      Origin IGP, MED not set, localpref 100, weight {0 if path else 32768}
      Received label {said.vni}
      Extcommunity: RT:1:{said.vni} ENCAP:8{router_mac}

"""
    return f"{text}  Path-id 1 not advertised to any peer\n"
