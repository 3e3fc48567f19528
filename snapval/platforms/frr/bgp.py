"""BGP sessions in every VRF."""

import re
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct, field

from snapval.platforms.frr.vtysh import MEMBERS, objects, vtysh
from snapval.platforms.platform import Outputs
from snapval.state import BgpSession
from snapval.state.routing import DEFAULT_VRF, ESTABLISHED, EVPN, IPV4, IPV6

NEIGHBORS = vtysh("show bgp vrf all neighbors json")

_FAMILIES = {"ipv4unicast": IPV4, "ipv6unicast": IPV6, "l2vpnevpn": EVPN}
_NO_ADDRESS = {"none", "0.0.0.0", "Unknown"}


class _Family(Struct, rename="camel"):
    accepted_prefix_counter: int = 0
    sent_prefix_counter: int | None = None


class _Capabilities(Struct, rename="camel"):
    multiprotocol_extensions: dict[str, dict[str, bool]] = {}
    graceful_restart: str = ""
    graceful_restart_capability: str = ""


class _RestartTimers(Struct, rename="camel"):
    stale_path_timer: int | None = None


class _FamilyRestart(Struct):
    timers: _RestartTimers = field(default_factory=_RestartTimers)


class _GracefulRestart(Struct, rename="camel"):
    end_of_rib_recv: dict[str, bool] | None = None
    local_gr_mode: str = ""
    remote_gr_mode: str = ""
    ipv4_unicast: _FamilyRestart = field(default_factory=_FamilyRestart)
    ipv6_unicast: _FamilyRestart = field(default_factory=_FamilyRestart)


class _Neighbor(Struct, rename="camel"):
    bgp_state: str
    admin_shut_down: bool = False
    # Text when FRR is set to write four-byte numbers with a dot.
    local_as: int | str | None = None
    remote_as: int | str | None = None
    hostname: str | None = None
    remote_router_id: str | None = None
    local_router_id: str | None = None
    bgp_neighbor_addr: str | None = None
    host_local: str | None = None
    host_foreign: str | None = None
    bgp_timer_hold_time_msecs: int | None = None
    bgp_timer_configured_hold_time_msecs: int | None = None
    bgp_timer_configured_keep_alive_interval_msecs: int | None = None
    bgp_timer_up_established_epoch: int | None = None
    connections_established: int | None = None
    neighbor_capabilities: _Capabilities = field(default_factory=_Capabilities)
    graceful_restart_info: _GracefulRestart = field(default_factory=_GracefulRestart)
    address_family_info: dict[str, _Family] = {}


_NEIGHBOR = msgspec.json.Decoder(_Neighbor)


def parse_sessions(outputs: Outputs) -> Iterator[BgpSession]:
    for vrf, members in objects(MEMBERS.decode(outputs.stdout(NEIGHBORS)), MEMBERS):
        for peer, neighbor in objects(members, _NEIGHBOR):
            yield _session(DEFAULT_VRF if vrf == "Default" else vrf, peer, neighbor)


def _session(vrf: str, peer: str, neighbor: _Neighbor) -> BgpSession:
    state = neighbor.bgp_state.lower().partition(" ")[0]
    up = state == ESTABLISHED
    capabilities, restart = neighbor.neighbor_capabilities, neighbor.graceful_restart_info
    offered = capabilities.multiprotocol_extensions
    agreed = _families(name for name, how in offered.items() if up and how.get("advertisedAndReceived"))
    # Only a peer that speaks graceful restart owes an End-of-RIB.
    speaks_restart = "advertisedAndReceived" in (
        capabilities.graceful_restart,
        capabilities.graceful_restart_capability,
    )
    ended = agreed if not speaks_restart or restart.end_of_rib_recv is None else _families(restart.end_of_rib_recv)
    per_family = neighbor.address_family_info.values()
    sent = [family.sent_prefix_counter for family in per_family if family.sent_prefix_counter is not None]
    return BgpSession(
        vrf=vrf,
        peer=peer,
        state=state,
        shut=neighbor.admin_shut_down or "Admin" in neighbor.bgp_state,
        local_as=_as_number(neighbor.local_as),
        remote_as=_as_number(neighbor.remote_as),
        families=agreed,
        hold_time=_seconds(neighbor.bgp_timer_hold_time_msecs) if up else None,
        configured_families=_families(neighbor.address_family_info),
        hostname=_known(neighbor.hostname),
        router_id=_known(neighbor.remote_router_id),
        local_router_id=_known(neighbor.local_router_id),
        address=_known(neighbor.bgp_neighbor_addr) or _known(neighbor.host_foreign),
        local_address=_known(neighbor.host_local),
        graceful_restart=speaks_restart
        and restart.local_gr_mode.startswith("Restart")
        and restart.remote_gr_mode in ("Helper", "Restart"),
        awaiting=tuple(family for family in agreed if family not in ended),
        established_at=neighbor.bgp_timer_up_established_epoch if up else None,
        times_established=neighbor.connections_established,
        prefixes_received=sum(family.accepted_prefix_counter for family in per_family),
        prefixes_sent=sum(sent) if sent else None,
        configured_hold_time=_seconds(neighbor.bgp_timer_configured_hold_time_msecs),
        configured_keepalive=_seconds(neighbor.bgp_timer_configured_keep_alive_interval_msecs),
        stale_time_ipv4=restart.ipv4_unicast.timers.stale_path_timer,
        stale_time_ipv6=restart.ipv6_unicast.timers.stale_path_timer,
    )


def _seconds(milliseconds: int | None) -> int | None:
    return None if milliseconds is None else milliseconds // 1000


def _families(names: Iterable[str]) -> tuple[str, ...]:
    """Old releases write `L2VPN EVPN` where new ones write `l2VpnEvpn`."""
    plain = (re.sub(r"\W", "", name).lower() for name in names)
    return tuple(sorted(_FAMILIES.get(name, name) for name in plain))


def _as_number(value: int | str | None) -> int | None:
    if isinstance(value, str):
        high, _, low = value.rpartition(".")
        return (int(high or 0) << 16) + int(low)
    return value or None


def _known(value: str | None) -> str | None:
    return None if value in _NO_ADDRESS else value
