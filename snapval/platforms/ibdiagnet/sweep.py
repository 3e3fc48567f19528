"""From ibdiagnet's tables to the rows that infiniband-diags would give for the same subnet."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

from snapval import state
from snapval.platforms.ibdiagnet.database import COUNTERS, FINDINGS, Record, parse_database
from snapval.platforms.platform import Unreadable, Unsupported
from snapval.state import IbCounters, IbLink, IbManager, IbNode, IbPartition, Table
from snapval.state.details import encode_details
from snapval.state.infiniband import (
    ACTIVE,
    ACTIVE_PORT_FAILURES,
    DISABLED,
    LINK_UP,
    MASTER,
    NO_LINK,
    NOT_TOLD,
    QUERY_FAILURES,
    SILENT,
    STANDBY,
    NodeKind,
    guid_of,
    pkey_of,
)
from snapval.state.sweeps import firmware_version

_KINDS: dict[str, NodeKind] = {"1": "adapter", "2": "switch", "3": "router"}
_STATES = {"1": NO_LINK, "2": "initialize", "3": "armed", "4": ACTIVE}
_PHYSICAL = {"1": "sleep", "2": "polling", "3": DISABLED, "4": "training", "5": LINK_UP, "6": "linkerrorrecovery"}
_ROLES = {"0": "notactive", "1": "discovering", "2": STANDBY, "3": MASTER}
_WIDTHS = {"1": 1, "2": 4, "4": 8, "8": 12, "16": 2}
_LANES = {"1": 1, "2": 2, "3": 4, "4": 8, "5": 15}
_SPEEDS = {0: "SDR", 1: "DDR", 2: "QDR", 8: "FDR", 9: "EDR", 10: "HDR", 11: "NDR", 16: "FDR10", 24: "XDR"}
"""By the highest bit that is set. A port may also set that of an older speed."""
_NARROW, _WIDE = ([name.lower() + ending for name in COUNTERS] for ending in ("", "ext"))
"""The columns of the error counters, and of their 64-bit forms."""
_KEYS_IN_A_BLOCK = 32
_DATE = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(?: \S+)? ([+-]\d{4})")


class Sweep:
    """One run. Each method gives the rows of one table, or raises Unreadable if its stage did not run."""

    def __init__(self, text: str) -> None:
        self._tables = parse_database(text)
        self._ports = {_end(each, "portnum"): each for each in self._stage("PORTS", "discovery")}
        self._port_guids: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for (node, number), port in sorted(self._ports.items()):
            self._port_guids[node].append((number, guid_of(port["portguid"])))
        self._nodes = {node.guid: node for node in map(self._node, self._stage("NODES", "discovery"))}
        self._peers: dict[tuple[str, int], tuple[str, int]] = {}
        for link in self._stage("LINKS", "discovery"):
            one, other = ((guid_of(link[f"nodeguid{side}"]), int(link[f"portnum{side}"])) for side in "12")
            self._peers |= {one: other, other: one}
        if not self._nodes:
            raise Unreadable("ibdiagnet's table NODES is empty, or its columns are not separated by commas")
        if not self._peers:
            raise Unreadable("ibdiagnet found no link, so the subnet is unseen from its host")
        if self._peers.keys() - self._ports.keys() or self._port_guids.keys() != self._nodes.keys():
            raise Unreadable("ibdiagnet's tables of nodes, ports and links do not agree")
        self._origin = guid_of(self._tables["NODES"][0]["portguid"])
        self._run = self._tables["RUN_INFO"][0]
        date = _DATE.search(self._run.get("date", ""))
        self._time = int(datetime.fromisoformat(date[1] + date[2]).timestamp()) if date else None

    def runs(self) -> Iterator[state.IbSweep]:
        options = self._run.get("args", "")
        skipped = {stage for stages in re.findall(r"--skip[ =]+(\S+)", options) for stage in stages.split(",")}
        yield state.IbSweep(self._origin, self._time, tuple(sorted(skipped)), cleared="-pc" in options)

    def nodes(self) -> Iterator[IbNode]:
        return iter(self._nodes.values())

    def links(self) -> Iterator[IbLink]:
        for node in self._nodes.values():
            if node.kind != "switch":
                yield from (self._link(node.guid, number) for number, _ in node.port_guids)
                continue
            for number in range(1, node.port_count + 1):
                if (node.guid, number) in self._ports:
                    yield self._link(node.guid, number)
                else:  # It lists only the ports that have a link.
                    yield IbLink(node.port_guids[0][1], number, NO_LINK, NOT_TOLD, self._lid(node.guid, 0))

    def port_settings(self) -> Iterator[state.IbPortSettings]:
        for (_, number), port in self._active_ports():
            mtu = _number(port["nmtu"])
            yield state.IbPortSettings(guid_of(port["portguid"]), number, mtu and 128 << mtu, _LANES.get(port["opvls"]))

    def managers(self) -> Iterator[IbManager]:
        answers = self._stage("SM_INFO", "sm")
        for each in answers:
            guid, lid = guid_of(each["portguid"]), self._lid(*_end(each, "portnumber"))
            role, priority, activity = _ROLES[each["smstate"]], int(each["priority"]), int(each["actcount"])
            yield IbManager(guid, lid, self._origin, role, priority, listed=True, activity=activity)
        if not answers:
            yield IbManager("", 0, self._origin, SILENT)

    def partitions(self) -> Iterator[IbPartition]:
        """A table may hold a key twice. Full membership counts, at the first index."""
        entries = defaultdict(list)
        for each in self._stage("PKEY", "pkey"):
            if self._nodes[guid_of(each["nodeguid"])].kind == "adapter":
                index = int(each["blocknum"]) * _KEYS_IN_A_BLOCK + int(each["index"])
                key = guid_of(each["portguid"]), pkey_of(int(each["pkey"], 16))
                entries[key].append((index, each["membership"] == "1"))
        for (guid, pkey), found in entries.items():
            yield IbPartition(guid, pkey, "full" if any(full for _, full in found) else "limited", min(found)[0])

    def counters(self) -> Iterator[IbCounters]:
        unread = {end for end, _ in self._active_ports()}
        for each in self._stage("PM_INFO", "pm"):
            end = _end(each, "portnumber")
            wide = list(map(_number, map(each.get, _WIDE)))
            values = [
                _number(each[column]) if value is None else value for column, value in zip(_NARROW, wide, strict=True)
            ]
            if set(values) == {None}:
                continue
            unread.discard(end)
            if counts := tuple((name, value) for name, value in zip(COUNTERS, values, strict=True) if value):
                sent, received = (_number(each.get(f"port{way}pktsextended")) for way in ("xmit", "rcv"))
                guid = guid_of(self._ports[end]["portguid"])
                yield IbCounters(guid, end[1], counts, None not in wide, sent, received)
        if unread:
            yield IbCounters("", 0, ((QUERY_FAILURES, len(unread)), (ACTIVE_PORT_FAILURES, len(unread))))

    def firmware(self) -> Iterator[state.IbFirmware]:
        for each in self._stage("NODES_INFO", "nodes_info"):
            extended, plain = (
                firmware_version(*(_number(each.get(prefix + part)) or 0 for part in ("major", "minor", "subminor")))
                for prefix in ("fwinfo_extended_", "fwinfo_")
            )
            uptime = _number(each.get("hwinfo_uptime")) or None
            yield state.IbFirmware(guid_of(each["nodeguid"]), extended or plain, uptime, self._time)

    def temperatures(self) -> Iterator[state.IbTemperature]:
        for each in self._stage("TEMP_SENSING", "temp_sensing"):
            if celsius := _number(each["currenttemperature"]):
                yield state.IbTemperature(guid_of(each["nodeguid"]), celsius)

    def adaptive_routing(self) -> Iterator[state.IbAdaptiveRouting]:
        if "AR_INFO" not in self._tables:
            raise Unsupported("this run of ibdiagnet has no table AR_INFO")
        enabled = {guid_of(each["nodeguid"]) for each in self._tables["AR_INFO"] if _number(each["e"])}
        switches = (guid for guid, node in self._nodes.items() if node.kind == "switch")
        return (state.IbAdaptiveRouting(guid, guid in enabled) for guid in switches)

    def warnings(self) -> Iterator[state.IbWarning]:
        found = {}
        for name, records in self._tables.items():
            kind, _, stage = name.partition("_")
            for each in records if name.startswith(FINDINGS) else ():
                guid, port = f"0x{_number(each['nodeguid']) or 0:016x}", _number(each["portnumber"]) or 0
                key = guid, port, each["eventname"]
                found[key] = state.IbWarning(*key, stage, kind == "ERRORS", each["summary"][:300])
        return iter(found.values())

    def _stage(self, table: str, stage: str) -> list[Record]:
        if table not in self._tables:
            raise Unreadable(f"ibdiagnet skipped its stage '{stage}', or did not reach it")
        return self._tables[table]

    def _node(self, record: Record) -> IbNode:
        guid, description, kind = guid_of(record["nodeguid"]), record["nodedesc"].strip(), _KINDS[record["nodetype"]]
        if guid not in self._port_guids:
            raise Unreadable(f"ibdiagnet lists no port of node {guid}")
        guids = [(0, guid_of(record["portguid"]))] if kind == "switch" else self._port_guids[guid]
        # Under the names and in the spelling of ibnetdiscover, so that the two can be compared.
        details = {"vendid": "vendorid", "devid": "deviceid", "sysimgguid": "systemimageguid"}
        return IbNode(
            guid,
            "sharp" if kind == "adapter" and "Aggregation Node" in description else kind,
            description,
            int(record["numports"]),
            tuple(guids),
            _number(self._ports[guid, guids[0][0]]["lmc"]),
            encode_details({name: hex(int(record[column], 0)) for name, column in details.items()}),
        )

    def _link(self, node: str, number: int) -> IbLink:
        port, peer = self._ports[node, number], self._peers.get((node, number))
        linked = (logical := _STATES[port["portstate"]]) != NO_LINK
        return IbLink(
            guid=guid_of(port["portguid"]),
            port=number,
            state=logical,
            physical=_PHYSICAL.get(port["portphystate"], NOT_TOLD),
            lid=self._lid(node, number),
            width=_WIDTHS.get(port["linkwidthactv"]) if linked else None,
            speed=_SPEEDS.get((_number(port["linkspeedactv"]) or 0).bit_length() - 1) if linked else None,
            peer_guid=guid_of(self._ports[peer]["portguid"]) if peer else None,
            peer_port=peer[1] if peer else None,
        )

    def _lid(self, node: str, number: int) -> int:
        return int(self._ports[node, 0 if self._nodes[node].kind == "switch" else number]["lid"])

    def _active_ports(self) -> Iterator[tuple[tuple[str, int], Record]]:
        return ((end, port) for end, port in self._ports.items() if end[1] and _STATES[port["portstate"]] == ACTIVE)


ROWS: dict[Table[Any], Callable[[Sweep], Iterator[Any]]] = {
    state.IB_SWEEPS: Sweep.runs,
    state.IB_NODES: Sweep.nodes,
    state.IB_LINKS: Sweep.links,
    state.IB_PORT_SETTINGS: Sweep.port_settings,
    state.IB_SM: Sweep.managers,
    state.IB_PKEYS: Sweep.partitions,
    state.IB_ERRORS: Sweep.counters,
    state.IB_FIRMWARE: Sweep.firmware,
    state.IB_TEMPERATURES: Sweep.temperatures,
    state.IB_ADAPTIVE_ROUTING: Sweep.adaptive_routing,
    state.IB_WARNINGS: Sweep.warnings,
}


def _end(record: Record, port_column: str) -> tuple[str, int]:
    return guid_of(record["nodeguid"]), int(record[port_column])


@lru_cache(maxsize=1024)  # Most cells are 0 or N/A.
def _number(text: str | None) -> int | None:
    """None for `N/A`, `ERR` and `-1`, which stand for a value that the node did not give."""
    text = (text or "").strip()
    return int(text) if text.isdecimal() else int(text, 16) if text.startswith("0x") else None
