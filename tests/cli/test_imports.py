"""Imports are most of the time of a small job, so each command and each worker imports only what it uses."""

import subprocess
import sys

import pytest

from snapval.platforms import platforms
from snapval.plugins import checks, is_built_in
from snapval.state import BUILT_IN, TABLES

SLOW_LIBRARIES = {"netmiko", "paramiko", "nornir", "requests", "pydot", "distributed", "kubernetes"}
OTHER_PLATFORMS = {f"snapval.platforms.{name}" for name in platforms() if name != "frr"}
NEVER = SLOW_LIBRARIES | OTHER_PLATFORMS
ENGINE = {f"snapval.{name}" for name in ("checks", "explain", "fabric", "forwarding", "judge", "plan", "settings")}
LIGHT = NEVER | ENGINE | {"deepdiff", "jinja2", "yaml"}


def imported_by(code):
    program = f"import sys\ntry: {code}\nexcept SystemExit as stop: assert not stop.code\nprint('>>>', *sys.modules)"
    printed = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True, check=True).stdout
    return set(printed.rpartition(">>>")[2].split())


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", LIGHT | {"rich", "msgspec", "sqlite_utils"}),
        ("list", LIGHT),
        ("show CHG1@pre bgp", LIGHT),
        ("report CHG1@pre", LIGHT),
        ("prune --keep 1", LIGHT),
        ("post CHG1 --from quiet --json -", NEVER | {"jinja2"}),
    ],
)
def test_a_command(run, judged, line, unwanted):
    modules = imported_by(f"from snapval.cli import cli; cli({line.split()})")
    assert ("click" in modules, modules & unwanted) == (True, set())


def test_a_worker():
    modules = imported_by("from snapval.collect import device, workers; device.extended_platform('frr')")
    assert ("snapval.platforms.frr" in modules, modules & (LIGHT | {"rich", "click", "sqlite_utils"})) == (True, set())


def test_what_is_loaded_late_brings_no_table_and_no_reader():
    assert [name for name, each in checks().items() if is_built_in(each) and each.readers] == []
    own = {name for name, table in TABLES.items() if table.row.__module__.startswith("snapval.")}
    assert own <= BUILT_IN
