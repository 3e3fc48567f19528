"""The subnet of `subnet.py`, as ibdiagnet and UFM describe it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from benchmark.recording import write_device, write_inventory
from benchmark.subnet import TIME, Node, subnet_in
from snapval.state.infiniband import CONGESTION, COUNTER_LIMITS

_UNREAD = {f"Field{number}": 0 for number in range(40)}
"""A real port has about as many more fields, which are here for their size."""


def write_ibdiagnet(folder: Path, adapters: int, *windows: str) -> None:
    """The file WINDOW.db_csv for each window."""
    folder.mkdir(parents=True, exist_ok=True)
    for window in windows:
        tables = defaultdict(list)
        for name, record in _records(*subnet_in(window, adapters), later=window != "pre"):
            tables[name].append(record)
        with (folder / f"{window}.db_csv").open("w") as file:
            for name, records in tables.items():
                rows = (",".join(map(str, record.values())) for record in records)
                print(f"START_{name}", ",".join(records[0]), *rows, f"END_{name}\n", sep="\n", file=file)


def _records(nodes: list[Node], narrow: set[tuple[Node, int]], *, later: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    date = f"{datetime.fromtimestamp(TIME + 1800 * later, UTC):%Y-%m-%d %H:%M:%S} UTC +0000"
    yield "RUN_INFO", {"Date": date, "Args": ""}
    for node in nodes:
        guid = {"NodeGUID": f"{node.guid:#018x}"}
        guids = guid | {"PortGUID": f"{node.port_guid:#018x}"}
        kind = {"NodeDesc": f'"{node.description}"', "NumPorts": 64 if node.is_switch else 1}
        kind |= {"NodeType": 1 + node.is_switch, "SystemImageGUID": guid["NodeGUID"], "DeviceID": 1, "VendorID": 713}
        yield "NODES", kind | guids
        version = {"FWInfo_Extended_Major": 31, "FWInfo_Extended_Minor": 2012, "FWInfo_Extended_SubMinor": 1}
        yield "NODES_INFO", guid | version | {"HWInfo_UpTime": 86_400 + 1800 * later}
        yield "TEMP_SENSING", guid | {"CurrentTemperature": 50}
        for port in [*([0] if node.is_switch else []), *node.cables]:
            rate = {"LinkWidthActv": 16 if (node, port) in narrow else 2, "LinkSpeedActv": 0x804}
            up = {"PortPhyState": 5, "PortState": 4, "NMTU": 5, "OpVLs": 3}
            yield "PORTS", guids | {"PortNum": port, "LID": node.lid, "LMC": 0} | rate | up | _UNREAD
        for port, (far, far_port) in node.cables.items():
            counters = dict.fromkeys(COUNTER_LIMITS, 0) | {CONGESTION: node.waits(port, later)}
            yield "PM_INFO", guid | {"PortNumber": port} | counters | _UNREAD
            if node.lid < far.lid:
                far_end = {"NodeGuid2": f"{far.guid:#018x}", "PortNum2": far_port}
                yield "LINKS", {"NodeGuid1": guid["NodeGUID"], "PortNum1": port} | far_end
        for index, key in enumerate(() if node.is_switch else node.keys):
            yield "PKEY", guids | {"BlockNum": 0, "Index": index, "PKey": hex(key & 0x7FFF), "Membership": 1}
        if node is nodes[0]:
            yield "SM_INFO", guids | {"PortNumber": 1, "ActCount": 1000 + 900 * later, "SmState": 3, "Priority": 15}


def write_ufm(folder: Path, adapters: int, *windows: str) -> None:
    """An inventory, and a recording of each window."""
    write_inventory(folder, {"ufm": {"host": "198.18.0.1"}}, platform="ufm")
    for window in windows:
        replies = _replies(*subnet_in(window, adapters), later=window != "pre")
        texts = {path: msgspec.json.encode(reply).decode() for path, reply in replies.items()}
        write_device(folder / window / "ufm", texts, TIME + 1800 * (window != "pre"))


def _replies(nodes: list[Node], narrow: set[tuple[Node, int]], *, later: bool) -> dict[str, Any]:
    systems: dict[str, dict[str, Any]] = {}
    ports, links, sampled = [], [], {}
    partitions: dict[str, dict[str, list[Any]]] = defaultdict(lambda: {"guids": []})
    for node in nodes:
        guid = f"{node.port_guid:016x}"
        new = {"guid": guid, "system_name": node.name, "type": "switch" if node.is_switch else "host"}
        system = systems.setdefault(
            node.name, {**new, "sm_mode": "activeSM" if node is nodes[0] else "noSM", "ports": []}
        )
        for port, (far, far_port) in node.cables.items():
            system["ports"].append(name := f"{guid}_{port}")
            where = {"guid": guid, "name": name, "number": port, "lid": node.lid, "systemID": system["guid"]}
            up = {"logical_state": "Active", "physical_state": "Link Up", "node_description": node.description}
            rate = {"active_speed": "NDR", "active_width": "2x" if (node, port) in narrow else "4x", "mtu": 4096}
            ports.append(where | up | rate | _UNREAD)
            counters = {"LinkDowned": 0, "SymbolErrors": 0, "RcvErrors": 0, "XmitWait": node.waits(port, later)}
            sampled[name] = {"statistics": {f"Infiniband_{key}": value for key, value in (counters | _UNREAD).items()}}
            if node.lid < far.lid:
                links.append({"source_port_name": name, "destination_port_name": f"{far.port_guid:016x}_{far_port}"})
        for index, key in enumerate(() if node.is_switch else node.keys):
            partitions[hex(key & 0x7FFF)]["guids"].append({"guid": guid, "membership": "full", "index0": not index})
    return {
        "/app/ufm_version": {"ufm_release_version": "6.23.1-6"},
        "/app/smconf": {"subnet_prefix": "0xfe80000000000000"},
        **{path: [] for path in ("/app/alarms", "/app/unhealthy_ports", "/app/sharp/resources")},
        "/resources/systems": list(systems.values()),
        "/resources/ports": ports,
        "/resources/links": links,
        "/resources/pkeys?guids_data=true": partitions,
        "/monitoring/session/0/data": {f"2027-01-01 00:{30 * later:02}:00": {"Ports": sampled}},
    }
