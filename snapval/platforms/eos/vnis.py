"""VNIs, which EOS shows as part of its VXLAN interface."""

from collections.abc import Iterator

from msgspec.structs import replace

from snapval.platforms.eos.config import route_targets
from snapval.platforms.eos.interfaces import Port, ports
from snapval.platforms.eos.vrfs import vrf_of
from snapval.platforms.platform import Outputs
from snapval.state import Vni
from snapval.state.details import encode_details

TUNNEL = "Vxlan1"


def parse_vnis(outputs: Outputs) -> Iterator[Vni]:
    for name, port in outputs.once(ports).items():
        if port.hardware == "vxlan":
            targets = route_targets(outputs)
            for owner, vni in _vnis(outputs, name, port):
                imported, exported = (tuple(sorted(targets.get((owner, way), ()))) for way in ("import", "export"))
                yield replace(vni, import_targets=imported, export_targets=exported)


def _vnis(outputs: Outputs, name: str, port: Port) -> Iterator[tuple[int | str, Vni]]:
    """Each with its VLAN or its VRF."""
    vtep = None if port.src_ip_addr == "0.0.0.0" else port.src_ip_addr
    tunnel = Vni(0, "l2", state="up" if port.up else "down", vtep=vtep, interface=name)
    for vlan, number in bridged_vnis(port).items():
        gateway, floods = f"Vlan{vlan}", port.vlan_to_vtep_list.get(vlan)
        remote = (*floods.remote_vtep_addr, *floods.remote_vtep_addr6) if floods else ()
        svi, vrf = gateway if gateway in outputs.once(ports) else None, outputs.once(vrf_of).get(gateway)
        row = replace(tunnel, vni=number, vrf=vrf, svi=svi, remote_vteps=tuple(sorted(remote)), vlan=vlan)
        yield vlan, replace(row, details=encode_details(port.vlan_to_learn_restrict.get(vlan, {})))
    borrowed = {each.vni: vlan for vlan, each in reversed(port.vlan_to_vni_map.items())}
    for tenant, number in port.vrf_to_vni_map.items():
        # Its VLAN is only borrowed, so the tunnel stands in as the interface by which the tenant's routes leave.
        row = replace(tunnel, vni=number, type="l3", vrf=tenant, svi=name)
        yield tenant, _with_borrowed_vlan(outputs, row, port, borrowed.get(number)) if port.up else row


def _with_borrowed_vlan(outputs: Outputs, row: Vni, tunnel: Port, vlan: int | None) -> Vni:
    """That VLAN's interface has no row of its own, since its number may change at a restart."""
    if vlan is None:
        return replace(row, svi_up=False)
    if (svi := outputs.once(ports).get(f"Vlan{vlan}")) is None:  # The output of Vxlan1 alone.
        return row
    details = encode_details({"mtu": svi.mtu, **tunnel.vlan_to_learn_restrict.get(vlan, {})})
    return replace(row, svi_up=svi.up, system_mac=svi.physical_address or None, details=details)


def bridged_vnis(port: Port) -> dict[int, int]:
    routed = set(port.vrf_to_vni_map.values())
    bindings = port.vlan_to_vni_map.items()
    return {vlan: each.vni for vlan, each in bindings if each.source != "evpn" and each.vni not in routed}
