"""BGP sessions in every VRF."""

import re

from msgspec.structs import replace

from snapval.platforms.commands import Command
from snapval.platforms.nxos import bgp_values as values
from snapval.platforms.nxos.answers import Answer, Fields, as_json, ask_if_known, flag, number, rows, search, sections
from snapval.platforms.nxos.bgp_summary import SUMMARY, is_summary, summarised_sessions
from snapval.platforms.nxos.config import ask_feature, is_unconfigured
from snapval.platforms.nxos.system import clock
from snapval.platforms.platform import Outputs
from snapval.state import BgpSession
from snapval.state.routing import DEFAULT_VRF, ESTABLISHED, EVPN, IPV4

# The last form covers the default VRF alone. Every release knows the summary, so only a recording gets that far.
NEIGHBORS = (*as_json("show bgp all neighbors vrf all"), *SUMMARY, Command("show ip bgp all neighbor"))

# The text's lines, under the names that the JSON has for them.
_TEXT_FIELDS = {
    "neighbor": r"\ABGP neighbor is (\S+),",
    "remoteas": r"\A.*remote AS ([\d.]+)",
    "localas": r"\A.*local AS ([\d.]+)",
    "remote-id": r"remote router ID (\S+)",
    "state": r"BGP state = ([^,\n]+)",
    "elapsedtime": r"BGP state = .*up for (\S+)",
    "holdtime": r"hold time = (\d+)",
    "connsestablished": r"Connections established (\d+)",
    "grstaletime": r"Stale time for routes advertised by peer: (\d+)",
    "localaddr": r"Local host: (\S+),",
}
_TEXT_FAMILY_FIELDS = {
    "per-af-name": r"\AFor address family: (.+)",
    "pfxrecvd": r"(\d+) accepted p",
    "pfxsent": r"(\d+) sent p",
    "lasteorrecvtime": r"Last End-of-RIB received (\S+)",
    "lasteorsenttime": r"Last End-of-RIB sent (\S+)",
}


def parse_sessions(outputs: Outputs) -> list[BgpSession]:
    answer = ask_feature(outputs, "bgp", NEIGHBORS)
    if is_summary(answer):
        return summarised_sessions(answer)
    if not answer.text and is_unconfigured(outputs, "neighbor "):
        return []
    summary = ask_if_known(outputs, SUMMARY)
    outlines = summarised_sessions(summary) if summary and summary.text else []
    by_vrf = {each.vrf: each for each in outlines}
    now = clock(outputs)
    sessions = []
    for row in _neighbors(answer):
        session = _session(row, now)
        if "vrf" not in row:
            session = replace(session, vrf=_only_vrf(answer, session, outlines))
        if own := by_vrf.get(session.vrf):
            session = replace(session, local_as=session.local_as or own.local_as, local_router_id=own.local_router_id)
        sessions.append(session)
    return sessions


def exchanges_no_evpn_routes(outputs: Outputs) -> bool:
    """Whether the sessions could be read, and confirm that the EVPN table is empty."""
    answer = ask_if_known(outputs, NEIGHBORS)
    if answer is None or not answer.text or is_summary(answer):
        return answer is not None and not any(EVPN in each.families for each in parse_sessions(outputs))
    return not any(
        number(family.get("pfxrecvd")) or number(family.get("pfxsent"))
        for row in _neighbors(answer)
        for family in rows(row, "peraf", "persaf")
        if values.family(family["per-af-name"]) == EVPN
    )


def _neighbors(answer: Answer) -> list[Fields]:
    if answer.is_json:
        # A prefix from which dynamic neighbours may connect is listed among them, and is no session.
        listed = (row for row in answer.table("neighbor") if "/" not in _peer(row).partition("%")[0])
        return [row for row in listed if "state" in row or _peer(row)]
    blocks = sections("BGP neighbor is", answer.text)
    if not blocks or not re.search(r"Foreign host|No established BGP session", blocks[-1]):
        raise answer.unreadable("lists no neighbour, or stops in the middle of one")
    return list(map(_text_row, blocks))


