"""The output of ibnetdiscover, which says what each node is, and of iblinkinfo, which says how each port is."""

import re
from collections.abc import Iterator

from snapval.platforms.commands import Command
from snapval.platforms.platform import Unreadable
from snapval.state import IbLink, IbNode
from snapval.state.infiniband import LANE_GBPS, NO_LINK, NodeKind, guid_of

IBNETDISCOVER = Command("ibnetdiscover", privileged=True, bulky=True)
IBLINKINFO = Command("iblinkinfo -l", privileged=True, bulky=True)

HEADER = "# Initiated from node"
_KINDS: dict[str, NodeKind] = {"Switch": "switch", "Ca": "adapter", "Rt": "router"}
# Terminal logs lose tabs, so no white space is counted on. A split port has its label in a second bracket.
_RECORD = re.compile(
    r'^(?:switchguid=0x\w+\((\w+)\).*\n)?(Switch|Ca|Rt)\s*(\d+)\s*"[SHR]-(\w+)"\s*# "(.*)".*\n?((?:\[.*\n?)*)',
    re.MULTILINE,
)
_CABLE = re.compile(r'^\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s*"[SHR]-(\w+)"\[(\d+)\]', re.MULTILINE)

_PORT = re.compile(
    r'\s*(?:0x(?P<guid>\w+)\s+(?:".*"\s+)?)?(?P<lid>\d+)\s+(?P<port>\d+)\[[^]]*\] ==\('
    r"\s*(?:(?P<width>\d+)X\s+)?(?P<speed>.*?)\s*(?P<state>\w+)/\s*(?P<physical>[\w ]+?)\s*\)==>\s*"
    r'(?:"Port not available"|(?:0x(?P<peer>\w+)\s+)?(?:\d+\s+(?P<peer_port>\d+))?\[[^]]*\] ".*" \(.*\))\s*'
)
_HEADING = re.compile(r"(?:Switch: 0x(\w+)|CA:|Router:).*:\s*")
_SPEEDS = {gbps: name for name, gbps in LANE_GBPS.items()}


def parse_nodes(text: str) -> list[IbNode]:
    nodes = []
    cables: dict[tuple[str, str], tuple[str, str]] = {}
    for port_zero, record, port_count, digits, description, lines in _RECORD.findall(text):
        ports = _CABLE.findall(lines)
        cables.update({(digits, port): (far, far_port) for port, _, far, far_port in ports})
        kind = "sharp" if record == "Ca" and "Aggregation Node" in description else _KINDS[record]
        guids = [("0", port_zero or digits)] if kind == "switch" else [port[:2] for port in ports if port[1]]
        port_guids = tuple((int(number), guid_of(guid)) for number, guid in guids)
        nodes.append(IbNode(guid_of(digits), kind, description.strip(), int(port_count), port_guids))
    if not nodes:
        raise Unreadable(f"'ibnetdiscover' shows no node: {last_words(text)}")
    if not cables:
        raise Unreadable("'ibnetdiscover' found only the host itself, so the subnet is unseen from here")
    # Whole output lists each cable from both ends. A saved excerpt has no header, and claims no more than it holds.
    if HEADER in text and any(far not in cables for far in cables.values()):
        raise Unreadable("the output of 'ibnetdiscover' is cut short: it links to nodes that it does not list")
    return nodes


def parse_links(text: str) -> list[IbLink]:
    """With `-l` or without, though only with it does a line give the far end's GUID."""
    links = list(_links(text))
    if not links:
        raise Unreadable(f"'iblinkinfo' shows no port: {last_words(text)}")
    ports = {(link.guid, link.port) for link in links}
    if any(link.peer_guid and (link.peer_guid, link.peer_port) not in ports for link in links):
        raise Unreadable("the output of 'iblinkinfo' is cut short: it links to ports that it does not list")
    return links


def last_words(text: str) -> str:
    lines = [line.strip() for line in text[-2000:].splitlines() if line.strip() and not line.startswith("#")]
    return lines[-1][:120] if lines else "it printed nothing"


def _links(text: str) -> Iterator[IbLink]:
    switch = None
    for line in text.splitlines():
        if (match := _PORT.fullmatch(line)) and (digits := match["guid"] or switch):
            state = match["state"].lower()
            linked = state != NO_LINK
            yield IbLink(
                guid=guid_of(digits),
                port=int(match["port"]),
                state=state,
                physical=match["physical"].lower(),
                lid=int(match["lid"]),
                width=int(match["width"]) if linked and match["width"] else None,
                speed=_speed(match["speed"]) if linked else None,
                peer_guid=guid_of(match["peer"]) if match["peer"] else None,
                peer_port=int(match["peer_port"]) if match["peer_port"] else None,
            )
        elif heading := _HEADING.fullmatch(line):
            switch = heading[1]
        elif "==(" in line or line.lstrip().startswith("0x"):
            raise Unreadable(f"the output of 'iblinkinfo' is cut short or damaged at: {' '.join(line.split())[:80]}")


def _speed(text: str) -> str | None:
    """None for a speed that is newer than the tool, which then prints `undefined`."""
    if "FDR10" in text:
        return "FDR10"
    match = re.match(r"(\d+(?:\.\d+)?) Gbps", text)
    return _SPEEDS.get(float(match[1])) if match else None
