"""For the topology check: the cables in a DOT file, as PTM writes them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from snapval.api import Subject, TextFile, subjects

if TYPE_CHECKING:
    from pydot import Graph

Cable = tuple[Subject, Subject]

# pydot hands an end back as it was written.
_END = re.compile(r'(?:"([^"]+)"|([^":]+)):(?:"([^"]+)"|([^":]+))')
_NAME = r'(?:"[^"\\\n]+"|[A-Za-z_]\w*+)'
_PLAIN_CABLE = re.compile(
    rf"""
    \n [ \t]* (?P<one>{_NAME}:{_NAME}) [ \t]* -[->] [ \t]* (?P<other>{_NAME}:{_NAME}) [ \t]*
        (?: \[ (?: [\w \t,=] | "[^"\\\n]*" )* \] )? [ \t]* ;? [ \t\r]*
        (?= \n (?! \s* [-\[:;+] ) )  # The next line does not carry it on.
    # Skipped, because text in or after these can look like a cable:
    | -[->] \s* | "(?:[^"\\]|\\.)*" | /\*.*?\*/ | (?://|\#) [^\n]*
    """,
    re.VERBOSE | re.DOTALL,
)


@lru_cache(maxsize=1)
def planned_cables(plan: TextFile) -> list[Cable]:
    """Raises ValueError with the line and the cause."""
    # Importing pydot builds its grammar, which every command would otherwise wait for.
    from pydot.dot_parser import GraphParser
    from pyparsing import ParseBaseException

    edges, rest = _plain_cables_apart(plan.text)
    try:
        graphs = GraphParser.parser.parse_string(rest, parse_all=True)
    except ParseBaseException as error:
        raise ValueError(f"{plan.path}, line {error.lineno}: not valid DOT at '{error.line.strip()}'") from None
    far_end: dict[Subject, Subject] = {}
    for written in (*edges, *(ends for graph in graphs for ends in _edges(graph))):
        one, other = (_end(plan, each) for each in written)
        for text, near, far in zip(written, (one, other), (other, one), strict=True):
            if near == far or far_end.setdefault(near, far) != far:
                cause = "is cabled to itself" if near == far else f"is cabled to both {far_end[near]} and {far}"
                raise ValueError(f"{_place(plan, text)}: {near} {cause}")
    if not far_end:
        raise ValueError(f'{plan.path} has no cable; write each as "leaf1":"swp51" -- "spine1":"swp1"')
    return [(near, far) for near, far in far_end.items() if near < far]


def _plain_cables_apart(text: str) -> tuple[list[tuple[object, object]], str]:
    """pydot takes milliseconds for each cable, so lines with one plain cable are parsed here, and it gets the rest."""
    edges: list[tuple[object, object]] = []

    def take(match: re.Match[str]) -> str:
        if match["one"] is None:
            return match[0]
        edges.append((match["one"], match["other"]))
        return "\n"

    return edges, _PLAIN_CABLE.sub(take, text)


def _edges(graph: "Graph") -> Iterator[tuple[object, object]]:
    yield from ((edge.get_source(), edge.get_destination()) for edge in graph.get_edges())
    for subgraph in graph.get_subgraphs():
        yield from _edges(subgraph)


def _end(plan: TextFile, written: object) -> Subject:
    if not isinstance(written, str):
        raise ValueError(f"{plan.path}: a cable ends in a group of nodes, where it needs one device and port")
    if not (match := _END.fullmatch(written)):
        raise ValueError(f'{_place(plan, written)}: {written} is not a device and a port, as "leaf1":"swp51" is')
    return subjects.port(match[1] or match[2], match[3] or match[4])


def _place(plan: TextFile, written: object) -> str:
    """pydot keeps no positions, so this is the last line of a cable that has the end in it."""
    end = re.compile(rf"(?<![\w:]){re.escape(str(written))}(?![\w:])")
    lines = enumerate(plan.text.split("\n"), 1)
    numbers = [number for number, line in lines if re.search("--|->", line) and end.search(line)]
    return f"{plan.path}, line {numbers[-1]}" if numbers else plan.path
