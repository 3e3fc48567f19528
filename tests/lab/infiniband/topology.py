"""A rail-optimised fat tree, in the form that ibsim loads.

Adapter N of gpu01-04 is on leaf01 or leaf02, and of gpu05-08 on leaf03 or leaf04, in ports 1-4. sm01 and sm02 are in
port 5 of leaf01 and leaf03. Ports 9 and 10 of each leaf go to spine01, 11 and 12 to spine02. leaf01 has a SHARP node
in port 8, and in port 6 an adapter that the lab unplugs: ibsim runs a port that never had a cable at QDR.
"""

from collections import defaultdict
from typing import NamedTuple

PORTS = 12
_OUI = 0x0002C90300000000


class Node(NamedTuple):
    is_switch: bool
    guid: int
    description: str

    @property
    def port_guid(self):
        """ibsim numbers an adapter's ports on from its own GUID."""
        return self.guid + 1


def fat_tree():
    """The nodes by ibsim's name for them, and the cables as (node, port, node, port)."""
    nodes, cables = {}, []
    for spine in (1, 2):
        nodes[f"spine{spine:02}"] = Node(True, _OUI + 0xA00000 + spine * 0x10, f"MF0;spine{spine:02}:MQM8700/U1")
    for leaf in range(1, 5):
        nodes[f"leaf{leaf:02}"] = Node(True, _OUI + 0xB00000 + leaf * 0x10, f"MF0;leaf{leaf:02}:MQM8700/U1")
        cables += [(f"leaf{leaf:02}", 9 + up, f"spine{1 + up // 2:02}", 2 * leaf - 1 + up % 2) for up in range(4)]
    for host in range(8):
        for rail in (0, 1):
            name = f"gpu{host + 1:02}"
            guid = _OUI + 0xC00000 + (host + 1) * 0x100 + rail * 0x10
            nodes[f"{name}-{rail}"] = Node(False, guid, f"{name} mlx5_{rail}")
            cables.append((f"leaf{host // 4 * 2 + rail + 1:02}", host % 4 + 1, f"{name}-{rail}", 1))
    for number, leaf in ((1, "leaf01"), (2, "leaf03")):
        nodes[f"sm{number:02}"] = Node(False, _OUI + 0xD00000 + number * 0x10, f"sm{number:02} mlx5_0")
        cables.append((leaf, 5, f"sm{number:02}", 1))
    nodes["sharp"] = Node(False, _OUI + 0xF00000, "Mellanox Technologies Aggregation Node")
    cables.append(("leaf01", 8, "sharp", 1))
    nodes["spare"] = Node(False, _OUI + 0xF00010, "spare mlx5_0")
    cables.append(("leaf01", 6, "spare", 1))
    return nodes, cables


def net_file(nodes, cables):
    ports = defaultdict(dict)
    for near, near_port, far, far_port in cables:
        ports[near][near_port], ports[far][far_port] = (far, far_port), (near, near_port)
    lines = []
    for name, node in nodes.items():
        lines += ["vendid=0x2c9", f"sysimgguid={node.guid:#x}"]
        if node.is_switch:
            heading = f'Switch\t{PORTS} "{name}"\t\t# "{node.description}" enhanced port 0 lid 0 lmc 0'
            lines += ["devid=0xd2f0", f"switchguid={node.guid:#x}", heading]
        else:
            lines += ["devid=0x101b", f"caguid={node.guid:#x}", f'Ca\t1 "{name}"\t\t# "{node.description}"']
        own_lid = "" if node.is_switch else "lid 0 lmc 0 "
        for port, (far, far_port) in sorted(ports[name].items()):
            lines.append(f'[{port}]\t"{far}"[{far_port}]\t\t# {own_lid}"{far}" lid 0 4xHDR')
        lines.append("")
    return "\n".join(lines) + "\n"
