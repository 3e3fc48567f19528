"""Small pieces of English for titles and messages."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

_NUMBERS = re.compile(r"([0-9]+)")


def count(number: int, noun: str, plural: str | None = None) -> str:
    """'1 link', '4 links', '2 prefixes'."""
    if number == 1:
        return f"1 {noun}"
    plural = plural or (f"{noun[:-1]}ies" if noun.endswith("cy") else None)
    return f"{number:,} {plural or noun + ('es' if noun.endswith(('x', 's', 'ch')) else 's')}"


def natural(name: object) -> list[str | int]:
    """A sort key that puts leaf2 before leaf10."""
    return [int(part) if index % 2 else part for index, part in enumerate(_NUMBERS.split(str(name)))]


def listing(names: Iterable[object], most: int = 4) -> str:
    """'a', 'a and b', 'a, b, c and 9 more': sorted, without repeats, and never long."""
    words = sorted({str(name) for name in names}, key=natural)
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def duration(seconds: float) -> str:
    """'45 s', '15 min', '2 min 30 s'."""
    minutes, rest = divmod(round(seconds), 60)
    return " ".join(filter(None, [f"{minutes} min" if minutes else "", f"{rest} s" if rest or not minutes else ""]))


def measure(value: float) -> str:
    """Three digits of a measured value: '471', '13.5', '0.172', '1,443'."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def seconds(amount: float) -> str:
    """For loss, where fractions count: '0.15 s', '3.1 s', '2 min 30 s'."""
    return (
        duration(amount) if amount >= 60 else f"{round(amount, 3 if amount < 0.01 else 2 if amount < 1.2 else 1):g} s"
    )


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """Letter case counts only where it tells two names apart."""
    if pattern in names:
        return [pattern]
    return sorted((name for name in names if fnmatchcase(name.lower(), pattern.lower())), key=natural)
