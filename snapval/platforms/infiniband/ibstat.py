"""The host's own adapters."""

import re
from collections.abc import Iterator

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import IbPort, System
from snapval.state.infiniband import INFINIBAND, firmware_of, guid_of

_IS_SM = 0x2
"""The capability that a port has for as long as a subnet manager holds it open."""
_FIELD = re.compile(r"^\s+([A-Za-z ]+): *(.*?)\s*$", re.MULTILINE)
_LINK_LAYERS = {"IB": INFINIBAND, "InfiniBand": INFINIBAND, "Ethernet": "ethernet"}


def _entries(text: str) -> list[dict[str, str]]:
    """Each port's fields, with those of its adapter."""
    _, *adapters = re.split(r"^(?:CA|Switch|Router) '(.*)'\s*?$", text, flags=re.MULTILINE)
    if not adapters:
        raise Unreadable("'ibstat' lists no adapter")
    entries = []
    for name, block in zip(adapters[::2], adapters[1::2], strict=True):
        head, *ports = re.split(r"^\s+Port (\d+):\s*?$", block, flags=re.MULTILINE)
        adapter = {"CA": name, **dict(_FIELD.findall(head))}
        if len(ports) // 2 < int(adapter["Number of ports"]):
            raise ValueError(f"{name} has more ports than are listed")
        for number, lines in zip(ports[::2], ports[1::2], strict=True):
            entries.append({**adapter, "Port": number, **dict(_FIELD.findall(lines))})
    return entries


FIELDS = Fields(
    columns="CA Port Firmware?version *GUID State Physical?state Rate Base?lid SM?lid LMC Capability?mask Link?layer",
    details="CA?type Hardware?version Number?of?ports",
    document=lambda output: _entries(output.decode(errors="replace")),
)
IBSTAT = Command("ibstat", fields=FIELDS)


def read_ports(outputs: Outputs) -> list[IbPort]:
    return parse_ports(outputs.text(IBSTAT))


def read_system(outputs: Outputs) -> Iterator[System]:
    """The host's version is its adapters' firmware, which is what `upgrade` means here."""
    yield System(firmware_of(outputs.once(read_ports)))


def parse_ports(text: str) -> list[IbPort]:
    try:
        return list(map(_port, _entries(text)))
    except (KeyError, ValueError) as error:
        raise Unreadable(f"the output of 'ibstat' is cut short or damaged ({error})") from None


def _port(entry: dict[str, str]) -> IbPort:
    capabilities = int(entry["Capability mask"], 16)
    return IbPort(
        adapter=entry["CA"],
        port=int(entry["Port"]),
        guid=guid_of(entry["Port GUID"]),
        node_guid=guid_of(entry["Node GUID"]),
        system_guid=guid_of(entry["System image GUID"]),
        state=entry["State"].lower(),
        physical=entry["Physical state"].lower(),
        rate=float(entry["Rate"].partition(" ")[0]),
        firmware=entry["Firmware version"],
        link_layer=_LINK_LAYERS[entry["Link layer"]],
        lid=int(entry["Base lid"]),
        sm_lid=int(entry["SM lid"]),
        runs_sm=bool(capabilities & _IS_SM),
        lmc=int(entry["LMC"]) if "LMC" in entry else None,
        capabilities=f"{capabilities & ~_IS_SM:#010x}",
        details=FIELDS.details(entry),
    )
