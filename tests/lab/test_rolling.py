"""Rolling changes against real routers, with the examples as they are published."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.lab.requirements import find_program, require

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

UPGRADE = """\
#!{python}
import sys

sys.path.insert(0, {root!r})
from tests.lab.ethernet import EthernetLab

lab, device = EthernetLab({name!r}), sys.argv[1]
with open("upgraded", "a") as log:
    print(device, file=log)
lab.stop_frr(device)
lab.start_frr(device)
if device in {breaks!r}:
    lab.configure(device, *{breaks!r}[device])
lab.wait_converged()  # This also repairs the router MACs.
"""


class Pipeline:
    """A folder with an inventory, and an `upgrade` command that restarts FRR."""

    def __init__(self, lab, folder):
        self.lab, self.folder = lab, folder
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("SNAPVAL_")}
        self.environment |= {"PATH": f"{folder}:{PATH}", "PWD": str(folder), "SETTLE": "1s", "LC_ALL": "C.UTF-8"}
        lab.write_inventory(folder)
        self.write_upgrade()

    def write_upgrade(self, **breaks):
        """Each keyword gives the configuration lines that the upgrade leaves behind on that device."""
        name = self.lab.folder.name.rpartition("-")[2]
        upgrade = self.folder / "upgrade"
        upgrade.write_text(UPGRADE.format(python=sys.executable, root=str(ROOT), name=name, breaks=breaks))
        upgrade.chmod(0o755)

    def run(self, *argv, **variables):
        return self.lab.run(argv, cwd=self.folder, env=self.environment | variables, timeout=1200)

    def snapval(self, words):
        return self.run("snapval", *shlex.split(words))

    def upgraded(self):
        return (self.folder / "upgraded").read_text().split()

    def steps(self):
        steps = json.loads(self.snapval("report CHG7 --json -").stdout)["steps"]
        return [(",".join(step["devices"]), step["verdict"]) for step in steps]


@pytest.fixture
def pipeline(ethernet_lab, tmp_path):
    return Pipeline(ethernet_lab, tmp_path)


def test_the_shell_loop_rolls_through_every_device(pipeline):
    waves = ["spine1", "spine2", "leaf1", "leaf2,leaf3", "leaf4"]  # leaf3 and leaf4 share a prefix.
    roll = pipeline.run(EXAMPLES / "rolling.sh", "CHG7", "restart spines,leaves", WAIT="2m", AT_MOST="100%")
    assert roll.returncode == 0, roll.stdout + roll.stderr
    assert sorted(pipeline.upgraded()) == sorted(",".join(waves).split(","))
    assert pipeline.steps() == [(wave, "pass") for wave in (*waves, "")]
    for first in (wave.split(",")[0] for wave in waves):
        assert ElementTree.parse(pipeline.folder / f"{first}.xml").find(".//failure") is None
    assert pipeline.lab.failed_pings() == []


def test_the_shell_loop_watches_each_step_if_there_are_probes(pipeline):
    (pipeline.folder / "snapval.yaml").write_text("probes: [ping between vteps vrf default]")
    roll = pipeline.run(EXAMPLES / "rolling.sh", "CHG7", "restart leaf1,leaf2,leaf3", WAIT="2m", AT_MOST="2")
    assert roll.returncode == 0, roll.stdout + roll.stderr
    assert len(json.loads(pipeline.snapval("report CHG7 --json -").stdout)["watched"]["periods"]) == 2


def test_the_loop_stops_at_the_step_that_breaks_a_device(pipeline):
    pipeline.write_upgrade(spine2=["router bgp 65199", "neighbor swp3 shutdown"])
    try:
        roll = pipeline.run(EXAMPLES / "rolling.sh", "CHG7", "restart spines,leaves", WAIT="8s")
    finally:
        pipeline.lab.configure("spine2", "router bgp 65199", "no neighbor swp3 shutdown")
        pipeline.lab.wait_converged()
    assert roll.returncode == 3, roll.stdout + roll.stderr
    assert pipeline.upgraded() == ["spine1", "spine2"]
    assert pipeline.steps() == [("spine1", "pass"), ("spine2", "fail")]
    assert "BGP session leaf3:swp52 - spine2:swp3 was shut on spine2" in roll.stdout
    failures = ElementTree.parse(pipeline.folder / "spine2.xml").findall(".//failure")
    assert any("spine2:swp3" in failure.get("message") for failure in failures)
    assert pipeline.snapval("order CHG7").stdout.split() == ["spine2", "leaf1", "leaf2", "leaf3", "leaf4"]


def test_a_spine_is_not_ready_while_the_other_is_drained(pipeline):
    pipeline.lab.configure("spine1", "bgp graceful-shutdown")
    try:
        answer = pipeline.snapval("ready spine2")
    finally:
        pipeline.lab.configure("spine1", "no bgp graceful-shutdown")
        pipeline.lab.wait_converged()
    assert answer.returncode == 3, answer.stdout + answer.stderr
    assert "spine1 is drained" in answer.stdout
    assert pipeline.snapval("ready spine2").returncode == 0


def test_post_waits_for_a_device_that_is_rebooting(pipeline):
    lab = pipeline.lab
    assert pipeline.snapval("pre CHG7 --expect 'restart leaf2'").returncode == 0
    lab.power_off("leaf2")
    in_the_lab = [find_program("ip"), "netns", "exec", lab.namespace("mgmt")]
    with subprocess.Popen(
        [*in_the_lab, *shlex.split("snapval post CHG7 --done leaf2 --wait 4m --settle 2s")],
        cwd=pipeline.folder,
        env=pipeline.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as post:
        try:
            first_word = post.stdout.readline()
        finally:
            lab.power_on("leaf2")
            lab.wait_converged()
        rest = post.stdout.read()
    assert first_word.startswith("Waiting") and "leaf2 is down" in first_word
    assert post.returncode == 0, rest


def test_the_ansible_playbook_rolls_in_snapvals_order(pipeline):
    playbook = Path(sys.executable).with_name("ansible-playbook")
    playbook = playbook if playbook.exists() else find_program("ansible-playbook")
    require(playbook, "needs ansible-playbook, from the Python package ansible-core")
    variables = {"change": "CHG7", "statement": "restart leaf1,leaf2,leaf3", "at_most": 2, "wait": "2m", "settle": "1s"}
    home = {"ANSIBLE_HOME": str(pipeline.folder / "ansible"), "ANSIBLE_REMOTE_TEMP": str(pipeline.folder / "ansible")}
    (pipeline.folder / "snapval.yaml").write_text("probes: [ping from leaf1 to 10.1.10.101]")
    play = pipeline.run(playbook, EXAMPLES / "ansible.yml", "-e", json.dumps(variables), **home)
    assert play.returncode == 0, play.stdout + play.stderr
    assert pipeline.steps() == [("leaf1", "pass"), ("leaf2,leaf3", "pass"), ("", "pass")]
