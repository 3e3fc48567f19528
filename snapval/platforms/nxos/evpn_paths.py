"""The paths in the two texts that NX-OS has for its EVPN table: the listing, and the detail."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import NamedTuple

from snapval.platforms.fields import Fields
from snapval.platforms.nxos.answers import Answer, Entry, document_of, search, sections, with_colons
from snapval.platforms.nxos.lines import Lines
from snapval.state.attributes import joined
from snapval.state.evpn import originator_of

TABLE_HEADING = "BGP routing table information for VRF"
_RD_HEADING = "Route Distinguisher:"
_ENTRY_HEADING = "BGP routing table entry for"
_ENTRY_START = re.compile(rf"{_ENTRY_HEADING} ?(?:(\S+)/\d+)?.*")

# Status, choice and path type take a column each. Only a route's first path has the key.
_ROUTE_START = re.compile(r"\n *?([*sxSdh ][>|&2 ][ielcarI])(\[\d+\]:\S+)/\d+\s+")
_PATH_START = re.compile(r"^ *?([*sxSdh ])([>|&2 ])([ielcarI]) {2,}(?=[0-9a-f:]+[.:])", re.MULTILINE)
# The columns for the metric and the local preference may be empty. The latter ends within 11 places of the weight.
PATH_COLUMNS = re.compile(r"(\S+)(?:\s+(\d+))??(?:\s+(\d+) {1,10}|\s+)(?<=  )(\d+) ((?:\S+ )*?)([ie?])")
_OWN_TYPES = ("l", "a", "r", "I", "local", "aggregate", "redist", "injected")
_ORIGINS = {"i": "IGP", "e": "EGP", "?": "incomplete"}
_IMPORTED_FROM = re.compile(r"Imported from .*")
_COMMUNITY = re.compile(r"(?:Router MAC|MAC Mobility Sequence|ESI Label|[^\s:]+):\S+|Default Gateway|\S+")
_PATH_LINES = Lines(
    {
        "kind": r"^Path type: (\w+)",
        "status": r"^Path type: [^,]*, (.*)",
        "imported": r"^Imported from",
        "destinations": r"^Imported (?:to|paths list:) (.*)",
        "as_path": r"^AS-Path: ([^,]*)",
        "vtep": r"^(\S+) \(.*\) from \S+ ",
        "igp_metric": r"^\S+ \((.*)\) from \S+ ",
        "peer": r"^\S+ \(.*\) from (\S+) ",
        "origin": r"^Origin (\w+),",
        "med": r"MED (\d+)",
        "preference": r"localpref (\d+)",
        "weight": r", weight (\d+)",
        "labels": r"^Received label (.*)",
        "communities": r"^Community: (.*)",
        "extended": r"^Extcommunity: (.*)",
        "esi": r"^ESI: (\S+)",
        "gateway": r"^Gateway IP: (\S+)",
        "replication": r"Tunnel type: (.*)",
        "flood_label": r"^Label: (\d+)",
        "flood_vtep": r"Tunnel Id: (\S+)",
        "reflectors": r"^Originator: (.*)",
        "headings": r"^(?:PMSI Tunnel Attribute|Origin flag|Advertised path-id|Received path-id|Path-id)",
    }
)
_WRAPPED_COMMUNITIES = re.compile(r"\n {9,}(?=RT:|SOO:|ENCAP:|Router MAC:|MAC Mobility|ESI Label)")


class Path(NamedTuple):
    rd: str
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
    """A copy of an advertised path, listed under one of the device's own RDs."""
    targets: tuple[str, ...] = ()
    router_mac: str = ""
    chosen: bool = False
    med: int = 0
    origin: str = "IGP"
    labels: tuple[str, ...] = ()
    esi: str = ""
    attributes: str = ""
    damped: bool = False
    vni: str = ""
    """The layer-2 VNI whose RD it is listed under."""
    in_l2rib: bool = False
    depth: int = 0
    """Routes are imported from others' RDs (0) into the device's own (1), and from those into its layer-3 VNIs' (2)."""


@dataclass(eq=False)
class RouteEntry:
    """The paths to a key under one RD. Keys that have the same text there share one object."""

    rd: str
    paths: list[Path]


Entries = list[tuple[str, RouteEntry]]
"""Each after its key, in the order of the text."""


def is_detail(answer: Answer) -> bool:
    return _ENTRY_HEADING in answer.text


