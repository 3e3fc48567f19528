"""Asking NX-OS for the best form of a command that it knows, and reading its JSON and its spellings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
from ntc_templates.parse import parse_output  # type: ignore[import-untyped]

from snapval.platforms.commands import Command
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.port_names import full_name

Fields = dict[str, Any]

# Output that was saved by hand may end with the next prompt.
_PROMPT = re.compile(r"\n *[\w.()-]+#\Z")
_DOTTED_MAC = re.compile(r"[0-9a-f]{4}(\.[0-9a-f]{4})+", re.IGNORECASE)


def as_json(text: str) -> tuple[Command, Command]:
    """`json native` is the faster encoder, which old releases lack."""
    return Command(f"{text} | json native"), Command(f"{text} | json")


@dataclass(frozen=True)
class Answer:
    """Parsers go by what it holds and not by its command, since `snapval parse` may be given any form."""

    command: Command
    text: str

    @property
    def is_json(self) -> bool:
        return self.text.startswith("{")

    @cached_property
    def document(self) -> Fields:
        return msgspec.json.decode(self.text, type=Fields)

    def table(self, name: str) -> list[Fields]:
        """The rows of a table that this answer must have."""
        if not self.is_json or f"TABLE_{name}" not in self.document:
            raise self.unreadable(f"has no TABLE_{name}")
        return list(rows(self.document, name))

    def by_template(self, command: str) -> list[dict[str, str]]:
        found: list[dict[str, str]] = parse_output(platform="cisco_nxos", command=command, data=self.text)
        return found

    def unreadable(self, problem: str) -> Unreadable:
        return Unreadable(f"the answer to '{self.command.text}' {problem}")


def ask(outputs: Outputs, forms: Sequence[Command]) -> Answer:
    """The answer to the first form that the device knows."""
    rejections = []
    for command in forms:
        try:
            return Answer(command, _PROMPT.sub("", outputs.text(command).replace("\r", "").strip()))
        except Unsupported as rejection:
            rejections.append(rejection)
    raise rejections[0]


def ask_if_known(outputs: Outputs, forms: Sequence[Command]) -> Answer | None:
    try:
        return ask(outputs, forms)
    except Unsupported:
        outputs.do_without(forms[-1])
        return None


def rows(parent: Fields, *names: str) -> Iterator[Fields]:
    """The rows of a table, or of tables nested in each other. A table and its rows are each one object or a list."""
    name, *inner = names
    for table in _listed(parent.get(f"TABLE_{name}")):
        for row in _listed(table.get(f"ROW_{name}")):
            yield from rows(row, *inner) if inner else (row,)


def _listed(value: Any) -> list[Fields]:
    return value if isinstance(value, list) else [value] if value else []


def flag(value: object) -> bool:
    return str(value).lower() in ("true", "1", "up")


def number(value: object) -> int | None:
    return int(str(value)) if str(value).isdigit() else None


def search(pattern: str, text: str) -> str | None:
    """The pattern's group where it first matches. `^` and `$` are those of a line."""
    found = re.search(pattern, text, re.MULTILINE)
    return found[1].strip() if found else None


def sections(heading: str, text: str) -> list[str]:
    """The text cut before each line that starts, but for its indent, with the heading. What precedes is left out."""
    return re.split(rf"(?m)^[ \t]*(?={heading})", text)[1:]


def port_name(text: str) -> str:
    """As `show interface` spells it: Ethernet1/1, port-channel10, loopback0, Vlan10."""
    name = full_name(text)
    return name.lower() if name.startswith(("Port-Channel", "Loopback")) else name


def is_dotted_mac(text: str) -> bool:
    return bool(_DOTTED_MAC.fullmatch(text))


def with_colons(text: str) -> str:
    """aa:bb:cc:dd:ee:ff for aabb.ccdd.eeff, and likewise for an ESI. Other text stays as it is."""
    return bytes.fromhex(text.replace(".", "")).hex(":") if is_dotted_mac(text) else text
