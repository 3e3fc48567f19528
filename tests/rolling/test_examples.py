"""How the shell and Ansible examples run the upgrades of a wave. Stand-ins take the place of both commands."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
ANSIBLE = Path(sys.executable).with_name("ansible-playbook")

SNAPVAL = """\
echo "$1 $2 $4" >> log
case $1 in
    order) printf 'a\\nb,c\\nd\\n';;
    pre|report) echo '{"probes": []}';;
esac
"""
# Opening a pipe waits for its other end, so b and c get past it only if they run at the same time.
UPGRADE = """\
case $1 in
    b) timeout 60 sh -c ': > meeting'; exit 1;;
    c) timeout 60 sh -c ': < meeting' && echo "c met b" >> log;;
esac
"""


@pytest.mark.parametrize(
    "command",
    [
        [EXAMPLES / "rolling.sh", "CHG", "restart *"],
        pytest.param(
            [ANSIBLE, EXAMPLES / "ansible.yml", "-e", "change=CHG statement=restart"],
            marks=[pytest.mark.lab, pytest.mark.skipif(not ANSIBLE.exists(), reason="needs ansible-core")],
        ),
    ],
    ids=["shell", "ansible"],
)
def test_a_wave_runs_at_once_and_one_failure_stops_the_roll(tmp_path, command):
    for name, script in {"snapval": SNAPVAL, "upgrade": UPGRADE}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o755)
    os.mkfifo(tmp_path / "meeting")
    homes = dict.fromkeys(("PWD", "ANSIBLE_HOME", "ANSIBLE_REMOTE_TEMP"), str(tmp_path))
    environment = os.environ | homes | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}
    roll = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert roll.returncode != 0
    last = (tmp_path / "log").read_text().splitlines()[-4:]
    assert last == ["ready a 50", "post CHG a", "ready b,c 50", "c met b"], roll.stdout + roll.stderr
