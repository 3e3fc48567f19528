"""Choosing the ports to ask from: the tools' default may be an Ethernet port, and a host may be on several subnets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from snapval.platforms.commands import Command
from snapval.platforms.ibdiagnet.run import sweep_from, sweeps
from snapval.platforms.ibdiagnet.sweep import ROWS
from snapval.platforms.infiniband.discovery import (
    HEADER,
    IBLINKINFO,
    IBNETDISCOVER,
    Discovery,
    parse_discovery,
    parse_links,
    with_contradictions,
)
from snapval.platforms.infiniband.ibstat import read_ports
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import IbLink, IbNode, IbPort, Table
from snapval.state.infiniband import ACTIVE, INFINIBAND
from snapval.state.nvlink import bridge_ports, has_other_servers
from snapval.state.table import Row

_ADAPTER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


@dataclass(frozen=True)
class View:
    """One subnet. Saved output does not say from which port it was seen."""

    port: IbPort | None
    nodes: list[IbNode]
    records: list[dict[str, Any]]


def from_port(command: Command, port: IbPort | None, lid: int | None = None, number: int | None = None) -> Command:
    """The command as asked from that port, about a LID and one of its ports. A name that a device gave is vetted."""
    if port is None:
        return command
    if not _ADAPTER_NAME.fullmatch(port.adapter):
        raise Unreadable(f"the adapter name {port.adapter!r} is not safe to put in a command")
    target = "".join(f" {each:d}" for each in (lid, number) if each is not None)
    vantage = f"-C {port.adapter} -P {port.port:d}"
    text = f"{command.text} {vantage}{target}"
    return replace(command, text=text, recorded_as=(command.recorded_as or command.text) + target, variant=vantage)


def linked_ports(outputs: Outputs) -> list[IbPort]:
    """The ports from which anything can be asked, the active ones first."""
    ports = [port for port in outputs.once(read_ports) if port.linked]
    if not ports:
        raise Unreadable("none of its InfiniBand ports has a link, so the subnet is unseen from here")
    return sorted(ports, key=lambda port: port.state != ACTIVE)


def views(outputs: Outputs) -> list[View]:
    """Each subnet once, however many of the host's ports are on it. A private NVLink subnet is left out."""
    if outputs.device is None:
        return [View(None, *parse_discovery(outputs.text(IBNETDISCOVER)))]
    found: list[View] = []
    seen = set(outputs.device.swept_ports)
    failures: dict[IbPort, Unreadable] = {}
    ports = linked_ports(outputs)
    bridge = bridge_ports(outputs.once(read_ports))
    for port in ports:
        if port.guid not in seen:
            try:
                nodes, records = _discover(outputs, port)
            except Unreadable as failure:
                failures[port] = failure
                continue
            seen.update(guid for node in nodes for _, guid in node.port_guids)
            if port not in bridge or has_other_servers(nodes, bridge):
                found.append(View(port, nodes, records))
    # A virtual function may not discover, and is not discovered. Its card's own port speaks for it.
    cards = {(port.system_guid, port.sm_lid) for port in ports if port.guid in seen}
    for port, reason in failures.items():
        if (port.system_guid, port.sm_lid) not in cards and not (found and port in bridge):
            raise reason
    if not found and any(port.link_layer == INFINIBAND and not port.linked for port in outputs.once(read_ports)):
        raise Unreadable("only its NVLink ports have a link, so the subnet is unseen from here")
    return found


def read_nodes(outputs: Outputs) -> list[IbNode]:
    return [node for view in outputs.once(views) for node in view.nodes]


def links_by_port(outputs: Outputs) -> dict[IbPort | None, list[IbLink]]:
    ports = [view.port for view in outputs.once(views)] if outputs.device else [None]
    if outputs.device and outputs.device.ibdiagnet:
        return {port: list(outputs.once(sweeps)[port].links()) for port in ports}
    return {port: parse_links(outputs.text(from_port(IBLINKINFO, port))) for port in ports}


def read_links(outputs: Outputs) -> list[IbLink]:
    links = outputs.once(links_by_port)
    if outputs.device is None:
        return links[None]
    return [link for view in outputs.once(views) for link in with_contradictions(links[view.port], view.records)]


def read_swept(table: Table[Row], outputs: Outputs) -> Iterator[Row]:
    """A table from ibdiagnet, which runs once for each subnet."""
    for port in [view.port for view in outputs.once(views)] if outputs.device else [None]:
        yield from ROWS[table](outputs.once(sweeps)[port])


def _discover(outputs: Outputs, port: IbPort) -> Discovery:
    command = from_port(IBNETDISCOVER, port)  # This vets the port's name.
    if outputs.device and outputs.device.ibdiagnet:
        return Discovery(list(sweep_from(outputs, port).nodes()), [])
    text = outputs.text(command)
    found = parse_discovery(text)
    if HEADER not in text:
        raise Unreadable("the output of 'ibnetdiscover' lacks its header")
    return found
