"""Replies that list thousands of routes or MACs. Rows that differ only in key and age are decoded once.

Such rows are taken out of the text. The first of each stretch stays, and so does all that is not plainly a row, so
that the rest is decoded and checked like any other reply.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from snapval.platforms.commands import Command
from snapval.platforms.junos.replies import Element, first_element, plain_text, roots
from snapval.platforms.platform import Outputs

_FOLLOWERS = "followed by"

_Row = tuple[str, Element]


def _spaced(pattern: str) -> re.Pattern[bytes]:
    """A space in the pattern stands for any white space of JSON, or for none."""
    return re.compile(pattern.replace(" ", r"[ \t\r\n]*+").encode())


_AGE = _spaced(r'"age" : \[ \{ "data" : "[\w\x20:]*+" , "attributes" : \{ "junos:seconds" : "\d++" \} \} \]')
_NEXT_ROW = _spaced(r' , \{ (?:"attributes" : \{ "junos:style" : "[\w-]++" \} , )?')


class Listing:
    def __init__(self, root: str, row: str, key: str) -> None:
        """The names of the reply's top element, of each row, and of the child that tells rows apart."""
        self._root, self._row, self._key = root, row, key
        self._start = _spaced(rf'"{key}" : \[ \{{ "data" : "([^"\\]*+)"')

    def reply(self, outputs: Outputs, commands: Sequence[Command]) -> Element:
        """The top element. Only `rows` gives all the rows in it."""
        command = outputs.first_known(commands)
        shortened, followers = self._shortened(outputs.stdout(command))
        root = roots(command, plain_text(shortened), self._root)[0]
        for element in list(root.walk()):
            if _FOLLOWERS in element:
                element[_FOLLOWERS] = followers[element[_FOLLOWERS]]
        return root

    def rows(self, parent: Element) -> Iterator[_Row]:
        """In their order, each after its key. Rows that are alike may be one object, which has no key and no age."""
        for row in parent.every(self._row):
            yield row.text(self._key), row
            yield from row.get(_FOLLOWERS, ())

    def _shortened(self, answer: bytes) -> tuple[bytes, list[list[_Row]]]:
        """Each row that stays is given the number of the list of those that were taken out behind it."""
        starts = list(self._start.finditer(answer))
        first, *ends = [start.start() for start in starts] + [len(answer)]
        kept, decoded, follows_a_row = [answer[:first]], cache(self._decoded), False
        followers: list[list[_Row]] = []
        for start, end in zip(starts, ends, strict=True):
            row = decoded(_AGE.sub(b'"age":0', answer[start.end() : end]))
            if row and follows_a_row:
                followers[-1].append((start[1].decode(errors="replace").strip(), row))
            else:
                if row:
                    kept.append(f'"{_FOLLOWERS}":{len(followers)},'.encode())
                    followers.append([])
                kept.append(answer[start.start() : end])
            follows_a_row = bool(row)
        return b"".join(kept), followers

    def _decoded(self, text: bytes) -> Element | None:
        """From the text between two keys. None unless that is the rest of one row, and the opening of the next."""
        opening = f'{{"{self._key}":[{{"data":""'  # The row up to the end of its key, which is left empty.
        row, rest = first_element(opening + text.decode(errors="replace"))
        return row if _NEXT_ROW.fullmatch(rest.encode()) else None
