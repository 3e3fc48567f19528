"""Options that several commands share."""

import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import click

F = TypeVar("F", bound=Callable[..., Any])


def _all(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = r"(\d+(?:\.\d+)?)"
        match = re.fullmatch(
            rf"(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s?)?", str(value).lower().replace(" ", "")
        )
        if not match or not any(match.groups()):
            self.fail(f"'{value}' is not a duration such as 90s, 15m or 1h30m", param, ctx)
        return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))


class Age(click.ParamType[float]):
    """The unit is required: `90` could mean days, and be taken for seconds."""

    name = "age"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not (match := re.fullmatch(r"(\d{1,9}) ?(h|d|w)(?:ours?|ays?|eeks?)?", str(value).strip().lower())):
            self.fail(f"'{value}' is not an age such as 36h, 90d or 12w", param, ctx)
        return int(match[1]) * 3600 * {"h": 1, "d": 24, "w": 168}[match[2]]


def database(function: F) -> F:
    return click.option("--db", metavar="FILE", help="The database.  [default: $SNAPVAL_DB, or snapval.db]")(function)


def inventory(function: F) -> F:
    text = "The devices: YAML, CSV, or Ansible's or Nornir's file or folder."
    text += "  [default: $SNAPVAL_INVENTORY, or inventory.yaml]"
    return click.option("-i", "--inventory", metavar="PATH", help=text)(function)


def limit(function: F) -> F:
    return click.option("--limit", metavar="DEVICES", help="Only these names, globs or groups. !NAME leaves one out.")(
        function
    )


def checks(function: F) -> F:
    return click.option("--checks", metavar="DIR", multiple=True, help="A folder of your own checks.")(function)


def settings(function: F) -> F:
    text = "Which checks count, and how they are set.  [default: $SNAPVAL_SETTINGS, or snapval.yaml if it exists]"
    return _all(click.option("--settings", metavar="FILE", help=text), checks)(function)


def measuring(function: F) -> F:
    text = "A file or folder of other tools' results, from perftest, nccl-tests or ibdiagnet. May be repeated."
    return _all(
        click.option("--attach", metavar="PATH", multiple=True, help=text),
        click.option("--bandwidth", is_flag=True, help="Run the 'bandwidth between' probes, which fill the links."),
    )(function)


def expect(text: str) -> Callable[[F], F]:
    return click.option("--expect", metavar="STATEMENT", multiple=True, help=text)


def fail_on(function: F) -> F:
    return click.option(
        "--fail-on",
        type=click.Choice(["notice", "degraded", "outage"], case_sensitive=False),
        default="notice",
        show_default=True,
        help="The least severity of an unintended finding that fails the change.",
    )(function)


def collecting(function: F) -> F:
    return _all(
        click.option("--from", "replay", metavar="DIR", help="Read a recording instead of logging in."),
        click.option("--record", metavar="DIR", help="Also write the devices' output as a recording."),
        click.option("--scheduler", metavar="ADDRESS", help="Read the devices on the workers of this Dask scheduler."),
    )(_with_early_workers(function))


def _with_early_workers(command: F) -> F:
    @wraps(command)
    def run(**given: Any) -> Any:
        if not given["replay"] or given["scheduler"] or given.get("limit"):
            return command(**given)
        from snapval.collect.workers.processes import started_early

        with started_early(Path(given["replay"])):
            return command(**given)

    return cast(F, run)


def fabric_now(function: F) -> F:
    """All the options of a command that reads the fabric once: `pre`, `check` and `ready`."""
    return _all(inventory, limit, settings, collecting, outputs, database)(function)


def outputs(function: F) -> F:
    return _all(
        click.option("--html", metavar="FILE", help="Write the HTML report. For each format, - is standard output."),
        click.option("--json", metavar="FILE", help="Write the result as JSON."),
        click.option("--junit", metavar="FILE", help="Write JUnit XML."),
        click.option("--markdown", metavar="FILE", help="Write Markdown."),
        click.option("--template", metavar="FILE", envvar="SNAPVAL_TEMPLATE", help="Your own template for the HTML."),
    )(function)


def row_format(default: str) -> Callable[[F], F]:
    choices = click.Choice(["table", "json", "csv"], case_sensitive=False)
    return click.option("--format", "format_", type=choices, default=default, show_default=True)
