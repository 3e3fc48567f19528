import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import snapval.api
from snapval.platforms import _registered
from snapval.plugins import catalogue
from snapval.state import TABLES

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")


def example(name, folder="mine"):
    Path(folder).mkdir(exist_ok=True)
    shutil.copy(ROOT / "examples" / "checks" / f"{name}.py", folder)


def findings(result):
    return json.loads(result.stdout)["findings"]


def lines(result):
    return [f"{each['class']}: {each['title']}" for each in findings(result)]


def with_output(side, command, **devices):
    """A copy of the recording in which the devices have one more command."""
    shutil.copytree(side, f"{side}+", dirs_exist_ok=True)
    for folder in Path(f"{side}+").iterdir():
        (folder / f"{command}.txt").write_text(devices.get(folder.name, devices["others"]))


@pytest.mark.parametrize("name", ["uplinks", "kernel"])
def test_the_manual_shows_the_examples_as_they_are(name):
    assert (ROOT / "examples" / "checks" / f"{name}.py").read_text() in MANUAL


def test_the_manual_names_all_of_the_api():
    assert [name for name in snapval.api.__all__ if not re.search(rf"`{name}\b", MANUAL)] == []


def test_a_check_in_a_folder_is_listed_run_and_set(run):
    example("uplinks")
    assert re.search(r"^uplinks +A switch has fewer .* Settings: least=2", run("checks --checks mine").stdout, re.M)
    assert run("check --checks mine --from pre").exit_code == 0
    result = run("check uplinks --checks mine --from post --json -")
    assert result.exit_code == 3
    assert lines(result) == ["unintended: leaf1 has 1 of the 2 sessions that it needs"]
    Path("snapval.yaml").write_text("folders: mine\nchecks:\n  uplinks: {least: 1}\n")
    assert run("check uplinks --from post").exit_code == 0


@pytest.mark.parametrize(("plan", "class_"), [("", "unintended"), ("--expect 'shut leaf1:swp51'", "intended")])
def test_it_is_remembered_by_post_and_folded_under_its_cause(run, plan, class_):
    example("uplinks")
    assert run(f"pre C --checks mine --from pre {plan}").exit_code == 0
    (found,) = findings(run("post C --from post --json -"))
    assert found["class"] == class_
    assert "leaf1 has 1 of the 2 sessions that it needs" in [effect["title"] for effect in found["effects"]]


@pytest.mark.parametrize(("severity", "exit_code"), [("DEGRADED", 0), ("OUTAGE", 3)])
def test_allow_excuses_what_it_finds_unless_that_is_an_outage(run, severity, exit_code):
    Path("mine").mkdir()
    source = (ROOT / "examples" / "checks" / "uplinks.py").read_text()
    Path("mine/uplinks.py").write_text(source.replace("DEGRADED", severity))
    assert run("pre C --checks mine --from pre --expect 'allow interfaces on leaf1 because of an optic'").exit_code == 0
    assert run("post C --from post").exit_code == exit_code


def test_a_table_that_it_brings_is_stored_compared_and_may_be_allowed(run):
    example("kernel")
    with_output("pre", "uname_r", others="6.1.0\n")
    assert run("pre C --checks mine --from pre+").exit_code == 0
    with_output("quiet", "uname_r", others="6.1.0\n")
    assert run("post C --from quiet+").exit_code == 0
    with_output("quiet", "uname_r", others="6.1.0\n", leaf2="6.6.0\n")
    (found,) = findings(run("post C --from quiet+ --json -"))
    assert (found["check"], found["title"]) == (
        "kernel",
        "The release of the kernel table on leaf2 changed from 6.1.0 to 6.6.0",
    )
    assert found["evidence"] == [{"subject": "leaf2", "field": "release", "before": "6.1.0", "after": "6.6.0"}]
    assert run("post C --from quiet+ --expect 'allow kernel on leaf2 because it is patched'").exit_code == 0
    assert json.loads(run("show C@post kernel --device leaf2 --format json").stdout)[0]["release"] == "6.6.0"
    assert run("check --checks mine --from pre").exit_code == 4


def method(body):
    return f"class Own(Check):\n    def faults(self, fabric):\n        {body}\n"


