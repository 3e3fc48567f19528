"""Turning any error into a one-line message, and an exit code that differs from those of the verdicts."""

import errno
import os
import sys
from typing import Any

import click

from snapval.errors import InputError, SnapvalError

_DEBUG = "snapval.debug"


def _remember_debug(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta[_DEBUG] = context.meta.get(_DEBUG) or value


def _debug_option() -> click.Option:
    return click.Option(
        ["--debug"], is_flag=True, expose_value=False, callback=_remember_debug, help="Show a traceback with an error."
    )


class _NotEmpty(click.ParamType[str]):
    """Text that is not empty. An unset variable in `--from "$DIR"` must not turn a replay into logging in."""

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if param and not str(value).strip():
            raise InputError(f"{param.opts[-1] if isinstance(param, click.Option) else param.opts[0].upper()} is empty")
        return str(value)


class Commands(click.Group):
    """Gives every command `--debug`, which also works before its name, and refuses empty values for all of them."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(_debug_option())

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        for param in cmd.params:
            if param.type is click.STRING and param.name != "title":
                param.type = _NotEmpty()
        cmd.params.append(_debug_option())
        super().add_command(cmd, name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            from snapval.reports.text import plain

            if ctx.meta.get(_DEBUG):
                import traceback

                traceback.print_exc()
            click.echo(f"snapval: {plain(_message(error))}", err=True)
            _drop_unwritable_output()
            ctx.exit(error.exit_code if isinstance(error, SnapvalError) else SnapvalError.exit_code)


def _message(error: Exception) -> str:
    if isinstance(error, SnapvalError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"cannot write: {error.strerror}"
    return f"{error!r}; this is a fault in snapval, and --debug shows where"


def _drop_unwritable_output() -> None:
    """Otherwise Python flushes it again at exit, prints an error and changes the exit code."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
