"""Reading a file that a person wrote: an inventory, a plan or the settings."""

import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from snapval.errors import InputError

MOST_MEGABYTES = 32
NOT_UTF8 = "not UTF-8 text; save it as UTF-8"

_INVISIBLE = re.compile("[\u200b\ufeff]")
_SMART_QUOTES = "“”„‘’«»"  # noqa: RUF001


class Mistake(Exception):
    """Something wrong in a file, and the line that it is on."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@contextmanager
def mistakes_in(path: Path) -> Iterator[None]:
    """Turns a Mistake into the InputError that names the file, the line and the cause."""
    try:
        yield
    except Mistake as mistake:
        raise InputError(f"{place(path, mistake.line)}: {mistake}") from None


def place(path: Path, line: int | None) -> str:
    return f"{path}, line {line}" if line else str(path)


def read_bytes(path: Path, what: str = "the inventory", megabytes: int = MOST_MEGABYTES) -> bytes:
    """A pipe is read too, as long as something writes to it."""
    most = megabytes * 2**20
    try:
        # Without O_NONBLOCK, opening a named pipe waits for a writer that may never come.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            os.set_blocking(file.fileno(), True)
            content = file.read(most + 1)
            is_pipe = stat.S_ISFIFO(os.fstat(file.fileno()).st_mode)
    except OSError as error:
        raise Mistake(f"cannot read {what}: {error.strerror}") from None
    if len(content) > most:
        raise Mistake(f"{what} is too large: the limit is {megabytes} MB")
    if is_pipe and not content:
        raise Mistake(f"cannot read {what}: nothing was written to this pipe")
    return content


def decoded(content: bytes) -> str:
    """With every kind of line end as a newline."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Mistake(NOT_UTF8, line_at(error.object, error.start)) from None
    if "\0" in text:
        raise Mistake(NOT_UTF8, line_at(content, content.index(0)))
    return re.sub(r"\r\n?", "\n", text)


def line_at(content: bytes, offset: int) -> int:
    return len(content[: offset + 1].splitlines())


def tidy(text: str) -> str:
    """Remove the spaces, invisible characters and smart quotes that come with pasted text."""
    text = text.strip() if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()
    if len(text) > 1 and text[0] in _SMART_QUOTES and text[-1] in _SMART_QUOTES:
        return text[1:-1].strip()
    return text
