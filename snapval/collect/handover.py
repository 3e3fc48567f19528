"""How a live device's output gets from its session's thread to a worker process, which cannot ask for more.

A parser is stopped where it cannot usefully go on, and is run again from its start on the other side. No command runs
twice, because the session keeps every answer.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from snapval.platforms.commands import Command, Output
from snapval.platforms.platform import Outputs

Fetched = Mapping[tuple[Any, ...], Output]
"""A device's answers so far, by the `_identity` of their commands."""


class Stop(BaseException):
    """Not an Exception, so that a parser cannot catch it and continue without the answer."""


class SessionOutputs(Outputs):
    """In the session's thread."""

    stop_above: int | None = None
    """Bytes. A parser is stopped at a larger answer, if more has been fetched since a worker last tried."""
    _handed_over = 0

    def hand_over(self) -> Fetched:
        self._handed_over = len(self._outputs)
        return {_identity(command): output for command, output in self._outputs.items()}

    def raw(self, command: Command) -> Output:
        output, has_more = super().raw(command), len(self._outputs) > self._handed_over
        if has_more and self.stop_above is not None and len(output.stdout) > self.stop_above:
            raise Stop
        return output


class HandedOver:
    """A worker's session. It stops a parser at a command that has not run."""

    def __init__(self, fetched: Fetched) -> None:
        self._fetched = fetched

    def run(self, commands: Sequence[Command]) -> list[Output]:
        try:
            return [self._fetched[_identity(command)] for command in commands]
        except KeyError:
            raise Stop from None


def _identity(command: Command) -> tuple[Any, ...]:
    """A command that was sent to another process may not equal itself there, because its mask is a function."""
    mask = getattr(command.mask, "__qualname__", bool(command.mask))
    return command.text, command.vtysh, command.privileged, command.recorded_as, command.variant, mask
