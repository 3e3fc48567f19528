"""What a pipeline sees of the commands: exit codes, output, and what is left after a crash."""

import io
import subprocess
import sys

import pytest
from click.testing import CliRunner

from snapval.cli import cli
from snapval.cli.progress import TerminalWatcher
from tests.windows import later, unpack


def run(*words):
    return CliRunner().invoke(cli, words)


def test_order_prints_nothing_but_names(fabric):
    run("pre", "CHG", "--expect", "restart leaf1,spines")
    fabric.restart("spine1")
    assert run("post", "CHG", "--done", "spine1").exit_code == 0
    assert run("order", "CHG").output == "spine2\nleaf1\n"


def test_order_of_an_unknown_change_is_bad_usage(fabric):
    run("pre", "CHG1")
    answer = run("order", "CHG2")
    assert (answer.exit_code, answer.stdout) == (2, "")


def test_ready_exits_with_its_answer(fabric):
    assert [run("ready", *names).exit_code for names in (["spine1"], ["spine1", "spine2"])] == [0, 3]
    fabric.unreachable.add("leaf1")
    assert run("ready", "spine1").exit_code == 4


def test_ready_refuses_a_misspelt_device(fabric):
    answer = run("ready", "spien1")
    assert answer.exit_code == 2
    assert "spine1" in answer.stderr


def test_a_log_gets_one_line_for_each_thing_awaited(fabric):
    run("pre", "CHG", "--expect", "restart leaf1")
    fabric.restart("leaf1")
    fabric.off.add("leaf1")
    fabric.after(6, fabric.off.clear)
    lines = run("post", "CHG", "--wait", "1m", "--settle", "4s").stderr.splitlines()
    assert [line.partition(": ")[0] for line in lines] == ["Waiting (0 s of 1 min)", "Waiting (6 s of 1 min)"]


def test_a_log_is_never_silent_for_long(capsys):
    with TerminalWatcher() as watcher:
        for second in range(0, 130, 2):
            watcher.waiting(second, 900, ["leaf1 is down"])
    assert capsys.readouterr().err.count("leaf1 is down") == 3


@pytest.mark.parametrize("terminal", ["stdin", "stderr", None])
def test_no_password_is_asked_for_without_a_terminal(monkeypatch, terminal):
    for name in ("stdin", "stderr"):
        stream = io.StringIO("secret\n" if name == "stdin" else "")
        stream.isatty = lambda name=name: name == terminal
        monkeypatch.setattr(sys, name, stream)
    assert TerminalWatcher().ask_password(["leaf1"]) is None
    assert sys.stderr.getvalue() == ""


def test_a_pipeline_that_was_killed_resumes_from_the_database(tmp_path):
    unpack("spine_restart", tmp_path)
    pre = ["pre", "CHG", "--resume", "--expect", "restart spines"]
    assert run(*pre, "--from", "pre").exit_code == 0
    assert run("post", "CHG", "--done", "spine1", "--from", "post").exit_code == 0

    # The recording never shows spine2 restarting, so this step waits until it is killed.
    step = [
        sys.executable,
        "-m",
        "snapval",
        "post",
        "CHG",
        "--done",
        "spine2",
        "--from",
        later("post", "next"),
        "--wait",
        "5m",
    ]
    with subprocess.Popen(step, stderr=subprocess.PIPE, text=True) as waiting:
        said = waiting.stderr.readline()
        waiting.kill()
    assert "spine2 did not restart" in said

    assert run(*pre, "--from", "post").exit_code == 0
    assert run("order", "CHG").stdout == "spine2\n"
    assert run("post", "CHG", "--done", "spine1", "--from", "post").exit_code == 0


def test_resuming_with_another_plan_is_refused(fabric):
    run("pre", "CHG", "--expect", "restart spines")
    answer = run("pre", "CHG", "--resume", "--expect", "restart leaves")
    assert answer.exit_code == 2
    assert "restart spines" in answer.stderr
