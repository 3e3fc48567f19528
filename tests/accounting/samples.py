"""A device's real output, as the tests of field accounting take it, and what they ask of it."""

import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property

from snapval.collect.device import read_table
from snapval.platforms import platform
from snapval.platforms.commands import NOT_FOUND, Output
from snapval.platforms.fields import Kind
from snapval.platforms.platform import Outputs
from snapval.result import Verdict
from snapval.state import Reading, Status
from tests.judging import Staged, with_reading

STATE = (Kind.COLUMN, Kind.DETAIL)


@dataclass
class Sample:
    """`answers` are outputs by their file's name in a recording. To be judged, it needs the quiet `window` in whose
    second snapshot it is the device `name`.
    """

    label: str
    platform: str
    answers: dict = field(repr=False)
    window: Staged | None = field(default=None, repr=False)
    name: str = ""

    @classmethod
    def recorded(cls, platform, folder, window=None):
        answers = {path.name: path.read_bytes() for path in folder.glob("*.txt")}
        return cls(f"{folder.parent.name}/{folder.name}", platform, answers, window, folder.name)

    @cached_property
    def _first_reading(self):
        session = _Session(self.answers)
        outputs = Outputs(session, platform(self.platform), self._device)
        return {reader: read_table(reader, outputs) for reader in self._readers}, session.answered

    @property
    def commands(self):
        """Those that the platform asked for and the sample has."""
        return self._first_reading[1]

    @cached_property
    def _asked(self):
        """By reader, the files that it looks at. Each is read alone, since readers share what they have parsed."""
        sessions = {reader: _Session(self.answers) for reader in self._readers}
        for reader, session in sessions.items():
            read_table(reader, Outputs(session, platform(self.platform), self._device))
        return {reader: session.asked for reader, session in sessions.items()}

    def changed_tables(self, command, output):
        """The tables whose compared fields differ, or that fail, if the command answers so."""
        readers = [reader for reader, asked in self._asked.items() if command.file_name in asked]
        old, new = self._first_reading[0], self.tables_with(command, output, readers)
        return [each for reader, each in new.items() if _compared(each) != _compared(old[reader])]

    def tables_with(self, command, output, readers=None):
        outputs = Outputs(_Session(self.answers | {command.file_name: output}), platform(self.platform), self._device)
        return {reader: read_table(reader, outputs) for reader in readers or self._readers}

    def passes_with(self, tables):
        return self.window_with(tables).judge().verdict is Verdict.PASS

    def window_with(self, tables):
        after = self.window.after
        for each in tables:
            reading = Reading(each.status, each.reason, after.pool[each.table].pack(each.rows), each.without)
            after = after.updated({self.name: with_reading(after, self.name, each.table, reading)})
        return replace(self.window, after=after)

    @property
    def _device(self):
        devices = self.window.inventory.devices if self.window else ()
        return next((each for each in devices if each.name == self.name), None)

    @property
    def _readers(self):
        readers, device = platform(self.platform).readers, self._device
        return [each for each in readers if not (each.wanted and device) or each.wanted(device)]


class _Session:
    def __init__(self, answers):
        self._answers, self.answered, self.asked = answers, [], set()

    def run(self, commands):
        self.asked |= {command.file_name for command in commands}
        self.answered += [command for command in commands if self._answers.get(command.file_name, b"").strip()]
        answers = (self._answers.get(command.file_name) for command in commands)
        return [
            Output(b"", exit_status=NOT_FOUND, unrecorded=command.added) if each is None else Output(each)
            for command, each in zip(commands, answers, strict=True)
        ]


def _compared(read):
    return read.status, set(map(read.table.compared_values, read.rows))


def unaccounted(samples):
    """By command, the fields that are neither state, counters nor noise."""
    found = defaultdict(set)
    for sample in samples:
        for command in sample.commands:
            if command.fields is None:
                found[command.text].add("the command declares no fields")
            elif (document := _document(sample, command)) is not None:
                found[command.text] |= {".".join(path) for path, kind, _ in command.fields.leaves(document) if not kind}
    return {command: sorted(paths) for command, paths in found.items() if paths}


