"""BGP sessions in every VRF."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.eos.cli import known
from snapval.platforms.eos.config import lacks_bgp
from snapval.platforms.eos.device import clock_at
from snapval.platforms.eos.neighbors import Capability, Neighbor, neighbors
from snapval.platforms.platform import Outputs, Stopped, Unsupported
from snapval.port_names import full_name
from snapval.state import BgpSession
from snapval.state.routing import DEFAULT_VRF, ESTABLISHED, EVPN, IPV4, IPV6

NEIGHBORS = Command("show ip bgp neighbors vrf all | json")
NEIGHBORS_TEXT = Command("show ip bgp neighbors vrf all")
# Peers with an IPv6 address, unnumbered ones among them, are only here.
PEERS6 = Command("show ipv6 bgp peers vrf all | json")
PEERS6_TEXT = Command("show ipv6 bgp peers vrf all")

_FAMILIES = {"ipv4unicast": IPV4, "ipv6unicast": IPV6, "l2vpnevpn": EVPN}


def parse_sessions(outputs: Outputs) -> list[BgpSession]:
    try:
        sessions = _sessions(outputs, known(outputs, NEIGHBORS, NEIGHBORS_TEXT), NEIGHBORS_TEXT)
    except Stopped:
        # EOS says "BGP inactive" on a switch that only bridges, too.
        if lacks_bgp(outputs):
            return []
        raise
    try:
        command = known(outputs, PEERS6, PEERS6_TEXT)
        # Most devices have none, and the text is then empty.
        if command == PEERS6 or outputs.stdout(command).strip():
            sessions += _sessions(outputs, command, PEERS6_TEXT)
    except Unsupported:
        outputs.do_without(PEERS6_TEXT)
    except Stopped:
        pass
    return _named_by_port({(row.vrf, row.peer): row for row in sessions}.values())


def _sessions(outputs: Outputs, command: Command, as_text: Command) -> list[BgpSession]:
    listed, now = neighbors(outputs, command), clock_at(outputs, command)
    # Older JSON does not say which address families were agreed on. The text does.
    if any(each.neighbor_capabilities is None for each in listed) and outputs.optional(as_text):
        told = {(each.vrf, each.peer_address): each.neighbor_capabilities for each in neighbors(outputs, as_text)}
        for each in listed:
            each.neighbor_capabilities = told.get((each.vrf, each.peer_address))
    return [_session(each, now) for each in listed]


def _session(neighbor: Neighbor, now: float | None) -> BgpSession:
    state = neighbor.state.lower().partition("(")[0]
    up, age, offered = state == ESTABLISHED, neighbor.established_time, _offered(neighbor)
    reasons = (neighbor.state, neighbor.idle_reason, neighbor.establish_fail_hint)
    return BgpSession(
        vrf=neighbor.vrf or DEFAULT_VRF,
        peer=neighbor.peer_address,
        state=state,
        # The hint may instead tell of the peer's shutdown, as "Cease/administrative shutdown".
        shut=state == "idle" and any("Admin" in reason for reason in filter(None, reasons)),
        local_as=as_number(neighbor.local_asn),
        remote_as=as_number(neighbor.asn),
        families=_families(name for name, how in offered.items() if up and how.enabled),
        hold_time=neighbor.hold_time if up else None,
        configured_families=_families(name for name, how in offered.items() if how.advertised),
        router_id=_address(neighbor.router_id),
        local_router_id=_address(neighbor.local_router_id),
        address=_address(neighbor.peer_address),
        local_address=_address(neighbor.update_source),
        established_at=round(now - age) if up and now is not None and age is not None else None,
        times_established=neighbor.established_transitions,
        prefixes_received=neighbor.prefixes_received + neighbor.v6_prefixes_received + (neighbor.evpn_received or 0),
        prefixes_sent=neighbor.prefixes_sent + neighbor.v6_prefixes_sent + (neighbor.evpn_sent or 0),
        configured_hold_time=neighbor.config_hold_time or neighbor.conf_hold_time,
        configured_keepalive=neighbor.config_keepalive_time or neighbor.configured_keepalive_time,
    )


def _offered(neighbor: Neighbor) -> dict[str, Capability]:
    if neighbor.neighbor_capabilities:
        return neighbor.neighbor_capabilities.multiprotocol_caps
    # With neither source, as in a recording of the JSON alone: only an EVPN session counts EVPN routes.
    family = EVPN if neighbor.evpn_sent is not None else IPV6 if ":" in neighbor.peer_address else IPV4
    return {family: Capability(enabled=True)}


def _named_by_port(sessions: Iterable[BgpSession]) -> list[BgpSession]:
    """An unnumbered peer, `fe80::1%Et1`, goes by its port, since its address changes with the neighbour's hardware."""
    ports = {row: full_name(row.peer.partition("%")[2]) for row in sessions}
    peers = Counter(ports.values())
    return [replace(row, peer=port) if port and peers[port] == 1 else row for row, port in ports.items()]


def _families(names: Iterable[str]) -> tuple[str, ...]:
    plain = (name.replace(" ", "").lower() for name in names)
    return tuple(sorted(_FAMILIES.get(name, name) for name in plain))


def as_number(value: int | str | None) -> int | None:
    """A four-byte number may be written with a dot."""
    high, _, low = str(value or 0).rpartition(".")
    return (int(high or 0) << 16) + int(low) or None


def _address(text: str | None) -> str | None:
    return None if not text or text in ("0.0.0.0", "::") else text.partition("%")[0]
