"""Commands for FRR's shell, and the habits of its JSON."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec
from msgspec import Raw

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields

T = TypeVar("T")

# It begins with plain text, which is found ten times faster than a pattern that looks behind.
_OPENING_LINE = re.compile(rb"\n\{")


def vtysh(text: str, mask: Callable[[bytes], bytes] | None = None, fields: Fields | None = None) -> Command:
    return Command(text, vtysh=True, privileged=True, mask=mask, fields=fields)


def documents(output: bytes) -> list[bytes]:
    """Some commands print one JSON document per VRF or VNI, one after another."""
    found, start = [], 0
    for opening in _OPENING_LINE.finditer(output):
        end = opening.start()
        while output[end - 1 : end].isspace():
            end -= 1
        if output[end - 1 : end] == b"}":
            found.append(output[start:end])
            start = opening.start() + 1
    return [*found, output[start:]]


def objects(members: dict[str, Raw], decoder: msgspec.json.Decoder[T]) -> Iterator[tuple[str, T]]:
    """The members that are objects. FRR puts totals and names among the entries of a table."""
    return ((key, decoder.decode(value)) for key, value in members.items() if memoryview(value)[0] == ord("{"))


MEMBERS = msgspec.json.Decoder(dict[str, Raw])
