"""Large tables keep several attributes in one text column, since most rows have none."""

from collections.abc import Iterable

_SEPARATOR = "; "


def joined(attributes: Iterable[str]) -> str:
    return _SEPARATOR.join(sorted(attributes))


def separated(text: str) -> set[str]:
    return set(text.split(_SEPARATOR)) if text else set()