def _text_row(block: str) -> Fields:
    def fields(patterns: dict[str, str], text: str) -> Fields:
        return {name: value for name, pattern in patterns.items() if (value := search(pattern, text))}

    agreed = re.findall(r"Address family (.+): advertised received", block)
    restartable = search(r"Address families received from peer:\n(.*)", block) or ""
    restarts = "Graceful Restart capability: advertised received" in block
    offered = [{"af-name": name, "af-advertised": True, "af-recvd": True} for name in agreed]
    graceful = [{"gr-af-name": name, "gr-recv": name in restartable} for name in agreed]
    configured = [fields(_TEXT_FAMILY_FIELDS, part) for part in sections("For address family:", block)]
    return fields(_TEXT_FIELDS, block) | {
        "capgradvertised": restarts,
        "capgrrecvd": restarts,
        "TABLE_af": {"ROW_af": {"TABLE_saf": {"ROW_saf": offered}}},
        "TABLE_graf": {"ROW_graf": {"TABLE_grsaf": {"ROW_grsaf": graceful}}},
        "TABLE_peraf": {"ROW_peraf": {"TABLE_persaf": {"ROW_persaf": configured}}},
    }


def _peer(row: Fields) -> str:
    return str(row.get("neighbor") or row.get("ipv6neighbor") or "")


def _only_vrf(answer: Answer, session: BgpSession, outlines: list[BgpSession]) -> str:
    """Old releases leave the VRF out of a neighbour's row."""
    vrfs = {each.vrf for each in outlines if each.address == session.address}
    if len(vrfs) > 1:
        raise answer.unreadable(f"does not say in which VRF each session with {session.peer} is")
    return min(vrfs, default=DEFAULT_VRF)


def _session(row: Fields, now: int | None) -> BgpSession:
    state, peer = values.state_name(row["state"]), _peer(row)
    if not peer:
        raise ValueError("a neighbour has no address")
    up = state == ESTABLISHED
    configured = list(rows(row, "peraf", "persaf"))
    agreed = values.families(_agreed(row, configured)) if up else ()
    restarts = up and flag(row.get("capgradvertised")) and flag(row.get("capgrrecvd"))
    age = values.age(str(row.get("elapsedtime", ""))) if up else None
    sent = [int(each["pfxsent"]) for each in configured if "pfxsent" in each]
    stale_time = number(row.get("grstaletime"))
    return BgpSession(
        vrf=str(row.get("vrf", DEFAULT_VRF)),
        peer=peer.rpartition("%")[2],
        state=state,
        shut=values.is_shut(row["state"]) or flag(row.get("shutdown")),
        local_as=values.as_number(row.get("localas")),
        remote_as=values.as_number(row.get("remoteas")),
        families=agreed,
        hold_time=number(row.get("holdtime")) if up else None,
        configured_families=values.families(each["per-af-name"] for each in configured),
        router_id=values.address(row.get("remote-id")),
        address=values.address(peer),
        local_address=values.address(row.get("localaddr") or row.get("localipv6addr")),
        graceful_restart=restarts,
        awaiting=tuple(name for name in _owed(row, configured) if name in agreed),
        established_at=None if now is None or age is None else now - age,
        times_established=number(row.get("connsestablished")),
        prefixes_received=sum(int(each.get("pfxrecvd", 0)) for each in configured),
        prefixes_sent=sum(sent) if sent else None,
        stale_time_ipv4=stale_time,
        stale_time_ipv6=stale_time,
    )


def _agreed(row: Fields, configured: list[Fields]) -> list[str]:
    if offered := list(rows(row, "af", "saf")):
        return [each["af-name"] for each in offered if flag(each.get("af-advertised")) and flag(each.get("af-recvd"))]
    # A peer that names no families speaks IPv4 alone.
    return [each["per-af-name"] for each in configured if values.family(each["per-af-name"]) == IPV4]


def _owed(row: Fields, configured: list[Fields]) -> tuple[str, ...]:
    """NX-OS notes an End-of-RIB only for a family that the peer can restart in, and old releases never do."""
    restartable = {each["gr-af-name"] for each in rows(row, "graf", "grsaf") if flag(each.get("gr-recv"))}
    unanswered = (each for each in configured if "lasteorsenttime" in each and "lasteorrecvtime" not in each)
    return values.families(restartable.intersection(each["per-af-name"] for each in unanswered))
