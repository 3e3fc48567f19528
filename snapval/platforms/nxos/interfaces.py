"""Ports and other interfaces, with their IPv4 addresses and VRFs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import (
    Answer,
    Fields,
    as_json,
    ask,
    ask_if_known,
    is_dotted_mac,
    number,
    port_name,
    rows,
    search,
    sections,
    with_colons,
)
from snapval.platforms.platform import Outputs
from snapval.state import Interface
from snapval.state.ports import PHYSICAL
from snapval.state.routing import DEFAULT_VRF
from snapval.words import listing

INTERFACES = (Command("show interface | json"), Command("show interface"), *as_json("show interface brief"))
ADDRESSES = as_json("show ip interface vrf all")

_KINDS = {"port-channel": "bond", "Vlan": "vlan", "loopback": "loopback", "nve": "vxlan", "Tunnel": "tunnel"}
_CABLED = ("Ethernet", "mgmt", "fc")
_HEADING = r"[A-Za-z-]+\d[\d/.]* is (?:up|down|admin|trunking)"
# The text's lines, under the names that the JSON has for them. The template of ntc-templates has neither resets nor
# bundles, and fails on any line that it does not know.
_TEXT_FIELDS = {
    "interface": r"\A(\S+)",
    "state": r"\A\S+ is (\w+)",
    "state_rsn_desc": r"\A\S+ is [\w ]+\((.*?)\)",
    "admin_state": r"^\s*admin state is (\w+)",
    "svi_line_proto": r"\A.*line protocol is (\w+)",
    "eth_bundle": r"^\s*Belongs to (\S+)",
    "eth_bia_addr": r"\(bia (\S+)\)",
    "desc": r"^\s*Description: (.*?)(?:  Internet Address is .*|  MTU \d+ bytes.*)?$",
    "eth_ip_addr": r"Internet [Aa]ddress is ([\d.]+)/",
    "eth_ip_mask": r"Internet [Aa]ddress is [\d.]+/(\d+)",
    "eth_mtu": r"MTU (\d+) bytes",
    "eth_speed": r"^\s*\w+-duplex, ([^,\n]+)",
    "eth_autoneg": r"^\s*Auto-Negotiation is turned (\w+)",
    "eth_encap_vlan": r"Virtual LAN, Vlan ID (\d+)",
    "eth_reset_cntr": r"^\s*(\d+) interface resets",
    "eth_inerr": r"^\s*(\d+) input error",
    "eth_outerr": r"^\s*(\d+) output error",
    "eth_indiscard": r" (\d+) input discard",
    "eth_outdiscard": r" (\d+) output discard",
}


class Routed(NamedTuple):
    vrf: str
    addresses: tuple[str, ...]


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    answer = ask(outputs, INTERFACES)
    listed = answer.table("interface") if answer.is_json else _text_rows(answer)
    interfaces = {row.name: row for row in map(_interface, listed)}
    if not interfaces:
        raise answer.unreadable("lists no interface")
    routed = outputs.once(routed_interfaces)
    if missing := routed.keys() - interfaces.keys():
        raise answer.unreadable(f"lacks {listing(missing)}, though IP is set up there")
    for name, row in interfaces.items():
        if name in routed:
            vrf, addresses = routed[name]
            yield replace(row, master=row.master or (None if vrf == DEFAULT_VRF else vrf), addresses=addresses)
        else:
            yield row


def routed_interfaces(outputs: Outputs) -> dict[str, Routed]:
    """`show interface` gives neither VRFs nor secondary addresses, such as the VTEP that a vPC pair shares."""
    if (answer := ask_if_known(outputs, ADDRESSES)) is None:
        return {}
    listed = answer.table("intf")
    # Old releases name each row's VRF in a second table of the same length.
    vrfs = list(rows(answer.document, "vrf")) or listed
    return {
        port_name(row["intf-name"]): Routed(vrf["vrf-name-out"], tuple(sorted(_addresses(row))))
        for row, vrf in zip(listed, vrfs, strict=True)
    }


def _addresses(row: Fields) -> Iterator[str]:
    for fields in (row, *rows(row, "secondary_address")):
        for key, address in fields.items():
            if re.fullmatch(r"prefix\d*", key) and (length := fields.get(key.replace("prefix", "masklen"))):
                yield f"{address}/{length}"


def _text_rows(answer: Answer) -> list[Fields]:
    blocks = sections(_HEADING, answer.text)
    if blocks and not _is_whole(blocks[-1]):
        raise answer.unreadable(f"stops in the middle of {blocks[-1].split()[0]}")
    return [
        {name: value for name, pattern in _TEXT_FIELDS.items() if (value := search(pattern, block))} for block in blocks
    ]


def _is_whole(block: str) -> bool:
    """The text has no total and no end. Only a port's last counter, or another interface's last setting, shows."""
    is_port = re.match(r"(Ethernet|port-channel)[\d/]+ ", block)
    return bool(re.search(r"Tx pause" if is_port else r"MTU \d+ bytes|BW \d+ Kbit|ARP type|Port vsan", block))


def _interface(row: Fields) -> Interface:
    name = port_name(row["interface"])
    parent, _, subinterface = name.partition(".")
    family = name.rstrip("0123456789/.")
    kind = "vlan" if subinterface else PHYSICAL if family in _CABLED else _KINDS.get(family, family.lower())
    # In the brief form an SVI's only state is called administrative, though it is the line's.
    up = _first(row, "svi_line_proto", "state", "svi_admin_state") in ("up", "trunking")
    reason = _first(row, "state_rsn_desc", "svi_rsn_desc").lower()
    shut = row.get("admin_state") == "down" or reason == "administratively down"
    mac, address = _first(row, "eth_bia_addr"), _first(row, "eth_ip_addr", "svi_ip_addr")
    bundle = _first(row, "eth_bundle", "portchan")
    resets = number(row.get("eth_reset_cntr"))
    return Interface(
        name=name,
        oper="up" if up else "down",
        admin="down" if shut else "up",
        mtu=number(_first(row, "eth_mtu", "svi_mtu", "mtu")),
        kind=kind,
        speed=_megabits(_first(row, "eth_speed", "speed")) if kind == PHYSICAL and up else None,
        mac=with_colons(mac) if kind == PHYSICAL and is_dotted_mac(mac) else None,
        master=(f"port-channel{bundle}" if bundle.isdigit() else port_name(bundle)) or None,
        parent=parent if subinterface else None,
        description=_first(row, "desc", "svi_desc") or None,
        addresses=(f"{address}/{_first(row, 'eth_ip_mask', 'svi_ip_mask')}",) if address else (),
        # NX-OS counts a link's going down and coming back as one reset.
        carrier_changes=None if resets is None else 2 * resets,
        errors=_total(row, "eth_inerr", "eth_outerr"),
        drops=_total(row, "eth_indiscard", "eth_outdiscard"),
        autoneg=row["eth_autoneg"] == "on" if kind == PHYSICAL and "eth_autoneg" in row else None,
        vlan=number(name.removeprefix("Vlan") if family == "Vlan" else row.get("eth_encap_vlan")),
    )


def _first(row: Fields, *names: str) -> str:
    return next((str(row[name]).strip() for name in names if name in row), "")


def _total(row: Fields, *names: str) -> int | None:
    counts = [count for name in names if (count := number(row.get(name))) is not None]
    return sum(counts) if counts else None


def _megabits(speed: str) -> int | None:
    """From `10 Gb/s` or `1000 Mb/s`, or the brief form's `10G`, `1000` or `a-1000`."""
    found = re.fullmatch(r"(?:a-)?(\d+(?:\.\d+)?) ?(?:(G)|M)?(?:b/s)?", speed)
    return round(float(found[1]) * (1000 if found[2] else 1)) if found else None
