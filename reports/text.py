"""Text from devices and users, made safe to show."""

import re

_BREAKS = re.compile(r"\r\n|[\t\n\r\u2028\u2029]")
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f"  # controls, which start terminal escapes and are not allowed in XML
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"  # direction marks, which reorder the text around them
    r"\u200b\u2060\ufeff"  # invisible, so that two names would look like one
    r"\ud800-\udfff\ufffe\uffff]"  # not characters at all
)


def plain(text: str) -> str:
    r"""One harmless line: breaks become spaces, and controls are spelt out (`\x1b`) so that nothing is hidden."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], _BREAKS.sub(" ", text))


def clip(text: str, most: int) -> str:
    """At most `most` characters. The middle goes, because names differ at their ends."""
    if len(text) <= most:
        return text
    tail = most // 2
    return f"{text[: most - tail - 1]}…{text[-tail:]}"


def encodable(text: str, encoding: str | None) -> str:
    """Text that a stream of this encoding will take, even under an ASCII locale."""
    encoding = encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
