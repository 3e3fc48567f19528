"""LLDP neighbours."""

from collections.abc import Iterator
from html import unescape

from snapval.platforms.fields import Fields
from snapval.platforms.junos.interfaces import interface_name
from snapval.platforms.junos.replies import Element, document, reply, show
from snapval.platforms.platform import Outputs
from snapval.state import LldpNeighbor

_FIELDS = Fields(
    document=document,
    entries="*.lldp-neighbor-information",
    columns="""lldp-local-interface lldp-local-port-id lldp-remote-system-name lldp-remote-port-id
        lldp-remote-port-id-subtype lldp-remote-port-description""",
    details="lldp-ttl lldp-remote-system-capabilities-*",
    counters="lldp-age lldp-timemark lldp-local-port-ageout-count lldp-remote-chassis-id* lldp-remote-management-*",
    noise={
        "renumbered at a restart": "lldp-index",
        "repeats the port's bond": "lldp-local-parent-interface-name",
        "repeats the neighbour's version, serial number and port settings": "lldp-system-description lldp-org-*",
    },
)
# Older releases have no `detail`.
NEIGHBORS = show("lldp neighbors detail", "lldp neighbors", fields=_FIELDS)


def parse_lldp(outputs: Outputs) -> Iterator[LldpNeighbor]:
    for entry in reply(outputs, NEIGHBORS, "lldp-neighbors-information").every("lldp-neighbor-information"):
        chassis = entry.text("lldp-remote-chassis-id")
        yield LldpNeighbor(
            # Where both are given, the port ID is an SNMP index.
            port=interface_name(entry.text("lldp-local-interface") or entry.required("lldp-local-port-id")),
            neighbor=unescape(entry.text("lldp-remote-system-name")) or chassis,
            neighbor_port=interface_name(unescape(_remote_port(entry))),
            chassis_id=chassis,
            addresses=tuple(sorted(filter(None, entry.texts("lldp-remote-management-address")))),
            details=_FIELDS.details(entry),
        )


def _remote_port(entry: Element) -> str:
    """By default Junos identifies a port by its SNMP index and lldpd by its MAC. The name is then the description."""
    identifier, description = entry.text("lldp-remote-port-id"), entry.text("lldp-remote-port-description")
    subtype = entry.text("lldp-remote-port-id-subtype").lower()
    unnamed = subtype == "mac address" or (subtype == "locally assigned" and identifier.isdecimal())
    return (description or identifier) if unnamed else (identifier or description)
