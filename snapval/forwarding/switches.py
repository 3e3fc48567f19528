"""Whether a device routes at all. One with forwarding off keeps its sessions and routes, and drops what it attracts."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from snapval.fabric import Fabric, Fact, Subject, subjects
from snapval.fabric.events import Event
from snapval.forwarding.steps import Router
from snapval.state import CONFIG, KERNEL_FORWARDING
from snapval.state.kernel import ALL_INTERFACES
from snapval.state.routing import DEFAULT_VRF, IPV4, IPV6

_SWITCHED_OFF = re.compile(r"no (ip|ipv6) (?:(forwarding)|routing|unicast-routing)(?: vrf (\S+))?")
_OFF = Event("forwarding off")


def families_off(fabric: Fabric, router: Router) -> dict[str, str]:
    """The address families that the router does not forward, each with the line of configuration that says so.
    The line is empty where only the kernel's sysctl says so.
    """
    found = dict.fromkeys(_sysctls_off(fabric).get(subjects.device(router.device), ()), "")
    for off in _lines_off(fabric)(router.device):
        # Linux has one switch for all VRFs.
        if off[2] or (off[3] or DEFAULT_VRF) == router.vrf:
            found[IPV4 if off[1] == "ip" else IPV6] = off.string
    # FRR shows IPv4's global switch, which each port's own overrides.
    if IPV4 in found and any(_routed_ports(fabric, router.device).values()):
        del found[IPV4]
    return found


def ports_off(fabric: Fabric) -> dict[Subject, list[str]]:
    """The routed ports whose own switch is off, with the families. Only IPv4's stops traffic, at ingress."""
    return {each: families for each, families in _sysctls_off(fabric).items() if each.name}


def switched_off(subject: Subject, family: str) -> Fact:
    return subject.fact(_OFF.of(family))


@lru_cache(maxsize=2)
def _lines_off(fabric: Fabric) -> Callable[[str], list[re.Match[str]]]:
    """A device's configuration is searched once, and not for each of its VRFs."""

    def of(device: str) -> list[re.Match[str]]:
        lines = (row.line for row in fabric.snapshot.rows(device, CONFIG) if not row.block)
        return list(filter(None, map(_SWITCHED_OFF.fullmatch, lines)))

    return cache(of)


@lru_cache(maxsize=2)
def _sysctls_off(fabric: Fabric) -> dict[Subject, list[str]]:
    """By device, and by port where the device as a whole forwards."""
    found: dict[Subject, list[str]] = {}
    runs = fabric.runs_where(KERNEL_FORWARDING, lambda row: False in (row.ipv4, row.ipv6))
    for device in dict.fromkeys(device for device, _, _ in runs):
        rows, routed = list(fabric.snapshot.rows(device, KERNEL_FORWARDING)), _routed_ports(fabric, device)
        for family in (IPV4, IPV6):
            off = {row.interface for row in rows if getattr(row, family) is False}
            whole = ALL_INTERFACES in off and not (family == IPV4 and any(routed.values()))
            ports = (subjects.port(device, name) for name in sorted(off & routed.keys()))
            for subject in [subjects.device(device)] if whole else ports:
                found.setdefault(subject, []).append(family)
    return found


def _routed_ports(fabric: Fabric, device: str) -> dict[str, bool | None]:
    """The interfaces on which traffic arrives to be routed, each with its IPv4 switch."""
    ports = {port for port in fabric.ports_of(device) if fabric.interfaces[port].addresses}
    ports.update(filter(None, map(fabric.session_port, fabric.sessions_of(device))))
    ports.update(
        subjects.port(device, vni.svi or "") for vni in fabric.vnis.get(device, {}).values() if vni.type == "l3"
    )
    names = {
        port.name
        for port in ports
        if fabric.is_up(port)
        and fabric.interfaces[port].kind not in ("loopback", "vrf", "dummy")
        and not fabric.is_management(port)
    }
    return {
        row.interface: row.ipv4 for row in fabric.snapshot.rows(device, KERNEL_FORWARDING) if row.interface in names
    }
