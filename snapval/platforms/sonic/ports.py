"""Interfaces and their neighbours. The switch has the last word on its ports; the kernel knows the other interfaces."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec.structs import replace

from snapval.platforms import linux
from snapval.platforms.commands import Command
from snapval.platforms.linux_answers import as_answer_to, as_text, columns, first_answer, is_json, megabits
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import Interface, LldpNeighbor
from snapval.state.ports import PHYSICAL

STATUS = Command("show interfaces status")
COUNTERS = Command("show interfaces counters")
_ADDRESSED = Command("show ip interfaces")
_LLDP_TABLE = Command("show lldp table")

_KINDS = {
    r"(Ethernet|eth|Eth)[\d/]+": PHYSICAL,
    r"PortChannel\d+": "bond",
    r"Loopback\d+|lo": "loopback",
    r"Vlan\d+": "vlan",
}
# Docker's come and go with its containers, and the other two only keep the kernel's bridge alive.
_INTERNAL = re.compile(r"docker\d+|veth\w+|Bridge|dummy")
_MAC = re.compile(r"(?:[\da-f]{2}:){5}[\da-f]{2}", re.IGNORECASE)


def parse_interfaces(outputs: Outputs) -> Iterable[Interface]:
    try:
        known = {row.name: replace(row, kind=_kind(row.name, row.kind)) for row in linux.parse_interfaces(outputs)}
    except Unsupported:
        outputs.do_without(linux.LINKS)
        known = {}
    text = as_text(first_answer(outputs, STATUS, _ADDRESSED))
    if "Admin/Oper" in text:
        known = {row.name: row for row in _addressed(text)} | known
    else:
        counted = _counters(outputs)
        for port in _ports(text):
            kernel = known.get(port.name, port)
            # The kernel counts only the packets that reach the CPU.
            errors, drops = counted.get(port.name, (None, None))
            state = {field: getattr(port, field) for field in ("oper", "admin", "mtu", "speed", "alias")}
            known[port.name] = replace(kernel, **state, master=port.master or kernel.master, errors=errors, drops=drops)
    return [row for row in known.values() if not _INTERNAL.fullmatch(row.name)]


def _kind(name: str, otherwise: str = "other") -> str:
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, name)), otherwise)


def _state(word: str) -> Literal["up", "down"]:
    return "up" if word == "up" else "down"


def _ports(text: str) -> Iterator[Interface]:
    rows = list(columns(text, "Interface", "Speed", "MTU", "Oper", "Admin"))
    # No total is printed. With no row at all, the ports have not been created yet.
    if not rows or not all(row["Admin"] in ("up", "down", "N/A") and [*row.values()][-1] for row in rows):
        raise Unreadable(f"'{STATUS.text}' lists no ports, or stops in the middle of one")
    for row in rows:
        yield Interface(
            name=row["Interface"],
            oper=_state(row["Oper"]),
            admin=_state(row["Admin"]),
            mtu=int(row["MTU"]) if row["MTU"].isdigit() else None,
            kind=_kind(row["Interface"], PHYSICAL),
            speed=megabits(row["Speed"]) if row["Oper"] == "up" else None,
            master=row["Vlan"] if row.get("Vlan", "").startswith("PortChannel") else None,
            alias=None if row.get("Alias") == "N/A" else row.get("Alias"),
        )


def _counters(outputs: Outputs) -> dict[str, tuple[int | None, int | None]]:
    if (output := outputs.optional(COUNTERS)) is None:
        return {}

    def both_ways(row: dict[str, str], what: str) -> int | None:
        counts = [row[f"{way}_{what}"].replace(",", "") for way in ("RX", "TX")]
        return sum(map(int, filter(str.isdigit, counts))) if any(map(str.isdigit, counts)) else None

    rows = columns(as_text(output), "IFACE", "RX_ERR", "TX_ERR", "RX_DRP", "TX_DRP")
    return {row["IFACE"]: (both_ways(row, "ERR"), both_ways(row, "DRP")) for row in rows}


def _addressed(text: str) -> Iterator[Interface]:
    """An interface's further addresses are on rows with no name."""
    held: dict[str, tuple[dict[str, str], list[str]]] = {}
    name = ""
    for row in columns(text, "Interface", "Admin/Oper", "IPv4 address/mask"):
        name = row["Interface"] or name
        held.setdefault(name, (row, []))[1].append(row["IPv4 address/mask"])
    for name, (row, addresses) in held.items():
        if not (states := re.fullmatch(r"(up|down|error)/(up|down|error)", row["Admin/Oper"])):
            raise Unreadable(f"'{_ADDRESSED.text}' stops in the middle of {name}")
        yield Interface(
            name=name,
            oper=_state(states[2]),
            admin=_state(states[1]),
            kind=_kind(name),
            master=row.get("Master") or None,
            addresses=tuple(sorted(address for address in addresses if not address.startswith("127."))),
        )


def parse_lldp(outputs: Outputs) -> Iterable[LldpNeighbor]:
    output = first_answer(outputs, linux.NEIGHBORS, _LLDP_TABLE)
    if is_json(output):
        return linux.parse_lldp(as_answer_to(linux.NEIGHBORS, output))
    text = as_text(output)
    rows = list(columns(text, "LocalPort", "RemoteDevice", "RemotePortID", "RemotePortDescr"))
    total = re.search(r"Total entries displayed: +(\d+)", text)
    if not total or int(total[1]) != len(rows):
        raise Unreadable(f"'{_LLDP_TABLE.text}' does not have as many neighbours as it counts")
    return [LldpNeighbor(row["LocalPort"], row["RemoteDevice"], _remote_port(row)) for row in rows]


def _remote_port(row: dict[str, str]) -> str:
    """By default lldpd identifies a port by its MAC and puts the name in the description."""
    named_by_mac = _MAC.fullmatch(row["RemotePortID"])
    return (row["RemotePortDescr"] if named_by_mac else "") or row["RemotePortID"]
