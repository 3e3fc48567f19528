"""The BGP summary. It says little of each session, but it alone has each VRF's own router ID and AS number."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from snapval.platforms.fields import Fields, under
from snapval.platforms.nxos.answers import Answer, Entry, document_of, json_or_text, number, rows, sections, table_of
from snapval.platforms.nxos.bgp_values import address, as_number, families, is_shut, state_name
from snapval.platforms.nxos.lines import Lines
from snapval.state import BgpSession
from snapval.state.routing import ESTABLISHED

_HEADING = "BGP summary information for VRF"
# A long address or AS number pushes the rest onto the next line, which ntc-templates' template loses for IPv6.
_NEIGHBOR = re.compile(r"^ *([0-9a-f]*[.:]\S+)\s+[04]\s+([\d.]+)(?:\s+\d+){5}\s+\S+ +(\S.*)", re.MULTILINE)
_LINES = Lines(
    {
        "vrf-name-out": rf"^{_HEADING} (\S+), address family .",
        "af-name": rf"^{_HEADING} \S+, address family (.+)",
        "vrf-router-id": r"router identifier (\S+),",
        "vrf-local-as": r"local AS number (\S+)",
        "capablepeers": r"capable peers (\d+)",
        "totals": r"^(?:\d+ (?:network entries|received paths|identical)|BGP \w+ entries)",
        "by-route-type": r"^(?:Neighbor +[VT] |\S+ +[IE] +[\d.]+ )",
    }
)
_FAMILY = "TABLE_af.*.TABLE_saf.*"
_PEER = f"{_FAMILY}.TABLE_neighbor.*"


def _document(answer: Answer) -> Entry:
    return (
        answer.document if answer.is_json else table_of("vrf", list(map(_from_text, sections(_HEADING, answer.text))))
    )


def _from_text(block: str) -> Entry:
    peers = []
    for peer, remote_as, last in _NEIGHBOR.findall(block):
        count = last.split()[0]
        state = {"state": ESTABLISHED, "prefixreceived": count} if count.isdigit() else {"state": last.strip()}
        peers.append({"neighborid": peer, "neighboras": remote_as, **state})
    family = _LINES.read(_NEIGHBOR.sub("", block)) | table_of("neighbor", peers)
    vrf = {name: family.pop(name) for name in list(family) if name.startswith("vrf-")}
    return vrf | table_of("af", [table_of("saf", [family])])


SUMMARY_FIELDS = Fields(
    entries="TABLE_vrf.ROW_vrf",
    columns="vrf-name-out vrf-local-as" + under(_FAMILY, "af-name") + under(_PEER, "neighborid neighboras state"),
    counters="vrf-router-id"
    + under(_FAMILY, "tableversion *peers total* memoryused number* bytes* softreconfig* by-route-type")
    + under(_PEER, "msg* neighbortableversion inq outq time prefixreceived"),
    noise={
        "repeats the family": "TABLE_af.*.af-id" + under(_FAMILY, "safi"),
        "repeats the configuration": under(_FAMILY, "dampening"),
        "always 4": under(_PEER, "neighborversion"),
    },
    document=document_of(_document),
)
SUMMARY = json_or_text("show bgp all summary vrf all", SUMMARY_FIELDS)


class _Line(NamedTuple):
    """One family of one session."""

    vrf: str
    peer: str
    family: str
    state: str
    remote_as: int | None
    received: int | None
    router_id: str | None
    local_as: int | None


def is_summary(answer: Answer) -> bool:
    return "TABLE_vrf" in answer.document if answer.is_json else _HEADING in answer.text


def summarised_sessions(answer: Answer) -> list[BgpSession]:
    if not is_summary(answer):
        raise answer.unreadable("is not a BGP summary")
    by_session = defaultdict(list)
    for line in _lines(answer):
        by_session[line.vrf, line.peer].append(line)
    return list(map(_session, by_session.values()))


def _lines(answer: Answer) -> Iterator[_Line]:
    vrfs = answer.table("vrf", _document(answer))
    if not answer.is_json:
        _refuse_if_cut_short(answer, vrfs[-1])
    for vrf in vrfs:
        for family in rows(vrf, "af", "saf"):
            for row in rows(family, "neighbor"):
                yield _Line(
                    str(vrf["vrf-name-out"]),
                    row["neighborid"],
                    family["af-name"],
                    row["state"],
                    as_number(row["neighboras"]),
                    number(row.get("prefixreceived")),
                    address(vrf.get("vrf-router-id")),
                    as_number(vrf.get("vrf-local-as")),
                )


def _refuse_if_cut_short(answer: Answer, last: Entry) -> None:
    if "vrf-name-out" not in last:
        raise answer.unreadable("stops in a heading")
    (family,) = rows(last, "af", "saf")
    # The count of configured peers would include the prefixes from which dynamic ones may connect.
    if len(list(rows(family, "neighbor"))) < int(family.get("capablepeers", 0)):
        raise answer.unreadable(f"lists fewer peers than it counts in VRF {last['vrf-name-out']}")


def _session(lines: list[_Line]) -> BgpSession:
    first = lines[0]
    working = [line for line in lines if state_name(line.state) == ESTABLISHED]
    return BgpSession(
        vrf=first.vrf,
        peer=first.peer,
        state=ESTABLISHED if working else state_name(first.state),
        shut=is_shut(first.state),
        local_as=first.local_as,
        remote_as=first.remote_as,
        families=families(line.family for line in working),
        configured_families=families(line.family for line in lines),
        local_router_id=first.router_id,
        address=address(first.peer),
        prefixes_received=sum(line.received or 0 for line in working),
    )
