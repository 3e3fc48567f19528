"""The paths in the two texts that NX-OS has for its EVPN table: the listing, and the detail."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from snapval.platforms.nxos.answers import Answer, search, sections, with_colons
from snapval.state.evpn import originator_of

TABLE_HEADING = "BGP routing table information for VRF"
_RD_HEADING = "Route Distinguisher:"
_ENTRY_HEADING = "BGP routing table entry for"

# Status, choice and path type take a column each. Only a route's first path has the key.
_PATH_START = re.compile(r"^ *?([*sxSdh ])[>|&2 ]([ielcarI])(?:(\[\d+\]:\S+)/\d+\s+| {2,})(?=[0-9a-f:]+[.:])", re.M)
# The columns for the metric and the local preference may be empty. The latter ends within 11 places of the weight.
_PATH_REST = re.compile(r"(\S+)(?:\s+\d+)??(?:\s+(\d+) {1,10}|\s+)(?<=  )(\d+) ((?:\S+ )*?)[ie?]")
_OWN_TYPES = ("l", "a", "r", "I", "local", "aggregate", "redist", "injected")


class Path(NamedTuple):
    rd: str
    key: str
    vtep: str
    peer: str
    valid: bool
    stale: bool
    own: bool
    internal: bool
    weight: int
    preference: int
    length: int
    imported: bool = False
    """It is a copy, under one of the device's own RDs, of a path that is also listed as it was advertised."""
    targets: tuple[str, ...] = ()
    router_mac: str = ""


def is_detail(answer: Answer) -> bool:
    return _ENTRY_HEADING in answer.text


def listed_paths(answer: Answer) -> list[Path]:
    """The listing does not say whom a path came from, so its next hop stands for the peer."""
    if not re.search(r"Network +Next Hop", answer.text):
        raise answer.unreadable("has no table of routes")
    router_id = search(r"(?i)Local Router ID is (\S+)", answer.text)
    paths: list[tuple[int, Path]] = []
    for block in sections(_RD_HEADING, answer.text):
        heading, _, body = block.partition("\n")
        rd = heading.split()[2]
        # Routes are imported from others' RDs into the device's own, and from its layer-2 VNIs into layer-3 ones.
        depth = 2 if "(L3VNI" in heading else 1 if "(" in heading else 0
        paths += [(depth, path) for path in _listed_under(answer, rd, body)]
    if not paths:
        raise answer.unreadable("stops before its first route")
    source: dict[tuple[str, str], int] = {}
    for depth, path in paths:
        source[path.key, path.vtep] = min(depth, source.get((path.key, path.vtep), depth))

    def is_copy(depth: int, path: Path) -> bool:
        # Where every VTEP is given the same RD, what others advertise stands under the device's own and nowhere else.
        return depth > source[path.key, path.vtep] or (depth > 0 and originator_of(path.rd) == router_id)

    return [path._replace(imported=not path.own and is_copy(depth, path)) for depth, path in paths]


def _listed_under(answer: Answer, rd: str, body: str) -> Iterator[Path]:
    before, *parts = _PATH_START.split(body)
    if before.strip() or not parts:
        raise answer.unreadable(f"is cut short or damaged under RD {rd}")
    key = ""
    for status, kind, own_key, rest in zip(*[iter(parts)] * 4, strict=True):
        key = own_key or key
        # A narrow terminal breaks a long AS path anywhere.
        if not key or not (columns := _PATH_REST.fullmatch(rest.strip().replace("\n", ""))):
            raise answer.unreadable(f"is cut short or damaged under RD {rd}")
        vtep, preference, weight, as_path = columns.groups()
        if status not in "xh":
            yield Path(
                rd,
                key,
                vtep,
                peer=vtep,
                valid=status in "*sS",
                stale=status == "S",
                own=kind in _OWN_TYPES,
                internal=kind == "i",
                weight=int(weight),
                preference=int(preference or 100),
                length=len(as_path.split()),
            )


def detailed_paths(answer: Answer) -> Iterator[Path]:
    tables = [table for table in sections(TABLE_HEADING, answer.text) if "L2VPN EVPN" in table.partition("\n")[0]]
    for block in (block for table in tables for block in sections(_RD_HEADING, table)):
        rd = block.split()[2]
        for entry in sections(_ENTRY_HEADING, block):
            key, total = search(r"\A.* for (\S+)/\d+", entry), search(r"Paths: \((\d+) available", entry)
            paths = sections("Path type:", entry)
            if not key or not total or len(paths) < int(total):
                raise answer.unreadable(f"is cut short or damaged under RD {rd}")
            # Soft reconfiguration keeps what policy refused or rewrote beside what it let in.
            live = (text for text in paths if not re.match(r".*(received only|deleted|history)", text))
            yield from (_detailed(answer, rd, key, text) for text in live)


def _detailed(answer: Answer, rd: str, key: str, text: str) -> Path:
    status = text.partition("\n")[0]
    kind = status.split()[2].rstrip(",")
    hop = re.search(r"^ *(\S+) \(.*\) from (\S+) .*\n.*localpref (\d+), weight (\d+)", text, re.MULTILINE)
    if not hop:
        raise answer.unreadable(f"has a path with no next hop under RD {rd}")
    as_path = search(r"AS-Path: ([^,\n]*)", text) or ""
    return Path(
        rd,
        key,
        vtep=hop[1],
        peer=hop[2].partition("%")[0],
        valid="invalid" not in status,
        stale="stale" in status,
        own=kind in _OWN_TYPES,
        internal=kind == "internal",
        weight=int(hop[4]),
        preference=int(hop[3]),
        length=len(as_path.replace("NONE", "").split()),
        imported=kind not in _OWN_TYPES and "Imported from" in text,
        targets=tuple(sorted(set(re.findall(r"\bRT:([\d.]+:\d+)", text)))),
        router_mac=with_colons(search(r"Router MAC:(\S+)", text) or ""),
    )
