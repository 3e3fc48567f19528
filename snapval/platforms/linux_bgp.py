"""BGP sessions from whichever of FRR's views of them there is: the neighbours in full, or a summary."""

import re
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.frr import bgp
from snapval.platforms.frr.vtysh import MEMBERS, objects, vtysh
from snapval.platforms.linux_answers import as_answer_to, as_text, first_answer, is_json
from snapval.platforms.platform import Outputs, Reader, Unreadable
from snapval.state import BGP, BgpSession
from snapval.state.routing import DEFAULT_VRF, ESTABLISHED, EVPN, IPV4, IPV6

_NCLU_NEIGHBORS = Command("net show bgp vrf all neighbor json")
_IPV4_SUMMARY = vtysh("show bgp ipv4 unicast summary")
_IPV6_SUMMARY = vtysh("show bgp ipv6 unicast summary")

_FAMILIES = {"ipv4unicast": IPV4, "ipv6unicast": IPV6, "l2vpnevpn": EVPN}
# A neighbour too long for its column has the rest of its row on the next line.
_ROW = re.compile(r"^\*?(\S+)\s+4 +(\d+)(?: +\d+){5} +\S+ +(\d+|Idle \(\w+\)|\S+)", re.MULTILINE)


class _Peer(Struct, rename="camel"):
    state: str
    remote_as: int | None = None
    hostname: str | None = None
    pfx_rcd: int | None = None
    prefix_received_count: int | None = None
    connections_established: int | None = None


class _Summary(Struct, rename="camel"):
    peers: dict[str, _Peer]
    total_peers: int | None = None
    router_id: str | None = None
    local_as: int | None = msgspec.field(name="as", default=None)
    vrf_name: str = DEFAULT_VRF


def parse_sessions(outputs: Outputs) -> Iterable[BgpSession]:
    output = first_answer(outputs, bgp.NEIGHBORS, _NCLU_NEIGHBORS, _IPV4_SUMMARY)
    if not is_json(output):
        summaries = [(IPV6 if b"IPv6 Unicast Summary" in output else IPV4, _text_summary(as_text(output)))]
        if ipv6 := (outputs.optional(_IPV6_SUMMARY) or b"").strip():
            summaries.append((IPV6, _text_summary(as_text(ipv6))))
        return _merged(summaries)
    members = MEMBERS.decode(output)
    if "peers" in members:
        return _merged([(IPV4, msgspec.json.decode(output, type=_Summary))])
    inner = dict(objects(members, MEMBERS))
    if families := [name for name, each in inner.items() if "peers" in each]:
        summaries = [(name, msgspec.json.decode(members[name], type=_Summary)) for name in families]
        return _merged((_FAMILIES.get(name.replace(" ", "").lower(), name), each) for name, each in summaries)
    if any("bgpState" in each for each in inner.values()):  # One VRF's neighbours, without its name.
        output = b'{"default": %b}' % output
    return bgp.parse_sessions(as_answer_to(bgp.NEIGHBORS, output))


def _text_summary(text: str) -> _Summary:
    total = re.search(r"^Total number of neighbors (\d+)", text, re.MULTILINE)
    identity = re.search(r"BGP router identifier (\S+), local AS number (\d+)", text)
    if not (total and identity):
        raise Unreadable(f"the list of BGP neighbours is cut short or not understood: {text.strip()[:100]!r}")
    peers = {
        peer: _Peer(ESTABLISHED, int(asn), pfx_rcd=int(last))
        if last.isdigit()
        else _Peer(ESTABLISHED if last == "(Policy)" else last, int(asn))
        for peer, asn, last in _ROW.findall(text)
    }
    return _Summary(peers, int(total[1]), identity[1], int(identity[2]))


def _merged(summaries: Iterable[tuple[str, _Summary]]) -> Iterable[BgpSession]:
    """A session is in the summary of each of its address families."""
    found: dict[tuple[str, str], BgpSession] = {}
    for row in (row for family, summary in summaries for row in _sessions(family, summary)):
        if other := found.get((row.vrf, row.peer)):
            row = replace(
                row if row.families else other,
                families=tuple(sorted({*row.families, *other.families})),
                configured_families=tuple(sorted({*row.configured_families, *other.configured_families})),
                prefixes_received=(row.prefixes_received or 0) + (other.prefixes_received or 0),
            )
        found[row.vrf, row.peer] = row
    return found.values()


def _sessions(family: str, summary: _Summary) -> Iterator[BgpSession]:
    if summary.total_peers not in (None, len(summary.peers)):
        raise Unreadable(f"the BGP summary counts {summary.total_peers} neighbours and lists {len(summary.peers)}")
    for name, peer in summary.peers.items():
        state = peer.state.lower().partition(" ")[0]
        yield BgpSession(
            vrf=DEFAULT_VRF if summary.vrf_name == "Default" else summary.vrf_name,
            peer=name,
            # NoNeg is a session that is up without this family.
            state=ESTABLISHED if state == "noneg" else state,
            shut="Admin" in peer.state,
            local_as=summary.local_as,
            remote_as=peer.remote_as or None,
            families=(family,) if state == ESTABLISHED else (),
            configured_families=(family,),
            hostname=peer.hostname,
            local_router_id=summary.router_id,
            times_established=peer.connections_established,
            prefixes_received=peer.pfx_rcd or peer.prefix_received_count or 0,
        )


BGP_READER = Reader(BGP, (bgp.NEIGHBORS,), parse_sessions, required=True)
