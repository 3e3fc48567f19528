"""Ports and their logical units.

Junos puts every address on a unit. Unit 0 is reported as the port itself, here and in every other table, so that a
session or a route over xe-0/0/0.0 hangs on the port that has the cable. Other units are interfaces on top of it.
"""

import re
from collections.abc import Iterator
from html import unescape

from snapval.platforms.junos.replies import Element, reply, show
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Interface
from snapval.state.ports import PHYSICAL

# Only `extensive` has error counters and carrier transitions.
INTERFACES = show("interfaces extensive", "interfaces", "interface")

_PORTS = {
    PHYSICAL: re.compile(r"(fe|ge|mge|xe|xle|et|fte|ce)-[\d/:]+|(em|fxp|me)0|vme|re\d:mgmt-\d+"),
    "bond": re.compile(r"(ae|reth)\d+"),
    "loopback": re.compile(r"lo0"),
}
_GATEWAYS = ("irb", "vlan")
_INTERNAL = re.compile(r"(bme|em|fxp|ixlv|jsrv|vcp|vib)[\d/-]*")
"""These have addresses, but only join the parts of the box."""
_FIRST_INTERNAL_UNIT = 16383
_ETHERNET_HEADER, _VLAN_TAG = 14, 4


def interface_name(unit: str) -> str:
    port = unit.removesuffix(".0")
    return port if _port_kind(port) else unit


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    ports = reply(outputs, INTERFACES, "interface-information").every("physical-interface")
    if not ports:
        raise Unreadable("the device listed no interface, not even a loopback")
    for port in ports:
        name = port.required("name")
        units = {unit.required("name"): unit for unit in port.every("logical-interface")}
        if kind := _port_kind(name):
            yield _port(port, kind, units)
        for unit_name, unit in units.items():
            own = interface_name(unit_name) != name and int(unit_name.rpartition(".")[2]) < _FIRST_INTERNAL_UNIT
            # Of the many pseudo-interfaces, only a tunnel that somebody gave an address matters.
            wanted = kind or name in _GATEWAYS or (_addresses(unit) and not _INTERNAL.fullmatch(name))
            # The units of a bond's member only mirror the bond's.
            if own and wanted and not _bundle(unit):
                yield _unit(unit, port, kind)


def _port_kind(name: str) -> str | None:
    return next((kind for kind, pattern in _PORTS.items() if pattern.fullmatch(name)), None)


def _port(port: Element, kind: str, units: dict[str, Element]) -> Interface:
    name = port.text("name")
    unit = units.get(f"{name}.0", Element())
    enabled = port.required("admin-status") == "up" and not _flagged(unit, "disabled")
    up = enabled and port.required("oper-status") == "up"
    tagged = any("link-address" in each for each in units.values())
    return Interface(
        name=name,
        oper="up" if up else "down",
        admin="up" if enabled else "down",
        mtu=port.number("mtu"),
        kind=kind,
        speed=_speed(port.text("speed")) if up else None,
        # A member's current address is its bond's.
        mac=(port.text("hardware-physical-address") or None) if kind == PHYSICAL and name != "vme" else None,
        master=next(filter(None, map(_bundle, units.values())), None),
        description=unescape(port.text("description") or unit.text("description")) or None,
        addresses=_addresses(unit),
        carrier_changes=port.number("output-error-list", "carrier-transitions"),
        errors=_both_ways(port, "errors"),
        drops=_both_ways(port, "drops"),
        link_local=_link_local(unit),
        header=_ETHERNET_HEADER + _VLAN_TAG * tagged,
    )


def _unit(unit: Element, port: Element, port_kind: str | None) -> Interface:
    tagged = port_kind in (PHYSICAL, "bond")
    up = port.text("oper-status") == "up" and not _flagged(unit, "down", "disabled")
    mtus = (family.number("mtu") for family in _ip_families(unit))
    return Interface(
        name=unit.text("name"),
        oper="up" if up else "down",
        admin="down" if _flagged(unit, "disabled") else "up",
        mtu=next(filter(None, mtus), None),
        kind="vlan" if tagged or port.text("name") in _GATEWAYS else port_kind or "tunnel",
        parent=port.text("name") if tagged else None,
        description=unescape(unit.text("description")) or None,
        addresses=_addresses(unit),
        link_local=_link_local(unit),
    )


def _flagged(unit: Element, *endings: str) -> bool:
    """Flags are empty elements: iff-device-down, iff-hardware-down and so on."""
    return any(flag.endswith(endings) for flag in unit.first("if-config-flags"))


def _bundle(unit: Element) -> str:
    return unit.text("address-family", "ae-bundle-name").partition(".")[0]


def _ip_families(unit: Element) -> list[Element]:
    return [each for each in unit.every("address-family") if each.text("address-family-name") in ("inet", "inet6")]


def _addresses(unit: Element) -> tuple[str, ...]:
    found = set()
    # An unnumbered unit shows the address that it borrows.
    for family in (each for each in _ip_families(unit) if "address-family-unnumbered" not in each):
        for entry in family.every("interface-address"):
            if (address := entry.text("ifa-local")) and not address.startswith("fe80:"):
                length = entry.text("ifa-destination").partition("/")[2] or (128 if ":" in address else 32)
                found.add(f"{address}/{length}")
    return tuple(sorted(found))


def _link_local(unit: Element) -> str | None:
    addresses = (entry.text("ifa-local") for entry in unit.every("address-family", "interface-address"))
    return min((address for address in addresses if address.startswith("fe80:")), default=None)


def _speed(text: str) -> int | None:
    if not (speed := re.fullmatch(r"([\d.]+) ?([mg])bps", text.lower())):
        return None
    return round(float(speed[1]) * (1000 if speed[2] == "g" else 1)) or None


def _both_ways(port: Element, counter: str) -> int | None:
    counts = [port.number(f"{way}-error-list", f"{way}-{counter}") for way in ("input", "output")]
    return None if counts == [None, None] else sum(filter(None, counts))
