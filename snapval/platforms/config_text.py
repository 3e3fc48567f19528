"""Configuration text in the indented style that most network systems print: masking secrets, and reading blocks."""

import re
from collections.abc import Iterator

from snapval.platforms.config_order import indented_member, with_positions
from snapval.platforms.secrets import MASK, mask_common
from snapval.state import ConfigEntry

_KEYWORD = rb"""
    (?:\S+-)?password | secret | passphrase | key-string | authentication-key | auth-key | pre-shared-key
    | message-digest-key | tcp-md5-auth | snmp-server[ ]community | snmp[ ]community
    | authentication[ ](?:string|key(?:-id[ ]\d+)?) | key-id[ ]\d+ | nhrp[ ]authentication
    | (?:tacacs|radius)-server\b.*?[ ]key
"""
# A VRF or a route map may be called `secret`. Masking the rest of its lines would hide changes to them.
_NAME = rb"""
    (?:neighbor|peer-group|interface|(?:nexthop-)?vrf|route-map|(?:prefix|access|filter)-list|username)[ ]+\S+
"""
# Words are passed over up to a keyword, or to free text. All that follows a keyword goes, since a secret may hold
# spaces or follow a hash type.
_SECRET = re.compile(
    rb"""(?mx) ^( [ \t]*+ (?: (?!(?:description|remark)[ ]) (?>%b|\S+) [ \t]++ )*? (?:%b) [ \t]++ ) [^\r\n]+"""
    % (_NAME, _KEYWORD)
)
_PUNCTUATION = re.compile(r"!.*|end|exit(-\S+)?")


def mask_secrets(config: bytes, *own_patterns: re.Pattern[bytes]) -> bytes:
    """The first group of each pattern stays, and the rest of its match goes."""
    for pattern in (_SECRET, *own_patterns):
        config = pattern.sub(rb"\1" + MASK, config)
    return mask_common(config)


def config_entries(config: str) -> Iterator[ConfigEntry]:
    """Each line that says something, under the less indented lines above it."""
    return with_positions(_entries(config), indented_member)


def _entries(config: str) -> Iterator[ConfigEntry]:
    enclosing: list[tuple[int, tuple[str, ...]]] = [(-1, ())]
    for raw in config.splitlines():
        line = raw.strip()
        if not line or _PUNCTUATION.fullmatch(line):
            continue
        indent = len(raw) - len(raw.lstrip())
        while enclosing[-1][0] >= indent:
            enclosing.pop()
        block = enclosing[-1][1]
        yield ConfigEntry(block, line)
        enclosing.append((indent, (*block, line)))
