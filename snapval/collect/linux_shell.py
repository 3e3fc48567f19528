"""Running many commands on a Linux device in few round trips, each with its own output and exit status."""

import re
import secrets
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from snapval.collect import vtysh
from snapval.collect.exec_channel import Transcript
from snapval.platforms.commands import NOT_FOUND, Command, Output, Unreachable

END_NOT_SEEN = -1

# `mark` writes a random marker to both streams, at the start and after each command. What a login script prints
# comes before the first, and no output can imitate one. A missing sudo must not read as a missing command.
_PREAMBLE = """\
PATH="$PATH:/usr/sbin:/sbin" LC_ALL=C
export PATH LC_ALL
unset VTYSH_PAGER
mark() {{ printf '{marker} %d\\n' "$1"; printf '{marker}\\n' >&2; }}
run() {{ (eval "$1") </dev/null; mark $?; }}
need_sudo() {{ command -v sudo >/dev/null || {{ echo 'sudo is not installed' >&2; exit 126; }}; }}
mark 0
"""
_SUDO = "need_sudo; sudo -n "
_SUDO_FOUND_NOTHING = re.compile(r"^sudo(-rs)?: .*command not found$", re.MULTILINE)


class LinuxShell:
    """A session on a device that has a POSIX shell.

    `execute(program, stdin)` runs one program there. Commands travel as a script on the standard input of `sh`,
    which has no limit on its length and works whatever the user's login shell is.
    """

    def __init__(self, execute: Callable[[str, bytes], Transcript], *, sudo: bool) -> None:
        self._execute = execute
        self._sudo = sudo

    def run(self, commands: Sequence[Command]) -> list[Output]:
        plain = [command for command in commands if not command.vtysh]
        shows = [command for command in commands if command.vtysh]
        plain_outputs = iter(self._run_lines([self._prefix(command) + command.text for command in plain]))
        show_outputs = iter(vtysh.run([show.text for show in shows], self._prefix(*shows), self._run_lines))
        return [_masked(command, next(show_outputs if command.vtysh else plain_outputs)) for command in commands]

    def _prefix(self, *commands: Command) -> str:
        return _SUDO if self._sudo and any(command.privileged for command in commands) else ""

    def _run_lines(self, lines: Sequence[str]) -> list[Output]:
        if not lines:
            return []
        marker = f"snapval-{secrets.token_hex(12)}"
        script = _PREAMBLE.format(marker=marker) + "".join(f"run {shlex.quote(line)}\n" for line in lines)
        outputs = _split(self._execute("sh", script.encode()), marker, len(lines))
        return [_seen_through_sudo(line, output) for line, output in zip(lines, outputs, strict=True)]


def _split(transcript: Transcript, marker: str, expected: int) -> list[Output]:
    stdout = memoryview(transcript.stdout)
    marks = list(re.finditer(rf"{marker} (\d+)\n".encode(), stdout))
    if not marks:
        said = (transcript.stderr.strip() or transcript.stdout.strip())[:200].decode(errors="replace")
        detail = f": {said.splitlines()[0]!r}" if said else ""
        raise Unreachable(f"logged in, but got no Linux shell{detail}")
    stderrs = iter(transcript.stderr.decode(errors="replace").split(f"{marker}\n")[1:])
    outputs = [
        Output(bytes(stdout[start.end() : end.start()]), next(stderrs, ""), int(end[1]), transcript.time_at(end.end()))
        for start, end in pairwise(marks)
    ]
    if len(outputs) < expected:  # The shell died: one command is cut short, and the rest never ran.
        outputs.append(Output(bytes(stdout[marks[-1].end() :]), next(stderrs, ""), END_NOT_SEEN, time.time()))
        outputs += [Output(b"", "", END_NOT_SEEN, time.time())] * (expected - len(outputs))
    return outputs


def _seen_through_sudo(line: str, output: Output) -> Output:
    """sudo exits 1 both when it refuses and when there is no such command. Only its words tell them apart."""
    if line.startswith(_SUDO) and output.exit_status == 1 and _SUDO_FOUND_NOTHING.search(output.stderr):
        return replace(output, exit_status=NOT_FOUND)
    return output


def _masked(command: Command, output: Output) -> Output:
    return replace(output, stdout=command.mask(output.stdout)) if command.mask else output
