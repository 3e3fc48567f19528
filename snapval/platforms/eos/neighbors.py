"""What EOS says of a BGP neighbour, in JSON or, where a release has none for it, in text."""

import re
from collections.abc import Iterator

from msgspec import Struct

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import answer, document
from snapval.platforms.platform import Outputs, Unreadable

_OPENING = "BGP neighbor is "


class Capability(Struct):
    advertised: bool = False
    enabled: bool = False


class Capabilities(Struct, rename="camel"):
    multiprotocol_caps: dict[str, Capability] = {}


class Neighbor(Struct, rename="camel"):
    """The two routing agents, `ribd` and `multi-agent`, have different names for several fields."""

    peer_address: str
    state: str
    vrf: str = ""
    asn: int | str | None = None
    local_asn: int | str | None = None
    router_id: str | None = None
    local_router_id: str | None = None
    update_source: str | None = None
    idle_reason: str | None = None
    establish_fail_hint: str | None = None
    hold_time: int | None = None
    config_hold_time: int | None = None
    conf_hold_time: int | None = None
    config_keepalive_time: int | None = None
    configured_keepalive_time: int | None = None
    established_time: float | None = None
    established_transitions: int | None = None
    prefixes_received: int = 0
    prefixes_sent: int = 0
    v6_prefixes_received: int = 0
    v6_prefixes_sent: int = 0
    evpn_received: int | None = None
    evpn_sent: int | None = None
    neighbor_capabilities: Capabilities | None = None


class _Vrf(Struct, rename="camel"):
    peer_list: list[Neighbor]


class _Vrfs(Struct):
    vrfs: dict[str, _Vrf]


def neighbors(outputs: Outputs, command: Command) -> list[Neighbor]:
    output = answer(outputs, command).strip()
    if output.startswith(_OPENING.encode()):
        return list(_from_text(output.decode(errors="replace").replace("\r", ""), command))
    found = []
    for name, vrf in document(outputs, command, _Vrfs).vrfs.items():
        for neighbor in vrf.peer_list:
            neighbor.vrf = name
            found.append(neighbor)
    return found


def _from_text(text: str, command: Command) -> Iterator[Neighbor]:
    for block in re.split(rf"(?m)^{_OPENING}", text)[1:]:
        # The text has no total, but these lines come near the end of each neighbour's.
        needed = ["Local AS is ", *(["Remote TCP address is "] if "BGP state is Established" in block else [])]
        if not all(f"\n{line}" in block for line in needed):
            raise Unreadable(f"'{command.text}' stops in the middle of neighbour {block.partition(',')[0][:60]}")
        yield _neighbor(block)


def _neighbor(block: str) -> Neighbor:
    def said(pattern: str) -> str:
        found = re.search(rf"(?m)^ *{pattern}", block)
        return found[1] if found else ""

    def number(pattern: str) -> int | None:
        return int(digits) if (digits := said(pattern)) else None

    if not (state := said(r"BGP state is (\w+)")):
        raise Unreadable(f"neighbour {block.partition(',')[0][:60]} has no state")
    # An age of over a day is given in hours or coarser, which cannot tell one start from another.
    age = said(r"BGP state is Established, up for (\d+:\d\d:\d\d)$").split(":")
    families = re.findall(r"(?m)^ +Multiprotocol ([^:\n]+):(.*)", block)
    return Neighbor(
        peer_address=block.partition(",")[0],
        state=state,
        vrf=said(r"BGP version \d+, .*, VRF (\S+)"),
        asn=said(r"\S+, remote AS ([\d.]+)"),
        local_asn=said(r"Local AS is ([\d.]+)"),
        router_id=said(r"BGP version \d+, remote router ID ([\d.]+)"),
        local_router_id=said(r"Local AS is .*local router ID ([\d.]+)"),
        update_source=said(r"Local TCP address is ([^,\s]+)"),
        idle_reason=said(r"BGP state is Idle, (.*)"),
        hold_time=number(r"Hold time is (\d+)"),
        config_hold_time=number(r"Configured hold time is (\d+)"),
        config_keepalive_time=number(r"Configured hold time is \d+, keepalive interval is (\d+)"),
        established_time=int(age[0]) * 3600 + int(age[1]) * 60 + int(age[2]) if age[0] else None,
        established_transitions=number(r"Number of transitions to established: (\d+)"),
        prefixes_sent=number(r"IPv4 Unicast: +(\d+) ") or 0,
        prefixes_received=number(r"IPv4 Unicast: +\d+ +(\d+)") or 0,
        v6_prefixes_sent=number(r"IPv6 Unicast: +(\d+) ") or 0,
        v6_prefixes_received=number(r"IPv6 Unicast: +\d+ +(\d+)") or 0,
        evpn_sent=number(r"EVPN: +(\d+) "),
        evpn_received=number(r"EVPN: +\d+ +(\d+)"),
        neighbor_capabilities=Capabilities(
            {name: Capability("advertised" in how, "negotiated" in how) for name, how in families}
        ),
    )
