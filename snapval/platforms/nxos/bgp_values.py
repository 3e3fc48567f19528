"""How NX-OS spells a session's state, families, AS numbers and age."""

import re
from collections.abc import Iterable

from snapval.platforms.values import family_name

_SECONDS = {"y": 365 * 86400, "m": 30 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600}


def families(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(family_name, names))))


def is_shut(state: str) -> bool:
    return "Admin" in state


def state_name(state: str) -> str:
    """BGP's own name for it: `Shut (Admin)` and `Idle (Connect failure)` are both idle."""
    name = state.split()[0].lower()
    return "idle" if name == "shut" else name


def as_number(value: object) -> int | None:
    """Plain or dotted. 0 stands for one that is not known yet."""
    found = re.fullmatch(r"(?:(\d+)\.)?(\d+)", str(value))
    return ((int(found[1] or 0) << 16) + int(found[2]) or None) if found else None


def address(value: str | None) -> str | None:
    """Without the interface that follows a link-local one."""
    return None if not value or value in ("0.0.0.0", "0::") else value.partition("%")[0]


def age(text: str) -> int | None:
    """Seconds, from `P2DT16H8M53S`, `01:02:03` or `6w3d`. Long ages are only rough."""
    if clock := re.fullmatch(r"(\d+):(\d\d):(\d\d)", text):
        return int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3])
    days, _, time = text.lower().partition("t")
    parts = [int(count) * _SECONDS[unit] for count, unit in re.findall(r"(\d+)([ymwdh])", days)]
    parts += [int(count) * 60 ** "smh".index(unit) for count, unit in re.findall(r"(\d+)(?:\.\d+)?([hms])", time)]
    return sum(parts) if parts else None
