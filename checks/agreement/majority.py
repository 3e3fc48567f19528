"""Which of several devices that should agree are the odd ones."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

from snapval.words import natural

Value = TypeVar("Value", bound=Hashable)


def odd_and_usual(values: Mapping[str, Value], other_snapshot: Iterable[Value]) -> tuple[list[str], list[str]]:
    """The devices that differ from most, and the rest.

    The values in the other snapshot count too, so that both snapshots report the same devices.
    """
    votes = Counter([*values.values(), *other_snapshot])
    usual = max(set(values.values()), key=lambda value: (votes[value], natural(value)))
    return [name for name in values if values[name] != usual], [name for name in values if values[name] == usual]
