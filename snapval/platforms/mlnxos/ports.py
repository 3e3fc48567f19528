"""Ethernet ports, InfiniBand ports, and the GUIDs of the chips that those are on."""

import re
from typing import Any, NoReturn

import msgspec

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.mlnxos.system import fields
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.platforms.values import total
from snapval.state import IbChip, IbSwitchPort, Interface
from snapval.state.infiniband import NO_LINK, guid_of
from snapval.state.ports import PHYSICAL

_HEADING = re.compile(r"^\s*(IB\d+(?:/\d+)+) state:", re.MULTILINE)
_GUID_ROW = re.compile(
    r"^ *(?P<module>\S+) .* (?P<guid>(?:[0-9A-F]{2}:){7}[0-9A-F]{2})\s*$", re.MULTILINE | re.IGNORECASE
)
_PROMPT = re.compile(r"^\S+ \[.*", re.MULTILINE)
"""Saved output may hold several commands."""
_WITH_A_LINK = ("Operational Fec", "Supported speeds", "Width reduction mode")
"""These follow the link and its transceiver."""
_KINDS = {"Eth": PHYSICAL, "Po": "bond", "Mpo": "bond", "Vlan": "vlan", "Loopback": "loopback"}
_NOTHING = ("", "N/A", "N\\A")


def _ethernet_ports(output: bytes) -> list[dict[str, Any]]:
    """Release 3.6 names a port in a field. From 3.7 the name is a key, over a list of groups of fields."""
    listed = msgspec.json.decode(output, type=list[dict[str, Any]] | dict[str, Any])
    ports = []
    for entry in listed if isinstance(listed, list) else [listed]:
        if "header" in entry:
            ports.append(entry)
        else:
            for name, groups in entry.items():
                ports.append({"header": name} | {key: value for group in groups for key, value in group.items()})
    for port in ports:
        port["MTU"] = port.get("MTU", "").partition("(")[0].strip()  # The frame size follows, in brackets.
        if port.get("Description") in _NOTHING:
            del port["Description"]
    return ports


def _ib_ports(output: bytes) -> list[dict[str, str]]:
    _, *parts = _HEADING.split(_PROMPT.sub("", output.decode(errors="replace")))
    return [{"name": name} | fields(block) for name, block in zip(parts[::2], parts[1::2], strict=True)]


def _chips(output: bytes) -> list[dict[str, str]]:
    return [row.groupdict() for row in _GUID_ROW.finditer(output.decode(errors="replace"))]


_ETHERNET_FIELDS = Fields(
    columns="header Operational?state Admin?state MTU Actual?speed Mac?address Description",
    details="Fec Advertised?speeds Auto-negotiation Flow-control Forwarding?mode Switchport?mode MAC?learning?mode "
    "Boot?delay?time Telemetry?* Mac?Address Internet?Address Broadcast?address VRF Autostate Icmp?redirect "
    "DHCP?client Arp?timeout Counters Operational?Fec Supported?speeds Width?reduction?mode",
    counters="Rx Tx Last?change?in?operational?status",
    noise={"traffic": "*?seconds?*gress?rate Last?clearing?of*"},
    document=_ethernet_ports,
)
_IB_FIELDS = Fields(
    columns="name Logical?port?state Physical?port?state Speed Width MTU Operational?VLs",
    details="Supported?speeds Supported?widths Max?supported?MTUs VL?capabilities Description IB?Subnet Phy-profile "
    "Warning Width?reduction?mode Telemetry?*",
    counters="RX* TX* Rx* Tx* Symbol?errors VL15?dropped?packets",
    noise={"repeats the speed and width": "Current?line?rate"},
    document=_ib_ports,
)
ETHERNET = Command("show interfaces ethernet | json-print", fields=_ETHERNET_FIELDS)
INFINIBAND = Command("show interfaces ib", fields=_IB_FIELDS)
GUIDS = Command("show guids", fields=Fields(columns="module guid", document=_chips))


