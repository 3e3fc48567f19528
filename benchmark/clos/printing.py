"""JSON as FRR lays it out."""

from functools import lru_cache

import msgspec


def indented(value: object, depth: int = 0) -> str:
    """Two spaces a level and none after a colon. `depth` is for a value that will stand inside another."""
    text = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    return text.replace('": ', '":').replace("\n", "\n" + "  " * depth)


def member(key: str, value: object, depth: int = 1) -> str:
    """One member of an object, which serves as a template: large tables are joined from such text."""
    return f'{"  " * depth}"{key}":{indented(value, depth)}'


def braced(members: list[str], depth: int = 0) -> str:
    return "{\n" + ",\n".join(members) + ("\n" if members else "") + "  " * depth + "}"


@lru_cache(maxsize=8192)
def age(seconds: int) -> str:
    minutes, hours, days = seconds // 60 % 60, seconds // 3600 % 24, seconds // 86400
    return f"{days}d{hours:02}h{minutes:02}m" if days else f"{hours:02}:{minutes:02}:{seconds % 60:02}"