def listed_entries(answer: Answer) -> Entries:
    """The listing does not say whom a path came from, so its next hop stands for the peer."""
    if not re.search(r"Network +Next Hop", answer.text):
        raise answer.unreadable("has no table of routes")
    router_id = search(r"(?i)Local Router ID is (\S+)", answer.text)
    entries: Entries = []
    for block in answer.text.split(_RD_HEADING)[1:]:
        heading = block.partition("\n")[0]
        before, *parts = _ROUTE_START.split(block[len(heading) :])
        if before.strip() or not parts:
            raise answer.unreadable(f"is cut short or damaged under RD {heading.split()[0]}")
        read = cache(partial(_listed_entry, answer, heading, router_id))
        entries += zip(parts[1::3], map(read, parts[::3], parts[2::3]), strict=True)
    if not (entries := [each for each in entries if each[1].paths]):
        raise answer.unreadable("stops before its first route")
    return entries


def _listed_entry(answer: Answer, heading: str, router_id: str | None, marks: str, rows: str) -> RouteEntry:
    rd, paths = heading.split()[0], []
    depth = 2 if "(L3VNI" in heading else 1 if "(" in heading else 0
    before, *parts = _PATH_START.split(f"{marks}  {rows}")
    if before:
        raise answer.unreadable(f"is cut short or damaged under RD {rd}")
    for status, choice, kind, rest in zip(*[iter(parts)] * 4, strict=True):
        # A narrow terminal breaks a long AS path anywhere.
        if not (columns := PATH_COLUMNS.fullmatch(rest.strip().replace("\n", ""))):
            raise answer.unreadable(f"is cut short or damaged under RD {rd}")
        vtep, _, preference, weight, as_path, origin = columns.groups()
        path = Path(
            rd,
            vtep,
            peer=vtep,
            valid=status in "*sS",
            stale=status == "S",
            own=kind in _OWN_TYPES,
            internal=kind == "i",
            weight=int(weight),
            preference=int(preference or 100),
            length=len(as_path.split()),
            # If all VTEPs share one RD, their routes are listed only under it. Those are not copies.
            imported=kind not in _OWN_TYPES and depth > 0 and originator_of(rd) == router_id,
            chosen=choice == ">",
            origin=_ORIGINS[origin],
            damped=status == "d",
            depth=depth,
        )
        paths += [path] if status not in "xh" else []
    return RouteEntry(rd, paths)


def with_copies_marked(listed: list[Path]) -> list[Path]:
    """Of the listed paths to one key, a copy is one whose VTEP also has a path at a lesser depth."""
    source: dict[str, int] = {}
    for path in listed:
        source[path.vtep] = min(path.depth, source.get(path.vtep, path.depth))
    return [
        path._replace(imported=True) if not path.own and path.depth > source[path.vtep] else path for path in listed
    ]


def detailed_entries(answer: Answer) -> Entries:
    entries: Entries = []
    for rd, vni, keys, texts in _detailed_blocks(answer):
        entries += zip(keys, map(cache(partial(_detailed_entry, answer, rd, vni)), texts), strict=True)
    return [each for each in entries if each[1].paths]


def _detailed_blocks(answer: Answer) -> Iterator[tuple[str, str, list[str], list[str]]]:
    """For each RD: its layer-2 VNI, its keys, and the text of each without what names it."""
    for table in answer.text.split(TABLE_HEADING)[1:]:
        title, *blocks = table.split(_RD_HEADING)
        for block in blocks if "L2VPN EVPN" in title.partition("\n")[0] else ():
            heading, *parts = _ENTRY_START.split(_IMPORTED_FROM.sub("Imported from", block))
            rd, keys = heading.split()[0], parts[::2]
            if not all(keys):
                raise answer.unreadable(f"is cut short or damaged under RD {rd}")
            yield rd, search(r"\A.*\(L2VNI (\d+)", heading) or "", keys, parts[1::2]


def _flags_and_paths(answer: Answer, rd: str, text: str) -> tuple[str, list[str]]:
    total, paths = search(r"Paths: \((\d+) available", text), sections("Path type:", text)
    if not total or len(paths) < int(total):
        raise answer.unreadable(f"is cut short or damaged under RD {rd}")
    return search(r"Flags: (.*)", text) or "", paths


