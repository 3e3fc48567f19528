"""Reading NX-OS's text forms into the names that its JSON has, so that one parser serves both."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache

from snapval.platforms.nxos.answers import Entry


class Lines:
    """Field names with their patterns. Each is searched for in every line, stripped of its indent.

    The value is the pattern's group, or "true" if it has none. The first line that gives a field wins.
    A line that matches no pattern is kept under its own words, so that a new release's lines are not lost.
    """

    def __init__(self, patterns: Mapping[str, str]) -> None:
        self._patterns = patterns
        self._fields_of = lru_cache(maxsize=4096)(self._find_fields)

    def read(self, text: str) -> Entry:
        return {name: value for line in reversed(text.splitlines()) for name, value in self._fields_of(line.strip())}

    @cached_property
    def _searches(self) -> list[tuple[str, Callable[[str], re.Match[str] | None]]]:
        """Compiled at first use, since most releases answer in JSON."""
        return [(name, re.compile(pattern).search) for name, pattern in self._patterns.items()]

    def _find_fields(self, line: str) -> list[tuple[str, str]]:
        fields = [
            (name, found[1].strip() if found.lastindex else "true")
            for name, search in self._searches
            if (found := search(line))
        ]
        if fields or not line.strip("- "):
            return fields
        label, _, value = line.partition(": ")
        return [(re.sub(r"\d+", "N", label.strip()), value.strip() or line)]


def labelled(labels: Mapping[str, str]) -> dict[str, str]:
    """Patterns for lines of the form `Label : value`."""
    return {name: rf"^{label} *:(.*)" for name, label in labels.items()}
