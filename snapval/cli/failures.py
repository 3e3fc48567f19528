"""Turning whatever goes wrong into one line and an exit code that no verdict has."""

from typing import Any

import click

from snapval.errors import SnapvalError

_DEBUG = "snapval.debug"


def _remember_debug(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta[_DEBUG] = context.meta.get(_DEBUG) or value


def _debug_option() -> click.Option:
    return click.Option(
        ["--debug"], is_flag=True, expose_value=False, callback=_remember_debug, help="Show a traceback with an error."
    )


class Commands(click.Group):
    """`--debug` works before the command and after it."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(_debug_option())

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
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
            known = isinstance(error, SnapvalError)
            message = str(error) if known else f"{error!r}; this is a fault in snapval, and --debug shows where"
            click.echo(f"snapval: {plain(message)}", err=True)
            ctx.exit(error.exit_code if isinstance(error, SnapvalError) else SnapvalError.exit_code)
