"""NVUE's and NCLU's lists of interfaces, for a recording or a saved file that lacks the kernel's."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from snapval.platforms.commands import Command
from snapval.platforms.cumulus import nvue
from snapval.platforms.fields import Fields
from snapval.platforms.linux.answers import megabits
from snapval.platforms.platform import Unreadable
from snapval.platforms.values import total
from snapval.state import Interface
from snapval.state.ports import PHYSICAL

_NVUE_FIELDS = Fields(
    entries="*",
    columns="type parent base-interface description vlan bond.mode bond.member link.admin-status link.oper-status "
    "link.state link.flag link.mtu link.speed link.mac link.mac-address link.auto-negotiate link.duplex link.fec "
    "link.protodown",
    details="vrf bond.*-delay bond.lacp-* bond.mlag bridge port-security lldp.dcbx-* up_without_carrier",
    counters="counters link.stats link.oper-status-last-change",
    noise={
        "numbered at boot": "ifindex",
        "follows the order in which addresses were added": "ip*.address.*.*",
        "explains the link's state": "link.troubleshooting-info",
        "lldpctl tells it": "lldp.neighbor",
    },
)
NCLU_FIELDS = Fields(
    entries="*",
    columns="linkstate speed mode port_category iface_obj.mtu iface_obj.mac iface_obj.description iface_obj.ip_address",
    details="iface_obj.native_vlan iface_obj.vlan* iface_obj.stp.mode iface_obj.stp.bridge_priority "
    "iface_obj.ip_addr_assign member_names",
    counters="iface_obj.counters",
    noise={
        "repeats another field": "name summary iface_obj.name iface_obj.linkstate iface_obj.speed iface_obj.*members",
        "learned": "iface_obj.ip_neighbor iface_obj.lldp iface_obj.stp.root_* iface_obj.stp.member_state",
        "set by the hardware": "connector_type iface_obj.connector_type iface_obj.asic",
    },
)
NVUE_INTERFACES = Command("nv show interface -o json", fields=_NVUE_FIELDS)

_NVUE_KINDS = {"swp": PHYSICAL, "eth": PHYSICAL, "svi": "vlan", "sub": "vlan", "peerlink": "bond"}
_NCLU_KINDS = {"lo": "loopback", "swp": PHYSICAL, "eth": PHYSICAL}
DUPLEX: dict[str, Literal["full", "half"]] = {"full": "full", "half": "half"}
_BOND_MODES = {"lacp": "802.3ad", "static": "balance-xor"}


def parse_list(output: bytes) -> Iterator[Interface]:
    entries = msgspec.json.decode(output, type=dict[str, dict[str, Any]])
    if not entries:
        raise Unreadable("the list of interfaces has nothing in it, not even a loopback")
    bundled = {
        name: member.get("bonding-state", "active") == "active" and member.get("mii-status", "up") == "up"
        for entry in entries.values()
        for name, member in entry.get("bond", {}).get("member", {}).items()
    }
    port_macs = {_mac(entry) for entry in entries.values() if _NVUE_KINDS.get(entry.get("type", "")) == PHYSICAL}
    for name, entry in entries.items():
        yield _nclu(name, entry) if "iface_obj" in entry else _nvue(name, entry, bundled.get(name), port_macs)


def _mac(entry: dict[str, Any]) -> str | None:
    link = entry.get("link", {})
    return link.get("mac-address") or link.get("mac") or None


def _nvue(name: str, entry: dict[str, Any], bundled: bool | None, port_macs: set[str | None]) -> Interface:
    link, kind = entry.get("link", {}), _NVUE_KINDS.get(entry["type"], entry["type"])
    # Loopbacks and tunnels have no carrier to report and say `unknown`.
    carrier = "lower-up" in link.get("flag", link.get("state", {})) or "up" in link.get("state", {})
    up = link["oper-status"] == "up" if link.get("oper-status") in ("up", "down") else carrier
    held = [address for family in ("ip", "ipv4", "ipv6") for address in entry.get(family, {}).get("address", {})]
    stats = link.get("stats", {})
    autoneg = link.get("auto-negotiate") if kind == PHYSICAL and up else None
    mac = _mac(entry)
    bond_mode, flags = entry.get("bond", {}).get("mode"), link.get("flag")
    no_carrier = "down" in link.get("state", {}) or (flags is not None and "lower-up" not in flags)
    return Interface(
        name=name,
        oper="up" if up else "down",
        admin="down" if link.get("admin-status") == "down" else "up",
        mtu=link.get("mtu"),
        kind=kind,
        speed=megabits(link.get("speed")) if up and kind in (PHYSICAL, "bond") else None,
        mac=mac if kind == PHYSICAL else None,
        master=entry.get("parent"),
        parent=entry.get("base-interface"),
        description=entry.get("description") or None,
        addresses=_lasting(held),
        carrier_changes=(entry.get("counters", {}).get("link") or stats).get("carrier-transitions"),
        errors=_both_ways(stats, "errors"),
        drops=_both_ways(stats, "drops"),
        link_local=min((each.partition("/")[0] for each in held if each.startswith("fe80:")), default=None),
        autoneg=None if autoneg is None else autoneg in ("on", "enabled"),
        vlan=entry.get("vlan") if kind == "vlan" else None,
        packets=_both_ways(stats, "pkts"),
        details=nvue.details(_NVUE_FIELDS, entry, {"up_without_carrier": up and no_carrier}),
        held_down=nvue.ON.get(link["protodown"], True) if "protodown" in link else None,
        gateway_mac=mac if kind == "vlan" and _lasting(held) and mac not in port_macs else None,
        arp=None if flags is None else "noarp" not in flags,
        bond_mode=_BOND_MODES.get(bond_mode, bond_mode),
        bundled=bundled if up else None,
        duplex=DUPLEX.get(link.get("duplex")) if up else None,
        fec=link["fec"].lower() if up and link.get("fec") else None,
    )


def _nclu(name: str, entry: dict[str, Any]) -> Interface:
    details, state = entry["iface_obj"], entry["linkstate"]
    stem = re.fullmatch(r"(lo)|(swp|eth)[\ds]+", name)
    category = (entry.get("mode") or entry.get("port_category") or "other").lower().partition("/")[0]
    kind = _NCLU_KINDS[stem[1] or stem[2]] if stem else category
    return Interface(
        name=name,
        oper="up" if state == "UP" else "down",
        admin="down" if state == "ADMDN" else "up",
        mtu=details.get("mtu"),
        kind=kind,
        speed=megabits(entry.get("speed")) if state == "UP" else None,
        mac=details.get("mac") if kind == PHYSICAL else None,
        description=details.get("description") or None,
        addresses=_lasting(details.get("ip_address", {}).get("allentries", [])),
        details=NCLU_FIELDS.details(entry, {"member_names": sorted(details.get("members") or ())}),
    )


def _lasting(addresses: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(each for each in addresses if not each.startswith(("127.", "::1/", "fe80:"))))


def _both_ways(stats: dict[str, Any], what: str) -> int | None:
    return total(stats.get(f"{way}-{what}") for way in ("in", "out"))
