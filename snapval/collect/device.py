"""Reading one device. A pure function of its arguments, so that any executor can run it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from snapval.collect.access import Access
from snapval.collect.recording import Recorder, Replay, record_unreachable
from snapval.errors import SnapvalError
from snapval.inventory import Device
from snapval.platforms.commands import Session, Unreachable
from snapval.platforms.platform import Outputs, Reader, Unreadable
from snapval.plugins import extended_platform
from snapval.state import Status, Table


@dataclass(frozen=True)
class Source:
    """Where output comes from, and where a copy of it goes."""

    replay: Path | None = None
    record: Path | None = None
    access: Access = field(default_factory=Access)
    plugins: tuple[str, ...] = ()
    """Folders of local plugins. A worker in another process must load them too."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers are to read the devices."""


@dataclass(frozen=True)
class TableRows:
    table: Table[Any]
    status: Status
    reason: str = ""
    rows: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class DeviceRows:
    tables: list[TableRows] = field(default_factory=list)
    unreachable: str | None = None
    refused_login: bool = False


def read_device(device: Device, source: Source, light: bool = False) -> DeviceRows:
    """Every table of the device, or with `light` only those that are cheap enough to poll."""
    declared = extended_platform(device.platform, source.plugins)
    readers = [reader for reader in declared.readers if not (light and reader.heavy)]
    readers = [reader for reader in readers if reader.wanted is None or reader.wanted(device)]
    try:
        with _session(device, source) as session:
            outputs = Outputs(session, declared, device)
            outputs.fetch(command for reader in readers if reader.prefetch for command in reader.commands)
            return DeviceRows([read_table(reader, outputs) for reader in readers])
    except Unreachable as failure:
        return DeviceRows(unreachable=str(failure), refused_login=failure.refused_login)


def read_table(reader: Reader[Any], outputs: Outputs) -> TableRows:
    """All of the table's rows or none: whatever goes wrong in a parser is that table's failure."""
    main = reader.commands[0].text
    try:
        return TableRows(reader.table, Status.COLLECTED, rows=list(reader.parse(outputs)))
    except (Unreachable, SnapvalError):
        raise
    except Unreadable as failure:
        return TableRows(reader.table, failure.status, str(failure))
    except msgspec.DecodeError as error:
        return TableRows(reader.table, Status.FAILED, f"the output of '{main}' is cut short or damaged ({error})")
    except Exception as error:
        return TableRows(reader.table, Status.FAILED, f"the output of '{main}' is not as expected ({error!r})")


@contextmanager
def _session(device: Device, source: Source) -> Iterator[Session]:
    with ExitStack() as stack:
        try:
            if source.replay:
                session: Session = Replay(source.replay, device.name)
            else:
                session = stack.enter_context(source.access.connect(device))
        except Unreachable as failure:
            if source.record and source.record != source.replay:
                record_unreachable(source.record, device.name, str(failure), refused_login=failure.refused_login)
            raise
        yield stack.enter_context(Recorder(session, source.record, device.name)) if source.record else session