def _detailed_entry(answer: Answer, rd: str, vni: str, text: str) -> RouteEntry:
    flags, texts = _flags_and_paths(answer, rd, text)
    paths = []
    for each in texts:
        # Soft reconfiguration also lists the paths that policy refused or rewrote.
        if not re.match(r".*(received only|deleted|history)", each):
            if (path := _detailed(each)) is None:
                raise answer.unreadable(f"has a path with no next hop under RD {rd}")
            paths.append(path._replace(rd=rd, vni=vni, in_l2rib="is in l2rib" in flags))
    return RouteEntry(rd, paths)


def _path_fields(text: str) -> Entry:
    return _PATH_LINES.read(_WRAPPED_COMMUNITIES.sub(" ", re.split(r"Path-id \d+ ", text, maxsplit=1)[0]))


# The same text comes under many RDs, and on many devices.
@lru_cache(maxsize=16384)
def _detailed(text: str) -> Path | None:
    """Without its RD."""
    fields = _path_fields(text)
    if not {"vtep", "preference", "weight"} <= fields.keys():
        return None
    kind, status, extended = fields["kind"], fields.get("status", ""), fields.get("extended", "")
    targets = tuple(sorted(set(re.findall(r"\bRT:([\d.]+:\d+)", extended))))
    labels = tuple((fields.get("labels") or fields.get("flood_label", "")).split())
    return Path(
        "",
        vtep=fields["vtep"],
        peer=fields["peer"].partition("%")[0],
        valid="invalid" not in status,
        stale="stale" in status,
        own=kind in _OWN_TYPES,
        internal=kind == "internal",
        weight=int(fields["weight"]),
        preference=int(fields["preference"]),
        length=len(fields.get("as_path", "").replace("NONE", "").split()),
        imported=kind not in _OWN_TYPES and "imported" in fields,
        targets=targets,
        router_mac=with_colons(search(r"Router MAC:(\S+)", extended) or ""),
        chosen="is best path" in status,
        med=int(fields.get("med", 0)),
        origin=fields.get("origin", "IGP"),
        labels=labels,
        esi=with_colons(esi) if (esi := fields.get("esi", "")).strip("0.") else "",
        attributes=joined(_attributes(fields, labels, targets)),
        damped="dampened" in status,
    )


def _attributes(fields: Entry, labels: tuple[str, ...], targets: tuple[str, ...]) -> Iterator[str]:
    """Only unusual values, since other platforms that hold the route do not print the usual ones."""
    for community in _COMMUNITY.findall(fields.get("extended", "")):
        if community.startswith("MAC Mobility Sequence:01"):
            yield "sticky"
        elif not community.startswith(("RT:", "Router MAC:", "ENCAP:8", "MAC Mobility", "SOO:")):
            yield community.lower()
    yield from (f"community {each}" for each in fields.get("communities", "").split())
    named = {target.rpartition(":")[2] for target in targets}
    yield from (f"VNI {label}" for label in {*labels, fields.get("flood_label", "0")} - named - {"0"})
    if fields.get("gateway", "").strip("0.:"):
        yield f"gateway {fields['gateway']}"
    if fields.get("replication", "Ingress Replication") != "Ingress Replication":
        yield f"replication {fields['replication']}"
    if fields.get("flood_vtep", fields["vtep"]) != fields["vtep"]:
        yield f"flood to {fields['flood_vtep']}"


def _document(answer: Answer) -> Entry:
    if is_detail(answer):
        routes = [
            {"rd": rd, "key": key, "flags": flags, "path": list(map(_path_fields, paths))}
            for rd, _, keys, texts in _detailed_blocks(answer)
            for key, (flags, paths) in zip(keys, map(partial(_flags_and_paths, answer, rd), texts), strict=True)
        ]
        return {"routes": routes}
    # The listing's patterns take in every character of a row, and refuse a row that has more.
    listed = ((key, path) for key, entry in listed_entries(answer) for path in entry.paths)
    return {"routes": [{"key": key} | {name: getattr(path, name) for name in _LISTED} for key, path in listed]}


_LISTED = ("rd", "vtep", "weight", "preference")
FIELDS = Fields(
    entries="routes",
    columns=f"""{" ".join(_LISTED)} key flags path.kind path.status path.imported path.as_path path.vtep path.peer
        path.origin path.med path.preference path.weight path.labels path.communities path.extended path.esi
        path.gateway path.replication path.flood_*""",
    noise={
        "repeats the route to the VTEP": "path.igp_metric",
        "repeats the copies": "path.destinations",
        "repeats the peer": "path.reflectors",
        "layout": "path.headings",
    },
    document=document_of(_document),
)
