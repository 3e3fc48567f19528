"""The HTML report: one file that fetches nothing. The markup, style and script are in templates/."""

import shlex
import traceback
from base64 import b64encode
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from snapval import words
from snapval.errors import InputError
from snapval.reports import folding, headline, impact, lost_path, offers, throughput, wording
from snapval.reports.config_diff import diff_lines
from snapval.reports.excerpt import Excerpt
from snapval.reports.picture import pictures
from snapval.reports.search import SearchIndex
from snapval.reports.text import clip, plain
from snapval.reports.timeline import timeline
from snapval.result import Result, Run, Verdict

BUILT_IN = "snapval/report.html"
MOST_BYTES = 4_500_000
MOST_LIST_ROWS = 2500  # of the inventory, the plan and every other list that is not findings
LONGEST_TEXT = 2000

_SAMPLE_RUN = Run("CHG1@pre", datetime(2025, 1, 1, tzinfo=UTC), "netops")
SAMPLE = Result(change="CHG1", title="Sample", verdict=Verdict.PASS, before=_SAMPLE_RUN, after=_SAMPLE_RUN)
"""What a team's template is tried on before there is a real result."""


def render_html(result: Result, template: Path | None = None) -> str:
    environment = _environment(template) if template else _built_in_environment()
    # Limits on rows are enough for ordinary text. Very long lines need a second try with tighter ones.
    for share in (1, 1 / 3, 1 / 10, 1 / 50, 1 / 500):
        context = _context(result, share)
        page = environment.get_template(BUILT_IN).render(context)
        if len(page.encode()) <= MOST_BYTES:
            break
    return page if template is None else _render_custom(environment, template, context)


def _render_custom(environment: jinja2.Environment, template: Path, context: dict[str, object]) -> str:
    try:
        if not template.is_file():
            raise FileNotFoundError("no such file")
        return environment.get_template(template.name).render(context)
    except jinja2.TemplateNotFound as error:
        problem = f"'{error.name}' was not found; the built-in template is '{BUILT_IN}'"
    except jinja2.TemplateSyntaxError as error:
        problem = f"{error.name}, line {error.lineno}" if error.name != template.name else f"line {error.lineno}"
        problem += f": {error.message}"
    except RecursionError:
        problem = f"it extends or includes itself; the built-in template is '{BUILT_IN}'"
    except Exception as error:  # a template is a program, and can raise anything
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == template]
        problem = f"line {frames[-1].lineno}: {error}" if frames else str(error)
    raise InputError(plain(f"template {template}: {problem}"))


@cache
def _built_in_environment() -> jinja2.Environment:
    """Compiling the templates takes longer than filling them. A team's own may be edited, and is not kept."""
    return _environment(None)


def _environment(template: Path | None) -> jinja2.Environment:
    loaders: list[jinja2.BaseLoader] = [jinja2.PrefixLoader({"snapval": jinja2.PackageLoader("snapval.reports")})]
    if template:
        loaders.append(jinja2.FileSystemLoader(template.parent))
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        finalize=_printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        optimized=False,  # Folding constants takes longer than it saves in one page.
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["shell"] = shlex.join
    environment.globals.update(folding=folding, impact=impact, lost_path=lost_path, offers=offers)
    environment.globals.update(
        headline=headline, throughput=throughput, wording=wording, words=words, diff_lines=diff_lines
    )
    return environment


def _printable(value: object) -> object:
    """Every value on its way into the page, before it is escaped."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return clip(plain(value), LONGEST_TEXT)
    return "" if value is None else value


def _context(result: Result, share: float) -> dict[str, object]:
    excerpt = Excerpt(result, share)
    script = _asset("report.js")
    return {
        "result": result,
        "excerpt": excerpt,
        "index": SearchIndex(result, excerpt, share),
        "pictures": pictures(result, excerpt),
        "timeline": timeline(result),
        "most_rows": int(MOST_LIST_ROWS * share),
        "full_result_command": wording.full_result_command(result),
        "stylesheet": _asset("report.css") + _asset("impact.css"),
        "script": script,
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
    }


def _asset(name: str) -> Markup:
    return Markup(files("snapval.reports").joinpath("templates", name).read_text(encoding="utf-8"))
