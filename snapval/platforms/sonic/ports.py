"""Interfaces and their neighbours. Ports are as SONiC lists them, and other interfaces as the kernel does."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec.structs import replace

from snapval.platforms import linux
from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.linux.answers import (
    ALL_COUNTERS,
    as_answer_to,
    as_text,
    columns,
    first_answer,
    is_json,
    megabits,
)
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import Interface, LldpNeighbor
from snapval.state.details import join_details
from snapval.state.ports import PHYSICAL

_STATUS_FIELDS = Fields(
    document=lambda output: list(columns(as_text(output), "Interface", "Speed", "MTU", "Oper", "Admin")),
    columns="Interface Speed MTU FEC Vlan Oper Admin",
    details="Lanes Type Asym?PFC access_port kernel_differs_in",  # The last two are made by the parser.
    counters="Alias",
)
_ADDRESS_FIELDS = Fields(
    document=lambda output: list(columns(as_text(output), "Interface", "Admin/Oper", "IPv4 address/mask")),
    columns="Interface IPv4?address/mask Master Admin/Oper",
    details="Flags",
    noise={"repeats the BGP sessions": "BGP?Neighbor Neighbor?IP"},
)
_LLDP_FIELDS = Fields(
    document=lambda output: list(
        columns(as_text(output), "LocalPort", "RemoteDevice", "RemotePortID", "RemotePortDescr")
    ),
    columns="LocalPort RemoteDevice RemotePortID RemotePortDescr Capability",
    details="router",
)
STATUS = Command("show interfaces status", fields=_STATUS_FIELDS)
COUNTERS = Command("show interfaces counters", fields=ALL_COUNTERS)
_ADDRESSED = Command("show ip interfaces", fields=_ADDRESS_FIELDS)
_LLDP_TABLE = Command("show lldp table", fields=_LLDP_FIELDS)

_MODES = {"routed": "routed", "trunk": "bridged", "access": "bridged"}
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
    output = first_answer(outputs, STATUS, _ADDRESSED)
    if b"Admin/Oper" in output:
        known = {row.name: row for row in _addressed(output)} | known
    else:
        counted = _counters(outputs)
        for port in _ports(output):
            row = _with_kernel(port, known[port.name]) if port.name in known else port
            # The kernel counts only the packets that reach the CPU.
            packets, errors, drops = counted.get(port.name, (None, None, None))
            known[port.name] = replace(row, packets=packets, errors=errors, drops=drops)
    return [row for row in known.values() if not _INTERNAL.fullmatch(row.name)]


def _with_kernel(port: Interface, kernel: Interface) -> Interface:
    """The kernel's copy of a port carries BGP and ARP, so it must agree with a port that is up."""
    differing = [name for name in ("oper", "admin", "mtu") if getattr(port, name) not in (None, getattr(kernel, name))]
    agreement = _STATUS_FIELDS.details({"kernel_differs_in": differing if port.oper == "up" else []})
    return replace(
        kernel,
        **{name: getattr(port, name) for name in ("oper", "admin", "mtu", "speed", "alias", "fec", "mode")},
        master=port.master or kernel.master,
        details=join_details(kernel.details, port.details, agreement),
    )


def _kind(name: str, otherwise: str = "other") -> str:
    return next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, name)), otherwise)


def _state(word: str) -> Literal["up", "down"]:
    return "up" if word == "up" else "down"


def _ports(output: bytes) -> Iterator[Interface]:
    rows = _STATUS_FIELDS.document(output)
    # No total is printed. With no row at all, the ports have not been created yet.
    if not rows or not all(row["Admin"] in ("up", "down", "N/A") and [*row.values()][-1] for row in rows):
        raise Unreadable(f"'{STATUS.text}' lists no ports, or stops in the middle of one")
    for row in rows:
        vlan = row.get("Vlan", "N/A")
        # The transceiver's type is N/A for some time after a start.
        told = {heading: cell for heading, cell in row.items() if cell != "N/A"}
        yield Interface(
            name=row["Interface"],
            oper=_state(row["Oper"]),
            admin=_state(row["Admin"]),
            mtu=int(row["MTU"]) if row["MTU"].isdigit() else None,
            kind=_kind(row["Interface"], PHYSICAL),
            speed=megabits(row["Speed"]) if row["Oper"] == "up" else None,
            master=vlan if vlan.startswith("PortChannel") else None,
            alias=told.get("Alias"),
            details=_STATUS_FIELDS.details(told, {"access_port": True} if vlan == "access" else {}),
            mode=None if vlan == "N/A" or vlan.startswith("PortChannel") else _MODES.get(vlan, vlan),
            fec=told.get("FEC", "default").lower() if "FEC" in row else None,
        )


def _counters(outputs: Outputs) -> dict[str, tuple[int | None, ...]]:
    if (output := outputs.optional(COUNTERS)) is None:
        return {}

    def both_ways(row: dict[str, str], what: str) -> int | None:
        counts = [row.get(f"{way}_{what}", "").replace(",", "") for way in ("RX", "TX")]
        return sum(map(int, filter(str.isdigit, counts))) if any(map(str.isdigit, counts)) else None

    rows = columns(as_text(output), "IFACE", "RX_ERR", "TX_ERR", "RX_DRP", "TX_DRP")
    return {row["IFACE"]: tuple(both_ways(row, what) for what in ("OK", "ERR", "DRP")) for row in rows}


def _addressed(output: bytes) -> Iterator[Interface]:
    """An interface's further addresses are on rows with no name."""
    held: dict[str, tuple[dict[str, str], list[str]]] = {}
    name = ""
    for row in _ADDRESS_FIELDS.document(output):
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
            details=_ADDRESS_FIELDS.details(row),
        )


def parse_lldp(outputs: Outputs) -> Iterable[LldpNeighbor]:
    output = first_answer(outputs, linux.NEIGHBORS, _LLDP_TABLE)
    if is_json(output):
        return linux.parse_lldp(as_answer_to(linux.NEIGHBORS, output))
    rows = _LLDP_FIELDS.document(output)
    total = re.search(rb"Total entries displayed: +(\d+)", output)
    if not total or int(total[1]) != len(rows):
        raise Unreadable(f"'{_LLDP_TABLE.text}' does not have as many neighbours as it counts")
    return [
        LldpNeighbor(
            row["LocalPort"],
            row["RemoteDevice"],
            _remote_port(row),
            details=_LLDP_FIELDS.details({"router": "R" in row.get("Capability", "")}),
        )
        for row in rows
    ]


def _remote_port(row: dict[str, str]) -> str:
    """By default lldpd identifies a port by its MAC and puts the name in the description."""
    named_by_mac = _MAC.fullmatch(row["RemotePortID"])
    return (row["RemotePortDescr"] if named_by_mac else "") or row["RemotePortID"]
