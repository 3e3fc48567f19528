"""The output of ibnetdiscover, which says what each node is, and of iblinkinfo, which says how each port is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap
from typing import Any, NamedTuple

from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Unreadable
from snapval.state import IbLink, IbNode
from snapval.state.infiniband import ACTIVE, LANE_GBPS, NO_LINK, NodeKind, guid_of

HEADER = "# Initiated from node"
_KINDS: dict[str, NodeKind] = {"Switch": "switch", "Ca": "adapter", "Rt": "router"}
# Terminal logs lose tabs, so no white space is counted on. A split port has its label in a second bracket.
_RECORD = re.compile(
    r'^((?:\w+=.*\n){0,8})(Switch|Ca|Rt)\s*(\d+)\s*"[SHR]-(\w+)"\s*# "(.*)"(.*)\n?((?:\[.*\n?)*)', re.MULTILINE
)
_SETTING = re.compile(r"^(\w+)=(\S+)", re.MULTILINE)
_CABLE = re.compile(r'^\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s*"[SHR]-(\w+)"\[(\d+)\](.*)', re.MULTILINE)
_OWN_LID, _RATE = re.compile(r"# lid (\d+)"), re.compile(r" (\d+x[A-Z]DR)(?:10)?\b")
_ADDRESS = re.compile(r"(?:(\w+) port 0 )?lid (\d+) lmc (\d+)")

_PORT = re.compile(
    r'\s*(?:0x(?P<guid>\w+)\s+(?:".*"\s+)?)?(?P<lid>\d+)\s+(?P<port>\d+)\[[^]]*\] ==\('
    r"\s*(?:(?P<width>\d+)X\s+)?(?P<speed>(?:[^/\s]*+\s++)*+[^/\w]*+)(?P<state>\w+)/\s*(?P<physical>[\w ]+?)\s*\)==>\s*"
    r'(?:"Port not available"|(?:0x(?P<peer>\w+)\s+)?(?:\d+\s+(?P<peer_port>\d+))?'
    r'\[[^]]*\] ".*" \((?P<could_be>.*)\))\s*'
)
_HEADING = re.compile(r"(?:Switch: 0x(\w+)|CA:|Router:).*:\s*")
_SPEEDS = {gbps: name for name, gbps in LANE_GBPS.items()}


def _records(text: str) -> Iterator[dict[str, Any]]:
    for settings, kind, ports, guid, description, rest, lines in _RECORD.findall(text):
        record = dict(_SETTING.findall(settings), kind=kind, ports=ports, guid=guid, description=description)
        # A switch's address follows its description, and an adapter's is on the line of each port.
        if address := _ADDRESS.search(rest if kind == "Switch" else lines):
            record |= {"port 0": address[1], "lid": address[2], "lmc": address[3]}
        yield record | {"cables": _CABLE.findall(lines)}


def _ports(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each port's line, after its GUID. Without `-l` that is in the heading above."""
    switch = None
    for line in text.splitlines():
        if (match := _PORT.fullmatch(line)) and (guid := match["guid"] or switch):
            yield guid, match
        elif heading := _HEADING.fullmatch(line):
            switch = heading[1]
        elif "==(" in line or line.lstrip().startswith("0x"):
            raise Unreadable(f"the output of 'iblinkinfo' is cut short or damaged at: {' '.join(line.split())[:80]}")


NODE_FIELDS = Fields(
    columns="kind ports guid description lmc switchguid",
    details="vendid devid sysimgguid port?0",
    noise={"repeats the GUID": "caguid rtguid", "must agree with iblinkinfo, whose values are compared": "lid cables"},
    document=lambda output: list(_records(output.decode(errors="replace"))),
)
LINK_FIELDS = Fields(
    columns="guid lid port width speed state physical peer peer_port",
    noise={"fabrics mix generations on purpose": "could_be"},
    document=lambda output: [
        line.groupdict() | {"guid": guid} for guid, line in _ports(output.decode(errors="replace"))
    ],
)
IBNETDISCOVER = Command("ibnetdiscover", privileged=True, bulky=True, fields=NODE_FIELDS)
IBLINKINFO = Command("iblinkinfo -l", privileged=True, bulky=True, fields=LINK_FIELDS)


class Discovery(NamedTuple):
    nodes: list[IbNode]
    records: list[dict[str, Any]]
    """What ibnetdiscover printed of them, for `with_contradictions`."""


