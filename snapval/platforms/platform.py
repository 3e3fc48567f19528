"""What a platform declares, and how its parsers get at command output."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast

from snapval import state
from snapval.platforms.commands import NOT_FOUND, Command, Output, Session
from snapval.state.snapshot import CUT_OFF, FAILED_MARK, NOT_RECORDED, UNRECORDED_MARK, Snapshot, Status
from snapval.state.table import Row, Table

if TYPE_CHECKING:
    from snapval.device import Device
    from snapval.platforms.ping import Pinger

T = TypeVar("T")

_REFUSAL_LINES = 4
_AS_LARGE_AS_ROUTES = {
    state.EVPN_ROUTES,
    state.REMOTE_MACS,
    state.ROUTES,
    state.ROUTES6,
    state.KERNEL_ROUTES,
    state.KERNEL_ROUTES6,
    state.KERNEL_POLICY_ROUTES,
    state.KERNEL_NEIGHBORS,
    state.KERNEL_NEXT_HOPS,
    state.KERNEL_FDB,
}


class Unreadable(Exception):
    """A table cannot be trusted: its command failed, or the output is not whole."""

    status = Status.FAILED

    def anew(self) -> Unreadable:
        """Without the traceback, which `copy` would keep once Dask is imported."""
        return type(self)(*self.args)


class Unsupported(Unreadable):
    """The device does not have the command."""

    status = Status.UNSUPPORTED


class Stopped(Unreadable):
    """The daemon that would answer is not running."""

    status = Status.STOPPED


@dataclass(frozen=True)
class Reader(Generic[Row]):
    """How one table is read. Its `commands` are fetched in one batch with the others; the first is the main one."""

    table: Table[Row]
    commands: tuple[Command, ...]
    parse: Callable[[Outputs], Iterable[Row]]
    required: bool = False
    """Without it the device is unverified, even if it never had it."""
    heavy: bool = False
    """Too large to poll while waiting for convergence."""
    prefetch: bool = True
    """False if its commands need arguments that only another's output gives. The parser then runs them itself."""
    wanted: Callable[[Device], bool] | None = None
    """For a table that only some inventory entries ask for."""

    def is_wanted(self, device: Device) -> bool:
        if self.table.name in device.left_out:
            return False
        if not device.read_routes and self.table in _AS_LARGE_AS_ROUTES:
            return False
        return self.wanted is None or self.wanted(device)


@dataclass(frozen=True)
class Counters:
    """What a device counts whenever some of its tables change. If that stays the same, they are not read again."""

    tables: tuple[Table[Any], ...]
    commands: tuple[Command, ...]
    read: Callable[[Outputs], Any]
    """Values that can be written as JSON, and that never come back after a change. None if they prove nothing now."""


@dataclass(frozen=True)
class Terminal:
    """A vendor's command line. It has no exit status, so patterns tell its refusals from its answers.

    Each is a regular expression for the start of a line among the answer's first few.
    """

    driver: str
    """Netmiko's `device_type`."""
    denied: str
    """The user may not run the command."""
    rejected: str
    """The device does not know the command."""
    switched_off: str
    """The feature that would answer is not running."""
    enable: bool = False
    """Privileged commands need enable mode."""

    def refusal(self, command: Command, answer: bytes) -> Unreadable | None:
        opening = "\n".join(answer[:2000].decode(errors="replace").strip().splitlines()[:_REFUSAL_LINES])
        for pattern, kind in ((self.denied, Unreadable), (self.switched_off, Stopped), (self.rejected, Unsupported)):
            if said := re.search(rf"^\s*(?:{pattern}).*", opening, re.MULTILINE):
                return kind(f"the device answered '{command.text}' with: {' '.join(said[0].split())[:200]}")
        return None


@dataclass(frozen=True)
class Platform:
    readers: tuple[Reader[Any], ...]
    aliases: tuple[str, ...] = ()
    stopped: tuple[str, ...] = ()
    """Words of an error message that mean a daemon is not running."""
    unsupported: tuple[str, ...] = ()
    """Words of an error message that mean the device does not have the command."""
    inspect: Mapping[str, str] = field(default_factory=dict)
    """By kind of subject, the command with which an engineer looks closer. It may use {name} and {vrf}."""
    delegate: Callable[[Sequence[Device], Snapshot, Collection[str]], Sequence[Device]] | None = None
    """Given its devices, what was read of them and which it chose before: those to read again, with other settings."""
    terminal: Terminal | None = None
    """None for a device whose login gives a Linux shell."""
    mask_stored: Callable[[tuple[str, ...]], tuple[str, ...]] | None = None
    """Masks a stored line of configuration, given after those that enclose it, in which an older mask left a secret."""
    pinger: Pinger | None = None
    """How probes are sent from a `terminal`. A Linux shell needs none."""
    api: Literal["kubernetes", "ufm"] | None = None
    """The kind of API that answers its commands in place of SSH. A command that starts with `/` is a path to GET."""
    secondary: Collection[Table[Any]] = ()
    """Tables that are listed as not checked if the device always refuses them, or answers in an unknown form."""
    counters: Counters | None = None


