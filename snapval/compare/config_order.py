"""Lines of configuration that moved within an ordered list."""

from collections import defaultdict
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from snapval.compare.comparison import Comparison
from snapval.state import CONFIG, ConfigEntry, Table


class Move(NamedTuple):
    entry: ConfigEntry
    above: str | None
    """The line that now follows it, of those that both snapshots have. None at the end of the list."""


def moved_lines(comparison: Comparison, device: str, table: Table[Any] = CONFIG) -> list[Move]:
    """Lines that were added or removed move no others. Rows that were stored without positions are not compared."""
    before, after = comparison.before, comparison.after
    if before.reading(device, table).runs == after.reading(device, table).runs:
        return []
    old_positions = {(row.block, row.line): row.position for row in before.rows(device, table)}
    lists: dict[object, list[tuple[int, int, ConfigEntry]]] = defaultdict(list)
    for row in after.rows(device, table):
        if row.position and (old := old_positions.get((row.block, row.line))):
            lists[row.block, row.list_name].append((old, row.position, row))
    moves: list[Move] = []
    for members in lists.values():
        # Lines that share a position in one snapshot take their order from the other.
        old_order = [row for *_, row in sorted(members, key=lambda each: (each[0], each[1], each[2].line))]
        new_order = [row for *_, row in sorted(members, key=lambda each: (each[1], each[0], each[2].line))]
        if old_order == new_order:
            continue
        following = [*(row.line for row in new_order[1:]), None]
        for kind, _, _, start, stop in SequenceMatcher(None, old_order, new_order, autojunk=False).get_opcodes():
            if kind != "equal":
                moves += map(Move, new_order[start:stop], following[start:stop])
    return moves
