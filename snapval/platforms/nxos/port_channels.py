"""Which members a port channel uses. A member that LACP left out can still be up in `show interface`."""

from snapval.platforms.fields import Fields
from snapval.platforms.nxos.answers import as_json, ask, document_of, port_name, rows
from snapval.platforms.platform import Outputs, Unsupported

SUMMARY = as_json(
    "show port-channel summary",
    Fields(
        entries="TABLE_channel.ROW_channel",
        columns="TABLE_member.*.port TABLE_member.*.port-status",
        noise={"repeats the interface's row": "group port-channel layer status type prtcl"},
        document=document_of(),
    ),
)
_BUNDLED = "P"


def bundled_members(outputs: Outputs) -> dict[str, bool]:
    """Empty without the command, which older recordings lack."""
    try:
        answer = ask(outputs, SUMMARY)
    except Unsupported:
        return {}
    members = (member for channel in answer.table("channel") for member in rows(channel, "member"))
    return {port_name(member["port"]): member["port-status"] == _BUNDLED for member in members}
