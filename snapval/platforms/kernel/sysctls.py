"""The sysctls that switch IP forwarding on, globally and for each interface."""

import re
from collections import defaultdict

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state import ForwardingSwitch
from snapval.state.kernel import ALL_INTERFACES

_LINE = re.compile(r"/proc/sys/net/(ipv[46])/conf/([^/]+)/forwarding:(-?\d+)")
_LAST_LINE = re.compile(r"/proc/sys/net/ipv4/ip_forward:-?\d+")
"""It repeats the switch of `all`, and shows that the output is whole."""


def _document(output: bytes) -> dict[str, dict[str, str]]:
    """By interface and family."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    *lines, last = output.decode(errors="replace").splitlines() or [""]
    if not _LAST_LINE.fullmatch(last):
        raise Unreadable(f"'{FORWARDING.text}' stops before its last line")
    for line in lines:
        if not (match := _LINE.fullmatch(line)):
            raise Unreadable(f"'{FORWARDING.text}' printed something unexpected")
        found[match[2]][match[1]] = match[3]
    return found


# `sysctl -a` would walk every setting of every interface, and print the dot in a name as a slash.
FORWARDING = Command(
    "grep -H . /proc/sys/net/ipv?/conf/*/forwarding /proc/sys/net/ipv4/ip_forward",
    added=True,
    fields=Fields(document=_document, entries="*", columns="ipv4 ipv6"),
)


def parse_forwarding(outputs: Outputs) -> list[ForwardingSwitch]:
    settings = _document(outputs.stdout(FORWARDING))
    if ALL_INTERFACES not in settings:
        raise Unreadable(f"'{FORWARDING.text}' did not print the global setting")
    return [
        ForwardingSwitch(name, **{family: value != "0" for family, value in values.items()})
        for name, values in settings.items()
    ]
