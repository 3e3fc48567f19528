"""The MLAG pair and its port channels."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import document, whole_document
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs
from snapval.state import MlagBond, MlagPair

_PAIR_FIELDS = Fields(
    document=whole_document,
    columns="""state negStatus systemId peerLink configSanity portsErrdisabled peerLinkStatus localIntfStatus
        dualPrimaryPortsErrdisabled detail.mlagState detail.peerMlagState detail.primaryPriority
        detail.udpHeartbeatAlive detail.mlagHwReady""",
    details="""domainId localInterface peerAddress heartbeatPeerAddress reloadDelay* dualPrimaryDetectionState
        dualPrimaryAction detail.enabled detail.heartbeatInterval detail.lacpStandby""",
    counters="detail.*Changes detail.*Time detail.udpHeartbeats* detail.heartbeatTimeoutsSinceReboot detail.*Offset",
    noise={
        "the last failover": "detail.failover* detail.secondaryFromFailover",
        "agreed with the peer, and reset without it": """detail.effectiveHeartbeatInterval detail.heartbeatTimeout
            detail.fastMacRedirectionEnabled detail.peerMacRoutingSupported""",
        "repeats the peer's own row": "detail.peerMacAddress detail.peerPortsErrdisabled detail.peerPrimaryPriority",
        "counts the bonds": "mlagPorts",
    },
)
_BOND_FIELDS = Fields(
    document=whole_document,
    entries="interfaces.*",
    columns="localInterface status localInterfaceStatus",
    noise={"repeats the peer's own row": "peerInterface*", "repeats the interface": "localInterfaceDescription"},
)
PAIR = Command("show mlag detail | json", fields=_PAIR_FIELDS)
BONDS = Command("show mlag interfaces | json", fields=_BOND_FIELDS)

_ROLES = {"primary", "secondary"}


class _Detail(Struct, rename="camel"):
    mlag_state: str = ""
    primary_priority: int | None = None
    peer_mlag_state: str = ""
    udp_heartbeat_alive: bool = True
    mlag_hw_ready: bool = True


class _Pair(Struct, rename="camel"):
    state: str
    detail: _Detail = field(default_factory=_Detail)
    neg_status: str = ""
    system_id: str = ""
    peer_link: str = ""
    config_sanity: str = ""
    ports_errdisabled: bool = False
    dual_primary_ports_errdisabled: bool = False
    peer_link_status: str = "up"
    local_intf_status: str = "up"

    @property
    def connected(self) -> bool:
        return self.state == "active" and self.neg_status == "connected"


class _Bond(Struct, rename="camel"):
    local_interface: str
    status: str
    local_interface_status: str = ""


class _Bonds(Struct):
    interfaces: dict[int, _Bond]


def parse_pair(outputs: Outputs) -> Iterator[MlagPair]:
    entry = document(outputs, PAIR, dict[str, Any])
    pair = msgspec.convert(entry, _Pair, strict=False)
    if pair.state != "disabled":
        yield MlagPair(
            system_mac=pair.system_id,
            role="primary" if pair.detail.mlag_state == "primary" else "secondary",
            peer_alive=pair.connected,
            starting=pair.ports_errdisabled,
            priority=pair.detail.primary_priority,
            peer_link=pair.peer_link or None,
            conflicts=("configuration",) if pair.config_sanity == "inconsistent" else (),
            details=_PAIR_FIELDS.details(entry),
            problems=tuple(_problems(pair)),
        )


def _problems(pair: _Pair) -> Iterator[str]:
    if pair.dual_primary_ports_errdisabled:
        yield "ports are err-disabled because both members were primary"
    # Without the peer, the rest is expected.
    if pair.connected:
        if pair.peer_link_status != "up":
            yield "the peer link is down"
        if pair.local_intf_status != "up":
            yield "the interface to the peer is down"
        if not pair.detail.udp_heartbeat_alive:
            yield "the peer's heartbeats do not arrive"
        if not pair.detail.mlag_hw_ready and not pair.ports_errdisabled:
            yield "the hardware is not ready"
        if pair.detail.peer_mlag_state and {pair.detail.mlag_state, pair.detail.peer_mlag_state} != _ROLES:
            yield f"it is {pair.detail.mlag_state} and its peer is {pair.detail.peer_mlag_state}"


def parse_bonds(outputs: Outputs) -> Iterator[MlagBond]:
    for number, bond in document(outputs, BONDS, _Bonds).interfaces.items():
        if bond.status == "active-full":
            yield MlagBond(number, bond.local_interface, "dual")
        else:
            yield MlagBond(number, bond.local_interface, "single" if bond.local_interface_status == "up" else "down")
