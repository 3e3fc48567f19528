"""What the parsers of the kernel's tables share."""

from typing import Any

from snapval.platforms.commands import Command
from snapval.platforms.linux.links import link_entries
from snapval.platforms.platform import Outputs, Unsupported


def json_of(outputs: Outputs, command: Command) -> bytes:
    """Before 4.17, iproute2 accepts `-j` and prints some tables as text."""
    output = outputs.stdout(command)
    if output[:1].isalnum():
        raise Unsupported(f"the device does not print '{command.text}' as JSON")
    return output


def links_of_kind(outputs: Outputs, kind: str) -> dict[str, dict[str, Any]]:
    """The settings of each interface of that kind, by its name."""
    infos = ((link["ifname"], link.get("linkinfo", {})) for link in links(outputs))
    return {name: info.get("info_data", {}) for name, info in infos if info.get("info_kind") == kind}


def links(outputs: Outputs) -> list[dict[str, Any]]:
    """None are known if the output was saved from a single command."""
    try:
        return outputs.once(link_entries)
    except Unsupported:
        if outputs.device:
            raise
        return []
