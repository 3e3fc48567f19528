"""VNIs, and the host and router MACs in them."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from snapval.platforms.frr.vtysh import MEMBERS, documents, objects, vtysh
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import LocalMac, RouterMac, Vni

VNIS = vtysh("show evpn vni detail json")
BGP_VNIS = vtysh("show bgp l2vpn evpn vni json")
MACS = vtysh("show evpn mac vni all json")
ROUTER_MACS = vtysh("show evpn rmac vni all json")


class _Vtep(Struct):
    ip: str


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


class _Targets(Struct):
    vni: int = 0
    in_kernel: str = field(name="inKernel", default="False")
    imported: list[str] = field(name="importRTs", default_factory=list)
    exported: list[str] = field(name="exportRTs", default_factory=list)
    # Their spelling after FRR 10.7.
    import_rts: list[str] = field(name="importRts", default_factory=list)
    export_rts: list[str] = field(name="exportRts", default_factory=list)


class _Advertising(Struct, rename="camel"):
    advertise_all_vnis: str = ""


def parse_vnis(outputs: Outputs) -> list[Vni]:
    vnis = list(_zebra_vnis(outputs.stdout(VNIS)))
    targets = _bgp_targets(outputs, expected=bool(vnis))
    # zebra prints nothing when it has no VNIs, which bgpd's list tells from an answer cut short.
    if not vnis and any(entry.in_kernel == "True" for entry in targets.values()):
        raise Unreadable(f"'{VNIS.text}' printed nothing, though bgpd has VNIs")
    advertised = _advertised(outputs) if targets else None
    return [_vni(vni, targets.get(vni.vni, _Targets()), advertised) for vni in vnis]


def _zebra_vnis(output: bytes) -> Iterator[_Vni]:
    for document in filter(bytes.strip, documents(output)):
        decoded = msgspec.json.decode(document)
        if isinstance(decoded, dict):
            decoded = [decoded] if "vni" in decoded else list(decoded.values())
        yield from msgspec.convert(decoded, list[_Vni])


def _bgp_targets(outputs: Outputs, *, expected: bool) -> dict[int, _Targets]:
    # Not `optional`: with bgpd stopped zebra forgets its VNIs, and that must not read as an empty table.
    try:
        output = outputs.stdout(BGP_VNIS).strip()
    except Unsupported:
        outputs.do_without(BGP_VNIS)
        return {}
    if not output:
        if expected:
            raise Unreadable(f"'{BGP_VNIS.text}' printed nothing, though zebra has VNIs")
        return {}
    return {entry.vni: entry for _, entry in objects(MEMBERS.decode(output), msgspec.json.Decoder(_Targets))}


def _advertised(outputs: Outputs) -> bool | None:
    setting = msgspec.json.decode(outputs.stdout(BGP_VNIS), type=_Advertising).advertise_all_vnis
    return {"Enabled": True, "Disabled": False}.get(setting)


def _vni(vni: _Vni, targets: _Targets, advertised: bool | None) -> Vni:
    listed = vni.num_remote_vteps if isinstance(vni.num_remote_vteps, list) else vni.remote_vteps
    return Vni(
        vni=vni.vni,
        type="l3" if vni.type == "L3" else "l2",
        vrf=_named(vni.tenant_vrf, vni.vrf),
        state="up" if vni.state == "Up" else "down",
        vtep=_named(vni.vtep_ip, vni.local_vtep_ip),
        interface=_named(vni.vxlan_interface, vni.vxlan_intf, vni.vxlan_if),
        svi=_named(vni.svi_interface, vni.svi_intf),
        import_targets=tuple(sorted(targets.imported or targets.import_rts)),
        export_targets=tuple(sorted(targets.exported or targets.export_rts)),
        remote_vteps=tuple(sorted(vtep if isinstance(vtep, str) else vtep.ip for vtep in listed)),
        vlan=vni.vlan or None,
        advertised=advertised,
    )


def _named(*spellings: str | None) -> str | None:
    return next((name for name in spellings if name and name not in ("None", "unknown", "0.0.0.0")), None)


class _Mac(Struct, gc=False):
    type: str = ""
    intf: str = ""


class _Macs(Struct):
    macs: dict[str, _Mac] = {}


def parse_macs(outputs: Outputs) -> Iterator[LocalMac]:
    for vni, table in msgspec.json.decode(outputs.stdout(MACS), type=dict[int, _Macs]).items():
        yield from (LocalMac(vni, mac, entry.intf) for mac, entry in table.macs.items() if entry.type == "local")


class _RouterMac(Struct, rename="camel"):
    vtep_ip: str


def parse_router_macs(outputs: Outputs) -> Iterator[RouterMac]:
    decoder = msgspec.json.Decoder(_RouterMac)
    for vni, members in objects(MEMBERS.decode(outputs.stdout(ROUTER_MACS)), MEMBERS):
        yield from (RouterMac(int(vni), mac, entry.vtep_ip) for mac, entry in objects(members, decoder))
