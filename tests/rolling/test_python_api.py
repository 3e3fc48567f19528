"""The public API, and the examples that need no lab."""

import ast
import inspect
import re
import runpy
import shlex
import subprocess
from pathlib import Path
from typing import get_args

import pytest
import yaml

import snapval
from snapval.cli import cli
from tests.rolling.model import link

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "python.md").read_text()
# The command line's ways to write a result down. In Python that is `render`.
PRESENTATION = {"html", "json", "junit", "markdown", "template", "format_", "debug", "verbose"}


@pytest.mark.parametrize("command", cli.commands)
def test_every_command_is_a_function_with_the_same_options(command):
    function = getattr(snapval, {"list": "list_changes", "checks": "list_checks"}.get(command, command))
    options = {each.name for each in cli.commands[command].params} - PRESENTATION
    options -= {"command", "limit"} if command == "watch" else set()  # The `with` block stands for both.
    if command == "order":  # `--waves` is a function of its own, since it returns something else.
        function, options = snapval.waves, options - {"waves"}
    parameters = inspect.signature(function).parameters
    shared = get_args(parameters["options"].annotation)[0].__annotations__ if "options" in parameters else {}
    assert options <= {*parameters, *shared}


@pytest.mark.parametrize(("function", "keyword"), [(snapval.check, "replai"), (snapval.post, "limit")])
def test_an_unknown_keyword_is_refused(function, keyword):
    with pytest.raises(TypeError, match=keyword):
        function(**{keyword: None})


def test_every_public_name_can_be_imported_is_known_to_type_checkers_and_is_documented():
    tree = ast.parse(Path(snapval.__file__).read_text())
    typed = {
        alias.name: node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for alias in node.names
    }
    for name in snapval.__all__:
        assert getattr(snapval, name).__name__ == name
        assert typed[name].startswith("snapval.")
        assert re.search(rf"`{name}\b", MANUAL), name


def test_the_manuals_example_runs(capsys):
    code, printed = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", MANUAL, re.DOTALL).groups()
    exec(code, {})
    assert capsys.readouterr().out == printed


def test_the_python_example_stops_at_harm_and_resumes(fabric, monkeypatch):
    upgraded, fabric.speed = [], 100_000

    def upgrade(argv, check):
        upgraded.append(argv[1])
        fabric.restart(argv[1], "2.0")
        fabric.sessions_down = {link("spine2", "leaf3")} if upgraded == ["spine1", "spine2"] else set()

    monkeypatch.setattr(subprocess, "run", upgrade)
    monkeypatch.setattr("snapval.workflow.converge.POLL", 300)
    roll = runpy.run_path(str(ROOT / "examples" / "rolling.py"))["roll"]
    with pytest.raises(SystemExit, match="3"):
        roll("CHG", "upgrade spines to 2.0")
    roll("CHG", "upgrade spines to 2.0")
    assert upgraded == ["spine1", "spine2", "spine2"]


def test_the_gitlab_job_calls_what_exists():
    job = yaml.safe_load((ROOT / "examples" / "gitlab-ci.yml").read_text())["roll"]
    assert (ROOT / "examples" / shlex.split(job["script"][0])[0]).is_file()
    _, command, *words = shlex.split(job["after_script"][0].partition("||")[0])
    assert cli.commands[command].make_context(command, words).params["html"] in job["artifacts"]["paths"]
