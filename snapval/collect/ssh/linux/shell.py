"""Running many commands on a Linux device in few round trips, each with its own output and exit status."""

import re
import secrets
import shlex
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from snapval.collect.faults import Fault, NoAccess
from snapval.collect.ssh.linux import vtysh
from snapval.collect.ssh.linux.sudo import PREFIX, Sudo
from snapval.collect.ssh.linux.transcript import GZIP_FOLLOWS, Transcript, positions
from snapval.platforms.commands import END_NOT_SEEN, Command, Output

# `mark` writes a random marker to both streams, at the start and after each command. What a login script prints
# comes before the first, and no output can imitate one.
_PREAMBLE = """\
PATH="$PATH:/usr/sbin:/sbin" LC_ALL=C
export PATH LC_ALL
unset VTYSH_PAGER
mark() {{ printf '{marker} %d\\n' "$1"; printf '{marker}\\n' >&2; }}
run() {{ (eval "$1") </dev/null; mark $?; }}
pack() {{ if command -v gzip >/dev/null; then printf {gzip_follows}; GZIP= gzip -1; else cat; fi; }}
mark 0
"""
_MARK = re.compile(rb"\S+ (\d+)\n")


class LinuxShell:
    """A session on a device that has a POSIX shell.

    `execute(program, stdin)` runs one program there. Commands travel as a script on the standard input
    of `sh`, which has no limit on its length and works whatever the user's login shell is.
    """

    def __init__(self, execute: Callable[[str, bytes], Transcript], *, sudo: Sudo | None) -> None:
        self._execute = execute
        self._sudo = sudo

    def run(self, commands: Sequence[Command]) -> list[Output]:
        outputs: dict[int, Output] = {}
        for (is_vtysh, bulky), batch in _batches(commands).items():
            run_lines = partial(self._run_lines, packed=bulky)
            if is_vtysh:
                answers = vtysh.run([each.text for each in batch.values()], self._prefix(*batch.values()), run_lines)
            else:
                answers = run_lines([self._prefix(each) + each.text for each in batch.values()])
            outputs.update(zip(batch, answers, strict=True))
        return [outputs[index] for index in range(len(commands))]

    def _prefix(self, *commands: Command) -> str:
        return PREFIX if self._sudo and any(command.privileged for command in commands) else ""

    def _run_lines(self, lines: Sequence[str], *, packed: bool) -> list[Output]:
        run_script = partial(self._run_script, packed=packed)
        return self._sudo.run(lines, run_script) if self._sudo else run_script(lines)

    def _run_script(self, lines: Sequence[str], *, packed: bool) -> list[Output]:
        if not lines:
            return []
        marker = f"snapval-{secrets.token_hex(12)}"
        body = "".join(f"run {shlex.quote(line)}\n" for line in lines)
        script = _PREAMBLE.format(marker=marker, gzip_follows=GZIP_FOLLOWS)
        script += f"{{\n{body}}} | pack\n" if packed else body
        return _split(self._execute("sh", script.encode(errors="surrogateescape")), marker, len(lines))


def _batches(commands: Sequence[Command]) -> dict[tuple[bool, bool], dict[int, Command]]:
    """Grouped by (runs in vtysh, is compressed). Compression hides the time at which each command ended."""
    batches: dict[tuple[bool, bool], dict[int, Command]] = {}
    for index, command in enumerate(commands):
        batches.setdefault((command.vtysh, command.vtysh or command.bulky), {})[index] = command
    return dict(sorted(batches.items()))


def _split(transcript: Transcript, marker: str, expected: int) -> list[Output]:
    stdout = memoryview(transcript.stdout)
    found = (_MARK.match(stdout, start) for start in positions(transcript.stdout, marker.encode()))
    marks = list(filter(None, found))
    if not marks:
        said = (transcript.stderr.strip() or transcript.stdout.strip())[:200].decode(errors="replace")
        detail = f": {said.splitlines()[0]!r}" if said else ""
        raise NoAccess(Fault.SHELL, f"logged in, but got no Linux shell{detail}")
    stderrs = iter(transcript.stderr.decode(errors="replace").split(f"{marker}\n")[1:])
    outputs = [
        Output(bytes(stdout[start.end() : end.start()]), next(stderrs, ""), int(end[1]), transcript.time_at(end.end()))
        for start, end in pairwise(marks)
    ]
    if len(outputs) < expected:  # The shell died: one command is cut short, and the rest never ran.
        outputs.append(Output(bytes(stdout[marks[-1].end() :]), next(stderrs, ""), END_NOT_SEEN, time.time()))
        outputs += [Output(b"", "", END_NOT_SEEN, time.time())] * (expected - len(outputs))
    return outputs
