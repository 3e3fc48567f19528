"""Bad input gets one line that names the cause, exit code 2, and leaves nothing behind."""

from pathlib import Path

import pytest

import snapval

FILES = {
    "broken.yaml": "devices: [leaf1\n",
    "empty.yaml": "",
    "platform.yaml": "devices: {leaf1: {host: leaf1.invalid, platform: frrr}}\n",
    "volatile.yaml": "devices: {leaf1: {host: leaf1.invalid, platform: frr}}\nvolatile: [prefxes 10.0.0.0/8]\n",
    "empty.txt": "# nothing\n",
    "misspelt.txt": "restart spine1\nrestrat spine2\n",
    "cut.json": '{"default": {',
}


def files_here():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


def assert_refused(run, line, cause):
    for name, text in FILES.items():
        Path(name).write_text(text)
    before = files_here()
    result = run(line)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1), result.output
    assert cause in result.stderr
    assert files_here() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pre --from pre -i nowhere.yaml", "nowhere.yaml"),
        ("pre --from pre -i broken.yaml", "broken.yaml"),
        ("pre --from pre -i empty.yaml", "empty.yaml"),
        ("pre --from pre -i pre", "pre"),
        ("pre --from pre -i platform.yaml", "did you mean 'frr'"),
        ("pre --from pre -i volatile.yaml", "prefxes"),
        ("pre --from pre --expect 'restrat spine1'", "restart"),
        ("pre --from pre --expect 'restart spien1'", "did you mean 'spine1'"),
        ("pre --from pre --expect 'shut leaf1:swp99'", "swp99"),
        ("pre --from pre --plan nowhere.txt", "nowhere.txt"),
        ("pre --from pre --plan empty.txt", "no statements"),
        ("pre --from pre --plan misspelt.txt", "line 2"),
        ("pre --from pre --plan ''", "--plan is empty"),
        ("pre --from pre --db ''", "--db is empty"),
        ("pre --from nowhere", "no recording at nowhere"),
        ("pre ../x --from pre", "cannot name a change"),
        ("pre --from pre --db nowhere/x.db", "no folder nowhere"),
        ("pre --from pre --db pre", "not a file"),
        ("pre --from pre --db inventory.yaml", "not a snapval database"),
        ("pre --from pre --resume", "--resume needs"),
        ("pre --from pre --html nowhere/x.html", "no folder nowhere"),
        ("pre --from pre --html pre", "a folder"),
        ("pre --from pre --json inventory.yaml", "that is the inventory"),
        ("pre --from pre --json snapval.db", "that is the database"),
        ("pre --from pre --json - --junit -", "same place"),
        ("pre --from pre --json x --junit ./x", "same place"),
        ("post --from post", "no baseline"),
        ("report --db typo.db", "no database at typo.db"),
        ("list --db typo.db", "no database at typo.db"),
        ("list --db empty.yaml", "not a snapval database"),
        ("show CHG1@pre bgp --db typo.db", "no database at typo.db"),
        ("diff CHG1@pre CHG1@post --db typo.db", "no database at typo.db"),
        ("accept CHG1 abc --reason x --db typo.db", "no database at typo.db"),
        ("parse frrr bgp cut.json", "did you mean 'frr'"),
        ("parse frr bpg cut.json", "did you mean 'bgp'"),
        ("parse frr bgp nowhere.txt", "cannot read nowhere.txt"),
        ("parse frr bgp cut.json", "cut short"),
    ],
)
def test_with_no_database(run, line, cause):
    assert_refused(run, line, cause)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("pre CHG1 --from pre", "already has a baseline"),
        ("pre CHG1 --from pre --replace --expect 'restart spien1'", "spine1"),
        ("pre CHG1 --from pre --resume --expect 'restart spine1'", "another plan"),
        ("post CHG2 --from post", "did you mean 'CHG1'"),
        ("post CHG1 --from post --expect 'restart spien1'", "spine1"),
        ("post CHG1 --from nowhere", "no recording"),
        ("report ''", "CHANGE is empty"),
        ("report CHG1@7", "the last is CHG1@1"),
        ("show CHG1 bgp", "write CHG1@pre"),
        ("show CHG1@pre bpg", "did you mean 'bgp'"),
        ("show CHG1@pre bgp --device laef1", "did you mean 'leaf1'"),
        ("accept CHG1 000000 --reason x", "no finding '000000'"),
        ("accept CHG1 000000 --reason ' '", "--reason is empty"),
        ("accept CHG1@1 000000 --reason x", "write CHG1"),
    ],
)
def test_with_a_stored_change(run, judged, line, cause):
    assert_refused(run, line, cause)


@pytest.mark.parametrize(("line", "traceback"), [("list", False), ("list --debug", True), ("--debug list", True)])
def test_a_crash_exits_1_and_shows_a_traceback_only_when_asked(run, monkeypatch, line, traceback):
    monkeypatch.setattr(snapval.list_changes.__module__ + ".database_path", lambda _: 1 / 0)
    result = run(line)
    assert (result.exit_code, "Traceback" in result.stderr) == (1, traceback)
    assert "ZeroDivisionError" in result.stderr.splitlines()[-1]


def test_a_port_that_only_some_devices_of_a_group_have(run):
    assert_refused(run, "pre C --from pre --expect 'shut [ls]*:swp51'", "matches no port of spine1 and spine2")
