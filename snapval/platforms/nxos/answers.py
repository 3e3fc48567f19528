"""Asking NX-OS for the best form of a command that it knows, and reading its JSON and its spellings."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
from ntc_templates.parse import parse_output  # type: ignore[import-untyped]

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.port_names import full_name

Entry = dict[str, Any]

# Output that was saved by hand may end with the next prompt.
_PROMPT = re.compile(r"\n *[\w.()-]+#\Z")
_DOTTED_MAC = re.compile(r"[0-9a-f]{4}(\.[0-9a-f]{4})+", re.IGNORECASE)


def as_json(text: str, fields: Fields, *, added: bool = False) -> tuple[Command, ...]:
    """`json native` is the faster encoder, which old releases lack."""
    return tuple(Command(f"{text} | {encoder}", fields=fields, added=added) for encoder in ("json native", "json"))


def json_or_text(text: str, fields: Fields) -> tuple[Command, ...]:
    return *as_json(text, fields), Command(text, fields=fields)


@dataclass(frozen=True)
class Answer:
    """Parsers look at its text to tell its form, since `snapval parse` may be given any form of a command."""

    command: Command
    text: str

    @property
    def is_json(self) -> bool:
        return self.text.startswith("{")

    @cached_property
    def document(self) -> Entry:
        return msgspec.json.decode(self.text, type=Entry)

    def table(self, name: str, document: Entry | None = None) -> list[Entry]:
        """The rows of a table that this answer must have. `document` is what its text was read into."""
        if document is None:
            document = self.document if self.is_json else {}
        if f"TABLE_{name}" not in document:
            raise self.unreadable(f"has no TABLE_{name}")
        return list(rows(document, name))

    def table_or_silence(self, name: str) -> list[Entry]:
        """For a command that prints nothing when it has no rows."""
        return self.table(name) if self.text else []

    def by_template(self, command: str) -> list[dict[str, str]]:
        found: list[dict[str, str]] = parse_output(platform="cisco_nxos", command=command, data=self.text)
        return found

    def unreadable(self, problem: str) -> Unreadable:
        return Unreadable(f"the answer to '{self.command.text}' {problem}")


def document_of(read: Callable[[Answer], Entry] = lambda answer: answer.document) -> Callable[[bytes], Entry]:
    """For `Fields`: a parser's own function for reading an answer, applied to raw output."""
    return lambda output: read(Answer(Command(""), _trimmed(output.decode(errors="replace"))))


def _trimmed(text: str) -> str:
    text = (text.replace("\r", "") if "\r" in text else text).strip()  # Looking is quicker than replacing.
    prompt = _PROMPT.match(text, max(text.rfind("\n"), 0))
    return text[: prompt.start()] if prompt else text


def ask(outputs: Outputs, forms: Sequence[Command]) -> Answer:
    """The answer to the first form that the device knows."""
    command = outputs.first_known(forms)
    return Answer(command, _trimmed(outputs.text(command)))


def ask_if_known(outputs: Outputs, forms: Sequence[Command]) -> Answer | None:
    try:
        return ask(outputs, forms)
    except Unsupported:
        outputs.do_without(forms[-1])
        return None


def ask_expecting(outputs: Outputs, forms: Sequence[Command], opening: str = r"\{") -> Answer:
    """For what only some models have. Each refuses in its own words, so `opening` is the pattern of a real answer."""
    answer = ask(outputs, forms)
    if not re.match(opening, answer.text):
        said = " ".join(answer.text[:200].split()) or "nothing"
        raise Unreadable(f"the device answered '{answer.command.text}' with: {said}")
    return answer


def rows(parent: Entry, *names: str) -> Iterator[Entry]:
    """The rows of a table, or of tables nested in each other. A table and its rows are each one object or a list."""
    name, *inner = names
    for table in listed(parent.get(f"TABLE_{name}")):
        for row in listed(table.get(f"ROW_{name}")):
            yield from rows(row, *inner) if inner else (row,)


def table_of(name: str, entries: list[Entry]) -> Entry:
    """The reverse of `rows`."""
    return {f"TABLE_{name}": {f"ROW_{name}": entries} if entries else {}}


def comparable(entry: Entry, without: Collection[str] = ()) -> Entry:
    """For `details`: plain values as lower-case text, since the forms of a command differ in types and in case."""
    return {name: _comparable_value(value) for name, value in entry.items() if name not in without}


def _comparable_value(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_comparable_value, value))
    return comparable(value) if isinstance(value, dict) else str(value).strip().lower()


def listed(value: Any) -> Sequence[Any]:
    """NX-OS prints a list of one as its only member."""
    return value if isinstance(value, list | tuple) else [value] if value else []


def flag(value: object) -> bool:
    return str(value).lower() in ("true", "1", "up")


def number(value: object) -> int | None:
    return int(str(value)) if str(value).isdigit() else None


def search(pattern: str, text: str) -> str | None:
    """The pattern's group where it first matches. `^` and `$` are those of a line."""
    found = re.search(pattern, text, re.MULTILINE)
    return found[1].strip() if found else None


def sections(heading: str, text: str) -> list[str]:
    """Splits the text at each line that starts with the heading. Text before the first heading is dropped."""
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
