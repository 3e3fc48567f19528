"""The interface between the collector and wherever output comes from."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from snapval.collect import limits
from snapval.collect.faults import NoAccess, Secret
from snapval.collect.lockout import Lockout
from snapval.device import Device
from snapval.platforms.commands import Command, Output, Session
from snapval.state.snapshot import Stamp


class Source(ABC):
    """Answers commands for devices. A new kind of source implements `open`.

    Masking, the limit on output, recording, statuses and asking for secrets then work as for every other source.
    Any number of threads may connect at once.
    """

    folder: Path | None = None
    """Where the output is read from, if it was saved earlier. None for a live source."""

    def __init__(self) -> None:
        self.secrets = {secret: text for secret in Secret if (text := os.environ.get(secret.variable))}
        self.lockout = Lockout()
        self.failures: dict[str, NoAccess] = {}
        """The last failure of each device, even if some of its tables could be read."""
        self.notes: list[str] = []
        """Messages that the user has not seen yet."""
        self.on_connect: Callable[[Device], None] = lambda device: None

    def __reduce__(self) -> tuple[type[Self], tuple[Path, ...]]:
        """Secrets are never sent to another process. It reads its own from its environment."""
        return type(self), (self.folder.absolute(),) if self.folder else ()

    @abstractmethod
    def open(self, device: Device) -> AbstractContextManager[Session]:
        """A session that lasts at most `device.timeout` seconds. It reports every failure as Unreachable."""

    @contextmanager
    def connect(self, device: Device) -> Iterator[Session]:
        self.failures.pop(device.name, None)
        try:
            with self.open(device) as session:
                self.on_connect(device)
                yield _Masked(session)
        except NoAccess as failure:
            self.failures[device.name] = failure.detached()
            raise

    def stamp(self, device: Device) -> Stamp:
        """When the output that was just read was produced."""
        return Stamp(time.time())

    def size(self, device: Device, commands: Iterable[Command]) -> int:
        """Bytes that these commands will return, or 0 if that is not known in advance."""
        return 0

    def close(self) -> None:  # noqa: B027
        """Close what the devices share. A later `connect` opens it again."""


class _Masked:
    """Removes secrets from the output before anything records or parses it, and limits its total size."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._received = 0

    def run(self, commands: Sequence[Command]) -> list[Output]:
        outputs = self._session.run(commands)
        self._received += sum(len(output.stdout) for output in outputs)
        limits.check_size(self._received)
        return [command.masked(output) for command, output in zip(commands, outputs, strict=True)]