def parse_discovery(text: str) -> Discovery:
    records = list(_records(text))
    nodes = list(map(_node, records))
    cables = {(each["guid"], port): (far, far_port) for each in records for port, _, far, far_port, _ in each["cables"]}
    if not nodes:
        raise Unreadable(f"'ibnetdiscover' shows no node: {last_words(text)}")
    if not cables:
        raise Unreadable("'ibnetdiscover' found only the host itself, so the subnet is unseen from here")
    # Whole output lists each cable from both ends. A saved excerpt has no header, and claims no more than it holds.
    if HEADER in text and any(far not in cables for far in cables.values()):
        raise Unreadable("the output of 'ibnetdiscover' is cut short: it links to nodes that it does not list")
    return Discovery(nodes, records)


def _node(record: dict[str, Any]) -> IbNode:
    description = record["description"].strip()
    kind = "sharp" if record["kind"] == "Ca" and "Aggregation Node" in description else _KINDS[record["kind"]]
    guids = [("0", _port_zero(record))] if kind == "switch" else [cable[:2] for cable in record["cables"] if cable[1]]
    return IbNode(
        guid=guid_of(record["guid"]),
        kind=kind,
        description=description,
        port_count=int(record["ports"]),
        port_guids=tuple((int(number), guid_of(guid)) for number, guid in guids),
        lmc=int(record["lmc"]) if "lmc" in record else None,
        details=NODE_FIELDS.details(record),
    )


def parse_links(text: str) -> list[IbLink]:
    """With `-l` or without, though only with it does a line give the far end's GUID."""
    links = list(starmap(_link, _ports(text)))
    if not links:
        raise Unreadable(f"'iblinkinfo' shows no port: {last_words(text)}")
    ports = {(link.guid, link.port) for link in links}
    if any(link.peer_guid and (link.peer_guid, link.peer_port) not in ports for link in links):
        raise Unreadable("the output of 'iblinkinfo' is cut short: it links to ports that it does not list")
    return links


def with_contradictions(links: list[IbLink], records: list[dict[str, Any]]) -> list[IbLink]:
    """The two tools sweep the subnet a moment apart, and should find the same LIDs, rates and cables."""
    node_of = {guid_of(cable[1]): each["guid"] for each in records for cable in each["cables"] if cable[1]}
    node_of |= {_port_zero(each): each["guid"] for each in records if each["kind"] == "Switch"}
    cables = {(each["guid"], int(cable[0])): (each, cable) for each in records for cable in each["cables"]}
    checked = []
    for link in links:
        differing = []
        if link.state == ACTIVE and (found := cables.get((node_of.get(link.guid), link.port))):
            record, (_, _, far, far_port, comment) = found
            lid = own[1] if (own := _OWN_LID.search(comment)) else record.get("lid")
            if lid and int(lid) != link.lid:
                differing.append(f"LID {lid}")
            # The tools differ in their names for FDR10, and an old one has none for a new speed.
            rate = _RATE.search(comment, comment.rfind('"') + 1)
            if rate and link.speed not in (None, "QDR", "FDR10") and rate[1] != f"{link.width}x{link.speed}":
                differing.append(rate[1])
            if link.peer_guid in node_of and (node_of[link.peer_guid], link.peer_port) != (far, int(far_port)):
                differing.append(f"a cable to {guid_of(far)} port {far_port}")
        checked.append(replace(link, contradiction=", ".join(differing)) if differing else link)
    return checked


def _port_zero(switch: dict[str, Any]) -> str:
    return guid_of(switch.get("switchguid", "").partition("(")[2].rstrip(")") or switch["guid"])


def last_words(text: str) -> str:
    lines = [line.strip() for line in text[-2000:].splitlines() if line.strip() and not line.startswith("#")]
    return lines[-1][:120] if lines else "it printed nothing"


def _link(guid: str, line: re.Match[str]) -> IbLink:
    state, physical, width, speed = _status(*line.group("state", "physical", "width", "speed"))
    port, lid, peer, peer_port = line.group("port", "lid", "peer", "peer_port")
    return IbLink(
        guid=guid_of(guid),
        port=int(port),
        state=state,
        physical=physical,
        lid=int(lid),
        width=width,
        speed=speed,
        peer_guid=guid_of(peer) if peer else None,
        peer_port=int(peer_port) if peer_port else None,
    )


@lru_cache(maxsize=256)
def _status(state: str, physical: str, width: str | None, speed: str) -> tuple[str, str, int | None, str | None]:
    linked = state.lower() != NO_LINK
    return state.lower(), physical.lower(), int(width) if linked and width else None, _speed(speed) if linked else None


def _speed(text: str) -> str | None:
    """None for a speed that is newer than the tool, which then prints `undefined`."""
    if "FDR10" in text:
        return "FDR10"
    match = re.match(r"(\d+(?:\.\d+)?) Gbps", text)
    return _SPEEDS.get(float(match[1])) if match else None
