"""The running configuration as other readers consult it: to skip commands, and for what no JSON tells."""

import re
from collections import defaultdict
from collections.abc import Iterator

from snapval.platforms.eos.config import CONFIG, parse_config
from snapval.platforms.platform import Outputs, Unsupported


class Configuration:
    def __init__(self, outputs: Outputs) -> None:
        self._lines: dict[str, list[str]] = defaultdict(list)
        self._children: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for entry in outputs.once(parse_config):
            self._lines[entry.block[0] if entry.block else ""].append(entry.line)
            self._children[entry.block].append(entry.line)
        self._text = "".join(f"\n{line}" for lines in self._lines.values() for line in lines)

    def lines(self, block: str = "") -> list[str]:
        """All below a line of the top level, at any depth. Without one, the top level itself."""
        return self._lines.get(block, [])

    def children(self, *blocks: str) -> list[str]:
        """The lines directly below these."""
        return self._children.get(blocks, [])

    def matches(self, pattern: str, block: str = "") -> Iterator[re.Match[str]]:
        """Of whole lines."""
        return filter(None, map(re.compile(pattern).fullmatch, self.lines(block)))

    def value(self, pattern: str, block: str = "") -> str | None:
        """The pattern's group in the first line that matches, or the line if it has no group."""
        return next((found[found.lastindex or 0] for found in self.matches(pattern, block)), None)

    def is_shut(self, block: str) -> bool:
        return "shutdown" in self.children(block)

    def has(self, pattern: str) -> bool:
        """Whether any line at all begins so."""
        return re.search(rf"\n(?:{pattern})", self._text, re.MULTILINE) is not None


def configuration(outputs: Outputs) -> Configuration | None:
    """None, and the table is marked as partial, if the output at hand does not include the configuration."""
    try:
        return outputs.once(Configuration)
    except Unsupported:
        outputs.do_without(CONFIG)
        return None


def may_have(outputs: Outputs, pattern: str) -> bool:
    """Whether a feature is worth a round trip: a line begins so, or the configuration is not at hand."""
    try:
        return outputs.once(Configuration).has(pattern)
    except Unsupported:
        return True
