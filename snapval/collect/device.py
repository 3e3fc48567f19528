"""Reading one device. A pure function of its arguments, so that any executor can run it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from snapval.collect.compact import CompactRows, compact
from snapval.collect.limits import LONGEST_REASON
from snapval.collect.recording.recorder import Recorder, record_unreachable
from snapval.collect.reuse import digest_of
from snapval.collect.source import Source
from snapval.device import Device
from snapval.errors import PLUGIN_FAILURES, SnapvalError
from snapval.platforms import BrokenPlatform
from snapval.platforms.border import BORDER_TABLES
from snapval.platforms.commands import Command, Output, Session, Unreachable
from snapval.platforms.platform import Outputs, Platform, Reader, Unreadable
from snapval.plugins import extended_platform
from snapval.state.alike import Alike
from snapval.state.snapshot import Status
from snapval.state.table import Table


@dataclass(frozen=True)
class Job:
    """What to read, and from where. It can be sent to another process."""

    source: Source
    record: Path | None = None
    plugins: tuple[str, ...] = ()
    """Folders of local plugins."""
    light: bool = False
    """Read only the tables that are cheap enough to poll."""
    instead: Mapping[str, Sequence[Reader[Any]]] | None = None
    """By device, what to read in place of its platform's tables. It is added to the device's recording."""


@dataclass(frozen=True)
class TableRows:
    table: Table[Any]
    status: Status
    reason: str = ""
    parsed: list[Any] | Alike[Any] = field(default_factory=list)
    compact_rows: CompactRows | None = None
    """Replaces `parsed` on the way from a worker to the pool."""
    without: tuple[str, ...] | None = None
    unstored: tuple[str, ...] = ()

    @property
    def rows(self) -> list[Any]:
        return self.parsed if isinstance(self.parsed, list) else list(self.parsed)

    def compacted(self) -> "TableRows":
        if self.compact_rows:
            return self
        try:
            return replace(self, parsed=[], compact_rows=compact(self.table, self.parsed))
        except PLUGIN_FAILURES as error:
            return self.unstorable(error)

    def unstorable(self, error: BaseException) -> "TableRows":
        if isinstance(error, MemoryError | RecursionError):
            return TableRows(self.table, Status.FAILED, f"the output {describe(error)}")
        reason = f"its parser gave a row that is not as declared ({str(error)[:LONGEST_REASON]})"
        return TableRows(self.table, Status.FAILED, reason)


@dataclass(frozen=True)
class DeviceRows:
    tables: list[TableRows] = field(default_factory=list)
    unreachable: str | None = None
    refused_login: bool = False
    counters: str | None = None
    received: int = 0
    """Bytes of output."""

    def compacted(self) -> "DeviceRows":
        return replace(self, tables=[each.compacted() for each in self.tables])


Fetched = Sequence[Output]
"""The answers to a device's first batch of commands, in order."""


def read_device(
    device: Device, job: Job, parse_elsewhere: Callable[[Device, Fetched], Iterable[TableRows]] | None = None
) -> DeviceRows:
    """`parse_elsewhere` is given the first batch of output, and returns the tables that it could parse from it."""
    try:
        declared, readers = _readers(device, job)
        with _session(device, job) as session:
            outputs = Outputs(session, declared, device)
            device, counters = _after_counters(device, declared, readers, outputs)
            readers = [each for each in readers if each.table.name not in device.left_out]
            outputs.fetch(batch := _first_batch(readers))
            parsed = parse_elsewhere(device, list(map(outputs.raw, batch))) if parse_elsewhere else ()
            done = {each.table: each for each in parsed}
            tables = [done.get(reader.table) or read_table(reader, outputs) for reader in readers]
            return DeviceRows(tables, counters=counters, received=outputs.received)
    except Unreachable as failure:
        return DeviceRows(unreachable=str(failure), refused_login=failure.refused_login)
    except BrokenPlatform as error:
        return DeviceRows(unreachable=str(error))
    except (SnapvalError, CancelledError):
        raise
    except Exception as error:  # Whatever one device sends, the others must still be read.
        return DeviceRows(unreachable=f"its output {describe(error)}")


