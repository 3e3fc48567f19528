"""YAML as a tree of text.

Loading YAML in the usual way turns the names `010`, `no` and `5.10` into 8, False and 5.1, keeps only the last of
two equal keys, and forgets line numbers. The parser's nodes have none of those faults.
"""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import yaml

from snapval.errors import InputError
from snapval.inventory import values
from snapval.inventory.files import NOT_UTF8, Mistake, line_at, tidy

T = TypeVar("T")

YAML_SUFFIXES = (".yaml", ".yml", ".json")
MOST_ENTRIES = values.MOST_DEVICES
MOST_VALUES = 3_000_000
"""With every alias written out."""
DEEPEST = 100

# libyaml, which PyYAML's wheels include, is many times faster and reads JSON that is indented with tabs.
_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"


class Entry(NamedTuple):
    line: int
    value: yaml.Node


@dataclass(slots=True)
class _Collection:
    anchor: str | None
    values_before: int
    room: float
    """How many more nodes it may hold."""


def parse(content: bytes) -> yaml.Node | None:
    """The document's top node, or None if it is empty."""
    # Text that is pasted from a web page comes indented with non-breaking spaces.
    content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")
    try:
        _check_limits(content)
        top: yaml.Node | None = yaml.compose(content, Loader=_LOADER)
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, content) from None
    except yaml.reader.ReaderError as error:
        raise Mistake(NOT_UTF8, line_at(content, error.position)) from None
    return top


def _syntax_mistake(error: yaml.MarkedYAMLError, content: bytes) -> Mistake:
    # str(error) would quote the line, which may hold a secret.
    cause = ", ".join(filter(None, [error.context, error.problem]))
    line = error.problem_mark.line + 1 if error.problem_mark else None
    if error.context_mark and error.context_mark.line + 1 != line:
        cause = f"{error.context} from line {error.context_mark.line + 1}, {error.problem}"
    if line and re.match(rb"[ -]*\t", b"".join(content.splitlines()[line - 1 : line])):
        cause = "YAML does not allow tabs in indentation; use spaces"
    return Mistake(f"not valid YAML: {cause}", line)


def _check_limits(content: bytes) -> None:
    """Call before building the tree. Deep nesting overflows libyaml's stack, and aliases can expand to billions."""
    total = 0
    sizes: dict[str | None, int] = {}
    unfinished = [_Collection(None, 0, math.inf)]
    for event in yaml.parse(content, Loader=_LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            finished = unfinished.pop()
            sizes[finished.anchor] = total - finished.values_before
        elif isinstance(event, yaml.NodeEvent):
            parent = unfinished[-1]
            parent.room -= 1
            if isinstance(event, yaml.CollectionStartEvent):
                nodes_an_entry = 2 if isinstance(event, yaml.MappingStartEvent) else 1
                unfinished.append(_Collection(event.anchor, total, MOST_ENTRIES * nodes_an_entry))
            elif isinstance(event, yaml.AliasEvent):
                if any(each.anchor == event.anchor for each in unfinished):
                    raise Mistake("not valid YAML: an anchor includes itself", line_of(event))
                total += sizes.get(event.anchor, 1) - 1
            total += 1
            if parent.room < 0:
                raise Mistake(f"too many devices or other entries: the limit is {MOST_ENTRIES:,}", line_of(event))
            if len(unfinished) > DEEPEST + 1:
                raise Mistake(f"entries nest too deeply: the limit is {DEEPEST} levels", line_of(event))
            if total > MOST_VALUES:
                raise Mistake(f"too many values, aliases written out: the limit is {MOST_VALUES:,}", line_of(event))


def line_of(node: yaml.Node | yaml.Event) -> int:
    return int(node.start_mark.line) + 1 if node.start_mark else 0


def is_null(node: yaml.Node) -> bool:
    return node.tag == _NULL


def entries(node: yaml.Node, what: str) -> dict[str, Entry]:
    """A mapping's entries by key, with those that `<<: *anchor` brings in."""
    if is_null(node):
        return {}
    # A loop, since anchors that each merge the one before can chain further than Python recurses.
    found: dict[str, Entry] = {}
    sources: list[yaml.Node] = [node]
    while sources:
        own, merged = _own_entries(sources.pop(), what)
        found = own | found
        sources += reversed(merged)
    return found


def _own_entries(node: yaml.Node, what: str) -> tuple[dict[str, Entry], list[yaml.Node]]:
    if not isinstance(node, yaml.MappingNode):
        raise Mistake(f"{what}: expected 'key: value' entries, not {_shape(node)}", line_of(node))
    own: dict[str, Entry] = {}
    merged: list[yaml.Node] = []
    for key, value in node.value:
        if key.tag == _MERGE:
            merged += items(value)
        elif not isinstance(key, yaml.ScalarNode):
            raise Mistake(f"{what}: expected a name as the key, not {_shape(key)}", line_of(key))
        elif (name := _text(key)) in own:
            raise Mistake(f"{what}: {name!r} appears twice, first on line {own[name].line}", line_of(key))
        else:
            own[name] = Entry(line_of(key), value)
    return own, merged


def children(node: yaml.Node) -> dict[str, yaml.Node]:
    """A mapping's values by their plain keys, with no checks. Empty for any other node."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {values.plain_key(tidy(key.value)): value for key, value in pairs if isinstance(key, yaml.ScalarNode)}


def known_entries(node: yaml.Node | None, owner: str, known: Collection[str]) -> dict[str, yaml.Node]:
    """The entries, with each key spelt as in `known`. Raises for any other key."""
    found: dict[str, Entry] = {}
    for text, entry in ({} if node is None else entries(node, owner)).items():
        try:
            key = values.key_among(text, known)
        except InputError as error:
            raise Mistake(f"{owner}: {error}", entry.line) from None
        if found.setdefault(key, entry) is not entry:
            raise Mistake(f"{owner}: {key!r} appears twice, first on line {found[key].line}", entry.line)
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
        return read("" if is_null(node) else _text(node))
    except InputError as error:
        raise Mistake(f"{what}: {error}", line_of(node)) from None


def _text(node: yaml.ScalarNode) -> str:
    """Text in YAML quotes is left unchanged."""
    return str(node.value) if node.style else tidy(node.value)


def _shape(node: yaml.Node) -> str:
    if isinstance(node, yaml.MappingNode):
        return "'key: value' entries"
    return "a list" if isinstance(node, yaml.SequenceNode) else "a single value"
