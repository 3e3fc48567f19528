"""Reports: one `Result` in, one document out. Each format is imported only when it is asked for."""

from pathlib import Path

from snapval.errors import InputError
from snapval.result import Result

FORMATS = ("html", "json", "junit", "markdown")


def render(result: Result, format: str, *, template: Path | None = None) -> str:
    """The result as one of `FORMATS`. `template` is a team's own Jinja template, and applies to HTML alone."""
    match format:
        case "html":
            from snapval.reports.page import render_html

            return render_html(result, template)
        case "json":
            from snapval.reports.schema import render_json

            return render_json(result)
        case "junit":
            from snapval.reports.junit import render_junit

            return render_junit(result)
        case "markdown":
            from snapval.reports.markdown import render_markdown

            return render_markdown(result)
    raise InputError(f"unknown report format '{format}'; the formats are {', '.join(FORMATS)}")


def check_template(path: Path) -> None:
    """Raise `InputError` if a team's template is missing or broken, so that it is refused before collecting."""
    from snapval.reports.page import SAMPLE, render_html

    render_html(SAMPLE, path)
