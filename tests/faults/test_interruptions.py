"""Signals and full disks, in real processes. SNAPVAL_FAULT_ROUNDS=20 tries twenty times as many moments."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.children import PAGE, Child, at_each_moment, run, run_with_room
from tests.faults.jobs import DB, DEVICES, JOBS, found_in
from tests.lab.requirements import require
from tests.store.sql import query

pytestmark = pytest.mark.lab

ROUNDS = int(os.environ.get("SNAPVAL_FAULT_ROUNDS", "1"))
HOT_JOURNAL = bytes.fromhex("d9d505f920a163d7")
"""SQLite writes this at the start of its journal once the database itself is about to change."""


def moments_of(trial, **options):
    def tell(number, kind):
        print(f"moment {number} {kind}", file=sys.stderr)

    said = trial.run(trial.fresh(), at_each_moment(tell, **options)).stderr.splitlines()
    return [line.split()[2] for line in said if line.startswith("moment ")]


def signalled(trial, moment, sent, **options):
    def send(number, _):
        if number == moment:
            os.kill(os.getpid(), sent)

    return (folder := trial.fresh()), trial.run(folder, at_each_moment(send, **options))


def spread(total, wanted, rng):
    """One number from each of so many equal stretches."""
    return sorted({int((n + rng.random()) * total / wanted) for n in range(wanted)})


@pytest.mark.parametrize("name", JOBS)
def test_kill(trials, name):
    trial, rng, torn = trials(name), random.Random(name), 0
    moments = moments_of(trial)
    for moment in {*spread(len(moments), 3 * ROUNDS, rng), len(moments) - 1}:
        sent = rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
        folder, ended = signalled(trial, moment, sent)
        assert ended.code == -sent
        journal = folder / f"{DB}-journal"
        torn += journal.exists() and journal.read_bytes().startswith(HOT_JOURNAL)
        assert all(not path.stat().st_mode & 0o077 for path in folder.glob(f"{DB}*"))
        trial.assert_recovers(folder)
    assert torn or "transaction" not in moments, "no kill came while the database was half written"


@pytest.mark.parametrize("name", JOBS)
def test_ctrl_c(trials, name):
    trial = trials(name)
    for moment in spread(len(moments_of(trial, inside_statements=False)), ROUNDS, random.Random(name)):
        folder, ended = signalled(trial, moment, signal.SIGINT, inside_statements=False)
        assert (ended.code, ended.stderr.splitlines()[-1], "Traceback" in ended.stderr) == (1, "Aborted!", False)
        assert not [*folder.glob("*-journal"), *folder.glob(".*")]
        trial.assert_recovers(folder)


def test_a_kill_at_any_moment_of_making_the_database_leaves_the_next_pre_free_to(trials):
    trial = trials("first pre")
    for moment in spread(min(len(moments_of(trial)), 24), 4 * ROUNDS, random.Random(0)):
        trial.assert_recovers(signalled(trial, moment, signal.SIGKILL)[0])


@pytest.mark.parametrize("name", JOBS)
def test_a_full_disk(trials, name):
    may_mount = subprocess.run(["unshare", "--mount", "true"], capture_output=True, check=False).returncode == 0
    require(may_mount, "needs root, to make a mount namespace")
    trial, failures = trials(name), 0
    for pages in {0, *spread(8 if ROUNDS == 1 else 100, ROUNDS, random.Random(name))}:
        folder = trial.fresh()
        if name == "--record":  # The one that it replaces would make room.
            (folder / "recording").rename(folder / "aside")
        ended = run_with_room(trial.job.line, folder, pages * PAGE, *trial.job.prepare)
        if ended.code != trial.code:
            failures += 1
            last = ended.stderr.splitlines()[-1]
            assert (ended.code, "Traceback" in ended.stderr) == (1, False), ended.stderr
            assert "disk is full" in last or "No space left" in last
            assert not list(folder.glob(".*"))
        trial.assert_recovers(folder)
    # `list` does not need the migration to be stored: it reads a migrated copy.
    assert bool(failures) == (name != "migration")


def test_a_full_standard_output_is_no_verdict(root):
    with Path("/dev/full").open("wb") as full:
        line = [sys.executable, "-m", "snapval", "report", "A@pre", "--json", "-"]
        ended = subprocess.run(line, cwd=root / "used", stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (ended.returncode, ended.stderr.splitlines()[-1]) == (1, "snapval: cannot write: No space left on device")


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 1), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_does_not_wait_for_a_device(trials, root, sent, code, monkeypatch):
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    folder = trials("post").fresh()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        device = {"platform": "frr", "host": "127.0.0.1", "port": silent.getsockname()[1], "ssh_config": "none"}
        (folder / "silent.yaml").write_text(json.dumps({"defaults": device, "devices": dict.fromkeys(DEVICES)}))
        child = Child("post A -i silent.yaml", folder)
        with silent.accept()[0]:
            os.kill(child.pid, sent)
            assert child.wait().code == code
    assert found_in(folder)["database"] == trials("post").before["database"]


def test_pipelines_share_a_database_that_none_of_them_found_there(trials):
    folder, names = trials("first pre").fresh(), ["P", "Q", "R"]
    for line, code in (("pre {} --from ../pre -i ../inventory.yaml", 0), ("post {} --from ../post --json -", 3)):
        children = [Child(line.format(name), folder) for name in names]
        assert [child.wait().code for child in children] == [code] * 3
    views, _ = found_in(folder)["database"]
    held = [sorted(row.replace(f"'{name}@", "'") for row in views["routes"] if f"'{name}@" in row) for name in names]
    assert held[0] and held[0] == held[1] == held[2]


def test_a_pipeline_waits_for_anothers_write_and_survives_its_death(trials):
    folder = trials("post").fresh()

    def freeze(number, _):
        if number == 10:
            os.kill(os.getpid(), signal.SIGSTOP)

    writer = Child("prune A", folder, at_each_moment(freeze))
    os.waitpid(writer.pid, os.WUNTRACED)
    try:
        waiting = Child(JOBS["post"].line, folder)
        impatient = run("prune B", folder, lambda: setattr(sys.modules["snapval.store.database"], "BUSY_SECONDS", 0))
    finally:
        os.kill(writer.pid, signal.SIGKILL)
    assert (writer.wait().code, impatient.code, waiting.wait().code) == (-signal.SIGKILL, 1, trials("post").code)
    assert "another program has held it" in impatient.stderr
    assert query(folder / DB, "SELECT count(*) FROM snapshots") == [(4,)]
    assert found_in(folder) == trials("post").after
