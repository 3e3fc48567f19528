"""Running shell lines under sudo, which is given a password only where it asks for one."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from snapval.collect.deadline import Deadline
from snapval.collect.faults import Fault, NoAccess, Secret
from snapval.collect.source import Source
from snapval.platforms.commands import NOT_FOUND, Output

RunLines = Callable[[Sequence[str]], list[Output]]

# A missing sudo must not read as a missing command.
PREFIX = "command -v sudo >/dev/null || { echo 'sudo is not installed' >&2; exit 126; }; sudo -n "

_ASKS = re.compile(r"^sudo(-rs)?: (a password|interactive authentication) is required", re.MULTILINE)
_FOUND_NOTHING = re.compile(r"^sudo(-rs)?: .*command not found$", re.MULTILINE)
_NOT_A_SUDOER = re.compile(r"may not run sudo|not in the sudoers")


class Sudo:
    """One device's sudo."""

    def __init__(self, source: Source, device: str, username: str, deadline: Deadline) -> None:
        self._source, self._device, self._deadline = source, device, deadline
        self._password = source.secrets.get(Secret.SUDO_PASSWORD) or source.secrets.get(Secret.PASSWORD)
        self._guard = source.lockout.sudo(username, self._password or "")
        self._tried = False
        self._refusal: str | None = None

    def run(self, lines: Sequence[str], run_lines: RunLines) -> list[Output]:
        """Any of the lines may start with PREFIX."""
        outputs = run_lines(lines)
        ours = [index for index, line in enumerate(lines) if line.startswith(PREFIX)]
        # Only these get the password. Where sudo asks for none, it would go on to the command's standard input.
        asking = [index for index in ours if _said(_ASKS, outputs[index])]
        if asking and not self._tried:
            self._try_password(run_lines)
        if self._refusal:
            again = [replace(outputs[index], stderr=f"sudo: {self._refusal}\n") for index in asking]
        else:
            again = run_lines([self._with_password(lines[index].removeprefix(PREFIX)) for index in asking])
        for index, output in zip(asking, again, strict=True):
            outputs[index] = output
        for index in ours:
            # sudo exits 1 both when it refuses and when there is no such command. Only its message tells them apart.
            if _said(_FOUND_NOTHING, outputs[index]):
                outputs[index] = replace(outputs[index], exit_status=NOT_FOUND)
        return outputs

    def _try_password(self, run_lines: RunLines) -> None:
        """Once, so that a wrong one is not given again with every command."""
        self._tried = True
        # sudo also asks for a password before it refuses a command. If every rule says NOPASSWD, the command is simply
        # not allowed, and the test below would accept any password.
        if run_lines([PREFIX + "-k -v"])[0].exit_status == 0:
            self._refusal = "sudoers does not allow this command"
            return
        try:
            if not self._password:
                raise NoAccess(Fault.SUDO, "a password is required")
            if "\n" in self._password:  # sudo would take each line as an attempt.
                raise NoAccess(Fault.SUDO, "the password has a line break in it")
            with self._guard.attempt(self._device, self._deadline):
                (output,) = run_lines([self._with_password("-v")])
                if _said(_NOT_A_SUDOER, output):
                    raise NoAccess(Fault.SUDO, "the user is not in sudoers")
                if output.exit_status != 0:
                    raise NoAccess(Fault.SUDO, "the password was refused", refused_login=True)
        except NoAccess as failure:
            if failure.fault not in (Fault.SUDO, Fault.NOT_TRIED):
                raise
            self._refusal = str(failure)
            self._source.failures[self._device] = failure.detached().lacking(Secret.SUDO_PASSWORD)

    def _with_password(self, arguments: str) -> str:
        # printf is built into the shell, so the password is in no process's arguments. -k leaves no ticket behind.
        return f"printf '%s\\n' {shlex.quote(self._password or '')} | sudo -S -k -p '' {arguments}"


def _said(pattern: re.Pattern[str], output: Output) -> bool:
    return output.exit_status == 1 and bool(pattern.search(output.stderr))
