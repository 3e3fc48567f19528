"""The vPC domain and its port channels."""

import re
from collections.abc import Iterator

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.nxos.answers import (
    Answer,
    Entry,
    as_json,
    ask_if_known,
    comparable,
    document_of,
    flag,
    json_or_text,
    number,
    port_name,
    rows,
    sections,
    table_of,
)
from snapval.platforms.nxos.config import FeatureOff, ask_feature
from snapval.platforms.nxos.lines import Lines, labelled
from snapval.platforms.nxos.vnis import shared_vtep
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import MlagBond, MlagPair
from snapval.state.details import join_details
from snapval.state.mlag import VlanRanges

# ntc-templates' template reads only the ports.
_LINES = Lines(
    labelled(
        {
            "vpc-domain-id": "vPC domain id",
            "vpc-peer-status": "Peer status",
            "vpc-peer-keepalive-status": "vPC keep-alive status",
            "vpc-peer-consistency": "Configuration consistency status",
            "vpc-per-vlan-peer-consistency": "Per-vlan consistency status",
            "vpc-type-2-consistency": "Type-2 consistency status",
            "vpc-peer-consistency-status": r"\S+ (?:in)?consistency reason",
            "vpc-role": "vPC role",
            "num-of-vpcs": "Number of vPCs? configured",
            "track-obj": "Track object",
            "peer-gateway": "Peer Gateway",
            "dual-active-excluded-vlans": "Dual-active excluded VLANs",
            "vpc-graceful-consistency-check-status": "Graceful Consistency Check",
            "vpc-auto-recovery-status": "Auto-recovery status",
            "vpc-delay-restore-status": "Delay-restore status",
            "vpc-delay-restore-svi-status": "Delay-restore SVI status",
            "vpc-delay-restore-orphan-port-status": "Delay-restore Orphan-port status",
            "operational-l3-peer": "Operational Layer3 Peer-router",
            "virtual-peerlink": "Virtual-peerlink mode",
        }
    )
)
_PORT = re.compile(r"(\d+) +((?:Po|Eth)\S+) +(up|down)\*?(?: +(success|failed|Not)|(?= ))")
_VLAN_LIST = re.compile(r"(?:^|\s)([\d,.-]+)\s*$")
_CHECKS = {
    "vpc-peer-consistency": "global settings",
    "vpc-per-vlan-peer-consistency": "per-VLAN settings",
    "vpc-type-2-consistency": "type-2 settings",
}


def _document(answer: Answer) -> Entry:
    if answer.is_json:
        return answer.document
    above, _, below = answer.text.partition("vPC status")
    settings = re.split(r"(?i)vPC peer-link status", "".join(above.partition("vPC domain id")[1:]))[0]
    links = [
        {"peerlink-ifindex": name, "peer-link-port-state": state, "peer-up-vlan-bitset": vlans}
        for _, name, state, _, vlans in _ports(above)
    ]
    names = ("vpc-id", "vpc-ifindex", "vpc-port-state", "vpc-consistency", "up-vlan-bitset")
    bonds = [dict(zip(names, port, strict=True)) for port in _ports(below)]
    return _LINES.read(settings) | table_of("peerlink", links) | table_of("vpc", bonds)


def _ports(text: str) -> Iterator[tuple[str, ...]]:
    """A port's VLANs are its last column, and wrap onto the next lines."""
    for block in sections(r"\d+ +(?:Po|Eth)", text):
        if found := _PORT.match(block):
            lists = map(_VLAN_LIST.search, block.partition("\n\n")[0].splitlines())
            yield *found.groups(""), "".join(each[1] for each in lists if each)


