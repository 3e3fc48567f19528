"""Interfaces and their neighbours."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from snapval.platforms import linux
from snapval.platforms.commands import Command
from snapval.platforms.cumulus.interface_lists import DUPLEX, NVUE_INTERFACES, parse_list
from snapval.platforms.fields import Fields
from snapval.platforms.frr import device, zebra_interfaces
from snapval.platforms.linux.answers import as_answer_to, as_text, first_answer, labelled
from snapval.platforms.linux.switching import permanent_macs
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Interface, LldpNeighbor
from snapval.state.details import join_details


def for_lit_ports(program: str, fields: Fields) -> Command:
    """One command that runs the program on each switch port that is up, under a line that names the port."""
    ports = "grep -lsx up /sys/class/net/swp*/operstate | cut -d/ -f5 | grep -vF ."
    loop = f'for port in $({ports}); do echo "# $port"; {program} "$port" || true; done'
    return Command(f"command -v ethtool >/dev/null || exit 127; {loop}", recorded_as=f"{program} swp", fields=fields)


def per_port(output: bytes) -> dict[str, str]:
    before, *parts = re.split(r"^# (swp\w+)\n", as_text(output), flags=re.MULTILINE)
    if before.strip():
        raise Unreadable(f"ethtool's output does not start with a port: {before.strip()[:100]!r}")
    return dict(zip(parts[::2], parts[1::2], strict=True))


_SETTINGS_FIELDS = Fields(
    document=lambda output: {port: labelled(text) for port, text in per_port(output).items()},
    entries="*",
    columns="Speed Auto-negotiation Duplex FEC?encodings",
    details="Link?detected Lanes Port",
    noise={
        "a heading": "Settings?for*",
        "what the driver and the far end offer, whose result is the speed": "Support* Advertised* Link?partner* *base*",
        "the driver's own settings": "PHYAD Transceiver MDI-X Wake-on Current?message?level drv* link* netlink*",
    },
)
LINK_SETTINGS = for_lit_ports("ethtool", _SETTINGS_FIELDS)
_NCLU_NEIGHBORS = Command("net show lldp json", fields=linux.NEIGHBORS.fields)


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    output = first_answer(outputs, linux.LINKS, NVUE_INTERFACES)
    rows = parse_list(output) if output.lstrip().startswith(b"{") else _from_kernel(outputs)
    # A VRF's MTU is the kernel's default, which changed between 4.x and 5.x.
    return (replace(row, mtu=None) if row.kind == "vrf" else row for row in rows)


def _from_kernel(outputs: Outputs) -> Iterator[Interface]:
    settings, macs = _SETTINGS_FIELDS.document(outputs.optional(LINK_SETTINGS) or b""), permanent_macs(outputs)
    rows = list(device.parse_interfaces(outputs))
    if settings:  # Zebra adds only the speeds, and in Cumulus Linux 4 it cannot be asked.
        outputs.make_up_for(zebra_interfaces.INTERFACES)
    for row in rows:
        told = settings.get(row.name, {})
        speed = re.fullmatch(r"(\d+)Mb/s", told.get("Speed", ""))
        yield replace(
            row,
            mac=macs.get(row.name, row.mac) if row.mac else None,
            speed=int(speed[1]) if speed else row.speed,
            autoneg={"on": True, "off": False}.get(told.get("Auto-negotiation", "")),
            duplex=DUPLEX.get(told.get("Duplex", "").lower()),
            fec=told.get("FEC encodings", "").lower() or None,
            details=join_details(row.details, _SETTINGS_FIELDS.details(told)) if told else row.details,
        )


def parse_lldp(outputs: Outputs) -> Iterator[LldpNeighbor]:
    return linux.parse_lldp(as_answer_to(linux.NEIGHBORS, first_answer(outputs, linux.NEIGHBORS, _NCLU_NEIGHBORS)))
