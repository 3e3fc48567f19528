"""Interfaces and their neighbours."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from snapval.platforms import linux
from snapval.platforms.commands import Command
from snapval.platforms.frr import device, zebra_interfaces
from snapval.platforms.linux_answers import as_answer_to, as_text, first_answer, megabits
from snapval.platforms.linux_switching import permanent_macs
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Interface, LldpNeighbor
from snapval.state.ports import PHYSICAL


def for_lit_ports(program: str) -> Command:
    """One command that runs the program on each switch port that is up, under a line that names the port."""
    ports = "grep -lsx up /sys/class/net/swp*/operstate | cut -d/ -f5 | grep -vF ."
    loop = f'for port in $({ports}); do echo "# $port"; {program} "$port" || true; done'
    return Command(f"command -v ethtool >/dev/null || exit 127; {loop}", recorded_as=f"{program} swp")


def per_port(output: bytes) -> dict[str, str]:
    before, *parts = re.split(r"^# (swp\w+)\n", as_text(output), flags=re.MULTILINE)
    if before.strip():
        raise Unreadable(f"ethtool's output does not start with a port: {before.strip()[:100]!r}")
    return dict(zip(parts[::2], parts[1::2], strict=True))


LINK_SETTINGS = for_lit_ports("ethtool")
_NVUE_INTERFACES = Command("nv show interface -o json")
_NCLU_NEIGHBORS = Command("net show lldp json")

_NVUE_KINDS = {"swp": PHYSICAL, "eth": PHYSICAL, "svi": "vlan", "sub": "vlan", "peerlink": "bond"}
_NCLU_KINDS = {"lo": "loopback", "swp": PHYSICAL, "eth": PHYSICAL}


def parse_interfaces(outputs: Outputs) -> Iterator[Interface]:
    output = first_answer(outputs, linux.LINKS, _NVUE_INTERFACES)
    rows: Iterable[Interface]
    if output.lstrip().startswith(b"{"):
        entries = msgspec.json.decode(output, type=dict[str, dict[str, Any]])
        if not entries:
            raise Unreadable("the list of interfaces has nothing in it, not even a loopback")
        rows = (_nclu(name, each) if "iface_obj" in each else _nvue(name, each) for name, each in entries.items())
    else:
        rows = _from_kernel(outputs)
    # A VRF's MTU is the kernel's default, which changed between 4.x and 5.x.
    return (replace(row, mtu=None) if row.kind == "vrf" else row for row in rows)


def _from_kernel(outputs: Outputs) -> Iterator[Interface]:
    settings, macs = per_port(outputs.optional(LINK_SETTINGS) or b""), permanent_macs(outputs)
    rows = list(device.parse_interfaces(outputs))
    if settings:  # Zebra adds only the speeds, and in Cumulus Linux 4 it cannot be asked.
        outputs.make_up_for(zebra_interfaces.INTERFACES)
    for row in rows:
        text = settings.get(row.name, "")
        speed = re.search(r"^\s*Speed: (\d+)Mb/s", text, re.MULTILINE)
        autoneg = re.search(r"^\s*Auto-negotiation: (on|off)", text, re.MULTILINE)
        yield replace(
            row,
            mac=macs.get(row.name, row.mac) if row.mac else None,
            speed=int(speed[1]) if speed else row.speed,
            autoneg=autoneg[1] == "on" if autoneg else None,
        )


def _nvue(name: str, entry: dict[str, Any]) -> Interface:
    link, kind = entry.get("link", {}), _NVUE_KINDS.get(entry["type"], entry["type"])
    # Loopbacks and tunnels have no carrier to report and say `unknown`.
    carrier = "lower-up" in link.get("flag", link.get("state", {})) or "up" in link.get("state", {})
    up = link["oper-status"] == "up" if link.get("oper-status") in ("up", "down") else carrier
    held = [address for family in ("ip", "ipv4", "ipv6") for address in entry.get(family, {}).get("address", {})]
    stats = link.get("stats", {})
    autoneg = link.get("auto-negotiate") if kind == PHYSICAL and up else None
    return Interface(
        name=name,
        oper="up" if up else "down",
        admin="down" if link.get("admin-status") == "down" else "up",
        mtu=link.get("mtu"),
        kind=kind,
        speed=megabits(link.get("speed")) if up and kind in (PHYSICAL, "bond") else None,
        mac=(link.get("mac-address") or link.get("mac")) if kind == PHYSICAL else None,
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
    )


def _lasting(addresses: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(each for each in addresses if not each.startswith(("127.", "::1/", "fe80:"))))


def _both_ways(stats: dict[str, Any], what: str) -> int | None:
    counts = [count for way in ("in", "out") if isinstance(count := stats.get(f"{way}-{what}"), int)]
    return sum(counts) if counts else None


def parse_lldp(outputs: Outputs) -> Iterator[LldpNeighbor]:
    return linux.parse_lldp(as_answer_to(linux.NEIGHBORS, first_answer(outputs, linux.NEIGHBORS, _NCLU_NEIGHBORS)))
