"""What is advertised to peers outside the inventory.

NX-OS lists the routes that pass the outbound policy, with the attributes that they have before it.
"""

import re
from collections.abc import Iterator, Sequence

from snapval.device import OutsidePeer
from snapval.platforms.border import ORIGINS, Exchange, border_readers
from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.nxos.answers import Answer, Entry, ask, document_of
from snapval.platforms.nxos.evpn_paths import PATH_COLUMNS
from snapval.platforms.nxos.evpn_routes import route_identity
from snapval.platforms.platform import Outputs
from snapval.state import Advertisement, BorderPeer
from snapval.state.routing import EVPN

_HEADING = re.compile(r"^ *Network +Next Hop.*", re.MULTILINE)
_RD = re.compile(r"^ *Route Distinguisher: (\S+).*", re.MULTILINE)
# Status, choice and path type take a column each. Only a route's first path has the prefix.
_PATH_START = re.compile(r"^ *?([*sxSdh ])([>|&2 ])[ielcarI](?:(\S+/\d+)\s+| {2,})(?=[0-9a-f:]+[.:])", re.MULTILINE)
_COLUMNS = ("next_hop", "med", "preference", "weight", "as_path", "origin")


def _document(answer: Answer) -> Entry:
    if "routes for address family" not in answer.text:
        raise answer.unreadable("is no list of routes")
    unicast, *by_rd = _RD.split("".join(_HEADING.split(answer.text)[1:]))
    parts = [("", unicast), *zip(by_rd[::2], by_rd[1::2], strict=True)]
    return {"routes": [route for rd, text in parts for route in _best_paths(answer, rd, text)]}


def _best_paths(answer: Answer, rd: str, text: str) -> Iterator[Entry]:
    before, *parts = _PATH_START.split(text)
    if before.strip():
        raise answer.unreadable("is cut short or damaged")
    prefix = ""
    for status, choice, own_prefix, rest in zip(*[iter(parts)] * 4, strict=True):
        prefix = own_prefix or prefix
        if not prefix or not (columns := PATH_COLUMNS.fullmatch(rest.strip().replace("\n", ""))):
            raise answer.unreadable(f"is cut short or damaged at {prefix}")
        if choice == ">" and status in "*S":
            yield {"rd": rd, "prefix": prefix, **dict(zip(_COLUMNS, columns.groups(""), strict=True))}


_FIELDS = Fields(
    entries="routes",
    columns="rd prefix med preference as_path origin",
    noise={"says how the device holds the route, which the peer is not told": "next_hop weight"},
    document=document_of(_document),
)
_UNICAST = "show bgp vrf {vrf} {family} unicast neighbors {peer} advertised-routes"
_EVPN = "show bgp l2vpn evpn neighbors {peer} advertised-routes"


def _command(text: str) -> Command:
    return Command(text, fields=_FIELDS, added=True)


def _read(outputs: Outputs, peers: Sequence[OutsidePeer]) -> Iterator[Exchange]:
    for each in peers:
        text = (_EVPN if each.family == EVPN else _UNICAST).format(vrf=each.vrf, family=each.family, peer=each.peer)
        answer = ask(outputs, [_command(text)])
        # Without a single route in the family, the device prints nothing.
        routes = _document(answer)["routes"] if answer.text or each.sent else []
        yield Exchange(
            BorderPeer(each.vrf, each.peer, each.family, each.sent, listed=True, as_sent=False),
            [_advertisement(each, route) for route in routes],
        )


def _advertisement(peer: OutsidePeer, route: Entry) -> Advertisement:
    prefix, kind, mac = route["prefix"], 0, ""
    if peer.family == EVPN:
        kind, _, mac, ip, segment = route_identity(prefix.rpartition("/")[0])
        prefix = ip or segment
    return Advertisement(
        peer.vrf,
        peer.peer,
        peer.family,
        prefix,
        route["rd"],
        kind,
        mac,
        as_path=route["as_path"].strip(),
        med=int(route["med"]) if route["med"] else None,
        local_preference=int(route["preference"]) if route["preference"] else None,
        origin=ORIGINS[route["origin"]],
    )


READERS = border_readers((_command(_UNICAST), _command(_EVPN)), _read)
