"""What an EOS switch answers. Its tables are in the order of a hash, so each switch shuffles its own."""

from collections.abc import Iterator
from typing import Any

import msgspec

from benchmark.clos.fabric import Path, Port
from benchmark.vendors.view import Announcement, View, address, as_path, dotted, link, vlan_of

IP_TABLE = "show ip route vrf all | json"
LARGE = (
    IP_TABLE,
    "show bgp evpn detail | json",
    "show mac address-table | json",
    "show vxlan address-table | json",
)

Document = dict[str, Any]


def outputs(view: View) -> dict[str, str]:
    switch = view.switch
    version = {"version": "4.32.1F", "modelName": "vEOS", "bootupTimestamp": view.booted, "uptime": view.uptime}
    routed = {"ipv4": {"routingState": "up", "protocolState": "up", "supported": True}}
    vrfs = ["default", *(tenant.name for tenant in view.tenants)]
    documents = {
        "show version | json": version,
        "show hostname | json": {"hostname": switch.name},
        "show interfaces | json": {"interfaces": _interfaces(view)},
        "show vrf | json": {"vrfs": {name: {"interfaces": [], "protocols": routed} for name in vrfs}},
        "show lldp neighbors detail | json": {"lldpNeighbors": {_name(a): _heard(b) for a, b in switch.cabled}},
        "show maintenance | json": {"units": {}},
        "show ip bgp neighbors vrf all | json": {"vrfs": {"default": {"peerList": list(_peers(view))}}},
        "show ipv6 bgp peers vrf all | json": {"vrfs": {}},
        "show mlag detail | json": {"state": "disabled"},
        "show mlag interfaces | json": {"interfaces": {}},
        "show ipv6 route vrf all | json": {"vrfs": {"default": {"routes": {}}}},
        **dict(zip(LARGE, (_ip_routes(view), _evpn_routes(view), *_macs(view)), strict=True)),
    }
    printed = {command: msgspec.json.format(msgspec.json.encode(each), indent=4) for command, each in documents.items()}
    texts = {"show running-config sanitized": _config(view), "show running-config diffs": ""}
    return texts | {command: f"{text.decode()}\n" for command, text in printed.items()}


def _name(port: Port) -> str:
    return f"Ethernet{port.number}"


def _config(view: View) -> str:
    lines = [f"hostname {view.switch.name}"]
    for near, far in view.switch.cabled:
        lines += [f"interface {_name(near)}", f"   description {far.switch.name}", f"   ip address {address(near)}/31"]
    lines.append(f"router bgp {view.switch.asn}")
    lines += [f"   neighbor {address(far)} remote-as {far.switch.asn}" for _, far in view.switch.cabled]
    for vni in view.bridged:
        lines += [f"   vlan {vlan_of(vni)}", f"      route-target both 1:{vni}"]
    for tenant in view.tenants:
        lines += [
            f"   vrf {tenant.name}",
            *(f"      route-target {way}port evpn 1:{tenant.vni}" for way in ("im", "ex")),
        ]
    return "\n".join([*lines, "end\n"])


def _interface(hardware: str, ip: str = "", length: int = 31, **more: object) -> Document:
    addresses = [{"primaryIp": {"address": ip, "maskLen": length}}] if ip else []
    return {"lineProtocolStatus": "up", "hardware": hardware, "mtu": 9214, "interfaceAddress": addresses, **more}


def _interfaces(view: View) -> Document:
    found = {_name(port): _interface("ethernet", address(port) if port.far else "") for port in view.switch.ports}
    found["Loopback0"] = _interface("loopback", view.switch.loopback, 32)
    if view.tenants:
        vnis: Document = {str(vlan_of(vni)): {"vni": vni} for vni in view.bridged}
        floods = dict.fromkeys(vnis, {"remoteVtepAddr": [leaf.loopback for leaf in view.other_vteps]})  # noqa: RUF024
        for tenant in view.tenants:
            vnis[str(tenant.vlan)] = {"vni": tenant.vni, "source": "evpn"}
            found[f"Vlan{tenant.vlan}"] = _interface("vlan", physicalAddress=view.switch.router_mac)
        tenants = {tenant.name: tenant.vni for tenant in view.tenants}
        found["Vxlan1"] = _interface(
            "vxlan", srcIpAddr=view.switch.loopback, vlanToVniMap=vnis, vrfToVniMap=tenants, vlanToVtepList=floods
        )
    return found


def _heard(far: Port) -> Document:
    port = {"interfaceId": f'"{_name(far)}"'}
    said = {"chassisId": far.switch.router_mac, "systemName": far.switch.name, "neighborInterfaceInfo": port}
    return {"lldpNeighborInfo": [said]}


def _peers(view: View) -> Iterator[Document]:
    families = ["ipv4Unicast", *["l2VpnEvpn"] * view.has_evpn]
    for cable in view.switch.cabled:
        yield {
            "peerAddress": address(cable.far),
            "state": "Established",
            "asn": str(cable.far.switch.asn),
            "localAsn": str(view.switch.asn),
            "routerId": cable.far.switch.loopback,
            "localRouterId": view.switch.loopback,
            "updateSource": address(cable.near),
            "establishedTime": view.session_age(cable),
            "neighborCapabilities": {"multiprotocolCaps": {n: {"advertised": True, "enabled": True} for n in families}},
        }