_STATUS_FIELDS = Fields(
    columns="""vpc-peer-status vpc-peer-keepalive-status vpc-peer-consistency vpc-per-vlan-peer-consistency
        vpc-type-2-consistency vpc-role TABLE_peerlink.*.peerlink-ifindex TABLE_peerlink.*.peer-link-port-state
        TABLE_peerlink.*.peer-up-vlan-bitset TABLE_vpc.*.vpc-id TABLE_vpc.*.vpc-ifindex TABLE_vpc.*.vpc-port-state
        TABLE_vpc.*.vpc-consistency TABLE_vpc.*.up-vlan-bitset""",
    details="""vpc-domain-id track-obj peer-gateway dual-active-excluded-vlans
        vpc-auto-recovery-status vpc-delay-restore-*status virtual-peerlink""",
    counters="num-of-vpcs",
    noise={
        "gives the reason for another field": """vpc-peer-status-reason vpc-peer-consistency-status
            vpc-type-2-consistency-status TABLE_vpc.*.vpc-consistency-status""",
        "repeats the port's state": "TABLE_vpc.*.vpc-thru-peerlink TABLE_vpc.*.phy-port-if-removed",
        "for EVPN multihoming, which excludes vPC": "TABLE_vpc.*.es-attr vpc-not-es",
        "follows from both members' configurations": "vpc-graceful-consistency-check-status operational-l3-peer",
        "layout": "vpc-hdr vpc-peer-link-hdr vpc-end TABLE_peerlink.*.peer-link-id",
    },
    document=document_of(_document),
)
_ROLE_FIELDS = Fields(
    columns="vpc-system-mac vpc-local-role-prio dual-active-detected",
    details="vpc-local-system-prio",
    noise={
        "repeats `show vpc`": "vpc-peer-status vpc-peer-status-reason vpc-current-role",
        "the members' own rows have it": "vpc-system-prio vpc-peer-system-prio vpc-peer-role-prio",
        "changes with a member's serial number": "vpc-local-system-mac vpc-peer-system-mac",
    },
    document=document_of(),
)
_KEEPALIVE_FIELDS = Fields(
    columns="vpc-keepalive-dest vpc-peer-keepalive-status vpc-keepalive-*-status",
    details="vpc-keepalive-interval vpc-keepalive-*timeout vpc-keepalive-vrf vpc-keepalive-udp-port vpc-keepalive-tos",
    counters="vpc-keepalive-*-tstamp vpc-peer-keepalive-up-time vpc-keepalive-lastupdate",
    noise={"repeats whether the peer is heard": "vpc-keepalive-*-interface"},
    document=document_of(),
)
STATUS = json_or_text("show vpc", _STATUS_FIELDS)
ROLE = as_json("show vpc role", _ROLE_FIELDS)
KEEPALIVE = as_json("show vpc peer-keepalive", _KEEPALIVE_FIELDS)


def parse_pair(outputs: Outputs) -> list[MlagPair]:
    if not (status := outputs.once(_status)):
        return []
    role, keepalive = (_details(outputs, forms) for forms in (ROLE, KEEPALIVE))
    alive = _peer_is_alive(status)
    link = next(rows(status, "peerlink"), {})
    # With the peer gone there is nothing to compare with, which NX-OS also reports as a failure.
    conflicts = [what for name, what in _CHECKS.items() if alive and _failed(status.get(name))]
    return [
        MlagPair(
            system_mac=role.get("vpc-system-mac", ""),
            # In `primary, operational secondary` and `primary-secondary`, the role that it plays comes last.
            role="primary" if status["vpc-role"].endswith("primary") else "secondary",
            peer_alive=alive,
            starting="Timer is on" in status.get("vpc-delay-restore-status", ""),
            priority=number(role.get("vpc-local-role-prio")),
            peer_link=port_name(link["peerlink-ifindex"]) if link else None,
            backup_address=keepalive.get("vpc-keepalive-dest"),
            backup_active=_hears_keepalives(status),
            anycast_vtep=shared_vtep(outputs),
            conflicts=tuple(conflicts),
            details=join_details(
                _STATUS_FIELDS.details(_settings(comparable(status, ("TABLE_peerlink", "TABLE_vpc")))),
                _ROLE_FIELDS.details(comparable(role)),
                _KEEPALIVE_FIELDS.details(comparable(keepalive)),
            ),
            problems=tuple(_problems(status, role, keepalive)),
            peer_link_vlans=_vlans(link, "peer-up-vlan-bitset", "peer-link-port-state") if alive else None,
        )
    ]


