"""VNIs, and the host and router MACs in them."""

from random import Random
from typing import Any

from benchmark.clos.evpn_table import route_target
from benchmark.clos.fabric import LEAF, TENANT, TENANT_BRIDGE, TENANT_VNI, Fabric, Host, Switch
from benchmark.clos.ports import bridges
from benchmark.clos.printing import braced, indented, member

_MOBILITY = {"localSequence": 0, "remoteSequence": 0, "detectionCount": 0, "isDuplicate": False}


class Overlay:
    """Every VNI is on every leaf. zebra lists MACs in the order of its hash table, which is the same on each."""

    def __init__(self, fabric: Fabric) -> None:
        self._leaves = fabric.leaves
        shuffled = Random(0).sample(fabric.leaves, len(fabric.leaves))
        self._router_macs = [
            (leaf, member(leaf.router_mac, {"routerMac": leaf.router_mac, "vtepIp": leaf.loopback}, 2))
            for leaf in shuffled
        ]
        self._next_hops = [
            (leaf, member(leaf.loopback, {"nexthopIp": leaf.loopback, "routerMac": leaf.router_mac}, 2))
            for leaf in shuffled
        ]
        self._macs: dict[int, list[tuple[Switch, Host, str]]] = {}
        for leaf in fabric.leaves:
            remote = member("MAC", {"type": "remote", "remoteVtep": leaf.loopback} | _MOBILITY, 3)
            for vni, hosts in leaf.hosts.items():
                self._macs.setdefault(vni, []).extend((leaf, host, remote.replace("MAC", host.mac)) for host in hosts)
        for entries in self._macs.values():
            Random(0).shuffle(entries)

    def macs(self, holder: Switch) -> str:
        tables = []
        for vni in holder.hosts:
            entries = [_local(host) if leaf is holder else remote for leaf, host, remote in self._macs[vni]]
            members = [f'    "numMacs":{len(entries)}', f'    "macs":{braced(entries, 2)}']
            tables.append(f'  "{vni}":{braced(members, 1)}')
        return f"{braced(tables)}\n"

    def router_macs(self, holder: Switch) -> str:
        if holder.tier != LEAF:
            return "{}\n"
        entries = [text for leaf, text in self._router_macs if leaf is not holder]
        table = braced([f'    "numRmacs":{len(entries)}', *entries], 1)
        return braced([f'  "{TENANT_VNI}":{table}']) + "\n"

    def next_hops(self, holder: Switch) -> str:
        if holder.tier != LEAF:
            return "{}\n"
        entries = [text for leaf, text in self._next_hops if leaf is not holder]
        table = braced([f'    "numNextHops":{len(entries)}', *entries], 1)
        return braced([f'  "{TENANT_VNI}":{table}']) + "\n"

    def zebra_vnis(self, holder: Switch) -> str:
        if holder.tier != LEAF:
            return ""
        bridged = [
            {
                "vni": bridge.vni,
                "type": "L2",
                "vrf": "default",
                "vxlanInterface": f"vni{bridge.vni}",
                "ifindex": bridge.ifindex + 1,
                "sviInterface": bridge.name,
                "sviIfindex": bridge.ifindex,
                "vtepIp": holder.loopback,
                "mcastGroup": "0.0.0.0",
                "advertiseGatewayMacip": "No",
                "advertiseSviMacip": "No",
                "numMacs": len(self._macs[bridge.vni]),
                "numArpNd": len(self._macs[bridge.vni]),
                "numRemoteVteps": [leaf.loopback for leaf in reversed(self._leaves) if leaf is not holder],
            }
            for bridge in bridges(holder)
        ]
        routed = {
            "vni": TENANT_VNI,
            "type": "L3",
            "localVtepIp": holder.loopback,
            "vxlanIntf": f"vni{TENANT_VNI}",
            "sviIntf": TENANT_BRIDGE,
            "state": "Up",
            "vrf": TENANT,
            "sysMac": holder.router_mac,
            "routerMac": holder.router_mac,
            "vniFilter": "none",
            "l2Vnis": [],
        }
        return f"{indented([*bridged, routed])}\n"


def bgp_vnis(holder: Switch) -> str:
    is_leaf = holder.tier == LEAF
    shown: dict[str, Any] = {
        "advertiseGatewayMacip": "Disabled",
        "advertiseSviMacIp": "Disabled",
        "advertiseAllVnis": "Enabled" if is_leaf else "Disabled",
        "flooding": "Head-end replication",
        "vxlanFlooding": "Enabled",
        "numVnis": len(holder.hosts) + is_leaf,
        "numL2Vnis": len(holder.hosts),
        "numL3Vnis": int(is_leaf),
    }
    for vni in holder.hosts:
        shown[str(vni)] = _bgp_vni(holder, vni, "L2", "Disabled", mcastGroup="0.0.0.0")
    if is_leaf:
        system = {"sysIP": holder.loopback, "sysMAC": holder.router_mac, "rmac": holder.router_mac}
        shown[str(TENANT_VNI)] = _bgp_vni(holder, TENANT_VNI, "L3", "n/a", advertisePip="Enabled", **system)
    return f"{indented(shown)}\n"


def _bgp_vni(leaf: Switch, vni: int, kind: str, advertised: str, **more: str) -> dict[str, Any]:
    return {
        "vni": vni,
        "type": kind,
        "inKernel": "True",
        "rd": leaf.distinguisher(vni),
        "originatorIp": leaf.loopback,
        "advertiseGatewayMacip": advertised,
        "advertiseSviMacIp": advertised,
        **more,
        "importRTs": [route_target(leaf, vni)],
        "exportRTs": [route_target(leaf, vni)],
    }


def _local(host: Host) -> str:
    return member(host.mac, {"type": "local", "intf": host.port} | _MOBILITY, 3)
