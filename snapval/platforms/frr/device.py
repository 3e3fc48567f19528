"""The device itself: version and start times, interfaces, and the running configuration."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from snapval.platforms import linux
from snapval.platforms.commands import Command
from snapval.platforms.config_text import config_entries, mask_secrets
from snapval.platforms.frr.vtysh import vtysh
from snapval.platforms.platform import Outputs, Stopped, Unreadable
from snapval.state import ConfigEntry, Interface, Maintenance, System
from snapval.state.ports import PHYSICAL

VERSION = vtysh("show version")
BGPD_AGE = Command("ps -C bgpd -o etimes=")
INTERFACES = vtysh("show interface vrf all json")
CONFIG = vtysh("show running-config", mask=mask_secrets)

_UNKNOWN_SPEEDS = (0, 4294967295)


def parse_system(outputs: Outputs) -> list[System]:
    system = linux.parse_system(outputs, _version(outputs))
    # Several ages mean several instances of FRR, and no way to tell which one is the device's.
    age = re.fullmatch(rb"\s*(\d+)\n", outputs.raw(BGPD_AGE).stdout)
    return [replace(system, routing_uptime=int(age[1]) if age else None)]


def _version(outputs: Outputs) -> str | None:
    try:
        text = outputs.text(VERSION)
    except Stopped:
        return None
    if not (match := re.search(r"^FRRouting (\S+) \(", text, re.MULTILINE)):
        raise Unreadable(f"'{VERSION.text}' does not name a version of FRRouting")
    return match[1]


class _Address(Struct):
    address: str


class _ZebraInterface(Struct, rename="camel"):
    administrative_status: str = "down"
    operational_status: str = "down"
    pseudo_interface: bool = False
    mtu: int | None = None
    speed: int = 0
    interface_type: str = "other"
    master_interface: str | None = None
    ip_addresses: list[_Address] = []


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    """The kernel's interfaces, with what only zebra knows: speeds, and those in VRFs that are namespaces."""
    interfaces = list(linux.parse_interfaces(outputs))
    output = outputs.optional(INTERFACES)
    zebra = {} if output is None else msgspec.json.decode(output, type=dict[str, _ZebraInterface])
    for interface in interfaces:
        seen = zebra.pop(interface.name, None)
        measured = interface.kind in (PHYSICAL, "bond") and interface.oper == "up"
        speed = seen.speed if seen and measured and seen.speed not in _UNKNOWN_SPEEDS else None
        yield replace(interface, speed=speed)
    for name, seen in zebra.items():
        # A pseudo interface is named in the configuration and does not exist.
        if not seen.pseudo_interface and seen.mtu:
            yield _in_namespace(name, seen)


def _in_namespace(name: str, seen: _ZebraInterface) -> Interface:
    kind = seen.interface_type.lower()
    return Interface(
        name=name,
        oper="up" if seen.operational_status == "up" else "down",
        admin="up" if seen.administrative_status == "up" else "down",
        mtu=seen.mtu,
        kind=PHYSICAL if kind == "veth" else kind,
        master=seen.master_interface,
        addresses=tuple(sorted(each.address for each in seen.ip_addresses if not each.address.startswith("fe80:"))),
    )


def parse_config(outputs: Outputs) -> Iterator[ConfigEntry]:
    # Masked again, because `snapval parse` reads files that no session has masked.
    text = mask_secrets(outputs.stdout(CONFIG)).decode(errors="replace")
    if text.split()[-1:] != ["end"]:
        raise Unreadable(f"'{CONFIG.text}' stops before its 'end'")
    return config_entries(text.rpartition("Current configuration:")[2])


def parse_maintenance(outputs: Outputs) -> Iterator[Maintenance]:
    for entry in parse_config(outputs):
        # In a tenant's VRF it would drain that tenant, not the device.
        if entry.line == "bgp graceful-shutdown" and not any(" vrf " in header for header in entry.block):
            yield Maintenance("graceful shutdown")
