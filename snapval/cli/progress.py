"""Progress on standard error: a bar on a terminal, and in a log only what has changed."""

import sys
from collections.abc import Sequence
from types import TracebackType
from typing import Self

import click
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from snapval.collect.collector import Watcher
from snapval.reports.text import plain
from snapval.words import duration, listing

HEARTBEAT = 60
"""Seconds after which the waiting message is logged again, because CI systems kill a silent job."""


class TerminalWatcher(Watcher):
    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=10, table_column=Column(no_wrap=True)),
            # The one column that may wrap, so that a long title does not crowd out the time.
            TextColumn("{task.fields[detail]}", markup=False, table_column=Column(overflow="fold")),
            console=Console(stderr=True),
            transient=True,
            disable=not self._on_terminal,
        )
        self._task = self._bar.add_task("", detail="", visible=False)
        self._logged, self._logged_at = "", 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self._hide()

    def progress(self, activity: str, done: int, total: int) -> None:
        if activity:
            self._show(activity, done, total, f"{done} of {total} devices")

    def waiting(self, elapsed: float, limit: float, outstanding: Sequence[str]) -> None:
        more = f" (and {len(outstanding) - 1} more)" if outstanding[1:] else ""
        what = plain(outstanding[0]) + more if outstanding else "nothing is outstanding; seeing that it stays so"
        self._show(f"Waiting {duration(elapsed)} of {duration(limit)}", elapsed, limit, what)
        if not self._on_terminal and (what != self._logged or elapsed - self._logged_at >= HEARTBEAT):
            self.note(f"Waiting ({duration(elapsed)} of {duration(limit)}): {what}")
            self._logged, self._logged_at = what, elapsed

    def note(self, message: str) -> None:
        self._hide()
        click.echo(plain(message), err=True)

    def ask_password(self, devices: Sequence[str]) -> str | None:
        return self.ask_secret("password", devices)

    def ask_secret(self, kind: str, devices: Sequence[str]) -> str | None:
        if not (sys.stdin.isatty() and self._on_terminal):
            return None
        self._hide()
        prompt = f"{kind.capitalize()} for {listing(devices)} (Enter to skip)"
        return str(click.prompt(prompt, hide_input=True, default="", show_default=False, err=True)) or None

    def _show(self, description: str, done: float, total: float, detail: str) -> None:
        self._bar.update(self._task, description=description, completed=done, total=total, detail=detail, visible=True)
        self._bar.start()

    def _hide(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