def _problems(status: Entry, role: Entry, keepalive: Entry) -> Iterator[str]:
    if flag(role.get("dual-active-detected")):
        yield "both members are active"
    if _hears_keepalives(status):
        if keepalive.get("vpc-peer-keepalive-status", "peer-alive") != "peer-alive":
            yield "keep-alives are lost"
        for way in ("send", "receive"):
            if keepalive.get(f"vpc-keepalive-{way}-status", "Success") != "Success":
                yield f"it fails to {way} keep-alives"


def _settings(status: Entry) -> Entry:
    """Drops whether a timer is running, and spells the peer gateway as the text form does."""
    settings = {
        name: re.sub(r"timer is o\w+\.?|, \d+s left", "", value) if isinstance(value, str) else value
        for name, value in status.items()
    }
    if gateway := settings.get("peer-gateway"):
        settings["peer-gateway"] = {"1": "enabled", "0": "disabled"}.get(gateway, gateway)
    return settings


def _vlans(port: Entry, field: str, state: str) -> VlanRanges | None:
    """None if the text form has shortened the list."""
    if field not in port or "..." in str(port[field]):
        return None
    ranges = re.findall(r"(\d+)(?:-(\d+))?", str(port[field])) if flag(port.get(state)) else []
    return tuple((int(first), int(last or first)) for first, last in ranges)


def parse_bonds(outputs: Outputs) -> list[MlagBond]:
    status = outputs.once(_status)
    bonds = [_bond(row, status) for row in rows(status, "vpc")]
    if len(bonds) < (counted := int(status.get("num-of-vpcs", 0))):
        raise Unreadable(f"the device counts {counted} vPCs and lists {len(bonds)}")
    return bonds


def _bond(row: Entry, status: Entry) -> MlagBond:
    """NX-OS shows only its own leg. The peer's leg is in the peer's table."""
    peer_alive, up = _peer_is_alive(status), flag(row["vpc-port-state"])
    # A secondary that hears its peer by the keep-alive alone suspends its legs.
    suspended = not up and not peer_alive and _hears_keepalives(status) and status["vpc-role"].endswith("secondary")
    return MlagBond(
        mlag_id=int(row["vpc-id"]),
        name=port_name(row["vpc-ifindex"]),
        state="down" if not up else "dual" if peer_alive else "single",
        conflicts=("port-channel settings",) if peer_alive and _failed(row.get("vpc-consistency")) else (),
        held_down=("the peer link is down",) if suspended else (),
        active_vlans=_vlans(row, "up-vlan-bitset", "vpc-port-state") if up else None,
    )


def _status(outputs: Outputs) -> Entry:
    """Empty for a device that is in no vPC domain."""
    try:
        answer = ask_feature(outputs, "vpc", STATUS)
    except FeatureOff:
        return {}
    status = _document(answer)
    if not {"vpc-domain-id", "vpc-role", "num-of-vpcs"} <= status.keys():
        raise answer.unreadable("is cut short, or is not the state of vPC")
    return status if number(status["vpc-domain-id"]) else {}


def _details(outputs: Outputs, forms: tuple[Command, ...]) -> Entry:
    answer = ask_if_known(outputs, forms)
    return answer.document if answer else {}


def _peer_is_alive(status: Entry) -> bool:
    return status["vpc-peer-status"] in ("peer-ok", "peer adjacency formed ok")


def _hears_keepalives(status: Entry) -> bool:
    return status["vpc-peer-keepalive-status"] in ("peer-alive", "peer is alive")


def _failed(verdict: str | None) -> bool:
    """A check that does not apply, as on a port channel that is down, has not failed."""
    return bool(re.search(r"fail|(in|not.)consistent", verdict or "", re.IGNORECASE))
