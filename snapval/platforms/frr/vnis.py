"""VNIs, as zebra and bgpd list them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct, field

from snapval.platforms.fields import Fields
from snapval.platforms.frr.vtysh import documents, vtysh
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import Vni
from snapval.state.details import join_details
from snapval.state.evpn import originator_of


def _zebra_entries(output: bytes) -> list[Any]:
    entries: list[Any] = []
    for document in filter(bytes.strip, documents(output)):
        decoded = msgspec.json.decode(document.decode(errors="replace"), type=list[Any] | dict[str, Any])
        entries += decoded if isinstance(decoded, list) else [decoded] if "vni" in decoded else decoded.values()
    return entries


_ZEBRA_FIELDS = Fields(
    document=_zebra_entries,
    columns="vni type state vrf tenantVrf vtepIp localVtepIp vxlanInterface vxlanIntf vxlanIf sviInterface sviIntf "
    "numRemoteVteps remoteVteps vlan routerMac sysMac mcastGroup l2Vnis advertiseGatewayMacip",
    details="advertisesGateway advertiseSviMacip advertiseSviMac vniFilter bridge",
    counters="numMacs numArpNd",
    noise={"numbered at boot": "ifindex *Ifindex"},
)
_BGP_FIELDS = Fields(
    entries="*",
    columns="vni ??portRTs ??portRts advertiseAllVnis flooding vxlanFlooding rd rmac sysMAC inKernel originatorIp",
    details="sysIP mcastGroup siteOfOrigin advertiseGatewayMacip advertiseSviMacIp advertisePip allVnis rdOwner",
    noise={"repeats zebra's list": "type num*Vnis"},
)
VNIS = vtysh("show evpn vni detail json", fields=_ZEBRA_FIELDS)
BGP_VNIS = vtysh("show bgp l2vpn evpn vni json", fields=_BGP_FIELDS)


_FOR_ALL_VNIS = ("advertiseGatewayMacip", "advertiseSviMacIp")


class _Vtep(Struct):
    ip: str
    flood: str = "HER"


class _Vni(Struct, rename="camel"):
    """Several fields have a name for layer 2 and one for layer 3, or one for each era of FRR."""

    vni: int
    type: str
    state: str = "Up"
    vrf: str | None = None
    tenant_vrf: str | None = None
    vtep_ip: str | None = None
    local_vtep_ip: str | None = None
    vxlan_interface: str | None = None
    vxlan_intf: str | None = None
    vxlan_if: str | None = None
    svi_interface: str | None = None
    svi_intf: str | None = None
    num_remote_vteps: int | str | list[str] = 0
    remote_vteps: list[str | _Vtep] = []
    vlan: int = 0
    router_mac: str | None = None
    sys_mac: str | None = None
    mcast_group: str | None = None
    l2_vnis: list[int] | None = field(name="l2Vnis", default=None)


class _BgpVni(Struct):
    vni: int = 0
    rd: str | None = None
    originator_ip: str | None = field(name="originatorIp", default=None)
    rmac: str | None = None
    system_mac: str | None = field(name="sysMAC", default=None)
    in_kernel: str = field(name="inKernel", default="False")
    imported: list[str] = field(name="importRTs", default_factory=list)
    exported: list[str] = field(name="exportRTs", default_factory=list)
    # Their spelling after FRR 10.7.
    import_rts: list[str] = field(name="importRts", default_factory=list)
    export_rts: list[str] = field(name="exportRts", default_factory=list)


def parse_vnis(outputs: Outputs) -> list[Vni]:
    entries = _zebra_entries(outputs.stdout(VNIS))
    vnis = msgspec.convert(entries, list[_Vni])
    bgp = _bgp_document(outputs, expected=bool(vnis))
    # FRR puts the settings for all VNIs among the VNIs.
    common = {key: value for key, value in bgp.items() if not isinstance(value, dict)}
    in_bgp = {each.get("vni"): each for each in bgp.values() if isinstance(each, dict)}
    # zebra prints nothing when it has no VNIs, which bgpd's list tells from an answer cut short.
    if not vnis and any(each.get("inKernel") == "True" for each in in_bgp.values()):
        raise Unreadable(f"'{VNIS.text}' printed nothing, though bgpd has VNIs")
    bridged = defaultdict(set)
    for vni in vnis:
        if vni.type != "L3" and vni.vni in in_bgp and _named(vni.svi_interface):
            bridged[_named(vni.tenant_vrf, vni.vrf)].add(vni.vni)
    rds = Counter(each["rd"] for each in in_bgp.values() if each.get("type") == "L2" and each.get("rd"))
    return [
        _vni(vni, entry, in_bgp.get(vni.vni, {}), common if in_bgp else {}, bridged, rds)
        for vni, entry in zip(vnis, entries, strict=True)
    ]


def _bgp_document(outputs: Outputs, *, expected: bool) -> dict[str, Any]:
    # Not `optional`: with bgpd stopped zebra forgets its VNIs, and that must not read as an empty table.
    try:
        output = outputs.stdout(BGP_VNIS).strip()
    except Unsupported:
        outputs.do_without(BGP_VNIS)
        return {}
    if not output and expected:
        raise Unreadable(f"'{BGP_VNIS.text}' printed nothing, though zebra has VNIs")
    return msgspec.json.decode(output or b"{}", type=dict[str, Any])


def _vni(
    vni: _Vni,
    entry: dict[str, Any],
    bgp_entry: dict[str, Any],
    common: dict[str, Any],
    bridged: Mapping[str | None, set[int]],
    rds: Counter[str | None],
) -> Vni:
    bgp, vrf = msgspec.convert(bgp_entry, _BgpVni), _named(vni.tenant_vrf, vni.vrf)
    listed = vni.num_remote_vteps if isinstance(vni.num_remote_vteps, list) else vni.remote_vteps
    # bgpd has a field of the same name as this one of zebra's.
    from_zebra = {"advertisesGateway": entry.get("advertiseGatewayMacip")}
    # The number in an automatic RD is given out again at each restart.
    from_bgp = {
        "rdOwner": bgp.rd and originator_of(bgp.rd),
        "allVnis": {key: common.get(key) for key in _FOR_ALL_VNIS},
    }
    flooding_is_off = any("disabled" in str(common.get(key)).lower() for key in ("flooding", "vxlanFlooding"))
    return Vni(
        vni=vni.vni,
        type="l3" if vni.type == "L3" else "l2",
        vrf=vrf,
        state="up" if vni.state == "Up" else "down",
        vtep=_named(vni.vtep_ip, vni.local_vtep_ip),
        interface=_named(vni.vxlan_interface, vni.vxlan_intf, vni.vxlan_if),
        svi=_named(vni.svi_interface, vni.svi_intf),
        import_targets=tuple(sorted(bgp.imported or bgp.import_rts)),
        export_targets=tuple(sorted(bgp.exported or bgp.export_rts)),
        remote_vteps=tuple(sorted(vtep if isinstance(vtep, str) else vtep.ip for vtep in listed)),
        vlan=vni.vlan or None,
        advertised={"Enabled": True, "Disabled": False}.get(str(common.get("advertiseAllVnis"))),
        details=join_details(_ZEBRA_FIELDS.details(entry, from_zebra), _BGP_FIELDS.details(bgp_entry, from_bgp)),
        router_mac=_named(vni.router_mac),
        system_mac=_named(vni.sys_mac),
        problems=_problems(vni, bgp, bridged[vrf], rds) if vni.state == "Up" else None,
        flooding=None if vni.type == "L3" else _named(vni.mcast_group) or ("off" if flooding_is_off else "head-end"),
    )


def _problems(vni: _Vni, bgp: _BgpVni, in_its_vrf: set[int], rds: Counter[str | None]) -> tuple[str, ...]:
    """Where zebra and bgpd contradict each other, or themselves."""
    macs, vteps = {None, vni.router_mac, vni.sys_mac}, {None, vni.vtep_ip, vni.local_vtep_ip}
    remote = (each for each in vni.remote_vteps if isinstance(each, _Vtep))
    found = {
        # Their type-3 routes then have the same key, and one replaces the other.
        "another VNI has its route distinguisher": vni.type != "L3" and rds[bgp.rd] > 1,
        "BGP advertises another router MAC": vni.router_mac and not {_named(bgp.rmac), _named(bgp.system_mac)} <= macs,
        "BGP advertises another VTEP": _named(bgp.originator_ip) not in vteps,
        "BGP does not see it in the kernel": bgp.vni and bgp.in_kernel != "True" and _named(bgp.originator_ip),
        "it does not flood to every remote VTEP": any(each.flood not in ("HER", "PIM-SM") for each in remote),
        "it lacks a layer-2 VNI of its VRF": vni.l2_vnis is not None and not in_its_vrf <= {*vni.l2_vnis},
    }
    return tuple(problem for problem, holds in found.items() if holds)


def _named(*spellings: str | None) -> str | None:
    return next(
        (name for name in spellings if name and name not in ("None", "unknown", "0.0.0.0", "-", "00:00:00:00:00:00")),
        None,
    )
