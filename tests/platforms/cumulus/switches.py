"""Switches that answer from a dictionary, and the corpus's facts, for the platforms built on FRR."""

import csv
import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from snapval.collect.collector import Collector, Watcher
from snapval.collect.device import read_table
from snapval.collect.recording.replay import Replay
from snapval.inventory import Device, Inventory
from snapval.platforms import platform
from snapval.platforms.commands import NOT_FOUND, Output
from snapval.platforms.platform import Outputs
from snapval.state import Pool, Status
from snapval.workflow.parse import parse
from tests.accounting.samples import Sample
from tests.judging import Staged
from tests.platforms.test_frr_corpus import CORPUS


def as_output(answer):
    """The answer is an Output, text, or a value to print as JSON."""
    if isinstance(answer, Output):
        return answer
    return Output((answer if isinstance(answer, str) else json.dumps(answer)).encode())


@dataclass(frozen=True)
class Switch:
    platform: str
    answers: dict
    """By their file's name in a recording, without `.txt`. None is a command that the switch lacks."""
    asked: list = field(default_factory=list)

    def but(self, **answers):
        return replace(self, answers=self.answers | answers, asked=[])

    def run(self, commands):
        self.asked.extend(command.text for command in commands)
        answers = (self.answers.get(command.file_name.removesuffix(".txt")) for command in commands)
        return [Output(b"", exit_status=NOT_FOUND) if answer is None else as_output(answer) for answer in answers]

    def read(self, table):
        declared = platform(self.platform)
        (reader,) = [reader for reader in declared.readers if reader.table.name == table]
        return read_table(reader, Outputs(self, declared, Device(name="leaf1", host="leaf1", platform=self.platform)))

    def rows(self, table):
        read = self.read(table)
        assert read.status is Status.COLLECTED, read.reason
        return read.rows

    def record_into(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        outputs = {f"{name}.txt": as_output(answer) for name, answer in self.answers.items() if answer is not None}
        for name, output in outputs.items():
            (folder / name).write_bytes(output.stdout)
        outcomes = {name: {"exit_status": each.exit_status, "stderr": each.stderr} for name, each in outputs.items()}
        (folder / "manifest.json").write_text(json.dumps({"commands": outcomes}))

    def becoming(self, other):
        """A window in which this is the only device."""
        pool, devices = Pool(), (Device(name="leaf1", host="leaf1", platform=self.platform),)

        def snapshot(switch):
            with TemporaryDirectory() as folder:
                switch.record_into(Path(folder, "leaf1"))
                return Collector(Replay(Path(folder)), pool, Watcher()).snapshot(devices)

        return Staged(snapshot(self), snapshot(other), Inventory(devices=devices))

    def edited(self, name, old, new):
        """With the first `old` in one answer replaced."""
        text = as_output(self.answers[name]).stdout.decode()
        assert old in text
        return self.but(**{name: text.replace(old, new, 1)})

    def worst_after(self, name, old, new):
        """The severity of the worst finding that the edit gives."""
        result = self.becoming(self.edited(name, old, new)).judge()
        found = {each.severity for each in result.findings if each.class_ == "unintended"}
        return next((severity for severity in ("outage", "degraded", "notice") if severity in found), result.verdict)

    def sample(self, label, *, judged=False):
        answers = {f"{name}.txt": as_output(each).stdout for name, each in self.answers.items() if each is not None}
        return OwnCommands(label, self.platform, answers, self.becoming(self) if judged else None, "leaf1")


class OwnCommands(Sample):
    """The commands that the frr platform has too are left to its own tests."""

    @property
    def commands(self):
        shared = {command for reader in platform("frr").readers for command in reader.commands}
        return [command for command in super().commands if command not in shared]


def from_corpus(name, pattern):
    """Samples of one output each, which stands in a recording as `name`."""
    paths = sorted(CORPUS.glob(pattern))
    assert paths, pattern
    return [Switch(pattern.partition("/")[0], {name: path.read_text()}).sample(path.parent.name) for path in paths]


def parsed(name, table, pattern):
    """What `snapval parse` makes of each of a platform's samples, by its path in the corpus."""
    paths = sorted((CORPUS / name).glob(pattern))
    assert paths
    return {path.relative_to(CORPUS).as_posix(): parse(name, table, path).rows for path in paths}


def assert_facts(read, fact, measure):
    with (CORPUS / "FACTS.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        expected = {row["file"]: row["value"] for row in rows if row["file"] in read and row["fact"] == fact}
    assert expected
    assert {name: str(measure(read[name])) for name in expected} == expected
