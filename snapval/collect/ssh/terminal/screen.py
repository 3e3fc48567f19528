"""Typing at a prompt, and knowing where the answer ends.

Netmiko's `send_command` ends an answer at the first text that looks like the prompt, drops a character that is split
between two reads, and does not notice a closed channel. So answers are read here, as bytes.
"""

import re
from dataclasses import dataclass

import paramiko

from snapval.collect import limits
from snapval.collect.ssh.dial import CONNECTION_ERRORS

_CHUNK = 1 << 20
_EDGE = 4096
"""Bytes at either end of an answer in which its echo and its prompt are looked for, so that reading stays linear."""
_ESCAPE = rb"\x1b(?:\[[\d;?]*+[A-Za-z]|[=>])"
_ESCAPES = re.compile(_ESCAPE)
_ROLE_LINE = rb"\{[a-z][\w:-]*+\}"  # Junos puts {master:0} above its prompt.


class Closed(Exception):
    """The device has closed the channel, or the connection is lost."""


@dataclass(frozen=True)
class Answer:
    text: bytes
    whole: bool
    after_leftovers: bool = False
    """Text came before the command's echo, so the answer before this one may not have been whole."""


def receive(channel: paramiko.Channel) -> bytes:
    if chunk := channel.recv(_CHUNK):
        return chunk
    raise Closed


class Screen:
    """Every method blocks, and needs a deadline around it."""

    def __init__(self, channel: paramiko.Channel, base_prompt: str) -> None:
        self._channel = channel
        self._received = 0
        # Numbers may vary, since a prompt can show the time.
        name = rb"\d+".join(map(re.escape, re.split(rb"\d+", base_prompt.strip().encode())))
        prompt = rb"(?:%b\s*+)?%b ?[>#] ?" % (_ROLE_LINE, name)
        self._at_prompt = re.compile(rb"\n%b\Z" % prompt)
        self._prompts = re.compile(rb"(?:\s*+%b)*+\s*+" % prompt)
        self._last_prompts = re.compile(rb"\n(?:\s*+%b)++\Z" % prompt)

    def reply(self, line: str, *, or_until: re.Pattern[bytes] | None = None, echoed: bool = False) -> bytes:
        """For a short exchange: the end of what follows, up to the next prompt. Raises Closed."""
        self._type(line)
        seen, echo = b"\n", _echo_of(line) if echoed else None
        while True:
            seen = (seen + self._read())[-_EDGE:]
            if echo and (found := echo.search(seen)):
                seen, echo = b"\n" + seen[found.end() :], None
            plain = _plain(seen)
            if not echo and (self._at_prompt.search(plain) or (or_until and or_until.search(plain))):
                return plain.rstrip()

    def ask(self, command: str) -> Answer:
        seen = bytearray()
        try:
            self._type(command)
            self._read_answer(command, seen)
            whole = True
        except Closed:
            whole = False
        finally:
            limits.memory.leave(self)
        self._received += len(seen)
        echoes = _echo_of(command)
        if not (echo := echoes.search(seen, 0, _EDGE)):
            return Answer(b"", whole=False, after_leftovers=not self._only_prompts(seen))
        start = echo.end()
        # What is typed while a prompt is still due is echoed twice: by the terminal, and again after that prompt.
        if (again := echoes.search(seen, start, _EDGE)) and self._only_prompts(seen[start : again.start()]):
            start = again.end()
        text = _plain(memoryview(seen)[start - 1 :])
        end = self._last_prompts.search(text, max(0, len(text) - _EDGE))
        return Answer(text[1 : end.start() + 1 if end else None], whole, not self._only_prompts(seen[: echo.start()]))

    def _read_answer(self, command: str, seen: bytearray) -> None:
        """A prompt may be part of the data. It is the real one only if Enter then brings another, and nothing else."""
        echo, tested_at = _echo_of(command), None
        while True:
            seen += self._read()
            limits.check_size(self._received + len(seen))
            limits.memory.grow(self, len(seen))
            if not echo.search(seen, 0, _EDGE):
                if len(seen) > _EDGE:
                    self._channel.close()  # Without the echo, answers cannot be matched to commands.
                    raise Closed
            elif self._at_prompt.search(_plain(seen[-_EDGE:])):
                if tested_at and self._only_prompts(seen[tested_at:]):
                    return
                tested_at = len(seen)
                self._type("")

    def _only_prompts(self, text: bytes | bytearray) -> bool:
        return self._prompts.fullmatch(_plain(text)) is not None

    def _read(self) -> bytes:
        return receive(self._channel).translate(None, b"\r\0\a")

    def _type(self, line: str) -> None:
        try:
            self._channel.sendall(line.encode(errors="surrogateescape") + b"\n")
        except CONNECTION_ERRORS:
            raise Closed from None


def _plain(text: bytes | bytearray | memoryview) -> bytes:
    return _ESCAPES.sub(b"", text)


def _echo_of(line: str) -> re.Pattern[bytes]:
    """A line editor may put spaces, backspaces and escapes anywhere in what it echoes."""
    noise = rb"(?:[ \x08]|%b)*+" % _ESCAPE
    return re.compile(b"".join(re.escape(letter.encode()) + noise for letter in line.replace(" ", "")) + rb"\n")
