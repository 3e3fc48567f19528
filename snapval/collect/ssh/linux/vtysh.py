"""Running many FRR commands in one vtysh process, which is slow to start and costs the switch CPU."""

import secrets
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from snapval.collect.ssh.linux.transcript import positions
from snapval.platforms.commands import NOT_FOUND, Output

_NO_DAEMONS = "failed to connect to any daemons"


def run(commands: Sequence[str], prefix: str, run_lines: Callable[[Sequence[str]], list[Output]]) -> list[Output]:
    """The output that each command would give alone. `prefix` goes before `vtysh` in each shell line."""
    outputs: list[Output] = []
    while len(remaining := commands[len(outputs) :]) > 1:
        # -E echoes each line after the prompt. A random comment marks where to split.
        comment = f"! {secrets.token_hex(12)}"
        arguments = [word for command in remaining for word in ("-c", comment, "-c", command)]
        (batch,) = run_lines([prefix + shlex.join(["vtysh", "-E", *arguments])])
        answered = _split(batch, comment, remaining)
        if not answered:
            break
        outputs += answered
    return outputs + run_lines([prefix + shlex.join(["vtysh", "-c", command]) for command in remaining])


def _split(batch: Output, comment: str, commands: Sequence[str]) -> list[Output]:
    """The outputs of the commands that ran, since vtysh stops at the first failure. Empty if in any doubt."""
    text, failed = batch.stdout, batch.exit_status != 0
    if failed and not text and (batch.exit_status == NOT_FOUND or _NO_DAEMONS in batch.stderr):
        return [batch] * len(commands)  # vtysh could not start, so each command alone would fail too.
    comment_line = f"{comment}\n".encode()
    first = text.find(comment_line)
    prompt = text[: max(first, 0)]
    if batch.exit_status not in (0, 1) or first < 0 or b"\n" in prompt:
        return []
    # By position, so that hundreds of megabytes are copied only once.
    starts = list(positions(text, separator := prompt + comment_line))
    if not failed and len(starts) != len(commands):
        return []
    ends = [*starts[1:], len(text)]
    # After a success, stderr is start-up warnings from vtysh or sudo, which each command alone would also get.
    # After a failure it also holds the complaint of the last command.
    stderr = "" if failed else batch.stderr
    outputs = []
    for command, start, end in zip(commands, starts, ends, strict=False):
        echo = separator + prompt + f"{command}\n".encode()
        if not text.startswith(echo, start):
            return []
        outputs.append(replace(batch, stdout=text[start + len(echo) : end], stderr=stderr, exit_status=0))
    outputs[-1] = replace(outputs[-1], stderr=batch.stderr, exit_status=batch.exit_status)
    return outputs
