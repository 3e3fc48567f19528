"""Comparing the running configuration with the saved one, where the device prints both in the same form."""

from collections.abc import Iterable, Iterator

from snapval.platforms.commands import Command
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import SAVED_UNREAD, ConfigEntry, UnsavedLine


def unsaved_lines(running: Iterable[ConfigEntry], saved: Iterable[ConfigEntry]) -> Iterator[UnsavedLine]:
    runs, loads = (dict.fromkeys((entry.block, entry.line) for entry in side) for side in (running, saved))
    yield from (UnsavedLine(*line) for line in runs if line not in loads)
    yield from (UnsavedLine(*line, running=False) for line in loads if line not in runs)


def saved_output(outputs: Outputs, command: Command) -> bytes:
    """A saved configuration that the user may not read is listed as not checked. It leaves no gap in a baseline."""
    try:
        return outputs.stdout(command)
    except Unreadable as failure:
        if isinstance(failure, Unsupported) or outputs.raw(command).exit_status < 0:
            raise
        raise unread(outputs, command, str(failure)) from None


def unread(outputs: Outputs, command: Command, why: str) -> Unsupported:
    """The table may go on with its other parts. `ready` then still knows that this one failed."""
    outputs.do_without(command, failed=True)
    return Unsupported(f"{SAVED_UNREAD}: {why}")