def parse_ethernet(outputs: Outputs) -> list[Interface]:
    output = outputs.optional(ETHERNET) or b""
    ports = _ethernet_ports(output) if output.lstrip().startswith((b"[", b"{")) else []
    return list(map(_interface, ports)) or _lacks(ETHERNET, outputs, INFINIBAND)


def parse_infiniband(outputs: Outputs) -> list[IbSwitchPort]:
    return list(map(_ib_port, _ib_ports(outputs.stdout(INFINIBAND)))) or _lacks(INFINIBAND, outputs, ETHERNET)


def parse_chips(outputs: Outputs) -> list[IbChip]:
    # The row of the whole system comes first, and gives way to a chip that has the same GUID.
    chips = {guid_of(row["guid"].replace(":", "")): row["module"] for row in _chips(outputs.stdout(GUIDS))}
    return [IbChip(guid, module) for guid, module in chips.items()] or _lacks(GUIDS, outputs, ETHERNET)


def _lacks(command: Command, outputs: Outputs, other_kind: Command) -> NoReturn:
    """A switch may be without one kind of port only if it has the other."""
    if re.search(rb"\bIB\d+/\d|\bEth\d+/\d", outputs.optional(other_kind) or b""):
        raise Unsupported(f"the switch has nothing to list for '{command.text}'")
    raise Unreadable(f"neither '{command.text}' nor '{other_kind.text}' listed anything")


def _interface(said: dict[str, Any]) -> Interface:
    name = said["header"]
    kind = _KINDS.get(re.sub(r"[\d/ ]", "", name), "other")
    up = said["Operational state"].lower() == "up"
    mtu = re.match(r"\d+", said["MTU"])
    speed = re.match(r"([\d.]+) ?([GM])", said.get("Actual speed", ""))
    mac = re.match(r"[0-9a-f:]{17}", said.get("Mac address", "").lower())
    changes = re.search(r"\((\d+) oper change", said.get("Last change in operational status", ""))
    never = said.get("Last change in operational status") == "Never"
    return Interface(
        name=name.replace(" ", ""),
        oper="up" if up else "down",
        admin="up" if said["Admin state"].lower() == "enabled" else "down",
        mtu=int(mtu[0]) if mtu else None,
        kind=kind,
        speed=round(float(speed[1]) * (1000 if speed[2] == "G" else 1)) if speed and up else None,
        mac=mac[0] if mac and kind == PHYSICAL else None,
        description=said.get("Description"),
        carrier_changes=int(changes[1]) if changes else 0 if never else None,
        errors=_both_ways(said, "error packets"),
        drops=_both_ways(said, "discard packets"),
        packets=_both_ways(said, "packets"),
        details=_ETHERNET_FIELDS.details({key: value for key, value in said.items() if up or key not in _WITH_A_LINK}),
    )


def _both_ways(said: dict[str, Any], counter: str) -> int | None:
    ways = (said.get(way, []) for way in ("Rx", "Tx"))
    groups = (group for way in ways for group in (way if isinstance(way, list) else [way]))
    return total(int(group[counter]) for group in groups if str(group.get(counter)).isdecimal())


def _ib_port(said: dict[str, str]) -> IbSwitchPort:
    name = said["name"]
    if missing := {"Logical port state", "Physical port state", "Speed", "Width"} - said.keys():
        raise Unreadable(f"'{INFINIBAND.text}' gives no '{min(missing)}' for {name}")
    state = said["Logical port state"].lower()
    width = re.fullmatch(r"(\d+)X", said["Width"]) if state != NO_LINK else None
    lanes = re.search(r"VL(\d+)$", said.get("Operational VLs", ""))
    return IbSwitchPort(
        name=name,
        state=state,
        physical=said["Physical port state"].lower(),
        width=int(width[1]) if width else None,
        speed=said["Speed"].upper() if width else None,
        mtu=int(said["MTU"]) if said.get("MTU", "").isdecimal() else None,
        lanes=int(lanes[1]) + 1 if lanes else None,
        details=_IB_FIELDS.details({key: value for key, value in said.items() if value != "-"}),
    )
