"""LLDP neighbours."""

import re

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.nxos.answers import (
    Answer,
    Entry,
    as_json,
    comparable,
    document_of,
    is_dotted_mac,
    port_name,
    rows,
    search,
    sections,
    table_of,
    with_colons,
)
from snapval.platforms.nxos.config import ask_feature
from snapval.platforms.nxos.lines import Lines, labelled
from snapval.platforms.platform import Outputs
from snapval.port_names import full_name
from snapval.state import LldpNeighbor

# ntc-templates' template for the detail drops a neighbour that has no name, and loses one that has no VLAN line.
_LINES = Lines(
    labelled(
        {
            "chassis_id": "Chassis id",
            "port_id": "Port id",
            "l_port_id": "Local Port id",
            "port_desc": "Port Description",
            "sys_name": "System Name",
            "sys_desc": "System Description",
            "ttl": "Time remaining",
            "system_capability": "System Capabilities",
            "enabled_capability": "Enabled Capabilities",
            "mgmt_addr": "Management Address",
            "mgmt_addr_ipv6": "Management Address IPV6",
            "vlan_id": "Vlan ID",
            "neigh_count": "Total entries displayed",
        }
    )
)
_REST_OF_DESCRIPTION = re.compile(r"(?s)(System Description:[^\n]*)\n.*?(?=Time remaining:)")
_NOT_GIVEN = ("", "null", "not advertised")


def _document(answer: Answer) -> Entry:
    if answer.is_json:
        return answer.document
    if blocks := sections("Chassis id:", answer.text):
        listed = [_LINES.read(_REST_OF_DESCRIPTION.sub(r"\1\n", block)) for block in blocks]
    else:
        listed = [
            {
                "sys_name": row["neighbor_name"],
                "l_port_id": row["local_interface"],
                "port_id": row["neighbor_interface"],
                "enabled_capability": row["capabilities"],
            }
            for row in answer.by_template("show lldp neighbors")
            if row["local_interface"]
        ]
    return table_of("nbor", listed) | {"neigh_count": search(r"Total entries displayed: (\d+)", answer.text)}


FIELDS = Fields(
    entries="TABLE_nbor.ROW_nbor TABLE_nbor_detail.ROW_nbor_detail",
    columns="l_port_id port_id sys_name",
    details="enabled_capability vlan_id",
    counters="chassis_id mgmt_addr mgmt_addr_ipv6 port_desc ttl neigh_count",
    noise={
        "says how another field is written": "*_type neigh_hdr",
        "changes with the neighbour's software": "sys_desc system_capability hold_time",
    },
    document=document_of(_document),
)
# Only the detail names the port of a neighbour that identifies it by a MAC or an index, as servers and Junos do.
NEIGHBORS = (Command("show lldp neighbors detail", fields=FIELDS), *as_json("show lldp neighbors", FIELDS))


def parse_lldp(outputs: Outputs) -> list[LldpNeighbor]:
    answer = ask_feature(outputs, "lldp", NEIGHBORS)
    if answer.text.startswith("ERROR: No neighbour information"):
        return []
    document = _document(answer)
    listed = [*rows(document, "nbor"), *rows(document, "nbor_detail")]
    if (total := document.get("neigh_count", len(listed) or None)) is None:
        raise answer.unreadable("stops before its total")
    if len(listed) < int(total):
        raise answer.unreadable(f"counts {total} neighbours and lists {len(listed)}")
    return list(map(_neighbor, listed))


def _neighbor(row: Entry) -> LldpNeighbor:
    given = {key: str(value) for key, value in row.items() if value is not None and value not in _NOT_GIVEN}
    chassis, port = with_colons(given.get("chassis_id", "")), given["port_id"]
    if is_dotted_mac(port) or port.isdigit():
        port = given.get("port_desc", with_colons(port))
    if "enabled_capability" in given:
        given["enabled_capability"] = given["enabled_capability"].replace(", ", "")
    return LldpNeighbor(
        port=port_name(given["l_port_id"]),
        neighbor=given.get("sys_name", chassis),
        neighbor_port=full_name(port),
        chassis_id=chassis,
        addresses=tuple(sorted(with_colons(given[key]) for key in ("mgmt_addr", "mgmt_addr_ipv6") if key in given)),
        details=FIELDS.details(comparable(given)),
    )
