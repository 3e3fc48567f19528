"""VNIs. FRR names a layer-2 VNI's SVI only from release 8, which an upgrade must not read as a change."""

from msgspec.structs import replace

from snapval.platforms import linux
from snapval.platforms.frr import vnis
from snapval.platforms.linux.switching import VLANS, parse_vlans
from snapval.platforms.platform import Outputs, Unsupported
from snapval.state import Vni


def parse_vnis(outputs: Outputs) -> list[Vni]:
    rows = vnis.parse_vnis(outputs)
    if b'"sviInterface"' in outputs.stdout(vnis.VNIS) or not any(row.type == "l2" for row in rows):
        return rows
    try:
        ports = {port.port: port for port in parse_vlans(outputs)}
        interfaces = [row for row in linux.parse_interfaces(outputs) if row.oper == "up"]
    except Unsupported:
        outputs.do_without(VLANS)
        return rows
    svis = {(row.parent, row.vlan): row.name for row in interfaces if row.kind == "vlan"}

    def completed(row: Vni) -> Vni:
        if row.type != "l2" or not (port := ports.get(row.interface or "")):
            return row
        vlan = next((vlan for vlan, vni in port.tunnels if vni == row.vni), port.untagged)
        # A bridge without VLANs is its own SVI.
        return replace(row, svi=svis.get((port.bridge, vlan)) if vlan else port.bridge, vlan=row.vlan or vlan)

    return list(map(completed, rows))
