"""The configuration that is in force, as a tree of words: groups are applied, and inactive statements are left out.

It tells which commands are worth their round trip, and the settings that no command shows.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from snapval.platforms.junos.config import parse_config
from snapval.platforms.platform import Outputs, Unreadable
from snapval.state.routing import DEFAULT_VRF

_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|<[^>]*>|\S+')
_APPLY, _EXCEPT = "apply-groups", "apply-groups-except"


class Settings(dict[str, "Settings"]):
    """Each word with the words that follow it, in order. So `then accept;` and `then { accept; }` are the same."""

    def at(self, *path: str) -> Settings:
        """Empty if there is no such statement."""
        found = self
        for word in path:
            found = found.get(word, Settings())
        return found

    def value(self, *path: str) -> str:
        """A statement's own value comes before those that it inherits."""
        return next(iter(self.at(*path)), "")

    def mentions(self, word: str) -> bool:
        return word in self.words

    @cached_property
    def words(self) -> set[str]:
        """At any depth. Not to be asked for before the tree is whole."""
        found: set[str] = set()
        waiting = [self]
        for node in waiting:
            found.update(node)
            waiting += node.values()
        return found

    def instances(self) -> Iterator[tuple[str, Settings]]:
        """By VRF."""
        yield DEFAULT_VRF, self
        yield from self.at("routing-instances").items()


def settings(outputs: Outputs) -> Settings | None:
    """None if the configuration cannot be read, which its own table reports."""
    return outputs.once(_in_force)


def may_use(outputs: Outputs, *words: str) -> bool:
    """False if the configuration has none of these words."""
    known = settings(outputs)
    return known is None or any(map(known.mentions, words))


def _in_force(outputs: Outputs) -> Settings | None:
    try:
        entries = outputs.once(parse_config)
    except Unreadable:
        return None
    root = Settings()
    for entry in entries:
        words = [word.strip('"') for word in _WORD.findall(" ".join((*entry.block, entry.line))) if word != "protect:"]
        if "inactive:" not in words:
            _add(root, words)
    _inherit(root, (), [], root.pop("groups", Settings()))
    return root


def _add(node: Settings, words: list[str]) -> None:
    for position, word in enumerate(words):
        if word == "[":
            for member in words[position + 1 : -1]:
                node.setdefault(member, Settings())
            return
        node = node.setdefault(word, Settings())


def _inherit(node: Settings, path: tuple[str, ...], offers: list[tuple[str, Settings]], groups: Settings) -> None:
    """`offers` are the parts of groups, by name, that were applied further up and that match this place."""
    own = [(name, groups.at(name)) for name in node.pop(_APPLY, ())]
    for word in path if own else ():
        own = _below(own, word)
    excepted = node.pop(_EXCEPT, Settings())
    offers = [each for each in (*own, *offers) if each[0] not in excepted]
    # A wildcard adds to what is there, and creates nothing.
    for word in (word for _, offer in offers for word in offer if not word.startswith("<")):
        node.setdefault(word, Settings())
    for word, child in node.items():
        _inherit(child, (*path, word), _below(offers, word), groups)


def _below(offers: list[tuple[str, Settings]], word: str) -> list[tuple[str, Settings]]:
    return [
        (name, child)
        for name, offer in offers
        for pattern, child in offer.items()
        if pattern == word or (pattern.startswith("<") and fnmatchcase(word, pattern[1:-1]))
    ]