def edits_that_pass(samples, inert=None, seed=0, opposites=None):
    """Change each state field in turn, once in each shape of object that has it, and list those that pass.

    `inert` maps a field to a test of the object that holds it, for where a change in it rightly means nothing.
    `opposites` maps words such as "up" to what they are changed into, since a made-up word may read as the old one.
    """
    chance, tried, passing = random.Random(seed), set(), []
    for sample in samples:
        assert not sample.window or sample.passes_with([]), f"{sample.label} does not pass as it is"
        for command in sample.commands:
            if command.fields is None or (document := _document(sample, command)) is None:
                continue
            leaves = [(path, holder) for path, kind, holder in command.fields.leaves(document) if kind in STATE]
            values = defaultdict(list)
            for path, holder in leaves:
                values[path].append(holder[path[-1]])
            for path, holder in chance.sample(leaves, len(leaves)):
                name = ".".join(path)
                shape = command.text, name, frozenset(holder)
                if shape in tried or (inert or {}).get(name, lambda _: False)(holder):
                    continue
                old = holder[path[-1]]
                new = (opposites or {}).get(str(old)) or _another(old, values[path], chance)
                if (output := _rewritten(sample, command, document, holder, path[-1], new)) is None:
                    continue
                tried.add(shape)
                tables = sample.changed_tables(command, output)
                if not tables or (sample.window and _is_judged_a_pass(sample, tables, tried)):
                    passing.append(f"{sample.label}: {command.text}: {name} from {old!r} to {new!r}")
    assert tried, "no field was tried"
    return passing


def _is_judged_a_pass(sample, tables, tried):
    """Judging is the slow part, and edits that change the same columns are judged alike."""
    if any(each.status is not Status.COLLECTED for each in tables):
        return False
    columns = frozenset((each.table.name, name) for each in tables for name in _changed_columns(sample, each))
    if columns in tried:
        return False
    if not (passed := sample.passes_with(tables)):
        tried.add(columns)
    return passed


def _changed_columns(sample, read):
    old, new = set(sample.window.after.rows(sample.name, read.table)), set(read.rows)
    values = [[{getattr(row, name) for row in rows} for name in read.table.compared] for rows in (old - new, new - old)]
    return [name for name, was, now in zip(read.table.compared, *values, strict=True) if was != now]


def _document(sample, command):
    """None for a refusal, which has no fields."""
    output, terminal = sample.answers[command.file_name], platform(sample.platform).terminal
    return None if terminal and terminal.refusal(command, output) else command.fields.document(output)


def _another(value, seen, chance):
    if isinstance(value, bool):
        return not value
    if isinstance(value, list):
        return value[1:] if value else ["x"]
    if others := [each for each in seen if each != value and type(each) is type(value) and isinstance(each, str)]:
        return chance.choice(others)
    if isinstance(value, str):
        edited = re.sub(r"\d(?=\D*$)", lambda digit: str(int(digit[0]) % 8 + 1), value)
        return edited if edited != value else f"x{value}"
    return 2 * (value or 0) + 1


def _rewritten(sample, command, document, holder, key, value):
    """The output with that one value changed. None if no single edit of its text gives that."""
    old, output = holder[key], sample.answers[command.file_name]
    holder[key] = value
    try:
        if output.lstrip()[:1] in (b"{", b"["):
            edited = json.dumps(document, indent=1).encode()
            if _reads_as(command, edited, document):
                return edited
        was, now = (each.encode() if isinstance(each, str) else json.dumps(each).encode() for each in (old, value))
        for place in re.finditer(rb"(?<!\w)" + re.escape(was) + rb"(?!\w)", output) if was else ():
            if _reads_as(command, edited := output[: place.start()] + now + output[place.end() :], document):
                return edited
        return None
    finally:
        holder[key] = old


def _reads_as(command, output, document):
    try:
        return command.fields.document(output) == document
    except Exception:
        return False
