"""The BGP summary. It says little of each session, but it alone has each VRF's own router ID and AS number."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from snapval.platforms.commands import Command
from snapval.platforms.nxos.answers import Answer, as_json, number, rows, search, sections
from snapval.platforms.nxos.bgp_values import address, as_number, families, is_shut, state_name
from snapval.state import BgpSession
from snapval.state.routing import ESTABLISHED

SUMMARY = (*as_json("show bgp all summary vrf all"), Command("show bgp all summary vrf all"))

_HEADING = "BGP summary information for VRF"
# A long address or AS number pushes the rest onto the next line, which ntc-templates' template loses for IPv6.
_NEIGHBOR = re.compile(r"^ *([0-9a-f]*[.:]\S+)\s+[04]\s+([\d.]+)(?:\s+\d+){5}\s+\S+ +(\S.*)", re.MULTILINE)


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
    for line in _json_lines(answer) if answer.is_json else _text_lines(answer):
        by_session[line.vrf, line.peer].append(line)
    return list(map(_session, by_session.values()))


def _json_lines(answer: Answer) -> Iterator[_Line]:
    for vrf in answer.table("vrf"):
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


def _text_lines(answer: Answer) -> Iterator[_Line]:
    blocks = sections(_HEADING, answer.text)
    for block in blocks:
        if not (heading := re.match(rf"{_HEADING} (\S+), address family (.+)", block)):
            raise answer.unreadable("stops in a heading")
        neighbors = _NEIGHBOR.findall(block)
        # The count of configured peers includes the prefixes from which dynamic ones may connect.
        if block is blocks[-1] and len(neighbors) < int(search(r"capable peers (\d+)", block) or 0):
            raise answer.unreadable(f"lists fewer peers than it counts in VRF {heading[1]}")
        router_id, local_as = search(r"router identifier (\S+),", block), search(r"local AS number (\S+)", block)
        for peer, remote_as, last in neighbors:
            received = number(last.split()[0])
            state = last if received is None else ESTABLISHED
            yield _Line(
                heading[1], peer, heading[2], state, as_number(remote_as), received, router_id, as_number(local_as)
            )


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
