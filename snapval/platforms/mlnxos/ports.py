"""Ethernet ports, InfiniBand ports, and the GUIDs of the chips that those are on."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

import msgspec

from snapval.platforms.commands import Command
from snapval.platforms.mlnxos.system import fields
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import IbChip, IbSwitchPort, Interface
from snapval.state.infiniband import NO_LINK, guid_of
from snapval.state.ports import PHYSICAL

ETHERNET = Command("show interfaces ethernet | json-print")
INFINIBAND = Command("show interfaces ib")
GUIDS = Command("show guids")

_HEADING = re.compile(r"^\s*(IB\d+(?:/\d+)+) state:", re.MULTILINE)
_GUID_ROW = re.compile(r"^ *(\S+) .* ((?:[0-9A-F]{2}:){7}[0-9A-F]{2})\s*$", re.MULTILINE | re.IGNORECASE)
_KINDS = {"Eth": PHYSICAL, "Po": "bond", "Mpo": "bond", "Vlan": "vlan", "Loopback": "loopback"}
_NOTHING = ("", "N/A", "N\\A")


def parse_ethernet(outputs: Outputs) -> list[Interface]:
    output = outputs.optional(ETHERNET) or b""
    if not output.lstrip().startswith((b"[", b"{")):
        _lacks(ETHERNET, outputs, INFINIBAND)
    listed = msgspec.json.decode(output, type=list[dict[str, Any]] | dict[str, Any])
    ports = [_interface(name, said) for name, said in _by_name(listed if isinstance(listed, list) else [listed])]
    return ports or _lacks(ETHERNET, outputs, INFINIBAND)


def parse_infiniband(outputs: Outputs) -> list[IbSwitchPort]:
    _, *parts = _HEADING.split(outputs.text(INFINIBAND))
    ports = [_ib_port(name, fields(block)) for name, block in zip(parts[::2], parts[1::2], strict=True)]
    return ports or _lacks(INFINIBAND, outputs, ETHERNET)


def parse_chips(outputs: Outputs) -> list[IbChip]:
    # The row of the whole system comes first, and gives way to a chip that has the same GUID.
    chips = {guid_of(guid.replace(":", "")): module for module, guid in _GUID_ROW.findall(outputs.text(GUIDS))}
    return [IbChip(guid, module) for guid, module in chips.items()] or _lacks(GUIDS, outputs, ETHERNET)


def _lacks(command: Command, outputs: Outputs, other_kind: Command) -> NoReturn:
    """A switch may be without one kind of port only if it has the other."""
    if re.search(rb"\bIB\d+/\d|\bEth\d+/\d", outputs.optional(other_kind) or b""):
        raise Unsupported(f"the switch has nothing to list for '{command.text}'")
    raise Unreadable(f"neither '{command.text}' nor '{other_kind.text}' listed anything")


def _by_name(entries: list[dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Release 3.6 names a port in a field. From 3.7 the name is a key, over a list of groups of fields."""
    for entry in entries:
        if "header" in entry:
            yield entry["header"], entry
        else:
            for name, groups in entry.items():
                yield name, {key: value for group in groups for key, value in group.items()}


def _interface(name: str, said: dict[str, Any]) -> Interface:
    kind = _KINDS.get(re.sub(r"[\d/ ]", "", name), "other")
    up = said["Operational state"].lower() == "up"
    mtu = re.match(r"\d+", said.get("MTU", ""))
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
        description=None if said.get("Description", "") in _NOTHING else said["Description"],
        carrier_changes=int(changes[1]) if changes else 0 if never else None,
        errors=_both_ways(said, "error packets"),
        drops=_both_ways(said, "discard packets"),
    )


def _both_ways(said: dict[str, Any], counter: str) -> int | None:
    ways = (said.get(way, []) for way in ("Rx", "Tx"))
    groups = (group for way in ways for group in (way if isinstance(way, list) else [way]))
    counts = [int(group[counter]) for group in groups if str(group.get(counter)).isdecimal()]
    return sum(counts) if counts else None


def _ib_port(name: str, said: dict[str, str]) -> IbSwitchPort:
    if missing := {"Logical port state", "Physical port state", "Speed", "Width"} - said.keys():
        raise Unreadable(f"'{INFINIBAND.text}' gives no '{min(missing)}' for {name}")
    state = said["Logical port state"].lower()
    width = re.fullmatch(r"(\d+)X", said["Width"]) if state != NO_LINK else None
    return IbSwitchPort(
        name=name,
        state=state,
        physical=said["Physical port state"].lower(),
        width=int(width[1]) if width else None,
        speed=said["Speed"].upper() if width else None,
    )
