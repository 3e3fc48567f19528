"""Which lines of a configuration are evaluated in the order in which they stand.

A line with a sequence number needs no position, since its text changes when it moves. So does a chain on one line.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from snapval.platforms.platform import Unreadable
from snapval.state import ConfigEntry

DEEPEST_BLOCK = 32


class Member(NamedTuple):
    """A line of an ordered list."""

    list_name: str
    action: str | None = None
    """Adjacent lines with the same action can change places without effect."""


_RULE = re.compile(r"((?=.*-list )(?:\S++ ){0,3}?\S+-list (?:\S++ ){1,4}?|)(permit|deny)\b.*?( log)?")
_NUMBERED = re.compile(r"\b(?:seq|index) \d+ ")
# Patterns for the enclosing lines, joined by " > ", and for the line, whose first group names the list.
_INDENTED_LISTS = (
    (r"", r"((?:tacacs|radius|ldap)-server host|ip name-server(?: vrf \S+)?|ip domain-list) .*"),
    (r"vrf context \S+", r"(ip name-server|ip domain-list) .*"),
    (r"aaa group server .*", r"(server) .*"),
    # The classes of these two types are fixed queues.
    (r"policy-map (?!type (?:queuing|network-qos) ).*", r"(class) (?!.*class-default).*"),
    (r"(?:.* > )?traffic-policy \S+", r"(match) .*"),
    # Scripts, and EOS's routing control functions.
    (r"scheduler job .*|event-handler .* > action bash.*|.* > control-functions > code.*", r"().*"),
)
_JUNOS_LISTS = (
    (r".*", r"(term|rule) .*"),
    (r".* > policies > (?:from-zone [^>]*|global)|(?:.* > )?event-options", r"(policy) .*"),
    # The longest prefix wins wherever it stands. Lines for the same prefix are tried in order.
    (r".* > from", r"((?:route|source-address)-filter \S+) .*"),
    (r".*policy-statement .* > then", r"(community) .*"),
    (r".* > (?:name|radius|tacplus)-server|.* > mpls > path \S+|.* > segment-list \S+", r"().*"),
    (r".* > label-switched-path \S+", r"(secondary) .*"),
    (r".* > scripts > commit", r"(file) .*"),
)


def _finder(lists: Iterable[tuple[str, str]]) -> Callable[[tuple[str, ...], str], Member | None]:
    compiled = [(re.compile(block), re.compile(line)) for block, line in lists]

    @lru_cache(maxsize=DEEPEST_BLOCK)  # Enough to hold all the blocks around a line.
    def lists_in(block: tuple[str, ...]) -> list[re.Pattern[str]]:
        path = " > ".join(block)
        return [line_pattern for block_pattern, line_pattern in compiled if block_pattern.fullmatch(path)]

    def find(block: tuple[str, ...], line: str) -> Member | None:
        for line_pattern in lists_in(block):
            if found := line_pattern.fullmatch(line):
                return Member(found[1])
        return None

    return find


_find_indented, _find_junos = _finder(_INDENTED_LISTS), _finder(_JUNOS_LISTS)


def indented_member(entry: ConfigEntry) -> Member | None:
    """For FRR, EOS and NX-OS."""
    if (rule := _RULE.fullmatch(entry.line)) and not _NUMBERED.search(rule[1]) and " remark " not in rule[1]:
        return Member(rule[1].strip(), rule[2] + (rule[3] or ""))
    return _find_indented(entry.block, entry.line)


def junos_member(entry: ConfigEntry) -> Member | None:
    *block, line = path = [text.removeprefix("protect: ") for text in (*entry.block, entry.line)]
    if any(text.startswith("inactive: ") for text in path):
        return None
    return _find_junos(tuple(block), line)


def with_positions(
    entries: Iterable[ConfigEntry], member_of: Callable[[ConfigEntry], Member | None]
) -> Iterator[ConfigEntry]:
    """The same entries, with the members of ordered lists numbered. A repeated line keeps its first position."""
    last: dict[tuple[tuple[str, ...], str], tuple[int, str | None]] = {}
    placed: dict[ConfigEntry, ConfigEntry] = {}
    for entry in entries:
        if len(entry.block) > DEEPEST_BLOCK:
            raise Unreadable(f"the configuration is nested more than {DEEPEST_BLOCK} levels deep")
        if not (member := member_of(entry)):
            yield entry
            continue
        if entry not in placed:
            position, action = last.get((entry.block, member.list_name), (0, None))
            if member.action is None or member.action != action:
                position += 1
            last[entry.block, member.list_name] = position, member.action
            placed[entry] = replace(entry, list_name=member.list_name, position=position)
        yield placed[entry]
