"""The output of ibnetdiscover, which says what each node is, and of iblinkinfo, which says how each port is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Unreadable
from snapval.state import IbLink, IbNode
from snapval.state.infiniband import LANE_GBPS, NO_LINK, NodeKind, guid_of

HEADER = "# Initiated from node"
_KINDS: dict[str, NodeKind] = {"Switch": "switch", "Ca": "adapter", "Rt": "router"}
# Terminal logs lose tabs, so no white space is counted on. A split port has its label in a second bracket.
_RECORD = re.compile(
    r'^((?:\w+=.*\n){0,8})(Switch|Ca|Rt)\s*(\d+)\s*"[SHR]-(\w+)"\s*# "(.*)"(.*)\n?((?:\[.*\n?)*)', re.MULTILINE
)
_SETTING = re.compile(r"^(\w+)=(\S+)", re.MULTILINE)
_CABLE = re.compile(r'^\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s*"[SHR]-(\w+)"\[(\d+)\]', re.MULTILINE)
_ADDRESS = re.compile(r"(?:(\w+) port 0 )?lid (\d+) lmc (\d+)")

_PORT = re.compile(
    r'\s*(?:0x(?P<guid>\w+)\s+(?:".*"\s+)?)?(?P<lid>\d+)\s+(?P<port>\d+)\[[^]]*\] ==\('
    r"\s*(?:(?P<width>\d+)X\s+)?(?P<speed>.*?)\s*(?P<state>\w+)/\s*(?P<physical>[\w ]+?)\s*\)==>\s*"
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


def _ports(text: str) -> Iterator[dict[str, Any]]:
    switch = None
    for line in text.splitlines():
        if (match := _PORT.fullmatch(line)) and (match["guid"] or switch):
            port = match.groupdict()
            port["guid"] = port["guid"] or switch
            yield port
        elif heading := _HEADING.fullmatch(line):
            switch = heading[1]
        elif "==(" in line or line.lstrip().startswith("0x"):
            raise Unreadable(f"the output of 'iblinkinfo' is cut short or damaged at: {' '.join(line.split())[:80]}")


NODE_FIELDS = Fields(
    columns="kind ports guid description lmc switchguid",
    details="vendid devid sysimgguid port?0",
    noise={"repeats the GUID": "caguid rtguid", "compared as iblinkinfo gives them": "lid cables"},
    document=lambda output: list(_records(output.decode(errors="replace"))),
)
LINK_FIELDS = Fields(
    columns="guid lid port width speed state physical peer peer_port",
    noise={"fabrics mix generations on purpose": "could_be"},
    document=lambda output: list(_ports(output.decode(errors="replace"))),
)
IBNETDISCOVER = Command("ibnetdiscover", privileged=True, bulky=True, fields=NODE_FIELDS)
IBLINKINFO = Command("iblinkinfo -l", privileged=True, bulky=True, fields=LINK_FIELDS)


def parse_nodes(text: str) -> list[IbNode]:
    records = list(_records(text))
    nodes = list(map(_node, records))
    cables = {(each["guid"], port): (far, far_port) for each in records for port, _, far, far_port in each["cables"]}
    if not nodes:
        raise Unreadable(f"'ibnetdiscover' shows no node: {last_words(text)}")
    if not cables:
        raise Unreadable("'ibnetdiscover' found only the host itself, so the subnet is unseen from here")
    # Whole output lists each cable from both ends. A saved excerpt has no header, and claims no more than it holds.
    if HEADER in text and any(far not in cables for far in cables.values()):
        raise Unreadable("the output of 'ibnetdiscover' is cut short: it links to nodes that it does not list")
    return nodes


def _node(record: dict[str, Any]) -> IbNode:
    description = record["description"].strip()
    kind = "sharp" if record["kind"] == "Ca" and "Aggregation Node" in description else _KINDS[record["kind"]]
    port_zero = record.get("switchguid", "").partition("(")[2].rstrip(")") or record["guid"]
    guids = [("0", port_zero)] if kind == "switch" else [cable[:2] for cable in record["cables"] if cable[1]]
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
    links = list(map(_link, _ports(text)))
    if not links:
        raise Unreadable(f"'iblinkinfo' shows no port: {last_words(text)}")
    ports = {(link.guid, link.port) for link in links}
    if any(link.peer_guid and (link.peer_guid, link.peer_port) not in ports for link in links):
        raise Unreadable("the output of 'iblinkinfo' is cut short: it links to ports that it does not list")
    return links


def last_words(text: str) -> str:
    lines = [line.strip() for line in text[-2000:].splitlines() if line.strip() and not line.startswith("#")]
    return lines[-1][:120] if lines else "it printed nothing"


def _link(port: dict[str, Any]) -> IbLink:
    state = port["state"].lower()
    linked = state != NO_LINK
    return IbLink(
        guid=guid_of(port["guid"]),
        port=int(port["port"]),
        state=state,
        physical=port["physical"].lower(),
        lid=int(port["lid"]),
        width=int(port["width"]) if linked and port["width"] else None,
        speed=_speed(port["speed"]) if linked else None,
        peer_guid=guid_of(port["peer"]) if port["peer"] else None,
        peer_port=int(port["peer_port"]) if port["peer_port"] else None,
    )


@lru_cache(maxsize=64)
def _speed(text: str) -> str | None:
    """None for a speed that is newer than the tool, which then prints `undefined`."""
    if "FDR10" in text:
        return "FDR10"
    match = re.match(r"(\d+(?:\.\d+)?) Gbps", text)
    return _SPEEDS.get(float(match[1])) if match else None
