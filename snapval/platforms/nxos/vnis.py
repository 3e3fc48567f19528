"""VNIs, and the VTEP that serves them."""

import re
from collections import defaultdict

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import Answer, Fields, as_json, ask_if_known, number, search, sections
from snapval.platforms.nxos.config import FeatureOff, ask_feature, is_unconfigured
from snapval.platforms.nxos.interfaces import routed_interfaces
from snapval.platforms.platform import Outputs
from snapval.platforms.ranges import numbers_in
from snapval.state import Vni

VNIS = (*as_json("show nve vni all detail"), Command("show nve vni"))
TUNNEL = (*as_json("show nve interface nve 1"), Command("show nve interface"))
PEERS = as_json("show nve peers detail")

_LAST_VLAN = 4094
# ntc-templates' template fails on each new line of the legend, which grows from release to release.
_LINE = re.compile(r"(?P<interface>nve\d+) +(?P<vni>\d+) +(?P<mcast>\S+) +(?P<state>\w+) +\w+ +(?P<type>L[23] \[.*?\])")
_DETAIL_FIELDS = {
    "vni": "VNI",
    "if-name": "NVE-Interface",
    "mcast": "Mcast-Addr",
    "vni-state": "VNI State",
    "type": "VNI Type",
    "vlan-bd": "Vlan-BD",
}


def parse_vnis(outputs: Outputs) -> list[Vni]:
    try:
        answer = ask_feature(outputs, "nv overlay", VNIS)
    except FeatureOff:
        return []
    if not answer.text and is_unconfigured(outputs, "member vni "):
        return []
    listed = answer.table("nve_vni") if answer.is_json else _text_rows(answer)
    own, shared = vtep_addresses(outputs)
    flooding = _vteps_by_vni(outputs)
    return [_vni(outputs, row, shared or own, flooding[int(row["vni"])]) for row in listed]


def vtep_addresses(outputs: Outputs) -> tuple[str | None, str | None]:
    """The device's own, and the one that it shares with its vPC peer."""
    answer = ask_if_known(outputs, TUNNEL)
    if answer is None or not answer.text:
        return None, None
    if answer.is_json:
        tunnel = answer.table("nve_if")[0]
        own, shared = tunnel.get("primary-ip"), tunnel.get("secondary-ip")
    elif not (own := search(r"primary: ([^,)]+)[,)]", answer.text)):
        raise answer.unreadable("names no source address")
    else:
        shared = search(r"secondary: ([^,)]+)\)", answer.text)
    return None if own == "0.0.0.0" else own, None if shared == "0.0.0.0" else shared


def _text_rows(answer: Answer) -> list[Fields]:
    if blocks := sections(r"VNI: \d", answer.text):
        return [
            {key: search(rf"^\s*{label} *:(.*)", block) for key, label in _DETAIL_FIELDS.items()} for block in blocks
        ]
    _, heading, body = answer.text.partition("Flags")
    lines = [_LINE.match(line.strip()) for line in body.splitlines() if line.strip("- ")]
    if not heading or not all(lines):
        raise answer.unreadable("is cut short, or is no table of VNIs")
    return [{**line.groupdict(), "if-name": line["interface"], "vni-state": line["state"]} for line in lines if line]


def _vteps_by_vni(outputs: Outputs) -> dict[int, set[str]]:
    vteps: dict[int, set[str]] = defaultdict(set)
    answer = ask_if_known(outputs, PEERS)
    for peer in answer.table("nve_peers") if answer and answer.text else ():
        if peer["peer-state"] == "Up":
            for vni in numbers_in(peer.get("cp-vni", "")):
                vteps[vni].add(peer.get("peer-ip") or peer["peer-ipv6"])
    return vteps


def _vni(outputs: Outputs, row: Fields, vtep: str | None, remote_vteps: set[str]) -> Vni:
    # The brackets hold the VLAN of a layer-2 VNI or the VRF of a layer-3 one, or a mark for having none.
    layer, _, owner = row["type"].rstrip("]").partition(" [")
    routes = layer == "L3"
    domain = number(row.get("vlan-bd") or ("" if routes else owner))
    vlan = domain if domain and domain <= _LAST_VLAN else None
    gateway = outputs.once(routed_interfaces).get(f"Vlan{vlan}")
    tenant = owner if owner not in ("UC", "--", "") else None
    return Vni(
        vni=int(row["vni"]),
        type="l3" if routes else "l2",
        vrf=tenant if routes else gateway.vrf if gateway else None,
        state="up" if row["vni-state"] == "Up" else "down",
        vtep=vtep,
        interface=row["if-name"],
        svi=f"Vlan{vlan}" if vlan and (routes or gateway) else None,
        # With multicast there is no flood list, and a peer is known only while it has a host in the VNI.
        remote_vteps=tuple(sorted(remote_vteps)) if str(row.get("mcast")).startswith("Unicast") else (),
        vlan=vlan,
    )
