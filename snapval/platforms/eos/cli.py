"""EOS's command line: its refusals, and its JSON."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

import msgspec

from snapval.platforms.commands import Command
from snapval.platforms.fields import Fields
from snapval.platforms.platform import Outputs, Terminal, Unreadable

T = TypeVar("T")

# Asked for JSON, EOS says what is wrong as text, as a document, or as both.
_ERROR = r'(?:% ?|\{\s*"errors":\s*\[\s*")'
_ANY_ERROR = re.compile(rf'\s*{_ERROR}([^\r\n"]*)'.encode())
_WARNINGS = re.compile(rb"(?:\s*+![^\n]*+)*+")
_PLAIN_TEXT = re.compile(r"\s*+[^{[]")

TERMINAL = Terminal(
    driver="arista_eos",
    denied=rf"{_ERROR}(?:Invalid input \(privileged mode required|Authorization denied|Access denied)",
    switched_off=rf"{_ERROR}(?:BGP inactive|LLDP is not enabled)",
    rejected=rf"{_ERROR}(?:Invalid input|(?:Incomplete|Ambiguous|Unavailable) command|Not supported|This is an unconv)",
    enable=True,
)


def answer(outputs: Outputs, command: Command) -> bytes:
    """The output without the warnings above it. Any error that the device gave in its place fails the table."""
    output = outputs.stdout(command)
    if (warnings := _WARNINGS.match(output)) and warnings.end():
        output = output[warnings.end() :]
    if error := _ANY_ERROR.match(output):
        raise Unreadable(f"the device answered '{command.text}' with: {error[1].decode(errors='replace')[:200]}")
    return output


def document(outputs: Outputs, command: Command, shape: type[T]) -> T:
    # A description may be in any encoding.
    text = answer(outputs, command).decode(errors="replace")
    if _PLAIN_TEXT.match(text):
        raise Unreadable(f"'{command.text}' gives JSON, and this is text: {' '.join(text[:200].split())[:60]}")
    # Output that was saved from eAPI is a list of one answer.
    decoded = msgspec.json.decode(text, type=shape | tuple[shape], strict=False)  # type: ignore[valid-type]
    return cast(T, decoded[0] if isinstance(decoded, tuple) else decoded)


def whole_document(output: bytes) -> Any:
    """Every field of an answer in JSON, for `Fields`."""
    decoded = msgspec.json.decode(_WARNINGS.sub(b"", output, 1).decode(errors="replace"))
    return decoded[0] if isinstance(decoded, list) else decoded


def added(text: str, **fields: Any) -> Command:
    """A command in JSON that the first release did not run, with the arguments of its `Fields`."""
    return Command(f"{text} | json", fields=Fields(document=whole_document, **fields), added=True)


def details(command: Command, *entries: Mapping[str, Any]) -> str | None:
    return command.fields.details(*entries) if command.fields else None


def mac_address(text: str) -> str:
    """`00:1c:73:00:00:01` for `001c.7300.0001`."""
    return bytes.fromhex(text.replace(".", "").replace(":", "")).hex(":")
