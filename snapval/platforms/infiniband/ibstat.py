"""The host's own adapters."""

import re
from collections.abc import Iterator

from snapval.platforms.commands import Command
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import IbPort, System
from snapval.state.infiniband import INFINIBAND, firmware_of, guid_of

IBSTAT = Command("ibstat")

_IS_SM = 0x2
"""The capability that a port has for as long as a subnet manager holds it open."""
_FIELD = re.compile(r"^\s+([A-Za-z ]+): *(.*?)\s*$", re.MULTILINE)
_LINK_LAYERS = {"IB": INFINIBAND, "InfiniBand": INFINIBAND, "Ethernet": "ethernet"}


def read_ports(outputs: Outputs) -> list[IbPort]:
    return parse_ports(outputs.text(IBSTAT))


def read_system(outputs: Outputs) -> Iterator[System]:
    """The host's version is its adapters' firmware, which is what `upgrade` means here."""
    yield System(firmware_of(outputs.once(read_ports)))


def parse_ports(text: str) -> list[IbPort]:
    _, *parts = re.split(r"^(?:CA|Switch|Router) '(.*)'\s*?$", text, flags=re.MULTILINE)
    if not parts:
        raise Unreadable("'ibstat' lists no adapter")
    try:
        return [port for name, block in zip(parts[::2], parts[1::2], strict=True) for port in _ports(name, block)]
    except (KeyError, ValueError) as error:
        raise Unreadable(f"the output of 'ibstat' is cut short or damaged ({error})") from None


def _ports(name: str, block: str) -> Iterator[IbPort]:
    head, *parts = re.split(r"^\s+Port (\d+):\s*?$", block, flags=re.MULTILINE)
    adapter = dict(_FIELD.findall(head))
    if len(parts) // 2 < int(adapter["Number of ports"]):
        raise ValueError(f"{name} has more ports than are listed")
    for number, lines in zip(parts[::2], parts[1::2], strict=True):
        port = dict(_FIELD.findall(lines))
        yield IbPort(
            adapter=name,
            port=int(number),
            guid=guid_of(port["Port GUID"]),
            node_guid=guid_of(adapter["Node GUID"]),
            system_guid=guid_of(adapter["System image GUID"]),
            state=port["State"].lower(),
            physical=port["Physical state"].lower(),
            rate=float(port["Rate"].partition(" ")[0]),
            firmware=adapter["Firmware version"],
            link_layer=_LINK_LAYERS[port["Link layer"]],
            lid=int(port["Base lid"]),
            sm_lid=int(port["SM lid"]),
            runs_sm=bool(int(port["Capability mask"], 16) & _IS_SM),
        )
