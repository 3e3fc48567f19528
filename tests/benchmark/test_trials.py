"""The benchmark counts all of a command's processes, and gives no figure for a wrong verdict."""

import sys

import pytest
from click.testing import CliRunner

from benchmark import __main__, switches
from benchmark.bench import Bench
from benchmark.clos.fabric import Shape, Window
from benchmark.measure import WrongResult, measure
from tests.lab.requirements import require_programs

pytestmark = pytest.mark.lab

WORKER = "import time; held = b'x' * 60_000_000; time.sleep(1); sum(range(3_000_000)); print(time.process_time())"


def test_the_cost_includes_child_processes(tmp_path):
    cost, printed = measure(["sh", "-c", '"$0" -c "$1" & "$0" -c "$1"; wait', sys.executable, WORKER], tmp_path)
    assert cost.cpu >= sum(map(float, printed.split())) > 0
    assert cost.memory > 120_000_000


def test_a_wrong_verdict_gives_no_figure(tmp_path):
    with pytest.raises(WrongResult, match="exited 3, not 0"):
        measure(["sh", "-c", "exit 3"], tmp_path)
    bench = Bench(tmp_path, 1, None)
    bench.write(Shape(4, 4), Window.PRE, Window.LOST)
    bench.pre()
    with pytest.raises(WrongResult, match=r"should find .*Prefix.* and found .*spine1 is down"):
        bench.judge(["post", "BENCH", "--from", Window.LOST], fault="Prefix")


def test_the_ssh_trial_prints_its_lines(monkeypatch):
    require_programs({"sshd": "openssh-server", "ssh-keygen": "openssh-client"})
    monkeypatch.setattr(switches, "DELAY", 0)
    monkeypatch.setattr("benchmark.trials.live._DEVICES_FOR_NETMIKO", 1)
    result = CliRunner().invoke(__main__.main, ["ssh", "--scale", "0.04"])
    assert result.exit_code == 0, result.output
    assert "| `pre` over SSH, 8 devices" in result.stdout
    assert "Netmiko loop" in result.stdout
