"""Changed lines of configuration, set out as a diff with the blocks that enclose them."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Literal

from snapval.result import ConfigLine

Kind = Literal["device", "context", "+", "-"]


def diff_lines(changes: Iterable[ConfigLine]) -> Iterator[tuple[Kind, str]]:
    """Each line to print. An enclosing line appears once, and not at all if it was just shown as a change."""
    for device, lines in groupby(changes, lambda line: line.device):
        yield "device", device
        open_blocks: list[str] = []
        for line in lines:
            block = [enclosing.strip() for enclosing in line.block]
            for depth, enclosing in enumerate(block):
                if open_blocks[: depth + 1] != block[: depth + 1]:
                    yield "context", "  " * depth + enclosing
            yield line.sign, "  " * len(block) + line.text.strip()
            open_blocks = [*block, line.text.strip()]
