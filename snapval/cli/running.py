"""Running a command: progress, reports and the exit code."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

from snapval.cli.outputs import Outputs

if TYPE_CHECKING:
    from snapval.result import Result


@contextmanager
def watching() -> Iterator[Any]:
    """Show progress. What a plugin prints goes to standard error, since standard output may hold a report."""
    from snapval.cli.progress import TerminalWatcher
    from snapval.plugins import printing_aside

    with printing_aside(), TerminalWatcher() as watcher:
        yield watcher


def collect(command: Callable[..., "Result"], given: dict[str, Any]) -> "Result":
    with watching() as watcher:
        return command(**given, watcher=watcher)


def exit_with_verdict(outputs: Outputs, result: "Result", *, html_by_default: bool = False) -> NoReturn:
    outputs.write(result, html_by_default=html_by_default)
    sys.exit(result.verdict.exit_code)
