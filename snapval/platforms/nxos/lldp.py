"""LLDP neighbours."""

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import (
    Answer,
    Fields,
    as_json,
    is_dotted_mac,
    port_name,
    rows,
    search,
    sections,
    with_colons,
)
from snapval.platforms.nxos.config import ask_feature
from snapval.platforms.platform import Outputs
from snapval.port_names import full_name
from snapval.state import LldpNeighbor

# Only the detail names the port of a neighbour that identifies it by a MAC or an index, as servers and Junos do.
NEIGHBORS = (Command("show lldp neighbors detail"), *as_json("show lldp neighbors"))

# ntc-templates' template for the detail drops a neighbour that has no name, and loses one that has no VLAN line.
_DETAIL_FIELDS = {
    "chassis_id": "Chassis id",
    "port_id": "Port id",
    "l_port_id": "Local Port id",
    "port_desc": "Port Description",
    "sys_name": "System Name",
    "mgmt_addr": "Management Address",
    "mgmt_addr_ipv6": "Management Address IPV6",
}
_NOT_GIVEN = ("", "null", "not advertised")


def parse_lldp(outputs: Outputs) -> list[LldpNeighbor]:
    answer = ask_feature(outputs, "lldp", NEIGHBORS)
    if answer.text.startswith("ERROR: No neighbour information"):
        return []
    if answer.is_json:
        listed = [*rows(answer.document, "nbor"), *rows(answer.document, "nbor_detail")]
        total = answer.document.get("neigh_count", len(listed) or None)
    else:
        listed, total = _text_rows(answer), search(r"Total entries displayed: (\d+)", answer.text)
    if total is None:
        raise answer.unreadable("stops before its total")
    if len(listed) < int(total):
        raise answer.unreadable(f"counts {total} neighbours and lists {len(listed)}")
    return list(map(_neighbor, listed))


def _text_rows(answer: Answer) -> list[Fields]:
    if blocks := sections("Chassis id:", answer.text):
        return [{key: search(rf"^\s*{label}:(.*)", block) for key, label in _DETAIL_FIELDS.items()} for block in blocks]
    return [
        {"sys_name": row["neighbor_name"], "l_port_id": row["local_interface"], "port_id": row["neighbor_interface"]}
        for row in answer.by_template("show lldp neighbors")
        if row["local_interface"]
    ]


def _neighbor(row: Fields) -> LldpNeighbor:
    given = {key: str(value) for key, value in row.items() if value is not None and value not in _NOT_GIVEN}
    chassis, port = with_colons(given.get("chassis_id", "")), given["port_id"]
    if is_dotted_mac(port) or port.isdigit():
        port = given.get("port_desc", with_colons(port))
    return LldpNeighbor(
        port=port_name(given["l_port_id"]),
        neighbor=given.get("sys_name", chassis),
        neighbor_port=full_name(port),
        chassis_id=chassis,
        addresses=tuple(sorted(with_colons(given[key]) for key in ("mgmt_addr", "mgmt_addr_ipv6") if key in given)),
    )