def table(field="value: int", commands="(UPTIME,)", parse="[Row(1)]", mask=None, wanted=None):
    return f"""
UPTIME = Command("cat /proc/uptime", mask={mask})
class Row(Struct, frozen=True):
    {field}
class Own(Check):
    readers = {{"frr": [Reader(Table("own", Row, key=()), {commands}, lambda outputs: {parse}, wanted={wanted})]}}
"""


FACTS = "[subjects.device('leaf1').fact('odd')]"
MISTAKES = {
    "raises": (method("raise KeyError('oops')"), "own check could not do its work: KeyError: 'oops' (own.py, line 6)"),
    "exits": (method("raise SystemExit(0)"), "own check could not do its work: SystemExit"),
    "returns nothing": (method("pass"), "own check"),
    "gives text": (method("yield 'bad'"), "where an Observation is needed"),
    "has no facts": (method("yield Observation([], 'odd')"), "facts must be"),
    "has a bad reason": (method(f"yield Observation({FACTS}, 'odd', because='leaf1')"), "reason must be"),
    "has a bad severity": (method(f"yield Observation({FACTS}, 'odd', 'awful')"), "'awful'"),
    "has a bad template": (method(f"yield Observation({FACTS}, Batch('{{nothing}}'))"), "'nothing'"),
    "has bad evidence": (method(f"yield Observation({FACTS}, 'odd', evidence=['x'])"), "own check"),
    "misspells its method": ("class Own(Check):\n    def fault(self, fabric): ...\n", "no method called"),
    "does not compile": ("class Own(Check)\n", "own.py check could not do its work: SyntaxError"),
    "lacks a library": ("import no_such_library\n", "No module named 'no_such_library' (own.py, line 4)"),
    "takes a name": (method("return []").replace("Own", "Bgp"), "the name bgp is taken"),
    "has a list in a row": (table("value: list[int] | None"), "the field value of own is a list"),
    "has text for a command": (table(commands="('uptime',)"), "needs a tuple of Commands"),
    "gives a row of another type": (table(parse="[Row('x')]"), "did not give own"),
    "cannot mask": (table(mask="lambda text: 1 / 0", parse="[Row(len(outputs.text(UPTIME)))]"), "did not give own"),
    "cannot say who wants it": (table(wanted="lambda device: 1 / 0"), "could not be read"),
    "has no platform": ("PLATFORM = 5\n", "its PLATFORM is 5, not a Platform"),
    "reads no platform": ("class Own(Check):\n    readers = {'fr': []}\n", "unknown platform 'fr'"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_plugin_that_goes_wrong_is_a_gap_with_its_name(run, plugin, mistake):
    source, words = MISTAKES[mistake]
    plugin(source)
    result = run("check --checks mine --from pre --json -")
    assert result.exit_code == 4
    (line,) = lines(result)
    assert line.startswith("unverified") and words in line


def test_what_a_plugin_prints_stays_out_of_the_report(run, plugin):
    faults = "    def faults(self, fabric):\n        return print('judging') or []\n"
    plugin("print('loading')" + table(parse="print('parsing') or [Row(1)]") + faults)
    result = run("check --checks mine --from pre --json -")
    assert findings(result) == []
    assert all(word in result.stderr for word in ("loading", "parsing", "judging"))


def test_a_row_that_changed_shape_since_the_baseline_is_a_gap(run, plugin):
    plugin(table())
    assert run("pre C --checks mine --from pre").exit_code == 0
    del TABLES["own"]
    plugin(table("another: int"))  # Of another length, or Python would take the old bytecode for this file's.
    Path("mine").rename("newer")
    (line,) = lines(run("post C --checks newer --from quiet --json -"))
    assert line.startswith("unverified") and "did not give own before the window" in line


def test_a_plugin_that_is_gone_at_post_is_a_gap_and_one_that_moved_is_not(run):
    example("uplinks")
    assert run("pre C --checks mine --from pre").exit_code == 0
    example("uplinks", "moved")
    assert run("post C --checks moved --from quiet").exit_code == 0
    Path("other").mkdir()
    Path("other/empty.py").touch()
    (line,) = lines(run("post C --checks other --from quiet --json -"))
    assert line.startswith("unverified: The uplinks check")


@pytest.mark.parametrize(("folder", "words"), [("nowhere", "No such file"), ("pre", "has no .py file")])
def test_a_wrong_folder_is_refused(run, folder, words):
    result = run(f"check --checks {folder} --from pre")
    assert result.exit_code == 2 and words in result.stderr


PLATFORM = """
    class Outlet(Struct, frozen=True):
        number: int
        on: bool

    LIST = Command("list outlets")

    def parse(outputs):
        return [Outlet(int(line.split()[0]), line.endswith("on")) for line in outputs.text(LIST).splitlines()]

    PLATFORM = Platform((Reader(Table("outlets", Outlet, key=("number",)), (LIST,), parse, required=True),))
"""


@pytest.mark.parametrize(
    ("after", "code", "words"),
    [("2 on\n1 on\n", 0, ""), ("1 on\n", 3, "Row 2 of the outlets table was removed on pdu1"), ("?\n", 4, "outlets")],
)
def test_a_platform_in_a_folder(run, plugin, after, code, words):
    plugin(PLATFORM, "pdu")
    Path("inventory.yaml").write_text("devices: {pdu1: {platform: pdu}}")
    saved = Path("saved/pdu1/list_outlets.txt")
    saved.parent.mkdir(parents=True)
    saved.write_text("1 on\n2 on\n")
    assert run("pre C --checks mine --from saved").exit_code == 0
    saved.write_text(after)
    result = run("post C --from saved")
    assert result.exit_code == code and words in result.stdout


def test_a_platform_that_is_gone_at_post_is_a_gap(run, plugin):
    plugin(PLATFORM, "passing")
    Path("inventory.yaml").write_text("devices: {pdu1: {platform: passing}}")
    Path("saved/pdu1").mkdir(parents=True)
    Path("saved/pdu1/list_outlets.txt").write_text("1 on\n")
    assert run("pre C --checks mine --from saved").exit_code == 0
    del _registered()["passing"]
    result = run("post C --from saved --json -")
    assert result.exit_code == 4 and "pdu1 could not be read after the window: unknown platform" in result.stdout
    assert run("parse passing outlets saved/pdu1/list_outlets.txt").exit_code == 2


def test_an_installed_package_is_found_by_its_entry_points(run):
    example("uplinks", "site")
    Path("site/faulty.py").write_text("raise RuntimeError('no licence')")
    Path("site/acme-1.dist-info").mkdir()
    Path("site/acme-1.dist-info/METADATA").write_text("Name: acme\nVersion: 1\n")
    Path("site/acme-1.dist-info/entry_points.txt").write_text(
        "[snapval.checks]\nacme-uplinks = uplinks:Uplinks\n[snapval.platforms]\nacme = faulty:PLATFORM\n"
    )
    inventory = json.loads(Path("inventory.yaml").read_text())
    inventory["devices"]["box1"] = {"platform": "acme"}
    Path("inventory.yaml").write_text(json.dumps(inventory))
    command = [sys.executable, "-m", "snapval", "check", "acme-uplinks", "--from", "post", "--json", "-"]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": "site"}, capture_output=True, text=True)
    assert lines(result) == [
        "unintended: leaf1 has 1 of the 2 sessions that it needs",
        "unverified: box1 could not be read: the acme platform could not be loaded: RuntimeError('no licence')",
    ]


@pytest.mark.parametrize(
    ("source", "code"), [("", 4), (None, 4), ("class Own(Check):\n    def faults(self, _): return ()", 0)]
)
def test_a_plugin_that_was_broken_at_pre_must_work_at_post(run, plugin, source, code):
    plugin("raise ValueError")
    assert run("pre C --checks mine --from pre").exit_code == 4
    example("uplinks", "fixed")
    if source is not None:
        Path("fixed/own.py").write_text(f"from snapval.api import Check\n{source}")
    result = run("post C --checks fixed --from quiet")
    assert (result.exit_code, "own.py" in result.stdout) == (code, bool(code))


def test_check_with_the_inventory_of_a_change_still_needs_its_broken_plugin(run, plugin):
    plugin("raise ValueError")
    assert run("pre C --checks mine --from pre").exit_code == 4
    Path("mine/own.py").unlink()
    Path("inventory.yaml").unlink()
    for remembered in (catalogue.checks, catalogue._in_folder):  # A new process would look again.
        remembered.cache_clear()
    result = run("check --from pre")
    assert (result.exit_code, "own.py" in result.stdout) == (4, True)
