"""An FRR device that answers from a recording, with any answer swapped for another."""

import json
from dataclasses import dataclass, replace

from snapval.collect.device import read_table
from snapval.platforms.commands import NOT_FOUND, Output
from snapval.platforms.frr import PLATFORM
from snapval.platforms.platform import Outputs
from snapval.state import Status

READERS = {reader.table.name: reader for reader in PLATFORM.readers}


@dataclass(frozen=True)
class FrrDevice:
    answers: dict
    """Outputs by their file's name in a recording."""

    @classmethod
    def recorded(cls, folder):
        return cls({path.name: Output(path.read_bytes()) for path in folder.glob("*.txt")})

    def answering(self, command, answer):
        """The answer is an Output, bytes, or a value to print as JSON."""
        if not isinstance(answer, Output):
            answer = Output(answer if isinstance(answer, bytes) else json.dumps(answer).encode())
        return replace(self, answers=self.answers | {command.file_name: answer})

    def run(self, commands):
        return [self.answers.get(command.file_name, Output(b"", exit_status=NOT_FOUND)) for command in commands]

    def read(self, table):
        return read_table(READERS[table], Outputs(self, PLATFORM))

    def rows(self, table):
        read = self.read(table)
        assert read.status is Status.COLLECTED, read.reason
        return read.rows


def rows_in(table, answer):
    """From the table's main command alone."""
    return FrrDevice({}).answering(READERS[table].commands[0], answer).rows(table)
