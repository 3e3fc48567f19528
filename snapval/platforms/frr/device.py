"""The device itself: version and start times, interfaces, and the running configuration."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from snapval.platforms import linux
from snapval.platforms.commands import Command
from snapval.platforms.config_text import config_entries, mask_secrets
from snapval.platforms.fields import EVERY_LINE, Fields, one_value
from snapval.platforms.frr.vtysh import vtysh
from snapval.platforms.frr.zebra_interfaces import ZebraInterface, zebra_details, zebra_interfaces
from snapval.platforms.platform import Outputs, Stopped, Unreadable
from snapval.state import ConfigEntry, Interface, Maintenance, System
from snapval.state.details import encode_details, join_details
from snapval.state.ports import PHYSICAL
from snapval.state.routing import DEFAULT_VRF

_VERSION = re.compile(r"^FRRouting (\S+) \((?=.*\)\.\s*$|.*\n)", re.MULTILINE)
_KERNEL = re.compile(r"^FRRouting .* on Linux\((.+)\)", re.MULTILINE)
_VERSION_FIELDS = Fields(
    columns="version kernel",
    noise={"the host's name, the copyright and how FRR was built": "rest"},
    document=lambda output: dict(
        zip(("version", "rest"), _VERSION.split(output.decode(errors="replace"), maxsplit=1)[1:], strict=False),
        kernel="".join(_KERNEL.findall(output.decode(errors="replace"))),
    ),
)
VERSION = vtysh("show version", fields=_VERSION_FIELDS)
BGPD_AGE = Command("ps -C bgpd -o etimes=", fields=Fields(counters="age", document=one_value("age")))
CONFIG = vtysh("show running-config", mask=mask_secrets, fields=EVERY_LINE)

_UNKNOWN_SPEEDS = (0, 4294967295)
_HEADING = re.compile(r"^Current configuration:", re.MULTILINE)


def parse_system(outputs: Outputs) -> list[System]:
    version = _version(outputs)
    kernel = _KERNEL.search(outputs.text(VERSION)) if version else None
    return [replace(system_running(outputs, version), kernel=kernel[1] if kernel else None)]


def system_running(outputs: Outputs, version: str | None, serial: str | None = None) -> System:
    system = linux.parse_system(outputs, version)
    if outputs.raw(BGPD_AGE).exit_status not in (0, 1):  # 1 is for no such process.
        outputs.do_without(BGPD_AGE)
    # Several ages mean several instances of FRR, and no way to tell which one is the device's.
    age = re.fullmatch(rb"\s*(\d+)\n", outputs.raw(BGPD_AGE).stdout)
    return replace(system, serial=serial, routing_uptime=int(age[1]) if age else None)


def _version(outputs: Outputs) -> str | None:
    try:
        text = outputs.text(VERSION)
    except Stopped:
        return None
    if not (match := _VERSION.search(text)):
        raise Unreadable(f"'{VERSION.text}' does not name a version of FRRouting")
    return match[1]


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    """The kernel's interfaces, with what only zebra knows: speeds, and those in VRFs that are namespaces."""
    interfaces = list(linux.parse_interfaces(outputs))
    zebra = zebra_interfaces(outputs)
    details = zebra_details(outputs) if zebra else {}
    vrfs = {row.name for row in interfaces if row.kind == "vrf"}
    for row in interfaces:
        seen = zebra.pop(row.name, None)
        if seen is None:
            yield replace(row, routing_mismatch=("oper",) if details and row.oper == "up" else None)
        elif row.kind == "loopback" and seen.vrf_name != DEFAULT_VRF:  # Each namespace has one of that name.
            yield replace(row, namespace_addresses=tuple((seen.vrf_name, each) for each in seen.addresses))
        else:
            measured = row.kind in (PHYSICAL, "bond") and row.oper == "up" and seen.speed not in _UNKNOWN_SPEEDS
            yield replace(
                row,
                speed=seen.speed if measured else None,
                details=join_details(row.details, details[row.name]),
                routing_mismatch=seen.differs_from(row, vrfs),
            )
    for name, seen in zebra.items():
        if not seen.pseudo_interface and seen.mtu:
            yield _in_namespace(name, seen, details[name])


def _in_namespace(name: str, seen: ZebraInterface, details: str) -> Interface:
    kind = seen.interface_type.lower()
    return Interface(
        name=name,
        oper="up" if seen.up else "down",
        admin="up" if seen.administrative_status == "up" else "down",
        mtu=seen.mtu,
        kind=PHYSICAL if kind == "veth" else kind,
        master=seen.master_interface,
        addresses=tuple(seen.addresses),
        details=join_details(details, encode_details({"vrfName": seen.vrf_name})),
        held_down=seen.protodown != "off",
        arp="NOARP" not in seen.flags,
        vni=seen.vxlan_id,
        tunnel_source=seen.vtep_ip,
    )


def parse_config(outputs: Outputs) -> list[ConfigEntry]:
    """Several tables share this list."""
    return outputs.once(_config)


def _config(outputs: Outputs) -> list[ConfigEntry]:
    # Masked again, because `snapval parse` reads files that no session has masked.
    text = mask_secrets(outputs.stdout(CONFIG)).decode(errors="replace")
    if not text.rstrip().endswith("\nend"):
        raise Unreadable(f"'{CONFIG.text}' stops before its 'end'")
    return list(config_entries(_HEADING.split(text, maxsplit=1)[-1]))


def parse_maintenance(outputs: Outputs) -> Iterator[Maintenance]:
    for entry in parse_config(outputs):
        # In a tenant's VRF it would drain that tenant, not the device.
        if entry.line == "bgp graceful-shutdown" and not any(" vrf " in header for header in entry.block):
            yield Maintenance("graceful shutdown")
