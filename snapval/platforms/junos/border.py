"""What Junos sends to outside peers, and what it drops of theirs. It shows a route as it is after the export policy."""

import re
from collections.abc import Iterator, Sequence

from snapval.device import OutsidePeer
from snapval.platforms.border import ORIGINS, Exchange, border_readers
from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.junos.evpn_routes import as_path_of, evpn_identity
from snapval.platforms.junos.interfaces import interface_name
from snapval.platforms.junos.replies import Element, document, reply, show
from snapval.platforms.junos.route_entries import FIELDS, listed_destinations, route_tables
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import Advertisement, BorderPeer
from snapval.state.border import MOST_LISTED
from snapval.state.routing import DEFAULT_VRF, EVPN, IPV4

_SENT = "route advertising-protocol bgp {peer} table {table} detail"
_SENT_EVPN = "route advertising-protocol bgp {peer} detail"
"""A device's own EVPN routes are sent from the tables of their instances, so no one table has them all."""
_DROPPED = "route receive-protocol bgp {peer} table {table} hidden"
_SUMMARY_FIELDS = Fields(document=document, counters="bgp-information")
_SUMMARY = show("bgp summary", fields=_SUMMARY_FIELDS, added=True)

_LINK_LOCAL = re.compile(r"fe80:[\da-f:]+%([\w/:.-]+)")
_KEPT = {"target": "RT:", "origin": "SoO:", "large": ""}
"""The other extended communities, such as a router MAC, follow whichever of several equal paths is best."""


def _commands(template: str, peer: str = "{peer}", table: str = "{table}") -> tuple[Command, ...]:
    return show(template.format(peer=peer, table=table), fields=FIELDS, added=True)


def _read(outputs: Outputs, peers: Sequence[OutsidePeer]) -> Iterator[Exchange]:
    for peer in peers:
        commands = _commands(_SENT_EVPN if peer.family == EVPN else _SENT, _address(outputs, peer), _table(peer))
        routes = {
            (row.prefix, row.rd, row.evpn_type, row.mac): row
            for name, table in route_tables(outputs, commands).items()
            if peer.family != EVPN or name.endswith(".evpn.0")
            for destination, entries in listed_destinations(table)
            for row in (_advertisement(peer, destination, entries[0]),)
        }
        if peer.sent and not routes:
            raise Unreadable(f"the device counts {peer.sent} routes for {peer.peer}, and '{commands[0].text}' has none")
        filtered = _dropped(outputs, peer) if peer.has_inbound_policy and peer.family != EVPN else None
        listed = BorderPeer(peer.vrf, peer.peer, peer.family, peer.sent, True, communities="sent", filtered=filtered)
        yield Exchange(listed, list(routes.values()))


def _table(peer: OutsidePeer) -> str:
    return ("" if peer.vrf == DEFAULT_VRF else f"{peer.vrf}.") + ("inet.0" if peer.family == IPV4 else "inet6.0")


def _summary(outputs: Outputs) -> list[Element]:
    return reply(outputs, _SUMMARY, "bgp-information").every("bgp-peer")


def _address(outputs: Outputs, peer: OutsidePeer) -> str:
    """An unnumbered peer is known by its interface, and these commands want its address."""
    if not re.match(r"[a-z]+(-\d|\d*(\.\d+)?$)", peer.peer):
        return peer.peer
    for entry in outputs.once(_summary):
        if (found := _LINK_LOCAL.fullmatch(entry.text("peer-address"))) and interface_name(found[1]) == peer.peer:
            return found[0]
    raise Unreadable(f"the device no longer lists a BGP peer on {peer.peer}")


def _dropped(outputs: Outputs, peer: OutsidePeer) -> tuple[str, ...] | None:
    """Junos keeps them as hidden routes. They may be a full table, so they are counted first."""
    address, table = _address(outputs, peer), _table(peer)
    entries = (each for each in outputs.once(_summary) if each.text("peer-address") == address)
    ribs = (rib for entry in entries for rib in entry.every("bgp-rib") if rib.text("name") == table)
    count = sum((rib.number("received-prefix-count") or 0) - (rib.number("accepted-prefix-count") or 0) for rib in ribs)
    if not 0 < count <= MOST_LISTED:
        return None
    hidden = route_tables(outputs, _commands(_DROPPED, address, table)).get(table, Element())
    return tuple(sorted(prefix for prefix, _ in listed_destinations(hidden)))


def _advertisement(peer: OutsidePeer, destination: str, entry: Element) -> Advertisement:
    kind, rd, mac, prefix = 0, "", "", destination
    if peer.family == EVPN:
        kind, rd, _, mac, ip, segment = evpn_identity(destination)
        prefix = ip or segment
    path, next_hop = as_path_of(entry), entry.text("nh", "to")
    origin = re.search(r"\b[IE]\b|\?", path)
    return Advertisement(
        peer.vrf,
        peer.peer,
        peer.family,
        prefix,
        rd,
        kind,
        mac,
        as_path=" ".join(re.findall(r"\{[^}]*\}|\d[\d.]*", path[: origin.start()] if origin else path)),
        med=entry.number("med"),
        local_preference=entry.number("local-preference"),
        next_hop="" if next_hop == "Self" else next_hop,
        origin=ORIGINS[origin[0].lower()] if origin else "",
        communities=tuple(sorted(set(_communities(entry.first("communities"))))),
    )


def _communities(listed: Element) -> Iterator[str]:
    for element in listed:
        for text in listed.texts(element):
            kind, _, value = text.partition(":")
            if kind in _KEPT:
                yield _KEPT[kind] + value.replace("L", "")  # A four-byte AS number ends in L.
            elif element != "extended-community":
                yield text


READERS = border_readers((*_commands(_SENT), *_commands(_SENT_EVPN), *_SUMMARY, *_commands(_DROPPED)), _read)
