"""Writing a result where the user asked for it."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snapval.errors import InputError, SnapvalError

if TYPE_CHECKING:
    from snapval.result import Result

STANDARD_OUTPUT = "-"


class Outputs:
    def __init__(self, options: dict[str, Any]) -> None:
        """Takes its own options out of a command's, and refuses bad ones before any device is contacted."""
        from snapval.reports import FORMATS, check_template

        self._targets: dict[str, str] = {name: target for name in FORMATS if (target := options.pop(name))}
        self._template = Path(template) if (template := options.pop("template")) else None
        if len(set(self._targets.values())) < len(self._targets):
            raise InputError("two formats cannot be written to the same place")
        for name, target in self._targets.items():
            if target != STANDARD_OUTPUT:
                _refuse_if_unwritable(name, Path(target), options.get("db"))
        if self._template:
            check_template(self._template)

    def write(self, result: Result, *, html_by_default: bool = False) -> None:
        from snapval.reports import render
        from snapval.reports.terminal import print_result

        targets = self._targets or ({"html": f"{result.change}.html"} if html_by_default else {})
        print_result(result, sys.stderr if self._takes_standard_output else sys.stdout)
        for name, target in targets.items():
            document = render(result, name, template=self._template).encode(errors="replace")
            if target == STANDARD_OUTPUT:
                click.echo(document, nl=False)
                continue
            try:
                _write_whole(Path(target), document)
            except OSError as error:
                raise SnapvalError(f"cannot write {target}: {error.strerror}") from None
            self.say(f"{'Report' if name == 'html' else 'Wrote'}: {Path(target).absolute()}")

    def say(self, line: str) -> None:
        click.echo(line, err=self._takes_standard_output)

    @property
    def _takes_standard_output(self) -> bool:
        return STANDARD_OUTPUT in self._targets.values()


def _refuse_if_unwritable(name: str, path: Path, db: str | None) -> None:
    from snapval.workflow.common import database_path

    if path.is_dir():
        raise InputError(f"--{name} {path}: that is a folder")
    if not path.parent.is_dir():
        raise InputError(f"--{name} {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"--{name} {path}: permission denied")
    if path.resolve() == database_path(db).resolve():
        raise InputError(f"--{name} {path}: that is the database")


def _write_whole(path: Path, content: bytes) -> None:
    """A reader never sees half a report. A device or a pipe cannot be swapped in, and is simply written."""
    with click.open_file(path, "wb", atomic=path.is_file() or not path.exists()) as file:
        file.write(content)
