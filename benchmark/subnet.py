"""Recordings of an InfiniBand subnet: a three-level fat tree of 64-port switches, seen from its manager's host.

The window `fault` has an uplink that came back at half its width. One that is named after a switch, such as `spine2`,
has lost that switch. Any other is quiet.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path

from benchmark.recording import write_device, write_inventory

FAULTY_PORT = ("leaf1", 33)
WINDOWS = ("pre", "fault")

_HOST = "sm1"
_PORTS = 64
_HALF = _PORTS // 2
_RAILS = 8
_FIRST_GUID = 0x0002C90300000000
TIME = 1_798_000_000


@dataclass(eq=False)
class Node:
    description: str
    lid: int
    is_switch: bool
    cables: dict[int, tuple["Node", int]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Of the switch or the server."""
        return self.description.removeprefix("MF0;").replace(":", " ").split()[0]

    def waits(self, port: int, later: bool) -> int:
        """Every cabled port has waited to send, as in a busy subnet, and has waited some more by a later window."""
        return (self.lid * 131 + port * 17) % 9973 * (10 + later) + 1

    @property
    def keys(self) -> list[int]:
        return [0xFFFF, 0x8010 + self.lid // 1024]

    @property
    def guid(self) -> int:
        return _FIRST_GUID + 16 * self.lid

    @property
    def port_guid(self) -> int:
        return self.guid + (not self.is_switch)

    @property
    def label(self) -> str:
        return f'"{"S" if self.is_switch else "H"}-{self.guid:016x}"'

    @property
    def own_port(self) -> str:
        return "" if self.is_switch else f"({self.port_guid:x}) "


def write_subnet(folder: Path, adapters: int, *windows: str, routed: bool = False, rails: bool = False) -> None:
    """An inventory, and a recording of each window. `routed` adds forwarding tables, MTUs and settings.

    With `rails`, each adapter of a server is on another leaf.
    """
    write_inventory(folder, {_HOST: {"host": "198.18.0.1", "discover": True, "pkeys": True}}, platform="infiniband")
    for window in windows or WINDOWS:
        (nodes, narrow), later = subnet_in(window, adapters, rails), window != "pre"
        outputs = _manager(nodes[0], activity=1000 + 900 * later) | {
            "ibnetdiscover": "".join(_discovery(nodes)),
            "iblinkinfo -l": "".join(_links(nodes, narrow)),
            "ibqueryerrors --skip-sl": "".join(_counters(nodes, later)),
        }
        outputs |= {f"smpquery pkeys {node.lid}": _partitions(node) for node in nodes if not node.is_switch}
        if routed:
            outputs |= _opensm(TIME + 1800 * later, age=600 + 1800 * later)
            outputs |= {"dump_fts -n": "".join(_tables(nodes, later)), "saquery PIR": "".join(_port_records(nodes))}
        write_device(folder / window / _HOST, outputs, TIME + 1800 * later)


def subnet_in(window: str, adapters: int, rails: bool = False) -> tuple[list[Node], set[tuple[Node, int]]]:
    """The nodes that can be reached, and the ports that are at half their width."""
    nodes = _fat_tree(adapters, rails)
    by_name = {node.name: node for node in nodes}
    if lost := by_name.get(window):
        for far, far_port in lost.cables.values():
            del far.cables[far_port]
    leaf, port = by_name[FAULTY_PORT[0]], FAULTY_PORT[1]
    narrow = {(leaf, port), leaf.cables[port]} if window == "fault" else set()
    return [node for node in nodes if node.cables and node is not lost], narrow


def _fat_tree(adapters: int, rails: bool) -> list[Node]:
    """Pods of up to 32 leaves with 32 spines. A spine's uplinks go in turn to the cores of its plane."""
    nodes: list[Node] = []

    def add(name: str, is_switch: bool = True) -> Node:
        nodes.append(Node(f"MF0;{name}:MQM9700/U1" if is_switch else name, len(nodes) + 1, is_switch))
        return nodes[-1]

    names = [f"{_HOST} mlx5_0", *(f"gpu{each // _RAILS + 1} mlx5_{each % _RAILS}" for each in range(adapters - 1))]
    hosts = [add(name, is_switch=False) for name in names]
    places = _on_rails(adapters) if rails else [divmod(index, _HALF) for index in range(adapters)]
    leaves = [add(f"leaf{each + 1}") for each in range(max(places)[0] + 1)]
    pods = ceil(len(leaves) / _HALF)
    spines = [add(f"spine{each + 1}") for each in range(pods * _HALF)]
    per_plane = ceil(pods / 2) if pods > 1 else 0
    cores = [add(f"core{each + 1}") for each in range(per_plane * _HALF)]
    for host, (number, port) in zip(hosts, places, strict=True):
        _connect(host, 1, leaves[number], port + 1)
    for index, leaf in enumerate(leaves):
        for plane in range(_HALF):
            _connect(leaf, _HALF + plane + 1, spines[index // _HALF * _HALF + plane], index % _HALF + 1)
    for index, spine in enumerate(spines if cores else []):
        pod, plane = divmod(index, _HALF)
        for uplink in range(_HALF):
            core = cores[plane * per_plane + (pod * _HALF + uplink) % per_plane]
            _connect(spine, _HALF + uplink + 1, core, len(core.cables) + 1)
    return nodes


def _on_rails(adapters: int) -> list[tuple[int, int]]:
    """The leaf and the port of each adapter. The manager's host takes the place of a server, on the first rail."""
    servers = [(0, 0), *(divmod(_RAILS + each, _RAILS) for each in range(adapters - 1))]
    per_rail = servers[-1][0] // _HALF + 1
    return [(rail * per_rail + server // _HALF, server % _HALF) for server, rail in servers]


def _connect(near: Node, near_port: int, far: Node, far_port: int) -> None:
    near.cables[near_port], far.cables[far_port] = (far, far_port), (near, near_port)


def _discovery(nodes: list[Node]) -> Iterator[str]:
    yield f"#\n# Topology file\n#\n# Initiated from node {nodes[0].guid:016x} port {nodes[0].port_guid:016x}\n"
    for node in reversed(nodes):
        yield f"\nvendid=0x2c9\ndevid={'0xd2f2' if node.is_switch else '0x1021'}\nsysimgguid={node.guid:#x}\n"
        if node.is_switch:
            yield f"switchguid={node.guid:#x}({node.guid:x})\nSwitch\t{_PORTS} {node.label}\t\t"
            yield f'# "{node.description}" enhanced port 0 lid {node.lid} lmc 0\n'
        else:
            yield f'caguid={node.guid:#x}\nCa\t1 {node.label}\t\t# "{node.description}"\n'
        own_lid = "" if node.is_switch else f"lid {node.lid} lmc 0 "
        for port, (far, far_port) in sorted(node.cables.items()):
            yield f"[{port}]{node.own_port}\t{far.label}[{far_port}]{far.own_port}\t\t"
            yield f'# {own_lid}"{far.description}" lid {far.lid} 4xNDR\n'


def _links(nodes: list[Node], narrow: set[tuple[Node, int]]) -> Iterator[str]:
    for node in reversed(nodes):
        for port in range(1, _PORTS + 1 if node.is_switch else 2):
            yield f'{node.port_guid:#018x} "{node.description:>30}" {node.lid:6} {port:4}[  ] ==('
            if port in node.cables:
                far, far_port = node.cables[port]
                yield f" {2 if (node, port) in narrow else 4}X        106.25 Gbps Active/  LinkUp)==>  "
                yield f'{far.port_guid:#018x} {far.lid:6} {far_port:4}[  ] "{far.description}" ( )\n'
            else:
                yield '                Down/ Polling)==>             [  ] "" ( )\n'


def _counters(nodes: list[Node], later: bool) -> Iterator[str]:
    for node in reversed(nodes):
        yield f'Errors for {f"{node.guid:#x} " if node.is_switch else ""}"{node.description}"\n'
        for port in sorted(node.cables):
            yield f"   GUID {node.port_guid:#x} port {port}: [PortXmitWait == {node.waits(port, later)}]\n"
    ports = sum(len(node.cables) for node in nodes)
    yield f"\n## Summary: {len(nodes)} nodes checked, {len(nodes)} bad nodes found\n"
    yield f"##          {ports} ports checked, {ports} ports have errors beyond threshold\n"
    yield "## Thresholds: \n## Suppressed:\n"


def _tables(nodes: list[Node], shift: int) -> Iterator[str]:
    """Up to a common ancestor and down, spread by the destination. `shift` moves the entries, as a restart does."""
    hosts = [node for node in nodes if not node.is_switch]
    switches = [node for node in nodes if node.is_switch]
    below = {host: [host.lid] for host in hosts}
    for switch in switches:  # Leaves come first, then spines, then cores.
        down: dict[int, list[int]] = defaultdict(list)
        for port, (far, _) in switch.cables.items():
            for lid in below.get(far, ()):
                down[lid].append(port)
        up = [port for port, (far, _) in switch.cables.items() if far not in below] or [1]
        stride = 1 if switch.description.startswith("MF0;leaf") else _HALF
        below[switch] = list(down)
        yield f"Unicast lids [0x0-{nodes[-1].lid:#x}] of switch DR path slid 0; dlid 0; 0,1 guid {switch.guid:#018x} "
        yield f"({switch.description}):\n  Lid  Out   Destination\n       Port     Info \n"
        for lid in (node.lid for node in nodes):
            ports = [0] if lid == switch.lid else down.get(lid, up)
            yield f"{lid:#06x} {ports[(lid // stride + shift) % len(ports)]:03} \n"
        yield f"{len(nodes)} valid lids dumped \n"


def _port_records(nodes: list[Node]) -> Iterator[str]:
    """A real record has some 50 more fields, which are here for their size."""
    rest = _dotted(33, **{f"Field{each}:": 0 for each in range(50)}, **{"NeighborMTU:": 4096, "OperVLs:": "VL0-3"})
    for node in nodes:
        for port in node.cables:
            yield f"PortInfoRecord dump:\n\tRID\n{_dotted(24, EndPortLid=node.lid, PortNum=port)}{rest}"


def _opensm(now: int, age: int) -> dict[str, str]:
    log = ("OpenSM 3.3.23", "Entering MASTER state", "osm_ucast_mgr_process: ftree tables configured on all switches")
    return {
        "ps opensm": f"{now}\n 1234 {age} /usr/sbin/opensm\n",
        "opensm options": "routing_engine ftree,updn\n",
        "opensm options time": "0\n",
        "opensm partitions": "Default=0x7fff, ipoib : ALL=full;\n",
        "opensm log": "".join(f"Jan 01 00:00:00 000000 [0] 0x02 -> {line}\n" for line in log),
    }


def _partitions(node: Node) -> str:
    keys = [*node.keys, *[0] * 62]
    lines = (f"{at:4}:{''.join(f' {key:#06x}' for key in keys[at : at + 8])}\n" for at in range(0, len(keys), 8))
    return f"{''.join(lines)}{len(keys)} pkeys capacity for this port\n"


def _manager(host: Node, activity: int) -> dict[str, str]:
    port = {"State": "Active", "Physical state": "LinkUp", "Rate": 400, "Base lid": host.lid, "LMC": 0}
    port |= {"SM lid": host.lid, "Capability mask": "0xa751e84a", "Port GUID": f"{host.port_guid:#018x}"}
    adapter = {"CA type": "MT4129", "Number of ports": 1, "Firmware version": "28.39.1002", "Hardware version": 0}
    adapter |= dict.fromkeys(("Node GUID", "System image GUID"), f"{host.guid:#018x}")
    ibstat = ["CA 'mlx5_0'", *(f"\t{name}: {value}" for name, value in adapter.items()), "\tPort 1:"]
    ibstat += [*(f"\t\t{name}: {value}" for name, value in port.items()), "\t\tLink layer: InfiniBand", ""]
    sminfo = f"sminfo: sm lid {host.lid} sm guid {host.port_guid:#x}, activity count {activity} priority 15 state 3"
    lids = {"EndPortLid": host.lid, "PortNum": 1, "base_lid": host.lid, "master_sm_base_lid": host.lid}
    record = {"GUID": f"{host.port_guid:#018x}", "ActCount": activity, "Priority": 15, "SMState": 3}
    return {
        "ibstat": "\n".join(ibstat),
        **dict.fromkeys(("sminfo", f"sminfo {host.lid}"), f"{sminfo} SMINFO_MASTER\n"),
        "saquery -s": f"IsSM ports\nPortInfoRecord dump:\n{_dotted(24, **lids)}\nIsSMdisabled ports\n",
        "saquery SMIR": f"SMInfoRecord dump:\n\t\tRID\n{_dotted(22, LID=host.lid)}"
        f"\t\tSMInfo dump:\n{_dotted(22, **record)}",
    }


def _dotted(width: int, **fields: object) -> str:
    return "".join(f"\t\t{name:.<{width}}{value}\n" for name, value in fields.items())
