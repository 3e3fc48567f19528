"""BGP neighbours as text, for releases that have no JSON for them, cut into the shape of the JSON."""

import re
from typing import Any

OPENING = "BGP neighbor is "

# The lines that fill a column, with the names that the JSON has for their values.
_COLUMN_LINES = re.compile(
    r"""(?x)
      BGP\ neighbor\ is\ (?P<peerAddress>[^,]+),\ remote\ AS\ (?P<asn>[\d.]+)(?:,\ (?P<linkType>\w+)\ link)?
    | BGP\ version\ \d+,\ remote\ router\ ID\ (?P<routerId>[\d.]+).*?(?:,\ VRF\ (?P<vrf>\S+))?$
    | BGP\ state\ is\ (?P<state>\w+)(?:,\ up\ for\ (?P<upFor>.*)|,\ (?P<idleReason>.*))?
    | Inherits\ configuration\ from.*\ (?P<peerGroupName>\S+)$
    | Hold\ time\ is\ (?P<holdTime>\d+)(?:,\ keepalive\ interval\ is\ (?P<keepaliveTime>\d+))?
    | Configured\ hold\ time\ is\ (?P<configHoldTime>\d+)(?:,\ keepalive\ interval\ is\ (?P<configKeepaliveTime>\d+))?
    | Number\ of\ transitions\ to\ established:\ (?P<establishedTransitions>\d+)
    | IPv4\ Unicast:\ +(?P<prefixesSent>\d+)\ +(?P<prefixesReceived>\d+)
    | IPv6\ Unicast:\ +(?P<v6PrefixesSent>\d+)\ +(?P<v6PrefixesReceived>\d+)
    | EVPN:\ +(?P<evpnSent>\d+)\ +(?P<evpnReceived>\d+)
    | Configured\ maximum\ total\ number\ of\ routes\ is\ (?P<maximumRoutes>\d+)
    | Disabled\ AFI/SAFIs:\ (?P<disabledFamilies>.*)
    | (?i:bfd)\ is\ enabled\ and\ state\ is\ (?P<bfdState>.*)
    | Local\ AS\ is\ (?P<localAsn>[\d.]+).*local\ router\ ID\ (?P<localRouterId>[\d.]+)
    | Local\ TCP\ address\ is\ (?P<updateSource>[^,\s]+)
    """
)
# Any other line is a name, and perhaps a value. A warning is all name.
_ANY_LINE = re.compile(r"(!.*|.+?)(?::\s*| is | was |\s+(?=\d)|$)(.*)")
_FLAGS = {"advertised": "advertised", "received": "received", "negotiated": "enabled"}


def tokenise(text: str) -> dict[str, Any]:
    return {"peerList": [_neighbor(block) for block in re.split(rf"(?m)^(?={OPENING})", text)[1:]]}


def _neighbor(block: str) -> dict[str, Any]:
    families: dict[str, Any] = {}
    neighbor: dict[str, Any] = {"neighborCapabilities": {"multiprotocolCaps": families}}
    headings = [(-1, neighbor)]
    for indented in filter(str.strip, block.splitlines()):
        line, depth = indented.strip(), len(indented) - len(indented.lstrip())
        while headings[-1][0] >= depth:
            headings.pop()
        if known := _COLUMN_LINES.match(line):
            neighbor |= {name: _value(value) for name, value in known.groupdict().items() if value}
        elif other := _ANY_LINE.match(line):
            name, value, section = other[1], other[2], headings[-1][1]
            key = re.sub(r"\W+", "_", name.replace("!", "warning")).lower()
            if name.startswith("Multiprotocol "):
                families[name.removeprefix("Multiprotocol ")] = _value(value)
            elif name.endswith(" End-of-RIB received"):
                neighbor.setdefault("endOfRibReceived", {})[name.removesuffix(" End-of-RIB received")] = value
            elif line.endswith(":"):
                key = "neighborCapabilities" if key == "neighbor_capabilities" else key
                headings.append((depth, section.setdefault(key, {})))
            else:
                # Several lines begin "Neighbor is".
                section[f"{key}_{value.replace(' ', '_')}" if key == "neighbor" else key] = _value(value)
    return neighbor


def _value(text: str) -> Any:
    words = text.split(" and ")
    if _FLAGS.keys() >= set(words):
        return {_FLAGS[word]: True for word in words}
    return int(text) if text.isdecimal() else text or True
