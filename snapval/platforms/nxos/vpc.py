"""The vPC domain and its port channels."""

import re

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import Answer, Fields, as_json, ask_if_known, flag, number, port_name, rows, search
from snapval.platforms.nxos.config import FeatureOff, ask_feature
from snapval.platforms.nxos.vnis import vtep_addresses
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import MlagBond, MlagPair

STATUS = (*as_json("show vpc"), Command("show vpc"))
ROLE = as_json("show vpc role")
KEEPALIVE = as_json("show vpc peer-keepalive")

# The text's lines, under the names that the JSON has for them. ntc-templates' template reads only the ports.
_TEXT_FIELDS = {
    "vpc-domain-id": "vPC domain id",
    "vpc-peer-status": "Peer status",
    "vpc-peer-keepalive-status": "vPC keep-alive status",
    "vpc-peer-consistency": "Configuration consistency status",
    "vpc-per-vlan-peer-consistency": "Per-vlan consistency status",
    "vpc-type-2-consistency": "Type-2 consistency status",
    "vpc-role": "vPC role",
    "num-of-vpcs": "Number of vPCs? configured",
    "vpc-delay-restore-status": "Delay-restore status",
}
_TEXT_PORT = re.compile(r"^\s*(\d+) +((?:Po|Eth)\S+) +(up|down)\*?(?: +(success|failed|Not)|(?= ))", re.MULTILINE)
_CHECKS = {
    "vpc-peer-consistency": "global settings",
    "vpc-per-vlan-peer-consistency": "per-VLAN settings",
    "vpc-type-2-consistency": "type-2 settings",
}


def parse_pair(outputs: Outputs) -> list[MlagPair]:
    if not (status := outputs.once(_status)):
        return []
    role, keepalive = (_details(outputs, forms) for forms in (ROLE, KEEPALIVE))
    alive = _peer_is_alive(status)
    return [
        MlagPair(
            system_mac=role.get("vpc-system-mac", ""),
            # In `primary, operational secondary` and `primary-secondary`, the role that it plays comes last.
            role="primary" if status["vpc-role"].endswith("primary") else "secondary",
            peer_alive=alive,
            starting="Timer is on" in status.get("vpc-delay-restore-status", ""),
            priority=number(role.get("vpc-local-role-prio")),
            peer_link=next((port_name(row["peerlink-ifindex"]) for row in rows(status, "peerlink")), None),
            backup_address=keepalive.get("vpc-keepalive-dest"),
            backup_active=_hears_keepalives(status),
            anycast_vtep=vtep_addresses(outputs)[1],
            # With the peer gone there is nothing to compare with, which NX-OS also reports as a failure.
            conflicts=tuple(what for name, what in _CHECKS.items() if alive and _failed(status.get(name))),
        )
    ]


def parse_bonds(outputs: Outputs) -> list[MlagBond]:
    status = outputs.once(_status)
    bonds = [_bond(row, status) for row in rows(status, "vpc")]
    if len(bonds) < (counted := int(status.get("num-of-vpcs", 0))):
        raise Unreadable(f"the device counts {counted} vPCs and lists {len(bonds)}")
    return bonds


def _bond(row: Fields, status: Fields) -> MlagBond:
    """NX-OS shows only its own leg. That the peer's is down shows in the peer's table."""
    peer_alive, up = _peer_is_alive(status), flag(row["vpc-port-state"])
    # A secondary that hears its peer by the keep-alive alone suspends its legs.
    suspended = not up and not peer_alive and _hears_keepalives(status) and status["vpc-role"].endswith("secondary")
    return MlagBond(
        mlag_id=int(row["vpc-id"]),
        name=port_name(row["vpc-ifindex"]),
        state="down" if not up else "dual" if peer_alive else "single",
        conflicts=("port-channel settings",) if peer_alive and _failed(row.get("vpc-consistency")) else (),
        held_down=("the peer link is down",) if suspended else (),
    )


def _status(outputs: Outputs) -> Fields:
    """Empty for a device that is in no vPC domain."""
    try:
        answer = ask_feature(outputs, "vpc", STATUS)
    except FeatureOff:
        return {}
    status = answer.document if answer.is_json else _text_status(answer)
    if not {"vpc-domain-id", "vpc-role", "num-of-vpcs"} <= status.keys():
        raise answer.unreadable("is cut short, or is not the state of vPC")
    return status if number(status["vpc-domain-id"]) else {}


def _text_status(answer: Answer) -> Fields:
    status = {
        key: value for key, label in _TEXT_FIELDS.items() if (value := search(rf"^\s*{label} *:(.*)", answer.text))
    }
    above, _, below = answer.text.partition("vPC status")
    links = [{"peerlink-ifindex": name} for _, name, _, _ in _TEXT_PORT.findall(above)]
    keys = ("vpc-id", "vpc-ifindex", "vpc-port-state", "vpc-consistency")
    bonds = [dict(zip(keys, found, strict=True)) for found in _TEXT_PORT.findall(below)]
    return {**status, "TABLE_peerlink": {"ROW_peerlink": links}, "TABLE_vpc": {"ROW_vpc": bonds}}


def _details(outputs: Outputs, forms: tuple[Command, ...]) -> Fields:
    answer = ask_if_known(outputs, forms)
    return answer.document if answer else {}


def _peer_is_alive(status: Fields) -> bool:
    return status["vpc-peer-status"] in ("peer-ok", "peer adjacency formed ok")


def _hears_keepalives(status: Fields) -> bool:
    return status["vpc-peer-keepalive-status"] in ("peer-alive", "peer is alive")


def _failed(verdict: str | None) -> bool:
    """A check that does not apply, as on a port channel that is down, has not failed."""
    return bool(re.search(r"fail|(in|not.)consistent", verdict or "", re.IGNORECASE))