def parse_fetched(device: Device, job: Job, fetched: Fetched) -> list[TableRows]:
    """Compact rows, without a session. A table whose parser asks for any other command is left out."""
    declared, readers = _readers(device, job)
    outputs = Outputs(_Answers(dict(zip(_first_batch(readers), fetched, strict=True))), declared, device)
    tables = []
    for reader in readers:
        with suppress(_NotFetched):
            tables.append(read_table(reader, outputs).compacted())
    return tables


def expected_size(device: Device, job: Job) -> int:
    with suppress(BrokenPlatform):  # `read_device` reports it.
        readers = _readers(device, job)[1]
        return job.source.size(device, {command for reader in readers for command in reader.commands})
    return 0


def read_table(reader: Reader[Any], outputs: Outputs) -> TableRows:
    """All of the table's rows or none: an error in a parser fails only that table."""
    main = reader.commands[0].text
    try:
        rows, without = outputs.watching(lambda watched: _whole(reader.parse(watched)))
        if vet := reader.table.vet:
            for row in rows:
                vet(row)
        unstored = tuple(
            name for each in reader.commands if each.fills and outputs.raw(each).unrecorded for name in each.fills
        )
        return TableRows(reader.table, Status.COLLECTED, parsed=rows, without=tuple(sorted(without)), unstored=unstored)
    except (Unreachable, SnapvalError):
        raise
    except Unreadable as failure:
        return TableRows(reader.table, failure.status, str(failure)[:LONGEST_REASON])
    except PLUGIN_FAILURES as error:
        return TableRows(reader.table, Status.FAILED, f"the output of '{main}' {describe(error)}")


def _whole(rows: Iterable[Any]) -> list[Any] | Alike[Any]:
    return rows if isinstance(rows, Alike) else list(rows)


def describe(error: BaseException) -> str:
    """Completes a sentence that begins with "the output". An error may quote all of the output, so it is shortened."""
    if isinstance(error, MemoryError):
        return "is too large for the memory available to snapval"
    if isinstance(error, RecursionError):
        return "is nested too deeply"
    if isinstance(error, msgspec.DecodeError):
        return f"is cut short or damaged ({str(error)[:LONGEST_REASON]})"
    return f"is not as expected ({repr(error)[:LONGEST_REASON]})"


class _NotFetched(BaseException):
    """Not an Exception, so that a parser cannot catch it and continue without the answer."""


class _Answers:
    def __init__(self, fetched: Mapping[Command, Output]) -> None:
        self._fetched = fetched

    def run(self, commands: Sequence[Command]) -> list[Output]:
        if any(command not in self._fetched for command in commands):
            raise _NotFetched
        return [self._fetched[command] for command in commands]


def _readers(device: Device, job: Job) -> tuple[Platform, list[Reader[Any]]]:
    declared = extended_platform(device.platform, job.plugins)
    if job.instead is not None:
        return declared, list(job.instead[device.name])
    readers = (each for each in declared.readers if not (job.light and each.heavy))
    if device.border:
        readers = (each for each in readers if each.table in BORDER_TABLES)
    try:
        return declared, [each for each in readers if each.is_wanted(device)]
    except PLUGIN_FAILURES as error:
        raise BrokenPlatform(f"a plugin's reader could not say whether it is wanted: {error!r}") from error


def _after_counters(
    device: Device, declared: Platform, readers: Sequence[Reader[Any]], outputs: Outputs
) -> tuple[Device, str | None]:
    """The device without the tables that its counters show to be unchanged, and the counters' digest."""
    if device.last_counters is None or not (counters := declared.counters):
        return device, None
    outputs.fetch([*counters.commands, *_first_batch(each for each in readers if each.table not in counters.tables)])
    if (digest := digest_of(counters, outputs)) != device.last_counters:
        return device, digest
    left_out = (*device.left_out, *(table.name for table in counters.tables))
    return msgspec.structs.replace(device, left_out=left_out), digest


def _first_batch(readers: Iterable[Reader[Any]]) -> list[Command]:
    return list(dict.fromkeys(command for reader in readers if reader.prefetch for command in reader.commands))


@contextmanager
def _session(device: Device, job: Job) -> Iterator[Session]:
    try:
        with job.source.connect(device) as session, ExitStack() as stack:
            if job.record:
                resume = bool(device.border) or job.instead is not None
                yield stack.enter_context(Recorder(session, job.record, device.name, resume=resume))
            else:
                yield session
    except Unreachable as failure:
        if job.record:
            record_unreachable(job.record, device.name, str(failure), refused_login=failure.refused_login)
        raise
