"""Subnet managers. The master's list is a cache that may show a dead one as standby, so each is asked directly."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from snapval.platforms.commands import NOT_FOUND, Command
from snapval.platforms.fields import Fields
from snapval.platforms.infiniband.discovery import last_words
from snapval.platforms.infiniband.ibstat import read_ports
from snapval.platforms.infiniband.vantage import from_port, linked_ports
from snapval.platforms.platform import Outputs, Stopped, Unreadable, Unsupported
from snapval.platforms.secrets import mask_management_keys
from snapval.state import IbManager, IbPort
from snapval.state.infiniband import MASTER, SILENT, guid_of, is_unicast
from snapval.state.nvlink import bridge_ports

_ANSWER = re.compile(
    r"sm lid (?P<lid>\d+) sm guid 0x(?P<guid>\w+), activity count (?P<activity>\d+) priority (?P<priority>\d+) "
    r"state (?P<state>[0-3]) SMINFO_\w+",
)
_STATES = {"0": "notactive", "1": "discovering", "2": "standby", "3": MASTER}
_NO_ANSWER = "iberror: failed: query"
_DOTTED = re.compile(r"^[ \t]*(\w+)\.{2,}(\S+)", re.MULTILINE)


def _answers(text: str) -> list[dict[str, str]]:
    return [answer.groupdict() for answer in _ANSWER.finditer(text)]


def _records(output: bytes) -> list[dict[str, str]]:
    return [dict(_DOTTED.findall(block)) for block in output.decode(errors="replace").split("Record dump:")[1:]]


_ANSWER_FIELDS = Fields(
    columns="lid guid priority state",
    counters="activity",
    document=lambda output: _answers(output.decode(errors="replace")),
)
# Both lists say whom to ask. What a manager answers itself is compared, and the master's copy must agree with it.
_LIST_FIELDS = Fields(
    counters="LID GUID ActCount Priority SMState EndPortLid",
    noise={
        "masked": "SM_Key",
        "sminfo and ibstat tell them": "PortNum base_lid master_sm_base_lid capability_mask Options",
    },
    document=_records,
)
SMINFO = Command("sminfo", privileged=True, fields=_ANSWER_FIELDS)
RECORDS = Command("saquery SMIR", privileged=True, mask=mask_management_keys, fields=_LIST_FIELDS)
SM_PORTS = Command("saquery -s", privileged=True, mask=mask_management_keys, fields=_LIST_FIELDS)


def parse_answers(text: str, asked_from: str = "") -> list[IbManager]:
    """Raises Stopped if the text shows that no manager answered."""
    answers = [
        IbManager(
            guid_of(each["guid"]),
            int(each["lid"]),
            asked_from,
            _STATES[each["state"]],
            int(each["priority"]),
            activity=int(each["activity"]),
        )
        for each in _answers(text)
    ]
    if any(int(answer.guid, 16) == 0 for answer in answers):
        raise Stopped("no subnet manager answered: 'sminfo' shows GUID 0")
    if not answers and _NO_ANSWER in text:
        raise Stopped("no subnet manager answered 'sminfo'")
    if not answers:
        raise Unreadable(f"'sminfo' gave no whole answer: {last_words(text)}")
    return answers


def read_managers(outputs: Outputs) -> list[IbManager]:
    if outputs.device is None:
        return parse_answers(outputs.text(SMINFO))
    try:
        return list(_managers(outputs, thorough=outputs.device.discover))
    except Unreadable as failure:
        if outputs.device.discover:
            raise
        # A host that reports only its own adapters needs no privileges. What it can tell of managers is a bonus.
        raise Unsupported(str(failure)) from None


def _managers(outputs: Outputs, *, thorough: bool) -> Iterator[IbManager]:
    ports = linked_ports(outputs)
    outputs.fetch(from_port(SMINFO, port) for port in ports)
    masters: set[str] = set()
    for port in ports:
        try:
            master = _ask(outputs, port)
        except Unreadable:
            # Some ports of an NVLink bridge may not send management packets.
            if port.runs_sm or port not in bridge_ports(outputs.once(read_ports)):
                raise
            continue
        found = {master.lid: master}
        if port.runs_sm and is_unicast(port.lid) and master.guid != port.guid:
            found |= _own(outputs, port)
        if thorough and master.state != SILENT and master.guid not in masters:
            masters.add(master.guid)
            found |= _listed(outputs, port, master)
        yield from found.values()


def _own(outputs: Outputs, port: IbPort) -> dict[int, IbManager]:
    """The manager on the port itself, which no list may show: with no master there is none."""
    if outputs.raw(from_port(SMINFO, port, port.lid)).exit_status == NOT_FOUND:
        return {}
    return {port.lid: _ask(outputs, port, port.lid, port.guid)}


def _listed(outputs: Outputs, port: IbPort, master: IbManager) -> dict[int, IbManager]:
    """Nothing if the list cannot be had whole, and then no row says `listed`."""
    queries = [from_port(RECORDS, port), from_port(SM_PORTS, port)]
    outputs.fetch(queries)
    records, flagged = (outputs.raw(query).stdout for query in queries)
    enabled, whole, _ = flagged.partition(b"IsSMdisabled")
    if any(outputs.raw(query).exit_status for query in queries) or not whole:
        return {}
    cached = {
        int(each["LID"]): IbManager(
            guid_of(each["GUID"]), int(each["LID"]), port.guid, _STATES[each["SMState"]], int(each["Priority"])
        )
        for each in _records(records)
        if each.keys() >= {"LID", "GUID", "Priority"} and each.get("SMState") in _STATES
    }
    # A manager that has just started flags its port before the master has a record of it.
    lids = {master.lid, *cached, *(int(each["EndPortLid"]) for each in _records(enabled) if "EndPortLid" in each)}
    others = sorted(filter(is_unicast, lids - {master.lid}))
    outputs.fetch(from_port(SMINFO, port, lid) for lid in others)
    answers = {lid: _confirm(outputs, port, lid, cached.get(lid)) for lid in others} | {master.lid: master}
    on_record = {(lid, row.guid): (row.state, row.priority) for lid, row in cached.items()}
    return {lid: replace(row, listed=True, on_record=on_record.get((lid, row.guid))) for lid, row in answers.items()}


def _confirm(outputs: Outputs, port: IbPort, lid: int, cached: IbManager | None) -> IbManager:
    """If the question cannot be put, the master's record stands in. Its lack of an activity count marks it."""
    try:
        return _ask(outputs, port, lid, cached.guid if cached else "")
    except Unreadable:
        if cached is None:
            raise
        return cached


def _ask(outputs: Outputs, port: IbPort, lid: int | None = None, expected: str = "") -> IbManager:
    """The manager at that LID, or the one that the port takes for its master."""
    command = from_port(SMINFO, port, lid)
    output = outputs.raw(command)
    text = output.stdout.decode(errors="replace") + output.stderr
    silent = IbManager(expected, port.sm_lid if lid is None else lid, port.guid, SILENT)
    if _NO_ANSWER in text:
        return silent
    text = outputs.text(command)
    try:
        return parse_answers(text, port.guid)[0]
    except Stopped:
        return silent
