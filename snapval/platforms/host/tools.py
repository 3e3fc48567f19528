"""Asking the vendors' tools about each adapter. A server may lack any of them, and most need root."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TypeVar

from snapval.platforms.commands import NOT_FOUND, Command
from snapval.platforms.fields import EVERY_LINE
from snapval.platforms.host import adapters
from snapval.platforms.platform import Outputs, Unreadable, Unsupported
from snapval.state import Adapter

Row = TypeVar("Row")

# sudo refuses a program that is not there in the same words as one that is forbidden, so this is asked first.
INSTALLED = Command(
    "for t in mlxlink mstlink mlxconfig mstconfig mlnx_qos lspci nvidia-smi; do command -v $t; done; true",
    recorded_as="command -v",
    fields=EVERY_LINE,
    added=True,
)
UNNAMED = ""
"""The adapter of a saved output that does not name it."""

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_NEEDS_ROOT = re.compile(r"sudo|permission|not permitted|privilege|\broot\b|access denied", re.IGNORECASE)
_NOT_FOR_THIS_ADAPTER = re.compile(r"unsupported|not support|n't support", re.IGNORECASE)


@dataclass(frozen=True)
class Tool:
    command: Command
    """`{}` in its text stands for the adapter."""
    programs: tuple[str, ...]
    """The program in the command, and then any other name that it is packaged under."""
    argument: Callable[[Adapter], str | None] | None = None
    """What the tool calls an adapter, or None for one that it does not know. Without it, the tool runs once."""

    def commands(self, outputs: Outputs) -> dict[str, Command]:
        """By adapter. Empty if there is none to ask about."""
        arguments = {each.name: self.argument(each) if self.argument else each.pci for each in _adapters(outputs)}
        if not any(arguments.values()):
            return {}
        installed = {PurePosixPath(line).name for line in outputs.text(INSTALLED).split()}
        if (program := next((each for each in self.programs if each in installed), None)) is None:
            raise Unsupported(f"{self.programs[0]} is not installed")
        if self.argument is None:
            return {UNNAMED: self.command}
        text = self.command.text.replace(self.programs[0], program, 1)
        return {
            name: replace(self.command, text=text.format(shlex.quote(argument)))
            for name, argument in arguments.items()
            if argument
        }

    def answers(self, outputs: Outputs) -> dict[str, str]:
        """By adapter. One that the tool fails on is left out, and the report says so."""
        if outputs.device is None:
            return {UNNAMED: plain(outputs.stdout(self.command))}
        commands = self.commands(outputs)
        outputs.fetch(commands.values())
        found, errors = {}, list[Unreadable]()
        down = {each.name for each in _adapters(outputs) if not each.works}
        for name, command in commands.items():
            output = outputs.raw(command)
            if output.exit_status == 0 or output.exit_status < 0:  # Output that was cut off fails the table.
                found[name] = plain(outputs.stdout(command))
            else:
                errors.append(self._error(output.exit_status, output.stderr or plain(output.stdout)[-200:]))
                # An adapter that is down carries nothing, and has a finding of its own.
                if name in down:
                    errors[-1] = Unsupported(str(errors[-1]))
                outputs.do_without(command, failed=not isinstance(errors[-1], Unsupported))
        if errors and not found:
            raise min(errors, key=lambda each: isinstance(each, Unsupported))
        return found

    def rows(self, parse: Callable[[str, str], Row]) -> Callable[[Outputs], Iterator[Row]]:
        """A reader's parser, from one that is given an adapter's name and the tool's answer."""
        return lambda outputs: (parse(name, text) for name, text in self.answers(outputs).items())

    def _error(self, status: int, said: str) -> Unreadable:
        """A tool that cannot be used here is not checked. One that should have answered leaves a gap."""
        tool = self.programs[0]
        if status == NOT_FOUND:
            return Unsupported(f"{tool} is not installed")
        message = " ".join(said.split())[:160] or f"exit status {status}"
        if _NEEDS_ROOT.search(said):
            return Unsupported(f"{tool} was refused, as it needs root ('sudo: true' and a sudoers rule): {message}")
        return (Unsupported if _NOT_FOR_THIS_ADAPTER.search(said) else Unreadable)(f"{tool} failed: {message}")


def fetch_together(outputs: Outputs, tools: Sequence[Tool]) -> None:
    """In one round trip. Each table reports its own tool's failure."""
    commands: list[Command] = []
    for tool in tools if outputs.device else ():
        try:
            commands += tool.commands(outputs).values()
        except Unreadable:
            continue
    outputs.fetch(commands)


def nvidia_pci(adapter: Adapter) -> str | None:
    """NVIDIA's tools know only its own cards, and take each port of one as a PCI function."""
    return adapter.pci if (adapter.driver or "").startswith("mlx5") and adapter.port == 1 else None


def plain(output: bytes) -> str:
    return _COLOURS.sub("", output.replace(b"\r", b"").decode(errors="replace"))


def not_from(program: str, lacking: str) -> Unreadable:
    return Unreadable(f"this is not the whole output of {program}: it has no {lacking}")


def _adapters(outputs: Outputs) -> list[Adapter]:
    return outputs.once(adapters.listed)
