"""BGP sessions in every routing instance."""

from snapval.platforms.junos.config import shut_blocks
from snapval.platforms.junos.interfaces import interface_name
from snapval.platforms.junos.replies import Element, decoded, first_answer, roots, show
from snapval.platforms.platform import Outputs
from snapval.state import BgpSession
from snapval.state.routing import DEFAULT_VRF, ESTABLISHED, EVPN, IPV4, IPV6

NEIGHBORS = show("bgp neighbor")

_FAMILIES = {"inet-unicast": IPV4, "inet6-unicast": IPV6, "evpn": EVPN}


def vrf_name(instance: str) -> str:
    return DEFAULT_VRF if instance in ("", "master") else instance


def parse_sessions(outputs: Outputs) -> list[BgpSession]:
    command, answer = first_answer(outputs, NEIGHBORS)
    # The routing daemon says this when no BGP is configured. If it is not running itself, the answer is an error.
    if "BGP is not running" in answer and decoded(command, answer).text("output") == "BGP is not running":
        return []
    sessions = (_session(peer, outputs) for peer in roots(command, answer, "bgp-information")[0].every("bgp-peer"))
    # While both ends connect at once a peer is listed twice. The working connection comes last, and counts.
    return list({(row.vrf, row.peer): row for row in sorted(sessions, key=lambda row: row.up)}.values())


def _session(peer: Element, outputs: Outputs) -> BgpSession:
    state = peer.required("peer-state").lower()
    up = state == ESTABLISHED
    address, _, unit = peer.required("peer-address").partition("+")[0].partition("%")
    local_address = peer.text("local-address").partition("+")[0].partition("%")[0]
    options = peer.first("bgp-option-information")
    agreed = _families(peer.text("nlri-type-session")) if up else ()
    # Only a peer that speaks graceful restart owes an End-of-RIB.
    owed = _families(peer.text("peer-restart-nlri-negotiated"))
    ended = _families(peer.text("peer-end-of-rib-received"))
    flaps = peer.number("flap-count")
    instance = peer.text("peer-cfg-rti")
    # A route is counted again in every table that imports it.
    ribs = [rib for rib in peer.every("bgp-rib") if _is_primary(rib.text("name"), instance)]
    sent = [count for rib in ribs if (count := rib.number("advertised-prefix-count")) is not None]
    return BgpSession(
        vrf=vrf_name(instance),
        # An unnumbered peer is configured by its interface, and its address changes with its hardware.
        peer=interface_name(unit) if unit else address,
        state=state,
        shut=not up and _is_shut(outputs, instance, peer.text("peer-group"), address),
        local_as=_as_number(peer.text("local-as")),
        remote_as=_as_number(peer.text("peer-as")),
        families=agreed,
        hold_time=peer.number("active-holdtime") if up else None,
        configured_families=_families(options.text("address-families") or peer.text("peer-restart-nlri-configured")),
        router_id=peer.text("peer-id") or None,
        local_router_id=peer.text("local-id") or None,
        address=address,
        local_address=None if local_address in ("", "unspecified") else local_address,
        graceful_restart="GracefulRestart" in options.text("bgp-options").split() and bool(owed),
        awaiting=tuple(family for family in agreed if family in owed and family not in ended),
        times_established=None if flaps is None else flaps + up,
        prefixes_received=sum(rib.number("accepted-prefix-count") or 0 for rib in ribs),
        prefixes_sent=sum(sent) if sent else None,
        configured_hold_time=options.number("holdtime"),
    )


def _is_shut(outputs: Outputs, instance: str, group: str, address: str) -> bool:
    """The statement may stand under the protocol, the group or the neighbour."""
    within = () if vrf_name(instance) == DEFAULT_VRF else ("routing-instances", instance)
    levels = ("protocols", "bgp", f"group {group}", f"neighbor {address}")
    return any((*within, *levels[:depth]) in outputs.once(shut_blocks) for depth in (2, 3, 4))


def _is_primary(table: str, instance: str) -> bool:
    owner = table.rpartition(".")[0].rpartition(".")[0]
    return owner == "bgp" or vrf_name(owner) == vrf_name(instance)


def _families(names: str) -> tuple[str, ...]:
    return tuple(sorted(_FAMILIES.get(name, name) for name in names.split()))


def _as_number(text: str) -> int | None:
    """A four-byte number may be written with a dot."""
    high, _, low = text.rpartition(".")
    return (int(high or 0) << 16) + int(low or 0) or None
