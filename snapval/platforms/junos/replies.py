"""Sending commands with `| display json`, and decoding the replies."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Terminal, Unreadable, Unsupported

TERMINAL = Terminal(
    driver="juniper_junos",
    denied=r"(?:error: )?[Pp]ermission denied",
    rejected=r"(?:error: )?(?:syntax error|unknown command|command is not valid|No routing tables matching)",
    switched_off=r"(?:error|warning): .*subsystem (?:is )?not running",
)

# A Virtual Chassis or a second Routing Engine adds a line such as {master:0} to the prompt.
_ROLE = re.compile(r"^\{[a-z-]+(?::\w+)?\}[ \t\r]*$", re.MULTILINE)
# Release 18.1 leaves a comma behind the attributes of an empty element.
_STRAY_COMMA = re.compile(r",(?=[ \r]*\n\s*[}\]])")
_AGE = re.compile(r"(?:(\d+)w)?(?:(\d+)d)? ?(\d+):(\d+)(?::(\d+))?")
_AGE_UNITS = (7 * 86400, 86400, 3600, 60, 1)


class Element(dict[str, Any]):
    """An XML element's children by name. Each is text, seconds, True for a flag, an Element, or a list of these."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    """So that what is worked out from one element can be kept for all the rows that share it."""

    def values_at(self, *path: str) -> list[Any]:
        found: list[Any] = [self]
        for name in path:
            parents, found = found, []
            for parent in parents:
                if type(parent) is Element and (child := parent.get(name)) is not None:
                    found += child if type(child) is list else (child,)
        return found

    def every(self, *path: str) -> list[Element]:
        return [each for each in self.values_at(*path) if type(each) is Element]

    def first(self, *path: str) -> Element:
        """Empty if there is none."""
        return next(iter(self.every(*path)), Element())

    def texts(self, *path: str) -> list[str]:
        return [str(each) for each in self.values_at(*path) if type(each) in (str, int)]

    def text(self, *path: str) -> str:
        if len(path) == 1 and type(value := self.get(path[0], "")) is str:
            return value
        return next(iter(self.texts(*path)), "")

    def number(self, *path: str) -> int | None:
        """None also for a word such as `Unlimited`."""
        return int(text) if (text := self.text(*path)).isdecimal() else None

    def seconds(self, name: str) -> int | None:
        """Of an age. Some commands give it only as text, such as `1w2d 03:04:05`."""
        if not (age := _AGE.match(self.text(name))):
            return self.number(name)
        return sum(int(count or 0) * unit for count, unit in zip(age.groups(), _AGE_UNITS, strict=True))

    def walk(self) -> Iterator[Element]:
        """This element and all below it."""
        yield self
        for name in self:
            for child in self.every(name):
                yield from child.walk()

    def required(self, name: str) -> str:
        if not (text := self.text(name)):
            raise Unreadable(f"an entry lacks its '{name}'")
        return text


def _simplified(members: list[tuple[str, Any]]) -> Any:
    """Junos wraps each value as `[{"data": VALUE, "attributes": {...}}]`. Unwrap it. A time becomes seconds."""
    if len(members) == 1 and members[0][0] == "data" and type(text := members[0][1]) is str:
        return text.strip()
    element = Element()
    for name, value in members:
        # Children of one name that are not next to each other come under a repeated key.
        if name in element:
            value = element.values_at(name) + (value if type(value) is list else [value])
        element[name] = value[0] if type(value) is list and len(value) == 1 else value
    attributes = element.pop("attributes", None)
    if type(attributes) is Element and "junos:seconds" in attributes:
        return int(attributes["junos:seconds"])
    if "data" in element:
        return True if element["data"] is None else str(element["data"]).strip()
    return element


# msgspec would keep only the last of a repeated key.
_DECODER = json.JSONDecoder(object_pairs_hook=_simplified, strict=False)


def _decode(answer: str) -> Element:
    decoded: Element = _DECODER.decode(_STRAY_COMMA.sub("", answer))
    return decoded


def first_element(text: str) -> tuple[Element | None, str]:
    """The element that the text starts with, if it does, and the text after it."""
    try:
        element, end = _DECODER.raw_decode(text)
    except json.JSONDecodeError:
        return None, text
    return element if type(element) is Element else None, text[end:]


def plain_text(output: bytes) -> str:
    return _ROLE.sub("", output.decode(errors="replace"))


def document(output: bytes) -> Element:
    """For `Fields`: the reply as the parsers see it."""
    return _decode(plain_text(output))


def show(*commands: str, fields: Fields, added: bool = False) -> tuple[Command, ...]:
    """Alternative commands, best first. Output that was saved by hand was often taken with `| no-more`."""
    texts = (f"show {each} | display json{pager}" for each in commands for pager in ("", " | no-more"))
    return tuple(Command(text, fields=fields, added=added) for text in texts)


def first_answer(outputs: Outputs, commands: Sequence[Command]) -> tuple[Command, str]:
    """From the first of the commands that the device has. The rest are not sent."""
    command = outputs.first_known(commands)
    return command, plain_text(outputs.stdout(command))


def reply(outputs: Outputs, commands: Sequence[Command], root: str) -> Element:
    return replies(outputs, commands, root)[0]


def if_known(outputs: Outputs, commands: Sequence[Command], root: str) -> list[Element]:
    """As `roots`, with one empty element from a device that has none of the commands."""
    try:
        return replies(outputs, commands, root)
    except Unsupported:
        outputs.do_without(commands[0])
        return [Element()]


def replies(outputs: Outputs, commands: Sequence[Command], root: str) -> list[Element]:
    """One for each member of a Virtual Chassis."""
    return roots(*first_answer(outputs, commands), root)


def roots(command: Command, answer: str, *names: str) -> list[Element]:
    """The answer's top element, which has one of these names; or one for each member of a Virtual Chassis."""
    whole = decoded(command, answer)
    parts = whole.every("multi-routing-engine-results", "multi-routing-engine-item") or [whole]
    listed = (root for part in parts for name in names for root in part.values_at(name))
    found = [root if type(root) is Element else Element() for root in listed]
    errors = (text for each in (*parts, *found) for text in _errors(each))
    if (error := next(errors, None)) is None and found:
        return found
    said = error or whole.text("output") or whole.text("warning", "message") or "something else"
    worded = f"error: {said}"
    raise TERMINAL.refusal(command, worded.encode()) or Unreadable(f"the device answered '{command.text}' with: {said}")


def _errors(element: Element) -> list[str]:
    return [each.text("message") if type(each) is Element else str(each) for each in element.values_at("error")]


def decoded(command: Command, answer: str) -> Element:
    if not answer.lstrip().startswith("{"):
        said = " ".join(answer.split())[:200] or "nothing"
        raise Unreadable(f"the device answered '{command.text}' with: {said}")
    try:
        return _decode(answer)
    except json.JSONDecodeError as error:
        raise Unreadable(f"the output of '{command.text}' is cut short or damaged ({error})") from None
