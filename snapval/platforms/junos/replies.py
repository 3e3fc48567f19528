"""Asking Junos for `| display json`, and reading what it answers: XML, turned into JSON element by element."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from snapval.platforms.commands import Command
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


class Element(dict[str, Any]):
    """Its children by name, each a list, and its own text under `data`. A missing child reads as an empty one."""

    @classmethod
    def of(cls, members: list[tuple[str, Any]]) -> Element:
        """Children of one name that do not stand together come under a repeated key."""
        element = cls()
        for name, value in members:
            if isinstance(value, list) and isinstance(element.get(name), list):
                element[name] += value
            else:
                element[name] = value
        return element

    def every(self, *path: str) -> list[Element]:
        found = [self]
        for name in path:
            found = [child for each in found for child in each.get(name, ()) if isinstance(child, Element)]
        return found

    def first(self, *path: str) -> Element:
        return next(iter(self.every(*path)), Element())

    def text(self, *path: str) -> str:
        data = self.first(*path).get("data")
        return str(data).strip() if isinstance(data, str | int) else ""

    def number(self, *path: str) -> int | None:
        """None also for a word such as `Unlimited`."""
        return int(text) if (text := self.text(*path)).isdecimal() else None

    def seconds(self, *path: str) -> int | None:
        """The exact value behind a time or an age."""
        value = self.first(*path).get("attributes", {}).get("junos:seconds")
        return None if value is None else int(value)

    def required(self, name: str) -> str:
        if not (text := self.text(name)):
            raise Unreadable(f"an entry lacks its '{name}'")
        return text


def show(*commands: str) -> tuple[Command, ...]:
    """Ways to ask for one thing, best first. Output that was saved by hand was often taken with `| no-more`."""
    return tuple(Command(f"show {each} | display json{pager}") for each in commands for pager in ("", " | no-more"))


def first_answer(outputs: Outputs, commands: Sequence[Command]) -> tuple[Command, str]:
    """From the first of the commands that the device has. The rest are not sent."""
    refusals = []
    for command in commands:
        try:
            return command, _ROLE.sub("", outputs.text(command))
        except Unsupported as refusal:
            refusals.append(refusal)
    raise refusals[0]


def reply(outputs: Outputs, commands: Sequence[Command], root: str) -> Element:
    return roots(*first_answer(outputs, commands), root)[0]


def if_known(outputs: Outputs, commands: Sequence[Command], root: str) -> list[Element]:
    """As `roots`, with one empty element from a device that has none of the commands."""
    try:
        return roots(*first_answer(outputs, commands), root)
    except Unsupported:
        outputs.do_without(commands[0])
        return [Element()]


def roots(command: Command, answer: str, *names: str) -> list[Element]:
    """The answer's top element, which has one of these names; or one for each member of a Virtual Chassis."""
    document = decoded(command, answer)
    parts = document.every("multi-routing-engine-results", "multi-routing-engine-item") or [document]
    found = [root for part in parts for name in names for root in part.every(name)]
    errors = (error.text("message") for each in (*parts, *found) for error in each.every("error"))
    if (error := next(errors, None)) is None and found:
        return found
    said = error or document.text("output") or document.text("warning", "message") or "something else"
    worded = f"error: {said}"
    raise TERMINAL.refusal(command, worded.encode()) or Unreadable(f"the device answered '{command.text}' with: {said}")


def decoded(command: Command, answer: str) -> Element:
    if not answer.lstrip().startswith("{"):
        said = " ".join(answer.split())[:200] or "nothing"
        raise Unreadable(f"the device answered '{command.text}' with: {said}")
    try:
        # msgspec would keep only the last of a repeated key.
        document: Element = json.loads(_STRAY_COMMA.sub("", answer), object_pairs_hook=Element.of, strict=False)
    except json.JSONDecodeError as error:
        raise Unreadable(f"the output of '{command.text}' is cut short or damaged ({error})") from None
    return document
