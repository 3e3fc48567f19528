"""Running many FRR commands in one vtysh process, which is slow to start and costs the switch CPU."""

import secrets
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from snapval.platforms.commands import Output


def run(commands: Sequence[str], prefix: str, run_lines: Callable[[Sequence[str]], list[Output]]) -> list[Output]:
    """The output that each command would give alone. `prefix` goes before `vtysh` in each shell line."""
    outputs: list[Output] = []
    while len(remaining := commands[len(outputs) :]) > 1:
        # -E echoes each line after the prompt. A comment that nobody can guess makes that a sure place to split.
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
    # After a success, stderr is vtysh or sudo grumbling as it starts, as it would for each command alone.
    # After a failure there is no telling whose it is.
    if batch.exit_status not in (0, 1) or (batch.exit_status == 1 and batch.stderr):
        return []
    comment_line = f"{comment}\n".encode()
    prompt, found, rest = batch.stdout.partition(comment_line)
    if not found or b"\n" in prompt:
        return []
    parts = rest.split(prompt + comment_line)
    if batch.exit_status == 0 and len(parts) != len(commands):
        return []
    outputs = []
    for command, part in zip(commands, parts, strict=False):
        echo = prompt + f"{command}\n".encode()
        if not part.startswith(echo):
            return []
        outputs.append(replace(batch, stdout=part[len(echo) :], exit_status=0))
    outputs[-1] = replace(outputs[-1], exit_status=batch.exit_status)
    return outputs