class Outputs:
    """One device's answers. Each command runs once, and its output is handed out only if it succeeded.

    An error that a variable holds is raised anew. Otherwise its traceback and the variable hold each other, and
    with them all of the device's output, until the garbage collector next runs.
    """

    def __init__(self, session: Session, platform: Platform, device: Device | None = None) -> None:
        self.device = device
        """None if the output was saved from a single command."""
        self._parsed: dict[object, tuple[object, set[str]]] = {}
        self._without: set[str] = set()
        self._session = session
        self._platform = platform
        self._outputs: dict[Command, Output] = {}

    @property
    def received(self) -> int:
        """Bytes."""
        return sum(len(output.stdout) for output in self._outputs.values())

    def fetch(self, commands: Iterable[Command]) -> None:
        """Run together whichever of these have not run yet."""
        wanted: Sequence[Command] = [command for command in dict.fromkeys(commands) if command not in self._outputs]
        if wanted:
            self._outputs.update(zip(wanted, self._session.run(wanted), strict=True))

    def once(self, parse: Callable[[Outputs], T]) -> T:
        """What a parser returns, for several tables to share."""
        if parse not in self._parsed:
            self._parsed[parse] = self.watching(parse)
        value, without = self._parsed[parse]
        self._without |= without
        return cast(T, value)

    def watching(self, parse: Callable[[Outputs], T]) -> tuple[T, set[str]]:
        """What a parser returns, and the helper commands that it did without."""
        outer, self._without = self._without, set()
        try:
            return parse(self), self._without
        finally:
            self._without = outer

    def do_without(self, command: Command, *, failed: bool = False) -> None:
        """Say that the table lacks what this command would have added, so that the report can say so too."""
        self._without.add(self._named(command) + (FAILED_MARK if failed else ""))

    def make_up_for(self, command: Command) -> None:
        """Take that back, since another command has told the same."""
        self._without.discard(self._named(command))

    def _named(self, command: Command) -> str:
        unrecorded = command in self._outputs and self._outputs[command].unrecorded
        return (command.recorded_as or command.text) + (UNRECORDED_MARK if unrecorded else "")

    def raw(self, command: Command) -> Output:
        """The answer whatever its exit status, for tools whose exit status means something else."""
        self.fetch([command])
        if self._outputs[command].exit_status < 0:  # Should the parser carry on, its table is still not whole.
            self.do_without(command)
        return self._outputs[command]

    def stdout(self, command: Command) -> bytes:
        output = self.raw(command)
        if output.exit_status != 0:
            raise self._failure(command, output)
        if self._platform.terminal and (refusal := self._platform.terminal.refusal(command, output.stdout)):
            raise refusal.anew()
        return output.stdout

    def text(self, command: Command) -> str:
        return self.stdout(command).decode(errors="replace")

    def first_known(self, commands: Iterable[Command]) -> Command:
        """The first of these alternatives that the device has. The later ones are not sent."""
        refusals = []
        for command in commands:
            try:
                self.stdout(command)
                return command
            except Unsupported as refusal:
                refusals.append(refusal.anew())
        raise refusals[0].anew()

    def of_each_part(self, parts: Iterable[tuple[Command, Callable[[Outputs], Iterable[T]]]]) -> list[T]:
        """The rows of a table that has several sources, each given with its main command.

        It does without those that the device lacks, unless it lacks them all.
        """
        rows: list[T] = []
        answered, refusals = False, []
        for command, parse in parts:
            try:
                rows += list(parse(self))
                answered = True
            except (Unsupported, Stopped) as refusal:
                self.do_without(command)
                refusals.append(refusal.anew())
        if refusals and not answered:
            raise refusals[0].anew()
        return rows

    def optional(self, command: Command) -> bytes | None:
        """None if the device lacks the command or its daemon is stopped. Any other failure still fails the table."""
        try:
            return self.stdout(command)
        except (Unsupported, Stopped):
            self.do_without(command)
            return None

    def _failure(self, command: Command, output: Output) -> Unreadable:
        if output.unrecorded:
            return Unsupported(NOT_RECORDED)
        if output.exit_status < 0:
            return Unreadable(f"'{command.text}' {CUT_OFF}")
        message = " ".join((output.stderr or output.stdout[-200:].decode(errors="replace")).split())[:200]
        if output.exit_status == NOT_FOUND or any(words in message for words in self._platform.unsupported):
            return Unsupported(f"the device does not have '{command.text}'")
        # A daemon that the user may not talk to is reported in much the same words as one that is not there.
        denied = any(words in message.lower() for words in ("permission denied", "not permitted", "sudo:"))
        if not denied and any(words in message for words in self._platform.stopped):
            return Stopped(message)
        ended = "failed" if command.text.startswith("/") and self._platform.api else f"exited {output.exit_status}"
        return Unreadable(f"'{command.text}' {ended}: {message or 'no message'}")