def _route(kind: str, vias: list[Document]) -> Document:
    return {
        "hardwareProgrammed": True,
        "routeType": kind,
        "routeLeaked": False,
        "kernelProgrammed": True,
        "routeAction": "drop" if kind == "dropRoute" else "forward",
        "directlyConnected": kind != "eBGP",
        **({"preference": 200, "metric": 0} if kind == "eBGP" else {}),
        "vias": vias,
    }


def _shuffled(view: View, table: Document) -> Document:
    return dict(view.chance.sample(list(table.items()), len(table)))


def _ip_routes(view: View) -> Document:
    connected = {f"{view.switch.loopback}/32": "Loopback0"} | {
        link(each): _name(each.near) for each in view.switch.cabled
    }
    tables = {"default": {prefix: _route("connected", [{"interface": port}]) for prefix, port in connected.items()}}
    tables |= {tenant.name: {} for tenant in view.tenants}
    for _, paths, prefixes in view.underlay():
        vias = [{"nexthopAddr": address(path.cable.far), "interface": _name(path.cable.near)} for path in paths]
        tables["default"] |= dict.fromkeys(prefixes, _route("eBGP" if paths else "dropRoute", vias))
    for said, paths in view.overlay():
        if said.tenant and view.tenants:
            via = {"vtepAddr": said.origin.loopback, "routerMac": said.origin.router_mac, "vni": said.vni}
            route = _route("eBGP", [via]) if paths else _route("dropRoute", [])
            tables[said.tenant.name] |= {f"{prefix}/24": route for prefix in said.prefixes}
    state = {"routingDisabled": False, "allRoutesProgrammedHardware": True, "allRoutesProgrammedKernel": True}
    return {"vrfs": {vrf: state | {"routes": _shuffled(view, routes)} for vrf, routes in tables.items()}}


def _evpn_routes(view: View) -> Document:
    table = {}
    for said, paths in view.overlay():
        keys = [("ip-prefix", f"{prefix}/24") for prefix in said.prefixes]
        keys += [] if said.tenant else [("imet", said.origin.loopback)]
        keys += [("mac-ip", dotted(host.mac) + ip) for host in said.hosts for ip in ("", f" {host.ip}")]
        listed = [_evpn_path(said, path, best=path is paths[0]) for path in paths] or [
            _evpn_path(said, None, best=True)
        ]
        for (kind, words), ages in zip(keys, view.ages(paths, len(keys)), strict=True):
            table[f"RD: {said.rd} {kind} {words}"] = {
                "totalPaths": len(listed),
                "routeKeyDetail": {"rd": said.rd, "nlriType": kind, "ipGenPrefix": words},
                "evpnRoutePaths": [
                    path | {"timestamp": view.fabric.now - age} for path, age in zip(listed, ages, strict=True)
                ],
            }
    heading = {"vrf": "default", "routerId": view.switch.loopback, "asn": view.switch.asn}
    return heading | {"evpnRoutes": _shuffled(view, table)}


def _evpn_path(said: Announcement, path: Path | None, *, best: bool) -> Document:
    unset = ("atomicAggregator", "localAgg", "waitForConvergence", "backup", "queued", "stale", "suppressed")
    flags = {"valid": True, "ecmpContributor": bool(path), "active": best, "ecmp": not best, "ecmpHead": best}
    communities = [f"Route-Target-AS:1:{said.vni}", "TunnelEncap:tunnelTypeVxlan"]
    return {
        "asPathEntry": {
            "asPath": f"{as_path(path, said.origin)} i" if path else "i",
            "asPathType": "External" if path else "Local",
        },
        "localPreference": 100,
        "weight": 0,
        "reasonNotBestpath": "noReason",
        "nextHop": said.origin.loopback if path else "",
        "routeType": {"origin": "Igp", **dict.fromkeys(unset, False), **flags},
        "peerEntry": {"peerAddr": address(path.cable.far), "peerRouterId": path.cable.far.switch.loopback}
        if path
        else {},
        "routeDetail": {
            "extCommunities": communities + [f"EvpnRouterMac:{said.origin.router_mac}"] * bool(said.tenant)
        },
    }


def _macs(view: View) -> tuple[Document, Document]:
    every, remote = [], []
    for said, paths in view.overlay() if view.tenants else ():
        for host, (age, *_) in zip(said.hosts, view.ages(paths, len(said.hosts)), strict=True):
            entry = {"vlanId": vlan_of(said.vni), "macAddress": host.mac, "moves": 1, "lastMove": view.fabric.now - age}
            port = "Vxlan1" if paths else host.port.replace("swp", "Ethernet")
            every.append(entry | {"entryType": "dynamic", "interface": port})
            remote += (
                [entry | {"addrType": "evpn", "interface": port, "vteps": [said.origin.loopback]}] if paths else []
            )
    return {"unicastTable": {"tableEntries": every}, "multicastTable": {"tableEntries": []}}, {"addresses": remote}
