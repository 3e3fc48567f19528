"""YAML as a tree of text.

Loading YAML in the usual way turns the names `010`, `no` and `5.10` into 8, False and 5.1, keeps only the last of
two equal keys, and forgets line numbers. The parser's nodes have none of those faults.
"""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple, TypeVar

import yaml

from snapval.errors import InputError, did_you_mean

T = TypeVar("T")

# libyaml, which PyYAML's wheels include, is many times faster and reads JSON that is indented with tabs.
_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_SECRET_KEY = re.compile(r"pass(?:w|phrase|\b)|secret", re.IGNORECASE)
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


class Mistake(Exception):
    """Something wrong in the file, and the line that it is on."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line

    def in_file(self, path: Path) -> InputError:
        return InputError(f"{path}, line {self.line}: {self}" if self.line else f"{path}: {self}")


class Entry(NamedTuple):
    line: int
    value: yaml.Node


def parse(content: bytes) -> yaml.Node | None:
    """The document's top node, or None if it is empty."""
    try:
        top: yaml.Node | None = yaml.compose(content, Loader=_LOADER)
    except yaml.MarkedYAMLError as error:
        # str(error) would quote the line, which may hold a secret.
        cause = ", ".join(filter(None, [error.context, error.problem]))
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if error.context_mark and error.context_mark.line + 1 != line:
            cause = f"{error.context} from line {error.context_mark.line + 1}, {error.problem}"
        raise Mistake(f"not valid YAML: {cause}", line) from None
    except yaml.YAMLError:
        raise Mistake("not a text file in UTF-8") from None
    return top


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def is_null(node: yaml.Node) -> bool:
    return node.tag == _NULL


def entries(node: yaml.Node, what: str) -> dict[str, Entry]:
    """A mapping's entries by key, with those that `<<: *anchor` brings in."""
    if is_null(node):
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise Mistake(f"{what}: expected 'key: value' entries, not {_shape(node)}", line_of(node))
    own: dict[str, Entry] = {}
    merged: dict[str, Entry] = {}
    for key, value in node.value:
        if key.tag == _MERGE:
            for source in items(value):
                merged = entries(source, what) | merged
        elif not isinstance(key, yaml.ScalarNode):
            raise Mistake(f"{what}: expected a name as the key, not {_shape(key)}", line_of(key))
        elif key.value in own:
            raise Mistake(f"{what}: {key.value!r} appears twice, first on line {own[key.value].line}", line_of(key))
        else:
            own[key.value] = Entry(line_of(key), value)
    return merged | own


def known_entries(node: yaml.Node | None, owner: str, known: Collection[str]) -> dict[str, yaml.Node]:
    found = {} if node is None else entries(node, owner)
    for key, entry in found.items():
        # The key is not repeated either: in `{password:hunter2}`, which lacks a space, it is the whole text.
        if key not in known and _SECRET_KEY.search(key):
            cause = "this file holds no passwords; set SNAPVAL_PASSWORD in the environment instead"
            raise Mistake(f"{owner}: {cause}", entry.line)
        if key not in known:
            hint = did_you_mean(key, known) or f"; the keys are {', '.join(known)}"
            raise Mistake(f"{owner}: unknown key {key!r}{hint}", entry.line)
    return {key: entry.value for key, entry in found.items()}


def items(node: yaml.Node) -> list[yaml.Node]:
    """A list's items. A lone value is a list of one."""
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    return [] if is_null(node) else [node]


def scalar(node: yaml.Node, what: str, read: Callable[[str], T]) -> T:
    """What `read` makes of a single value's text."""
    if not isinstance(node, yaml.ScalarNode):
        raise Mistake(f"{what}: expected a single value, not {_shape(node)}", line_of(node))
    try:
        return read("" if is_null(node) else node.value)
    except InputError as error:
        raise Mistake(f"{what}: {error}", line_of(node)) from None


def _shape(node: yaml.Node) -> str:
    if isinstance(node, yaml.MappingNode):
        return "'key: value' entries"
    return "a list" if isinstance(node, yaml.SequenceNode) else "a single value"
