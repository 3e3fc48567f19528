"""Errors that reach the user as one plain line."""

from collections.abc import Iterable
from difflib import get_close_matches

PLUGIN_FAILURES = (Exception, SystemExit)
"""What a plugin may raise. A stray `sys.exit()` must not end the run with the code of a pass."""


class SnapvalError(Exception):
    """snapval could not do its job."""

    exit_code = 1


class InputError(SnapvalError):
    """Bad usage or a bad input file. Nothing was stored."""

    exit_code = 2


class Blocked(SnapvalError):
    """Some devices of a rolling change cannot be taken out, even one at a time."""

    exit_code = 3

    def __init__(self, message: str, waves: list[list[str]], reasons: dict[str, str]) -> None:
        super().__init__(message)
        self.waves = waves
        """Of the other devices."""
        self.reasons = reasons
        """By device."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of an error message that offers the nearest known word, or nothing if none is near."""
    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), sorted(spellings, reverse=True), n=1)
    return f"; did you mean '{spellings[nearest[0]]}'?" if nearest else ""
